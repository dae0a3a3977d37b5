# SPDX-License-Identifier: Apache-2.0
"""What someone on the path between a host and its node can see and do."""
import contextlib
import random
import socket
import threading

import pytest

from machines import eventually

OK = "DOCA_SUCCESS"
SERVICE = "a-name-that-stays-private"


class Wiretap:
    """A relay that records each direction of each connection, and may flip a bit at offset `flip` of each."""

    def __init__(self, address, flip=None):
        host, port = address.split(":")
        self.target = host, int(port)
        self.flip = flip
        self.streams = []
        self.sockets = [socket.create_server(("127.0.0.1", 0))]
        self.address = f"127.0.0.1:{self.sockets[0].getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.sockets[0].accept()[0]
                far = socket.create_connection(self.target, timeout=60)
                self.sockets += [near, far]
                for ends in (near, far), (far, near):
                    self.streams.append(bytearray())
                    threading.Thread(target=self.relay, args=(*ends, self.streams[-1]), daemon=True).start()

    def relay(self, source, target, seen):
        with contextlib.suppress(OSError):
            while len(seen) < 4 << 20 and (data := bytearray(source.recv(65536))):
                if self.flip is not None and 0 <= self.flip - len(seen) < len(data):
                    data[self.flip - len(seen)] ^= 1
                seen += data
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def close(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@pytest.fixture
def tap(gateway):
    """Makes a wiretap in front of the node, and gives it with the settings of a host behind it."""
    with contextlib.ExitStack() as stack:
        def make(**options):
            wiretap = stack.enter_context(contextlib.closing(Wiretap(gateway[1]["SOFTDPU_NODE"], **options)))
            return wiretap, {**gateway[1], "SOFTDPU_NODE": wiretap.address}
        yield make


@pytest.mark.parametrize("listener_is_remote", [False, True])
def test_neither_messages_nor_names_nor_the_key_are_on_the_wire(start, probe, tap, listener_is_remote):
    wiretap, host = tap()
    assert start(probe, "sink", SERVICE, env=host if listener_is_remote else {}).line() == OK
    client = start(probe, "flood", SERVICE, env={} if listener_is_remote else host)
    assert [client.line(), client.line()] == [OK, f"{OK} tcp"]
    eventually(lambda: max(map(len, wiretap.streams)) > 1 << 20)
    for stream in map(bytes, wiretap.streams):
        assert not [secret for secret in (bytes(32), SERVICE.encode(), b"sixteen bytes") if secret in stream]


def test_an_altered_message_ends_the_connection(start, probe, tap):
    host = tap(flip=20_000)[1]
    server = start(probe, "sink", SERVICE)
    assert server.line() == OK
    start(probe, "flood", SERVICE, env=host)
    assert [server.line(), server.line()] == [f"{OK} tcp", "DOCA_ERROR_CONNECTION_ABORTED"]
    assert "altered" in server.errors()


@pytest.mark.parametrize("flip", random.Random(1).sample(range(40, 220), 4))
def test_an_altered_handshake_admits_nobody(run, start, probe, tap, gateway, flip):
    server = start(probe, "listen", SERVICE)
    assert server.line() == OK
    assert OK not in run(probe, "connect", SERVICE, env=tap(flip=flip)[1], status=1).stdout
    start(probe, "connect", SERVICE, env=gateway[1])
    assert server.line() == f"{OK} tcp"


def test_a_recorded_connection_cannot_be_replayed(start, probe, tap, gateway):
    wiretap, host = tap()
    server = start(probe, "listen", SERVICE)
    assert server.line() == OK
    start(probe, "connect", SERVICE, env=host)
    assert server.line() == f"{OK} tcp"
    assert "different keys" not in gateway[0].errors()
    with socket.create_connection(wiretap.target, timeout=20) as impostor, contextlib.suppress(ConnectionError):
        impostor.sendall(wiretap.streams[0])
        impostor.makefile("rb").read()
    eventually(lambda: "different keys" in gateway[0].errors())
