#!/usr/bin/env bash
# Sets up aclpy and runs its demo.
# Usage: ci/demo.sh [IMAGE]

source "$(dirname "$0")/setup.sh"

install_aclpy ""
ensure_driver "$VENV"
exec "$VENV/bin/aclpy" demo "$@"
