# SPDX-License-Identifier: Apache-2.0
"""What doca_flow_grpc adds to DOCA's contract: batches, ACL entries, and Python modules on the search path."""
import random
import sys
from socket import htonl, htons

import pytest
from flow_rig import (AGAIN, COUNTED, DROP, ETHER, FULL, INVALID_VALUE, NOT_FOUND, ONES, OUT, Server, address, packet,
                      to_ip, ttl)
from scapy.layers.inet import IP, UDP

import doca_flow_pb2 as pb

DESTINATION = "match.outer.ip4.dst_ip"


@pytest.fixture
def flow(start, tmp_path):
    with Server(start, tmp_path) as server:
        yield server.begin(queue_depth=4)


def rows(columns, **request):
    return {**request, "columns": [{"field": field, "values": values} for field, values in columns.items()]}


def reported(flow, **fields):
    return flow.call("EntriesProcess", **fields).entries_process_res.entries_ids


def test_the_largest_batch_steers_packets_until_it_is_removed(flow):
    pipe = flow.pipe(attr={"nb_flows": 1 << 17}, miss=OUT, match=to_ip(ONES), actions=[ttl(ONES)])
    numbers = range(1 << 16)
    batch = rows({DESTINATION: [htonl(10 << 24 | n) for n in numbers],
                  "actions.outer.ip4.ttl": [1 + n % 50 for n in numbers]}, basic={"pipe_id": pipe})
    flow.refused(INVALID_VALUE, "65537 items, and the most is 65536", "AddEntries", entries=[batch, {"basic": {}}])
    reply = flow.call("AddEntries", entries=[batch])
    assert len(set(reply.entry_ids)) == len(numbers) and reply.results == [0] * len(numbers) and not reported(flow)
    assert flow.call("PipeEntryGetStatus", entry_id=reply.entry_ids[-1]).status == pb.ENTRY_STATUS_SUCCESS
    chosen = [0, 65535, *random.Random(1).sample(numbers, 30)]
    packets = [packet(f"10.0.{n >> 8}.{n & 255}") for n in chosen]
    assert [each.ttl for each in flow.send(*packets)] == [1 + n % 50 for n in chosen]
    flow.call("RemoveEntries", entry_ids=reply.entry_ids[::2])
    assert [each.ttl for each in flow.send(*packets)] == [1 + n % 50 if n % 2 else 64 for n in chosen]


def test_each_entry_has_its_own_result(flow):
    pipe = flow.pipe(attr={"nb_flows": 3}, miss=OUT, match=to_ip(ONES), actions=[ttl(ONES)], monitor=COUNTED)
    batch = rows({DESTINATION: [address(f"10.0.0.{n}") for n in range(5)], "actions.outer.ip4.ttl": [1, 300, 3, 4, 5]},
                 basic={"pipe_id": pipe})
    reply = flow.refused(INVALID_VALUE, "3 of 6 entries failed, and the first is number 1: ttl is 300", "AddEntries",
                         entries=[batch, {"basic": {"pipe_id": 1}}])
    assert reply.results == [0, INVALID_VALUE, 0, 0, FULL, NOT_FOUND]
    assert [each != 0 for each in reply.entry_ids] == [each == 0 for each in reply.results]
    assert [each.index for each in reply.refusals] == [1, 4, 5] and "no pipe with" in reply.refusals[2].message
    assert [each.ttl for each in flow.send(*(packet(f"10.0.0.{n}") for n in range(5)))] == [1, 64, 3, 4, 64]
    assert flow.count(reply.entry_ids[2]) == 1

    more = flow.refused(FULL, "nr_entries", "AddEntries", entries=[
        rows({DESTINATION: range(150)}, basic={"pipe_id": pipe, "actions": ttl(1)})])
    assert more.results == [FULL] * 150 and len(more.refusals) == 100 and "nr_entries" in more.refusals[99].message
    first, _, second, *_ = reply.entry_ids
    assert flow.refused(NOT_FOUND, "no entry", "RemoveEntries", entry_ids=[first, first, second]).results == [
        0, NOT_FOUND, 0]
    assert [each.ttl for each in flow.send(*(packet(f"10.0.0.{n}") for n in range(4)))] == [64, 64, 64, 4]


def test_a_malformed_batch_changes_nothing(flow):
    pipe = flow.pipe(attr={"nb_flows": 1}, match=to_ip(ONES))
    good = {"basic": {"pipe_id": pipe, "match": to_ip(1)}}
    for columns, text in (({"match.outer.ip5": [1]}, "has no 'ip5'"), ({"match.outer": [1]}, "not a number"),
                          ({"": [1]}, "not a number"), ({"pipe_id.x": [1]}, "not a number"),
                          ({DESTINATION: [1 << 32]}, "the most is 4294967295"),
                          ({DESTINATION: [1], "flags": [0, 0]}, "has 2 values"),
                          ({"match.outer.ip6.hop_limit": [1]}, "together with ip4"),
                          ({"match.meta.u32.0": [1]}, "which has 0 items"), ({"flags": [0], "flags.": [0]}, "twice")):
        assert not flow.refused(INVALID_VALUE, text, "AddEntries", entries=[good, rows(columns, **good)]).results
    flow.refused(INVALID_VALUE, "has no request", "AddEntries", entries=[good, {}])
    assert len(flow.call("AddEntries", entries=[rows({DESTINATION: []}, **good), good]).entry_ids) == 1


def test_a_token_recovers_a_lost_reply(flow):
    pipe = flow.pipe(attr={"nb_flows": 2}, match=to_ip(ONES))
    entries = [rows({DESTINATION: [1, 2, 3]}, basic={"pipe_id": pipe})]
    first, again = (flow.refused(FULL, "1 of 3", "AddEntries", entries=entries, token=7) for _ in range(2))
    assert first == again and first.results == [0, 0, FULL]
    flow.refused(INVALID_VALUE, "a different request", "AddEntries", entries=entries * 2, token=7)
    for _ in range(2):
        flow.call("RemoveEntries", entry_ids=first.entry_ids[:2], token=8)
    flow.refused(NOT_FOUND, "2 of 2", "RemoveEntries", entry_ids=first.entry_ids[:2])


def test_a_batch_leaves_the_reports_of_single_calls_to_the_client(flow):
    pipe = flow.pipe(match=to_ip(ONES))
    singles = [flow.add(pipe, match=to_ip(n), flags=pb.WAIT_FOR_BATCH) for n in range(4)]
    flow.refused(AGAIN, "is full", "PipeAddEntry", pipe_id=pipe, match=to_ip(4))
    flow.call("AddEntries", entries=[rows({DESTINATION: range(10, 30)}, basic={"pipe_id": pipe})])
    singles.append(flow.add(pipe, match=to_ip(4)))
    assert [*reported(flow, max_processed_entries=3), 0, *reported(flow)] == [*singles[:3], 0, *singles[3:]]


def test_a_batch_fills_every_type_of_pipe(flow):
    steps = {"elements": [{"actions": ttl(3)}], "types": [0]}
    listed = flow.pipe(root=False, attr={"type": pb.PIPE_ORDERED_LIST, "nb_flows": 4}, ordered_lists=[steps])
    hashed = flow.pipe(root=False, attr={"type": pb.PIPE_HASH, "nb_flows": 2}, match_mask=to_ip(ONES),
                       actions=[{"outer": {"eth": {"src_mac": (1 << 48) - 1}}}])
    lpm = flow.pipe(None, root=False, attr={"type": pb.PIPE_LPM}, match=to_ip(ONES))
    control = flow.pipe(None, attr={"type": pb.PIPE_CONTROL})
    flow.call("AddEntries", entries=[
        rows({"ordered_list.types.0": [0]}, ordered_list={"pipe_id": listed, "idx": 2, "ordered_list": steps}),
        rows({"entry_idx": [0, 1], "actions.outer.eth.src_mac": [6 << 40] * 2}, hash={"pipe_id": hashed}),
        rows({DESTINATION: [10, 11], "fwd.type": [pb.FWD_ORDERED_LIST_PIPE, pb.FWD_PIPE]},
             lpm={"pipe_id": lpm, "match_mask": to_ip(255),
                  "fwd": {"next_pipe_id": hashed, "ordered_list_pipe": listed, "idx": 2}}),
        {"control": {"pipe_id": control, "fwd": {"type": pb.FWD_PIPE, "next_pipe_id": lpm}}}])
    assert [(each.ttl, each.src) for each in flow.send(packet("10.1.1.1"), packet("11.1.1.1"))] == [
        (3, ETHER.src), (64, "00:00:00:00:00:06")]
    assert not reported(flow)


def test_acl_entries_have_priorities_masks_and_port_ranges(flow):
    def to(destination, port):
        return {"outer": {**to_ip(destination)["outer"], "l4_type_ext": pb.L4_TYPE_EXT_UDP,
                          "udp": {"l4_port": {"dst_port": htons(port)}}}}

    def ttls():
        cases = [("10.0.0.1", 99), ("10.0.0.1", 100), ("10.0.0.1", 200), ("10.1.0.1", 150), ("10.1.0.1", 201),
                 ("11.0.0.1", 150)]
        return [each.ttl for each in flow.send(*(ETHER / IP(dst=ip) / UDP(dport=port) / b"text" for ip, port in cases))]
    acl = flow.pipe(None, OUT, root=False, attr={"type": pb.PIPE_ACL}, match=to(ONES, 0xffff), actions=[ttl(ONES)])
    wide = flow.call("AddAclEntry", pipe_id=acl, match=to("10.0.0.0", 100), match_mask=to("255.0.0.0", 200),
                     priority=20, actions=ttl(1), fwd=OUT).entry_id
    assert reported(flow) == [wide]
    [narrow] = flow.call("AddEntries", entries=[{"acl": {
        "pipe_id": acl, "match": to("10.1.0.0", 0), "match_mask": to("255.255.0.0", 0), "priority": 10,
        "actions": ttl(2), "fwd": OUT}}]).entry_ids
    flow.lead_to(acl)
    assert ttls() == [64, 1, 1, 2, 2, 64]
    flow.call("PipeUpdateEntry", pipe_id=acl, entry_id=wide, actions=ttl(1), fwd=DROP)
    flow.call("PipeRmEntry", entry_id=narrow)
    assert ttls() == [64, 64, 64]
    flow.refused(INVALID_VALUE, "range", "AddAclEntry", pipe_id=acl, match=to(1, 9), match_mask=to(1, 8), fwd=DROP)


def test_the_blocklist_example_runs_from_a_moved_installation(run, start, build, source, tmp_path):
    for part in "tools/softdpu", "runtime", "services/orchestrator":
        run("cmake", "--install", build / "src" / part, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")

    def after_env(*command, **options):
        return run("sh", "-ec", 'eval "$("$0" env)"; exec "$@"', prefix / "bin/softdpu", *command, cwd=tmp_path,
                   env={"PYTHONPATH": "mine"}, **options)
    assert after_env(sys.executable, "-c", "import os, common_pb2_grpc as m; print(os.getenv('PYTHONPATH'), m.__file__)"
                     ).stdout == f"mine:{prefix}/lib/softdpu/python {prefix}/lib/softdpu/python/common_pb2_grpc.py\n"
    with Server(start, tmp_path) as flow:
        example = source / "examples/grpc/blocklist.py", flow.address, "list"
        assert "softdpu env" in run(*example, status=1, env={"PYTHONPATH": ""}).stderr
        (tmp_path / "list").write_bytes(b"10.1.0.0/16\n10.1.0.1/16\n")
        assert "list:2: " in after_env(*example, status=1).stderr
        (tmp_path / "list").write_bytes(b"# Two.\r\n10.1.0.0/16\r\n\r\n 10.2.0.1  # One host.")
        assert after_env(*example).stdout == "blocking 2 networks\n"
        flow.connect()
        sources = ["10.1.2.3", "10.2.0.2", "10.2.0.1", "10.3.0.1"]
        left = flow.send(*(ETHER / IP(src=each, dst="10.0.0.1") / b"text" for each in sources))
        assert [each[IP].src for each in left] == sources[1::2]
