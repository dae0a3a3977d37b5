#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs a preset's tests with ctest, less the suites that have passed and whose inputs have not changed since.

cmake/Testing.cmake lists each suite's inputs. Usage: run_tests.py PRESET BUILD_FOLDER
"""
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

# Tests spend much of their time waiting for another process.
JOBS_PER_CORE = 2
# Variables that change what a test does.
SETTING = re.compile(r"SOFTDPU_|UCX_|GTEST_|\w+SAN_OPTIONS|MAP_CLAUSE_SEEDS")
ROUTINE = re.compile(r"\s+Start +\d+: |\s*\d+/\d+ Test +#\d+: .* Passed |Test project |\s*$")


@functools.cache
def state_of(path: Path) -> str:
    """The times of change of a file, or of all the files in a folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return " ".join(f"{file}:{file.stat().st_mtime_ns}" for file in files
                    if file.is_file() and "__pycache__" not in file.parts)


def fingerprint(inputs: Path) -> str:
    states = [state_of(Path(line)) for line in inputs.read_text().splitlines()]
    states += sorted(f"{name}={value}" for name, value in os.environ.items() if SETTING.match(name))
    return hashlib.sha256(os.fsencode("\n".join(states))).hexdigest()


def suites_of_tests(ctest: list[str]) -> dict[str, str]:
    """Each test's suite, which is its label. A test without one is a suite of its own."""
    listing = subprocess.run([*ctest, "--show-only=json-v1"], check=True, stdout=subprocess.PIPE).stdout
    return {test["name"]: next((each["value"][0] for each in test["properties"] if each["name"] == "LABELS"),
                               test["name"])
            for test in json.loads(listing)["tests"]}


def run_quietly(command: list[str]) -> int:
    """Shows failures and the summary, and on a terminal also a line of progress."""
    if sys.stdout.isatty():
        return subprocess.run([*command, "--progress"], check=False).returncode
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as process:
        for line in process.stdout or []:
            if not ROUTINE.match(line):
                print(line, end="", flush=True)
    return process.returncode


def main() -> int:
    preset, build = sys.argv[1], Path(sys.argv[2]).resolve()
    ctest = ["ctest", "--preset", preset]
    record, results = build / "tests/passed.json", build / "tests/results.xml"
    passed: dict[str, str] = json.loads(record.read_text()) if record.exists() else {}
    current = {inputs.name: fingerprint(inputs) for inputs in (build / "tests/inputs").iterdir()}
    suite_of = suites_of_tests(ctest)
    unchanged = {suite for suite in suite_of.values() if suite in current and passed.get(suite) == current[suite]}
    skipped = sum(suite in unchanged for suite in suite_of.values())
    print(f"{preset}: running {len(suite_of) - skipped} tests" +
          (f"; {skipped} more have passed before, and their inputs are unchanged" if skipped else ""), flush=True)
    if suite_of and skipped == len(suite_of):
        return 0

    results.unlink(missing_ok=True)
    status = run_quietly([*ctest, "--parallel", str(JOBS_PER_CORE * len(os.sched_getaffinity(0))), "--no-label-summary",
                          "--output-junit", str(results), "--label-exclude", f"^({'|'.join(['-', *unchanged])})$"])
    if results.exists():
        good = {case.get("name") for case in ElementTree.parse(results).iter("testcase") if case.get("status") == "run"}
        failed = {suite for test, suite in suite_of.items() if test not in good} - unchanged
        passed.update({suite: current[suite] for suite in suite_of.values() if suite in current})
        record.write_text(json.dumps({suite: state for suite, state in passed.items() if suite not in failed}))
    return status


if __name__ == "__main__":
    sys.exit(main())
