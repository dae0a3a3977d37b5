# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Installs what the commands of ./dev need. It removes nothing, and keeps what is not from apt under .deps/.

deps=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.deps

declare -A debian_packages=(
    [core]="g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev libssl-dev libelf-dev pkgconf"
    [product]="libucx-dev libpcap-dev libdpdk-dev libgrpc++-dev libprotobuf-dev
               protobuf-compiler protobuf-compiler-grpc python3-grpcio python3-protobuf
               libdeflate-dev liblz4-dev libxxhash-dev libisal-dev libmicrohttpd-dev valgrind"
    [bench]="ucx-utils libopenmpi-dev openmpi-bin"
    [test]="libgtest-dev libgmock-dev librapidcheck-dev g++-aarch64-linux-gnu qemu-user python3-pytest iproute2
            clang-19 libclang-rt-19-dev make libedit2 libxml2 libz3-4 libopenmpi-dev openmpi-bin
            libmpich-dev mpich gfortran python3-mpi4py python3-scapy python3-yaml python3-prometheus-client
            iputils-ping tcpdump openssl lz4 git groff-base procps"
    [package]="dpkg-dev libopenmpi-dev libmpich-dev"
    [openmp]="clang-19 clang-tools-19"
    [lint]="git clang-format-19 clang-tidy-19 shellcheck flake8 mypy"
)
[[ $HOSTTYPE != x86_64 ]] || debian_packages[product]+=" libipsec-mb-dev"

say() { printf 'dev: %s\n' "$*" >&2; }

# The installed packages, and the names that they provide, as libssl3t64 does libssl3. One a line.
installed_names() {
    dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' 2>/dev/null |
        sed -n 's/^installed //p' | sed 's/([^)]*)//g' | tr -s ', ' '\n'
}

install_packages() {
    local package installed missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        say "this system has no apt; going on in the hope that it has the like of: $*"
        return
    fi
    installed=$(installed_names) || true
    for package; do
        grep -qxF -- "$package" <<<"$installed" || missing+=("$package")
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
    install_from_conda isal lib/libisal.so 'isa-l>=2.31' ||
        say "without micromamba or conda, ISA-L is the system's: a good oracle, but before 2.31 it has no GFNI and is" \
            "no fair peer for the benchmarks"
}

install_new_openssl() {
    install_from_conda openssl lib/libcrypto.so 'openssl>=3.5' ||
        say "without micromamba or conda, the codecs' benchmark has only the system's OpenSSL"
}

install_new_ucx() {
    install_from_conda ucx lib/libucp.so 'ucx=1.22' ||
        say "without micromamba or conda, the only UCX is the system's: UROM's UCX layer is not tested on 1.22, and" \
            "plugins that export memory handles, such as NVIDIA's, do not compile before 1.15"
}

# unpack_packages FOLDER ARCHITECTURE PACKAGE...: makes .deps/FOLDER from Debian packages, without installing them.
# It has package lists of its own, so it needs neither root nor multiarch.
unpack_packages() (
    local folder=$deps/$1 lists=$deps/apt-$2 scratch archive
    [[ ! -d $folder ]] || return 0
    command -v apt-get >/dev/null || return 1
    say "unpacking into .deps/$1: ${*:3}"
    local options=(-qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State::Lists=$lists"
        -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
        -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$lists/partial" && scratch=$(mktemp -d "$deps/unpacking.XXXXXX") || return 1
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || return 1
    if ! apt-get "${options[@]}" download "${@:3}" 2>/dev/null; then
        apt-get "${options[@]}" update >&2 || say "apt-get update failed for $2"
        apt-get "${options[@]}" download "${@:3}" >&2 || return 1
    fi
    for archive in ./*.deb; do
        dpkg-deb --extract "$archive" tree || return 1
    done
    mv -T tree "$folder"
)

# Debian's libomp packages conflict with each other, so installing one would remove the user's.
unpack_for_openmp() {
    local architecture
    architecture=$(dpkg --print-architecture 2>/dev/null) || true
    unpack_packages libomp-19 "$architecture" libomp-19-dev libomp5-19 ||
        say "going on without libomp 19, which softdpu cc needs"
    unpack_packages libomp-22 "$architecture" libomp-22-dev ||
        say "going on without libomp 22, which SOFTDPU_CLANG=22 needs"
    unpack_packages libomp-19-arm64 arm64 libomp5-19 ||
        say "going on without the arm64 libomp, which softdpu cc --dpu-arch aarch64 needs"
    unpack_packages ucx-arm64 arm64 libucx0 libucx-dev libnuma1 ||
        say "going on without the arm64 UCX, which the aarch64 device needs for the ucx transport"
    unpack_packages openssl-arm64 arm64 libssl3 libssl-dev ||
        say "going on without the arm64 OpenSSL, which the aarch64 device needs to serve another machine"
}

unpack_clang_22() {
    if ! unpack_packages clang-22 "$(dpkg --print-architecture)" clang-22 clang-tools-22 libclang-common-22-dev \
        clang-tidy-22 libclang-cpp22 libllvm22 llvm-22 llvm-22-linker-tools; then
        say "without Debian's security updates among apt's sources there is no clang 22; unless it is on PATH, its" \
            "tests are left out, and clang-tidy 19 takes three times as long"
        return
    fi
    # The programs look for their libraries in ../lib, and then in the system's folders.
    (cd "$deps/clang-22/usr/lib/llvm-22/lib" && ln -sf ../../*-linux-gnu/libLLVM.so.22.* .)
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
    if [[ " $* " == *" bench "* ]]; then
        install_new_openssl
    fi
    if [[ " $* " == *" lint "* ]]; then
        install_from_conda actionlint bin/actionlint actionlint ||
            say "without micromamba or conda there is no actionlint, and the workflows are not checked"
    fi
    if [[ " $* " == *" openmp "* ]]; then
        unpack_for_openmp
    fi
    if [[ " $* " == *" test "* ]]; then
        unpack_clang_22
        install_new_ucx
    fi
}
