# SPDX-License-Identifier: Apache-2.0
"""Runs the firewall example, and reads and writes its capture files."""
import struct

FIREWALL = "softdpu_flow_firewall"


def write_capture(path, frames):
    path.write_bytes(struct.pack("IHH8xII", 0xa1b2c3d4, 2, 4, 65535, 1) +
                     b"".join(struct.pack("8xII", len(each), len(each)) + each for each in frames))


def read_capture(path):
    rest, frames = path.read_bytes()[24:], []
    while len(rest) >= 16 and len(rest) >= (end := 16 + struct.unpack_from("8xI", rest)[0]):
        frames.append(rest[16:end])
        rest = rest[end:]
    return frames


def start_firewall(start, ports, *rules, prefix=()):
    firewall = start(*prefix, FIREWALL, *rules, env={"SOFTDPU_PORTS": ports})
    assert [firewall.line() for _ in range(len(rules) + 1)] == ["ok"] * len(rules) + ["ready"]
    return firewall


def ask(firewall, command):
    firewall.process.stdin.write(command.encode() + b"\n")
    return firewall.line()


def finish(firewall):
    firewall.process.stdin.close()
    summary = firewall.line()
    assert firewall.process.wait(20) == 0, firewall.errors()
    return summary
