# SPDX-License-Identifier: Apache-2.0
"""Turns a packet written in scapy's notation into bytes, and says how two packets differ.

The text is parsed and never executed. Addresses that it leaves out get fixed values: scapy would take them from this
machine's routes, and ask the network for a neighbour's."""
import ast
import ipaddress
import logging
from itertools import islice

logging.getLogger("scapy").setLevel(logging.ERROR)

from scapy.contrib.geneve import GENEVE  # noqa: E402
from scapy.contrib.gtp import GTP_U_Header, GTPPDUSessionContainer  # noqa: E402
from scapy.contrib.mpls import MPLS  # noqa: E402
from scapy.contrib.roce import BTH  # noqa: E402
from scapy.fields import BitField, ByteField, IntField, LongField, StrField  # noqa: E402
from scapy.layers.inet import ICMP, IP, TCP, UDP  # noqa: E402
from scapy.layers.inet6 import IPv6  # noqa: E402
from scapy.layers.ipsec import ESP  # noqa: E402
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q, Ether  # noqa: E402
from scapy.layers.vxlan import VXLAN  # noqa: E402
from scapy.packet import Packet, Raw  # noqa: E402


class PSP(Packet):
    """A header with both optional words of 64 bits, under the names that scapy has for them from version 2.6."""
    fields_desc = [ByteField("nexthdr", 0), ByteField("hdrextlen", 1), BitField("reserved", 0, 2),
                   BitField("cryptoffset", 0, 6), BitField("sample", 0, 1), BitField("drop", 0, 1),
                   BitField("version", 0, 4), BitField("is_virt", 0, 1), BitField("one_bit", 1, 1), IntField("spi", 0),
                   LongField("iv", 0), LongField("virtkey", 0), IntField("sectoken", 0), StrField("data", b"")]


LAYERS = {layer.__name__: layer for layer in [
    Ether, Dot1Q, Dot1AD, IP, IPv6, TCP, UDP, ICMP, ESP, VXLAN, GENEVE, GRE, MPLS, GTP_U_Header, GTPPDUSessionContainer,
    BTH, PSP, Raw]}
MOST_PACKETS = 4096
DEFAULTS = {Ether: {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"},
            IP: {"src": "127.0.0.1", "dst": "127.0.0.1"}, IPv6: {"src": "::1", "dst": "::1"}}


def check_addresses(fields):
    """scapy would look a host name up."""
    for name in ("src", "dst"):
        ipaddress.ip_network(fields[name], strict=False)


def value_of(node):
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "bytes.fromhex":
        return bytes.fromhex(*map(ast.literal_eval, node.args))
    return ast.literal_eval(node)


def layers_of(node):
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return layers_of(node.left) / layers_of(node.right)
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in LAYERS):
        raise ValueError(f"{ast.unparse(node)!r} is not one of the layers {', '.join(LAYERS)}")
    layer = LAYERS[node.func.id]
    fields = {**DEFAULTS.get(layer, {}), **{word.arg: value_of(word.value) for word in node.keywords}}
    if layer in (IP, IPv6):
        check_addresses(fields)
    if layer is Ether and not (fields["src"] and fields["dst"]):
        raise ValueError("an Ethernet address is empty")
    return layer(*[value_of(argument) for argument in node.args], **fields)


def build(text):
    """One frame, or one for each address of a network. Raises ValueError for anything that is not a packet."""
    try:
        frames = list(islice(layers_of(ast.parse(text.strip(), mode="eval").body), MOST_PACKETS + 1))
        if len(frames) > MOST_PACKETS:
            raise ValueError(f"it stands for over {MOST_PACKETS} packets")
        return [bytes(frame) for frame in frames]
    except Exception as error:  # scapy has no exception of its own for a bad field.
        raise ValueError(f"cannot build the packet {text!r}: {type(error).__name__}: {error}") from error


def describe(frame):
    return f"{len(frame)} bytes, {Ether(frame).summary() if len(frame) >= 14 else 'cut short'}: {frame.hex()}"


def difference(expected, got):
    offsets = [offset for offset, (a, b) in enumerate(zip(expected, got)) if a != b]
    shown = ", ".join(f"{offset} ({expected[offset]:02x} became {got[offset]:02x})" for offset in offsets[:12])
    return f"has {len(got)} bytes for {len(expected)}, and differs at {shown or 'its end'}"
