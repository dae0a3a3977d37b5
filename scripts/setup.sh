# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Installs what the commands of ./dev need. It removes nothing, and keeps what is not from apt under .deps/.

deps=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.deps

declare -A debian_packages=(
    [core]="g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev"
    [product]="pkgconf libucx-dev libssl3"
    [bench]="ucx-utils"
    [test]="libgtest-dev libgmock-dev librapidcheck-dev g++-aarch64-linux-gnu qemu-user python3-pytest iproute2
            clang-19 libclang-rt-19-dev"
    [lint]="git clang-format-19 clang-tidy-19 shellcheck flake8 mypy"
)

say() { printf 'dev: %s\n' "$*" >&2; }

install_packages() {
    local package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        say "this system has no apt; going on in the hope that it has the like of: $*"
        return
    fi
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | sort -u) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "packages are missing and there is no sudo; as root, run: apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi
    say "installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=300 update >&2 || say "apt-get update failed; using the old lists"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-remove \
        --no-install-recommends "${missing[@]}" >/dev/null
}

# install_from_conda FOLDER FILE SPEC...: makes .deps/FOLDER unless it has FILE. Fails if that is not possible.
install_from_conda() {
    local prefix=$deps/$1 proof=$2 tool
    [[ ! -e $prefix/$proof ]] || return 0
    tool=$(command -v micromamba mamba conda | head -n 1) || true
    [[ -n $tool ]] || return 1
    say "installing from conda-forge into .deps/$1: ${*:3}"
    mkdir -p "$deps"
    rm -rf "$prefix"
    "$tool" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "${@:3}" >/dev/null
}

install_isal() {
    install_from_conda isal lib/libisal.so 'isa-l>=2.31' && return
    say "without micromamba or conda, ISA-L is the system's: a good oracle, but before 2.31 it has no GFNI and is no" \
        "fair peer for the benchmarks"
    install_packages libisal-dev
}

# set_up GROUP...
set_up() {
    local group packages=() more
    for group; do
        read -ra more <<<"${debian_packages[$group]//$'\n'/ }"
        packages+=("${more[@]}")
    done
    install_packages "${packages[@]}"
    if [[ " $* " =~ \ (test|bench)\  ]]; then
        install_isal
    fi
}
