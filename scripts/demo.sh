#!/bin/sh
# usage: demo.sh [--replay FOLDER]
# Tunes the quickstart and generates its launcher: on the GPU if there is one, else from a recording.
set -eu
: "${BUILD:=build}" "${CC:=cc}" "${CUDA_HOME:=/usr/local/cuda}"
tunectl=$BUILD/tunectl
example=examples/quickstart
folder=${2:-$BUILD/demo}
controls=$folder/controls.json
export TUNECTL_CACHE="$folder/cache/cache.db"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

from_recording() {
    show "$tunectl" search "$example/objective.yaml" -o "$controls" --replay "$example/recording.csv"
    show "$tunectl" apply "$controls" -o "$folder" --allow-replay
}

on_gpu() {
    show "$tunectl" search "$example/objective.yaml" -o "$controls"
    show "$tunectl" apply "$controls" -o "$folder"
    # Containers often have the driver only under its versioned name, and wheels have no stub.
    if [ -f "$CUDA_HOME/lib64/stubs/libcuda.so" ]; then
        set -- -L"$CUDA_HOME/lib64/stubs" -lcuda
    else
        set -- -l:libcuda.so.1
    fi
    # shellcheck disable=SC2086 # CC may hold options
    show $CC -O2 -I"$folder" -I"$CUDA_HOME/include" -o "$folder/quickstart" \
        "$example/main.c" "$folder/quickstart.c" "$@" -lm
    show "$folder/quickstart"
}

rm -rf "$controls" "$folder/cache"
if [ "${1:-}" = --replay ]; then
    from_recording
elif "$tunectl" doctor >/dev/null 2>&1; then
    on_gpu
else
    echo "No usable GPU ('$tunectl doctor' says why), so the times come from a recording."
    from_recording
fi
