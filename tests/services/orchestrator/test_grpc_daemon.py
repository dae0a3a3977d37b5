# SPDX-License-Identifier: Apache-2.0
"""doca_grpc, its client, and the library for managed programs."""
import json
import os
import resource
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.protobuf import descriptor_pb2, empty_pb2
from google.protobuf.unknown_fields import UnknownFieldSet
from grpc_rig import (CLIENT, PROGRAMS, Daemon, channel, children, exists, free_port, is_dead, own_ports, port_of,
                      write_config)

import doca_grpc_orchestrator_pb2 as doca
import doca_grpc_orchestrator_pb2_grpc as doca_calls
import softdpu_instances_pb2 as extra
from machines import Machine, eventually

# A child in the program's group, and one that has left both the group and its parent.
FAMILY = 'sleep 60 & echo $!; (setsid sleep 60 & echo $!); exec softdpu_grpc_example "$0" "$1"'


@pytest.fixture
def daemon(start, tmp_path):
    return Daemon(start, tmp_path)


def test_suites_that_run_together_get_different_ports():
    one, other = own_ports(), own_ports()
    ports = [next(suite) for _ in range(150) for suite in (one, other)] + [free_port()]
    assert len(set(ports)) == len(ports)


def test_the_client_lists_creates_shows_and_destroys(run, daemon):
    def client(*words, **options):
        return run(CLIENT, daemon.address, *words, env={"PYTHONPATH": ""}, **options)
    port = free_port()
    uid = f"127.0.0.1:{port}"
    assert client("list").stdout.split() == list(PROGRAMS)
    assert client("create", "-p", port, "Example", "-l", "60").stdout == uid + "\n"
    row = client("ps").stdout.splitlines()[1].split()
    assert [row[0], row[2], *row[4:]] == [uid, "running", "example", "-l", "60"]
    log = client("logs", uid).stdout
    assert "03:00.0" in log and "b1:00.0" not in log, "it runs on the DPU side"
    assert json.loads(client("destroy", "--json", uid).stdout) == {"destroyed": uid}
    assert not exists(row[1]) and children(daemon.process.pid) == []
    [ended] = json.loads(run(CLIENT, "--json", daemon.address, "ps", "-a").stdout)["instances"]
    assert ended["end"] == "exited with status 0" and daemon.log(uid).endswith("finished\n")


def test_a_failure_of_the_client_is_a_message_and_a_status(run, daemon):
    for words, status, message in [
            ([daemon.address, "create", "-p", 1, "ghost\x1b[2J"], 1, "no program 'ghost\\x1b[2J'"),
            ([daemon.address, "logs", "1:1"], 1, "the UID '1:1'"),
            ([daemon.address, "destroy", os.fsdecode(b"\xff")], 1, "UTF-8"),
            ([f"127.0.0.1:{free_port()}", "list"], 1, "cannot reach"),
            (["--ca", "a", "--key", "b", "--certificate", "c", daemon.address, "list"], 1, "No such file"),
            ([daemon.address, "create", "-p", 70000, "example"], 2, "0 to 65535"),
            ([daemon.address, "create"], 2, "NAME is missing"),
            (["a b", "list"], 2, "is not HOST")]:
        result = run(CLIENT, *words, status=status)
        assert message in result.stderr and "Traceback" not in result.stderr and result.stdout == ""
    assert "'x'" in json.loads(run(CLIENT, "--json", daemon.address, "destroy", "x", status=1).stdout)["error"]


def test_arguments_stay_text(run, daemon, tmp_path):
    for words in ["$(id)", ";", "'a'", "*", "--json", "-p", "--", "é"], ["two words", "", "line\nbreak"]:
        uid = run(CLIENT, daemon.address, "create", "-p", free_port(), "puppet", "plain", *words).stdout.strip()
        assert json.loads(daemon.log(uid)) == ["plain", *words, "--grpc-address", uid]


def test_a_json_file_alone_carries_the_address(daemon, tmp_path):
    for name in "puppet", "example":
        port = free_port()
        (tmp_path / "arguments.json").write_text(json.dumps({"grpc-address": f"127.0.0.1:{port}"}))
        reply = daemon.doca.Create(doca.Args(program_name=name, cmdline=f"--json {tmp_path}/arguments.json", port=port),
                                   timeout=30)
        assert not reply.err_status.is_error and "--grpc-address" not in daemon.log(reply.uid.uid)


def test_refusals_name_the_cause_and_the_daemon_goes_on(daemon):
    uid = daemon.create("example")
    assert "no program '/bin/sh'" in daemon.refusal("/bin/sh")
    assert "'example' has no default port" in daemon.refusal("example", port=0)
    assert "65536; it must be from 1 to 65535" in daemon.refusal("example", port=65536)
    assert f"the UID {uid} is in use" in daemon.refusal("example", port=port_of(uid))
    assert "cannot run '/nowhere/at/all': No such file" in daemon.refusal("missing")
    assert "null byte" in daemon.refusal("example", "a\0b")
    assert "limits of 1024 arguments" in daemon.refusal("example", "x" * 9000)
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        assert "Address already in use" in daemon.refusal("example", port=squatter.getsockname()[1])
    with pytest.raises(grpc.RpcError, match="larger than max"):
        daemon.try_create("example", "x" * (1 << 21))
    assert "no program on this listener has the UID '1:1'" in daemon.destroy("1:1").error_msg
    assert daemon.destroy(uid) == doca.Status()


def test_a_program_that_exits_is_reported_with_its_last_lines(start, tmp_path):
    daemon = Daemon(start, tmp_path, "--start-timeout", 3600)
    message = daemon.refusal("sh", "-c", r"seq 100000; printf 'bad \377\n' >&2; exit 3")
    assert "exited with status 3" in message and message.endswith("\n100000\nbad \ufffd") and "99990" not in message
    log = daemon.extra.GetLog(doca.Uid(uid=next(iter(daemon.instances()))), timeout=10)
    assert len(log.text) == 65536 and log.dropped_bytes == 588895 + 6 - 65536


def test_a_crash_frees_the_uid_and_ends_the_family(daemon):
    uid = daemon.create("sh", "-c", FAMILY)
    family = daemon.family(uid)
    os.kill(family[0], signal.SIGSEGV)
    eventually(lambda: daemon.instances()[uid].end == "was ended by SIGSEGV")
    assert not any(map(exists, family))
    status = daemon.destroy(uid)
    assert status.is_error and "SIGSEGV" in status.error_msg
    assert daemon.create("example", port=port_of(uid)) == uid


def test_a_program_that_never_becomes_healthy_is_ended(start, tmp_path):
    daemon = Daemon(start, tmp_path, "--start-timeout", 0.3, "--stop-timeout", 0.1)
    message = daemon.refusal("sh", "-c", "trap '' TERM; sleep 60")
    assert "not healthy within 300ms" in message and "SIGKILL" in message and children(daemon.process.pid) == []


def test_calls_are_served_during_a_start_which_can_be_cancelled(daemon):
    with pytest.raises(grpc.RpcError, match="DEADLINE"):
        daemon.try_create("sh", "-c", "sleep 60", timeout=0.3)
    eventually(lambda: children(daemon.process.pid) == [])
    port = free_port()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(daemon.refusal, "sh", "-c", "sleep 60", port=port)
        eventually(lambda: f"127.0.0.1:{port}" in daemon.instances())
        assert not daemon.destroy(daemon.create("example")).is_error
        assert not daemon.destroy(f"127.0.0.1:{port}").is_error
        assert "SIGTERM" in slow.result(20)


def test_two_listeners_do_not_give_out_one_port(start, tmp_path):
    daemon = Daemon(start, tmp_path, more="[Other]\nserver_address = 127.0.0.1:0\nprograms = example\n")
    other = doca_calls.DocaOrchestratorStub(channel(daemon.process.line().split()[-1]))
    port = free_port()
    slow = daemon.extra.Start.future(extra.StartRequest(program_name="sh", arguments=["-c", "sleep 60"], port=port))
    eventually(daemon.instances)
    reply = other.Create(doca.Args(program_name="example", port=port), timeout=20)
    assert "sh is starting" in reply.err_status.error_msg
    slow.cancel()


@pytest.mark.parametrize("mode, remark", [
    ("deaf", "did not answer its destroy call, and was ended by SIGTERM"),
    ("stubborn", "did not exit after its destroy call, and was ended by SIGKILL")])
def test_destroy_escalates(start, tmp_path, mode, remark):
    daemon = Daemon(start, tmp_path, "--stop-timeout", 1)
    status = daemon.destroy(daemon.create("puppet", mode))
    assert not status.is_error and remark in status.error_msg and children(daemon.process.pid) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_daemon(daemon, number):
    family = daemon.family(daemon.create("sh", "-c", FAMILY))
    [keeper] = children(daemon.process.pid)
    daemon.process.process.send_signal(number)
    assert daemon.process.process.wait(20) == (0 if number == signal.SIGTERM else -number)
    eventually(lambda: is_dead(keeper))
    assert not any(map(exists, family))
    assert number == signal.SIGKILL or "exited with status 0" in daemon.process.errors()


def test_nothing_outlives_a_keeper_that_is_killed(daemon):
    uid = daemon.create("sh", "-c", FAMILY)
    family = daemon.family(uid)
    [keeper] = children(daemon.process.pid)
    other = daemon.family(daemon.create("sh", "-c", FAMILY))
    os.kill(keeper, signal.SIGKILL)
    eventually(lambda: "its keeper" in daemon.instances()[uid].end)
    assert not any(map(exists, family)) and not any(map(is_dead, other))


def test_time_outs_do_not_count_suspension(start, tmp_path):
    daemon = Daemon(start, tmp_path, "--start-timeout", 3, "--stop-timeout", 3)
    slow = daemon.create("puppet", "slow")
    os.mkfifo(tmp_path / "gate")
    script = f'read _ <{tmp_path}/gate; exec softdpu_grpc_example "$0" "$1"'
    clients = [start(CLIENT, "--timeout", 3, daemon.address, *words)
               for words in (["create", "-p", free_port(), "sh", "-c", script], ["destroy", slow])]
    eventually(lambda: len(daemon.instances()) == 2 and "destroying" in daemon.log(slow))
    puppet = daemon.instances()[slow].pid
    with daemon.suspended(*(client.pid for client in clients)):
        time.sleep(3.1)
    time.sleep(0.2)
    (tmp_path / "gate").write_text("\n")
    os.kill(puppet, signal.SIGUSR1)
    assert [(client.process.wait(20), client.errors()) for client in clients] == [(0, "")] * 2


def test_running_out_of_descriptors_is_named_and_passes(run, daemon):
    uid = daemon.create("example")
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    taken = set(map(int, os.listdir(f"/proc/{daemon.process.pid}/fd")))
    free = [number for number in range(100) if number not in taken]
    for room in range(7):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (free[room], limits[1]))
        reply = daemon.try_create("example")
        if reply.err_status.is_error or room < 4:
            assert "Too many open files" in reply.err_status.error_msg, room
        else:
            daemon.destroy(reply.uid.uid)
        if room == 0:
            assert "out of file descriptors" in run(CLIENT, daemon.address, "list", status=1).stderr
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
    run(CLIENT, daemon.address, "destroy", uid)
    starved = run("prlimit", "--nofile=8", "softdpu_grpc_example", "-g", uid, status=1)
    assert "too few file descriptors" in starved.stderr


def test_many_programs_at_once_and_in_turn_leak_nothing(daemon):
    def descriptors():
        return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))
    daemon.destroy(daemon.create("example"))
    before = descriptors()
    ports = [free_port() for _ in range(100)]
    with ThreadPoolExecutor(20) as pool:
        uids = list(pool.map(lambda port: daemon.create("example", port=port), ports))
        assert len(children(daemon.process.pid)) == 100
        assert all(status == doca.Status() for status in pool.map(daemon.destroy, uids))
    for _ in range(10):
        assert daemon.destroy(daemon.create("example", port=ports[0])) == doca.Status()
    eventually(lambda: descriptors() <= before)
    assert children(daemon.process.pid) == [] and len(daemon.extra.List(extra.ListRequest()).instances) == 33


def field(message, number):
    fields = UnknownFieldSet(empty_pb2.Empty.FromString(message))
    [value] = (each.data for each in fields if each.field_number == number)
    return value


def test_health_and_reflection(daemon):
    for each in daemon.channel, channel(daemon.create("example")):
        assert each.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=10) == b"\x08\x01"
        reflect = each.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        assert b"DocaOrchestrat" in next(reflect(iter([b"\x3a\x00"]), timeout=10))
        symbol = b"grpc.health.v1.Health"
        reply = next(reflect(iter([b"\x22" + bytes([len(symbol)]) + symbol]), timeout=10))
        file = descriptor_pb2.FileDescriptorProto.FromString(field(field(reply, 4), 1))
        assert [method.name for method in file.service[0].method] == ["Check", "Watch"]


def test_listeners_have_their_own_programs_on_either_ip_version(run, start, tmp_path):
    machine = Machine(run, start)
    more = "[Six]\nserver_address = ::1\nprograms = doca_flow_grpc\n[All]\nserver_address = 0.0.0.0:5\nprograms = sh\n"
    config = write_config(tmp_path / "conf", PROGRAMS, "127.0.0.1", more)
    daemon = start(*machine.enter, "doca_grpc", "--config", config)
    assert [daemon.line().split()[-1] for _ in range(3)] == ["127.0.0.1:51000", "[::1]:51000", "0.0.0.0:5"]
    assert [line.split()[2] for line in daemon.errors().splitlines() if "allowed_peers" in line] == ["0.0.0.0:5"]
    client = [*machine.enter, CLIENT]
    assert "it has doca_flow_grpc\n" in run(*client, "::1", "create", "-p", 9, "example", status=1).stderr
    assert run(*client, "[::1]", "create", "doca_flow_grpc").stdout == "[::1]:53000\n"
    run(*client, "127.0.0.1", "destroy", "[::1]:53000", status=1)
    run(*client, "::1", "destroy", "[::1]:53000")
    assert "127.0.0.1:51000: Address already in use" in run(*machine.enter, "doca_grpc", "-c", config, status=1).stderr


def test_the_library_refuses_bad_addresses_and_builds_by_pkg_config(run, source, tmp_path):
    run("sh", "-ec", 'eval "$(softdpu env)"; cc "$0" -o managed $(pkg-config --cflags --libs softdpu-grpc)',
        source / "examples/grpc/managed.c", cwd=tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        for words, status, message in [
                ([], 2, "--grpc-address"), (["-g", "127.0.0.1"], 1, "needs a port"),
                (["", "-g", "a:b"], 1, "no number"),
                (["-g", f"127.0.0.1:{squatter.getsockname()[1]}"], 1, "DOCA_ERROR_IN_USE")]:
            assert message in run("softdpu", "run", "--", tmp_path / "managed", *words, status=status).stderr


def test_a_stop_waits_neither_for_a_handler_nor_in_a_child(run, start, source, tmp_path):
    run("sh", "-ec", 'eval "$(softdpu env)"; cc "$0" -o stopper $(pkg-config --cflags --libs softdpu-grpc doca-common)',
        source / "tests/services/orchestrator/stopper.c", cwd=tmp_path)
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    programs = [start("softdpu", "run", "--", tmp_path / "stopper", address) for address in addresses]
    assert [program.line() for program in programs] == ["child 0"] * 2
    calls = [channel(each).unary_unary("/DocaOrchestration/Destroy").future(b"", timeout=30) for each in addresses]
    for program, call, address, step, status in zip(programs, calls, addresses, [b"x", b"\n"], [7, 0]):
        assert program.line() == "DOCA_ERROR_TIME_OUT" and call.code() != grpc.StatusCode.DEADLINE_EXCEEDED
        socket.create_server(("127.0.0.1", port_of(address))).close()
        program.process.stdin.write(step)
        assert program.process.wait(20) == status


def test_selftest(run):
    result = run("softdpu", "selftest", "grpc")
    assert result.stdout.split()[:2] == ["grpc", "ok"] and result.stderr == ""
