#!/usr/bin/env bash
# Compares the four register allocators on the benchmarks, and rewrites the table in docs/register-allocation.md.
# Usage: compare-allocators.sh EXECUTABLE
set -euo pipefail

sysyc=$(realpath "$1")
cd "$(dirname "$0")/.."
page=docs/register-allocation.md
strategies=(color irc linear-scan greedy)

# The instructions that each strategy executes, over the first one's, as a geometric mean.
relative_instructions() {
  local variants=()
  for strategy in "${strategies[@]}"; do variants+=("--variant=--regalloc=$strategy --threads=1"); done
  "$sysyc" bench testcases/benchmarks --target "$1" --no-peers "${variants[@]}" | awk -F '|' '
    /instructions \(millions\)/ { inside = 1; next }
    /speed-up/ { inside = 0 }
    inside && $3 > 0 && $3 !~ /-/ { cases++; for (i = 3; i < NF; i++) logs[i] += log($i / $3); last = NF }
    END { for (i = 3; i < last; i++) printf "%.3f ", exp(logs[i] / cases); print "" }'
}

# The sums of --stats over all functions of all benchmarks.
static_counts() {
  for program in testcases/benchmarks/*.sy; do
    "$sysyc" -S -O2 -w --stats --threads=1 --target "$1" --regalloc="$2" "$program" -o /dev/null 2>&1
  done | awk '
    $2 ~ /^[0-9]+$/ { functions++; spills += $2; reloads += $3; moves += $6; saved += $7; perfect += $8 == "yes" }
    END { printf "%d | %d | %d | %d | %d of %d", spills, reloads, moves, saved, perfect, functions }'
}

rows() {
  local ratios counts
  for target in aarch64 riscv64; do
    ratios=$(relative_instructions "$target")
    read -r -a ratios <<<"$ratios"
    for index in "${!strategies[@]}"; do
      counts=$(static_counts "$target" "${strategies[index]}")
      echo "| $target | \`${strategies[index]}\` | ${ratios[index]} | $counts |"
    done
  done
}

shopt -s inherit_errexit
table=$(rows)
text=$(sed '/^|---|---|--:/q' "$page")
printf '%s\n%s\n' "$text" "$table" >"$page"
echo "$table"
