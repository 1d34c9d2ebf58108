#!/bin/sh
# Finds the CUDA toolkit, or makes one from NVIDIA's wheels.
#   locate WHEELS   prints the toolkit to build with; WHEELS if there is no other
#   check WHEELS    fails if that is not a usable toolkit
#   release         prints the CUDA release whose wheels suit this machine's driver
#   packages        prints the wheels of CUDA 13.0, for pip
#   install WHEELS  unpacks the wheels into WHEELS/include and WHEELS/lib
set -eu

# Prints what cuDriverGetVersion gives, such as 12040, or nothing if there is no driver.
driver_version() {
    python3 -c 'import ctypes
version = ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
print(version.value)' 2>/dev/null || true
}

# A driver for CUDA 12 cannot run the code of CUDA 13. With any other, or none, the choice is free.
release() {
    version=$(driver_version)
    case $version in
    12???) echo "12.$((version % 1000 / 10))" ;;
    *) echo 13.0 ;;
    esac
}

# For CUDA 12, the newest that are no newer than the driver: not every release has wheels.
packages() {
    if [ "$1" = 13.0 ]; then
        echo nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85 \
            nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-cupti==13.0.85 nvidia-cublas==13.1.0.3
        return
    fi
    for name in cuda-runtime cuda-nvcc cuda-cccl cuda-nvrtc cuda-cupti cublas; do
        echo "nvidia-$name-cu12>=12,<12.$((${1#12.} + 1))"
    done
}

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
    # shellcheck disable=SC2046 # a list of words
    python3 -m pip install --quiet --no-deps --no-compile --only-binary :all: \
        --target "$staging" $(packages "$(release)")
    # The wheels of CUDA 13 share a folder, and those of CUDA 12 have one each.
    mkdir "$staging/toolkit"
    for folder in "$staging"/nvidia/cu*; do
        cp -al --remove-destination "$folder/." "$staging/toolkit"
    done
    mv -T "$staging/toolkit" "$1"
    rm -rf "$staging"
}

case $1 in
locate) locate "$2" ;;
check) usable "$(locate "$2")" ;;
release) release ;;
packages) packages 13.0 ;;
install) install_wheels "$2" ;;
*) exit 2 ;;
esac
