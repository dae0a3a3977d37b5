#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""The Python client of softdpu_bench_grpc, which gives it the address of a server whose port 0 is started."""
import statistics
import sys
import time
from typing import Any, Callable

import grpc  # type: ignore

import doca_flow_pb2 as pb  # type: ignore
import doca_flow_pb2_grpc  # type: ignore
import softdpu_flow_rules_pb2 as rules_pb  # type: ignore
import softdpu_flow_rules_pb2_grpc  # type: ignore

BATCH = 10_000
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
flow = doca_flow_pb2_grpc.DocaFlowStub(channel)
rules = softdpu_flow_rules_pb2_grpc.FlowRulesStub(channel)


def call(method: Any, request: Any) -> Any:
    reply = method(request, timeout=60)
    if not reply.success:
        sys.exit(reply.message)
    return reply


def set_tuple(match: Any, number: int) -> None:
    outer = match.outer
    outer.l3_type, outer.l4_type_ext = 1, pb.L4_TYPE_EXT_TCP
    addresses, ports = outer.ip4, outer.tcp.l4_port
    addresses.src_ip = addresses.dst_ip = number
    ports.src_port = ports.dst_port = number & 0xffff


def add_singly(pipe: int, numbers: list[int]) -> None:
    entry = pb.DocaFlowPipeAddEntryRequest(pipe_id=pipe)
    for count, number in enumerate(numbers, 1):
        set_tuple(entry.match, number)
        call(flow.DocaFlowPipeAddEntry, entry)
        if count % 128 == 0 or count == len(numbers):
            call(flow.DocaFlowEntriesProcess, pb.DocaFlowEntriesProcessRequest())


def add_messages(pipe: int, numbers: list[int]) -> None:
    batch = rules_pb.AddEntriesRequest()
    for number in numbers:
        entry = batch.entries.add().basic
        entry.pipe_id = pipe
        set_tuple(entry.match, number)
    call(rules.AddEntries, batch)


def add_columns(pipe: int, numbers: list[int]) -> None:
    batch = rules_pb.AddEntriesRequest()
    rows = batch.entries.add(basic={"pipe_id": pipe})
    set_tuple(rows.basic.match, 0)
    ports = [number & 0xffff for number in numbers]
    for side in "src", "dst":
        rows.columns.add(field=f"match.outer.ip4.{side}_ip", values=numbers)
        rows.columns.add(field=f"match.outer.tcp.l4_port.{side}_port", values=ports)
    call(rules.AddEntries, batch)


def rate(add: Callable[[int, list[int]], None], count: int) -> float:
    """Entries a second, as the median of filling five new pipes."""
    request = pb.DocaFlowPipeCreateRequest(cfg={"attr": {"nb_flows": count}}, fwd={"type": pb.FWD_DROP})
    set_tuple(request.cfg.match, 0xffffffff)
    numbers = [number * 2_654_435_761 & 0xffffffff for number in range(count)]
    rates = []
    for _ in range(5):
        pipe = call(flow.DocaFlowPipeCreate, request).pipe_id
        start = time.perf_counter()
        for first in range(0, count, BATCH):
            add(pipe, numbers[first:first + BATCH])
        rates.append(count / (time.perf_counter() - start))
        call(flow.DocaFlowPipeDestroy, pb.DocaFlowPipeDestroyRequest(pipe_id=pipe))
    return statistics.median(rates)


def main() -> None:
    single = rate(add_singly, 2000)
    print(f"Python, single calls: {single:.0f} a second")
    for name, add, count in ("messages", add_messages, 100_000), ("columns", add_columns, 1_000_000):
        batched = rate(add, count)
        print(f"Python, {count} entries as {name}: {batched:.0f} a second, {batched / single:.0f} times single calls")


if __name__ == "__main__":
    main()
