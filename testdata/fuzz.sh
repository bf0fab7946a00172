#!/bin/sh
# Runs each fuzz target of the project. A finding is saved in its package's testdata/fuzz.
#
# usage: testdata/fuzz.sh DURATION|COUNTx [FLAG OF go test]...
# With a duration, go test now and then ends in "context deadline exceeded", which is no finding.
cd "$(dirname "$0")/.." || exit
duration=${1:?usage: testdata/fuzz.sh DURATION}
shift
status=0
for target in $(grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | sed 's|/[^/]*:func |:|' | sort); do
	log=$(go test "${target%:*}" -run '^$' -fuzz "^${target#*:}\$" -fuzztime "$duration" "$@" 2>&1) && verdict=ok || verdict=FAIL status=1
	printf '%-4s  %-55s %s\n' "$verdict" "$target" "$(printf '%s\n' "$log" | grep -o 'execs: [0-9]*' | tail -n 1)"
	[ "$verdict" = ok ] || printf '%s\n' "$log" | tail -n 30
done
exit "$status"
