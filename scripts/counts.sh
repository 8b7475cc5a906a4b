#!/usr/bin/env bash
# Counts the instructions that sysyc's code executes on the benchmarks.
#   counts.sh check EXECUTABLE   fails if any count is above the recorded one
#   counts.sh update EXECUTABLE  records the counts
set -euo pipefail

sysyc=$(realpath "$2")
cd "$(dirname "$0")/.."
record=testcases/benchmarks/counts.json

count() { "$sysyc" bench testcases/benchmarks --target both --no-peers --runs 0 "$@"; }

case $1 in
  check)
    report=$(count --compare $record --fail-if-slower) && status=0 || status=$?
    sed -n '/^- /p; /^compared with/,$p' <<<"$report"
    [ $status -eq 0 ] || echo "If this is meant, record it with: make update-counts" >&2
    exit $status
    ;;
  update)
    # The times differ from run to run, so they are not kept.
    json=$(count --json -)
    sed -E '/"(compile_seconds|compile_peak_bytes|timer_microseconds)"/d' <<<"$json" >$record
    ;;
  *) echo "usage: $0 check|update EXECUTABLE" >&2 && exit 2 ;;
esac
