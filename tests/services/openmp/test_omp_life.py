# SPDX-License-Identifier: Apache-2.0
"""A program's life beside its device: forks, exits, libraries and shortages. programs/life.c gives 3 when content."""
import os
import resource
import signal

import pytest

TRANSPORTS = ["shm", "tcp", "ucx"]

COUNTER = """
int count = START;
#pragma omp declare target(count)
int next(void) {
    int value;
#pragma omp target map(from : value)
    value = count++;
    return value;
}
"""


@pytest.fixture
def live(run, compiled, tmp_path):
    def live_by(way, *flags, status=3, descriptors=None, **env):
        limit = descriptors and (lambda: resource.setrlimit(resource.RLIMIT_NOFILE, descriptors))
        return run(compiled("life", *flags), way, status=status, cwd=tmp_path, env=env, preexec_fn=limit)
    return live_by


@pytest.mark.parametrize("flags", [[], ["--dpu-arch=aarch64"]], ids=["native", "aarch64"])
def test_the_device_exits_as_a_program_does(live, tmp_path, flags):
    assert live("leave_streams_open", *flags).stdout == "host device handler "
    assert (tmp_path / "device.txt").read_text() == "result"


def test_so_does_one_on_another_machine(run, compiled, machines, start, tmp_path):
    service = start(*machines.dpu.enter, "env", "-C", tmp_path, "softdpu", "omp-service", env=machines.dpu_env)
    assert "serving" in service.line()
    done = run(*machines.host.enter, compiled("life"), "leave_streams_open", env=machines.host_env, status=3)
    assert done.stdout == "host device handler " and (tmp_path / "device.txt").read_text() == "result"


def test_a_failure_at_the_devices_exit_is_told(live, tmp_path):
    assert "SIGABRT" in live("crash_in_a_handler", status=1).stderr
    (tmp_path / "device.txt").symlink_to("/dev/full")
    assert "No space left" in live("leave_streams_open").stderr


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_exiting_with_work_in_flight_keeps_the_status(live, tmp_path, transport):
    assert "softdpu openmp:" not in live("exit_with_work_in_flight", SOFTDPU_TRANSPORT=transport).stderr
    assert (tmp_path / "device.txt").read_text() == "result"
    for _ in range(3):
        assert "softdpu openmp:" not in live("exit_between_regions", SOFTDPU_TRANSPORT=transport).stderr


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_forked_child_leaves_its_parents_device_alone(live, transport):
    assert live("fork_children", SOFTDPU_TRANSPORT=transport).stderr.count("a forked child cannot") == 10


@pytest.mark.parametrize("way", ["release_memory", "pin_the_first_user", "end_the_main_thread_first"])
def test_it_ends_quietly(live, way):
    assert live(way).stderr == ""


def test_a_stopped_device_does_not_hold_up_the_exit(start, compiled):
    host = start(compiled("life"), "stop_the_device")
    assert host.process.wait(20) == 3
    try:
        os.kill(int(host.line()), signal.SIGKILL)
    except ProcessLookupError:
        pass  # The kernel ends a stopped process whose group is orphaned.


@pytest.mark.parametrize("hard_limit", [200, 1024])
def test_many_threads_leave_the_program_its_descriptors(live, hard_limit):
    assert live("use_many_threads", descriptors=(200, hard_limit)).stderr == ""


@pytest.mark.parametrize("spare", [0, 2, 4, 6])
def test_a_lack_of_descriptors_is_named(live, spare):
    errors = live("use_up_descriptors", descriptors=(100, 100), status=1, SPARE=str(spare)).stderr
    assert "out of file descriptors" in errors or "Too many open files" in errors


@pytest.mark.parametrize("clang", ["19", "22"])
def test_libraries_come_and_go(run, compiled, tmp_path, require_clang, clang):
    require_clang(clang)
    (tmp_path / "counter.c").write_text(COUNTER)
    for name, first in [("ten", 10), ("twenty", 20)]:
        run("softdpu", "cc", "-shared", "-fPIC", f"-DSTART={first}", "counter.c", "-o", f"{name}.so", cwd=tmp_path,
            env={"SOFTDPU_CLANG": clang})
    run("prlimit", "--nofile=100", compiled("life", clang=f"clang-{clang}"), "reload_libraries", cwd=tmp_path, status=3)
