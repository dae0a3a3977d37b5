# SPDX-License-Identifier: Apache-2.0
"""stream.py FROM TO: sends numbered frames into one interface, and takes them from another.

It keeps fewer frames under way than any queue holds. A line of input makes it wait for 1000 more, and answer with an
empty line. At the input's end it waits for the last, and prints the numbers sent, missing and repeated, and whether
they came in order.
"""
import json
import os
import select
import socket
import struct
import sys
import time

ETHER_TYPE = 0x88B5
WINDOW = 128
MOST_FRAMES = 5_000_000


def main():
    sender, receiver = (socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) for _ in range(2))
    sender.bind((sys.argv[1], 0))
    receiver.bind((sys.argv[2], ETHER_TYPE))
    sent, arrived, goal, inputs = 0, [-1], None, [0]
    deadline = time.monotonic() + 60
    while (inputs or arrived[-1] < sent - 1) and time.monotonic() < deadline and sent < MOST_FRAMES:
        while inputs and sent - arrived[-1] <= WINDOW:
            sender.send(struct.pack("!6s6sHI42x", b"\2\0\0\0\0\2", b"\2\0\0\0\0\1", ETHER_TYPE, sent))
            sent += 1
        ready = select.select([receiver, *inputs], [], [], 1)[0]
        if receiver in ready:
            arrived.append(struct.unpack_from("!I", receiver.recv(99), 14)[0])
        if 0 in ready:
            goal = len(arrived) + 1000
            inputs = inputs if os.read(0, 1) else []
        if inputs and len(arrived) == goal:
            goal = None
            print(flush=True)
    print(json.dumps({"sent": sent, "missing": sent + 1 - len(set(arrived)),
                      "repeated": len(arrived) - len(set(arrived)), "ordered": arrived == sorted(arrived)}))


main()
