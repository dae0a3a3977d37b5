#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs clang-tidy on the project's C++ in a build's compilation database.

The standard library and GoogleTest take most of clang-tidy's time, so the files of a target that is built as one
translation unit are checked as one, too. Version 22 is preferred, since it parses those headers but does not search
them.
"""
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = shutil.which(ROOT / ".deps/clang-22/usr/lib/llvm-22/bin/clang-tidy") or "clang-tidy-19"


def check(build: Path, source: str) -> bool:
    command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p", str(build),
               "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Werror=thread-safety", source]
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
