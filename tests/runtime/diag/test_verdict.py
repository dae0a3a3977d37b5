# SPDX-License-Identifier: Apache-2.0
"""--check and --check=abort judge the whole run, and otherwise stay out of the program's way."""
import os
import signal
import sys
from pathlib import Path

import pytest

from machines import eventually

FAILED = 66
# A leak through ctypes, which is found at exit. `before` runs between loading the library and the leak.
LEAK = """
import atexit, ctypes, os, resource, sys
doca = ctypes.CDLL(sys.argv[1])
{before}
assert doca.doca_pe_create(ctypes.byref(ctypes.c_void_p())) == 0
"""


@pytest.fixture
def buggy(build):
    return build / "tests/bin/reused_source"


@pytest.fixture
def leak(build):
    return lambda before="": [sys.executable, "-c", LEAK.format(before=before), build / "lib/libdoca_common.so.2"]


def test_each_mode(run, buggy, tmp_path):
    done = run("softdpu", "run", "--check", "--", "sh", "-c", '"$0"; echo "went on after $?"', buggy, status=FAILED,
               env={"TMPDIR": str(tmp_path)})
    assert "went on after 0" in done.stdout and done.stderr.count("[source-changed]") == 1
    assert not list(tmp_path.glob("softdpu-check*"))
    assert "[source-changed]" in run("softdpu", "run", "--check=warn", buggy).stderr
    assert run("softdpu", "run", "--check", "--check-ignore", "source-changed", buggy).stderr == ""
    assert "seed 1 fails: the program had findings" in run("softdpu", "run", "--check", "--repeat", 3, buggy,
                                                           status=FAILED).stderr


@pytest.mark.parametrize("mode", ["--check", "--check=abort"])
@pytest.mark.parametrize("script", ['"$0" 2>/dev/null; true', '(sleep 0.2; "$0" 2>/dev/null) &',
                                    'softdpu run --check -- "$0" 2>/dev/null; true'])
def test_a_hidden_finding_of_a_descendant_is_shown_and_fails_the_run(run, buggy, mode, script):
    assert "[source-changed]" in run("softdpu", "run", mode, "--", "sh", "-c", script, buggy, status=FAILED).stderr


@pytest.mark.parametrize("before", [
    "if os.fork(): os.wait(); os._exit(0)", "os.closerange(0, 1000); os.environ.clear()",
    "atexit.register(resource.setrlimit, resource.RLIMIT_NOFILE, (0, 0))"])
def test_an_awkward_process_is_counted(run, leak, before):
    done = run("softdpu", "run", "--check", "--", *leak(before), status=FAILED)
    assert "the run fails with 1 finding" in done.stderr


def test_the_programs_own_failure_wins(run, buggy):
    run("softdpu", "run", "--check", "--", "sh", "-c", '"$0"; exit 7', buggy, status=7)
    run("softdpu", "run", "--check", "--", "sh", "-c", '"$0"; kill -TERM $$', buggy, status=-signal.SIGTERM)
    run("softdpu", "run", "--check", "--", "no-such-program", status=127)
    assert "TMPDIR" in run("softdpu", "run", "--check", "true", env={"TMPDIR": "/nonexistent"}, status=1).stderr


def test_the_variable_alone_fails_the_process(run, build, buggy, leak):
    fail = {"SOFTDPU_CHECK": "fail"}
    assert run(buggy, env=fail, status=FAILED).stdout == run(buggy).stdout
    run(*leak(), env=fail, status=FAILED)
    run(*leak("atexit.register(ctypes.CDLL(None).exit, 5)"), env=fail, status=5)
    run(build / "tests/bin/copies", 1, 1, env=fail)


def test_a_signal_to_the_group_reaches_the_program_once(start):
    script = ("import signal\n"
              "numbers = [signal.SIGRTMIN, signal.SIGRTMIN + 1]\n"
              "signal.pthread_sigmask(signal.SIG_BLOCK, numbers)\n"
              "print(flush=True)\n"
              "for _ in range(3): print(signal.sigtimedwait(numbers, 60).si_signo - signal.SIGRTMIN, flush=True)")
    tool = start("softdpu", "run", "--check", "--", sys.executable, "-c", script, process_group=0)
    tool.line()
    os.kill(tool.pid, signal.SIGRTMIN + 1)
    assert tool.line() == "1"
    os.killpg(tool.pid, signal.SIGRTMIN)  # These queue, so a second would show.
    os.kill(tool.pid, signal.SIGRTMIN + 1)
    assert [tool.line(), tool.line()] == ["0", "1"]


def test_signals_reach_the_program(start):
    script = ("import os, signal, sys\n"
              "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])\n"
              "print(os.getpid(), flush=True)\n"
              "print(signal.sigtimedwait([signal.SIGUSR1], 60).si_signo, flush=True)\n"
              "sys.stdin.read()")
    tool = start("softdpu", "run", "--check", "--", sys.executable, "-c", script, process_group=0)
    pids = [tool.pid, int(tool.line())]

    def states():
        return {Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] for pid in pids}
    os.kill(tool.pid, signal.SIGUSR1)
    assert int(tool.line()) == signal.SIGUSR1
    os.kill(tool.pid, signal.SIGTSTP)
    eventually(lambda: states() == {"T"})
    os.kill(tool.pid, signal.SIGCONT)
    eventually(lambda: "T" not in states())
    os.kill(tool.pid, signal.SIGTERM)
    assert tool.process.wait(20) == -signal.SIGTERM


def test_a_file_of_findings_holds_those_of_this_run_alone(run, build, buggy, tmp_path):
    found, clean = tmp_path / "found", [build / "tests/bin/copies", 1, 1]
    setting = {"SOFTDPU_CHECK_JSON": str(found)}
    run(buggy, env=setting)
    run(*clean, env=setting)
    assert found.read_text() == ""
    found.write_text("of yesterday\n")
    os.utime(found, (1, 1))
    run("sh", "-c", 'sleep 0.05; "$0"; "$0"; "$@"; true', buggy, *clean, env=setting)
    assert [line[:24] for line in found.read_text().splitlines()] == ['{"rule":"source-changed"'] * 2
