#!/bin/sh
# Finds the CUDA toolkit, or makes one from NVIDIA's wheels.
#   locate WHEELS   prints the toolkit to build with; WHEELS if there is no other
#   check WHEELS    fails if that is not a usable toolkit
#   install WHEELS  unpacks the wheels into WHEELS/include and WHEELS/lib
set -eu

packages='nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85
nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-cupti==13.0.85 nvidia-cublas==13.1.0.3'

usable() {
    grep -qsE '^#define CUDA_VERSION 1[2-9][0-9]{3}' "$1/include/cuda.h" &&
        [ -f "$1/include/nvrtc.h" ] && [ -f "$1/include/cublasLt.h" ] &&
        { [ -f "$1/include/cupti.h" ] || [ -f "$1/extras/CUPTI/include/cupti.h" ]; }
}

locate() {
    toolkit=${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}
    usable "$toolkit" || toolkit=$1
    realpath --canonicalize-missing --no-symlinks "$toolkit"
}

# The folder appears complete or not at all, so an interrupted download is simply repeated.
install_wheels() {
    staging=$1.partial
    rm -rf "$staging"
    # shellcheck disable=SC2086 # a list of words
    python3 -m pip install --quiet --no-deps --no-compile --only-binary :all: \
        --target "$staging" $packages
    mv -T "$staging/nvidia/cu13" "$1"
    rm -rf "$staging"
}

case $1 in
locate) locate "$2" ;;
check) usable "$(locate "$2")" ;;
install) install_wheels "$2" ;;
*) exit 2 ;;
esac
