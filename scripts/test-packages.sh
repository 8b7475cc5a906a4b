#!/usr/bin/env bash
# Proves the ways in which sysyc leaves its checkout.
#   test-packages.sh install     `cargo install` of the last commit, and the archive that `make dist` packs
#   test-packages.sh submission  both contest entries, built offline; ENTRY_RUST may name the folder of another cargo
set -euo pipefail

cd "$(dirname "$0")/.."
project=$PWD
build=$(realpath -m "${CARGO_TARGET_DIR:-target}")
example=$project/testcases/programs/examples/hello
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

works_outside_the_checkout() (
  cd "$scratch"
  cp "$example.sy" a.sy
  "$1" -O2 a.sy -o a
  diff <(qemu-aarch64 ./a && echo 0) "$example.out"
  diff <("$1" run --target riscv64 a.sy && echo 0) "$example.out"
  echo "ok $1"
)

install() {
  # An unoptimized build proves the same, in a fraction of the time.
  CARGO_PROFILE_DEV_OPT_LEVEL=0 cargo install --quiet --locked --git "file://$project" --rev "$(git rev-parse HEAD)" \
    --debug --root "$scratch/installed" --target-dir "$build/install" sysyc
  works_outside_the_checkout "$scratch/installed/bin/sysyc"

  archive=$(scripts/dist.sh "$scratch/installed/bin/sysyc" "$scratch/dist")
  mkdir "$scratch/prefix"
  tar -xzf "$archive" -C "$scratch/prefix" --strip-components=1
  works_outside_the_checkout "$scratch/prefix/bin/sysyc"
  test -s "$scratch/prefix/share/man/man1/sysyc.1"
  bash -n "$scratch/prefix/share/bash-completion/completions/sysyc"
}

# Needs a debug build of sysyc. Leaves the executables as target/submission/compiler-TARGET.
submission() {
  local entries=$build/submission target compiler
  for target in aarch64 riscv64; do
    make --silent submission TARGET=$target
  done
  # The entries differ only in these files, so one tree serves for both builds.
  diff -r --exclude=main.rs --exclude=README.md "$entries/sysyc-aarch64" "$entries/sysyc-riscv64"
  cp -a "$entries/sysyc-aarch64" "$scratch/entry"
  for target in aarch64 riscv64; do
    compiler=$entries/compiler-$target
    cp "$entries/sysyc-$target/src/main.rs" "$scratch/entry/src"
    # With an empty cargo home, only the vendored crates can be found.
    (
      cd "$scratch/entry"
      export PATH=${ENTRY_RUST:+$ENTRY_RUST:}$PATH CARGO_HOME=$scratch/home CARGO_TARGET_DIR=target
      rustc --version
      # Less optimization proves the same, in half the time.
      CARGO_PROFILE_RELEASE_OPT_LEVEL=1 CARGO_PROFILE_RELEASE_LTO=off cargo build --quiet --release --frozen
    )
    cp "$scratch/entry/target/release/compiler" "$compiler"
    for arguments in '{input} -S -o {output}' '-S -o {output} {input} -O1'; do
      "$build/debug/sysyc" test --quiet --target $target --compiler "'$compiler' $arguments" testcases/programs/examples
    done
  done
}

case ${1:-} in
  install | submission) "$1" ;;
  *) echo "usage: $0 install|submission" >&2 && exit 2 ;;
esac
