#!/bin/sh
# usage: dependencies.sh check|install build|test|triton|lint
# Says what a group of make targets lacks, or installs it. Each group includes build, and the last two test.
set -eu
action=$1 group=$2
: "${CC:=cc}" "${CXX:=c++}" "${WHEELS:=build/cuda}" "${TOOLS:=build/tools}"
toolkit=$(dirname "$0")/toolkit.sh
python_tools='ruff==0.17.8 mypy==2.5.0'
missing=

# need PACKAGE COMMAND...: the Debian package is missing if the command fails.
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

# shellcheck disable=SC2086 # CC may hold options
has_header() {
    echo "#include <$1>" | $CC ${CPPFLAGS:-} -E -x c -
}

lacks_toolkit() {
    ! "$toolkit" check "$WHEELS"
}

lacks_python_tools() {
    [ "$group" = lint ] && [ "$(cat "$TOOLS/versions" 2>/dev/null)" != "$python_tools" ]
}

find_missing() {
    need gcc command -v "${CC%% *}"
    need libc6-dev has_header stdio.h
    need libcjson-dev has_header cjson/cJSON.h
    need libsqlite3-dev has_header sqlite3.h
    need libyaml-dev has_header yaml.h
    need libssl-dev has_header openssl/evp.h
    need zlib1g-dev has_header zlib.h
    if [ "$group" != build ]; then
        need libcmocka-dev has_header cmocka.h
        need cmake command -v cmake
        need git command -v git
        need g++ command -v "${CXX%% *}"
    fi
    if [ "$group" = triton ]; then # it compiles its launchers as Python extensions
        need python3-pip "${PYTHON:-python3}" -m pip --version
        need python3-dev "${PYTHON:-python3}" -c 'import os, sysconfig
os.stat(sysconfig.get_path("include") + "/Python.h")'
    fi
    if [ "$group" = lint ]; then
        for tool in clang-format clang-tidy shellcheck; do
            need "$tool" command -v "$tool"
        done
    fi
    if [ "$action" = install ] && { lacks_toolkit || lacks_python_tools; }; then
        need python3-pip python3 -m pip --version
    fi
}

check() {
    [ -n "$missing" ] || lacks_toolkit || return 0
    [ -z "$missing" ] || echo "Missing packages (by their Debian names):$missing"
    if lacks_toolkit; then
        echo "Missing: a CUDA toolkit, 12 or later, with NVRTC, CUPTI and cuBLAS; set CUDA_HOME."
    fi
    echo "'make demo' and 'make test' install what is missing; plain 'make' installs nothing."
    return 1
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here. Install what Debian calls:$missing"
        return 1
    fi
    set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq
    if [ "$(id -u)" -ne 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "There is no sudo here. As root, run: apt-get install$missing"
            return 1
        fi
        set -- sudo "$@"
    fi
    echo "Installing with apt-get:$missing"
    "$@" update
    # shellcheck disable=SC2086 # a list of words
    "$@" install --yes --no-install-recommends $missing >/dev/null
}

install_missing() {
    [ -z "$missing" ] || install_packages
    export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
    if lacks_toolkit; then
        echo "No CUDA toolkit was found. Installing NVIDIA's CUDA $("$toolkit" release) wheels into" \
            "$WHEELS (about 1 GB)"
        "$toolkit" install "$WHEELS"
    fi
    if lacks_python_tools; then
        echo "Installing into $TOOLS: $python_tools"
        # shellcheck disable=SC2086 # a list of words
        python3 -m pip install --quiet --upgrade --target "$TOOLS" $python_tools
        echo "$python_tools" >"$TOOLS/versions"
    fi
}

find_missing
case $action in
check) check >&2 ;;
install) install_missing >&2 ;;
*) exit 2 ;;
esac
