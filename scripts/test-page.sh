#!/usr/bin/env bash
# Opens an --emit=html page in headless Chromium, where test-page.js uses it as a person would.
# Usage: test-page.sh EXECUTABLE
set -euo pipefail

sysyc=$(realpath "$1")
cd "$(dirname "$0")/.."
browser=${CHROMIUM:-$(type -P chromium chromium-browser google-chrome | head -n 1 || true)}
[ -n "$browser" ] || { echo "Cannot find Chromium. Install it, or name it in CHROMIUM." >&2 && exit 1; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$sysyc" -O2 --emit=html testcases/programs/examples/dot_product.sy -o "$scratch/page.html"
{ echo '<script>' && cat scripts/test-page.js && echo '</script>'; } >>"$scratch/page.html"

flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync "--user-data-dir=$scratch/profile" "--window-size=1400,800")
# Chromium's sandbox does not start as root.
[ "$(id -u)" -ne 0 ] || flags+=(--no-sandbox)
timeout 120 "$browser" "${flags[@]}" --dump-dom "file://$scratch/page.html" >"$scratch/result" 2>"$scratch/log" ||
  { cat "$scratch/log" >&2 && exit 1; }

grep -E '^(ok|FAIL|page:) ' "$scratch/result"
grep -qE '^page: [1-9][0-9]* passed, 0 failed$' "$scratch/result"
