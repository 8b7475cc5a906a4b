#!/usr/bin/env bash
# Compares two builds of sysyc: their assembly, their remarks, and the estimated cycles where the assembly differs.
# It fails if a remark of an optimization is lost, or a program executes more instructions.
# Usage: compare-builds.sh OLD NEW [FOLDER...]
set -euo pipefail

[ $# -ge 2 ] || { echo "usage: $0 OLD NEW [FOLDER...]" >&2 && exit 2; }
old=$(realpath "$1") new=$(realpath "$2")
shift 2
[ $# -gt 0 ] || set -- "$(dirname "$0")/../testcases/benchmarks"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
status=0

# Writes NAME.s, and NAME.remarks with the optimizations that were made.
compile() {
  "$1" -S -O2 -w --remarks --target "$target" "$program" -o "$scratch/$2.s" 2>&1 |
    sed -n '/: optimized: /p' | sort -u >"$scratch/$2.remarks"
}

for target in aarch64 riscv64; do
  changed=()
  while IFS= read -r program; do
    compile "$old" old
    compile "$new" new
    cmp -s "$scratch/old.s" "$scratch/new.s" || changed+=("$(basename "$program" .sy)")
    if comm -23 "$scratch/old.remarks" "$scratch/new.remarks" | sed "s/^/$target: lost /" | grep .; then status=1; fi
  done < <(find "$@" -name '*.sy' | sort)
  echo "$target: the assembly of ${#changed[@]} programs differs"
  [ ${#changed[@]} -gt 0 ] || continue

  bench=("$new" bench "$@" --target "$target" --filter "$(IFS=, && echo "${changed[*]}")" --no-peers --no-sysyc --runs 0)
  before="$(printf %q "$old") --target $target -O2" after="$(printf %q "$new") --target $target -O2"
  "${bench[@]}" --cycles --compiler "old=$before" --compiler "new=$after" --json "$scratch/both.json"
  "${bench[@]}" --compiler "old=$after" --compare "$scratch/both.json" --fail-if-slower |
    sed -n '/^- /p; /^compared with/,$p' || status=1
done
exit $status
