#!/usr/bin/env bash
# Runs a sample of the tests on the lowest versions of Python and of each package that pyproject.toml declares.
# Usage: ci/lowest.sh [PYTEST ARGUMENTS]

source "$(dirname "$0")/setup.sh"
cd "$ROOT"

if ! has_pocl_wheel; then # The lowest pyopencl has no wheel for aarch64.
    echo "The lowest versions are left out on $(uname -sm): they are tested only on x86-64 Linux."
    exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# find_python VERSION: prints its path. A shim of pyenv's is on PATH even where it does not run.
find_python() {
    local candidate
    while read -r candidate; do
        "$candidate" -c "import ensurepip" 2>/dev/null && echo "$candidate" && return
    done < <(command -v "python$1" || true; pyenv whence --path "python$1" 2>/dev/null)
    if ! command -v micromamba >/dev/null; then
        echo "$0 needs python$1 with its venv module, on PATH or in pyenv, or else micromamba to fetch it." >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$work/python" --override-channels -c conda-forge "python=$1" >&2 &&
        echo "$work/python/bin/python"
}

PYTHON=$(find_python "$(sed -n 's/^requires-python = ">=\(.*\)"/\1/p' pyproject.toml)")
make_venv "$work/venv"
grep -oE '"[A-Za-z0-9_.-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' >"$work/lowest.txt"
echo "$("$PYTHON" -V) with $(xargs <"$work/lowest.txt")"

# The tests need ONNX Runtime and LiteRT, at any version. Unlike the option, the variable binds the build too.
PIP_CONSTRAINT=$work/lowest.txt pip_install "$work/venv" ".[test,onnx,tflite]" onnxruntime ai-edge-litert
ensure_driver "$work/venv"

"$work/venv/bin/pytest" -n "$(test_workers)" --dist worksteal "$@" \
    tests/{nn/test_array_interop,cli/test_cli,acl/test_functions,graph/test_{network,progress},runtime/test_programs}.py \
    tests/models/{test_commands,onnx/test_onnx_imports,tflite/test_tflite_files}.py
