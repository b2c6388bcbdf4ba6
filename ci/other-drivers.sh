#!/usr/bin/env bash
# Runs the tests on Intel's CPU runtime (0.9 GB), on a packaged PoCL, or by default on each in turn.
# Usage: ci/other-drivers.sh [intel|pocl] [PYTEST ARGUMENTS]

source "$(dirname "$0")/setup.sh"

DRIVERS=${TMPDIR:-/tmp}/aclpy-drivers

use_intel() {
    export OCL_ICD_VENDORS=$DRIVERS/intel/lib/libintelocl.so
    [[ -e $OCL_ICD_VENDORS ]] && return
    make_venv "$DRIVERS/intel"
    pip_install "$DRIVERS/intel" intel-opencl-rt intel-cmplr-lib-rt
}

# conda-forge's comes first because it stays in its folder. Debian's shows up in every program.
use_pocl() {
    if command -v micromamba >/dev/null; then
        export OCL_ICD_VENDORS=$DRIVERS/pocl/etc/OpenCL/vendors/pocl.icd
        [[ -e $OCL_ICD_VENDORS ]] ||
            micromamba create --yes --quiet --prefix "$DRIVERS/pocl" --override-channels -c conda-forge pocl-cpu
    else
        export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd
        [[ -e $OCL_ICD_VENDORS ]] || apt_install pocl-opencl-icd "${TOOLCHAIN[@]}"
    fi
}

case ${1:-} in
    intel | pocl) chosen=("$1") && shift ;;
    *) chosen=(intel pocl) ;;
esac

mkdir -p "$DRIVERS"
if [[ ! -O $DRIVERS ]]; then
    echo "$DRIVERS belongs to another user. Set TMPDIR to a folder of your own." >&2
    exit 1
fi

unset ACLPY_DEVICE
for driver in "${chosen[@]}"; do
    "use_$driver"
    echo "Testing on $OCL_ICD_VENDORS"
    "$ROOT/ci/test.sh" "$@"
done
