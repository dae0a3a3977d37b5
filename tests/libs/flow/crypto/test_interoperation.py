# SPDX-License-Identifier: Apache-2.0
"""scapy decrypts our ESP and we decrypt scapy's. PSP is checked against its specification, on Python's AES-GCM."""
import select
import subprocess

import pytest
from cryptography.hazmat.primitives.ciphers import algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrHopByHop
from scapy.layers.ipsec import ESP, CryptAlgo, SecurityAssociation
from scapy.layers.l2 import Ether
from scapy.packet import Raw

ESP_TUNNEL, ESP_OVER_IP, UDP_ESP_OVER_IP, PSP_TUNNEL, PSP_OVER_IP = 1, 2, 4, 7, 8
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
IP4, IP6 = IP(src="10.0.0.1", dst="10.0.0.2"), IPv6(src="2001:db8::1", dst="2001:db8::2")
OUTER4, OUTER6 = IP(src="192.0.2.1", dst="192.0.2.2"), IPv6(src="2001:db8:1::1", dst="2001:db8:1::2")
ESP_HEADER = ESP(spi=0x1234, data=bytes(8))
PACKETS = [ip / transport / Raw(bytes(range(256)) * (size // 256) + bytes(size % 256))
           for ip, transport in [(IP4, UDP(sport=5, dport=6)), (IP6, TCP())] for size in (0, 1, 2, 3, 1400)]
PACKETS += [IP(src="10.0.0.1", dst="10.0.0.2", options=[IPOption_NOP()] * 4) / TCP(),
            IP6 / IPv6ExtHdrHopByHop() / TCP()]


@pytest.fixture
def peer(build, environment):
    processes = []

    def start(*words):
        process = subprocess.Popen([build / "tests/bin/flow_crypto_peer", *map(str, words)], env=environment,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        processes.append(process)

        def ask(verb=None, frame=b""):
            if verb:
                process.stdin.write(f"{verb} {bytes(frame).hex()}\n".encode())
            assert select.select([process.stdout], [], [], 30)[0]
            *syndromes, text = process.stdout.readline().split()
            assert syndromes in ([], [b"0"])
            return bytes.fromhex(text.decode())
        return ask

    yield start
    for process in processes:
        process.stdin.close()
        assert process.wait(30) == 0


def network_packet(frame):
    return (IP if frame[14] >> 4 == 4 else IPv6)(frame[14:])


def replace_layer(packet, layer, new):
    """scapy 2.5 gets the lengths wrong when it puts ESP into UDP, and does not take it out again."""
    packet = packet.copy()
    before = packet[layer].underlayer
    before.remove_payload()
    before.setfieldval("proto" if isinstance(before, IP) else "nh", 17 if isinstance(new, UDP) else 50)
    before.add_payload(new.copy())
    for name in ("len", "chksum") if packet.version == 4 else ("plen",):
        packet.setfieldval(name, None)
    return network_packet(bytes(ETHER / packet))


@pytest.mark.parametrize("net_type, outer, bits, icv, first", [
    (ESP_TUNNEL, OUTER4, 128, 16, 1), (ESP_TUNNEL, OUTER6, 256, 12, 1), (ESP_OVER_IP, None, 256, 8, 1),
    (ESP_OVER_IP, None, 128, 16, 2**32 - 6), (UDP_ESP_OVER_IP, None, 128, 16, 1)])
@pytest.mark.parametrize("codecs", ["auto", "portable"])
def test_esp_goes_both_ways_with_scapy(peer, environment, codecs, net_type, outer, bits, icv, first):
    environment["SOFTDPU_CODECS"] = codecs
    udp = UDP(sport=4500, dport=4500) if net_type == UDP_ESP_OVER_IP else None
    header = ETHER / outer / ESP_HEADER if outer else udp / ESP_HEADER if udp else ESP_HEADER
    ask = peer("esp", net_type, bits, bytes(header).hex(), icv, first)
    association = SecurityAssociation(ESP, spi=0x1234, crypt_algo="AES-GCM",
                                      crypt_key=bytes(range(1, bits // 8 + 1)) + b"salt",
                                      crypt_icv_size=icv, tunnel_header=outer)
    if icv < 16:  # scapy's own AES-GCM is on an interface that has no shorter tags.
        association.crypt_algo = CryptAlgo("AES-GCM", algorithms.AES, modes.GCM, salt_size=4, block_size=1, iv_size=8,
                                           icv_size=icv, format_mode_iv=association.crypt_algo._format_mode_iv)
    for number, packet in enumerate(PACKETS, first):
        plain = bytes(ETHER / packet)
        extended = {"esn_en": first > 1, "esn": number >> 32}
        association.esn_en, association.esn = extended.values()

        sealed = network_packet(ask("encrypt", plain))
        assert sealed[ESP].seq == number % 2**32
        if udp:
            assert sealed[UDP].len == len(sealed[UDP])
            sealed = replace_layer(sealed, UDP, sealed[ESP])
        assert bytes(association.decrypt(sealed, **extended)) == plain[14:]

        association.seq_num = number % 2**32
        theirs = association.encrypt(network_packet(plain), **extended)
        if udp:
            theirs = replace_layer(theirs, ESP, udp / theirs[ESP])
        assert ask("decrypt", ETHER / theirs) == plain


@pytest.mark.parametrize("net_type, version, clear_words", [(PSP_TUNNEL, 0, 0), (PSP_TUNNEL, 1, 5), (PSP_OVER_IP, 0, 1),
                                                            (PSP_OVER_IP, 3, 0)])
def test_psp_follows_its_specification(peer, net_type, version, clear_words):
    header = UDP(sport=0, dport=1000) / Raw(bytes([0, 1, clear_words, version << 2 | 1]) + bytes(12))
    is_tunnel = net_type == PSP_TUNNEL
    ask = peer("psp", net_type, 256 if version % 2 else 128,
               bytes(ETHER / OUTER4 / header if is_tunnel else header).hex())
    cipher = AESGCM(ask())
    nonces = set()
    for packet in PACKETS[:-2]:
        frame = ask("encrypt", ETHER / packet)
        psp = bytes(network_packet(frame)[UDP].payload)
        carried = bytes(packet if is_tunnel else packet.payload)
        assert psp[0] == ({4: 4, 6: 41} if is_tunnel else {4: 17, 6: 6})[packet.version]
        clear = len(psp) - 16 if version >= 2 else 16 + 4 * clear_words
        assert psp[16:clear] + cipher.decrypt(psp[4:16], psp[clear:], psp[:clear]) == carried
        nonces.add(psp[4:16])

        own = psp[:8] + b"other IV" + carried
        own = own[:clear] + cipher.encrypt(own[4:16], own[clear:], own[:clear])
        assert ask("decrypt", frame[:-len(own)] + own) == bytes(ETHER / packet)
    assert len(nonces) == len(PACKETS) - 2
