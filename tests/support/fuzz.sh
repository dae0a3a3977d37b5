#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# fuzz.sh BUILD NAME SOURCE...: see softdpu_add_fuzz_test.
set -euo pipefail
root=$(dirname "${BASH_SOURCE[0]}")/../..
program=$1/tests/bin/$2
clang++-19 -std=c++20 -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -DFMT_SHARED \
    -I"$root/src" -I"$root/include" -I"$1/generated" "${@:3}" -o "$program" \
    -L"$1/lib/softdpu" -lsoftdpu_runtime -lfmt -Wl,-rpath,"$1/lib/softdpu"
exec "$program" -seed=1 -runs=300000 -max_total_time=60 -max_len=512 -verbosity=0 -artifact_prefix="$program-"
