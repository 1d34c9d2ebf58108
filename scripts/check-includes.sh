#!/bin/sh
# Checks that the includes in the given source folders point only down the order of folders.
# Run it from the root of the source tree: scripts/check-includes.sh FOLDER...
set -eu

# From the bottom up. A file may include its own folder and those listed before it. Outside its own
# top-level folder it may include only the top-level folders on its row; a row without any takes
# those of the row before it.
FOLDERS='
base
base/formats
base/process
kernels                 base
kernels/runtime
kernels/gemm
kernels/grouped_gemm
kernels/experts
kernels/attention
kernels/varlen_attention
kernels/manifest
kernels/candidate
compile/cubin           base kernels
compile/ptx
compile/passes
compile/passes/launch
compile/toolchain
compile/job
compile/cxx
compile/stages
compile
gpu                     base kernels
gpu/device
gpu/vendor
gpu/worker
objectives              base kernels
objectives/import
objectives/capturing
draft/source            base kernels compile objectives
draft
controls                base kernels compile objectives
controls/cache
controls/drift
controls/staleness
controls/launcher
controls/overlay
search/strategy         base
search/strategy/model
search/measure          base kernels compile gpu objectives draft controls
search/prepare
search/analysis
search/run
search/explore
search/table
search
cli/frame               base kernels compile gpu objectives draft controls search
cli/print
cli/html
cli/import
cli/search
cli/apply
cli/model
cli
'

# These files are tables of names, and so may include the folders within their own.
TABLES='kernels/operations.c search/strategy/strategy.c'

files=$(find "$@" -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
printf '%s\n' "$files" | sort | FOLDERS=$FOLDERS TABLES=$TABLES awk '
function folder_of(path) { sub(/\/[^\/]*$/, "", path); return path }
function top_of(path) { sub(/\/.*/, "", path); return path }
function among(word, words) { return index(" " words " ", " " word " ") > 0 }
function fail(message) { print message | "cat >&2"; failed = 1 }

# Why the file may not include the folder `to`; "" if it may.
function objection(file, to,    from) {
    from = folder_of(file)
    if (!(to in rank))
        return "which is not in the order of folders"
    if (among(file, ENVIRON["TABLES"]) && index(to, from "/") == 1)
        return ""
    if (rank[to] > rank[from])
        return "which comes later in the order of folders"
    if (top_of(to) != top_of(from) && !among(top_of(to), allowed[from]))
        return "since outside " top_of(from) "/ it may include only: " allowed[from]
    return ""
}

# A name without a folder is a header beside the file, or on the include path of a kernel. One in
# angle brackets belongs to the system, unless its folder is in the table.
function check(file,    number, line, parts, to, why) {
    while ((getline line <file) > 0) {
        number++
        if (line !~ /^[ \t]*#[ \t]*include[ \t]*["<][^">]*\//)
            continue
        split(line, parts, /["<>]/)
        to = folder_of(parts[2])
        why = line ~ /^[^"]*</ && !(to in rank) ? "" : objection(file, to)
        if (why != "")
            fail(file ":" number ": " folder_of(file) "/ may not include " to "/, " why)
    }
    close(file)
}

BEGIN {
    count = split(ENVIRON["FOLDERS"], rows, "\n")
    for (i = 1; i <= count; i++) {
        if (split(rows[i], words, " ") == 0)
            continue
        if (sub(/^[^ ]+ +/, "", rows[i]))
            tops = rows[i]
        rank[words[1]] = i
        allowed[words[1]] = tops
    }
}

folder_of($0) in rank { check($0); next }

$0 != "" && !reported[folder_of($0)]++ {
    fail($0 ": " folder_of($0) "/ is not in the order of folders; add it to scripts/check-includes.sh")
}

END { exit failed }
'
