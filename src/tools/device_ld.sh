#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# The `ld` that clang finds under `softdpu cc --dpu-arch aarch64`. clang hands the host's loader and libraries to the
# link of the device image too; this takes them out. The host's link passes through.
set -euo pipefail

[[ " $* " == *" -m aarch64linux "* ]] || exec ld "$@"

arguments=()
while (($# > 0)); do
    case $1 in
        -dynamic-linker | -rpath) shift ;;
        -lomptarget* | -rpath=*) ;;
        -lomp) arguments+=("${BASH_SOURCE[0]%/*}/../aarch64/libomp.so.5") ;;
        *) arguments+=("$1") ;;
    esac
    shift
done
exec aarch64-linux-gnu-ld "${arguments[@]}"
