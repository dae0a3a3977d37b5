# SPDX-License-Identifier: Apache-2.0
"""`softdpu node` and `softdpu status`."""
import json
import os
import socket
import struct

import pytest

from machines import Machine, eventually

OK = "DOCA_SUCCESS"


@pytest.mark.parametrize("transport", ["tcp", "ucx"])
def test_two_hosts_meet_through_a_node(start, probe, gateway, transport):
    host = {**gateway[1], "SOFTDPU_TRANSPORT": transport}
    server = start(probe, "listen", "s", env=host)
    assert server.line() == OK
    client = start(probe, "flood", "s", env=host)
    assert [client.line(), client.line(), server.line()] == [OK, f"{OK} {transport}", f"{OK} {transport}"]
    server.kill()
    assert client.line() == "DOCA_ERROR_CONNECTION_RESET"


@pytest.mark.parametrize("transport, used", [("shm", "shm"), ("tcp", "tcp"), ("ucx", "shm")])
@pytest.mark.parametrize("own_users", [[], ["unshare", "--map-current-user"]])
def test_two_containers_share_a_directory(run, start, probe, transport, used, own_users):
    first = Machine(run, start)
    second = Machine(run, start, beside=first)
    server = start(*first.enter, probe, "listen", "s")
    assert server.line() == OK
    client = start(*second.enter, *own_users, probe, "flood", "s", env={"SOFTDPU_TRANSPORT": transport})
    assert [client.line(), client.line(), server.line()] == [OK, f"{OK} {used}", f"{OK} {used}"]


def test_strangers_are_refused_and_the_node_goes_on(run, start, probe, gateway, tmp_path):
    node, host = gateway
    (tmp_path / "wrong").write_text("some other sixteen bytes")
    (tmp_path / "short").write_text("short")
    for key, hint in [("wrong", "different keys"), ("short", "at least 16"), ("none", "No such file")]:
        settings = {**host, "SOFTDPU_KEY_FILE": str(tmp_path / key)}
        assert hint in run(probe, "connect", "s", env=settings, status=1).stderr
    assert "SOFTDPU_KEY_FILE" in run(probe, "connect", "s", env={**host, "SOFTDPU_KEY_FILE": ""}, status=1).stderr
    assert "HOST:PORT" in run(probe, "connect", "s", env={**host, "SOFTDPU_NODE": "nonsense"}, status=1).stderr

    address, port = host["SOFTDPU_NODE"].split(":")
    for opening, hint in [(struct.pack("<4sHHI", b"SDPU", 1, 6, 12), "version 1"), (b"x" * 12, "does not speak"),
                          (struct.pack("<4sHHI", b"SDPU", 3, 6, 1 << 30), "the limit is")]:
        with socket.create_connection((address, int(port)), timeout=20) as stranger:
            stranger.sendall(opening)
            assert hint.encode() in stranger.makefile("rb").read()
        assert hint in node.errors()

    assert run(probe, "connect", "s", env=host, status=1).stdout == "DOCA_ERROR_NOT_FOUND\n"
    assert start(probe, "listen", "s").line() == OK
    client = start(probe, "connect", "s", env=host)
    assert [client.line(), client.line()] == [OK, f"{OK} tcp"]


def test_a_hosts_names_outlive_a_restart_of_the_node(run, start, probe, gateway):
    node, host = gateway
    server = start(probe, "listen", "s", env=host)
    assert server.line() == OK
    node.kill()
    start("softdpu", "node", "--listen", host["SOFTDPU_NODE"], env={"SOFTDPU_KEY_FILE": host["SOFTDPU_KEY_FILE"]})
    eventually(lambda: '"name":"s"' in run("softdpu", "status", "--json").stdout.replace(" ", ""))
    client = start(probe, "connect", "s")
    assert [client.line(), client.line(), server.line()] == [OK, f"{OK} tcp", f"{OK} tcp"]


def test_a_node_needs_a_key_and_a_free_port(run, gateway):
    assert "SOFTDPU_KEY_FILE" in run("softdpu", "node", "--listen", "127.0.0.1:0", status=1).stderr
    host = gateway[1]
    assert "in use" in run("softdpu", "node", "--listen", host["SOFTDPU_NODE"], status=1,
                           env={"SOFTDPU_KEY_FILE": host["SOFTDPU_KEY_FILE"]}).stderr


def test_a_silent_partition_ends_idle_and_stalled_connections(start, probe, machines):
    ends = []
    for transport in "tcp", "ucx":
        for role in "connect", "flood":
            server = start(*machines.dpu.enter, probe, "listen", role + transport, env=machines.dpu_env)
            assert server.line() == OK
            client = start(*machines.host.enter, probe, role, role + transport,
                           env={**machines.host_env, "SOFTDPU_TRANSPORT": transport})
            assert [client.line(), client.line(), server.line()] == [OK, f"{OK} {transport}", f"{OK} {transport}"]
            ends += [server, client]
    machines.dpu.ip("address flush dev wire")
    assert [end.line(15) for end in ends] == ["DOCA_ERROR_TIME_OUT"] * len(ends)


def test_another_users_directory_is_refused(run, probe, tmp_path):
    theirs = tmp_path / "theirs"
    theirs.mkdir(0o700)
    if os.geteuid() == 0:
        os.chown(theirs, 65534, 65534)
    else:
        theirs = "/usr"
    assert "must belong to user" in run(probe, "listen", "s", env={"SOFTDPU_DIR": str(theirs)}, status=1).stderr


def test_status_shows_what_lives_and_clears_up_after_the_dead(run, start, probe, environment):
    def records():
        census = json.loads(run("softdpu", "status", "--json").stdout)
        return {process["pid"]: process["records"] for process in census["processes"]}

    name = 'a "name"\n\x1b[31m'
    idle, server = start(probe, "listen", name), start(probe, "listen", "s")
    assert idle.line() == server.line() == OK
    client = start(probe, "connect", "s")
    server.line()
    assert records() == {
        idle.pid: [{"kind": "service", "name": name}], client.pid: [],
        server.pid: [{"kind": "connection", "service": "s", "transport": "shm", "peer": f"process {client.pid}"}]}
    text = run("softdpu", "status").stdout
    assert "link_probe" in text and "\x1b" not in text

    for process in idle, server, client:
        process.kill()
    eventually(lambda: records() == {})
    assert os.listdir(os.path.join(environment["SOFTDPU_DIR"], "services")) == []
