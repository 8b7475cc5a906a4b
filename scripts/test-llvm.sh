#!/usr/bin/env bash
# Runs suites through --emit=llvm, at -O0 and -O2. The IR is verified and run as it is, and again after LLVM's
# optimizer, which shows up whatever it leaves undefined. SYSYC_CLANG chooses the LLVM; the default is the newest.
# Usage: test-llvm.sh EXECUTABLE DIR... [FLAG OF sysyc test...]
set -euo pipefail

SYSYC=$(realpath "$1")
shift
SYSYC_CLANG=${SYSYC_CLANG:-$(compgen -c clang | grep -Ex 'clang(-[0-9]+)?' | sort -V | tail -n 1 || true)}
[ -n "$SYSYC_CLANG" ] || { echo "Cannot find clang. Install it, or name it in SYSYC_CLANG." >&2 && exit 1; }
export SYSYC SYSYC_CLANG

optimized='"$SYSYC" $0 --target $1 --emit=llvm "$2" -o "$3.ll" &&
  "$SYSYC_CLANG" -w --target=$1-linux-gnu -O2 -S -emit-llvm "$3.ll" -o "$3"'
status=0
for level in -O0 -O2; do
  echo "== sysyc $level, verified and compiled by $SYSYC_CLANG"
  "$SYSYC" test -q "$@" "$level" -- --emit=llvm || status=1
  echo "== sysyc $level, then $SYSYC_CLANG -O2"
  "$SYSYC" test -q "$@" --compiler "sh -c '$optimized' $level {target} {input} {output}" || status=1
done
exit $status
