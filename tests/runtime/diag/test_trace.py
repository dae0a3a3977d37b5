# SPDX-License-Identifier: Apache-2.0
"""SOFTDPU_TRACE and SOFTDPU_STATS."""
import fcntl
import json
import re
import signal

import pytest


def events_of(path, **wanted):
    return [event for event in json.loads(path.read_text()) if wanted.items() <= event.items()]


@pytest.mark.parametrize("transport", ["shm", "tcp", "ucx"])
def test_the_processes_of_a_run_share_a_file_and_a_clock(run, source, tmp_path, transport):
    trace = tmp_path / "trace"
    trace.write_text("an earlier run")
    run("softdpu", "run", "--transport", transport, "--trace", trace, "--", source / "examples/host_and_dpu/run.sh")
    names = {event["pid"]: event["args"]["name"].split()[0] for event in events_of(trace, ph="M")}
    assert sorted(names.values()) == ["softdpu_dpu_demo", "softdpu_host_demo"]

    def flights(phase):
        return {(event["pid"], event["id2"]["local"]): event for event in events_of(trace, ph=phase)}
    begun, ended = flights("b"), flights("e")
    assert begun.keys() == ended.keys() and all(begun[key]["ts"] <= ended[key]["ts"] for key in begun)
    assert sum(event["args"]["bytes"] for event in events_of(trace, ph="e", name="dma.memcpy")) == 2 * 8 << 20
    assert events_of(trace, cat="state", name="comch::Client RUNNING")

    sent = {event["bind_id"]: event for event in events_of(trace, name="link.send")}
    received = events_of(trace, name="link.receive")
    assert {event["pid"] for event in received} == names.keys()
    for event in received:
        origin = sent[event["bind_id"]]
        assert origin["ts"] <= event["ts"] and origin["pid"] == event["args"]["peer"]
        assert origin["args"]["bytes"] == event["args"]["bytes"]
        assert not re.search("[0-9a-f]{32}", event["args"]["service"])


def test_processes_in_turn_add_to_a_run_and_a_new_run_starts_anew(run, build, tmp_path):
    trace, copies = tmp_path / "trace", build / "tests/bin/copies"
    run("softdpu", "run", "--trace", "trace", "--", "sh", "-ec", 'cd /; "$0" 1 2; "$0" 1 3', copies, cwd=tmp_path)
    assert len(events_of(trace, ph="e")) == 5
    run("softdpu", "status", env={"SOFTDPU_TRACE": str(trace)})
    assert len(events_of(trace, ph="e")) == 5
    run(copies, 1, 1, env={"SOFTDPU_TRACE": str(trace)})
    assert len(events_of(trace, ph="e")) == 1


def test_the_file_is_json_with_no_writer_and_with_many_at_once(run, build, tmp_path):
    trace = tmp_path / "trace"
    run("softdpu", "run", "--trace", trace, "--", "true")
    assert events_of(trace) == []
    run("softdpu", "run", "--trace", trace, "--", "sh", "-c", 'for _ in 1 2 3 4; do "$0" 300 10 quiet & done; wait',
        build / "tests/bin/copies")
    assert len(events_of(trace, ph="e")) == 4 * 300 * 10


def test_a_file_that_can_grow_no_more_stays_json(run, build, tmp_path):
    trace = tmp_path / "trace"
    done = run("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$0" 10 10 quiet', build / "tests/bin/copies",
               env={"SOFTDPU_TRACE": str(trace)})
    assert "ends here" in done.stderr and 0 < len(events_of(trace, ph="b")) < 100


def test_a_stopped_writer_holds_up_nobody(run, build, tmp_path):
    trace = tmp_path / "trace"
    with trace.open("w") as stopped:
        fcntl.lockf(stopped, fcntl.LOCK_EX, 1, 1)
        done = run(build / "tests/bin/copies", 100, 10, "quiet", env={"SOFTDPU_TRACE": str(trace)})
    [aside] = tmp_path.glob("trace.*")
    assert done.stderr.count(str(aside)) == 1 and len(events_of(aside, ph="e")) == 1000


def test_a_pipe_gets_an_open_array(run, build):
    copies = build / "tests/bin/copies"
    done = run("sh", "-c", 'softdpu run --trace /dev/fd/3 -- "$0" 1 2 3>&1 >/dev/null | cat', copies)
    assert [event["ph"] for event in json.loads(done.stdout.removesuffix(",\n") + "]")].count("e") == 2


def test_a_crash_leaves_all_of_the_trace(run, build, tmp_path):
    trace = tmp_path / "trace"
    program = tmp_path / 'a "name"\n'
    program.symlink_to(build / "tests/bin/copies")
    run("softdpu", "run", "--trace", trace, "--fault", "dma.*:delay=1us:nth=1", "--", program, 3, 4, "crash",
        status=-signal.SIGKILL)
    assert [len(events_of(trace, ph=phase)) for phase in "be"] == [12, 8]
    assert events_of(trace, ph="M")[0]["args"]["name"] == program.name
    assert len(events_of(trace, cat="fault")) == 1


def test_memory_does_not_grow_with_the_run(run, build):
    settings = {"SOFTDPU_TRACE": "/dev/null", "SOFTDPU_CHECK": "abort", "SOFTDPU_STATS": "on", "SOFTDPU_SEED": "1"}
    short, long = (int(run(build / "tests/bin/copies", rounds, 15, "quiet", env=settings).stdout)
                   for rounds in (10, 10000))
    assert long - short < 1024


def test_stats(run, build):
    def row(*arguments):
        errors = run("softdpu", "run", "--stats", *arguments).stderr
        return [float(word) for word in re.search(r"dma\.memcpy +(\d.*)", errors)[1].split()]
    count, failed, size, median, high, higher, most = row("--", build / "tests/bin/late_progress")
    assert (count, failed, size) == (15, 0, 15 * 4096)
    assert 7000 * 0.98 <= median < high <= higher <= most and most >= 14000
    assert row("--fault", "task:error=DRIVER:nth=4", "--", build / "tests/bin/copies", 1, 4)[:3] == [4, 1, 3 * 4096]
