#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for the given jobs, and says which.
#   run      link and run programs for both targets
#   debug    step through them
#   peers    benchmark against gcc and clang
#   browser  test the HTML page
set -euo pipefail

missing=()

has() { command -v "$1" >/dev/null; }
need() { has "$1" || missing+=("$2"); }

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
    peers)
      need_for_targets c++ g++
      compgen -c clang | grep -Ex 'clang(-[0-9]+)?' >/dev/null || missing+=(clang)
      ;;
    browser) has chromium-browser || has google-chrome || need chromium chromium ;;
    *) echo "usage: $0 [run] [debug] [peers] [browser]" >&2 && exit 2 ;;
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
