# SPDX-License-Identifier: Apache-2.0
"""softdpu flow graph and softdpu flow trace."""
import json
import re

import pytest

from machines import eventually


@pytest.fixture
def program(start, build):
    def start_program():
        started = start(build / "tests/bin/flow_inspected")
        assert started.line() == "ready"
        return started
    return start_program


def send(program, *ports):
    for port in ports:
        program.process.stdin.write(f"{port}\n".encode())
        assert program.line() == str(port)


def test_the_graph_has_the_pipes_and_their_hits(run, program):
    send(program(), 53, 53, 80)
    graph = json.loads(run("softdpu", "flow", "graph", "--format", "JSON").stdout)
    names = {node["id"]: node["lines"][0] for node in graph["nodes"]}
    odd = "pipe 'a\"]; <b>\\x0a'"
    assert {(names[edge["from"]], edge["label"], edge["packets"], names[edge["to"]]) for edge in graph["edges"]} == {
        ("wire, into port 0", "", 3, "pipe 'DNS'"),
        ("pipe 'DNS'", "hit", 2, odd), ("pipe 'DNS'", "miss", 1, "drop"),
        (odd, "hit", 2, "wire of port 0"), (odd, "miss", 0, "drop")}


@pytest.mark.parametrize("flags, first, statement", [
    ([], "digraph flow {", r'n\d+( -> n\d+)? \[label="[^"<>\]]*"(, style=dashed)?\];'),
    (["--format", "mermaid"], "flowchart LR", r'n\d+(\["([^"<>\]]|<br>)*"\]| -\.?->\|"[^"|]*"\| n\d+)'),
])
def test_a_name_stays_text_in_each_drawing(run, program, flags, first, statement):
    send(program(), 53)
    lines = run("softdpu", "flow", "graph", *flags).stdout.splitlines()
    statements = [line.strip() for line in lines if re.match(r" +n\d", line)]
    assert lines[0] == first and len(statements) == 10 and any("hit: 1" in line for line in statements)
    assert all(re.fullmatch(statement, line) for line in statements)


def test_the_trace_tells_each_packets_way_until_the_program_ends(start, program):
    traced = program()
    trace = start("softdpu", "flow", "trace")
    eventually(lambda: "tracing" in trace.errors())
    send(traced, 53, 80)
    traced.process.stdin.close()
    assert trace.process.wait(20) == 0
    lines = trace.process.stdout.read().decode().splitlines()
    expected = ["port 0 receives 42 bytes", "  pipe 'DNS': entry 0 [outer.udp.dst_port=53] -> pipe 'a",
                "entry 0 [any]; set outer.ipv4.ttl=9 -> port 0", "  to the wire of port 0",
                "outer.ipv4.src_ip=192.0.2.1", "  pipe 'DNS': miss -> drop", "  dropped: by a rule"]
    for words, line in zip(expected, lines, strict=True):
        assert words in line


def test_the_program_must_be_one(run, program):
    assert "no program uses Flow" in run("softdpu", "flow", "graph", status=1).stderr
    first, second = program(), program()
    assert f"{second.pid} 'flow_inspected'" in run("softdpu", "flow", "trace", status=1).stderr
    assert "DNS" in run("softdpu", "flow", "graph", "--pid", first.pid).stdout
