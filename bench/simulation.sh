#!/usr/bin/env bash
# Prints a strategy's scores on every fully measured space in a folder, as a Markdown table.
set -euo pipefail
export LC_ALL=C

if [[ $# -lt 1 || ! -d $1 ]]; then
    echo "Usage: [TRIALS='50 100'] $0 FOLDER [options of tunectl simulate]" >&2
    exit 2
fi
folder=$1
shift
tunectl=${TUNECTL:-$(dirname "$0")/../build/tunectl}
read -ra counts <<<"${TRIALS:-50 100}"
spaces=("$folder"/*.csv)

field() {
    sed -n "s/.*\"$1\":[[:space:]]*\([^,]*\).*/\1/p" <<<"$2"
}

rows=
for space in "${spaces[@]}"; do
    rows+=$(basename "$space" .csv)
    for trials in "${counts[@]}"; do
        json=$("$tunectl" simulate "$space" --trials "$trials" --json "$@")
        for key in median_fraction_of_optimum mean_fraction_of_optimum proposing_ms_per_trial; do
            rows+=$'\t'$(field "$key" "$json")
        done
    done
    rows+=$'\n'
done

printf '| Space |'
printf ' Median at %s | Mean | ms a trial |' "${counts[@]}"
printf '\n|---|'
printf '%.0s--:|--:|--:|' "${counts[@]}"
printf '\n%s' "$rows" | awk -F '\t' '
    NF == 0 { print; next }
    {
        printf "| %s |", $1
        for (i = 2; i <= NF; i++) { printf " %.3f |", $i; sum[i] += $i }
        print ""
        columns = NF
        spaces++
    }
    END {
        printf "| **Mean** |"
        for (i = 2; i <= columns; i++) printf " %.3f |", sum[i] / spaces
        print ""
    }'
