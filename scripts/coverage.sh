#!/usr/bin/env bash
# Reports which lines of the optimizer and the back end the generated programs reach, and lists the others in
# FOLDER/uncovered.txt. Usage: coverage.sh SYSYC_FUZZ FOLDER [options of sysyc-fuzz]
set -euo pipefail

fuzzer=$(realpath "$1")
folder=$(realpath -m "$2")
shift 2
cd "$(dirname "$0")/.."

# The profile's format changes with LLVM's version, so the tools must be as new as rustc's own LLVM.
version=$(rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
PATH=$(rustc --print target-libdir)/../bin:$PATH
tool() {
  local name
  for name in "$1-$version" "$1"; do
    if "$name" merge --version 2>/dev/null | grep -q "version $version\." ||
      "$name" --version 2>/dev/null | grep -q "version $version\."; then
      echo "$name" && return
    fi
  done
  echo "$1 of LLVM $version is missing. It comes with 'rustup component add llvm-tools', Debian's llvm-$version" \
    "and conda-forge's llvm-tools=$version." >&2
  return 1
}
profdata=$(tool llvm-profdata)
cov=$(tool llvm-cov)

# The build scripts are instrumented too, and their profiles are of no interest.
LLVM_PROFILE_FILE=/dev/null RUSTFLAGS='-C instrument-coverage' \
  "${CARGO:-cargo}" build --locked -p sysyc --target-dir "$folder"
sysyc=$folder/debug/sysyc

rm -f "$folder"/*.profraw
LLVM_PROFILE_FILE=$folder/%m.profraw \
  "$fuzzer" --sysyc "$sysyc" --mode compile --rotate -n 2000 --shrink 0 -o "$folder/failures" "$@" | tail -n 1
"$profdata" merge -sparse "$folder"/*.profraw -o "$folder/merged.profdata"

# In this format `SF:PATH` opens a file, and `DA:LINE,COUNT` says how often one of its lines ran.
"$cov" export -format=lcov -instr-profile "$folder/merged.profdata" "$sysyc" compiler/{opt,codegen}/src |
  awk -F '[:,]' -v root="$(pwd -P)/" -v list="$folder/uncovered.txt" '
    BEGIN { printf "" >list }
    $1 == "SF" {
      path = substr($0, length("SF:" root) + 1)
      split(path, parts, "/")
      for (count = 0; (getline text[count + 1] <path) > 0; count++) {}
      close(path)
    }
    $1 == "DA" {
      lines[parts[2]]++
      if ($3 > 0) reached[parts[2]]++
      else print path ":" $2 ":" text[$2] >list
    }
    END {
      for (crate in lines)
        printf "%-8s %d of %d lines, %.1f%%\n", crate, reached[crate], lines[crate], 100 * reached[crate] / lines[crate]
      print "The other lines are in " list
    }'
