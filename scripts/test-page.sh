#!/usr/bin/env bash
# Runs test-page.js, which uses --emit=html pages in headless Chromium as a person would.
# Usage: test-page.sh EXECUTABLE [NODE FLAG...]
set -euo pipefail

SYSYC=$(realpath "$1")
cd "$(dirname "$0")/.."
CHROMIUM=${CHROMIUM:-$(type -P chromium chromium-browser google-chrome | head -n 1 || true)}
[ -n "$CHROMIUM" ] || { echo "Cannot find Chromium. Install it, or name it in CHROMIUM." >&2 && exit 1; }

playwright=playwright-core@1.56.1
tools=${CARGO_TARGET_DIR:-$PWD/target}/$playwright
[ -d "$tools/node_modules" ] || npm install --silent --prefix "$tools" "$playwright"

export SYSYC CHROMIUM NODE_PATH=$tools/node_modules
node --test-reporter=spec "${@:2}" scripts/test-page.js
