# SPDX-License-Identifier: Apache-2.0
"""Captures as people make them give the frames that the wire had. scapy builds what is expected."""
import struct

import pytest
from scapy.layers.inet import GRE, IP, TCP, UDP, Ether
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt
from scapy.layers.l2 import LLC, Dot3
from scapy.layers.sctp import SCTP
from scapy.layers.vxlan import VXLAN
from scapy.utils import checksum

from firewall import FIREWALL, finish, read_capture, start_firewall
from machines import eventually

SENDER, NOBODY = "02:00:00:00:00:01", "00:00:00:00:00:00"
ETHERNET = Ether(src=SENDER, dst="02:00:00:00:00:02")
IP4 = IP(src="192.0.2.1", dst="192.0.2.2", id=7)
IP6 = IPv6(src="2001:db8::1", dst="2001:db8::2")
DATAGRAM = UDP(sport=999, dport=7000) / b"payload"
PLAIN = bytes(ETHERNET / IP4 / DATAGRAM)


def pcap(packets, link=1, order="<", magic=0xa1b2c3d4, snap=1 << 18):
    return struct.pack(order + "IHH8xII", magic, 2, 4, snap, link) + b"".join(
        struct.pack(order + "8xII", len(each[:snap]), len(each)) + each[:snap] for each in packets)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def section(interfaces, packets, order="<"):
    return (block(0x0a0d0d0a, struct.pack(order + "IHHq", 0x1a2b3c4d, 1, 0, -1), order) +
            b"".join(block(1, struct.pack(order + "HxxI", *each), order) for each in interfaces) +
            block(5, bytes(12), order) +
            b"".join(block(6, struct.pack(order + "I8xII", index, len(each), len(each)) + each, order)
                     for index, each in packets))


def cooked(version, network, direction=0, interface=2):
    kind, address = 0x86dd if isinstance(network, IPv6) else 0x800, bytes.fromhex(SENDER.replace(":", ""))
    return (struct.pack("!HHH8sH", direction, 1, 6, address, kind) if version == 1 else
            struct.pack("!HxxIHBB8s", kind, interface, 1, direction, 6, address)) + bytes(network)


def left_to_the_card(packet):
    """With the sum of the pseudo-header as its checksum."""
    packet = Ether(bytes(packet))
    ip, transport = packet.payload, packet.payload.payload
    addresses = bytes(ip)[12:20] if isinstance(ip, IP) else bytes(ip)[8:40]
    protocol = 6 if isinstance(transport, TCP) else 17
    transport.chksum = ~checksum(addresses + struct.pack("!HH", protocol, len(transport))) & 0xffff
    return bytes(packet)


@pytest.fixture
def replay(start, tmp_path):
    def check(capture, expected, options=""):
        (tmp_path / "in").write_bytes(capture)
        firewall = start_firewall(start, f"pcap:{tmp_path}/in:+start={tmp_path}/go{options},pcap::{tmp_path}/out")
        (tmp_path / "go").touch()
        eventually(lambda: len(read_capture(tmp_path / "out")) >= len(expected))
        finish(firewall)
        assert read_capture(tmp_path / "out") == [bytes(each) for each in expected]
        return firewall.errors()
    return check


def test_every_format_and_byte_order_in_one_stream(replay):
    files = [pcap([PLAIN], order=order, magic=magic) for order in "<>" for magic in (0xa1b2c3d4, 0xa1b23c4d)]
    files += [section([(1, 65535), (1, 262144)], [(1, PLAIN)], order) for order in "<>"]
    files += [block(3, struct.pack(">I", len(PLAIN)) + PLAIN, ">"), pcap([PLAIN + b"crc!"], link=0x24000001)]
    assert replay(b"".join(files), [PLAIN] * len(files)) == ""


def test_links_that_are_not_ethernet(replay):
    group4 = IP(src="192.0.2.1", dst="239.129.2.3") / DATAGRAM
    group6 = IPv6(src="2001:db8::1", dst="ff02::fb") / DATAGRAM
    packets = [(0, cooked(1, IP4 / DATAGRAM)), (1, cooked(2, IP6 / DATAGRAM)), (1, cooked(2, IP4 / DATAGRAM, 1)),
               (0, cooked(1, group4, 2)), (1, cooked(2, group6, 2)), (2, bytes(IP6 / DATAGRAM)),
               (3, struct.pack("I", 2) + bytes(IP4 / DATAGRAM)), (4, PLAIN)]
    assert replay(section([(link, 0) for link in (113, 276, 101, 0, 1)], packets), [
        Ether(src=SENDER, dst=NOBODY) / IP4 / DATAGRAM, Ether(src=SENDER, dst=NOBODY) / IP6 / DATAGRAM,
        Ether(src=SENDER, dst="ff:ff:ff:ff:ff:ff") / IP4 / DATAGRAM,
        Ether(src=SENDER, dst="01:00:5e:01:02:03") / group4,
        Ether(src=SENDER, dst="33:33:00:00:00:fb") / group6, Ether(src=NOBODY, dst=NOBODY) / IP6 / DATAGRAM,
        Ether(src=NOBODY, dst=NOBODY) / IP4 / DATAGRAM, PLAIN]) == ""


def test_a_foreign_link_in_a_merged_file_costs_only_its_own_packets(replay):
    nflog = (239, 0)
    capture = section([nflog], [(0, bytes(40))]) + section([nflog, (1, 0), nflog], [(1, PLAIN), (2, b""), (1, PLAIN)])
    assert "asked it to: 2 foreign_link\n" in replay(capture, [PLAIN] * 2)


def test_a_capture_of_all_interfaces_warns_of_repeats(replay):
    capture = pcap([cooked(2, IP4 / DATAGRAM, interface=index) for index in (2, 3, 4)], link=276)
    assert replay(capture, [Ether(src=SENDER, dst=NOBODY) / IP4 / DATAGRAM] * 3).count("arrives twice") == 1


def test_a_snap_length_keeps_the_frames_length(replay):
    whole = bytes(ETHERNET / IP4 / UDP(sport=999, dport=7000) / (b"x" * 958))
    assert replay(pcap([whole] * 2, snap=96), [whole[:96] + bytes(904)] * 2).count("capture with -s 0") == 1


def test_checksums_are_finished_only_if_they_were_left_to_the_card(replay):
    right = [ETHERNET / ip / transport for ip in (IP4, IP6) for transport in (DATAGRAM, TCP(dport=80))]
    untouched = [ETHERNET / IP4 / TCP(dport=80, chksum=1), ETHERNET / IP4 / TCP(dport=80) / bytes(8000)]
    assert replay(pcap([*map(left_to_the_card, right), *map(bytes, untouched)]), right + untouched) == ""


@pytest.mark.parametrize("ip, size, stated", [(IP4, 2920, None), (IP6, 14000, None), (IP4, 70000, 0)])
def test_coalesced_segments_are_cut(replay, ip, size, stated):
    data, most = bytes(range(250)) * (size // 250 + 1), 1500 - len(ip / TCP())
    data = data[:size]
    expected = []
    for index, at in enumerate(range(0, size, most)):
        expected.append(ETHERNET / ip / TCP(dport=80, seq=5 + at, flags="A" if at + most < size else "PA") /
                        data[at:at + most])
        if ip is IP4:
            expected[-1][IP].id += index
    head = ETHERNET / ip / TCP(dport=80, seq=5, flags="PA")
    if stated is not None:
        head[IP].len = stated
    assert replay(pcap([left_to_the_card(head / data) if stated is None else bytes(head) + data]), expected) == ""


@pytest.mark.parametrize("headers", [
    IP6 / IPv6ExtHdrDestOpt(), IP6 / UDP(sport=1, dport=4789) / VXLAN() / ETHERNET / IP6, IP6 / IP6,
    IP4 / GRE(chksum_present=1, key_present=1) / IP4,
    IP6 / UDP(sport=1, dport=6081) / bytes.fromhex("0100 86dd 00000100 01020300") / IP6,
    IP6 / UDP(sport=1, dport=8472) / VXLAN() / ETHERNET / IP6],
    ids=["extension", "vxlan", "ipip", "gre", "geneve", "linux-vxlan"])
def test_segments_behind_other_headers_are_cut_to_the_captures_mtu(replay, headers):
    data, most = bytes(range(250)) * 40, 4000 - len(headers / TCP())
    expected = [ETHERNET / headers / TCP(seq=at, flags="A") / data[at:at + most] for at in range(0, len(data), most)]
    for index, segment in enumerate(expected):
        for layer in segment.iterpayloads():
            if isinstance(layer, IP):
                layer.id += index
    assert replay(pcap([bytes(ETHERNET / headers / TCP(seq=0, flags="A") / data)]), expected, "+mtu=4000") == ""


def test_other_checksums_that_were_left_to_the_card(replay):
    windows = bytearray(left_to_the_card(PLAIN))
    windows[24:26] = bytes(2)
    tunnel = ETHERNET / IP4 / UDP(sport=1, dport=4789) / VXLAN(flags=8, vni=1)
    packets = [bytes(ETHERNET / IP4 / SCTP(chksum=0)), bytes(windows),
               left_to_the_card(tunnel / left_to_the_card(PLAIN))]
    assert replay(pcap(packets), [ETHERNET / IP4 / SCTP(), PLAIN, tunnel / PLAIN]) == ""


def test_a_datagram_that_may_have_been_several_has_a_remedy(replay):
    large = ETHERNET / IP4 / UDP(sport=999, dport=7000) / bytes(3000)
    assert replay(pcap([left_to_the_card(large)] * 2), [large] * 2).count("tx-udp-segmentation off") == 1


def test_a_crc_that_pcapng_announces_and_a_cooked_frame_without_a_type(replay):
    with_crc = block(1, struct.pack("<HxxIHHI4x", 1, 0, 13, 1, 4))
    packet = block(6, struct.pack("<I8xII", 1, len(PLAIN) + 4, len(PLAIN) + 4) + PLAIN + b"crc!")
    llc = struct.pack("!HHH8sH", 0, 1, 6, bytes.fromhex(SENDER.replace(":", "")), 4) + bytes(LLC() / b"bpdu")
    assert replay(section([(113, 0)], [(0, llc)]) + with_crc + packet,
                  [Dot3(src=SENDER, dst=NOBODY) / LLC() / b"bpdu", PLAIN]) == ""


@pytest.mark.parametrize("content, remedy", [(b"\x1f\x8b" + bytes(30), "gunzip"),
                                             (section([(127, 0)], []), "802.11 plus radiotap header.*tcprewrite")])
def test_what_cannot_be_replayed_has_a_remedy(run, tmp_path, content, remedy):
    (tmp_path / "in").write_bytes(content)
    errors = run(FIREWALL, env={"SOFTDPU_PORTS": f"pcap:{tmp_path / 'in'}:"}, input="", status=1).stderr
    assert all(words in errors for words in remedy.split(".*"))
