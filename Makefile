# make install   the binary and its completions, under $(DESTDIR)$(PREFIX)
# make dist      an archive for each of TARGETS, and their checksums, in $(DIST)
# make bench     the load benchmarks that match BENCH, on the binary as it ships; RELEASE is an earlier one to compare with
# make eval      the error rates in docs/accuracy.md; EVAL holds its flags, such as -sample 20

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX  ?= /usr/local
DIST    ?= dist
FLAGS   ?= -trimpath
BENCH   ?= .
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

go_build := CGO_ENABLED=0 go build $(FLAGS) -ldflags '-s -w -X specwarrant/internal/cli.version=$(VERSION)'
sha256   := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
host     := $(DIST)/host
share    := $(DESTDIR)$(PREFIX)/share

.PHONY: build install dist bench eval clean

build:
	mkdir -p "$(host)/completions"
	GOOS= GOARCH= $(go_build) -o "$(host)/specwarrant" ./cmd/app
	"$(host)/specwarrant" completion bash       > "$(host)/completions/specwarrant.bash"
	"$(host)/specwarrant" completion zsh        > "$(host)/completions/_specwarrant"
	"$(host)/specwarrant" completion fish       > "$(host)/completions/specwarrant.fish"
	"$(host)/specwarrant" completion powershell > "$(host)/completions/specwarrant.ps1"

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin" "$(share)/bash-completion/completions" "$(share)/zsh/site-functions" "$(share)/fish/vendor_completions.d"
	install -m 755 "$(host)/specwarrant"                  "$(DESTDIR)$(PREFIX)/bin/specwarrant"
	install -m 644 "$(host)/completions/specwarrant.bash" "$(share)/bash-completion/completions/specwarrant"
	install -m 644 "$(host)/completions/_specwarrant"     "$(share)/zsh/site-functions/_specwarrant"
	install -m 644 "$(host)/completions/specwarrant.fish" "$(share)/fish/vendor_completions.d/specwarrant.fish"

dist: build
	rm -rf "$(DIST)"/specwarrant_* "$(DIST)/SHA256SUMS"
	set -e; for target in $(TARGETS); do \
		os=$${target%/*}; arch=$${target#*/}; name="specwarrant_$(VERSION)_$${os}_$$arch"; \
		mkdir "$(DIST)/$$name"; \
		cp -R "$(host)/completions" docs app.yml $(wildcard README.md LICENSE) "$(DIST)/$$name"; \
		GOOS=$$os GOARCH=$$arch $(go_build) -o "$(DIST)/$$name/specwarrant$$(GOOS=$$os go env GOEXE)" ./cmd/app; \
		(cd "$(DIST)"; if [ $$os = windows ]; then zip -qr "$$name.zip" "$$name"; else tar -czf "$$name.tar.gz" "$$name"; fi; rm -r "$$name"); \
	done
	cd "$(DIST)" && $(sha256) specwarrant_* > SHA256SUMS

bench: build
	go test ./test/load -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 -binary "$(abspath $(host))/specwarrant" \
		-release "$(abspath $(RELEASE))"

eval: build
	go run ./test/eval -binary "$(host)/specwarrant" $(EVAL)

clean:
	rm -rf "$(host)" "$(DIST)"/specwarrant_* "$(DIST)/SHA256SUMS"
