#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Makes a doca_flow_grpc server pass packets from its port 0 to its port 1, except from the IPv4 networks in a file.

    blocklist.py 127.0.0.1:53000 networks.txt

The file has an address or a network, such as 192.0.2.0/24, on each line. A # begins a comment. The rules stay until the
server ends.
"""
import argparse
import socket
import sys
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any

try:
    import grpc  # type: ignore

    import doca_flow_pb2 as pb  # type: ignore
    import doca_flow_pb2_grpc as pb_grpc  # type: ignore
    import softdpu_flow_rules_pb2 as rules_pb  # type: ignore
    import softdpu_flow_rules_pb2_grpc as rules_grpc  # type: ignore
except ImportError as missing:
    sys.exit(f'{missing}; install python3-grpcio, and run: eval "$(softdpu env)"')

BATCH = 50_000
SOURCE = {"outer": {"l3_type": 1, "ip4": {"src_ip": 0xffffffff}}}


def read_networks(path: Path) -> list[IPv4Network]:
    networks = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        if text := line.partition("#")[0].strip():
            try:
                networks.append(IPv4Network(text))
            except ValueError as error:
                sys.exit(f"{path}:{number}: {error}")
    return networks


def call(method: Any, request: Any) -> Any:
    reply = method(request, timeout=60)
    if not reply.success:
        sys.exit(f"the server refused with code {reply.result}: {reply.message}")
    return reply


def block(rules: Any, pipe: int, networks: list[IPv4Network]) -> None:
    """One rule stands for them all, and two columns hold what differs."""
    request = rules_pb.AddEntriesRequest()
    rows = request.entries.add(acl={"pipe_id": pipe, "match": SOURCE, "match_mask": SOURCE})
    rows.columns.add(field="match.outer.ip4.src_ip", values=[socket.htonl(int(n.network_address)) for n in networks])
    rows.columns.add(field="match_mask.outer.ip4.src_ip", values=[socket.htonl(int(n.netmask)) for n in networks])
    call(rules.AddEntries, request)


def build(flow: Any, rules: Any, networks: list[IPv4Network]) -> None:
    for port in 0, 1:
        call(flow.DocaFlowPortStart, pb.DocaFlowPortCfg(port_id=port))
    call(flow.DocaFlowPortPair, pb.DocaFlowPortPairRequest(port_id=0, pair_port_id=1))
    acl = call(flow.DocaFlowPipeCreate, pb.DocaFlowPipeCreateRequest(
        cfg={"attr": {"name": "blocklist", "type": pb.PIPE_ACL, "nb_flows": len(networks)}, "match": SOURCE},
        fwd={"type": pb.FWD_DROP}, fwd_miss={"type": pb.FWD_PORT, "port_id": 1})).pipe_id
    for first in range(0, len(networks), BATCH):
        block(rules, acl, networks[first:first + BATCH])
    # An ACL pipe cannot be a root. The root comes last, so that nothing passes before the rules are there.
    root = call(flow.DocaFlowPipeCreate, pb.DocaFlowPipeCreateRequest(
        cfg={"attr": {"name": "all", "is_root": True}}, fwd={"type": pb.FWD_PIPE, "next_pipe_id": acl})).pipe_id
    call(rules.AddEntries, rules_pb.AddEntriesRequest(entries=[{"basic": {"pipe_id": root}}]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", metavar="HOST:PORT")
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    networks = read_networks(options.file)
    channel = grpc.insecure_channel(options.server, [("grpc.enable_http_proxy", 0)])
    flow = pb_grpc.DocaFlowStub(channel)
    call(flow.DocaFlowInit, pb.DocaFlowCfg(queues=1, mode_args="vnf,hws"))
    try:
        build(flow, rules_grpc.FlowRulesStub(channel), networks)
    except BaseException:
        flow.DocaFlowDestroy(pb.DocaFlowEmptyRequest(), timeout=60)
        raise
    print(f"blocking {len(networks)} networks")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(str(error))
    except grpc.RpcError as error:
        sys.exit(f"the server did not answer: {error.details()}")
