#!/bin/sh
# Builds loopsim with each planted bug, and shows that `loopsim explore` finds it within
# 10 seconds and shrinks it to at most 15 lines, which fail under `loopsim run` with the
# bug and pass without it. The source tree is not changed.
#
# usage: testdata/bugs/find.sh [-v] [NAME]...     -v prints each scenario
set -eu
cd "$(dirname "$0")/../.."
seconds=10 lines=15

verbose=false
if [ "${1-}" = -v ]; then verbose=true && shift; fi
[ $# -gt 0 ] || set -- testdata/bugs/*.patch

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
trap 'exit 130' INT TERM

# Without debug information or optimisation, a build takes half as long.
build() { go build -buildvcs=false -gcflags='loopsim/...=-N -l -dwarf=false' -ldflags='-s -w' "$@" ./cmd/loopsim; }

# try prints what came of one bug, and fails if that is not as it should be.
try() {
	patch=testdata/bugs/$1.patch out=$tmp/$1
	file=$(sed -n 's|^+++ b/||p' "$patch") && patch -s -f -r - -o "$out.go" "$file" "$patch" || return
	printf '{"Replace": {"%s": "%s"}}' "$file" "$out.go" >"$tmp/overlay.json"
	build -overlay "$tmp/overlay.json" -o "$tmp/buggy" || return

	status=0
	timeout "$seconds" "$tmp/buggy" explore --seeds 100000000 --out "$out" >"$tmp/log" 2>&1 || status=$?
	[ "$status" = 1 ] || { echo "not found within $seconds s (status $status)" && return 1; }
	scenario=$(echo "$out"/*.txtar)
	length=$(wc -l <"$scenario")
	printf '%2d lines  %s\n' "$length" "$(basename "$scenario" .txtar)"
	if "$verbose"; then sed 's/^/        /' "$scenario"; fi
	[ "$length" -le "$lines" ] || { echo "longer than $lines lines" && return 1; }

	message=$(sed -n '1s/^# Seed [0-9]*: //p' "$scenario")
	if "$tmp/buggy" run "$scenario" >"$tmp/log" || ! grep -qF -e "$message" "$tmp/log"; then
		echo "loopsim run does not fail with: $message" && cat "$tmp/log" && return 1
	fi
	"$tmp/healthy" run "$scenario" >"$tmp/log" || { echo "it fails without the bug too" && cat "$tmp/log" && return 1; }
}

build -o "$tmp/healthy"
missed=0
for bug; do
	name=$(basename "$bug" .patch) verdict=ok
	report=$(try "$name" 2>&1) || verdict=FAIL missed=$((missed + 1))
	printf '%-4s  %-28s %s\n' "$verdict" "$name" "$report"
done
echo "$(($# - missed)) of $# planted bugs found"
[ "$missed" = 0 ]
