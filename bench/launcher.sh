#!/bin/sh
# The host time that a generated launcher adds to a bare launch. Needs a GPU; run it from the
# repository's root. FOLDER is what `apply` wrote for bench/objectives/llama-linear-ranges.yaml.
set -eu
generated=${1:?usage: bench/launcher.sh FOLDER}
: "${CC:=cc}" "${CUDA_HOME:=/usr/local/cuda}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ -f "$CUDA_HOME/lib64/stubs/libcuda.so" ]; then
    set -- -L"$CUDA_HOME/lib64/stubs" -lcuda
else
    set -- -l:libcuda.so.1
fi
# shellcheck disable=SC2086 # CC may hold options
$CC -O2 -I"$generated" -I"$CUDA_HOME/include" -o "$work/launcher" bench/launcher/main.c \
    "$generated/llama_linear.c" -lm \
    -Wl,--wrap=cuLaunchKernelEx,--wrap=cuMemsetD8Async,--wrap=cuMemsetD32Async "$@"
"$work/launcher"
