# SPDX-License-Identifier: Apache-2.0
"""Runs forwarder.c, and feeds it."""
import os
import struct
from pathlib import Path

from firewall import ask, read_capture, write_capture
from machines import eventually

FORWARDER = Path(os.environ["SOFTDPU_TEST_BUILD"]) / "tests/bin/flow_forwarder"
ACTIVE, READY_TO_SWAP, STANDBY, UNCONNECTED = "0123"
# The wire, pf0sf0, pf0sf1 and the other wire: a switch with these ports has a program on aux/2 and aux/4 in its path.
SWITCH = ["-r", "pci/03:00.0,pf0sf[0-1]", "-r", "pci/03:00.1"]
MIDDLE = ["-a", "aux/2", "-a", "auxiliary:mlx5_core.sf.4"]


class Forwarder:
    def __init__(self, start, *flags, ports="", prefix=(), env=None):
        self.background = start(*prefix, FORWARDER, *flags, env={"SOFTDPU_PORTS": ports, **(env or {})})
        self.pid, self.errors, self.kill = self.background.pid, self.background.errors, self.background.kill
        assert self.background.line() == "ready", self.errors()

    def set_state(self, state, code="DOCA_SUCCESS"):
        assert ask(self.background, state) == code, self.errors()

    def counts(self):
        return [int(word) for word in ask(self.background, "count").split()]

    def finish(self, last_words=b""):
        self.background.process.stdin.write(last_words)
        self.background.process.stdin.close()
        assert self.background.process.wait(20) == 0, self.errors()


class Files:
    """A FIFO that leads into 03:00.0, and a file for what leaves 03:00.1."""

    def __init__(self, folder):
        self.fifo, self.out = folder / "fifo", folder / "out"
        self.ports = f"03:00.0=pcap:{self.fifo}:,03:00.1=pcap::{self.out}"
        self.sent = 0
        os.mkfifo(self.fifo)

    def send(self, count, size=60):
        frames = [struct.pack("!12xHI", 0x88B5, self.sent + i).ljust(size, b".") for i in range(count)]
        self.sent += count
        write_capture(self.fifo, frames)
        return frames

    def cross(self, count, size=60):
        """Checks that just these frames come out, in order."""
        expected = read_capture(self.out) + self.send(count, size)
        eventually(lambda: self.out.stat().st_size >= 24 + sum(16 + len(frame) for frame in expected))
        assert read_capture(self.out) == expected
