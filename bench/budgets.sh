#!/bin/sh
# Searches an objective twice from empty caches, and races the winners together.
set -u

usage() {
    cat <<EOF
usage: $0 OBJECTIVE FOLDER [SHORT [LONG]]
The budgets are in seconds, by default 90 and 300. FOLDER gets each search's controls and report,
and duel.json. A search whose report is there is not run again, so the work can be resumed; with
SHORT and LONG equal, only that search is run.
example: $0 bench/objectives/llama-linear.yaml /tmp/budgets
EOF
}

if [ "${1:-}" = --help ]; then
    usage
    exit 0
elif [ $# -lt 2 ] || [ $# -gt 4 ]; then
    usage >&2
    exit 2
fi
objective=$1
folder=$2
short=${3:-90}
long=${4:-300}
build=${BUILD:-$(dirname "$0")/../build}

mkdir -p "$folder" || exit
caches=$(mktemp -d) || exit
trap 'rm -rf "$caches"' EXIT

# The seed is the budget: with one seed, the short search would be the start of the long one.
search() {
    report=$folder/$1s.txt
    if [ -s "$report" ] && "$build/tunectl" check "$folder/$1s.json" --objective "$objective"; then
        echo "Keeping the search of $1 s in $folder."
        return
    fi
    echo "Searching for $1 s."
    rm -f "$folder/$1s.json" "$report"
    output=$("$build/tunectl" search "$objective" -o "$folder/$1s.json" --budget "$1s" \
        --seed "$1" --cache "$caches/$1.db")
    status=$?
    printf '%s\n' "$output"
    [ $status -eq 0 ] || exit $status
    printf '%s\n' "$output" >"$report"
}

search "$short"
[ "$short" != "$long" ] || exit 0
search "$long"
{ "$build/bench/duel" --json "$objective" "$folder/${long}s.json" "$folder/${short}s.json" \
    >"$folder/duel.json"; } 2>&1
