#!/usr/bin/env bash
# The checks that are too long for .ci/run. Run the parts that a change affects; all of them take hours.
# Usage: ci/full.sh [PART...]
#   sizes      every tile and work-group size on every case
#   plans      all the plans of which .ci/run takes a sample, on the device, in megakernels, under Oclgrind and
#              through clang (install both)
#   random     twenty times as many random examples, and every technique on each known answer
#   drivers    the default tests and all cases' plans on Intel's CPU runtime, a packaged PoCL and rusticl
#   native     half arithmetic, dot products and sub-groups of every size, on Intel's CPU runtime
#   offline    every benchmark layer through six GPUs' compilers: the table of counts, which may have no spill
#   orders     every trained model on the GPU kernels, in both orders, on the wheel, Intel's runtime and rusticl
#   nodes      all of ONNX's node tests on the device, and their count
#   published  Kokoro, DETR and the other large published models, on the CPU and GPU plans; it downloads about 1 GB
#   clients    RapidOCR, Piper, Silero VAD, FastEmbed and a LiteRT client on the stand-ins; two download a model
#   arm        the selftest on an emulated Arm CPU
#   rehearsal  ci/gpu.sh from its pack

source "$(dirname "$0")/setup.sh"
cd "$ROOT"

sizes() {
    "$VENV/bin/aclpy" selftest --all
}

plans() {
    ACLPY_TEST_ALL_PLANS=1 ci/test.sh tests/portability/test_{remaining_plans,megakernel_cases,oclgrind,offline_builds}.py
}

random() {
    ACLPY_TEST_EXAMPLES=20 ci/test.sh tests
}

drivers() {
    ci/other-drivers.sh
    ACLPY_TEST_ALL_PLANS=1 ci/other-drivers.sh tests/portability/test_remaining_plans.py
}

native() {
    ACLPY_TEST_ALL_PLANS=1 ci/other-drivers.sh intel tests/native
}

offline() {
    ci/offline.sh table --check "builds|spill"
}

orders() {
    local plans tests=(tests/models/{onnx/test_onnx,tflite/test_tflite}_models.py)
    for plans in desktop mobile; do
        echo "The $plans order"
        ACLPY_PLANS=$plans ci/test.sh "${tests[@]}"
        ACLPY_PLANS=$plans ci/other-drivers.sh intel "${tests[@]}"
        ACLPY_PLANS=$plans ci/other-drivers.sh rusticl "${tests[@]}"
    done
}

nodes() {
    "$VENV/bin/python" -m tests.models.onnx.test_onnx_nodes count
}

published() {
    ACLPY_TEST_LARGE_MODELS=1 ci/test.sh tests/models/test_published.py tests/models/tflite/test_tflite_published.py
}

clients() {
    ci/clients.sh
}

arm() {
    local folder=${TMPDIR:-/tmp}/aclpy-arm
    if [[ $(uname -m) != x86_64 ]]; then
        echo "The emulated Arm CPU is left out: it is set up only for x86-64."
        return
    fi
    own_folder "$folder"
    [[ -x $folder/bin/arm-python ]] || tools/gpu-compilers.sh "$folder" arm >/dev/null
    "$folder/bin/arm-python" -m aclpy selftest
}

rehearsal() {
    ci/gpu.sh pack
    ci/gpu.sh rehearse "$(mktemp -d)"
}

PARTS=(sizes plans random drivers native offline orders nodes published clients arm rehearsal)
export ACLPY_TEST_REQUIRE_MODELS=1
install_aclpy test-models
ensure_driver "$VENV"
for part in "${@:-${PARTS[@]}}"; do
    if [[ " ${PARTS[*]} " != *" $part "* ]]; then
        echo "There is no part '$part'. Choose from: ${PARTS[*]}" >&2
        exit 2
    fi
    printf '\n== %s (at %d s)\n' "$part" "$SECONDS"
    "$part"
done
