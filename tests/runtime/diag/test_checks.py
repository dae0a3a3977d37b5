# SPDX-License-Identifier: Apache-2.0
"""SOFTDPU_CHECK: each rule has programs that trip it, and near twins that do not."""
import ctypes
import json
import re
import signal
import subprocess

import pytest

from machines import eventually

# The case of misuse.c: its rule, the call that the finding names, and the type of its first object.
CASES = {
    "source_changed": ("source-changed", "doca_pe_progress", "doca_dma_task_memcpy"),
    "source_written_by_a_task": ("source-changed", "doca_pe_progress", "doca_dma_task_memcpy"),
    "overlapping_writes": ("overlapping-writes", "doca_pe_progress", "doca_dma_task_memcpy"),
    "overlap_by_one_byte": ("overlapping-writes", "doca_pe_progress", "doca_dma_task_memcpy"),
    "buffer_released": ("released-in-use", "doca_buf_dec_refcount", "doca_buf"),
    "mmap_released": ("released-in-use", "doca_mmap_stop", "doca_mmap"),
    "matrix_released": ("released-in-use", "doca_ec_matrix_destroy", "doca_ec_matrix"),
    "task_released": ("released-in-use", "doca_task_free", "doca_dma_task_memcpy"),
    "submitted_twice": ("task-submitted-twice", "doca_task_submit", "doca_dma_task_memcpy"),
    "changed_in_flight": ("task-changed-in-flight", "doca_dma_task_memcpy_set_dst", "doca_dma_task_memcpy"),
    "buffer_changed_in_flight": ("task-changed-in-flight", "doca_buf_set_data_len", "doca_buf"),
    "used_after_free": ("task-used-after-free", "doca_task_get_status", "doca_dma_task_memcpy"),
    "stale_mmap": ("stale-handle", "doca_mmap_add_dev", "doca_mmap"),
    "stale_buffer": ("stale-handle", "doca_buf_get_data_len", "doca_buf"),
    "wrong_type": ("wrong-handle", "doca_ctx_stop", "doca_mmap"),
    "devinfo_for_dev": ("wrong-handle", "doca_dma_create", "doca_devinfo"),
    "no_handle": ("wrong-handle", "doca_pe_progress", None),
    "engine_shared": ("engine-shared", "doca_pe_progress", "doca_pe"),
    "engine_reentered": ("engine-reentered", "doca_pe_progress", "doca_pe"),
    "never_flushed": ("task-never-flushed", "doca_task_submit_ex", "doca_dma_task_memcpy"),
    "never_reported": ("task-never-flushed", "doca_task_submit_ex", "doca_dma_task_memcpy"),
    "never_progressed": ("task-never-progressed", "doca_task_submit", "doca_dma_task_memcpy"),
    "stuck_stopping": ("context-stuck-stopping", "doca_ctx_stop", "doca_dma_task_memcpy"),
    "destroyed_while_stopping": ("context-stuck-stopping", "doca_dma_destroy", "doca_dma_task_memcpy"),
    "import_touched": ("imported-memory-touched", "the program's own code", "doca_mmap"),
    "copy_overlaps": ("copy-overlaps", "doca_pe_progress", "doca_dma_task_memcpy"),
    "data_outside_buffer": ("data-outside-buffer", "doca_buf_set_data", "doca_buf"),
    "protected_memory": ("memory-remapped", "doca_pe_progress", "doca_mmap"),
    "invalidated_data_read": ("invalidated-data-read", "doca_task_submit", "doca_dma_task_memcpy"),
    "freed_twice": ("task-used-after-free", "doca_task_free", "doca_dma_task_memcpy"),
    "released_twice": ("stale-handle", "doca_buf_dec_refcount", "doca_buf"),
    "alive_at_exit": ("alive-at-exit", "exit", "doca_pe"),
    "entries_unprocessed": ("flow-entries-unprocessed", "doca_flow_destroy", "doca_flow_pipe"),
    "entry_not_exported": ("flow-entry-not-exported", "doca_flow_dpa_pipe_export_prepare", "doca_flow_pipe"),
    "field_untyped": ("flow-field-ignored", "doca_flow_pipe_create", None),
    "field_unmatched": ("flow-field-ignored", "doca_flow_pipe_basic_add_entry", None),
    "entry_duplicated": ("flow-duplicate-entry", "doca_flow_pipe_basic_add_entry", "doca_flow_pipe"),
    "tunnel_without_ttl": ("flow-zero-ttl", "doca_flow_pipe_create", None),
    "meta_unmasked": ("flow-unportable", "doca_flow_pipe_create", None),
}
STALLS = ["never_flushed", "never_reported", "never_progressed", "stuck_stopping"]
# Engine threads are given these tasks as they are submitted, or may finish the first copy before the second comes.
WITHOUT_THREADS = ["source_written_by_a_task", "copy_overlaps", "protected_memory"]
FOUND_BY_DEFAULT = ["buffer_released", "mmap_released", "matrix_released", "task_released", "submitted_twice",
                    "changed_in_flight", "engine_shared", "engine_reentered", "destroyed_while_stopping",
                    "import_touched", "copy_overlaps", "protected_memory", "freed_twice", "released_twice",
                    "entries_unprocessed", "entry_not_exported", "field_untyped", "field_unmatched", "entry_duplicated",
                    "tunnel_without_ttl", "meta_unmasked"]


def read_findings(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def misuse(run, build, tmp_path):
    def run_case(case, twin, *flags, status=0):
        done = run("softdpu", "run", "--check-json", tmp_path / "found", *(flags or ["--check=warn"]), "--",
                   build / "tests/bin/misuse", case, twin, status=status, stdin=subprocess.DEVNULL)
        return read_findings(tmp_path / "found"), done.stderr
    return run_case


def is_in_the_test(stack):
    return any(re.search(r"(misuse\w*|copier)\.c$", frame["file"]) and frame["line"] > 0 for frame in stack)


@pytest.mark.parametrize("threads", ["0", "2"])
@pytest.mark.parametrize("case", CASES)
def test_a_misuse_trips_its_rule_and_its_twin_does_not(misuse, case, threads):
    rule, call, kind = CASES[case]
    if case in WITHOUT_THREADS:
        threads = "0"
    flags = ["--check=warn", "--threads", threads] + (["--check-ignore", "alive-at-exit"] if case in STALLS else [])
    [finding], text = misuse(case, "bad", *flags, status=-signal.SIGSEGV if case == "import_touched" else 0)
    assert (finding["rule"], finding["call"]) == (rule, call)
    assert f"[{rule}] {finding['message']}" in text and finding["remedy"] in text
    assert call == "exit" or is_in_the_test(finding["stack"])
    assert [found["type"] for found in finding["objects"][:1]] == ([kind] if kind else [])
    assert all(is_in_the_test(found["made"]["stack"]) for found in finding["objects"])
    assert misuse(case, "good", "--check", "abort", "--threads", threads) == ([], "")


@pytest.mark.parametrize("case", FOUND_BY_DEFAULT)
def test_a_cheap_rule_needs_no_flag_and_names_the_line(run, build, case):
    def errors(twin, *flags):
        status = -signal.SIGSEGV if (case, twin) == ("import_touched", "bad") else 0
        return run("softdpu", "run", *flags, "--", build / "tests/bin/misuse", case, twin, status=status).stderr
    found = errors("bad")
    assert re.findall(r"^softdpu: \[(.*?)\]", found, re.M) == [CASES[case][0]]
    assert re.search(r"misuse\w*\.c:\d+", found)
    assert "softdpu: [" not in errors("bad", "--check=off")
    assert errors("good") == ""


def test_an_unknown_code_is_named_as_such(build):
    name_of = ctypes.CDLL(str(build / "lib/libdoca_common.so")).doca_error_get_name
    name_of.restype = ctypes.c_char_p
    assert name_of(999) == name_of(-1) == b"unrecognized error code"


def test_every_rule_has_a_case_and_a_row_in_the_manual(run, source):
    table = run("softdpu", "run", "--list-rules").stdout
    tests = "".join(path.read_text() for path in (source / "tests").rglob("*") if path.suffix in (".py", ".cpp"))
    for rule in set(re.findall(r"^\| `(.*?)`", table, re.M)) - {rule for rule, _, _ in CASES.values()}:
        assert f"[{rule}]" in tests, "a rule of one library is provoked by that library's tests"
    assert table in (source / "docs/reference/rules.md").read_text(), "paste in what softdpu run --list-rules prints"


def test_a_stall_is_found_while_it_lasts(start, build, tmp_path):
    def stall(case, twin):
        settings = {"SOFTDPU_CHECK": "warn", "SOFTDPU_CHECK_PATIENCE": "1"}
        return start(build / "tests/bin/misuse", case, twin, env=settings)
    twins = [stall(case, "good") for case in STALLS]
    for case, program in [(case, stall(case, "bad")) for case in STALLS]:
        eventually(lambda: f"[{CASES[case][0]}]" in program.errors())
        assert program.process.poll() is None
    assert [(twin.process.poll(), twin.errors()) for twin in twins] == [(None, "")] * len(twins)


def test_each_stack_is_that_of_its_own_moment(misuse):
    [finding], _ = misuse("used_after_free", "bad")
    [task] = finding["objects"]

    def functions(stack):
        return [frame["function"] for frame in stack]
    assert functions(finding["stack"]) == ["used_after_free", "main"]
    assert functions(task["made"]["stack"]) == ["copier_task", "used_after_free", "main"]
    assert functions(task["freed"]["stack"]) == ["copier_free", "used_after_free", "main"]
    # These two tasks come from the same depth of the stack, by different lines.
    [finding], _ = misuse("overlapping_writes", "bad")
    second, first = (found["submitted"]["stack"][-2]["line"] for found in finding["objects"])
    assert second == first + 2


def test_abort_ignore_and_off(misuse):
    assert len(misuse("source_changed", "bad", "--check=ABORT", status=-signal.SIGABRT)[0]) == 1
    ignored = "\ufeffStale-Handle,\r\n\r\n SOURCE-CHANGED\r\n"
    assert misuse("source_changed", "bad", "--check=abort", "--check-ignore", ignored) == ([], "")
    assert misuse("source_changed", "bad", "--check=off") == ([], "")


def test_an_awkward_program_is_left_alone(misuse, tmp_path):
    assert misuse("awkward", "good", "--check=abort", "--trace", tmp_path / "trace") == ([], "")
    assert "dma.memcpy" in (tmp_path / "trace").read_text()


def test_flags_as_people_type_them(run, build, tmp_path):
    program, found = build / "tests/bin/reused_source", tmp_path / "found"
    assert "[source-changed]" in run("softdpu", "run", "--stats", "--side", "dpu", "--check", program, status=66).stderr
    assert run("softdpu", "run", "--check", "echo", "--check").stdout == "--check\n"
    twice = ["--check-ignore", "source-changed", "--check-ignore", "stale-handle"]
    assert run("softdpu", "run", "--check", "abort", *twice, program).stderr == ""
    run("softdpu", "run", "--check-json", found, "--repeat", 2, program)
    assert [finding["seed"] for finding in read_findings(found)] == [1, 2]
    assert "one file" in run("softdpu", "run", "--check-json", found, "--trace", found, program, status=2).stderr
    found.write_text("#!/bin/sh\n")
    assert "a program" in run("softdpu", "run", "--trace", found, "argument", status=2).stderr
    assert found.read_text() == "#!/bin/sh\n"


def test_our_examples_and_selftests_are_clean(run, source, tmp_path):
    def check(*command):
        run("softdpu", "run", "--check", "--check-json", tmp_path / "found", "--", *command)
        assert read_findings(tmp_path / "found") == []
    check("softdpu", "selftest")
    check(source / "examples/host_and_dpu/run.sh")
    check("softdpu_ec_demo", "--file", source / "README.md")


def test_the_manuals_example_builds_and_is_found(run, source, tmp_path):
    script = 'cc -g "$1"/{reused_source,copier}.c -o bug $(pkg-config --cflags --libs doca-dma)'
    run("softdpu", "run", "--", "bash", "-ec", script, "bash", source / "examples/debugging", cwd=tmp_path)
    done = run("softdpu", "run", "--check", "--", tmp_path / "bug", status=66)
    assert "[source-changed]" in done.stderr and "reused_source.c:" in done.stderr
