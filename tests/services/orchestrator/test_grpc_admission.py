# SPDX-License-Identifier: Apache-2.0
"""Whom doca_grpc's listeners and its programs' ports admit."""
import json
import os
import re
import socket
import sys

import grpc
import pytest
from grpc_rig import CLIENT, PROGRAMS, Daemon, channel, children, free_port, port_of, write_config

from machines import Machine, dpu_and_host, eventually

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
NOBODY = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
# Prints, for each address, the distinct outcomes of a unary call, a stream, reflection and a large request.
PROBE = r"""
import grpc, json, sys
def outcomes(address):
    line = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    reflect = line.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    for call in (lambda: line.unary_unary("/DocaOrchestration/HealthCheck")(b"", timeout=20),
                 lambda: next(line.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=20)),
                 lambda: next(reflect(iter([b"\x3a\x00"]), timeout=20)),
                 lambda: line.unary_unary("/Absent/Method")(bytes(300000), timeout=20)):
        try:
            call()
            yield "served"
        except grpc.RpcError as error:
            yield "served" if error.code().name == "UNIMPLEMENTED" else f"{error.code().name}: {error.details()}"
print(json.dumps([" | ".join(sorted(set(outcomes(address)))) for address in sys.argv[1:]]))
"""


@pytest.fixture
def probe(run):
    return lambda who, *addresses: json.loads(run(*who, sys.executable, "-c", PROBE, *addresses, cwd="/").stdout)


@pytest.fixture
def tls(run, tmp_path):
    for name in "server", "client", "stranger":
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
            f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", f"{name}.pem",
            cwd=tmp_path)
    return f"tls_certificate = {tmp_path}/server.pem\ntls_key = {tmp_path}/server.key\n" \
           f"tls_client_ca = {tmp_path}/client.pem\n"


def check_only_the_client_gets_in(folder, uid):
    def health(line):
        return line.unary_unary("/DocaOrchestration/HealthCheck")(b"", timeout=20)

    def secure(*names):
        credentials = grpc.ssl_channel_credentials(*((folder / name).read_bytes() for name in ("server.pem", *names)))
        return grpc.secure_channel(uid, credentials, [("grpc.enable_http_proxy", 0)])
    for line in channel(uid), secure(), secure("stranger.key", "stranger.pem"):
        with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
            health(line)
    assert health(secure("client.key", "client.pem")) == b""
    return secure("client.key", "client.pem")


def listening_ports(run, pid):
    return re.findall(rf":(\d+) .*pid={pid},", run("ss", "-Hltnp").stdout)


@needs_root
@pytest.mark.parametrize("address", ["127.0.0.1:0", "localhost:0"])
def test_loopback_admits_only_the_daemons_user(run, start, probe, tmp_path, address):
    daemon = Daemon(start, tmp_path, address=address)
    ports = [daemon.address, daemon.create("example"), daemon.create("puppet", "plain")]
    for outcome in probe(NOBODY, *ports):
        assert re.fullmatch(r'PERMISSION_DENIED: [^|]*not user 4321; [^|]*"allowed_peers = [\d.:]+"[^|]*', outcome)
    assert "not user 4321" in daemon.process.errors() and "not user 4321" in daemon.log(ports[1])
    [inner] = set(listening_ports(run, daemon.instances()[ports[2]].pid))
    assert "served" not in probe(NOBODY, f"127.0.0.1:{inner}")[0]
    assert probe([], *ports) == ["served"] * 3


@needs_root
def test_a_client_that_has_closed_is_not_taken_for_root(run, start, tmp_path):
    daemon = Daemon(start, tmp_path)
    # The connection is whole, and closed, before the daemon looks at it.
    with daemon.suspended():
        run(*NOBODY, sys.executable, "-c", f"""
import socket
socket.create_connection(("127.0.0.1", {port_of(daemon.address)})).sendall(
    b"PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n" + bytes.fromhex("000000040000000000" "000000010400000001"))""", cwd="/")
    eventually(lambda: "refused a client" in daemon.process.errors())


@needs_root
def test_a_list_of_peers_opens_loopback_to_all_users(start, probe, tmp_path):
    daemon = Daemon(start, tmp_path, more="allowed_peers = 127.0.0.1\n")
    assert probe(NOBODY, daemon.address, daemon.create("example"), daemon.create("puppet", "plain")) == ["served"] * 3


def test_another_address_admits_the_listed_peers(run, start, probe, tmp_path):
    dpu, host = dpu_and_host(run, start, dpu_prefix=29)
    config = write_config(tmp_path / "conf", PROGRAMS, "192.0.2.1")
    [line] = re.findall(r'add the line "(.*)" to the section \[Main\]',
                        run(*dpu.enter, "doca_grpc", "-c", config, status=2).stderr)
    assert line == "allowed_peers = 192.0.2.0/29"
    assert '"SOFTDPU_GRPC_ALLOWED_PEERS=192.0.2.0/29"' in run(
        *dpu.enter, "softdpu_grpc_example", "-g", "192.0.2.1:7", status=1).stderr

    write_config(config, PROGRAMS, "192.0.2.1", f"{line}\n[All]\nserver_address = 0.0.0.0:5\nprograms = sh\n")
    start(*dpu.enter, "doca_grpc", "-c", config).line()
    start(*dpu.enter, "softdpu_grpc_example", "-g", "192.0.2.1:7", env={"SOFTDPU_GRPC_ALLOWED_PEERS": "192.0.2.2"})
    ports = [run(*host.enter, CLIENT, "192.0.2.1", "create", "-p", *words).stdout.strip()
             for words in ([8, "example"], [9, "puppet", "plain"])] + ["192.0.2.1:51000", "192.0.2.1:7"]
    assert probe(host.enter, *ports) == ["served"] * 4
    assert 'add the line "allowed_peers = 192.0.2.2" to the section [All]' in run(
        *host.enter, CLIENT, "192.0.2.1:5", "list", status=1).stderr

    host.ip("address flush dev wire", "address add 192.0.2.9/24 dev wire")
    dpu.ip("route add 192.0.2.9 dev wire")
    for outcome in probe(host.enter, *ports):
        assert re.fullmatch(r"PERMISSION_DENIED: the peer 192.0.2.9 is not allowed; [^|]*", outcome)


def test_the_ipv4_wildcard_is_not_ipv6(run, start, probe, tmp_path):
    machine = Machine(run, start)
    config = write_config(tmp_path / "conf", PROGRAMS, "0.0.0.0", "[Six]\nserver_address = [::]:5\nprograms = sh\n")
    daemon = start(*machine.enter, "doca_grpc", "-c", config)
    daemon.line()
    for words in [8, "example"], [9, "puppet", "plain"]:
        run(*machine.enter, CLIENT, "127.0.0.1", "create", "-p", *words)
    outcomes = probe(machine.enter, *(f"{host}:{port}" for host in ("127.0.0.1", "[::1]") for port in (51000, 8, 9, 5)))
    assert ["served" in each for each in outcomes] == [True] * 4 + [False] * 3 + [True]
    assert "[::]:5 also listens on IPv4" in daemon.errors()


def test_mutual_tls_covers_the_daemon_and_its_programs(run, start, source, tls, tmp_path):
    daemon = Daemon(start, tmp_path, more=tls)

    def client(name, *words, **options):
        return run(CLIENT, "--ca", "server.pem", "--certificate", f"{name}.pem", "--key", f"{name}.key",
                   daemon.address, *words, cwd=tmp_path, **options)
    run(CLIENT, daemon.address, "list", status=1)
    client("stranger", "list", status=1)
    ours, foreign = (client("client", "create", "-p", free_port(), *words).stdout.strip()
                     for words in (["example"], ["puppet", "plain"]))
    check_only_the_client_gets_in(tmp_path, ours)
    message = os.urandom(3 << 20)
    assert check_only_the_client_gets_in(tmp_path, foreign).unary_unary("/DocaOrchestration/Echo")(
        message, timeout=20) == message
    assert [client("client", "destroy", uid).stderr for uid in (ours, foreign)] == ["", ""]
    socket.create_server(("127.0.0.1", port_of(foreign))).close()
    flow = client("client", "create", "-p", free_port(), "doca_flow_grpc").stdout.strip()
    assert run("softdpu", "run", "--", source / "examples/grpc/firewall.py", flow,
               "--tls", "server.pem", "client.key", "client.pem", cwd=tmp_path,
               input="\n").stdout == "ready\npassed 0\n"
    # A program that has lost the TLS settings does not get to serve plaintext.
    assert "its port is plaintext" in client(
        "client", "create", "-p", free_port(), "sh", "-c", 'exec env -i "$(which softdpu_grpc_example)" "$0" "$1"',
        status=1).stderr
    write_config(tmp_path / "conf", PROGRAMS, more=tls.replace("server.key", "client.key"))
    assert "as the TLS key" in run("doca_grpc", "-c", tmp_path / "conf", "--check-config", status=2).stderr


@pytest.mark.usefixtures("tls")
def test_programs_inherit_the_tls_settings(run, start, tmp_path):
    settings = {"SOFTDPU_GRPC_CERTIFICATE": "server.pem", "SOFTDPU_GRPC_KEY": "server.key",
                "SOFTDPU_GRPC_CLIENT_CA": "client.pem"}
    daemon = Daemon(start, tmp_path, env=settings, cwd=tmp_path)
    for uid in daemon.create("example"), daemon.create("puppet", "plain"):
        check_only_the_client_gets_in(tmp_path, uid)
        assert daemon.destroy(uid).error_msg == ""
    assert "SOFTDPU_GRPC_KEY" in run("doca_grpc", "-c", "conf", "--check-config", cwd=tmp_path, status=2,
                                     env={**settings, "SOFTDPU_GRPC_KEY": ""}).stderr


def test_a_program_that_escapes_the_guard_needs_leave(start, tmp_path):
    escape = ["sh", "-c", f'LD_PRELOAD= exec {PROGRAMS["puppet"]} plain "$0" "$1"']
    daemon = Daemon(start, tmp_path)
    [line] = re.findall(r'add the line "(.*)" to the section \[Main\]', daemon.refusal(*escape))
    assert children(daemon.process.pid) == []
    Daemon(start, tmp_path, more=line).create(*escape)


def test_strangers_hold_few_descriptors(run, start, tmp_path):
    machine = Machine(run, start)
    # Where the daemon's user has no number, no peer can be told from it.
    daemon = start(*machine.enter, "unshare", "--user", "doca_grpc", "-c",
                   write_config(tmp_path / "conf", PROGRAMS, "127.0.0.1"))
    daemon.line()
    start(*machine.enter, sys.executable, "-Suc", """
import os, socket
held = [socket.create_connection(("127.0.0.1", 51000)) for _ in range(200)]
for each in held[-20:]:
    each.sendall(bytes(range(256)) * 3)
print()
input()""").line()
    assert "outside its user namespace" in run(*machine.enter, CLIENT, "127.0.0.1", "list", status=1).stderr
    assert len(os.listdir(f"/proc/{daemon.pid}/fd")) < 60
