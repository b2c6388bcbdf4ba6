#!/usr/bin/env bash
# Runs the tests on Intel's CPU runtime (0.9 GB), a packaged PoCL or Mesa's rusticl, by default on each in turn.
# Usage: ci/other-drivers.sh [intel|pocl|rusticl] [PYTEST ARGUMENTS]

source "$(dirname "$0")/setup.sh"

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

# On llvmpipe, Mesa's CPU device. Debian 12's Mesa is too old, so Debian 13's is unpacked, with a Python that loads it.
use_rusticl() {
    export RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd
    [[ -e $OCL_ICD_VENDORS ]] && return
    OCL_ICD_VENDORS=$DRIVERS/mesa/mesa/usr/lib/x86_64-linux-gnu/libRusticlOpenCL.so.1
    if [[ ! -x $DRIVERS/mesa/bin/on-llvmpipe ]]; then
        apt_install debian-archive-keyring
        "$ROOT/tools/gpu-compilers.sh" "$DRIVERS/mesa" mesa >/dev/null
    fi
    install_aclpy test
    export TEST_PYTHON=$VENV/bin/python-on-llvmpipe
    printf '#!/bin/bash\nARGV0=$0 exec %q %q "$@"\n' "$DRIVERS/mesa/bin/on-llvmpipe" "$VENV/bin/python" >"$TEST_PYTHON"
    chmod +x "$TEST_PYTHON"
}

case ${1:-} in
    intel | pocl | rusticl) chosen=("$1") && shift ;;
    *) chosen=(intel pocl rusticl) ;;
esac

own_folder "$DRIVERS"
unset ACLPY_DEVICE
for driver in "${chosen[@]}"; do
    if [[ $driver != pocl && $(uname -m) != x86_64 ]]; then
        echo "$driver is left out: it is set up only for x86-64."
        continue
    fi
    (
        "use_$driver"
        echo "Testing on $driver"
        "$ROOT/ci/test.sh" "${@:-tests}"
    )
done
