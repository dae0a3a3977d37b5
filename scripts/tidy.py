#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs clang-tidy on the project's C++ in a build's compilation database.

Parsing the standard library and GoogleTest takes most of clang-tidy's time, so the files of a target that is built as
one translation unit are checked as one, too.
"""
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def check(build: Path, source: str) -> bool:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", str(build),
               "--extra-arg=-Wno-unknown-warning-option", source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    wanted = sys.argv[2:] or [""]
    sources = sorted({entry["file"] for entry in entries
                      if entry["file"].endswith((".cpp", ".cxx")) and any(part in entry["file"] for part in wanted)})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(build, source), sources))
    print(f"{results.count(True)} translation units are clean, {results.count(False)} are not")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
