#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Measures softdpu's UROM operations and its MPI offload beside ucx_perftest and Open MPI."""
import argparse
import contextlib
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

BIN = Path(__file__).resolve().parent
MEMORIES = ["allocated", "own"]
MIB = 1 << 20


def output_of(*command: object, **variables: str) -> str:
    done = subprocess.run([str(word) for word in command], env={**os.environ, **variables}, text=True,
                          capture_output=True, timeout=300)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def background(*command: object, **variables: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([str(word) for word in command], env={**os.environ, **variables},
                          stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def daemon(transport: str) -> Iterator[int]:
    with background(BIN / "doca_urom_daemon", "-l", 30, "--ucx-transports", transport) as process:
        if not (process.stdout and select.select([process.stdout], [], [], 30)[0] and process.stdout.readline()):
            sys.exit("doca_urom_daemon did not start")
        yield process.pid


def rows_of(ranks: int, part: str, memory: str) -> list[list[float]]:
    crowded = ["--oversubscribe", "--mca", "mpi_yield_when_idle", "1"] if part == "scaling" else []
    text = output_of("mpirun", "--allow-run-as-root", *crowded, "-n", ranks, BIN / "urom_bench_ranks", part, memory)
    return [[float(word) for word in line.split()] for line in text.splitlines()]


def perftest(test: str, transport: str) -> float:
    """Bytes a second."""
    first, second = sorted(os.sched_getaffinity(0))[:2]
    with background("ucx_perftest", "-c", second, UCX_TLS=transport):
        time.sleep(0.5)
        text = output_of("ucx_perftest", "127.0.0.1", "-c", first, "-t", test, "-s", MIB, "-O", 32, "-w", 32,
                         "-n", 8000 if transport == "sm" else 300, "-f", UCX_TLS=transport)
    # The last row ends in the recent and overall bandwidth, in MiB/s, and the two message rates.
    return float(text.split()[-3]) * MIB


def one_sided(rounds: int) -> None:
    print("Puts and gets of 1 MiB, 32 in flight. Goal: 0.7 of ucx_perftest.")
    print(f"{'transport':10}{'memory':10}{'':4}{'GB/s':>8}{'ucx_perftest':>14}{'ratio':>8}")
    for transport in "sm", "tcp":
        runs: dict[str, list[list[float]]] = {name: [] for name in [*MEMORIES, "peer"]}
        with daemon(transport):
            for _ in range(rounds):
                runs["peer"].append([perftest(test, transport) for test in ("ucp_put_bw", "ucp_get")])
                for memory in MEMORIES:
                    runs[memory] += rows_of(2, "one-sided", memory)
        for memory in MEMORIES:
            for column, name in enumerate(["put", "get"]):
                ours, peer = (statistics.median(row[column] for row in runs[key]) for key in (memory, "peer"))
                print(f"{transport:10}{memory:10}{name:4}{ours / 1e9:8.2f}{peer / 1e9:14.2f}{ours / peer:8.2f}")


def size_text(size: float) -> str:
    return f"{size / MIB:g} MiB" if size >= MIB else f"{size / 1024:g} KiB" if size >= 1024 else f"{size:g} B"


def allreduce(_: int) -> None:
    print("Allreduce of floats on 2 ranks, in microseconds. Goals at 16 MiB: 1.5 of MPI's wall time, 0.1 of its CPU.")
    for memory in MEMORIES:
        print(f"{memory + ' memory':>16}{'wall':>9}{'MPI':>9}{'ratio':>8}{'host CPU':>12}{'MPI':>9}{'ratio':>8}")
        with daemon("sm"):
            rows = rows_of(2, "allreduce", memory)
        for size, wall, cpu, mpi_wall, mpi_cpu in rows:
            print(f"{size_text(size):>16}{wall * 1e6:9.1f}{mpi_wall * 1e6:9.1f}{wall / mpi_wall:8.2f}"
                  f"{cpu * 1e6:12.1f}{mpi_cpu * 1e6:9.1f}{cpu / mpi_cpu:8.3f}")
        losing = max((size for size, _, cpu, _, mpi_cpu in rows if cpu >= mpi_cpu), default=rows[0][0] / 2)
        print(f"Offload saves the host's CPU from {size_text(2 * losing)} up.")


def scaling(_: int) -> None:
    print("Allreduce: the most that any rank's worker sends and stages.")
    print(f"{'ranks':>5}{'size':>10}{'steps':>8}{'sent':>12}{'staging':>12}")
    with daemon("sm"):
        for ranks in 2, 4, 8, 16:
            for size, steps, sent, staging in rows_of(ranks, "scaling", "own"):
                print(f"{ranks:5}{size_text(size):>10}{steps:8.0f}{size_text(sent):>12}{size_text(staging):>12}")


def offloaded(part: str, ranks: int = 2) -> str:
    crowded = ["--oversubscribe", "--mca", "mpi_yield_when_idle", "1"] if ranks > 2 else []
    with daemon("sm") as pid:
        return output_of("mpirun", "--allow-run-as-root", *crowded, "-n", ranks, BIN / "urom_bench_mpi", part, pid)


def mpi_offload(_: int) -> None:
    print("The MPI offload on 2 ranks. CPU times are one process's, and their ratios are to MPI's host.")
    for part in "collectives", "overlap", "overhead", "windows":
        print(offloaded(part), flush=True)
    print("The largest worker after four collectives, in MiB. Its share counts the pages that it shares in part.")
    print(f"{'ranks':>5}{'buffer':>10}{'share':>12}{'peak':>12}")
    for ranks in 2, 16:
        print(offloaded("memory", ranks), end="")


def main() -> None:
    parts = {"one-sided": one_sided, "allreduce": allreduce, "scaling": scaling, "mpi": mpi_offload}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="by default all")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="of puts and gets")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("this benchmark needs two CPUs")
    if not options.inside:
        # mpirun and ucx_perftest listen on every address, so they get a network namespace that has only loopback.
        user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
        script = 'mount -t sysfs sysfs /sys; PATH=$PATH:/usr/sbin ip link set lo up; exec "$@" --inside'
        os.execvp("unshare", ["unshare", *user, "--net", "--mount", "sh", "-ec", script, "sh", *sys.argv])
    with tempfile.TemporaryDirectory(prefix="softdpu-") as folder:
        os.environ.update(SOFTDPU_DIR=f"{folder}/node", TMPDIR=folder)
        for name in options.part or parts:
            parts[name](options.rounds)
            print(flush=True)


if __name__ == "__main__":
    main()
