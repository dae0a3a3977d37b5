#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Runs the two halves, which must be on PATH, on a softdpu node that lasts as long as they do.
set -euo pipefail

SOFTDPU_DIR=$(mktemp -d)
export SOFTDPU_DIR
unset SOFTDPU_NODE
dpu=
trap '[[ -z $dpu ]] || kill "$dpu" 2>/dev/null || true; rm -rf "$SOFTDPU_DIR"' EXIT

exec 3< <(SOFTDPU_SIDE=dpu exec softdpu_dpu_demo)
dpu=$!
# The DPU's first line says that it listens.
read -r -t 60 line <&3
printf '%s\n' "$line"
cat <&3 &
SOFTDPU_SIDE=host softdpu_host_demo
wait "$dpu"
dpu=
wait
