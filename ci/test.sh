#!/usr/bin/env bash
# Sets up aclpy and runs its tests. With no arguments it leaves out the slowest, which `ci/test.sh tests` includes.
# Usage: ci/test.sh [PYTEST ARGUMENTS]

source "$(dirname "$0")/setup.sh"

install_aclpy test
ensure_driver "$VENV"
cd "$ROOT"
(($#)) || set -- "${SLOW_TESTS[@]/#/--ignore=}"
exec "${TEST_PYTHON:-$VENV/bin/python}" -m pytest -n "$(test_workers)" --dist worksteal "$@"
