# SPDX-License-Identifier: Apache-2.0
"""doca_flow_grpc in VNF mode. Packets enter port 0 and leave port 1, except between the two machines."""
import random
import sys
from socket import htonl, htons

import grpc
import pytest
from flow_rig import (BAD_STATE, COUNTED, DROP, ETHER, IN_USE, INVALID_VALUE, METHODS, NOT_FOUND, NOT_SUPPORTED, ONES,
                      OUT, Server, mac, packet, to_ip, ttl)
from grpc_rig import children, exists, free_port, write_config
from scapy.layers.inet import GRE, IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q
from scapy.layers.vxlan import VXLAN

import doca_flow_pb2 as pb
from machines import dpu_and_host, eventually


@pytest.fixture
def flow(start, tmp_path):
    with Server(start, tmp_path) as server:
        yield server.begin()


def test_an_entry_s_life(flow):
    pipe = flow.pipe(attr={"name": "mine", "miss_counter": True}, match=to_ip(ONES), monitor=COUNTED, miss=DROP,
                     actions=[ttl(1), ttl(ONES)])
    first = flow.add(pipe, match=to_ip("10.0.0.1"), actions=ttl(7, action_idx=1), pipe_queue=1, flags=pb.WAIT_FOR_BATCH)
    assert flow.call("PipeEntryGetStatus", entry_id=first).status == pb.ENTRY_STATUS_IN_PROCESS
    second = flow.add(pipe, match=to_ip("10.0.0.2"), pipe_queue=1)
    assert flow.call("EntriesProcess", pipe_queue=1).entries_process_res == pb.EntriesProcessRes(
        entries_ids=[first, second], status=[pb.ENTRY_STATUS_SUCCESS] * 2, pipe_queue=[1, 1])
    assert [each.ttl for each in flow.send(packet("10.0.0.3"), packet("10.0.0.2"), packet())] == [1, 7]
    assert flow.call("QueryEntry", entry_id=first).query_stats == pb.DocaFlowQuery(total_pkts=1, total_bytes=49)
    assert flow.call("QueryPipeMiss", pipe_id=pipe).query_stats.total_pkts == 1
    assert "mine" in flow.call("PipeDump", pipe_id=pipe).pipe_dump == flow.call("PortPipesDump").port_pipes_dump
    flow.call("PipeUpdateEntry", pipe_id=pipe, entry_id=first, actions=ttl(8, action_idx=1))
    flow.call("PipeRmEntry", entry_id=second)
    assert [each.ttl for each in flow.send(packet("10.0.0.2"), packet())] == [8]
    assert flow.call("EntriesProcess").entries_process_res.entries_ids == [first, second]


def test_control_lpm_hash_and_ordered_list_pipes(flow):
    to_ttl = {"dst": {"field_string": "outer.ipv4.ttl"}, "width": 8}
    descs = {"desc_array": [{"type": pb.ACTION_ADD, "field_op": to_ttl}]}
    steps = {"elements": [{"monitor": COUNTED}, {"actions": ttl(3)}, {"action_descs": descs}], "types": [2, 0, 1]}
    listed = flow.pipe(root=False, attr={"type": pb.PIPE_ORDERED_LIST, "nb_flows": 4}, ordered_lists=[steps])
    in_list = flow.add(listed, "OrderedList", idx=2, ordered_list=steps)
    hashed = flow.pipe(root=False, attr={"type": pb.PIPE_HASH, "nb_flows": 1}, match_mask=to_ip(ONES),
                       actions=[ttl(ONES)])
    flow.add(hashed, "Hash", actions=ttl(11))
    lpm = flow.pipe(None, root=False, attr={"type": pb.PIPE_LPM}, match=to_ip(ONES))
    prefix = flow.add(lpm, "Lpm", match=to_ip("10.1.0.0"), match_mask=to_ip("255.255.0.0"), fwd=DROP)
    flow.add(lpm, "Lpm", match=to_ip("10.0.0.0"), match_mask=to_ip("255.0.0.0"),
             fwd={"type": pb.FWD_ORDERED_LIST_PIPE, "ordered_list_pipe": listed, "idx": 2})
    control = flow.pipe(None, attr={"type": pb.PIPE_CONTROL})
    flow.add(control, "Control", priority=1, fwd={"type": pb.FWD_PIPE, "next_pipe_id": lpm})
    flow.add(control, "Control", match=to_ip("10.1.1.1"), fwd={"type": pb.FWD_PIPE, "next_pipe_id": hashed})
    assert [each.ttl for each in flow.send(packet("10.1.0.1"), packet("10.2.0.1"))] == [67]
    assert len(flow.call("EntriesProcess").entries_process_res.entries_ids) == 6
    assert flow.count(in_list) == 1 and flow.send(packet("10.1.1.1"))[0].ttl == 11
    flow.call("PipeLpmUpdateEntry", pipe_id=lpm, entry_id=prefix, fwd=OUT)
    assert flow.send(packet("10.1.0.1"))[0].ttl == 64


def test_fields_that_changed_between_the_versions(flow):
    last = flow.pipe(root=False, miss=DROP, match={"meta": {"pkt_meta": 0x100}},
                     match_mask={"meta": {"pkt_meta": 0xff00}},
                     actions=[{"pop": True, "outer": {"eth": {"dst_mac": mac("02:01:02:03:04:05")}, "l3_type": 2,
                                                      "ip6": {"dscp_ecn": 40}}}])
    flow.add(last)
    six = {"l3_type": 2, "ip6": {"dst_ip": [htonl(0xfd000000), 0, 0, htonl(1)]}, "l4_type_ext": pb.L4_TYPE_EXT_TCP,
           "tcp": {"l4_port": {"dst_port": htons(80)}}}
    flow.lead_to(last, miss=DROP, actions=[{"meta": {"pkt_meta": 0x123}}],
                 match={"parser_meta": {"outer_l2_type": pb.META_LAYER2_SINGLE_VLAN}, "outer": six})
    inner = IPv6(src="fd00::2", dst="fd00::1") / TCP(dport=80) / b"payload"
    [left] = flow.send(ETHER / inner, ETHER / Dot1Q() / Dot1Q() / inner, ETHER / Dot1Q() / inner)
    assert (left.dst, left.tc, Dot1Q in left) == ("02:01:02:03:04:05", 40, False)


def test_tunnels(flow):
    outer = {"eth": {"src_mac": 2, "dst_mac": 4}, "l3_type": 1, "ip4": {"src_ip": 1, "dst_ip": 2, "ttl": 9}}

    def vxlan(word):
        return {"type": pb.TUN_VXLAN, "vxlan": {"vxlan_tun_id": word}}
    wrap = flow.pipe(root=False, actions=[{"encap_exist": True, "encap": {"outer": outer, "tun": vxlan(ONES)}}])
    flow.add(wrap, actions={"encap": {"tun": vxlan(htonl(0x123456 << 8))}})
    control = flow.pipe(None, attr={"type": pb.PIPE_CONTROL})
    flow.add(control, "Control", priority=1, fwd={"type": pb.FWD_PIPE, "next_pipe_id": wrap})
    flow.add(control, "Control", match={"tun": vxlan(htonl(77 << 8))}, fwd=OUT,
             actions={"decap": True, "push_exist": True, "push": {"vlan": {"tci": htons(5)}}})
    flow.add(control, "Control", match={"tun": {"type": pb.TUN_GRE, "gre": {"protocol": htons(0x800)}}}, fwd=OUT,
             actions={"decap": True, "outer": {"eth": {"src_mac": 6, "dst_mac": 8}, "l3_type": 1}})
    [wrapped] = flow.send(packet())
    assert wrapped[VXLAN].vni == 0x123456 and wrapped[VXLAN][IP].dst == "10.0.0.1"
    [bare] = flow.send(ETHER / IP() / UDP(dport=4789) / VXLAN(flags=8, vni=77) / packet())
    assert (bare.vlan, bare[IP].dst, VXLAN in bare) == (5, "10.0.0.1", False)
    [bare] = flow.send(ETHER / IP() / GRE() / packet()[IP])
    assert (bare.src, bare[IP].dst, GRE in bare) == ("06:00:00:00:00:00", "10.0.0.1", False)


@pytest.mark.parametrize("per_entry", [True, False])
def test_shared_meters_counters_and_colours(flow, per_entry):
    flow.call("SharedResourceCfg", type=pb.SHARED_RESOURCE_METER, id=1,
              cfg={"meter_cfg": {"limit_type": pb.METER_LIMIT_TYPE_PACKETS, "cir": 1, "cbs": 2}})
    flow.call("SharedResourceCfg", type=pb.SHARED_RESOURCE_COUNT, id=2)
    flow.call("SharedResourcesBind", type=pb.SHARED_RESOURCE_METER, resource_arr=[1], port_id=0)
    flow.call("SharedResourcesBind", type=pb.SHARED_RESOURCE_COUNT, resource_arr=[2])
    by_color = flow.pipe(root=False, miss=OUT, actions=[ttl(ONES)],
                         match={"parser_meta": {"meter_color": -1 if per_entry else pb.METER_COLOR_RED}})
    red = {"parser_meta": {"meter_color": pb.METER_COLOR_RED}}
    flow.add(by_color, actions=ttl(1), match=red if per_entry else None)
    if per_entry:
        flow.add(by_color, actions=ttl(2), match={"parser_meta": {"meter_color": pb.METER_COLOR_GREEN}})
    shared = pb.DocaFlowresourceTypeShared
    flow.lead_to(by_color, monitor={"meter_type": shared, "shared_params": {"shared_meter_id": 1},
                                    "counter_type": shared, "shared_counter": {"shared_counter_id": 2}})
    ttls = [each.ttl for each in flow.send(*[packet()] * 20)]
    assert ttls[0] == (2 if per_entry else 64) and ttls.count(1) >= 10
    [counted] = flow.call("SharedResourcesQuery", type=pb.SHARED_RESOURCE_COUNT, res_array=[2]).query_results
    assert counted.total_pkts == 20


def test_aging_and_the_small_calls(flow):
    pipe = flow.pipe(match=to_ip(ONES), monitor={"aging_enabled": True})
    brief, _ = (flow.add(pipe, match=to_ip(seconds), monitor={"aging": seconds}) for seconds in (1, 1000))
    flow.call("EntriesProcess")
    assert eventually(lambda: flow.call("AgingHandle").handle_aging_res.entries) == [brief]
    assert flow.call("PortPrivData", port_id=1).priv_data == bytes(8)
    parts = {"label": 1234, "traffic_class": 5, "ttl": 6, "bottom_of_stack": True}
    word = flow.call("MplsLabelEncode", **parts).mpls
    assert word.label == htonl(1234 << 12 | 5 << 9 | 1 << 8 | 6)
    decoded = flow.call("MplsLabelDecode", mpls=word).mpls_label_decode_response
    assert decoded == pb.DocaFlowMplsLabelDecodeResponse(**parts)
    flow.call("ParserGeneveOptCreate", tlv_list=[{"match_on_class_mode": 1, "option_class": 1, "option_len": 1}])
    flow.call("ParserGeneveOptDestroy")
    flow.refused(NOT_FOUND, "no Geneve parser", "ParserGeneveOptDestroy")
    flow.call("GetTarget")
    flow.call("SharedResourceCfg", type=pb.SHARED_RESOURCE_RSS, id=1, cfg={"rss_cfg": {"queues_array": [1]}})
    flow.call("SharedResourcesBind", type=pb.SHARED_RESOURCE_RSS, resource_arr=[1])
    for fwd, text in (({"type": pb.FWD_RSS, "shared_rss_id": 1}, "queues 1"), ({"type": pb.FWD_TARGET}, "kernel"),
                      ({"type": pb.FWD_RSS, "rss_queues": [0, 1], "rss_outer_flags": pb.RSS_IPv4}, "queues 0,1")):
        other = flow.pipe(fwd, root=False)
        flow.add(other)
        assert text in flow.call("PipeDump", pipe_id=other).pipe_dump


@pytest.mark.parametrize("end", ["PipeDestroy", "PortPipesFlush", "PortStop", "Destroy"])
def test_stale_and_invented_handles_are_refused(flow, end):
    pipe = flow.pipe(monitor=COUNTED)
    entry = flow.add(pipe)
    flow.refused(NOT_FOUND, "no pipe with the id", "PipeAddEntry", pipe_id=entry)
    flow.refused(NOT_FOUND, "no entry with the id 1;", "QueryEntry", entry_id=1)
    flow.refused(NOT_FOUND, "no port with the id 7", "PortPair", pair_port_id=7)
    flow.call(end, **({"pipe_id": pipe} if end == "PipeDestroy" else {}))
    flow.refused(NOT_FOUND, "no pipe", "PipeDump", pipe_id=pipe)
    flow.refused(NOT_FOUND, "no entry", "PipeRmEntry", entry_id=entry)
    if end == "Destroy":
        flow.call("Init", queues=1, mode_args="vnf")
        flow.call("PortStart")


def test_bad_requests_get_a_clear_reply(flow):
    inner = flow.pipe(root=False)
    entry = flow.lead_to(inner)
    flow.refused(IN_USE, "leads to it", "PipeDestroy", pipe_id=inner)
    flow.refused(INVALID_VALUE, "another pipe", "PipeUpdateEntry", pipe_id=inner, entry_id=entry)
    flow.refused(INVALID_VALUE, "ttl is 256, and the most is 255", "PipeCreate", cfg={"actions": [ttl(256)]})
    flow.refused(INVALID_VALUE, "has 3 words", "PipeCreate", cfg={"match": {"outer": {"ip6": {"src_ip": [1, 2, 3]}}}})
    flow.refused(INVALID_VALUE, "fwd.type is 99", "PipeCreate", fwd={"type": 99})
    flow.refused(INVALID_VALUE, "queue", "PipeAddEntry", pipe_id=inner, pipe_queue=2)
    flow.refused(INVALID_VALUE, "no device 50", "PortStart", port_id=50)
    flow.refused(BAD_STATE, "there is no switch", "PortSwitchGet")
    flow.refused(BAD_STATE, "connection tracking is off", "PipeCreate", cfg={"attr": {"type": pb.PIPE_CT}}, fwd=DROP)
    flow.refused(NOT_SUPPORTED, "crypto resources", "SharedResourceCfg", type=3)
    with pytest.raises(grpc.RpcError, match="larger than max"):
        flow.ask("Init", mode_args="x" * (1 << 21))
    flow.add(inner)
    assert len(flow.send(packet())) == 1


def test_random_requests_are_all_answered(flow):
    draw = random.Random(1)
    handles = {"pipe": [0], "entry": [0]}

    def value(field):
        if field.message_type:
            return fields_of(field.message_type)
        if field.type == field.TYPE_STRING:
            return draw.choice(["", "1", "outer.ipv4.ttl", "vnf"])
        if kind := next((kind for kind in handles if field.name.endswith((kind + "_id", "list_" + kind))), None):
            return draw.choice(handles[kind])
        if field.type in (field.TYPE_ENUM, field.TYPE_BOOL):
            return draw.choice([0, 1, 1, 2, 5, 6]) % (2 if field.type == field.TYPE_BOOL else 9)
        return draw.choice([0, 0, 1, 1, 2, ONES])

    def fields_of(message):
        return {field.name: [value(field) for _ in range(draw.randrange(5))] if field.label == field.LABEL_REPEATED
                else value(field) for field in message.fields if draw.random() < 0.3 or field.name == "pipe_id"}
    names = [name for name in METHODS if not name.endswith(("Server", "FlowDestroy", "Stop", "Flush"))]
    handles["pipe"] += [flow.pipe(root=False, attr={"type": kind}) for kind in (pb.PIPE_BASIC, pb.PIPE_CONTROL) * 3]
    successes = 0
    for name in draw.choices(names + ["DocaFlowPipeCreate", "DocaFlowPipeAddEntry"] * 8, k=4000):
        reply = flow.ask(name, **fields_of(METHODS[name].input_type))
        assert reply.success == (reply.result == 0) and (reply.success or reply.message)
        successes += reply.success
        for kind, made in ("pipe", reply.pipe_id), ("entry", reply.entry_id):
            handles[kind] += [made] if made else []
    assert successes > 400 and len(handles["entry"]) > 10


WITH_ENV = ("sh", "-ec", 'eval "$(softdpu env)"; exec "$@"', "sh")
RECEIVER = """from socket import *
from select import select
sockets = [socket(AF_INET, SOCK_DGRAM) for _ in range(2)]
for each, port in zip(sockets, (53, 54)): each.bind(('', port))
print('bound', flush=True)
while ready := select(sockets, [], [], 20)[0]: print(ready[0].recv(9).decode(), flush=True)"""
SENDER = """from socket import *
for port in 53, 53, 53, 54: socket(AF_INET, SOCK_DGRAM).sendto(b'%d' % port, ('198.51.100.2', port))"""


@pytest.mark.parametrize("line, count", [
    ("-a auxiliary:mlx5_core.sf.2,dv_flow_en=2 -a auxiliary:mlx5_core.sf.3,dv_flow_en=2 -- -l 60", 2),
    ("-l 0-1 --file-prefix second -c0x3 --socket-mem=64 --in-memory --allow=0000:03:00.1 --", 1),
    ("-b 03:00.0 --", 9), ("-a auxiliary:mlx5_core.sf.3 -a pci/03:00.0 -a aux/2 -l 60", 3), ("-j flags.json", 1),
    ("-a pci/03:00.0,pf0vf[0-1] -a 03:00.1 -a 03:00.0,representor=[1,2]", 5)])
def test_devices_and_dpdk_flags(start, tmp_path, line, count):
    (tmp_path / "flags.json").write_text('{"doca_dpdk_flags": {"devices": [{"device": "sf", "id": "2", "hws": true}]}}')
    server = start("doca_flow_grpc", *line.split(), "-g", f"127.0.0.1:{free_port()}", cwd=tmp_path,
                   env={"SOFTDPU_SIDE": "dpu"})
    assert server.line().endswith(f"with {count} devices")


@pytest.mark.parametrize("line, message", [
    ("-a auxiliary:mlx5_core.sf.99 --", "aux/2, aux/3"), ("-a , --", "no device ''"), ("-l --", "-l needs a value"),
    ("--nonsense --", "'--nonsense' is no flag of DPDK's"), ("-a 03:00.0,representor=99 --", "pf0vf0"),
    ("--vdev=net_null0 --", "SOFTDPU_PORTS")])
def test_bad_dpdk_flags_are_named(run, line, message):
    assert message in run("doca_flow_grpc", *line.split(), "-g", "127.0.0.1:0", status=2).stderr


def test_a_host_builds_a_firewall_on_its_dpu(run, start, source, tmp_path):
    dpu, host = dpu_and_host(run, start)
    config = write_config(tmp_path / "conf", {"doca_flow_grpc": "doca_flow_grpc"}, "192.0.2.1",
                          "allowed_peers = 192.0.2.2")
    daemon = start(*dpu.enter, "doca_grpc", "--config", config, env={"SOFTDPU_PORTS": "tap"})
    daemon.line()
    client = [*host.enter, "doca_grpc_client.py", "192.0.2.1"]
    uid = run(*client, "create", "doca_flow_grpc", "-a", "pci/03:00.0", "-a", "pci/03:00.1").stdout.strip()
    assert uid == "192.0.2.1:53000"
    [server] = children(*children(daemon.pid))
    firewall = start(*host.enter, *WITH_ENV, source / "examples/grpc/firewall.py", uid, "udp:53")
    assert firewall.line() == "ready"

    dpu.ip(f"link set sdpu0 netns {host.pid}", "address add 198.51.100.2/24 dev sdpu1")
    host.ip("address add 198.51.100.1/24 dev sdpu0", "link set sdpu0 up")
    receiver = start(*dpu.enter, sys.executable, "-Sc", RECEIVER)
    receiver.line()
    run(*host.enter, sys.executable, "-Sc", SENDER)
    assert receiver.line() == "54"
    firewall.process.stdin.write(b"\n")
    assert firewall.line().startswith("dropped udp:53 3, passed ")

    run(*client, "destroy", uid)
    assert not exists(server) and children(daemon.pid) == []
    assert "sdpu" not in run(*dpu.enter, "ip", "link").stdout + run(*host.enter, "ip", "link").stdout
