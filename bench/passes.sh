#!/bin/sh
# Shows what passes gain. Needs Hopper, ptxas 13.5, and `make all bench` in the repository's root.
#
#     bench/passes.sh prepare FOLDER [CUTLASS_INCLUDE]   no GPU: needs Triton 3.6, and nvcc for CUTLASS
#     bench/passes.sh run FOLDER RESULTS [CASE[=BUDGET]...]
#
# A case is one of those in CASES below, or the path of an objective.
set -eu
CASES='triton=30s plain=20s cutlass=30s sgemm=20s simple-attention=15s
    bench/objectives/llama-linear.yaml=150s bench/objectives/llama-prefill.yaml=60s
    bench/objectives/llama-decode.yaml=55s'
tunectl=${TUNECTL:-${BUILD:-build}/tunectl}
duel=${DUEL:-${BUILD:-build}/bench/duel}
python=${PYTHON:-python3}

fail() {
    echo "$0: $1" >&2
    exit 2
}

# edit FILE SCRIPT, which must change the file.
edit() {
    sed "$2" "$1" >"$1.new"
    ! cmp -s "$1" "$1.new" || fail "'$2' changes nothing in $1; bring this script up to date"
    mv "$1.new" "$1"
}

# restrict FOLDER NAME: the example as the kernel NAME, without flags or other compilers.
restrict() {
    edit "$1/ptx/attention.yaml" "/^flags:/,/^launch:/c\\
name: $2\\
flags: {}\\
launch:"
    edit "$1/objective.yaml" "s/^name: .*/name: $2/; /^compilers:/,\$d"
}

# Three copies of the Triton example: as it is, as written with only tiles to tune, and with its
# blocks in the order of Triton's tutorial, where the rows come first and the shortest starts.
prepare_triton() {
    for copy in triton plain; do
        mkdir -p "$folder/$copy"
        cp examples/triton/*.py examples/triton/objective.yaml "$folder/$copy"
    done
    edit "$folder/plain/attention.py" 's/head = tl.program_id(0)/head = tl.program_id(1)/'
    edit "$folder/plain/attention.py" 's/row = (tl.num_programs(1).*/row = tl.program_id(0) * BLOCK_M/'
    edit "$folder/plain/export.py" 's/grid: \[heads, \(".*"\), batch\]/grid: [\1, heads, batch]/'
    for copy in triton plain; do
        "$python" -B "$folder/$copy/export.py"
    done
    rm -rf "$folder/hand"
    cp -R "$folder/triton" "$folder/hand"
    restrict "$folder/hand" hand_order
    restrict "$folder/plain" plain_order
    cp "$folder/hand/objective.yaml" "$folder/both.yaml"
    edit "$folder/both.yaml" 's|^kernel:.*|kernel: [hand/ptx/attention.yaml, plain/ptx/attention.yaml]|'
}

# The front end takes a minute for each tile, and a pass then needs only ptxas.
prepare_cutlass() {
    mkdir -p "$folder/cutlass"
    for file in for_host.h gemm.cu gemm.cuh gemm.yaml objective.yaml params.cpp; do
        cp "examples/cutlass/$file" "$folder/cutlass"
    done
    ln -sfn "$(realpath "$1")" "$folder/cutlass/include"
    edit "$folder/cutlass/gemm.yaml" '/^flags:/,/^launch:/c\
flags: {}\
launch:'
    "$tunectl" precompile "$folder/cutlass/objective.yaml" --arch sm_90a --cache "$folder/cutlass.db"
    rm "$folder/cutlass/include"
}

# search NAME OBJECTIVE OPTION...
search() {
    name=$1
    shift
    printf '\n== %s\n' "$name"
    rm -f "$results/$name.json"
    "$tunectl" search "$@" -o "$results/$name.json" --record "$results/$name.csv" --force &&
        measured="$measured $name.json"
}

# run_case CASE BUDGET
run_case() {
    case $1 in
    triton) search triton "$folder/triton/objective.yaml" --budget "$2" ;;
    plain)
        search plain "$folder/plain/objective.yaml" --budget "$2" &&
            search hand "$folder/hand/objective.yaml" --budget "$2" --no-passes &&
            printf '\n== the order by hand, against the plain order with passes\n' &&
            "$duel" "$folder/both.yaml" "$results/hand.json" "$results/plain.json"
        ;;
    cutlass)
        cp "$folder/cutlass.db" "$scratch/cutlass.db" &&
            search cutlass "$folder/cutlass/objective.yaml" --budget "$2" --precompiled \
                --cache "$scratch/cutlass.db"
        ;;
    sgemm | simple-attention) search "$1" "examples/$1/objective.yaml" --budget "$2" ;;
    *) search "$(basename "$1" .yaml)" "$1" --budget "$2" ;;
    esac
}

# A case that fails does not stop the others.
run() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    export TUNECTL_CACHE="$scratch/cache.db"
    mkdir -p "$results"
    measured=
    failed=
    for item; do
        budget=$(printf '%s\n' "$CASES" | tr ' ' '\n' | sed -n "s|^$item=||p")
        case $item in *=*) budget=${item##*=} ;; esac
        run_case "${item%=*}" "${budget:-60s}" || failed="$failed ${item%=*}"
    done
    gains=$(realpath bench/gains.py)
    echo
    # shellcheck disable=SC2086 # a list of names
    [ -z "$measured" ] || (cd "$results" && "$python" "$gains" --passes $measured)
    [ -z "$failed" ] || { echo "These failed:$failed" >&2 && exit 1; }
}

folder=${2:-}
case ${1:-}:$# in
prepare:2) prepare_triton ;;
prepare:3)
    prepare_triton
    prepare_cutlass "$3"
    ;;
run:1 | run:2) fail 'run needs a folder that was prepared, and one for the results' ;;
run:*)
    results=$3
    shift 3
    # shellcheck disable=SC2086 # a list of cases
    [ $# -gt 0 ] || set -- $CASES
    run "$@"
    ;;
*) fail 'usage: prepare FOLDER [CUTLASS_INCLUDE], or run FOLDER RESULTS [CASE[=BUDGET]...]' ;;
esac
