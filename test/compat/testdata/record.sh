#!/usr/bin/env bash
# Has a released binary write a fixture. README.md beside this file says how to run it.
set -euo pipefail

binary=$(realpath "$1")
archive=$(realpath "$2")
github=127.0.0.1:17700
app=127.0.0.1:17701
api=/api/v3/repos/acme/shop

work=$(mktemp -d)
pids=()
trap '[[ ${#pids[@]} == 0 ]] || kill "${pids[@]}"; rm -rf "$work"' EXIT
cd "$work"

# retry COMMAND... waits up to a minute for the command to succeed.
retry() {
	for _ in {1..300}; do
		if "$@" >/dev/null 2>&1; then return; fi
		sleep 0.2
	done
	cat ./*.log >&2
	echo "gave up on: $*" >&2
	exit 1
}

# call LOGIN METHOD PATH [JSON]
call() { curl -sS --fail-with-body -H "Authorization: Bearer $1" -X "$2" "http://$github$3" ${4:+--data "$4"}; }

# push BRANCH PATH TEXT
push() {
	call agent POST /_sandbox/commit "$(jq -n --arg b "$1" --arg p "$2" --arg t "$3" '{branch: $b, files: {($p): ($t + "\n")}}')" >/dev/null
}

# shows PR CONCLUSION CODES succeeds if the check has that conclusion and exactly those blocking codes.
shows() {
	call owner GET "$api/commits/pull/$1/head/check-runs?check_name=specwarrant" | jq -e --arg want "$2 ${3:-}" '.check_runs[0]
		| (.output.text | split("```json\n")[-1] | rtrimstr("\n```") | fromjson) as $report
		| .conclusion + " " + ([$report.findings[] | select(.blocking).code] | unique | join(" ")) == $want'
}

# claim_has NAME TEXT succeeds once the App has written the text to the claim on the branch.
claim_has() { file_at "$1" ".claude/assignment-claims/$1.json" | grep "$2"; }
file_at() { call owner GET "$api/contents/$2?ref=$1" | jq -r .content | base64 -d; }

# Each step takes a pull request's number and its name, which is also that of its branch and its claim.
propose() {
	push "$2" "specs/$2/requirements.md" "# The $2 refund

#### R1.1: Refund part of an order
- given: a paid order
- when: support refunds part of it
- then: the balance falls by that amount"
	call agent POST $api/pulls "{\"head\": \"$2\", \"base\": \"main\", \"title\": \"$2\"}" >/dev/null
	retry shows "$1" action_required approval-missing
}

approve() {
	call owner POST "$api/pulls/$1/reviews" '{"event": "APPROVE"}' >/dev/null
	retry claim_has "$2" payloadType
	retry shows "$1" success
}

implement() {
	push "$2" "billing/$2.go" "package billing

func $2(balance, amount int) int { return balance - amount }"
	push "$2" ".specwarrant/coverage/$2.json" "$(jq -n --arg file "billing/$2.go" '[{verdict: "PASS", citations: [{
		sub_req_id: "R1.1", file_path: $file, line: 3,
		given: "a paid order", when: "support refunds part of it", then: "the balance falls by that amount"}]}]')"
	retry shows "$1" action_required review-missing
	approve "$1" "$2"
}

merge_is_recorded() { "$binary" audit --data data --format jsonl | grep '"kind":"merge'; }

"$binary" sandbox --data data --listen $github --app-url "http://$app" >sandbox.log 2>&1 &
pids+=($!)
retry grep 'settings are in' sandbox.log
mapfile -t settings <data/app.env
export "${settings[@]}"
if [[ -n ${SPECWARRANT_DATABASE_URL:-} ]]; then
	(umask 077 && openssl genpkey -algorithm ed25519 -out signing-key.pem)
	export SPECWARRANT_SIGNING_KEY_FILE=signing-key.pem
fi
"$binary" serve --data data --listen $app >app.log 2>&1 &
pids+=($!)
retry grep listening app.log

propose 1 merged && approve 1 merged && implement 1 merged
call owner PUT $api/pulls/1/merge '{"merge_method": "squash"}' >/dev/null
retry merge_is_recorded
propose 2 open
propose 3 approved && approve 3 approved
propose 4 reviewed && approve 4 reviewed && implement 4 reviewed
propose 5 paused && approve 5 paused && implement 5 paused
call owner POST $api/issues/5/comments '{"body": "/specwarrant pause Finance is checking the rules"}' >/dev/null
retry claim_has paused 'Finance is checking'
retry shows 5 action_required provenance-no-active-scope

for name in merged approved reviewed paused; do
	for path in ".claude/assignment-claims/$name.json" "specs/$name/requirements.md"; do
		mkdir -p "checkout/${path%/*}"
		file_at $name "$path" >"checkout/$path"
	done
done

# The App stops first, and the sandbox saves its state as it stops.
for pid in "${pids[1]}" "${pids[0]}"; do
	kill "$pid"
	wait "$pid"
done
pids=()

"$binary" keys --data data >keys.pub
"$binary" audit --data data --format jsonl >ledger.jsonl
if [[ -n ${SPECWARRANT_DATABASE_URL:-} ]]; then
	# Without psql's own commands and a setting that older servers lack, any client can load the dump.
	pg_dump --inserts --no-owner --no-privileges "$SPECWARRANT_DATABASE_URL" | grep -Ev '^(\\|SET transaction_timeout)' >dump.sql
else
	"$binary" backup --data data backup.tar.gz
fi
rm data/app.env data/app.pem ./*.log
tar -czf "$archive" --owner=0 --group=0 --numeric-owner --sort=name -- *
