#!/usr/bin/env bash
# Compares the four register allocators on testcases/pressure, and rewrites the tables that end
# docs/register-allocation.md.
# Usage: compare-allocators.sh EXECUTABLE
set -euo pipefail
shopt -s inherit_errexit

sysyc=$(realpath "$1")
cd "$(dirname "$0")/.."
page=docs/register-allocation.md
targets=(aarch64 riscv64)
strategies=(color irc linear-scan greedy)
columns=(homeless unmerged evictions splits coalesced spills reloads moves)

stack_accesses() {
  echo "| target | program |$(printf " \`%s\` |" "${strategies[@]}")"
  echo "|---|---|--:|--:|--:|--:|"
  for target in "${targets[@]}"; do
    scripts/count-spills.sh "$sysyc" "$target" "${strategies[*]}" testcases/pressure/*.sy |
      awk -v target="$target" '{ printf "| %s | %s | %d | %d | %d | %d |\n", target, $1, $2, $3, $4, $5 }'
  done
}

# The sums of those columns of --stats over all functions of all programs.
sums() {
  for program in testcases/pressure/*.sy; do
    "$sysyc" -S -O2 -w --stats --threads=1 --target "$1" --regalloc="$2" "$program" -o /dev/null 2>&1
  done | awk -v columns="${columns[*]}" '
    $1 == "function" { split($0, titles); next }
    { for (i = 2; i <= NF; i++) sum[titles[i]] += $i }
    END { count = split(columns, wanted); for (i = 1; i <= count; i++) printf " %d |", sum[wanted[i]] }'
}

static_figures() {
  local figures
  echo "| target | strategy |$(printf ' %s |' "${columns[@]}")"
  echo "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|"
  for target in "${targets[@]}"; do
    for strategy in "${strategies[@]}"; do
      figures=$(sums "$target" "$strategy")
      echo "| $target | \`$strategy\` |$figures"
    done
  done
}

tables=$(stack_accesses; echo; static_figures)
text=$(sed '/^| target | program |/,$d' "$page")
printf '%s\n\n%s\n' "$text" "$tables" >"$page"
echo "$tables"
