# shellcheck shell=bash disable=SC2034
# What the scripts share. scripts/check-NAME keeps its sources in scripts/NAME, and installs what it
# needs under target/check-NAME. Each install is stamped last, so that an interrupted or outdated
# one is redone.
set -euo pipefail

script=$(realpath "$0")
name=$(basename "$script")
common=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$common/../.." && pwd)
parts=$root/scripts/${name#*-}
cache=$root/target/$name
node_home=$cache/node
python=$cache/venv/bin/python
export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$common MYPYPATH=$common

say() { echo "$name: $*" >&2; }

die() {
  say "$*"
  exit 2
}

need() { command -v "$1" >/dev/null || die "$1 is missing: $2"; }

# Prints the comment that the script starts with.
usage() { sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$script"; }

# Runs the script's `check`, or with --lint its `lint`.
check_or_lint() {
  case "$*" in
    '') check ;;
    --lint) lint ;;
    -h | --help) usage ;;
    *) usage >&2 && exit 2 ;;
  esac
}

# Makes TOOLKILN an absolute path. Where it is not set, that of a release build of this tree.
find_toolkiln() {
  if [[ -z ${TOOLKILN:-} ]]; then
    (cd "$root" && cargo build --release)
    TOOLKILN=$root/target/release/toolkiln
  fi
  need "$TOOLKILN" "TOOLKILN must name a toolkiln binary"
  TOOLKILN=$(realpath "$(command -v "$TOOLKILN")")
}

find_chromium() {
  need "${CHROMIUM:=chromium}" "install it (on Debian: apt-get install chromium), or set CHROMIUM to its path"
  CHROMIUM=$(command -v "$CHROMIUM")
}

# Sets `work` to an empty folder, which goes when the script ends.
make_work() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
}

# Usage: install_from_conda FOLDER PACKAGE
install_from_conda() {
  [[ -e $1/installed ]] && return
  need micromamba "it installs $2 from conda-forge"
  say "installing $2"
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2" >&2
  touch "$1/installed"
}

install_python() {
  local wanted stamp=$cache/venv/installed
  wanted=$(find "$common" "$parts" -maxdepth 1 -name requirements.txt -exec cat {} +)
  [[ -x $python && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  need "${PYTHON:=python3}" "install Python 3.11 or later, or name it in PYTHON"
  say "installing the Python packages"
  "$PYTHON" -m venv --clear "$cache/venv"
  "$python" -m pip install --quiet --disable-pip-version-check -r /dev/stdin <<<"$wanted" >&2
  echo "$wanted" >"$stamp"
}

lint_python() (
  install_python
  cd "$parts"
  "$python" -m ruff check --no-cache . "$common"
  "$python" -m ruff format --check --no-cache . "$common"
  "$python" -m mypy --strict --cache-dir "$cache/mypy" .
)

# Node finds packages beside the importing file, so the sources go to them.
install_node() {
  need npm "install Node 20.19 or later"
  mkdir -p "$node_home"
  rm -f "$node_home"/*.{js,ts}
  echo 'export { default } from "./eslint.base.js";' >"$node_home/eslint.config.js"
  find "$common" "$parts" -maxdepth 1 -type f ! -name '*.py' -exec cp {} "$node_home" \;
  cmp -s "$parts/package-lock.json" "$node_home/installed" && return
  say "installing the npm packages"
  rm -f "$node_home/installed"
  (cd "$node_home" && npm ci --ignore-scripts --no-audit --no-fund >&2)
  cp "$parts/package-lock.json" "$node_home/installed"
}

# Writes the TypeScript as JavaScript, to built/ in the node folder.
build_node() { "$node_home/node_modules/.bin/tsc" --project "$node_home" --noCheck; }

lint_node() (
  cd "$node_home"
  node_modules/.bin/tsc --noEmit
  node_modules/.bin/eslint --max-warnings 0 --ignore-pattern 'eslint.*' --ignore-pattern built/ .
)
