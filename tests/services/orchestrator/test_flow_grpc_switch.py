# SPDX-License-Identifier: Apache-2.0
"""doca_flow_grpc as a switch, with connection tracking and mirrors. Port 0 is the wire, and 1 to 3 are representors."""
from socket import IPPROTO_TCP, IPPROTO_UDP, htonl, htons

import pytest
from flow_rig import (ALREADY_EXIST, BAD_STATE, DROP, ETHER, FULL, IN_USE, INVALID_VALUE, NOT_FOUND, NOT_SUPPORTED,
                      ONES, OUT, Server, address, packet, to_ip, ttl)
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.vxlan import VXLAN

import doca_flow_pb2 as pb
import softdpu_flow_rules_pb2 as own
from machines import eventually

CT_QUEUE = 2
BOTH = own.CT_ENTRY_DIR_ORIGIN | own.CT_ENTRY_DIR_REPLY
TRACKING = {"nb_arm_queues": 1, "nb_arm_sessions": [2, 1], "flags": own.CT_FLAG_MANAGED,
            "direction": [{"zone_match_mask": {"u32": [0xff]}, "meta_modify_mask": {"u32": [0, 0xff]}}]}
BACK = ETHER / IP(src="10.0.0.1", dst="10.9.9.9") / UDP(sport=6, dport=5) / b"payload"


@pytest.fixture
def server(start, tmp_path):
    with Server(start, tmp_path, "-a", "03:00.0,representor=vf[0-2],dv_flow_en=2", "--", ports=4) as server:
        yield server


@pytest.fixture
def flow(server):
    return server.begin("switch,hws", ct_cfg=TRACKING, queue_depth=2)


def to_port(number):
    return {"type": pb.FWD_PORT, "port_id": number}


def test_a_switch_forwards_between_the_wire_and_representors(flow):
    assert flow.call("PortSwitchGet").switch_port_id == 0
    # A representor stands for its switch.
    pipe = flow.pipe(to_port(0xffff), port_id=2, match={"parser_meta": {"port_meta": ONES}},
                     match_mask={"parser_meta": {"port_meta": ONES}})
    for into, out in (0, 1), (1, 3), (3, 0):
        entry = flow.add(pipe, match={"parser_meta": {"port_meta": into}}, fwd=to_port(out))
        assert flow.call("EntriesProcess", port_id=into).entries_process_res.entries_ids == [entry]
        assert [each.ttl for each in flow.send(packet(ttl=9 + into), into=into, out=out)] == [9 + into]
    flow.call("PortStop", port_id=2)
    assert flow.call("PipeDump", pipe_id=pipe).pipe_dump == flow.call("PortPipesDump").port_pipes_dump
    flow.call("PortStop", port_id=0)
    flow.refused(NOT_FOUND, "no pipe", "PipeDump", pipe_id=pipe)
    assert not flow.ask("PipeCreate", cfg={"port_id": 1}).success


def test_ports_are_numbered_as_dpdk_does(start, tmp_path):
    flags = "-a", "03:00.1,representor=[1,0]", "-a", "03:00.0,representor=sf0", "-a", "03:00.1,vf[1-9]", "--"
    with Server(start, tmp_path, *flags, ports=7) as flow:
        flow.call("Init", queues=1, mode_args="vnf")
        for port, name in (1, "pf1vf0"), (2, "pf1vf1"), (4, "pf0sf0"), (5, "pf1vf2"), (6, "pf1vf3"):
            flow.refused(INVALID_VALUE, f"{name} is a representor", "PortStart", port_id=port)
        flow.call("Destroy")
        flow.call("Init", queues=1, mode_args="switch")
        flow.refused(BAD_STATE, "03:00.0 first", "PortStart", port_id=4)
        for port in 3, 4:
            flow.call("PortStart", port_id=port)
        assert flow.call("PortSwitchGet").switch_port_id == 3


def tuple4(source="10.9.9.9", **more):
    return {"ip4": {"src_ip": address(source), "dst_ip": address("10.0.0.1"), "next_proto": IPPROTO_UDP, "zone": 7,
                    "l4_port": {"src_port": htons(5), "dst_port": htons(6)}, **more}}


@pytest.fixture
def tracker(flow):
    """All packets are in zone 7, and leave by port 1. A connection's meta becomes the last byte of the source MAC."""
    copy = {"type": pb.ACTION_COPY, "field_op": {"src": {"field_string": "meta.data", "bit_offset": 64}, "width": 8,
                                                 "dst": {"field_string": "outer.eth.src_mac"}}}
    known = flow.pipe(root=False, action_descs=[{"desc_array": [copy]}])
    pipe = flow.pipe({"type": pb.FWD_PIPE, "next_pipe_id": known}, OUT, root=False, attr={"type": pb.PIPE_CT})
    flow.add(known)
    flow.lead_to(pipe, actions=[{"meta": {"u32": [7]}}])
    return {"pipe_id": pipe, "pipe_queue_id": CT_QUEUE}


def marks(flow, *packets):
    """1 is a miss."""
    return [int(each.src[-2:], 16) for each in flow.send(*packets)]


def test_a_connection_s_life(flow, tracker):
    assert marks(flow, packet(), BACK) == [1, 1]
    flags = BOTH | own.CT_ENTRY_COUNTER_ORIGIN | own.CT_ENTRY_COUNTER_REPLY
    entry = flow.call("CtAddEntry", **tracker, flags=flags, match_origin=tuple4(), meta_origin=20,
                      meta_reply=30).ct_add_entry_response.entry_id
    flow.call("CtAddEntry", **tracker, flags=BOTH, match_origin=tuple4(zone=8, dst_ip=address("10.0.0.2")))
    assert marks(flow, packet(), BACK, BACK, packet("10.0.0.2")) == [20, 30, 30, 1]
    assert [each.total_pkts for each in flow.call("QueryEntry", entry_id=entry).query_results] == [1, 2]
    reverse = tuple4("10.0.0.1", dst_ip=address("10.9.9.9"), l4_port={"src_port": htons(6), "dst_port": htons(5)})
    assert flow.call("CtGetEntry", **tracker, entry_id=entry).ct_get_entry_response == pb.DocaFlowCtGetEntryResponse(
        match_origin=tuple4(), match_reply=reverse, entry_flags=flags)
    flow.call("CtUpdateEntry", **tracker, entry_id=entry, flags=own.CT_ENTRY_DIR_REPLY, meta_reply=31)
    assert marks(flow, packet(), BACK) == [20, 31]
    flow.call("CtRmEntry", **tracker, entry_id=entry)
    assert marks(flow, packet(), BACK) == [1, 1]
    assert list(flow.call("EntriesProcess", pipe_queue=CT_QUEUE).entries_process_res.entries_ids).count(entry) == 3
    flow.refused(NOT_FOUND, "no entry", "CtGetEntry", **tracker, entry_id=entry)


def test_connections_in_ipv6_in_batches_and_aging(flow, tracker):
    six = {"ip6": {"src_ip": [htonl(0xfd000000), 0, 0, htonl(1)], "dst_ip": [htonl(0xfd000000), 0, 0, htonl(2)],
                   "zone": 7, "next_proto": IPPROTO_TCP, "l4_port": {"src_port": htons(5), "dst_port": htons(6)}}}
    lasting, brief = flow.call("AddEntries", entries=[{
        "connection": {**tracker, "flags": BOTH | own.CT_ENTRY_IPV6, "match_origin": six, "meta_reply": 40},
        "columns": [{"field": "match_origin.ip6.dst_ip.3", "values": [htonl(3), htonl(2)]},
                    {"field": "timeout_s", "values": [1000, 1]}]}]).entry_ids
    packets = [ETHER / IPv6(src=f"fd00::{n}", dst="fd00::1") / TCP(sport=6, dport=5) / b"text" for n in (2, 3, 4)]
    assert marks(flow, *packets) == [40, 40, 1]
    got = flow.call("CtGetEntry", **tracker, entry_id=brief).ct_get_entry_response
    assert (got.match_origin, got.entry_flags) == (pb.DocaFlowCtMatch(**six), BOTH | own.CT_ENTRY_IPV6)
    assert eventually(lambda: flow.call("AgingHandle", queue=CT_QUEUE).handle_aging_res.entries) == [brief]
    flow.call("RemoveEntries", entry_ids=[brief])
    assert marks(flow, *packets) == [1, 40, 1]
    flow.call("PipeDestroy", pipe_id=tracker["pipe_id"])
    flow.refused(NOT_FOUND, "no entry", "QueryEntry", entry_id=lasting)


def test_a_refused_connection_takes_no_room(flow, tracker):
    for _ in range(4):
        flow.refused(INVALID_VALUE, "TCP or UDP", "CtAddEntry", **tracker, flags=BOTH,
                     match_origin=tuple4(next_proto=1))
    flow.refused(INVALID_VALUE, "DIR_ORIGIN", "CtAddEntry", **tracker, match_origin=tuple4())
    flow.refused(INVALID_VALUE, "no bit above", "CtAddEntry", **tracker, flags=256)
    flow.refused(INVALID_VALUE, "are 2 to 2", "CtAddEntry", pipe_id=tracker["pipe_id"], flags=BOTH)
    reply = flow.ask("AddEntries", entries=[
        {"connection": {**tracker, "flags": BOTH, "match_origin": tuple4(zone=zone)}} for zone in (1, 1, 2, 3, 4)])
    assert reply.results == [0, ALREADY_EXIST, 0, 0, FULL]
    flow.refused(INVALID_VALUE, "call CtUpdateEntry", "PipeUpdateEntry", pipe_id=tracker["pipe_id"],
                 entry_id=reply.entry_ids[0])
    flow.refused(NOT_SUPPORTED, "actions in a connection", "PipeCreate",
                 cfg={"attr": {"type": pb.PIPE_CT}, "actions": [ttl(1)]})


def test_init_that_fails_for_its_tracking_can_be_repeated(server):
    config = {"queues": 1, "mode_args": "switch"}
    server.refused(NOT_SUPPORTED, "MANAGED", "Init", **config, ct_cfg={**TRACKING, "flags": 0})
    server.refused(INVALID_VALUE, "0 connections", "Init", **config, ct_cfg={**TRACKING, "nb_arm_sessions": []})
    for _ in range(2):
        assert not server.call("Init", **config, ct_cfg=TRACKING).message
        assert not server.call("Destroy").message


def mirror(number, *targets, **more):
    return {"type": pb.SHARED_RESOURCE_MIRROR, "id": number, "cfg": {"mirror_cfg": {"target": targets, **more}}}


def test_a_mirror_copies_packets_after_their_actions(flow):
    tunnel = {"outer": {"eth": {"src_mac": 2, "dst_mac": (1 << 48) - 1}, "l3_type": 1,
                        "ip4": {"src_ip": 1, "dst_ip": 2, "ttl": 255}},
              "tun": {"type": pb.TUN_VXLAN, "vxlan": {"vxlan_tun_id": htonl(77 << 8)}}}
    flow.call("SharedResourceCfg", **mirror(1, {"fwd": to_port(2), "encap_exist": True, "encap": tunnel},
                                            {"fwd": to_port(3)}))
    flow.call("SharedResourcesBind", type=pb.SHARED_RESOURCE_MIRROR, resource_arr=[1], port_id=0)
    pipe = flow.pipe(miss=OUT, match=to_ip(ONES), actions=[ttl(9)], monitor={"shared_mirror_id": 1})
    entry = flow.add(pipe, match=to_ip("10.0.0.1"))
    assert flow.call("EntriesProcess").entries_process_res.entries_ids == [entry]
    missed, original = flow.send(packet("10.0.0.2"), packet())
    assert (missed.ttl, original.ttl) == (64, 9) and flow.receive(3) == [original]
    [wrapped] = flow.receive(2)
    assert (wrapped.ttl, wrapped[VXLAN].vni, bytes(wrapped[VXLAN].payload)) == (255, 77, bytes(original))


def test_entries_choose_and_change_their_mirrors(flow, run):
    def pipes():
        return run("softdpu", "flow", "graph", "--format", "json").stdout.count("mirror 1")
    onward = flow.pipe(root=False, actions=[ttl(5)])
    flow.add(onward)
    flow.call("SharedResourceCfg", **mirror(1, {"fwd": to_port(2)}))
    flow.call("SharedResourceCfg", **mirror(2, {"fwd": to_port(3)}, fwd=to_port(0)))
    pipe = flow.pipe(None, match=to_ip(ONES), monitor={"shared_mirror_id": ONES})
    entries = flow.call("AddEntries", entries=[
        {"basic": {"pipe_id": pipe, "match": to_ip(f"10.0.0.{n}"), "monitor": {"shared_mirror_id": number},
                   "fwd": {"type": pb.FWD_PIPE, "next_pipe_id": onward}}}
        for n, number in enumerate([0, 1, 1])]).entry_ids
    assert pipes() == 1
    assert [each.ttl for each in flow.send(packet("10.0.0.0"), packet())] == [5, 5]
    assert [(each.ttl, each[IP].dst) for each in flow.receive(2)] == [(64, "10.0.0.1")]
    flow.refused(IN_USE, "cannot change", "SharedResourceCfg", **mirror(1, {"fwd": DROP}))

    flow.call("PipeUpdateEntry", pipe_id=pipe, entry_id=entries[1], fwd=OUT)
    assert flow.send(packet()) == flow.receive(2) and pipes() == 2
    assert not flow.call("PipeUpdateEntry", pipe_id=pipe, entry_id=entries[1], monitor={"shared_mirror_id": 2},
                         flags=pb.WAIT_FOR_BATCH).message
    assert flow.send(packet(), out=0) == flow.receive(3) and pipes() == 1
    assert not flow.call("RemoveEntries", entry_ids=entries[::2]).message and pipes() == 0
    flow.call("PipeDestroy", pipe_id=onward)
    flow.call("SharedResourceCfg", **mirror(1, {"fwd": DROP}))


@pytest.mark.parametrize("end", ["PipeDestroy", "PortPipesFlush"])
def test_mirrors_refuse_mistakes_and_end_with_their_pipes(flow, end):
    for number, targets, text in ((0, [{"fwd": OUT}], "above 0"), (4, [], "below"), (1, [], "no target"),
                                  (1, [{}], "fwd")):
        flow.refused(INVALID_VALUE, text, "SharedResourceCfg", **mirror(number, *targets))
    flow.refused(INVALID_VALUE, "1 is not configured", "PipeCreate", cfg={"monitor": {"shared_mirror_id": 1}})
    flow.call("SharedResourceCfg", **mirror(1, {"fwd": to_port(9)}))
    pipe = flow.pipe(None, monitor={"shared_mirror_id": 1})
    flow.refused(INVALID_VALUE, "no such port", "PipeAddEntry", pipe_id=pipe, fwd=OUT)
    flow.call("SharedResourceCfg", **mirror(1, {"fwd": to_port(2)}))
    flow.refused(INVALID_VALUE, "has a fwd for the packet", "PipeAddEntry", pipe_id=pipe)
    flow.refused(INVALID_VALUE, "its pipe none", "PipeAddEntry", pipe_id=flow.pipe(root=False),
                 monitor={"shared_mirror_id": 1})
    flow.add(pipe, fwd=OUT)
    flow.call("EntriesProcess")
    assert not flow.call(end, **({"pipe_id": pipe} if end == "PipeDestroy" else {})).message
    flow.call("SharedResourceCfg", **mirror(1, {"fwd": DROP}))
