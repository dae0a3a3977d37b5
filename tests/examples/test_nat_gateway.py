# SPDX-License-Identifier: Apache-2.0
"""The NAT gateway example, between two network namespaces of the test's own."""
import re
import signal
import sys

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_RR
from scapy.layers.l2 import ARP, Dot1Q, Ether

from machines import Machine

PRIVATE, CLIENT, PUBLIC, ROUTER = "198.51.100.1", "198.51.100.2", "192.0.2.1", "192.0.2.2"
SERVER = "203.0.113.9"
MACS = {"vf0": "02:00:00:00:00:0a", "wire": "02:00:00:00:00:0b"}
GATEWAY = ["softdpu_flow_nat_gateway", "-r", "pci/03:00.0,pf0vf0", "--private", f"{PRIVATE}/24", "--public", PUBLIC,
           "--router", ROUTER]

ECHO_SERVER = f"""
import threading
def echo(peer):
    with peer:
        while data := peer.recv(65536):
            peer.sendall(data)
def echo_datagrams(udp):
    while True:
        data, peer = udp.recvfrom(2000)
        udp.sendto(repr(peer).encode() + data, peer)
udp = socket(AF_INET, SOCK_DGRAM)
udp.bind(("{SERVER}", 7))
udp.settimeout(None)
threading.Thread(target=echo_datagrams, args=[udp]).start()
listener = create_server(("{SERVER}", 7))
print("listening")
while True:
    peer, address = listener.accept()
    print(*address)
    threading.Thread(target=echo, args=[peer]).start()
"""

# Sends each line of its input as a frame, and prints each frame that arrives.
CABLE = """
import sys, threading
cable = socket(AF_PACKET, SOCK_RAW)
cable.bind((sys.argv[1], 3))
cable.settimeout(None)
def listen():
    while True:
        print(cable.recv(9999).hex())
print("listening")
threading.Thread(target=listen).start()
for line in sys.stdin:
    cable.send(bytes.fromhex(line))
"""


class Network:
    """The gateway's two TAPs, each moved into a namespace. Findings make the gateway fail."""

    def __init__(self, run, start, *options):
        self.start = start
        self.unread = []
        middle = Machine(run, start)
        self.ends = {name: Machine(run, start, beside=middle) for name in MACS}
        self.gateway = start(*middle.enter, *GATEWAY, *options,
                             env={"SOFTDPU_PORTS": "tap:wire,tap:vf0", "SOFTDPU_CHECK": "abort"})
        assert self.gateway.line() == "ready"
        for name, end in self.ends.items():
            middle.ip(f"link set {name} netns {end.pid}")
            end.ip(f"link set {name} address {MACS[name]} addrgenmode none")

    def python(self, end, code):
        return self.start(*self.ends[end].enter, sys.executable, "-uSc",
                          "from socket import *; setdefaulttimeout(20)\n" + code, end)

    def line(self, beginning):
        while not (found := [line for line in self.unread if line.startswith(beginning)]):
            self.unread.append(self.gateway.line())
        self.unread.remove(found[0])
        return found[0]

    def events(self, kind, count):
        """The gateway's next lines of a kind, as the protocol, the public port and any counts."""
        lines = [self.line(kind) for _ in range(count)]
        pattern = rf"{kind} (\w+) {CLIENT}:\d+ > {SERVER}:7 on port (\d+)(?: after (\d+) bytes out and (\d+) in)?"
        matches = [re.fullmatch(pattern, line) for line in lines]
        assert all(matches), lines
        return [(match[1], *(int(number) for number in match.groups()[1:] if number)) for match in matches]

    def stop(self):
        self.gateway.process.send_signal(signal.SIGTERM)
        assert self.gateway.process.wait(20) == 0, self.gateway.errors()
        assert self.unread == []
        return self.gateway.line()


def say(process, text=""):
    process.process.stdin.write(text.encode() + b"\n")


def test_tcp_and_udp_cross_and_their_connections_age(run, start):
    network = Network(run, start, "--timeout", 2)
    network.ends["vf0"].ip(f"address add {CLIENT}/24 dev vf0", "link set vf0 up", f"route add default via {PRIVATE}")
    network.ends["wire"].ip(f"address add {ROUTER}/24 dev wire", f"address add {SERVER}/32 dev lo", "link set wire up")
    server = network.python("wire", ECHO_SERVER)
    assert server.line() == "listening"
    assert network.gateway.line() == f"the router is at {MACS['wire']}"
    client = network.python("vf0", f"""
import random
from concurrent.futures import ThreadPoolExecutor
def transfer(seed):
    data = random.Random(seed).randbytes(1 << 20)
    with create_connection(("{SERVER}", 7)) as tcp:
        sending = pool.submit(lambda: (tcp.sendall(data), tcp.shutdown(SHUT_WR)))
        return tcp.makefile("rb").read() == data
pool = ThreadPoolExecutor(8)
lasting = create_connection(("{SERVER}", 7))
udp = socket(AF_INET, SOCK_DGRAM)
udp.connect(("{SERVER}", 7))
for text in b"one", b"two", b"three":
    udp.send(text)
print(*sorted(udp.recv(99).decode() for _ in range(3)))
print(list(pool.map(transfer, range(4))))
input()
lasting.sendall(b"still there")
print(lasting.recv(99).decode())
""")
    lasting, (_, udp_port) = network.events("opened", 2)
    assert client.line() == " ".join(f"{(PUBLIC, udp_port)}{text}" for text in ("one", "three", "two"))
    transfers = network.events("opened", 4)
    assert client.line() == str([True] * 4)
    assert {server.line() for _ in range(5)} == {f"{PUBLIC} {port}" for _, port in [lasting, *transfers]}

    aged = network.events("aged", 5)
    assert {event[:2] for event in aged} == {("udp", udp_port), *transfers}
    assert all(min(counts) > 1 << 20 for protocol, _, *counts in aged if protocol == "tcp")
    say(client)
    assert client.line() == "still there"
    assert network.events("aged", 1)[0][:2] == lasting
    assert network.stop() == "stopped with 0 connections"


class Cables:
    """Raw frames on both sides. The namespaces have no addresses, so their kernels stay silent."""

    def __init__(self, network):
        self.cables = {}
        for name, end in network.ends.items():
            end.ip(f"link set {name} up")
            self.cables[name] = network.python(name, CABLE)
            assert self.cables[name].line() == "listening"
        question = Ether(bytes.fromhex(self.cables["wire"].line()))
        assert (question.op, question.psrc, question.pdst) == (1, PUBLIC, ROUTER)
        self.mac = question.src
        self.send("wire", ARP(op=2, hwsrc=MACS["wire"], psrc=ROUTER, pdst=PUBLIC))
        assert network.gateway.line().startswith("the router is at")

    def send(self, side, *packets):
        for packet in packets:
            frame = packet if Ether in packet else Ether(src=MACS[side], dst=self.mac) / packet
            say(self.cables[side], bytes(frame).hex())

    def receive(self, side):
        while True:
            frame = Ether(bytes.fromhex(self.cables[side].line()))
            if ARP not in frame or frame.op != 1:
                assert (frame.src, frame.dst) == (self.mac, MACS[side])
                return frame.payload


def request(sport=1000, load=b"request", **ip):
    return IP(**{"src": CLIENT, "dst": SERVER, **ip}) / UDP(sport=sport, dport=7) / load


def reply(dport, sport=7, load=b"reply", **ip):
    return IP(**{"src": SERVER, "dst": PUBLIC, **ip}) / UDP(sport=sport, dport=dport) / load


def test_nothing_unsolicited_gets_in_and_nothing_private_gets_out(run, start):
    """A good frame follows the bad ones on each path, and must be the first to arrive."""
    network = Network(run, start)
    cables = Cables(network)
    cables.send("vf0", request())
    [(_, port)] = network.events("opened", 1)
    translated = bytes(request(port, src=PUBLIC, ttl=63))
    assert bytes(cables.receive("wire")) == translated

    def ask(side, address):
        return ARP(hwsrc=MACS[side], psrc=ROUTER if side == "wire" else CLIENT, pdst=address)

    bad = {"load": b"bad"}
    cables.send("wire", reply(port ^ 1, **bad), reply(port, sport=8, **bad), reply(port, src="203.0.113.10", **bad),
                reply(1000, dst=CLIENT, **bad), request(**bad), reply(port, ttl=1, **bad),
                reply(port, flags="MF", **bad), IP(src=SERVER, dst=PUBLIC) / TCP(sport=7, dport=port),
                ask("wire", PRIVATE), ask("wire", CLIENT), ask("wire", PUBLIC), reply(port))
    answer = cables.receive("wire")
    assert (answer.op, answer.psrc, answer.hwsrc) == (2, PUBLIC, cables.mac)
    assert bytes(cables.receive("vf0")) == bytes(reply(1000, dst=CLIENT, ttl=63))

    damaged = request(1001)
    damaged[UDP].chksum = 1
    cables.send("vf0", reply(port, **bad), request(src="203.0.113.10"), request(dst="198.51.100.3"),
                request(dst=PUBLIC), request(dst="224.0.0.1"), request(ttl=1), request(flags="MF"), request(frag=1),
                damaged, request(options=IPOption_RR(routers=[CLIENT])), Dot1Q(vlan=5) / request(),
                Ether(src=MACS["vf0"], dst=MACS["wire"]) / request(**bad), IP(src=CLIENT, dst=SERVER) / ICMP(),
                IP(src=CLIENT, dst=SERVER) / TCP(flags="A"), ask("vf0", PUBLIC), ask("vf0", PRIVATE))
    assert cables.receive("vf0").psrc == PRIVATE
    cables.send("vf0", request())
    assert bytes(cables.receive("wire")) == translated
    assert network.stop() == "stopped with 1 connections"


def test_a_port_is_used_again_only_after_its_connection_has_aged(run, start):
    network = Network(run, start, "--port-range", "5000-5000", "--timeout", 2)
    cables = Cables(network)
    cables.send("vf0", request(1000, b"first"), request(1001, b"too early"))
    assert network.events("opened", 1) == [("udp", 5000)]
    assert network.gateway.line().startswith("all ports are taken")
    assert network.events("aged", 1)[0][:2] == ("udp", 5000)
    assert network.unread == [] and cables.receive("wire").load == b"first"
    cables.send("vf0", request(1001, b"second"))
    assert network.events("opened", 1) == [("udp", 5000)]
    cables.send("wire", reply(5000))
    assert cables.receive("wire").load == b"second"
    assert cables.receive("vf0").dport == 1001


@pytest.mark.parametrize("flag, value, complaint", [
    ("--private", PRIVATE, "prefix"), ("--private", f"{PRIVATE}/8", "20 to 30"), ("--public", "gateway", "IPv4"),
    ("--router", CLIENT, "outside"), ("--port-range", "9-8", "FIRST-LAST"), ("--timeout", "0", "1 to"),
    ("-r", "pci/03:00.0,pf0vf[0-1]", "one representor")])
def test_bad_arguments_are_refused(run, flag, value, complaint):
    flags = {**dict(zip(GATEWAY[1::2], GATEWAY[2::2])), flag: value}
    assert complaint in run(GATEWAY[0], *(word for pair in flags.items() for word in pair), status=2).stderr
