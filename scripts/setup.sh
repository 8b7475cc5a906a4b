#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for the given jobs, and says which.
#   run      link and run programs for both targets
#   debug    step through them
#   arm      link programs for 32-bit ARM
#   peers    benchmark against gcc and clang
#   llvm     verify and run LLVM IR
#   model    check the model of the two-core runtime
#   browser  test the HTML page
set -euo pipefail

missing=()

has() { command -v "$1" >/dev/null; }
need() { has "$1" || missing+=("$2"); }

# LLVM 15 is the first that reads our LLVM IR.
need_clang() {
  local clang
  for clang in $(compgen -c clang | grep -Ex 'clang(-[0-9]+)?'); do
    [ "$("$clang" -dumpversion | cut -d. -f1)" -lt 15 ] || return 0
  done
  missing+=(clang)
}

# Whether the target's gcc can compile a file of this language that includes a libc header.
compiles() { echo '#include <stdio.h>' | "$1-linux-gnu-gcc" -x "$2" -fsyntax-only - 2>/dev/null; }

need_for_targets() {
  local language=$1 compiler=$2 pair target
  for pair in aarch64:arm64 riscv64:riscv64; do
    target=${pair%:*}
    if compiles "$target" "$language"; then
      continue
    elif [ "$target" = "$(uname -m)" ]; then
      missing+=("$compiler" libc6-dev)
    else
      missing+=("$compiler-$target-linux-gnu" "libc6-dev-${pair#*:}-cross")
    fi
  done
}

for job in "$@"; do
  case $job in
    run)
      has cc || missing+=(gcc libc6-dev)
      { has qemu-aarch64 && has qemu-riscv64; } || missing+=(qemu-user)
      need_for_targets c gcc
      ;;
    debug) need gdb-multiarch gdb-multiarch ;;
    arm) has arm-linux-gnueabihf-gcc || missing+=(gcc-arm-linux-gnueabihf libc6-dev-armhf-cross) ;;
    peers)
      need_for_targets c++ g++
      need_clang
      ;;
    llvm) need_clang ;;
    model)
      need spin spin
      need gcc gcc
      ;;
    browser)
      has chromium-browser || has google-chrome || need chromium chromium
      need npm npm
      ;;
    *) echo "usage: $0 [run] [debug] [arm] [peers] [llvm] [model] [browser]" >&2 && exit 2 ;;
  esac
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
if ! has apt-get || ! has "${as_root[0]:-env}"; then
  echo "These packages are missing, by their Debian names. Install them and try again: ${missing[*]}" >&2
  exit 1
fi

echo "Installing what is missing: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
newest_clang=$(apt-cache search --names-only '^clang-[0-9]+$' | cut -d' ' -f1 | sort -V | tail -n 1)
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]/#clang/${newest_clang:-clang}}"
