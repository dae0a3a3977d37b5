# SPDX-License-Identifier: Apache-2.0
"""The compatibility promise."""
import platform
import shutil
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"), reason="the layouts are those of LP64")


def test_all_that_was_released_is_still_there(run, build, source):
    run(sys.executable, source / "scripts/released.py", build)


CHANGES = [("doca_types.h", "uint64_t u64;", "uint32_t u64;"),
           ("doca_error.h", "DOCA_ERROR_UNKNOWN = 1", "DOCA_ERROR_UNKNOWN = 100"),
           ("doca_dma.h", "uint8_t ordered)", "int ordered)"),
           ("doca_flow_dpa_provider.h", "doca_flow_dpa_init(struct", "doca_flow_dpa_init(int more, struct")]
GONE = {"symbols.txt": {"libdoca_dma.so.2 doca_dma_gone @DOCA_2"},
        "flags.txt": {"softdpu run --gone", "SOFTDPU_GONE=", "SOFTDPU_SIDE=neither"},
        "parity.txt": {"cauchy 1+1 block 00: 00"}}
NAMES = ("`union doca_data`, `DOCA_ERROR_UNKNOWN`, `doca_dma_set_ordered_completions()`, `doca_flow_dpa_init`, "
         "`doca_dma_gone`, `softdpu run --gone`, `SOFTDPU_GONE`, `SOFTDPU_SIDE=neither`, `cauchy 1+1 block 00`")


@pytest.fixture
def record(source, tmp_path):
    """The record, with facts that no build has."""
    folder = shutil.copytree(source / "tests/abi/released", tmp_path / "record")
    for name, facts in GONE.items():
        with (folder / name).open("a") as file:
            file.writelines(fact + "\n" for fact in facts)
    return folder


@pytest.fixture
def guard(run, build, source, record, tmp_path):
    """Runs the guard on a build with changed headers. It fails, for the parity bytes at least."""
    changed = tmp_path / "build"
    shutil.copytree(source / "include", changed / "include")
    for folder in "bin", "lib", "tests":
        (changed / folder).symlink_to(build / folder)
    for name, old, new in CHANGES:
        header = changed / "include" / name
        assert old in header.read_text()
        header.write_text(header.read_text().replace(old, new))

    def run_guard(changelog, *flags):
        (tmp_path / "changelog").write_text(changelog)
        return run(sys.executable, source / "scripts/released.py", changed, "--record", record, "--changelog",
                   tmp_path / "changelog", *flags, status=1).stdout
    return run_guard


def facts_in(record):
    return {path.name: path.read_text().splitlines() for path in record.iterdir()}


def files_with(words, report):
    return {line.split(":")[0] for line in report.splitlines() if words in line}


def test_the_guard_sees_an_unannounced_change_and_does_not_record_it(guard, record):
    before = facts_in(record)
    report = guard(f"## Unreleased\n`doca_dma_gone_too` and doca_data\n## 0.1\n{NAMES}", "--update")
    assert files_with("has changed or gone", report) == before.keys()
    assert "give `doca_flow_dpa_init` an upgrade step in CHANGELOG.md" in report
    assert facts_in(record) == before


def test_an_announced_change_is_recorded_on_request_but_never_for_parity(guard, record):
    before = facts_in(record)
    report = guard(f"## Unreleased\n{NAMES}")
    assert files_with("record it with", report) == before.keys() - {"parity.txt"}
    assert facts_in(record) == before

    [complaint] = guard(f"## Unreleased\n{NAMES}", "--update").splitlines()
    assert complaint.startswith("parity.txt") and "users have stored these bytes" in complaint
    after = facts_in(record)
    assert after["parity.txt"] == before["parity.txt"]
    for name in "symbols.txt", "flags.txt":
        assert set(after[name]) == set(before[name]) - GONE[name]
    assert set(after["constants.txt"]) ^ set(before["constants.txt"]) == {"DOCA_ERROR_UNKNOWN = 1",
                                                                          "DOCA_ERROR_UNKNOWN = 100"}
    assert "union doca_data: 0 uint32_t u64" in after["layouts.txt"]
    assert any(fact.startswith("doca_flow_dpa_init: doca_error_t (int,") for fact in after["signatures.txt"])


@pytest.mark.parametrize("kernel", ["scalar", "auto"])
def test_parity_is_the_same_with_engine_threads_and_any_kernel(run, build, source, kernel):
    lines = run(build / "tests/bin/golden_parity", env={"SOFTDPU_EC_KERNEL": kernel, "SOFTDPU_THREADS": "2"}).stdout
    assert sorted(lines.splitlines()) == (source / "tests/abi/released/parity.txt").read_text().splitlines()
