#!/usr/bin/env bash
# Writes a contest entry: a tree that builds offline into an executable named `compiler`, whose default target is
# the given one. Usage: submission.sh aarch64|riscv64 FOLDER
set -euo pipefail

target=${1:-}
case $target in
  aarch64 | riscv64) ;;
  *) echo "Choose the target: make submission TARGET=aarch64, or TARGET=riscv64" >&2 && exit 2 ;;
esac
destination=$(realpath -m "$2")
if [ -e "$destination" ] && { [ -e "$destination/.git" ] || [ ! -e "$destination/.cargo/config.toml" ]; }; then
  echo "$destination holds something other than an earlier entry, or a repository. Move it away first." >&2
  exit 1
fi
cd "$(dirname "$0")/.."
project=$PWD

mkdir -p "$(dirname "$destination")"
tree=$(mktemp -d "$destination.XXXXXX")
trap 'rm -rf "$tree"' EXIT
tar -c --exclude=compiler/{fuzz,host,llvm,probe} --exclude='compiler/*/tests' compiler runtime docs Cargo.toml Cargo.lock LICENSE-* |
  tar -x -C "$tree"
cd "$tree"

# An entry has no tests, so it needs none of their crates.
sed -i -E '/^\[(dev-dependencies|\[test\])\]$/,/^$/d' compiler/*/Cargo.toml
sed -i '/^default-members/d; /^\[profile.dev/,/^$/d' Cargo.toml
# Nor does it have the tools around the compiler.
sed -i '/^default = /d; /"dep:/d; /optional = true/d' compiler/sysyc/Cargo.toml
find compiler/sysyc/src -mindepth 1 -maxdepth 1 -regextype egrep \
  ! -regex '.*/(lib|entry|error|files|pipeline|target)(\.rs)?' -exec rm -r {} +
cat >>Cargo.toml <<MANIFEST

[package]
name = "compiler"
version.workspace = true
edition.workspace = true
rust-version.workspace = true
license.workspace = true
publish.workspace = true

[dependencies]
sysyc = { path = "compiler/sysyc" }
MANIFEST
mkdir src .cargo
cat >src/main.rs <<MAIN
fn main() -> std::process::ExitCode {
    sysyc::main(sysyc::Target::${target^})
}
MAIN
sed "s/@TARGET@/$target/g" "$project/scripts/submission-readme.md" >README.md
echo /target >.gitignore
# Cargo checks every vendored byte, so git must not convert line ends.
echo 'vendor/** -text' >.gitattributes

cargo vendor --quiet --respect-source-config --versioned-dirs vendor >/dev/null
cat >.cargo/config.toml <<CONFIG
[source.crates-io]
replace-with = "vendored"

[source.vendored]
directory = "vendor"
CONFIG

# Cargo wants the manifest of every locked crate, but not the code of those for other systems, which is most of the bytes.
used=$(cargo tree --offline --prefix none --target x86_64-unknown-linux-gnu --target aarch64-unknown-linux-gnu |
  awk 'NF { print "vendor/" $1 "-" substr($2, 2) }')
for crate in vendor/*; do
  grep -qxF "$crate" <<<"$used" && continue
  checksum=$(grep -oE '"package": *"[0-9a-f]+"' "$crate/.cargo-checksum.json")
  find "$crate" -mindepth 1 -maxdepth 1 ! -name Cargo.toml -exec rm -rf {} +
  mkdir "$crate/src"
  touch "$crate/src/lib.rs"
  echo "{\"files\":{},$checksum}" >"$crate/.cargo-checksum.json"
done

chmod 755 "$tree"
rm -rf "$destination"
mv "$tree" "$destination"
echo "Wrote $destination. Build it there with: cargo build --release --offline"
