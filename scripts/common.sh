# shellcheck shell=bash
# What the scripts share. They run in the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs the Debian packages that are missing, as root or through sudo.
need() {
  local missing=() package as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. It needs its equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "That needs root or sudo." >&2 && exit 1; }
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_libraries() {
  need g++ cmake ninja-build pkgconf capnproto libcapnp-dev cppzmq-dev libzmq3-dev libopenmpi-dev openmpi-bin \
    libopen-trace-format2-dev prometheus-cpp-dev libdw-dev libcli11-dev libfmt-dev libspdlog-dev \
    nlohmann-json3-dev libcereal-dev libmetis-dev libmpich-dev libtomlplusplus-dev libxxhash-dev \
    libmicrohttpd-dev libsqlitecpp-dev libsqlite3-dev zlib1g-dev
}

need_linters() {
  # This clang-tidy leaves out system headers, on which older ones spend most of their time.
  need git clang-format-22 clang-tidy-22 shellcheck
  command -v npm >/dev/null || need nodejs npm
}

# Makes a folder with these packages from conda-forge, unless it has been made.
conda_environment() {
  [[ -d $1/conda-meta ]] && return
  command -v micromamba >/dev/null || { echo "This needs micromamba, for packages from conda-forge." >&2 && exit 1; }
  micromamba create --quiet --yes --prefix "$(realpath -m "$1")" --channel conda-forge "${@:2}"
}

# Configures and builds a CMake preset.
build() {
  need_libraries
  [[ $1 == release ]] || need catch2 python3-dev
  cmake --preset "$1" --log-level=WARNING --no-warn-unused-cli >/dev/null
  cmake --build --preset "$1" --parallel "$(nproc)"
}

# Makes build/venv, with the tools for the tests, and puts it first on the path.
use_venv() {
  need python3-venv
  if ! cmp -s tests/requirements.txt build/venv/requirements.txt; then
    echo "Installing into build/venv: $(xargs <tests/requirements.txt)"
    /usr/bin/python3 -m venv build/venv
    build/venv/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt build/venv/
  fi
  PATH=$PWD/build/venv/bin:$PATH
}
