# SPDX-License-Identifier: Apache-2.0
"""Unmodified MPI programs under the offload. mpirun listens on every address, so it runs in a network namespace."""
import os
import re
import signal
from pathlib import Path

import pytest

from machines import Machine, eventually

HERE = Path(__file__).parent
# Open MPI 4.1's vector code saturates sums of small integers, and its tuned collectives hang on unequal datatypes.
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "100",
                "--mca", "op", "^avx", "--mca", "coll", "^tuned", "--mca", "pml", "ob1", "--mca", "osc", "pt2pt",
                "--mca", "mpi_yield_when_idle", "1"],
    "mpich": ["env", "MPIEXEC_TIMEOUT=100", "mpirun.mpich"]}
OFFLOAD = ["softdpu", "run", "--offload-mpi"]
EVERYTHING = [*OFFLOAD, "--offload-minimum", "0"]
each_mpi = pytest.mark.parametrize("mpi", LAUNCHERS)


@pytest.fixture
def environment(environment, tmp_path_factory):
    return {**environment, "TMPDIR": str(tmp_path_factory.mktemp("mpi"))}


@pytest.fixture
def machine(run, start):
    return Machine(run, start)


@pytest.fixture
def job(build, machine):
    def command(mpi, ranks, program, *arguments, under=OFFLOAD):
        path = program if os.sep in str(program) else build / f"tests/bin/{program}_{mpi}"
        return [*machine.enter, *under, *(["--"] if under else []), *LAUNCHERS[mpi], "-n", ranks, path, *arguments]
    return command


@pytest.fixture
def start_daemon(start, machine):
    def start_one(*flags):
        daemon = start(*machine.enter, "doca_urom_daemon", *flags)
        assert daemon.line() == "ready"
        return daemon
    return start_one


def offloaded(report):
    return {row[1] for row in re.finditer(r"^  MPI_(\w+) +\d+  offloaded,", report, re.MULTILINE)}


def processes_of(folder):
    """By name, the processes of the private daemon whose node is in this temporary folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"TMPDIR={folder}\0" in (process / "environ").read_text(errors="replace"):
                found.setdefault((process / "exe").readlink().name, []).append(int(process.name))
        except OSError:
            continue
    return {name: ids for name, ids in found.items() if "urom" in name or "private" in name}


def assert_nothing_is_left(folder):
    eventually(lambda: not processes_of(folder) and not list(Path(folder).glob("softdpu-mpi-*")))


COLLECTIVES = {name for blocking in "Barrier Bcast Reduce Allreduce Allgather Allgatherv Alltoall Alltoallv".split()
               for name in (blocking, "I" + blocking.lower())}
TRANSFERS = {"Win_create", "Win_allocate", "Put", "Get", "Rput", "Rget", "Accumulate", "Get_accumulate", "Fetch_and_op",
             "Compare_and_swap"}


@pytest.mark.parametrize("mpi, ranks", [*(("openmpi", ranks) for ranks in range(1, 8)), ("mpich", 2)])
def test_random_collectives_equal_mpis(run, job, mpi, ranks):
    arguments = ["differential", 1000 * ranks, 70, "collectives"]
    # MPICH 4.0's own allgatherv fails on unequal datatypes.
    expected = run(*job("openmpi", ranks, *arguments, under=[])).stdout
    assert len(expected.splitlines()) == 70
    done = run(*job(mpi, ranks, *arguments, under=EVERYTHING))
    assert done.stdout == expected
    assert offloaded(done.stderr) == COLLECTIVES
    if mpi == "openmpi" and ranks in (2, 5):
        assert run(*job(mpi, ranks, *arguments, under=[*OFFLOAD, "--offload-minimum", "4000"])).stdout == expected


def windows_of_mpich(run, job, ranks):
    """Open MPI 4.1's own accumulates go wrong on derived datatypes. MPICH never yields, so many ranks get few cases."""
    arguments = ["differential", 1000 * ranks, 60 if ranks <= 2 else 5, "windows"]
    return arguments, run(*job("mpich", ranks, *arguments, under=[])).stdout


@pytest.mark.parametrize("mpi, ranks", [("mpich", 2), *(("openmpi", ranks) for ranks in (1, 2, 3, 7))])
def test_random_windows_equal_mpis(run, job, mpi, ranks):
    arguments, expected = windows_of_mpich(run, job, ranks)
    done = run(*job(mpi, ranks, *arguments))
    assert done.stdout == expected != ""
    assert offloaded(done.stderr) >= (TRANSFERS if ranks <= 2 else {"Put", "Get", "Accumulate"})


def test_two_machines_with_private_daemons(run, job, build, machines, environment, tmp_path):
    # As ssh does, the agent hands on none of softdpu's variables.
    agent = tmp_path / "agent"
    agent.write_text(f"""#!/bin/sh
shift
exec nsenter -t {machines.host.pid} --net --mount unshare --uts \\
    env -i PATH="$PATH" TMPDIR="$TMPDIR" SOFTDPU_DIR={tmp_path / "second"} sh -c "hostname second; $*"
""")
    agent.chmod(0o755)
    launcher = [*machines.dpu.enter, *EVERYTHING, "--", *LAUNCHERS["openmpi"], "--mca", "btl", "self,tcp",
                "--mca", "plm_rsh_agent", agent, "--host", "192.0.2.1:2,192.0.2.2:2", "-n", 4]
    collectives = ["differential", 1, 70, "collectives"]
    for (arguments, expected), calls in [
            ((collectives, run(*job("openmpi", 4, *collectives, under=[])).stdout), COLLECTIVES),
            (windows_of_mpich(run, job, 4), TRANSFERS)]:
        done = run(*launcher, build / "tests/bin/differential_openmpi", *arguments[1:])
        assert done.stdout == expected
        assert offloaded(done.stderr) >= calls
    assert_nothing_is_left(environment["TMPDIR"])


@each_mpi
@pytest.mark.parametrize("scenarios", [
    "collective_without_calls window_without_calls contended_window mapped_again shared_kind message_during_collective",
    "collective_behind_a_long_put message_while_polling_a_window scalar_reused_at_once sum",
    "threads", "errors", "sum failed_epoch"])
def test_scenarios(run, job, environment, mpi, scenarios):
    done = run(*job(mpi, 3 if mpi == "openmpi" else 2, "scenarios", *scenarios.split()))
    assert "Allreduce" in offloaded(done.stderr)
    assert scenarios in ("errors", "sum failed_epoch") or "[DOCA]" not in done.stderr
    assert_nothing_is_left(environment["TMPDIR"])


def test_the_checks_find_nothing(run, job):
    run(*job("mpich", 2, "scenarios", "threads", "contended_window", "mapped_again", under=[*OFFLOAD, "--check"]))


def test_small_calls_in_a_short_queue_of_short_messages(run, job, start_daemon):
    start_daemon("--queue-depth", "8", "--max-msg-size", "96")
    done = run(*job("openmpi", 3, "scenarios", "many_requests", "nan_and_zero", under=EVERYTHING))
    assert "through the node's daemon" in done.stderr
    assert re.search(r"MPI_Iallreduce +18006  offloaded, 72024 bytes", done.stderr)


@each_mpi
@pytest.mark.parametrize("module", ["mpi", "mpi_f08"])
def test_fortran(run, job, tmp_path, mpi, module):
    run(f"mpif90.{mpi}", f"-DMPI_MODULE={module}", *(["-DF08"] if module == "mpi_f08" else []),
        "-fallow-argument-mismatch", HERE / "bindings.F90", "-o", tmp_path / "program")
    assert offloaded(run(*job(mpi, 2, tmp_path / "program")).stderr) == {"Iallreduce", "Win_create", "Put"}


def test_mpi4py(run, job):
    program = """if True:
        import array
        from mpi4py import MPI
        data = array.array("d", [1.5]) * 100000
        MPI.COMM_WORLD.Iallreduce(MPI.IN_PLACE, data).Wait()
        assert set(data) == {3} and MPI.COMM_WORLD.bcast("x" * 300000) == "x" * 300000"""
    assert offloaded(run(*job("openmpi", 2, "/usr/bin/python3", "-c", program)).stderr) == {"Iallreduce", "Bcast"}


LARGE_COUNTS = """
#include <mpi.h>
#include <stdio.h>
int MPI_Allgatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*, const MPI_Aint*,
                     MPI_Datatype, MPI_Comm);
int main(void) {
    static int all[200000];
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    all[rank * 100000] = rank + 1;
    MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_INT, all, (MPI_Count[]){100000, 100000}, (MPI_Aint[]){0, 100000},
                     MPI_INT, MPI_COMM_WORLD);
    MPI_Finalize();
    return all[0] != 1 || all[100000] != 2;
}"""
PROFILER = """
#include <mpi.h>
#include <stdio.h>
int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    puts("seen");
    return PMPI_Allreduce(from, to, count, type, op, comm);
}"""


@each_mpi
def test_linked_and_with_large_counts(run, job, build, tmp_path, mpi):
    flags = run("pkg-config", "--libs", "softdpu-mpi", env={"PKG_CONFIG_PATH": build / "lib/pkgconfig"}).stdout.split()
    run(f"mpicc.{mpi}", "-xc", "-", *flags, f"-Wl,-rpath,{build / 'lib'}", "-o", tmp_path / "program",
        input=LARGE_COUNTS)
    assert offloaded(run(*job(mpi, 2, tmp_path / "program", under=[])).stderr) == {"Allgatherv"}
    assert run(*job(mpi, 2, tmp_path / "program", under=[]), env={"SOFTDPU_OFFLOAD_MPI": "off"}).stderr == ""


def test_preloaded_on_either_side_of_a_profiler(run, job, build, tmp_path):
    run("mpicc.mpich", "-xc", "-", "-shared", "-fPIC", "-o", tmp_path / "profiler.so", input=PROFILER)
    libraries = [build / "lib/libsoftdpu_mpi.so.0", tmp_path / "profiler.so"]
    for first, second in libraries, reversed(libraries):
        done = run(*job("mpich", 2, "/usr/bin/env", f"LD_PRELOAD={first}:{second}", build / "tests/bin/scenarios_mpich",
                        "sum", under=[]))
        assert done.stdout.count("seen") == 2 and offloaded(done.stderr) == {"Allreduce"}


def test_the_report_says_why(run, job, start_daemon):
    start_daemon("--collectives", "barrier", "--operations", "put")
    report = run(*job("openmpi", 2, "scenarios", "sum", "contended_window")).stderr
    for row in (r"Allreduce +2  left to MPI: a daemon withholds it", r"Barrier +4  left to MPI: under 262144 bytes",
                r"Win_allocate +2  left to MPI: a daemon withholds it", r"Put +200  left to MPI: the window is not"):
        assert re.search(row, report), report


def test_mpi_does_the_work_if_no_worker_starts(run, job, start_daemon):
    start_daemon("--max-workers", "1")
    report = run(*job("openmpi", 2, "scenarios", "sum")).stderr
    assert "nothing is offloaded, and MPI does all the work" in report and not offloaded(report)


def test_a_shared_daemon_that_does_not_answer_gives_way_to_a_private_one(run, job, tmp_path):
    (tmp_path / "stale").touch()
    report = run(*job("openmpi", 2, "scenarios", "sum"), env={"SOFTDPU_UROM_SOCKET": tmp_path / "stale"}).stderr
    assert "through a private daemon" in report and offloaded(report) == {"Allreduce"}


def test_a_wrong_setting_ends_the_job(run, job, build):
    done = run(*job("mpich", 1, "/usr/bin/env", "SOFTDPU_OFFLOAD_MINIMUM=1M", build / "tests/bin/scenarios_mpich"),
               status=2)
    assert "--offload-minimum" in done.stderr and "'1M'" in done.stderr


@each_mpi
@pytest.mark.parametrize("victim", ["rank", "softdpu-urom-worker", "doca_urom_daemon"])
def test_a_kill_ends_the_job_with_an_error(start, job, environment, mpi, victim):
    launcher = start(*job(mpi, 2, "scenarios", "endless"))
    rank = int(launcher.line())
    os.kill(rank if victim == "rank" else processes_of(environment["TMPDIR"])[victim][0], signal.SIGKILL)
    # The workers' time limit is 10 seconds, so this is no mere timeout.
    assert launcher.process.wait(9) != 0
    assert victim == "rank" or "worker" in launcher.errors()
    assert_nothing_is_left(environment["TMPDIR"])
