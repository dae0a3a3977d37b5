# SPDX-License-Identifier: Apache-2.0
"""softdpu flow graph and trace, on a switch with connection tracking, IPsec and a custom header."""
import json
import struct

import pytest

from machines import eventually


def ip_frame(protocol, payload):
    return bytes(12) + struct.pack("!HHHIBBHII", 0x800, 0x4500, 20 + len(payload), 0, 64, protocol, 0, 1, 2) + payload


FORGED_ESP = ip_frame(50, struct.pack("!II", 7, 1) + bytes(32))
CUSTOM = ip_frame(17, struct.pack("!6H", 1, 7777, 12, 0, 0xBEEF, 0))


@pytest.fixture
def gateway(start, build):
    started = start(build / "tests/bin/flow_inspected_gateway")
    assert started.line() == "ready"
    return started


def send(gateway, *frames):
    for frame in frames:
        gateway.process.stdin.write(f"{frame.hex()}\n".encode())
        assert gateway.line() == "done"


def test_the_graph_has_representors_connections_and_crypto(run, gateway):
    send(gateway, FORGED_ESP, CUSTOM)
    graph = json.loads(run("softdpu", "flow", "graph", "--format", "json").stdout)
    nodes = {node["lines"][0]: " | ".join(node["lines"]) for node in graph["nodes"]}
    assert "secure ingress" in nodes["pipe 'ESP'"] and "does decrypt" in nodes["pipe 'ESP'"]
    assert "0 directions of up to 100 connections" in nodes["pipe 'CT'"]
    assert "1 dropped: not_authentic" in nodes["wire, into port 0"]
    names = {node["id"]: node["lines"][0] for node in graph["nodes"]}
    edges = {(names[edge["from"]], edge["label"], edge["packets"], names[edge["to"]]) for edge in graph["edges"]}
    assert edges >= {("function, into port 1 (pf0vf0)", "", 0, "pipe 'ESP'"), ("pipe 'ESP'", "miss", 1, "pipe 'CT'"),
                     ("pipe 'CT'", "miss", 1, "function of port 1 (pf0vf0)")}


def test_the_trace_explains_a_syndrome_and_shows_a_sampler(start, gateway):
    trace = start("softdpu", "flow", "trace", "--count", 2)
    eventually(lambda: "tracing" in trace.errors())
    send(gateway, FORGED_ESP, CUSTOM)
    assert trace.process.wait(20) == 0
    text = trace.process.stdout.read().decode()
    for words in ("tunnel.esp.spi=7", "ipsec_syndrome=1: its ICV is wrong", "flex.sample[0]=0xbeef", "pipe 'CT': miss",
                  "to the function of port 1 (pf0vf0)"):
        assert words in text
