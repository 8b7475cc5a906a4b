#!/usr/bin/env bash
# Measures sysyc on the project's benchmarks, beside the recorded figures of gcc and clang. It rewrites the results in
# docs/benchmarks.md and its chart, and the headline in README.md.
# Usage: figures.sh EXECUTABLE [more arguments for sysyc bench]
set -euo pipefail

sysyc=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
page=docs/benchmarks.md

tables=$("$sysyc" bench testcases/benchmarks --target both --cycles --runs 0 --variant=--threads=1 --variant= \
  --peers-from testcases/benchmarks/peers.json --chart docs/benchmarks.svg "$@")
processor=$(lscpu | sed -n 's/^Model name: *//p' | head -n 1)
emulator=$(qemu-riscv64 --version | head -n 1 | cut -d' ' -f3)
method=$(sed '/^## Results$/q' "$page")

cat >"$page" <<PAGE
$method

Measured by \`make figures${*:+ ARGS='$*'}\` on $processor ($(uname -m), $(nproc) cores), with QEMU $emulator.

![Speed-up over gcc -O2 on each benchmark](benchmarks.svg)

$tables
PAGE

# Each target's first table is the one of cycles.
headline=$(awk -F '|' '
  function cells(  text, i) { for (i = 4; i < NF; i++) { gsub(/^ +| +$/, "", $i); text = text " " $i " |" } return text }
  /^### / { target = substr($0, 5); rows = 0 }
  /^\| estimated cycles/ && !seen++ {
    gsub(/ /, "", $3)
    rule = cells(); gsub(/[^|]+/, " --: ", rule)
    print "| speed-up over " $3 " |" cells() "\n| --- |" rule
  }
  /\*\*speed-up/ && rows++ < 3 { gsub(/^.*, |\*\* *$/, "", $2); print "| " target ", " $2 " |" cells() }' <<<"$tables")
readme=$(
  sed '/^<!-- figures -->$/q' README.md
  echo "$headline"
  echo
  echo "These are estimated cycles on the project's own benchmarks, from a model of each core, not times on a board."
  echo "On AArch64, sysyc uses a second core unless it is given \`--threads=1\`; gcc and clang use one."
  sed -n '/^<!-- \/figures -->$/,$p' README.md
)
echo "$readme" >README.md
echo "$tables"
