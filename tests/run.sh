#!/bin/sh
# Runs cmocka programs from the repository's root and ends with the totals.
set -u
log=$(mktemp)
trap 'rm -f "$log"' EXIT
passed=0 failed=0 skipped=0
for program in "$@"; do
    CMOCKA_MESSAGE_OUTPUT=TAP "$program" >"$log" 2>&1
    status=$?
    skips=$(grep -cE '^(not )?ok [0-9]+ # SKIP' "$log")
    passes=$(grep -cE '^ok [0-9]+ - ' "$log")
    fails=$(grep -cE '^not ok [0-9]+ - ' "$log")
    if [ "$status" -ne 0 ] && [ "$fails" -eq 0 ]; then fails=1; fi
    if [ "$fails" -gt 0 ]; then cat "$log"; fi
    echo "$program: ok $passes, not ok $fails, skip $skips"
    passed=$((passed + passes)) failed=$((failed + fails)) skipped=$((skipped + skips))
done
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ]
