# shellcheck shell=bash
# Sourced by the other scripts: a virtual environment with aclpy, and an OpenCL driver that works.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv
DRIVERS=${TMPDIR:-/tmp}/aclpy-drivers
PYTHON=${PYTHON:-python3}
TOOLCHAIN=(gcc libc6-dev)
# A bare ci/test.sh leaves these to .ci/run: they build many more variants of the kernels that it reaches.
# shellcheck disable=SC2034
SLOW_TESTS=(
    tests/acl/{memory,test_properties.py} tests/cli tests/ops/gpu
    tests/ops/test_{elementwise,kernel_arguments,numerics,packing_keys,plan_limits,products,reduction}.py
)
unset PYTHONDONTWRITEBYTECODE # The tests start hundreds of processes, and each would compile aclpy again.

# Installs Debian packages. Where it may not, prints the command and fails.
apt_install() {
    local as_root=()
    if ! command -v apt-get >/dev/null; then
        echo "Install your system's equivalents of these Debian packages, then run this again: $*" >&2
        return 1
    elif ((EUID != 0)); then
        if ! sudo -n true 2>/dev/null; then
            echo "Install the missing packages with this command, then run this again:" >&2
            echo "    sudo apt-get update && sudo apt-get install -y --no-install-recommends $*" >&2
            return 1
        fi
        as_root=(sudo -n)
    fi
    echo "Installing $*" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    ${as_root[@]+"${as_root[@]}"} apt-get update -qq || true
    ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# True where pip installs PoCL along with aclpy.
has_pocl_wheel() {
    [[ $(uname -sm) == "Linux x86_64" ]]
}

test_workers() {
    local cores
    cores=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
    echo $((cores < 4 ? cores : 4))
}

# own_folder FOLDER: makes one for programs that will be run, in a place that other users may share.
own_folder() {
    mkdir -p "$1"
    if [[ ! -O $1 ]]; then
        echo "$1 belongs to another user. Set TMPDIR to a folder of your own." >&2
        return 1
    fi
}

# make_venv FOLDER
make_venv() {
    [[ -x $1/bin/pip ]] && "$1/bin/python" -c "" 2>/dev/null && return
    if ! "$PYTHON" -c "import ensurepip" 2>/dev/null; then
        local packages=(python3 python3-venv)
        command -v ld >/dev/null || packages+=("${TOOLCHAIN[@]}") # Spares the user a second round.
        apt_install "${packages[@]}"
    fi
    if ! "$PYTHON" -c "import sys; sys.exit(sys.version_info < (3, 10))"; then
        echo "aclpy needs Python 3.10 or later, not $("$PYTHON" -V). Set PYTHON to a newer one." >&2
        return 1
    fi
    "$PYTHON" -m venv --clear "$1"
}

# pip_install FOLDER ARGUMENTS...
pip_install() {
    "$1/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "${@:2}"
}

# install_aclpy EXTRAS: an editable install, repeated only when pyproject.toml changes.
install_aclpy() {
    local stamp=$VENV/installed${1:+-$1}.toml
    make_venv "$VENV"
    cmp -s "$ROOT/pyproject.toml" "$stamp" && return
    echo "Installing aclpy in $VENV" >&2
    pip_install "$VENV" --editable "$ROOT${1:+[$1]}"
    cp "$ROOT/pyproject.toml" "$stamp"
}

# driver_state FOLDER: prints ready, needs-repair or missing.
driver_state() {
    ACLPY_DEVICE='' "$1/bin/python" -I - <<'PYTHON'
from aclpy.errors import DeviceError
from aclpy.runtime.selection import choose_device

try:
    print("needs-repair" if choose_device().needs_repair else "ready")
except DeviceError:
    print("missing")
PYTHON
}

# ensure_driver FOLDER: installs what the aclpy in that virtual environment lacks.
ensure_driver() {
    local state
    [[ -n ${OCL_ICD_VENDORS:-} ]] && return # The caller chose a driver, and no package would change that.
    state=$(driver_state "$1")
    if [[ $state == missing ]] && has_pocl_wheel; then
        apt_install "${TOOLCHAIN[@]}"
        state=$(driver_state "$1")
    fi
    case $state in
        missing) apt_install pocl-opencl-icd "${TOOLCHAIN[@]}" ;;
        needs-repair) apt_install pocl-opencl-icd || echo "Going on with the PoCL from pip, repaired." >&2 ;;
    esac
}
