# SPDX-License-Identifier: Apache-2.0
"""The firewall example on capture files, TAPs and veth pairs. Every interface is in a namespace of the test's own."""
import os
import re
import signal
import socket
import struct
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP, Ether
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrRouting
from scapy.layers.l2 import Dot1Q
from scapy.layers.sctp import SCTP, SCTPChunkData

from firewall import FIREWALL, QUIET_IPV6, ask, finish, read_capture, start_firewall, write_capture
from machines import Machine, eventually


def frame(protocol, port):
    ip = struct.pack("!BxH4xBB2x4s4s", 0x45, 40, 64, protocol, bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2]))
    return bytes.fromhex("020000000002 020000000001 0800") + ip + struct.pack("!HHH6xB7x", 999, port, 20, 0x50)


class Network:
    """192.0.2.1 and 192.0.2.2, each in a namespace, and between them the firewall in a third."""

    def __init__(self, run, start, kind):
        self.run = run
        self.middle = Machine(run, start)
        self.ends = [Machine(run, start, beside=self.middle) for _ in range(2)]
        run(*self.middle.enter, "sh", "-c", QUIET_IPV6)
        if kind == "veth":
            for i, end in enumerate(self.ends):
                self.middle.ip(f"link add v{i} type veth peer name wire netns {end.pid}", f"link set v{i} up")
        self.firewall = start_firewall(start, "tap" if kind == "tap" else "if:v0,if:v1", prefix=self.middle.enter)
        for i, end in enumerate(self.ends):
            if kind == "tap":
                self.middle.ip(f"link set sdpu{i} netns {end.pid} name wire")
            end.ip(f"address add 192.0.2.{i + 1}/24 dev wire", f"address add 2001:db8::{i + 1}/64 dev wire nodad",
                   *(f"ntable change name {table}_cache dev wire mcast_probes 30" for table in ("arp", "ndisc")),
                   "link set wire up")

    def ping(self, seconds, status=0):
        self.run(*self.ends[0].enter, "ping", "-n", "-c", 1, "-i", 0.2, "-w", seconds, "192.0.2.2", status=status)

    def python(self, end, code):
        return *self.ends[end].enter, sys.executable, "-uSc", "from socket import *; setdefaulttimeout(20)\n" + code


@pytest.mark.parametrize("kind", ["tap", "veth"])
def test_a_ping_crosses_until_a_rule_drops_it(run, start, kind):
    network = Network(run, start, kind)
    network.ping(20)
    assert ask(network.firewall, "drop icmp") == "ok"
    network.ping(1, status=1)
    eventually(lambda: "dropped 0 icmp" not in ask(network.firewall, "show"))
    assert ask(network.firewall, "pass icmp") == "ok"
    network.ping(20)
    for end in network.ends:  # IPv6's own messages must not meet a firewall that has stopped one of its ports.
        end.ip("link set wire down")
    finish(network.firewall)
    # One end comes up first, and sends while the other is down.
    assert [line for line in network.firewall.errors().splitlines() if "wire_refused" not in line] == []
    assert ("wire" in run(*network.ends[0].enter, "ip", "link").stdout) == (kind == "veth")


@pytest.mark.parametrize("kind, tunnel", [("tap", ""), ("veth", ""), ("veth", "udpcsum"), ("veth", "noudpcsum")])
def test_tcp_and_udp_cross_with_the_kernels_offloads(run, start, kind, tunnel):
    """The far kernel checks every checksum that is not pending, and takes no frame over the MTU."""
    network = Network(run, start, kind)
    network.ping(20)
    addresses = [("AF_INET", "192.0.2.2"), ("AF_INET6", "2001:db8::2")]
    if tunnel:
        addresses = [("AF_INET", "198.51.100.2")]
        for i, end in enumerate(network.ends):
            end.ip(f"link add vx up type vxlan id 1 remote 192.0.2.{2 - i} dstport 999 dev wire {tunnel}",
                   f"address add 198.51.100.{i + 1}/24 dev vx")
    for family, address in addresses:
        common = f"to = '{address}', 5000; data = bytes(range(251)) * 2000; udp = socket({family}, SOCK_DGRAM)\n"
        server = start(*network.python(1, common + f"""
udp.bind(to); tcp = create_server(to, family={family}); print()
print(tcp.accept()[0].makefile('rb').read() == data)
print([udp.recv(9000) for _ in range(3)] == [data[:1000], data[1000:2000], data[2000:2501]])"""))
        server.line()
        run(*network.python(0, common + """
create_connection(to).sendall(data)
UDP_SEGMENT = 103; udp.setsockopt(IPPROTO_UDP, UDP_SEGMENT, 1000); udp.sendto(data[:2501], to)"""))
        assert [server.line(), server.line()] == ["True", "True"]
    finish(network.firewall)
    assert not re.search("bad_size|bad_offload", network.firewall.errors())


def test_tcp_frames_of_over_64_kib_are_cut(run, start):
    network = Network(run, start, "veth")
    network.ping(20)
    network.ends[0].ip("link set wire gso_max_size 200000")
    common = "to = '2001:db8::2', 5000; data = bytes(range(251)) * 80000\n"
    server = start(*network.python(1, common + """tcp = create_server(to, family=AF_INET6); print()
print(tcp.accept()[0].makefile('rb').read() == data)"""))
    server.line()
    run(*network.python(0, common + "create_connection(to).sendall(data)"))
    assert server.line() == "True"
    finish(network.firewall)
    assert not re.search("bad_size|bad_offload", network.firewall.errors())


@pytest.fixture
def machine(run, start):
    """It has a silent veth pair, `near` and `far`."""
    machine = Machine(run, start)
    run(*machine.enter, "sh", "-c", QUIET_IPV6)
    machine.ip("link add near type veth peer name far", "link set near up", "link set far up")
    eventually(lambda: run(*machine.enter, "ip", "link").stdout.count("state UP") == 2)
    return machine


ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
IP4 = IP(src="192.0.2.1", dst="192.0.2.2", id=7)
IP6 = IPv6(src="2001:db8::1", dst="2001:db8::2")
TCP4_WITH_ECN, TCP6 = 0x81, 4


def send_with_offloads(run, machine, packet, transport, checksum_offset, kind=0, size=0):
    """Sends from `far`, and leaves the checksum of the layer `transport`, and any segmentation, to the card."""
    start = len(packet) - len(packet[transport])
    header = struct.pack("BBHHHH", 1, kind, len(packet) - len(packet[transport].payload), size, start, checksum_offset)
    run(*machine.enter, sys.executable, "-Sc", f"""from socket import *
SOL_PACKET, PACKET_VNET_HDR = 263, 15
s = socket(AF_PACKET, SOCK_RAW); s.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
s.sendto({header + bytes(packet)}, ('far', 0))""")


@pytest.mark.parametrize("headers, kind", [
    (IP4, TCP4_WITH_ECN), (Dot1Q(vlan=5) / IP4, TCP4_WITH_ECN),
    (IP6 / IPv6ExtHdrDestOpt() / IPv6ExtHdrRouting(addresses=["2001:db8::3", "2001:db8::4"]), TCP6)],
    ids=["plain", "vlan", "extensions"])
def test_a_large_tcp_frame_becomes_the_segments_that_scapy_makes(run, start, machine, tmp_path, headers, kind):
    def segment(index, flags, data):
        packet = (ETHERNET / headers /
                  TCP(seq=(index * 1000 - 1500) % 2**32, flags=flags, options=[("Timestamp", (1, 2))]) / data)
        if IP in packet:
            packet[IP].id += index
        return packet
    data = bytes(range(241)) * 11
    start_firewall(start, f"if:near,pcap::{tmp_path}/out", prefix=machine.enter)
    send_with_offloads(run, machine, segment(0, "CAPF", data), TCP, 16, kind, 1000)
    eventually(lambda: len(read_capture(tmp_path / "out")) >= 3)
    assert read_capture(tmp_path / "out") == [
        bytes(each) for each in (segment(0, "CA", data[:1000]), segment(1, "A", data[1000:2000]),
                                 segment(2, "APF", data[2000:]))]


def test_an_sctp_checksum_is_finished(run, start, machine, tmp_path):
    start_firewall(start, f"if:near,pcap::{tmp_path}/out", prefix=machine.enter)
    chunk = SCTPChunkData(data=b"sctp")
    send_with_offloads(run, machine, ETHERNET / IP4 / SCTP(sport=1, dport=2, chksum=0) / chunk, SCTP, 8)
    finished = ETHERNET / IP4 / SCTP(sport=1, dport=2) / chunk
    assert eventually(lambda: read_capture(tmp_path / "out")) == [bytes(finished)]


def test_segments_over_the_mtu_are_refused_and_counted(run, start, machine):
    machine.ip("link add name narrow mtu 1000 up type veth peer name beyond", "link set beyond up")
    firewall = start_firewall(start, "if:near,if:narrow", prefix=machine.enter)
    send_with_offloads(run, machine, ETHERNET / IP4 / TCP() / bytes(3000), TCP, 16, TCP4_WITH_ECN, 1000)
    eventually(lambda: "wire_refused" in firewall.errors())
    assert finish(firewall) == "passed 3"
    assert "asked it to: 3 wire_refused" in firewall.errors()


def frames_received(run, machine, name):
    return int(run(*machine.enter, "cat", f"/sys/class/net/{name}/statistics/rx_packets").stdout)


@pytest.mark.parametrize("output", ["if:second", "tap:beyond"])
@pytest.mark.parametrize("headers", [IP4, Dot1Q(vlan=5) / IP4], ids=["plain", "vlan"])
def test_a_large_frame_passes_whole_and_counts_as_its_segments(run, start, machine, output, headers):
    if output.startswith("if"):
        machine.ip("link add name second up type veth peer name beyond", "link set beyond up")
        eventually(lambda: run(*machine.enter, "ip", "link").stdout.count("state UP") == 4)
    firewall = start_firewall(start, f"if:near,{output}", "drop tcp 23", prefix=machine.enter)
    for port in 23, 80:
        large = ETHERNET / headers / TCP(dport=port) / bytes(3000)
        send_with_offloads(run, machine, large, TCP, 16, TCP4_WITH_ECN, 1000)
    eventually(lambda: ask(firewall, "show").startswith("passed 3"))
    assert eventually(lambda: frames_received(run, machine, "beyond")) == 1
    assert finish(firewall) == "passed 3, dropped 3 tcp to port 23" and firewall.errors() == ""


def test_a_replay_waits_for_a_slow_wire(run, start, machine, tmp_path):
    run(*machine.enter, *"tc qdisc add dev near root tbf rate 5mbit burst 2000 limit 3000".split())
    write_capture(tmp_path / "in", [frame(socket.IPPROTO_UDP, 9)] * 2000)
    firewall = start_firewall(start, f"pcap:{tmp_path}/in:+start={tmp_path}/go,if:near", prefix=machine.enter)
    (tmp_path / "go").touch()
    eventually(lambda: frames_received(run, machine, "far") == 2000)
    assert finish(firewall) == "passed 2000"
    assert firewall.errors() == ""


@pytest.mark.parametrize("change", ["link set far down", "link set near down", "link set far mtu 500"])
def test_a_replay_does_not_wait_for_a_wire_that_refuses(run, start, machine, tmp_path, change):
    write_capture(tmp_path / "in", [frame(socket.IPPROTO_UDP, 9).ljust(1000)] * 100)
    firewall = start_firewall(start, f"pcap:{tmp_path}/in:+start={tmp_path}/go,if:near", prefix=machine.enter)
    machine.ip(change)
    eventually(lambda: "mtu" in change or "state UP" not in run(*machine.enter, "ip", "link", "show", "near").stdout)
    (tmp_path / "go").touch()
    eventually(lambda: ask(firewall, "show") == "passed 100")
    finish(firewall)
    assert "asked it to: 100 wire_refused" in firewall.errors()


def test_an_interface_with_an_address_gets_a_warning(start, machine):
    machine.ip("address add 192.0.2.1/24 dev near")
    assert "'near' has an IP address" in start_firewall(start, "if:near", prefix=machine.enter).errors()


def test_an_interface_keeps_tags_and_skips_outgoing_frames(run, start, machine, tmp_path):
    firewall = start_firewall(start, f"if:near,pcap::{tmp_path}/out", prefix=machine.enter)
    plain = frame(socket.IPPROTO_UDP, 9)
    tags = "81000000", "8100a007", "88a8000181000002", ""
    frames = [plain[:12] + bytes.fromhex(tag) + plain[12:] for tag in tags]
    sends = [("near", frame(socket.IPPROTO_UDP, 1))] + [("far", each) for each in frames]
    run(*machine.enter, sys.executable, "-Sc", f"""from socket import *
for name, frame in {sends}: socket(AF_PACKET, SOCK_RAW).sendto(frame, (name, 0))""")
    eventually(lambda: len(read_capture(tmp_path / "out")) >= len(frames))
    assert finish(firewall) == "passed 4"
    assert sorted(read_capture(tmp_path / "out")) == sorted(frames)


def test_capture_files_in_and_out(start, tmp_path):
    tcp, udp = socket.IPPROTO_TCP, socket.IPPROTO_UDP
    write_capture(tmp_path / "in", [frame(tcp, 23), frame(tcp, 80), frame(udp, 23)])
    firewall = start_firewall(start, f"pcap:{tmp_path}/in:,pcap::{tmp_path}/out", "drop tcp 23")
    eventually(lambda: len(read_capture(tmp_path / "out")) == 2)
    assert ask(firewall, "drop tcp 65536").startswith("use ")
    assert finish(firewall) == "passed 2, dropped 1 tcp to port 23"
    assert read_capture(tmp_path / "out") == [frame(tcp, 80), frame(udp, 23)]


def test_without_the_setting_no_interface_is_opened(start):
    firewall = start_firewall(start, "")
    process = Path(f"/proc/{firewall.pid}")
    assert "libpcap" not in (process / "maps").read_text()
    # `softdpu flow` reaches the program by a Unix socket.
    local = {f"socket:[{line.split()[6]}]" for line in (process / "net/unix").read_text().splitlines()[1:]}
    opened = {os.readlink(fd) for fd in (process / "fd").iterdir()} - local
    assert not [name for name in opened if name.startswith(("socket:", "/dev/net"))]
    assert finish(firewall) == "passed 0"


def test_taps_need_only_a_user_namespace_and_sleep_when_idle(run, start):
    private = ["unshare", "-Urn", "sh", "-c", QUIET_IPV6 + '; exec "$0"']
    firewall = start_firewall(start, "tap+kernel=tap", prefix=private)
    process = Path(f"/proc/{firewall.pid}")
    names = {line.split(":")[0].strip() for line in (process / "net/dev").read_text().splitlines()}
    assert names >= {"sdpu0", "sdpu0k", "sdpu1", "sdpu1k"}
    threads = [task for task in (process / "task").iterdir() if (task / "comm").read_text() == "softdpu-wire\n"]
    assert len(threads) == 4
    eventually(lambda: all("(sleeping)" in (task / "status").read_text() for task in threads))
    assert finish(firewall) == "passed 0"


def test_interfaces_that_cannot_be_used(run, machine):
    powerless = ["unshare", "-U"]
    for prefix, ports, cause in [([], "if:absent", "no interface 'absent'"), ([], "if:lo", "not Ethernet"),
                                 ([], "tap:near", "not a free TAP"), (powerless, "tap", "CAP_NET_ADMIN"),
                                 (powerless, "if:near", "CAP_NET_RAW")]:
        assert cause in run(*machine.enter, *prefix, FIREWALL, env={"SOFTDPU_PORTS": ports}, input="", status=1).stderr


def test_selftest_leaves_the_user_s_ports_alone(run, tmp_path):
    assert run("softdpu", "selftest", "flow", "--ports", f"pcap::{tmp_path}/out").stdout.split()[:2] == ["flow", "ok"]
    assert not (tmp_path / "out").exists()


@pytest.fixture
def quiet_machine(run, start):
    machine = Machine(run, start)
    run(*machine.enter, "sh", "-c", QUIET_IPV6)
    return machine


@pytest.mark.parametrize("kind", ["veth", "tap", "moved tap"])
def test_the_kernels_own_drops_are_logged_and_add_up(run, start, quiet_machine, tmp_path, kind):
    sender = quiet_machine
    if kind == "veth":
        quiet_machine.ip("link add name near type veth peer name far", "link set near up", "link set far up")
    ports = {"veth": "if:near", "tap": "tap:far", "moved tap": "tap"}[kind]
    firewall = start_firewall(start, f"{ports},pcap::{tmp_path}/out", prefix=quiet_machine.enter)
    if kind == "moved tap":
        sender = Machine(run, start, beside=quiet_machine)
        run(*sender.enter, "sh", "-c", QUIET_IPV6)
        quiet_machine.ip(f"link set sdpu0 netns {sender.pid} name far up")
    eventually(lambda: re.search("state (UP|UNKNOWN)", run(*sender.enter, "ip", "link", "show", "far").stdout))
    firewall.process.send_signal(signal.SIGSTOP)
    run(*sender.enter, sys.executable, "-c", """if True:
        import socket
        wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        wire.bind(("far", 0))
        for _ in range(20000):
            try:
                wire.send(bytes.fromhex("020000000002 020000000001 88b5").ljust(1000, b"x"))
            except OSError:
                pass""")
    firewall.process.send_signal(signal.SIGCONT)
    eventually(lambda: "(kernel_overflow)" in firewall.errors())
    finish(firewall)
    passed = ((tmp_path / "out").stat().st_size - 24) / (16 + 1000)
    dropped = [int(count) for count in re.findall(r"[:,] (\d+) [a-z_]+", firewall.errors())]
    assert passed > 0 and passed + sum(dropped) == 20000


def test_a_persistent_tap_loses_its_last_users_offloads(run, start, quiet_machine, tmp_path):
    quiet_machine.ip("tuntap add kept mode tap")
    run(*quiet_machine.enter, sys.executable, "-c", """if True:
        import fcntl, os, struct
        TUNSETIFF, TUNSETOFFLOAD, TAP_WITH_VIRTIO_HEADER, CHECKSUM_AND_TSO = 0x400454ca, 0x400454d0, 0x5002, 3
        tap = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"kept", TAP_WITH_VIRTIO_HEADER))
        fcntl.ioctl(tap, TUNSETOFFLOAD, CHECKSUM_AND_TSO)""")
    start_firewall(start, f"tap:kept,pcap::{tmp_path / 'out'}", prefix=quiet_machine.enter)
    quiet_machine.ip("address add 192.0.2.1/24 dev kept", "neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev kept")
    run(*quiet_machine.enter, sys.executable, "-c",
        "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'even', ('192.0.2.2', 7000))")
    sent = eventually(lambda: read_capture(tmp_path / "out"))[0]
    again = Ether(sent)
    del again["UDP"].chksum
    assert bytes(again) == sent
