#!/usr/bin/env bash
# Packs a sysyc executable with its man pages, completions, docs and licences, laid out like a prefix such as
# /usr/local. Usage: dist.sh EXECUTABLE FOLDER
set -euo pipefail

sysyc=$(realpath "$1")
mkdir -p "$2"
destination=$(realpath "$2")
cd "$(dirname "$0")/.."

name=$("$sysyc" --version | tr ' ' -)-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
share=$scratch/$name/share

install -D -s "$sysyc" "$scratch/$name/bin/sysyc"
mkdir -p "$share"/{man/man1,doc/sysyc,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
"$sysyc" man --folder "$share/man/man1"
"$sysyc" completions bash >"$share/bash-completion/completions/sysyc"
"$sysyc" completions zsh >"$share/zsh/site-functions/_sysyc"
"$sysyc" completions fish >"$share/fish/vendor_completions.d/sysyc.fish"
cp -r README*.md LICENSE-* docs "$share/doc/sysyc"

tar -C "$scratch" --owner=0 --group=0 -czf "$destination/$name.tar.gz" "$name"
echo "$destination/$name.tar.gz"
