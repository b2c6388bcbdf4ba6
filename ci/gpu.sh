#!/usr/bin/env bash
# Gets all that a GPU can tell in eight minutes, on a machine with no network. docs/gpus.md explains it.
# Usage: ci/gpu.sh pack                    gathers wheels, and models of $ACLPY_TEST_MODELS with their answers
#        ci/gpu.sh run FOLDER [OPTIONS]    needs x86-64 Linux, and Python 3.12 with NumPy and PyTorch; see --help
#        ci/gpu.sh rehearse FOLDER [OPTIONS]    `run` on PoCL with the GPU plans, in a clean Python with no network

source "$(dirname "$0")/setup.sh"

PACK=$ROOT/gpu-pack
MOST_MIB=60
MODELS=${ACLPY_PACK_MODELS:-Ultraface|espcn_x3_d2s|mobile_v2.0_cls|hair|selfie|sparse|vww|mobilenet_v1|deeplab}

pack() {
    install_aclpy test-models
    rm -rf "$PACK"
    (cd "$ROOT" && "$VENV/bin/python" -m benchmarks.gpu.trained "$PACK/models" "$MODELS")
    # pip matches each platform exactly, so every glibc up to 2.28 is named.
    "$VENV/bin/python" -m pip download --quiet --disable-pip-version-check --dest "$PACK/wheels" \
        --only-binary :all: --python-version 3.12 --platform manylinux2014_x86_64 \
        --platform=manylinux_2_{17..28}_x86_64 pyopencl pillow rich onnx tflite flatbuffers
    rm "$PACK"/wheels/numpy-* # The machine's PyTorch needs its own.

    local mib
    mib=$(cd "$ROOT" && { git ls-files -z && printf '%s\0' "$PACK"; } | du -cm --apparent-size --files0-from=- | tail -n 1)
    echo "The checkout and $PACK take ${mib%%[[:space:]]*} MiB of $MOST_MIB."
    ((${mib%%[[:space:]]*} < MOST_MIB))
}

run() {
    if [[ ! -d $PACK/wheels ]]; then
        echo "$PACK is missing. Run 'ci/gpu.sh pack' on a machine with a network, and bring that folder." >&2
        exit 1
    fi
    if ! "$PYTHON" -c "import sys, numpy; sys.exit(sys.version_info[:2] != (3, 12))"; then
        echo "The pack is for Python 3.12 with NumPy, not $("$PYTHON" -V). Set PYTHON to that." >&2
        exit 1
    fi
    site=$(mktemp -d)
    trap 'rm -rf "$site"' EXIT
    for wheel in "$PACK"/wheels/*.whl; do
        "$PYTHON" -m zipfile --extract "$wheel" "$site"
    done
    PYTHONPATH=$ROOT:$site "$PYTHON" -P -m benchmarks.gpu --models "$PACK/models" "$@"
}

# The copy has only what would travel. The driver is the PoCL wheel, alone in a folder.
rehearse() {
    local clean=${TMPDIR:-/tmp}/aclpy-rehearsal
    own_folder "$clean"
    [[ -x $clean/python/bin/python ]] ||
        micromamba create --yes --quiet --prefix "$clean/python" --override-channels -c conda-forge \
            python=3.12 numpy pytorch-cpu
    install_aclpy ""
    [[ -d $clean/pocl ]] || pip_install "$VENV" --no-deps --target "$clean/pocl" pocl-binary-distribution==3.0
    rm -rf "$clean"/{checkout,cache}
    mkdir "$clean/checkout"
    (cd "$ROOT" && { git ls-files -z && printf 'gpu-pack\0'; } | xargs -0 cp -r --parents -t "$clean/checkout")
    unshare --net --map-root-user env -i PATH="$PATH" PYTHON="$clean/python/bin/python" XDG_CACHE_HOME="$clean/cache" \
        OCL_ICD_VENDORS="$(echo "$clean"/pocl/pyopencl/.libs/libpocl*)" \
        "$clean/checkout/ci/gpu.sh" run --plans desktop "$@"
}

case ${1:-} in
    pack | run | rehearse) "$@" ;;
    *) sed -n '3,5s/^# //p' "$0" >&2 && exit 2 ;;
esac
