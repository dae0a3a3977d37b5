# SPDX-License-Identifier: Apache-2.0
"""A device pointer that reaches the host's CPU or MPI, and MPI inside a region."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from machines import Machine

PROGRAMS = Path(__file__).parent / "programs"
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl",
                "self,vader", "--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"]}
# The two ways in which a binary can call a library.
LINKING = {"openmpi": [], "mpich": ["-fno-plt", "-Wl,-z,now"]}


@pytest.mark.parametrize("way, words", [
    ("mapped", "byte 8 of 'values[0:8]' (declared at "), ("allocated", "byte 8 of a block from omp_target_alloc"),
    ("variable", "byte 8 of 'table'"), ("released", "nothing is mapped"), ("handled", "own handler")])
def test_a_dereference_is_a_finding(run, compiled, way, words):
    errors = run(compiled("pointers"), way, status=-signal.SIGSEGV).stderr
    assert errors.count("[device-pointer-on-host]") == errors.count(words) == 1 and "      main " in errors, errors


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_so_it_is_without_address_randomisation(run, compiled, architecture):
    program = compiled("pointers", *(["--dpu-arch", architecture] if architecture == "aarch64" else []))
    assert "[device-pointer-on-host]" in run("setarch", "-R", program, "mapped", status=-signal.SIGSEGV).stderr


def test_another_fault_is_none_and_the_rule_can_be_off(run, compiled):
    assert run(compiled("pointers"), "null", status=-signal.SIGSEGV, env={"SOFTDPU_CHECK": "warn"}).stderr == ""
    assert run(compiled("pointers"), "mapped", status=-signal.SIGSEGV, env={"SOFTDPU_CHECK": "off"}).stderr == ""


@pytest.mark.parametrize("way, words", [("copied", "the copy of 'device[0:2]'"), ("swapped", "from the host's")])
def test_a_copy_that_takes_it_for_the_hosts_is_refused(run, compiled, way, words):
    errors = run(compiled("pointers"), way, status=1).stderr
    assert "[device-pointer-on-host]" in errors and "'values[0:8]'" in errors and words in errors


@pytest.fixture(scope="module", params=LAUNCHERS)
def mpi(request, build, tmp_path_factory):
    """The MPI's name, and a folder with the program and the profiling library."""
    name, folder = request.param, tmp_path_factory.mktemp("mpi")
    compiler = str(build / "bin/softdpu-cc")
    subprocess.run([f"mpicc.{name}", "-O1", *LINKING[name], PROGRAMS / "with_mpi.c", "-o", folder / "with_mpi"],
                   env={**os.environ, "OMPI_CC": compiler, "MPICH_CC": compiler}, check=True, timeout=120)
    subprocess.run([f"mpicc.{name}", "-shared", "-fPIC", PROGRAMS / "profiler.c", "-o", folder / "profiler.so"],
                   check=True, timeout=120)
    return name, folder


@pytest.fixture
def job(mpi, start, run, tmp_path):
    """Runs two ranks to their end. mpirun listens on every address, so it gets a network namespace."""
    name, folder = mpi
    machine = Machine(run, start)

    def run_job(*arguments, check="fail", profiled=False):
        preload = [f"LD_PRELOAD={folder / 'profiler.so'}"] if profiled else []
        started = start(*machine.enter, "softdpu", "run", f"--check={check}", "--check-json", tmp_path / "findings",
                        "--", *LAUNCHERS[name], "-n", 2, "env", *preload, folder / "with_mpi", *arguments,
                        env={"TMPDIR": str(folder), "UCX_TLS": "self,sm"})
        status = started.process.wait(60)
        findings = [json.loads(line) for line in (tmp_path / "findings").read_text().splitlines()]
        return status, findings, started.errors()
    return run_job


def test_a_right_program_has_no_finding_and_keeps_its_profiler(job):
    status, findings, errors = job("right", profiled=True)
    assert (status, findings, errors.count("profiled")) == (0, [], 2), errors


def test_a_buffer_is_checked_at_the_call(job):
    status, findings, errors = job("post")
    assert status == 66 and len(findings) == 2 and "[device-pointer-to-mpi]" in errors, errors
    for finding in findings:
        assert (finding["rule"], finding["call"]) == ("device-pointer-to-mpi", "MPI_Irecv")
        assert "receive buffer" in finding["message"] and "byte 0 of 'halo[0:N]'" in finding["message"]
        assert finding["stack"][0]["function"] == "main"


def test_it_is_reported_once_in_front_of_a_profiler(job):
    status, findings, errors = job("allreduce", profiled=True)
    assert status != 0 and "profiled" in errors and len({finding["pid"] for finding in findings}) == len(findings)
    assert {(finding["call"], finding["stack"][0]["function"]) for finding in findings} == {("MPI_Allreduce", "main")}


def test_a_fault_in_mpi_is_named_by_default(job):
    status, (finding,), _ = job("send", "early", check="basic")
    assert status != 0 and (finding["rule"], finding["call"]) == ("device-pointer-to-mpi", "MPI_Send")
    assert "of 'halo[0:N]'" in finding["message"]


def test_a_handler_that_mpi_installs_does_not_hide_a_dereference(job):
    status, findings, errors = job("touch", "early")
    assert status != 0 and {finding["rule"] for finding in findings} == {"device-pointer-on-host"}, errors


def test_mpi_inside_a_region_is_named(job):
    status, _, errors = job("inside", check="off")
    assert status != 0 and "a target region called 'MPI_Comm_rank'" in errors
    assert "with_mpi.c:" in errors and "no MPI rank" in errors
