# SPDX-License-Identifier: Apache-2.0
"""doca_urom_daemon --group. The users and groups are bare numbers, so the tests add no account to the machine."""
import os
import re
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from machines import eventually
from urom_service import Metrics, paused, records, start_daemon

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run programs as other users")
GROUP, ANN, BOB, STRANGER = 61000, 61001, 61002, 61003


@pytest.fixture(scope="module")
def prefix(build):
    """A copy of the service that every user can run, wherever the build is."""
    with tempfile.TemporaryDirectory() as folder:
        for pattern in ("bin/doca_urom_daemon", "tests/bin/urom_script", "tests/urom_plugins/*", "lib/libdoca_com*",
                        "lib/libdoca_urom*", "lib/softdpu/*urom-worker", "lib/softdpu/libsoftdpu_[hru]*"):
            for file in build.glob(pattern):
                copy = Path(folder, file.relative_to(build))
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy, follow_symlinks=False)
        Path(folder, "lib/softdpu/urom_plugins").mkdir()
        for path in Path(folder), *Path(folder).rglob("*"):
            path.chmod(0o755)
        yield Path(folder)


@pytest.fixture
def public(prefix, environment):
    folder = Path(tempfile.mkdtemp(dir=prefix))
    folder.chmod(0o1777)
    environment.update(SOFTDPU_UROM_SOCKET=str(folder / "run/urom.socket"),
                       LD_LIBRARY_PATH=f"{prefix}/lib:{prefix}/lib/softdpu")
    return folder


def as_user(user, member=True):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={GROUP}" if member else "--clear-groups"]


@pytest.fixture
def host(prefix, public):
    def command(user, *steps, member=True, node=None):
        return [*as_user(user, member), "env", f"SOFTDPU_DIR={node or public / str(user)}",
                prefix / "tests/bin/urom_script", *steps]
    return command


@pytest.fixture
def shared(start, prefix, public):
    def start_shared():
        return start_daemon(start, prefix / "bin/doca_urom_daemon", "--group", GROUP, "--metrics", "0",
                            "--queue-depth", "2", plugins=prefix / "tests/urom_plugins",
                            env={"ROOTS_SECRET": "hush", "UCX_NET_DEVICES": "lo"})
    return start_shared


def worker_of(host):
    return Path("/proc", paused(host)[-1].split()[1])


def is_gone(process):
    try:
        return "State:\tZ" in (process / "status").read_text()
    except OSError:
        return True


def test_each_members_workers_run_as_that_member(run, start, shared, host):
    daemon = shared()
    hosts = [start(*host(user, "ask:p", "pause")) for user in (ANN, ANN, BOB)]
    for user, each in zip((ANN, ANN, BOB), hosts):
        worker = worker_of(each)
        status = dict(re.findall(r"(\w+):\s*(.*)", (worker / "status").read_text()))
        assert status["Uid"].split() == status["Gid"].split() == [str(user)] * 4
        assert status["Groups"].split() == [str(GROUP)] and status["NoNewPrivs"] == "1"
        assert int(status["CapPrm"], 16) == int(status["CapInh"], 16) == 0
        assert (worker / "cwd").resolve() == Path("/") and str((worker / "fd/2").readlink()).startswith("pipe:")
        variables = (worker / "environ").read_bytes()
        assert b"hush" not in variables and b"UCX_NET_DEVICES=lo" in variables
    eventually(lambda: {"nodes": 2, "hosts": 3, "workers": 3}.items() <= records(run, "urom-shared")[0].items())
    assert re.search(rf"^\[{BOB}\] .*paired with host 1", daemon.errors(), re.M)


def test_totals_by_user_outlive_their_daemons(run, shared, host):
    daemon = shared()
    for user in ANN, ANN, BOB:
        run(*host(user, "ask:eab", "submit:h", "submit:h", "refuse:4"))
    eventually(lambda: records(run, "urom-shared")[0]["nodes"] == 0)
    metrics = Metrics(daemon)
    for user, runs in (str(ANN), 2), (str(BOB), 1):
        assert metrics("operation_bytes_total", user=user, plugin="test_plugin", operation="test_plugin") == 3 * runs
        assert metrics("submissions_refused_total", user=user) == 5 * runs and metrics("workers", user=user) == 0


def test_hosts_that_come_and_go_under_two_names_of_a_node_are_all_served(start, public, shared, host):
    shared()
    names = public / "node", f"{public}/run/../node/"
    loop = 'for turn in 1 2 3 4 5; do "$@" | tail -n 1; done'
    jobs = [start("sh", "-c", loop, "sh", *host(ANN, "ask:eyes", node=name)) for name in names * 2]
    assert [job.line() for job in jobs for _ in range(5)] == ["DOCA_SUCCESS yes"] * 20


def test_a_stranger_is_refused_by_name(run, shared, host):
    daemon = shared()
    done = run(*host(STRANGER, member=False))
    assert done.stdout == "DOCA_ERROR_NOT_PERMITTED\n" and f"is not in the group '{GROUP}'" in done.stderr
    assert f"refused the user '{STRANGER}'" in daemon.errors() and Metrics(daemon)("hosts_refused_total") == 1


def test_by_default_a_daemon_admits_only_its_own_user(run, start, prefix, public, host):
    start_daemon(start, "doca_urom_daemon", plugins=prefix / "tests/urom_plugins",
                 env={"SOFTDPU_DIR": str(public / "roots")})
    for node in None, public / "roots":
        assert run(*host(ANN, node=node)).stdout == "DOCA_ERROR_NOT_PERMITTED\n"


def test_a_users_own_daemon_comes_first(run, start, prefix, public, shared, host):
    shared()
    own = start_daemon(start, *as_user(STRANGER, member=False), prefix / "bin/doca_urom_daemon",
                       plugins=prefix / "tests/urom_plugins", env={"SOFTDPU_DIR": str(public / str(STRANGER))})
    assert run(*host(STRANGER, member=False)).stdout == "DOCA_SUCCESS\n" and "paired" in own.errors()


def test_it_does_not_start_unless_it_can_become_the_users(run, prefix, public, shared):
    daemon = [prefix / "bin/doca_urom_daemon", "--group", GROUP]
    assert "not as root" in run(*as_user(ANN), *daemon, status=2).stderr
    assert "a trial run" in run("setpriv", "--bounding-set=-setuid", *daemon, status=2).stderr
    assert not (public / "run").exists()
    shared()
    assert "listens at" in run(*daemon, status=1).stderr


def test_a_bad_request_gets_its_reason(run, public, shared, host):
    shared()
    run(*host(ANN))
    for request, words in (b"node", b"not the full path"), (bytes(public / str(ANN)), b"must belong to user 0"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller:
            caller.settimeout(20)
            caller.connect(str(public / "run/urom.socket"))
            caller.send(request)
            assert words in caller.recv(9000)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_its_end_leaves_no_process_and_a_successor_takes_over(run, start, shared, host, number):
    daemon = shared()
    job = start(*host(ANN, "submit:h", "ask:p", "pause", "finish"))
    worker = worker_of(job)
    daemon.process.send_signal(number)
    assert daemon.process.wait(20) == (0 if number == signal.SIGTERM else -number)
    eventually(lambda: is_gone(worker))
    job.process.stdin.write(b"\n")
    assert job.line() == "DOCA_ERROR_IO_FAILED"
    shared()
    assert run(*host(ANN, "ask:eyes")).stdout.endswith("yes\n")


def test_a_users_daemon_that_dies_is_replaced(run, start, shared, host):
    daemon = shared()
    paused(start(*host(ANN, "pause")))
    os.kill(int(re.search(r"process (\d+) serves the node", daemon.errors())[1]), signal.SIGKILL)
    eventually(lambda: "was ended by SIGKILL" in daemon.errors())
    assert run(*host(ANN, "ask:eyes")).stdout.endswith("yes\n")
