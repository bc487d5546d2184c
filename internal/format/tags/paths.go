package tags

import (
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/spec"
)

var (
	scriptExtensions = strings.Fields(".js .jsx .mjs .cjs .ts .tsx .mts .cts")
	// classExtensions are of languages that name a test file after its class, such as RefundTest.java.
	classExtensions = strings.Fields(".java .kt .scala .groovy .cs .fs .vb .swift .php .m .mm")
	// suffixExtensions are of languages that name it refund_test or refund_spec.
	suffixExtensions = strings.Fields(".go .py .rb .rs .exs .dart .c .cc .cpp .cxx .lua .clj .cljs .cljc .erl .sh .zig .js .ts")
	// inlineExtensions are of languages whose tests usually share a file with the code.
	inlineExtensions = strings.Fields(".rs .zig")

	// A folder named "fixtures", "mocks" or "testing" often holds what ships, so it counts only inside one of these.
	testFolders = strings.Fields(`test tests testdata test-data test_data __tests__ __test__ __mocks__ __snapshots__ __fixtures__
		e2e cypress testutil testutils test-utils test_utils testhelpers test-helpers test_helpers testfixtures
		androidtest commontest jvmtest
		integrationtest integration_test integration_tests integration-tests unittests unit_tests`)
	supportFiles = strings.Fields(`conftest.py tests.py tests.rs pytest.ini .pytest.ini pytest.toml .coveragerc .rspec
		phpunit.xml phpunit.xml.dist`)
	supportPrefixes = strings.Fields(`vitest.config. vitest.workspace. vitest.setup. jest.config. jest.setup. setuptests. test-setup.
		test-utils. playwright.config. cypress.config. karma.conf. .mocharc. stryker.conf. stryker.config.`)
	supportExtensions = strings.Fields(".golden .snap .bats")
	// manifests decide what is built and installed, wherever they lie.
	manifests = strings.Fields(`go.mod go.sum go.work package.json package-lock.json pnpm-lock.yaml yarn.lock pyproject.toml setup.py
		setup.cfg cargo.toml cargo.lock gemfile pom.xml build.gradle build.gradle.kts codeowners .gitattributes .gitmodules`)
)

// IsTest reports whether a file is a test or supports tests, by the conventions of common languages.
func IsTest(file string) bool {
	lower := strings.ToLower(file)
	name := path.Base(lower)
	steers := spec.IsInstructions(file) || strings.HasPrefix(lower, ".github/") || strings.HasPrefix(lower, ".specwarrant/")
	if steers || slices.Contains(manifests, name) {
		return false
	}
	ext := path.Ext(name)
	for folder := range strings.SplitSeq(path.Dir(lower), "/") {
		isRSpec := folder == "spec" && ext == ".rb"
		isProject := strings.HasSuffix(folder, ".tests") || strings.HasSuffix(folder, ".unittests")
		if isRSpec || isProject || slices.Contains(testFolders, folder) {
			return true
		}
	}
	startsName := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	isSupport := slices.Contains(supportFiles, name) || slices.Contains(supportExtensions, ext) ||
		slices.ContainsFunc(supportPrefixes, startsName)
	return isSupport || isTestName(file, ext)
}

func isTestName(file, ext string) bool {
	name := path.Base(file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	endsIn := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(stem, s) })
	}
	switch {
	case slices.Contains(scriptExtensions, ext) && endsIn(".test", ".spec", ".test-d", ".e2e-spec", ".cy"):
		return true
	case slices.Contains(classExtensions, ext):
		return endsIn("Test", "Tests") && !strings.Contains("/"+file, "/src/main/")
	case strings.HasPrefix(stem, "test_") && slices.Contains([]string{".py", ".rb", ".c", ".cpp"}, ext):
		return true
	case ext == ".rb" || ext == ".lua":
		return endsIn("_test", "_spec")
	}
	return slices.Contains(suffixExtensions, ext) && endsIn("_test")
}

// MayHoldTests reports whether a file is worth reading for tags. Data that tests read is not, though it may look like a test.
func MayHoldTests(file string) bool {
	lower := strings.ToLower(file)
	for folder := range strings.SplitSeq(path.Dir(lower), "/") {
		if slices.Contains([]string{"testdata", "__fixtures__", "__snapshots__", "node_modules", "vendor"}, folder) {
			return false
		}
	}
	ext := path.Ext(lower)
	return slices.Contains(inlineExtensions, ext) || (IsTest(file) && !slices.Contains(dataExtensions, ext))
}

var dataExtensions = strings.Fields(`.golden .snap .json .jsonl .txt .md .csv .tsv .xml .html .svg .png .jpg .jpeg .gif .webp .pdf .zip .gz
	.bin .ini .lock`)
