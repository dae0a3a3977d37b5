# SPDX-License-Identifier: Apache-2.0
"""Wires among the processes of a node: who holds them, chains through sub-functions, and hot upgrades."""
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from firewall import QUIET_IPV6, read_capture, write_capture
from forwarder import ACTIVE, FORWARDER, MIDDLE, READY_TO_SWAP, STANDBY, SWITCH, UNCONNECTED, Files, Forwarder
from machines import Machine, eventually

PHYSICAL = ["-a", "03:00.0", "-a", "03:00.1"]
OTHERS = ["-a", "aux/2", "-a", "aux/3"]
START_ERROR = "[ERR][softdpu][doca_flow_port_start]"


@pytest.fixture
def machine(run, start):
    made = Machine(run, start)
    run(*made.enter, "sh", "-c", QUIET_IPV6)
    return made


def refusal(run, *command, ports=""):
    result = run(*command, env={"SOFTDPU_PORTS": ports}, input="", status=1)
    [line] = result.stderr.splitlines()
    return result.stdout.strip(), line


@pytest.mark.parametrize("item", ["tap:wire", "if:v0", "pcap::{}/out", "pcap:{}/fifo:", "none+kernel=tap:wire"])
def test_a_taken_wire_is_refused_until_its_holder_is_killed(run, start, machine, tmp_path, item):
    ports = item.format(tmp_path)
    os.mkfifo(tmp_path / "fifo")
    machine.ip("link add v0 type veth peer name v1")
    holder = Forwarder(start, *PHYSICAL, ports=ports, prefix=machine.enter)
    named = f"held by 'flow_forwarder' (pid {holder.pid}) on pci/0000:03:00.0"
    code, line = refusal(run, *machine.enter, FORWARDER, *OTHERS, ports=ports)
    assert code == "DOCA_ERROR_IN_USE" and named in line
    code, line = refusal(run, *machine.enter, FORWARDER, *PHYSICAL, ports=ports)
    assert code == ("DOCA_ERROR_IN_USE" if "fifo" in item else "DOCA_ERROR_ALREADY_EXIST") and named in line
    holder.kill()
    Forwarder(start, *OTHERS, ports=ports, prefix=machine.enter).finish()
    assert os.listdir(tmp_path / "node/services") == []


def test_a_refusal_leaves_the_holders_file_whole(run, start, tmp_path):
    files = Files(tmp_path)
    Forwarder(start, *PHYSICAL, ports=files.ports)
    files.cross(3)
    (tmp_path / "alias").symlink_to(files.out)
    assert "alias' is held by" in refusal(run, FORWARDER, *OTHERS, ports=f"pcap::{tmp_path}/alias")[1]
    assert len(read_capture(files.out)) == 3
    files.cross(3)


def test_programs_whose_wires_differ_do_not_meet(run, start, machine, tmp_path):
    write_capture(tmp_path / "in", [])
    for prefix, name in (machine.enter, "a"), (Machine(run, start, beside=machine).enter, "b"):
        ports = f"tap+kernel=pcap::/dev/null,pcap:{tmp_path}/in:{tmp_path}/{name}"
        assert Forwarder(start, *PHYSICAL, ports=ports, prefix=prefix).errors() == ""


def test_one_setting_serves_every_program_of_the_node(run, start, machine):
    ports = "08:00.0=tap:wire, pci/03:00.0,pf0vf[0,2-3]=tap+kernel=tap, AUX/3=tap:third, b1:00.1=tap,aux/5=tap"
    options = {"ports": ports, "prefix": machine.enter, "env": {"SOFTDPU_SIDE": "dpu"}}
    Forwarder(start, "-r", "03:00.0,representor=[0-2]", **options)
    Forwarder(start, "-a", "aux/5", "-a", "aux/3", **options)
    names = {link["ifname"] for link in json.loads(run(*machine.enter, "ip", "-j", "link").stdout)}
    assert names >= {"wire", "pf0vf0", "pf0vf0k", "pf0vf2", "pf0vf2k", "third", "enp3s0f1s1"}
    assert not names & {"pf0vf1", "pf0vf3", "sdpu0", "enp177s0f1np1"}


@pytest.mark.parametrize("switch_first", [True, False])
def test_a_chain_forms_in_either_order_and_outlives_restarts(start, tmp_path, switch_first):
    files = Files(tmp_path)
    programs = {}
    for flags in [SWITCH, MIDDLE] if switch_first else [MIDDLE, SWITCH]:
        programs[flags[0]] = Forwarder(start, *flags, ports=files.ports)
    files.cross(5000, 1500)  # Several times what a link holds.
    files.cross(500, 9216)
    assert programs["-a"].counts() == [5500, 0]
    for flags in MIDDLE, SWITCH:
        for is_killed in True, False:
            ended = programs[flags[0]]
            ended.kill() if is_killed else ended.finish()
            assert ended.errors() == ""
            programs[flags[0]] = Forwarder(start, *flags, ports=files.ports)
            files.cross(100)


def test_a_link_without_its_far_end_is_no_wire(start, tmp_path):
    files = Files(tmp_path)
    switch = Forwarder(start, *SWITCH, ports=files.ports)
    Forwarder(start, *MIDDLE).finish()
    files.send(7)
    eventually(lambda: "no_wire" in switch.errors() and switch.counts()[0] == 7)
    Forwarder(start, *MIDDLE)
    files.cross(3)
    assert len(read_capture(files.out)) == 3


def test_a_replay_waits_for_a_peer_that_the_setting_names(start, tmp_path):
    files = Files(tmp_path)
    switch = Forwarder(start, *SWITCH, ports=files.ports + ",pf0sf0=peer")
    frames = files.send(7)
    eventually(lambda: switch.counts()[0] == 7)
    middle = Forwarder(start, *MIDDLE, "-s", UNCONNECTED)
    assert middle.counts() == [0, 0]
    middle.set_state(ACTIVE)
    eventually(lambda: read_capture(files.out) == frames)


def test_the_hosts_functions_are_linked_too(start, tmp_path):
    files = Files(tmp_path)
    Forwarder(start, "-r", "pf0hpf", "-r", "pf0vf3", "-r", "03:00.1", ports=files.ports, env={"SOFTDPU_SIDE": "dpu"})
    Forwarder(start, "-a", "b1:00.0", "-a", "b1:00.5", env={"SOFTDPU_SIDE": "host"})
    files.cross(10)


def test_a_second_program_on_a_sub_function_starts_and_waits_its_turn(start, tmp_path):
    files = Files(tmp_path)
    Forwarder(start, *SWITCH, ports=files.ports)
    first, second = Forwarder(start, *MIDDLE), Forwarder(start, *MIDDLE)
    assert f"pf0sf0 is also held by 'flow_forwarder' (pid {first.pid}) on aux/2" in second.errors()
    files.cross(10)
    first.kill()
    files.cross(5)
    assert second.counts() == [5, 0]


def suspend(program):
    os.kill(program.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, program.pid, os.WSTOPPED)


def test_a_suspended_program_costs_the_next_one_neither_its_start_nor_its_link(start, tmp_path):
    files = Files(tmp_path)
    Forwarder(start, *SWITCH, ports=files.ports)
    first = Forwarder(start, *MIDDLE)
    suspend(first)
    second = Forwarder(start, *MIDDLE)
    warning = f"process {first.pid}, which does not answer"
    assert [warning in line for line in second.errors().splitlines()] == [True] * 2
    first.kill()
    files.cross(5)


@pytest.mark.parametrize("limit, folder, reason", [
    ("2000", "node", "ulimit -f"), ("unlimited", "file/node", "SOFTDPU_DIR")])
def test_a_link_that_cannot_be_made_is_an_error_only_if_it_was_asked_for(run, tmp_path, limit, folder, reason):
    (tmp_path / "file").touch()
    command = ["sh", "-c", f'ulimit -f {limit}; exec "$@"', "sh", FORWARDER, *OTHERS]
    env = {"SOFTDPU_DIR": str(tmp_path / folder)}
    errors = run(*command, env=env, input="").stderr
    assert [reason in line for line in errors.splitlines() if "has no wire" in line] == [True] * 2
    assert START_ERROR not in errors
    errors = run(*command, env={**env, "SOFTDPU_PORTS": "peer"}, input="", status=1).stderr
    assert [reason in line for line in errors.splitlines() if START_ERROR in line] == [True]


def test_a_wire_opens_with_a_warning_if_the_nodes_directory_is_unusable(run, tmp_path):
    (tmp_path / "file").touch()
    env = {"SOFTDPU_DIR": str(tmp_path / "file/node"), "SOFTDPU_PORTS": f"pcap::{tmp_path}/out"}
    errors = run(FORWARDER, *PHYSICAL, env=env, input="").stderr
    assert "nothing keeps other programs from the capture file" in errors and START_ERROR not in errors


def test_root_of_a_user_namespace_has_the_default_node_of_its_own_user(run):
    user = 2_000_000_000 + os.getpid()
    node = Path(f"/tmp/softdpu-{user}")
    try:
        result = run("unshare", f"--map-user={user}", f"--map-group={user}", "unshare", "-Ur", FORWARDER, *OTHERS,
                     env={"SOFTDPU_DIR": ""}, input="")
        assert result.stderr == "" and (node / "links").is_dir()
    finally:
        shutil.rmtree(node, ignore_errors=True)


def test_no_two_processes_are_in_one_state(run, start):
    active = Forwarder(start, *PHYSICAL, "-s", ACTIVE)
    code, line = refusal(run, FORWARDER, *PHYSICAL, "-s", ACTIVE)
    assert code == "DOCA_ERROR_ALREADY_EXIST" and f"(pid {active.pid})" in line
    second, third = (Forwarder(start, *PHYSICAL, "-s", UNCONNECTED) for _ in range(2))
    second.set_state(STANDBY)
    second.set_state(STANDBY)
    third.set_state(STANDBY, "DOCA_ERROR_ALREADY_EXIST")
    third.set_state("4", "DOCA_ERROR_INVALID_VALUE")
    second.set_state(ACTIVE, "DOCA_ERROR_ALREADY_EXIST")
    active.kill()
    second.set_state(ACTIVE)
    third.set_state(STANDBY)


def test_the_default_state_is_taken_only_on_a_wire(run, start, tmp_path):
    Forwarder(start, *PHYSICAL, ports=f"pcap::{tmp_path}/out")
    code, _ = refusal(run, FORWARDER, *PHYSICAL, "-s", ACTIVE, ports=f"pcap::{tmp_path}/out")
    assert code == "DOCA_ERROR_ALREADY_EXIST"
    assert Forwarder(start, *PHYSICAL, "-s", ACTIVE).errors() == ""


def test_a_wire_has_at_most_eight_holders(run, start):
    for _ in range(8):
        Forwarder(start, *MIDDLE, "-s", UNCONNECTED)
    assert "8 processes" in refusal(run, FORWARDER, *MIDDLE, "-s", UNCONNECTED)[1]
    assert "aux/2 has no wire" in Forwarder(start, *MIDDLE).errors()


def test_the_best_state_gets_every_frame(start, tmp_path):
    files = Files(tmp_path)
    Forwarder(start, "-r", "pf0sf0", ports=f"pcap:{files.fifo}:")
    programs = [Forwarder(start, *OTHERS, "-s", state, ports=f"aux/3=pcap::{files.out}")
                for state in (UNCONNECTED, STANDBY, READY_TO_SWAP, ACTIVE)]
    for winner in reversed(programs[1:]):
        files.cross(10)
        assert [each.counts()[0] for each in programs] == [10 * (each is winner) for each in programs]
        programs.pop().kill()
    waiting = files.send(4)
    assert programs[0].counts() == [0, 0]
    programs[0].set_state(STANDBY)
    eventually(lambda: read_capture(files.out)[30:] == waiting)


class Stream:
    """Numbered frames from `in` to `out`, which are at the wires of 03:00.0 and 03:00.1, in their own namespace."""

    def __init__(self, run, start, machine, kind):
        self.start, self.machine = start, machine
        self.far = Machine(run, start, beside=machine)
        self.is_tap = kind == "tap"
        self.ports = f"03:00.0={kind}:w0,03:00.1={kind}:w1"
        for i, name in enumerate([] if self.is_tap else ["in", "out"]):
            machine.ip(f"link add w{i} type veth peer name {name} netns {self.far.pid}", f"link set w{i} up")

    def forwarder(self, *flags):
        return Forwarder(self.start, *flags, ports=self.ports, prefix=self.machine.enter)

    def begin(self, run):
        for i, name in enumerate(["in", "out"]):
            if self.is_tap:
                self.machine.ip(f"link set w{i} netns {self.far.pid} name {name}")
            self.far.ip(f"link set {name} addrgenmode none", f"link set {name} up")
        self.far.ip("address add 192.0.2.1/24 dev in")
        eventually(lambda: self.is_tap or run(*self.machine.enter, "ip", "link").stdout.count("state UP") == 2)
        script = Path(__file__).with_name("stream.py")
        self.process = self.start(*self.far.enter, sys.executable, "-S", script, "in", "out")
        self.flow()

    def flow(self):
        self.process.process.stdin.write(b"\n")
        assert self.process.line() == ""

    def check_reader(self, reader, *others):
        before = [sum(each.counts()) for each in (reader, *others)]
        self.flow()
        after = [sum(each.counts()) for each in (reader, *others)]
        assert after[0] > before[0] and after[1:] == before[1:]

    def end(self):
        self.process.process.stdin.close()
        result = json.loads(self.process.line())
        assert result["repeated"] == 0 and result["ordered"], result
        return result["missing"]


@pytest.mark.parametrize("kind, upgraded, kept", [
    ("tap", PHYSICAL, None), ("if", PHYSICAL, None), ("tap", SWITCH, MIDDLE), ("tap", MIDDLE, SWITCH)],
    ids=["taps", "interfaces", "switch of a chain", "middle of a chain"])
def test_a_hot_upgrade_loses_and_repeats_no_frame(run, start, machine, kind, upgraded, kept):
    stream = Stream(run, start, machine, kind)
    if kept:
        stream.forwarder(*kept)
    old = stream.forwarder(*upgraded)
    stream.begin(run)
    for last_words in b"", b"exit\n":
        new = stream.forwarder(*upgraded, "-s", UNCONNECTED)
        new.set_state(ACTIVE, "DOCA_ERROR_ALREADY_EXIST")
        new.set_state(STANDBY)
        stream.check_reader(old, new)
        old.set_state(READY_TO_SWAP)
        for _ in range(25):
            new.set_state(ACTIVE)
            new.set_state(STANDBY)
        new.set_state(ACTIVE)
        stream.check_reader(new, old)
        new.set_state(STANDBY)
        stream.check_reader(old, new)
        old.finish(last_words)
        assert "drop" not in old.errors()
        stream.check_reader(new)
        new.set_state(ACTIVE)
        old = new
    assert stream.end() == 0
    assert "192.0.2.1/24" in run(*stream.far.enter, "ip", "address", "show", "in").stdout
    old.finish()
    is_left = "192.0.2.1" in run(*stream.far.enter, "ip", "address").stdout
    assert is_left == (not stream.is_tap or kept == SWITCH)


def test_a_hot_upgrade_under_back_pressure_loses_no_frame(start, tmp_path):
    files = Files(tmp_path)
    last = Forwarder(start, "-r", "pf1sf0", "-s", UNCONNECTED, ports=f"pcap::{files.out}")
    old, new = Forwarder(start, *OTHERS), Forwarder(start, *OTHERS, "-s", STANDBY)
    Forwarder(start, "-r", "pf0sf0", ports=f"pcap:{files.fifo}:")
    frames = files.send(1500, 2040)
    eventually(lambda: old.counts()[0] > 1024)  # The link to `last` holds no more.
    old.set_state(UNCONNECTED)
    assert "has yet to pass on frames" in old.errors() and "has yet to give it up" not in old.errors()
    assert new.counts() == [0, 0]
    last.set_state(ACTIVE)
    eventually(lambda: new.counts()[0] > 0)
    old.finish()
    eventually(lambda: files.out.stat().st_size >= 24 + 1500 * (16 + 2040))
    assert read_capture(files.out) == frames


def test_the_standby_takes_over_from_a_process_that_is_killed(run, start, machine):
    stream = Stream(run, start, machine, "tap")
    stream.forwarder(*MIDDLE)
    active, standby = stream.forwarder(*SWITCH), stream.forwarder(*SWITCH, "-s", STANDBY)
    stream.begin(run)
    stream.check_reader(active, standby)
    active.kill()
    stream.check_reader(standby)
    assert stream.end() <= 2 * 32  # A burst for each of its two wires that had traffic.


def test_a_stopped_reader_keeps_the_wire_until_it_runs_again(start, tmp_path):
    files = Files(tmp_path)
    Forwarder(start, *SWITCH, ports=files.ports)
    old, new = Forwarder(start, *MIDDLE, "-s", STANDBY), Forwarder(start, *MIDDLE, "-s", UNCONNECTED)
    suspend(old)
    new.set_state(ACTIVE)
    assert "has yet to give it up" in new.errors()
    os.kill(old.pid, signal.SIGCONT)
    eventually(lambda: files.cross(1) or new.counts()[0] > 0)
