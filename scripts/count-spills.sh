#!/usr/bin/env bash
# Runs programs under QEMU, and counts the values that they store to the stack and load from it. In a program without
# local arrays, those are the allocator's spills, reloads and saves. It fails if a program's output is wrong.
# Usage: count-spills.sh EXECUTABLE TARGET 'STRATEGY...' NAME.sy...
# Prints a line for each program: its name, then its count under each strategy.
set -euo pipefail

sysyc=$1 target=$2 strategies=$3
shift 3
runtime=$(dirname "$0")/../runtime
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Each access to the stack is followed by a call that adds one to `accesses`, and changes nothing else.
if [ "$target" = aarch64 ]; then
  call='str x30, [sp, -16]!; bl count; ldr x30, [sp], 16'
  count='stp x0, x1, [sp, -16]!; adrp x0, accesses; ldr x1, [x0, :lo12:accesses]; add x1, x1, 1
    str x1, [x0, :lo12:accesses]; ldp x0, x1, [sp], 16; ret'
else
  call='sd ra, -8(sp); call count; ld ra, -8(sp)'
  count='sd a0, -16(sp); sd a1, -24(sp); lla a0, accesses; ld a1, 0(a0); addi a1, a1, 1
    sd a1, 0(a0); ld a0, -16(sp); ld a1, -24(sp); ret'
fi
cat - "$runtime/sylib.c" >"$work/library.c" <<'END'
#include <stdio.h>
long accesses;
__attribute__((destructor)) static void report_accesses(void) { fprintf(stderr, "accesses %ld\n", accesses); }
END
"$target-linux-gnu-gcc" -c -I "$runtime" "$work/library.c" -o "$work/library.o"

for program in "$@"; do
  line=$(basename "$program" .sy)
  for strategy in $strategies; do
    "$sysyc" -S -O2 -w --verify --threads=1 --target "$target" --regalloc="$strategy" "$program" -o "$work/plain.s"
    awk -v call="$call" '{ print } /\[sp|\(sp\)/ { print call; if ($1 ~ /^(ldp|stp)$/) print call }' \
      "$work/plain.s" >"$work/counting.s"
    printf '.text\n.balign 4\ncount: %s\n' "$count" >>"$work/counting.s"
    "$target-linux-gnu-gcc" -static "$work/counting.s" "$work/library.o" -o "$work/program"
    status=0
    "qemu-$target" "$work/program" <"${program%.sy}.in" >"$work/output" 2>"$work/errors" || status=$?
    echo "$status" >>"$work/output"
    diff "$work/output" "${program%.sy}.out" >&2
    line+=" $(awk '$1 == "accesses" { print $2 }' "$work/errors")"
  done
  echo "$line"
done
