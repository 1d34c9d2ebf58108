#!/bin/sh
# Prints the C table of base/embedded.h for the files that are named.
set -eu
echo '#include "base/embedded.h"'
i=0
for file in "$@"; do
    echo "static const unsigned char file_${i}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    i=$((i + 1))
done
echo 'const EmbeddedFile EMBEDDED_FILES[] = {'
i=0
for file in "$@"; do
    echo "{\"$file\", {file_$i, sizeof file_$i - 1}},"
    i=$((i + 1))
done
echo '{0}};'
