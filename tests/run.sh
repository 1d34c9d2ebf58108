#!/bin/sh
# Runs cmocka programs from the repository's root and ends with the totals.
set -u
limit=${TEST_SECONDS:-600}
log=$(mktemp)
trap 'rm -f "$log"' EXIT
trap 'exit 130' INT TERM
passed=0 failed=0 skipped=0
for program in "$@"; do
    started=$(date +%s)
    CMOCKA_MESSAGE_OUTPUT=TAP timeout --foreground --kill-after=5 "$limit" "$program" >"$log" 2>&1
    status=$?
    skips=$(grep -cE '^(not )?ok [0-9]+ # SKIP' "$log")
    passes=$(grep -cE '^ok [0-9]+ - ' "$log")
    fails=$(grep -cE '^not ok [0-9]+ - ' "$log")
    # A crash, a leak, a time-out or a program without tests counts as one failure.
    if [ "$fails" -eq 0 ] && { [ "$status" -ne 0 ] || [ $((passes + skips)) -eq 0 ]; }; then
        echo "$program ended with status $status" >>"$log"
        fails=1
    fi
    if [ "$fails" -gt 0 ]; then cat "$log"; fi
    echo "$program: ok $passes, not ok $fails, skip $skips ($(($(date +%s) - started)) s)"
    passed=$((passed + passes)) failed=$((failed + fails)) skipped=$((skipped + skips))
done
echo "$passed passed, $failed failed, $skipped skipped"
[ "$failed" -eq 0 ] && [ "$#" -gt 0 ]
