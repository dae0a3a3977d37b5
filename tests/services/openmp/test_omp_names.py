# SPDX-License-Identifier: Apache-2.0
"""Traces, statistics and LIBOMPTARGET_INFO speak of regions and items as the source does."""
import json
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "programs/named.c"
PREFIX = "omptarget device 0 info: "


def line_of(mark):
    return next(number for number, text in enumerate(SOURCE.read_text().split("\n"), 1) if f"/* {mark} */" in text)


def rows_of(errors):
    return {name: (int(count), int(size))
            for name, count, size in re.findall(r"^  (omp\..*?) +(\d+) +0 +(\d+)(?: +\d+\.\d)*$", errors, re.M)}


@pytest.fixture
def info(run, compiled):
    def lines(value, *arguments, **env):
        errors = run(compiled("named"), *arguments, env={"LIBOMPTARGET_INFO": str(value), **env}).stderr
        return [line.removeprefix(PREFIX) for line in errors.splitlines() if line.startswith(PREFIX)]
    return lines


def test_statistics(run, compiled):
    rows = rows_of(run("softdpu", "run", "--stats", "--", compiled("named")).stderr)
    grid = f"(named.c:{line_of('grid')})"
    assert rows[f"omp.target sweep (named.c:{line_of('sweep')})"] == (3, 24)
    assert rows[f"omp.kernel sweep (named.c:{line_of('sweep')})"] == (3, 0)
    assert rows[f"omp.enter_data main (named.c:{line_of('data')})"] == (1, 65536)
    assert rows[f"omp.update main (named.c:{line_of('update')})"] == (1, 32)
    assert rows[f"omp.map grid[0:n] {grid}"] == rows[f"omp.to grid[0:n] {grid}"] == (1, 65536)
    assert rows[f"omp.from grid[2:4] {grid}"] == (1, 32)


def test_a_trace(run, compiled, tmp_path):
    run("softdpu", "run", "--trace", tmp_path / "trace", "--", compiled("named"), "more")
    events = [event for event in json.loads((tmp_path / "trace").read_text()) if event.get("cat") == "openmp"]
    region, kernel = (next(event for event in events if event["name"].startswith(name))
                      for name in ("omp.target sweep", "omp.kernel sweep"))
    assert (region["args"]["file"], region["args"]["line"]) == (str(SOURCE), line_of("sweep"))
    assert region["ts"] <= kernel["ts"] and kernel["dur"] <= region["dur"]
    begun, ended = (sorted((event["name"], event["id2"]["local"]) for event in events if event["ph"] == phase)
                    for phase in "be")
    assert begun == ended != []
    assert {event["args"]["item"] for event in events if "item" in event["args"]} == {
        "grid[0:n]", "grid[2:4]", "grid", "total", "pair.first, ...", "pair.first", "pair.third",
        "omp_target_memcpy", r'unmapped[0:sizeof "\"\\" - 1]'}


def test_watching_changes_no_result_and_finds_nothing(run, compiled, tmp_path):
    done = run("softdpu", "run", "--check", "--stats", "--trace", tmp_path / "trace", "--", compiled("mapping"),
               env={"LIBOMPTARGET_INFO": "-1"})
    assert done.stdout.endswith("ok\n") and json.loads((tmp_path / "trace").read_text())


def test_a_kernels_symbol_names_a_region_that_stock_clang_did_not(run, build, llvm, tmp_path):
    run("clang-19", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-nogpulib", f"-I{llvm}/clang/19/include",
        f"-L{llvm}", SOURCE, "-o", tmp_path / "stock")
    errors = run(tmp_path / "stock", env={"LD_LIBRARY_PATH": f"{build}/lib/softdpu/openmp:{llvm}",
                                          "SOFTDPU_STATS": "on"}).stderr
    assert rows_of(errors)[f"omp.target sweep (line {line_of('sweep')})"] == (3, 24)


def test_info_tells_of_the_same_events_as_llvms_runtime(info, llvm):
    def facts(lines):
        """Each line's first field, which tells its kind, and the values that do not depend on addresses."""
        return [(re.search(r"(\w+)=", line)[1], *re.findall(r"(?:Size|RefCount)=\w+|Name=[a-z]+", line))
                for line in lines]
    ours, theirs = info(8 + 32), info(8 + 32, LD_LIBRARY_PATH=str(llvm))
    assert ours != theirs and facts(ours) == facts(theirs) and len(ours) == 16

    ours, theirs = ([line.strip() for line in info(1, **env) if re.match(r"\w+\(", line)]
                    for env in ({}, {"LD_LIBRARY_PATH": str(llvm)}))
    assert ours == theirs and "to(grid[0:n])[65536]" in ours


@pytest.mark.parametrize("value, pattern", [
    (2, r"Mapping found.*"), ("0x10", r"Launch of kernel '__omp_offloading_\w+' for (sweep|main) \(named.c:\d+\)"),
    (64, r"Not mapped: HstPtrBegin=0x\w{16}, Size=16, Name=unmapped")])
def test_each_bit_of_info_selects_its_lines(info, value, pattern):
    lines = info(value, "more")
    assert lines and all(re.fullmatch(pattern, line) for line in lines), lines


def test_the_table_of_mappings_also_follows_a_failure(info, run, compiled):
    table = "\n".join(info(4))
    assert re.search(r" 4 +INF +0 +scale$", table, re.M)
    assert re.search(rf" 65536 +1 +0 +grid\[0:n\] at .*named.c:{line_of('grid')}:", table)
    errors = run(compiled("mishaps"), "grow", status=1, env={"LIBOMPTARGET_INFO": "4"}).stderr
    assert "values[0:4] at" in errors.splitlines()[-2] and "cannot grow" in errors.splitlines()[-1]


def test_info_is_set_by_the_program_or_by_a_number(info, run, compiled):
    assert info(0) == info("") == [] and len(info(0, "flag")) == len(info(-1, "flag")) == 3
    assert len(info(-1)) == sum(len(info(1 << bit)) for bit in range(7))
    assert "LIBOMPTARGET_INFO is 'all'" in run(compiled("named"), status=1, env={"LIBOMPTARGET_INFO": "all"}).stderr
