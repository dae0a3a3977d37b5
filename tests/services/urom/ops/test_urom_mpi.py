# SPDX-License-Identifier: Apache-2.0
"""The collectives against Open MPI's, on one machine and on two, and the example. mpirun listens on every address, so
it runs in a network namespace."""
import os

import pytest

from machines import Machine, eventually

CASES = 154
# Open MPI 4.1's vector code saturates sums of small integers, where its plain code wraps them.
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "100",
          "--mca", "op", "^avx", "--mca", "pml", "ob1", "--mca", "osc", "pt2pt", "--mca", "mpi_yield_when_idle", "1"]
# Open MPI keeps much of its memory to the end.
NO_LEAK_CHECK = ["env", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"]


@pytest.fixture
def environment(environment, tmp_path_factory):
    return {**environment, "TMPDIR": str(tmp_path_factory.mktemp("mpi"))}


@pytest.fixture
def start_daemon(start):
    daemons = []

    def start_one(machine, *flags, env=None):
        daemons.append(start(*machine.enter, "doca_urom_daemon", *flags, env=env))
        assert daemons[-1].line() == "ready"
        return daemons[-1]
    yield start_one
    for daemon in daemons:
        daemon.process.terminate()
        assert daemon.process.wait(20) == 0
        assert "Sanitizer" not in daemon.errors() and "runtime error" not in daemon.errors()


@pytest.fixture
def machine(run, start):
    return Machine(run, start)


def on_one(machine, ranks):
    return [*machine.enter, *MPIRUN, "--mca", "btl", "self,vader", "-n", ranks, *NO_LEAK_CHECK]


@pytest.mark.parametrize("ranks, mode", [(1, "own"), (2, "allocated"), (3, "own"), (4, "allocated"), (7, "own"),
                                         (5, "shared")])
def test_collectives_equal_open_mpis(run, build, machine, start_daemon, ranks, mode):
    start_daemon(machine)
    done = run(*on_one(machine, ranks), build / "tests/bin/against_mpi", mode)
    assert done.stdout == f"{CASES} cases on {ranks} ranks\n"


@pytest.mark.skipif(not os.environ.get("SOFTDPU_TEST_NEW_UCX"), reason="the build has only the system's UCX")
def test_collectives_on_a_recent_ucx(run, build, machine, start_daemon):
    start_daemon(machine, env={"LD_LIBRARY_PATH": os.environ["SOFTDPU_TEST_NEW_UCX"]})
    assert run(*on_one(machine, 3), build / "tests/bin/against_mpi", "own").stdout == f"{CASES} cases on 3 ranks\n"


def test_the_example(run, machine, start_daemon):
    start_daemon(machine)
    done = run(*on_one(machine, 2), "softdpu_urom_demo")
    assert done.stdout.startswith("8 allreduces of 8 MiB on 2 ranks were right")


@pytest.fixture
def on_two(machines, tmp_path):
    """An mpirun command with two ranks on each of two machines, each machine a node of its own."""
    agent = tmp_path / "agent"
    agent.write_text(f"""#!/bin/sh
shift
exec nsenter -t {machines.host.pid} --net --mount unshare --uts sh -c "hostname second; $*"
""")
    agent.chmod(0o755)

    def command(*program):
        def ranks(count, address, node):
            return ["-n", count, "--host", f"{address}:{count}", *NO_LEAK_CHECK, f"SOFTDPU_DIR={tmp_path / node}",
                    *program]
        return [*machines.dpu.enter, *MPIRUN, "--mca", "btl", "self,tcp", "--mca", "plm_rsh_agent", agent,
                *ranks(2, "192.0.2.1", "first"), ":", *ranks(2, "192.0.2.2", "second")]
    return command


def test_two_nodes_and_then_a_cut_wire(start, build, machines, start_daemon, on_two, tmp_path):
    for machine, node in (machines.dpu, "first"), (machines.host, "second"):
        start_daemon(machine, "--ucx-transports", "tcp",
                     env={"SOFTDPU_DIR": str(tmp_path / node), "UCX_NET_DEVICES": "wire"})
    job = start(*on_two(build / "tests/bin/against_mpi", "allocated", tmp_path / "mended"))
    assert job.line(90) == f"{CASES} cases on 4 ranks"
    machines.host.ip("link set wire down")
    eventually(lambda: len(list(tmp_path.glob("mended-failed-*"))) == 4)
    machines.host.ip("link set wire up")
    (tmp_path / "mended").touch()
    assert job.process.wait(60) == 0, job.errors()


def test_workers_keep_to_loopback_unless_told(run, build, machines, start_daemon, on_two, tmp_path):
    for machine, node in (machines.dpu, "first"), (machines.host, "second"):
        start_daemon(machine, env={"SOFTDPU_DIR": str(tmp_path / node)})
    assert "UCX_NET_DEVICES" in run(*on_two(build / "tests/bin/against_mpi", "own"), status=1).stderr


def test_hosts_on_another_machine_than_their_workers(run, build, machines, start_daemon):
    start_daemon(machines.dpu, env=machines.dpu_env)
    done = run(*on_one(machines.host, 2), build / "tests/bin/against_mpi", "allocated", env=machines.host_env)
    assert done.stdout == f"{CASES} cases on 2 ranks\n"
