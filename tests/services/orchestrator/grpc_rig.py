# SPDX-License-Identifier: Apache-2.0
"""What the orchestrator's tests share. Servers listen on loopback."""
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

sys.path.append(str(Path(os.environ["SOFTDPU_TEST_BUILD"]) / "lib/softdpu/python"))

import grpc  # noqa: E402

import doca_grpc_orchestrator_pb2 as doca  # noqa: E402
import doca_grpc_orchestrator_pb2_grpc as doca_calls  # noqa: E402
import softdpu_instances_pb2 as extra  # noqa: E402
import softdpu_instances_pb2_grpc as extra_calls  # noqa: E402

CLIENT = "doca_grpc_client.py"
PROGRAMS = {"example": "softdpu_grpc_example", "puppet": Path(__file__).with_name("puppet.py"), "sh": "/bin/sh",
            "missing": "/nowhere/at/all", "doca_flow_grpc": "doca_flow_grpc"}


def own_ports():
    """Ports below those that Linux gives to connections. A port is unbound until its server starts, so each block is
    locked against tests that run meanwhile, by an abstract socket that ends with the process."""
    with ExitStack() as locks:
        for first in range(10000, 22000, 100):
            lock = socket.socket(socket.AF_UNIX)
            try:
                lock.bind(f"\0softdpu-test-ports-{first}")
            except OSError:
                lock.close()
                continue
            locks.enter_context(lock)
            yield from range(first, first + 100)


PORTS = own_ports()
PORTS_LOCK = threading.Lock()


def free_port():
    while True:
        with PORTS_LOCK:
            port = next(PORTS)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                pass


def port_of(uid):
    return int(uid.rpartition(":")[2])


def channel(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)])


def write_config(path, programs, address="127.0.0.1:0", more=""):
    lines = "".join(f"{name} = {place}\n" for name, place in programs.items())
    path.write_text(f"[DOCA gRPC Programs]\n{lines}[Main]\nserver_address = {address}\n"
                    f"programs = {', '.join(programs)}\n{more}")
    return path


def exists(pid):
    return Path(f"/proc/{pid}").exists()


def is_dead(pid):
    """Also if the machine's init has not reaped it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def children(pid):
    """Not from /proc/PID/task/*/children, which misses the children of a thread that ends meanwhile."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            if int(Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()[1]) == pid:
                found.append(int(name))
        except OSError:
            pass
    return found


class Daemon:
    def __init__(self, start, folder, *flags, address="127.0.0.1:0", more="", **options):
        self.process = start("doca_grpc", "--config", write_config(folder / "conf", PROGRAMS, address, more), *flags,
                             **options)
        self.address = self.process.line().split()[-1]
        self.channel = channel(self.address)
        self.doca = doca_calls.DocaOrchestratorStub(self.channel)
        self.extra = extra_calls.InstancesStub(self.channel)

    def try_create(self, name, *words, port=None, timeout=30):
        request = extra.StartRequest(program_name=name, arguments=words, port=free_port() if port is None else port)
        return self.extra.Start(request, timeout=timeout)

    def create(self, *words, **options):
        reply = self.try_create(*words, **options)
        assert not reply.err_status.is_error, reply
        return reply.uid.uid

    def refusal(self, *words, **options):
        status = self.try_create(*words, **options).err_status
        assert status.is_error
        return status.error_msg

    def destroy(self, uid):
        return self.doca.Destroy(doca.Uid(uid=uid), timeout=30)

    def instances(self):
        return {each.uid: each for each in self.extra.List(extra.ListRequest(), timeout=10).instances}

    def log(self, uid):
        return self.extra.GetLog(doca.Uid(uid=uid), timeout=10).text.decode()

    def family(self, uid):
        return [self.instances()[uid].pid, *map(int, self.log(uid).split()[:2])]

    @contextmanager
    def suspended(self, *others):
        for pid in self.process.pid, *others:
            os.kill(pid, signal.SIGSTOP)
        yield
        for pid in self.process.pid, *others:
            os.kill(pid, signal.SIGCONT)
