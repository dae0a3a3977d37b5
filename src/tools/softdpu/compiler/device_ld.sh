#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# The `ld` that clang finds under `softdpu cc`. clang hands the host's libraries to the link of the device image too.
# This keeps those that the image uses and that fit its architecture. The host's link passes through.
set -euo pipefail

[[ " $* " == *" -o "*".img "* && " $* " == *" -Bsymbolic "* ]] || exec ld "$@"
[[ " $* " == *" -m aarch64linux "* && $HOSTTYPE != aarch64 ]] || exec ld --as-needed "$@"

is_for_host() { [[ -f $1 && $(LC_ALL=C aarch64-linux-gnu-readelf -h "$1" 2>/dev/null) == *X86-64* ]]; }

# has_arm_library NAME: whether -lNAME would find one.
has_arm_library() {
    local folder file names=("lib$1.so" "lib$1.a")
    [[ $1 != :* ]] || names=("${1#:}")
    for folder in "${folders[@]}"; do
        for file in "${names[@]}"; do
            if [[ -f $folder/$file ]] && ! is_for_host "$folder/$file"; then return 0; fi
        done
    done
    return 1
}

# The host's own folders have linker scripts, which do not show their architecture.
folders=()
for word; do
    [[ $word != -L* || $word == */x86_64-linux-gnu* ]] || folders+=("${word#-L}")
done

arguments=(--as-needed --no-warn-search-mismatch "${folders[@]/#/-L}")
while (($# > 0)); do
    case $1 in
        -o) arguments+=("$1" "$2") && shift ;;
        -rpath) shift ;;
        -L* | -lomptarget) ;;
        --no-undefined) arguments+=("$1" --warn-unresolved-symbols) ;;
        -lomp) arguments+=("${BASH_SOURCE[0]%/*}/../aarch64/libomp.so.5") ;;
        -l*) if has_arm_library "${1#-l}"; then arguments+=("$1"); fi ;;
        *) is_for_host "$1" || arguments+=("$1") ;;
    esac
    shift
done
exec aarch64-linux-gnu-ld "${arguments[@]}"
