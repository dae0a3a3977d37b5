# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Installs what the commands of ./dev need. It removes nothing, and keeps what is not from apt under .deps/.

deps=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.deps

declare -A debian_packages=(
    [core]="g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev libssl-dev libelf-dev pkgconf"
    [product]="libucx-dev libpcap-dev libdpdk-dev xz-utils libgrpc++-dev libprotobuf-dev
               protobuf-compiler protobuf-compiler-grpc python3-grpcio python3-protobuf
               libdeflate-dev liblz4-dev libxxhash-dev libisal-dev libmicrohttpd-dev valgrind"
    [bench]="ucx-utils libopenmpi-dev openmpi-bin iperf3 libbpf1 libcap-ng0 libunbound8 libxdp1 make python3"
    [test]="libgtest-dev libgmock-dev librapidcheck-dev g++-aarch64-linux-gnu qemu-user python3-pytest iproute2
            clang-19 libclang-rt-19-dev make libedit2 libxml2 libz3-4 libopenmpi-dev openmpi-bin
            libmpich-dev mpich gfortran python3-mpi4py python3-scapy python3-cryptography python3-yaml python3-prometheus-client
            iputils-ping tcpdump openssl lz4 git groff-base procps dpdk-dev"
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

# private_apt LISTS ARGUMENT...: runs apt-get with the package lists in .deps/LISTS, so that it needs no root. If that
# fails, it updates the lists and tries again. The caller's array `apt_options` has further options.
private_apt() {
    local lists=$deps/$1
    local options=(-qq -o "Dir::State::Lists=$lists" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache=
        -o Dir::Cache::srcpkgcache= -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)" "${apt_options[@]}")
    mkdir -p "$lists/partial" || return 1
    apt-get "${options[@]}" "${@:2}" &>/dev/null && return
    apt-get "${options[@]}" update >&2 || say "apt-get update failed for .deps/$1"
    apt-get "${options[@]}" "${@:2}" >/dev/null
}

# Changes to a new folder, which is removed when the calling subshell ends.
enter_scratch() {
    mkdir -p "$deps" && scratch=$(mktemp -d "$deps/unpacking.XXXXXX") || return 1
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || return 1
}

# unpack_packages FOLDER ARCHITECTURE PACKAGE...: makes .deps/FOLDER from Debian packages, without installing them.
# It needs neither root nor multiarch.
unpack_packages() (
    local folder=$deps/$1 archive apt_options=(-o "APT::Architecture=$2" -o "APT::Architectures=$2")
    [[ ! -d $folder ]] || return 0
    command -v apt-get >/dev/null || return 1
    say "unpacking into .deps/$1: ${*:3}"
    enter_scratch && private_apt "apt-$2" download "${@:3}" || return 1
    for archive in ./*.deb; do
        dpkg-deb --extract "$archive" tree || return 1
    done
    mv -T tree "$folder"
)

# Writes to the folder $1 the system's apt sources, with source packages in place of binary ones.
write_source_lists() {
    local file
    mkdir "$1" || return 1
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        [[ ! -r $file ]] || sed -E '/^deb-src\s/d; s/^deb\s/deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"$1/${file##*/}"
    done
}

# libdpdk-dev lacks the headers that a driver needs. They describe structs that change between DPDK's releases, so they
# come from the very source of the installed package.
unpack_dpdk_sdk() (
    local release version apt_options
    release=$(pkg-config --modversion libdpdk 2>/dev/null) || return 0
    [[ ! -d $deps/dpdk-sdk-$release && ! -e $(pkg-config --variable=includedir libdpdk)/ethdev_driver.h ]] || return 0
    version=$(dpkg-query -W -f '${source:Version}' libdpdk-dev 2>/dev/null) && [[ $version == "${release%.0}"* ]] || return 1
    say "unpacking into .deps/dpdk-sdk-$release: the driver headers of Debian's source package dpdk $version"
    enter_scratch && write_source_lists sources && mkdir tree || return 1
    apt_options=(-o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources")
    private_apt apt-source source --download-only --only-source "dpdk=$version" || return 1
    tar -xf dpdk_*.orig.tar.?z -C tree --no-same-owner --transform 's,.*/,,' --wildcards \
        '*/lib/eal/include/dev_driver.h' '*/lib/ethdev/ethdev_driver.h' '*/drivers/bus/vdev/bus_vdev_driver.h' || return 1
    mv -T tree "$deps/dpdk-sdk-$release"
)

# Installing Open vSwitch would start its daemons.
unpack_openvswitch() {
    unpack_packages openvswitch "$(dpkg --print-architecture)" openvswitch-{common,switch,switch-dpdk} ||
        say "going on without Open vSwitch, the peer of the DPDK bridge's benchmark"
}

# Debian ships Open vSwitch's library only as source. Its manual recommends these flags for speed.
build_openvswitch_library() (
    local folder=$deps/openvswitch-library
    [[ ! -d $folder ]] || return 0
    unpack_packages openvswitch-source "$(dpkg --print-architecture)" openvswitch-source && enter_scratch || return 1
    say "building Open vSwitch's library into .deps/openvswitch-library"
    tar -xf "$deps/openvswitch-source/usr/src/openvswitch/openvswitch.tar.gz" --no-same-owner --strip-components 1 || return 1
    # shellcheck disable=SC2016
    if ! { ./configure --disable-{ssl,libcapng,afxdp} CFLAGS='-O2 -march=native -fPIC' \
        ac_cv_lib_unbound_ub_ctx_create=no ac_cv_lib_unwind_unw_backtrace=no &&
        make -f Makefile -f - generated <<<'generated: $(BUILT_SOURCES)' &&
        make -j "$(nproc)" lib/libopenvswitch.la; } &>log; then
        tail log >&2
        return 1
    fi
    mkdir tree && cp --parents -r config.h include lib/*.h tree && cp lib/.libs/libopenvswitch*.a tree &&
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
    if [[ " $* " == *" product "* ]]; then
        unpack_dpdk_sdk || say "going on without DPDK's driver headers, which the DPDK bridge needs; if apt no longer" \
            "has the source of the installed libdpdk-dev, upgrade that package"
    fi
    if [[ " $* " =~ \ (test|bench)\  ]]; then
        install_isal
    fi
    if [[ " $* " == *" bench "* ]]; then
        install_new_openssl
        unpack_openvswitch
        build_openvswitch_library || say "going on without Open vSwitch's library, the peer of connection tracking"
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
