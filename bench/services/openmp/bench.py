#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs regions.c on softdpu and on stock clang's in-process host plugin in turn. CMake fills in the paths."""
import os
import statistics
import subprocess
import tempfile

SOFTDPU = "@PROJECT_BINARY_DIR@/bin/softdpu"
SOURCE = "@CMAKE_CURRENT_SOURCE_DIR@/regions.c"
STOCK = "@PROJECT_SOURCE_DIR@/.deps/libomp-19/usr/lib/llvm-19/lib"


def measure(program: str, library_path: str) -> dict[str, float]:
    environment = {**os.environ, "OMP_TARGET_OFFLOAD": "mandatory", "LD_LIBRARY_PATH": library_path}
    output = subprocess.run([program], env=environment, check=True, stdout=subprocess.PIPE, text=True, timeout=300)
    return {line.split()[0]: float(line.split()[1]) for line in output.stdout.splitlines()}


def main() -> None:
    if not os.path.exists(f"{STOCK}/libomptarget.so.19.1"):
        raise SystemExit("the stock libomptarget is not in .deps; ./dev bench unpacks it")
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/regions"
        subprocess.run([SOFTDPU, "cc", "-O2", SOURCE, "-o", program], check=True, timeout=300)
        runs = [(measure(program, ""), measure(program, STOCK)) for _ in range(3)]
    ours, stock = ({name: statistics.median(run[side][name] for run in runs) for name in runs[0][0]} for side in (0, 1))
    print(f"{'region':<22}{'softdpu, us':>12}{'stock, us':>12}{'time ratio':>12}")
    for name in "empty", "one_int", "one_int_among_many":
        print(f"{name:<22}{ours[name] * 1e6:12.2f}{stock[name] * 1e6:12.2f}{ours[name] / stock[name]:12.2f}")
    for side, times in ("softdpu", ours), ("stock", stock):
        print(f"mapping 256 MiB, {side}: {(256 << 20) / times['map_large'] / 1e9:.1f} GB/s, "
              f"{times['copy_large'] / times['map_large']:.2f}x memcpy")


if __name__ == "__main__":
    main()
