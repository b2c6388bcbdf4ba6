#!/usr/bin/env bash
# Sets up aclpy and runs its tests.
# Usage: ci/test.sh [PYTEST ARGUMENTS]

source "$(dirname "$0")/setup.sh"

install_aclpy test
ensure_driver "$VENV"
cd "$ROOT"
exec "${TEST_PYTHON:-$VENV/bin/python}" -m pytest -n "$(test_workers)" --dist worksteal "$@"
