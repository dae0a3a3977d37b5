#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs softdpu's own services under SOFTDPU_CHECK with many seeds, and with a fault at each point that they pass.

A run with a seed must succeed. One with a fault may fail, but must not hang, crash, give a wrong result, draw a
finding, or leave a process or a server's descriptor behind. Servers listen on loopback.
"""
import argparse
import ctypes
import json
import os
import random
import re
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
PATIENCE = 40  # Seconds. The services themselves wait 30 for a peer that does not come.
PR_SET_CHILD_SUBREAPER = 36
Settings = dict[str, str]


class Defect(Exception):
    pass


def children() -> list[int]:
    return [int(pid) for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()]


def eventually(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


class Run:
    """One node, with the settings of its server and of its client."""

    def __init__(self, build: Path, folder: Path, sides: dict[str, Settings]) -> None:
        self.build, self.folder, self.sides = build, folder, sides
        self.servers: list[subprocess.Popen[bytes]] = []
        self.log = (folder / "log").open("ab")

    def environment(self, side: str, **more: str) -> Settings:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SOFTDPU_")}
        findings = str(self.folder / "findings")
        return {**inherited, "PATH": f"{self.build}/bin:{os.environ['PATH']}", "SOFTDPU_DIR": str(self.folder / "node"),
                "SOFTDPU_CHECK": "warn", "SOFTDPU_CHECK_JSON": findings, "SOFTDPU_CHECK_JSON_BEGUN": findings,
                **self.sides.get(side, {}), **more}

    def serve(self, *command: str | Path, side: str = "server", **more: str) -> str:
        """Gives the server's first line, or nothing if it ends instead."""
        server = subprocess.Popen(command, env=self.environment(side, **more), stdin=subprocess.DEVNULL,
                                  stdout=subprocess.PIPE, stderr=self.log)
        self.servers.append(server)
        assert server.stdout
        if not select.select([server.stdout], [], [], PATIENCE)[0]:
            raise Defect(f"{command[0]} hangs as it starts")
        return server.stdout.readline().decode().strip()

    def client(self, *command: str | Path, side: str = "client", **more: str) -> str | None:
        """Gives the output, or None for a failure."""
        try:
            done = subprocess.run(command, env=self.environment(side, **more), input=b"\n", stdout=subprocess.PIPE,
                                  stderr=self.log, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            raise Defect(f"{Path(command[0]).name} hangs") from None
        if done.returncode < 0:
            raise Defect(f"{Path(command[0]).name} dies of signal {-done.returncode}")
        return done.stdout.decode() if done.returncode == 0 else None

    def visit(self, attempt: Callable[[str], bool]) -> bool:
        """After a client's fault, the server must serve another."""
        succeeded = attempt("client")
        if "SOFTDPU_FAULT" in self.sides.get("client", {}) and self.servers:
            if not attempt("none"):
                raise Defect("the server does not serve the next client")
        return succeeded

    def descriptors(self) -> int:
        server = self.servers[-1]
        try:
            return len(os.listdir(f"/proc/{server.pid}/fd")) if server.poll() is None else 0
        except OSError:
            return 0

    def expect_descriptors(self, most: int) -> None:
        if not eventually(lambda: self.descriptors() <= most):
            raise Defect(f"the server has {self.descriptors()} descriptors, and had {most}")

    def finish(self) -> None:
        for server in reversed(self.servers):
            server.terminate()
            try:
                server.communicate(timeout=PATIENCE)
            except subprocess.TimeoutExpired:
                raise Defect("a server hangs as it stops") from None
            if server.returncode < 0 and server.returncode != -signal.SIGTERM:
                raise Defect(f"a server dies of signal {-server.returncode}")
        if not eventually(lambda: all(os.waitpid(pid, os.WNOHANG)[0] for pid in children())):
            raise Defect("a process is left")
        if crash := re.search(r"SIG(SEGV|ABRT|BUS|ILL|FPE)|terminate called", self.errors()):
            raise Defect(f"a process crashes: {crash[0]}")
        if findings := (self.folder / "findings").read_text().splitlines():
            raise Defect("the checks find: " + "; ".join(json.loads(line)["message"] for line in findings))

    def errors(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def kill(self) -> None:
        while left := children():  # Orphans come to this process.
            for pid in left:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        self.log.close()


def is_right(output: str | None, pattern: str) -> bool:
    if output is not None and not re.fullmatch(pattern, output.strip()):
        raise Defect(f"the result is {output!r}")
    return output is not None


def urom(run: Run) -> bool:
    if not run.serve("doca_urom_daemon", "-l", "40"):
        return False
    idle = run.descriptors()
    succeeded = run.visit(lambda side: is_right(run.client(run.build / "tests/bin/urom_client", side=side), "ok"))
    run.expect_descriptors(idle)
    return succeeded


def offload(run: Run, side: str, **more: str) -> bool:
    program = run.folder.parent / "mapping"
    if not program.exists():
        source = SOURCE / "tests/services/openmp/programs/mapping.c"
        subprocess.run([run.build / "bin/softdpu", "cc", "-O1", source, "-o", program], check=True, timeout=120)
    return is_right(run.client(program, side=side, OMP_TARGET_OFFLOAD="MANDATORY", **more), r"\d+\s\d+\sok")


def openmp(run: Run) -> bool:
    return offload(run, "client")


def omp_service(run: Run) -> bool:
    key = run.folder / "key"
    key.write_text(os.urandom(32).hex())
    key.chmod(0o600)
    line = run.serve("softdpu", "node", "--listen", "127.0.0.1:0", side="none", SOFTDPU_KEY_FILE=str(key))
    address = line.split()[-1]
    if not run.serve("softdpu", "omp-service"):
        return False
    idle = run.descriptors()
    succeeded = run.visit(lambda side: offload(run, side, SOFTDPU_DIR=str(run.folder / "host"), SOFTDPU_NODE=address,
                                               SOFTDPU_KEY_FILE=str(key)))
    run.expect_descriptors(idle)
    return succeeded


def grpc(run: Run) -> bool:
    config = run.folder / "conf"
    config.write_text("[DOCA gRPC Programs]\nflow = doca_flow_grpc\n"
                      "[Main]\nserver_address = 127.0.0.1:0\nprograms = flow\n")
    client = ["doca_grpc_client.py", run.serve("doca_grpc", "--config", config).split()[-1]]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    uid = run.client(*client, "create", "-p", port, "flow", "-a", "pci/03:00.0", "-a", "pci/03:00.1")
    if uid is None:
        return False
    output = run.client("/usr/bin/python3", SOURCE / "examples/grpc/firewall.py", uid.strip(), "udp:53",
                        PYTHONPATH=f"{run.build}/lib/softdpu/python")
    if run.client(*client, "destroy", uid.strip()) is None:
        raise Defect("the Flow server cannot be destroyed")
    return is_right(output, "ready\ndropped udp:53 0, passed 0")


SERVICES = {"urom": urom, "openmp": openmp, "omp-service": omp_service, "grpc": grpc}


class Sweep:
    def __init__(self, build: Path, folder: Path, service: str) -> None:
        self.build, self.folder, self.service = build, folder, service
        self.defects = 0

    def attempt(self, sides: dict[str, Settings], must_succeed: bool) -> bool:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            run = Run(self.build, Path(folder), sides)
            try:
                succeeded = SERVICES[self.service](run)
                run.finish()
                if must_succeed and not succeeded:
                    raise Defect("it fails")
                return succeeded
            except Defect as defect:
                self.defects += 1
                print(f"{self.service}, {sides}: {defect}\n{run.errors()[-3000:]}", flush=True)
                return False
            finally:
                run.kill()

    def faults(self, passes: int) -> list[tuple[str, str]]:
        """For each side, faults at the first passes and the last of every point, found by tracing harmless ones."""
        traces = {side: self.folder / f"{side}.trace" for side in ("server", "client")}
        self.attempt({side: {"SOFTDPU_FAULT": "*:delay=0s", "SOFTDPU_TRACE": str(trace),
                             "SOFTDPU_TRACE_BEGUN": str(trace)} for side, trace in traces.items()}, True)
        faults: set[tuple[str, str]] = set()
        for side, trace in traces.items():
            events = json.loads(trace.read_text() or "[]") if trace.exists() else []
            counts = Counter((event["name"], event["pid"]) for event in events if event.get("cat") == "fault")
            counts.update(("device", event["pid"]) for event in events if event["ph"] == "b")
            for (point, _), count in counts.items():
                actions = {"link": ["drop"], "device": ["lost"]}.get(point) or (
                    ["error=DRIVER", "error=AGAIN", "delay=20ms"] if "." in point else ["error=NO_MEMORY"])
                faults.update((side, f"{point}:{action}:nth={nth}") for action in actions
                              for nth in {*range(1, min(count, passes) + 1), count})
            trace.unlink(missing_ok=True)
        return sorted(faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="build/test, after ./dev test")
    parser.add_argument("services", nargs="*", metavar="SERVICE", help=f"of {', '.join(SERVICES)}; by default all")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--passes", type=int, default=8, help="how many of each point's first passes to strike")
    parser.add_argument("--sample", type=int, help="try only so many of the faults, always the same")
    parser.add_argument("--only", default="", metavar="TEXT", help="try only the faults that have this text")
    arguments = parser.parse_args()
    if unknown := set(arguments.services) - SERVICES.keys():
        parser.error(f"there is no service {unknown.pop()!r}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    defects = 0
    with tempfile.TemporaryDirectory() as folder:
        for service in arguments.services or SERVICES:
            sweep = Sweep(arguments.build.resolve(), Path(folder), service)
            for seed in range(1, arguments.seeds + 1):
                sweep.attempt({side: {"SOFTDPU_SEED": str(seed)} for side in ("server", "client")}, True)
            faults = [fault for fault in sweep.faults(arguments.passes) if arguments.only in " ".join(fault)]
            if arguments.sample is not None:
                faults = random.Random(1).sample(faults, min(arguments.sample, len(faults)))
            survived = sum(sweep.attempt({side: {"SOFTDPU_FAULT": fault}}, "delay" in fault) for side, fault in faults)
            print(f"{service}: {arguments.seeds} seeds, {len(faults)} faults, of which {survived} still gave the "
                  f"right result; {sweep.defects} defects", flush=True)
            defects += sweep.defects
    return 1 if defects else 0


if __name__ == "__main__":
    sys.exit(main())
