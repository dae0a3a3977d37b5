# SPDX-License-Identifier: Apache-2.0
"""The runner passes a program that does what its vectors say, and fails each way of not doing so."""
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
THIRD = "Ether()/IP()/UDP(sport=7, dport=53)/Raw(load=b'third')"


@pytest.fixture
def check(run, build, tmp_path):
    def run_vectors(*changes, flags=(), program=None, status=0):
        text = (HERE / "rewriter.yaml").read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "vectors.yaml").write_text(text)
        result = run(sys.executable, HERE / "run_vectors.py", *flags, tmp_path / "vectors.yaml", "--",
                     *(program or [build / "tests/bin/flow_rewriter"]), status=status, cwd=tmp_path)
        return result.stdout + result.stderr
    return run_vectors


def test_passes_a_program_that_does_what_its_vectors_say(check):
    assert check() == "PASS rewrite and update\n"


def test_interrupts_a_program_that_never_ends_by_itself(check):
    assert check(('args: ""', "args: --stay"), flags=["--interrupt"]) == "PASS rewrite and update\n"


def test_reports_each_difference_under_its_stage(check):
    report = check(("IP(src='10.0.0.1', dst='10.9.9.9')", "IP(src='10.0.0.1', dst='10.9.9.9', ttl=63)"),
                   ("                  - Ether()/IP(dst='10.8.8.8')", "                  # "),
                   ('- "rewritten: 2"', '- "rewritten: 2"\n              - "rewritten: 2"\n              - "ten: 3"'),
                   ("[3-4]", "[12]"), status=1)
    for line in ["FAIL rewrite and update", "before: port 1 did not send 47 bytes", "differs at 22 (3f became 40)",
                 "before: the log has 'rewritten: 2' 1 times, not 2", "before: the log has 'ten: 3' 0 times",
                 "after: port 1 sent an unexpected packet of 47 bytes", "after: nothing in the log matches",
                 "| rewritten: 3"]:
        assert line in report


@pytest.mark.parametrize("script, flags, message", [
    ("true", [], "before: the program did not log a line"),
    ("echo go; echo go; exit 3", ["--ready", "go"], "ended with status 3"),
    ("echo go; echo go; exec sleep 60", ["--ready", "go", "--timeout", "10"], "did not end in time"),
])
def test_fails_a_program_that_misbehaves(check, script, flags, message):
    assert message in check(flags=flags, program=["sh", "-c", script, "--"], status=1)


@pytest.mark.parametrize("change, message", [
    ((THIRD, "open('made', 'w')"), "is not one of the layers"),
    ((THIRD, "Raw(load=open('made', 'w'))"), "cannot build the packet"),
    ((THIRD, "Ether()/IP(dst='localhost')"), "does not appear to be an IPv4 or IPv6"),
    (("forwarding_port: 1", "forwarding_port: 2"), "forwarding_port is 2, and there are 2 ports"),
    (("type: dump", "type: guess"), "'guess' is not packet, dump or pattern"),
    (("validation:", "remarks:"), "checks nothing"),
    (("use_cases:", "cases:"), "the key 'use_cases' is missing"),
])
def test_refuses_a_bad_vector_file(check, tmp_path, change, message):
    assert message in check(change, status=2)
    assert not (tmp_path / "made").exists()
