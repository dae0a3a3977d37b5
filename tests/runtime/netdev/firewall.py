# SPDX-License-Identifier: Apache-2.0
"""Runs the firewall example, and reads and writes its capture files."""
import struct

FIREWALL = "softdpu_flow_firewall"
QUIET_IPV6 = "for f in /proc/sys/net/ipv6/conf/default/disable_ipv6; do [ ! -e $f ] || echo 1 >$f; done"


def write_capture(path, frames):
    path.write_bytes(struct.pack("IHH8xII", 0xa1b2c3d4, 2, 4, 65535, 1) +
                     b"".join(struct.pack("8xII", len(each), len(each)) + each for each in frames))


def read_capture(path):
    data, start, frames = path.read_bytes(), 24 + 16, []
    while len(data) >= start and len(data) >= (end := start + struct.unpack_from("I", data, start - 8)[0]):
        frames.append(data[start:end])
        start = end + 16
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
