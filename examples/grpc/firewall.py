#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Makes a doca_flow_grpc server a firewall between its two ports. It passes all but the given IPv4 traffic.

    firewall.py 127.0.0.1:53000 udp:53 tcp:23

Each line of its input prints the counters. At the end of its input, it removes the firewall.
"""
import argparse
import socket
import sys
from pathlib import Path
from typing import Any

try:
    import grpc  # type: ignore

    import doca_flow_pb2 as pb  # type: ignore
    import doca_flow_pb2_grpc as pb_grpc  # type: ignore
except ImportError as missing:
    sys.exit(f'{missing}; install python3-grpcio, and run: eval "$(softdpu env)"')

PORTS = (0, 1)
IPV4 = 1
PROTOCOLS = {"tcp": pb.META_LAYER4_TCP, "udp": pb.META_LAYER4_UDP}
Rule = tuple[str, int]


class Flow:
    def __init__(self, address: str, tls: list[Path]) -> None:
        settings = [("grpc.enable_http_proxy", 0)]
        if tls:
            channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(*map(Path.read_bytes, tls)), settings)
        else:
            channel = grpc.insecure_channel(address, settings)
        self.stub = pb_grpc.DocaFlowStub(channel)

    def call(self, method: str, request: Any) -> Any:
        reply = getattr(self.stub, "DocaFlow" + method)(request, timeout=10)
        if not reply.success:
            sys.exit(f"{method} failed with code {reply.result}: {getattr(reply, 'message', '')}")
        return reply

    def add_pipe(self, port: int, fwd: Any, fwd_miss: Any = None, **config: Any) -> int:
        request = pb.DocaFlowPipeCreateRequest(cfg={"port_id": port, **config}, fwd=fwd, fwd_miss=fwd_miss)
        return int(self.call("PipeCreate", request).pipe_id)

    def add_entry(self, port: int, pipe: int, match: Any = None) -> int:
        entry = self.call("PipeAddEntry", pb.DocaFlowPipeAddEntryRequest(pipe_id=pipe, match=match)).entry_id
        self.call("EntriesProcess", pb.DocaFlowEntriesProcessRequest(port_id=port, max_processed_entries=1))
        return int(entry)

    def packets(self, entries: list[int]) -> int:
        return sum(self.call("QueryEntry", pb.DocaFlowQueryEntryRequest(entry_id=entry)).query_stats.total_pkts
                   for entry in entries)


def traffic(protocol: int, port: int) -> Any:
    """In a pipe, all ones leave a field to the entries. Header fields are in network byte order."""
    return pb.DocaFlowMatch(
        parser_meta={"outer_l3_type": pb.META_LAYER3_IPV4, "outer_l4_type": protocol},
        outer={"l3_type": IPV4, "l4_type_ext": pb.L4_TYPE_EXT_TRANSPORT, "transport": {"dst_port": socket.htons(port)}})


def build(flow: Flow, rules: list[Rule]) -> dict[str, list[int]]:
    """Gives the entries that count each kind of traffic."""
    for port in PORTS:
        flow.call("PortStart", pb.DocaFlowPortCfg(port_id=port, devargs=str(port)))
    flow.call("PortPair", pb.DocaFlowPortPairRequest(port_id=0, pair_port_id=1))
    counted = {"counter_type": pb.DocaFlowresourceTypeNonShared}
    entries: dict[str, list[int]] = {}
    for port in PORTS:
        onward = flow.add_pipe(port, {"type": pb.FWD_PORT, "port_id": 1 - port}, attr={"name": "pass"}, monitor=counted)
        root = flow.add_pipe(port, {"type": pb.FWD_DROP}, {"type": pb.FWD_PIPE, "next_pipe_id": onward},
                             attr={"name": "drop", "is_root": True}, match=traffic(-1, 0xffff), monitor=counted)
        for protocol, number in rules:
            entry = flow.add_entry(port, root, traffic(PROTOCOLS[protocol], number))
            entries.setdefault(f"dropped {protocol}:{number}", []).append(entry)
        # Last, so that nothing passes before the rules are there.
        entries.setdefault("passed", []).append(flow.add_entry(port, onward))
    return entries


def rule(text: str) -> Rule:
    protocol, _, port = text.lower().partition(":")
    if protocol not in PROTOCOLS or not 0 <= int(port) <= 65535:
        raise ValueError(text)
    return protocol, int(port)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", metavar="HOST:PORT")
    parser.add_argument("rules", nargs="*", type=rule, metavar="tcp:PORT|udp:PORT", help="a destination to drop")
    parser.add_argument("--tls", nargs=3, type=Path, default=[], metavar=("CA", "KEY", "CERTIFICATE"))
    options = parser.parse_args()
    flow = Flow(options.server, options.tls)
    counters = len(PORTS) * (len(options.rules) + 1)
    flow.call("Init", pb.DocaFlowCfg(queues=1, mode_args="vnf,hws", resource={"nb_counters": counters}))
    try:
        entries = build(flow, options.rules)
        print("ready", flush=True)
        for _ in sys.stdin:
            print(", ".join(f"{name} {flow.packets(each)}" for name, each in entries.items()), flush=True)
    finally:
        flow.call("Destroy", pb.DocaFlowEmptyRequest())


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except grpc.RpcError as error:
        sys.exit(f"the server did not answer: {error.details()}")
