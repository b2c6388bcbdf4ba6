#!/usr/bin/env bash
# Checks that aclpy works outside the checkout, installed from a wheel or from the last commit's git URL.
# Usage: ci/wheel.sh [--git]

source "$(dirname "$0")/setup.sh"

if [[ $* != "" && $* != --git ]]; then
    echo "Usage: $0 [--git]" >&2
    exit 2
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
make_venv "$work/venv"

if [[ $* == --git ]]; then
    pip_install venv "git+file://$ROOT"
else
    venv/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist "$ROOT"
    pip_install venv dist/aclpy-*.whl
fi

ensure_driver venv
venv/bin/aclpy devices
venv/bin/aclpy demo
venv/bin/aclpy report --only depth_to_space
