# SPDX-License-Identifier: Apache-2.0
"""doca_urom_daemon as an operator meets it."""
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from machines import eventually


@pytest.fixture
def probe(build):
    return build / "tests/bin/urom_probe"


@pytest.fixture
def daemon(start, build):
    def start_daemon(*flags, enter=(), program="doca_urom_daemon", env=None):
        started = start(*enter, program, *flags,
                        env={"UROM_PLUGIN_PATH": str(build / "tests/urom_plugins"), **(env or {})})
        assert started.line() == "ready"
        return started
    return start_daemon


def working_host(start, *command, **options):
    host = start(*command, **options)
    assert host.line() == "DOCA_SUCCESS"
    return host, Path("/proc") / host.line()


@pytest.mark.parametrize("service_args", ["-l 60 -m 512 --queue-depth 7",
                                          "\ufeff-l 60\r\n\r\n-m\t512 --queue-depth 7\r\n"])
def test_flags_come_from_service_args_and_then_the_command_line(daemon, service_args):
    log = daemon("--queue-depth", "010", "--collectives", "Barrier", env={"SERVICE_ARGS": service_args}).errors()
    for words in "--log-level 60", "--max-msg-size 512", "--queue-depth 10 ", "--collectives barrier ":
        assert words in log


@pytest.mark.parametrize("flags, status, words", [
    (["-l", "55"], 2, "from 10 to 70"),
    (["-m", "65537"], 2, "from 64 to 65536"),
    (["--queue-depth", "-1"], 2, "from 1 to 65536"),
    (["--max-workers", "0"], 2, "from 1 to 500"),
    (["--operations", "put,scan"], 2, "there is no 'scan'; use all, none, or some of put,get"),
    (["--representor", "eth0"], 2, "use one of pf0hpf (0000:b1:00.0), pf1hpf"),
    (["--representor", "pf0hpf,eth0"], 2, "there is no representor 'eth0'"),
    (["--representor", ","], 2, "there is no representor ','"),
    (["--metrics", "65536"], 2, "use PORT or HOST:PORT"),
    (["--metrics", ""], 2, "use PORT or HOST:PORT"),
    (["--group", "no such group"], 2, "there is no group 'no such group'"),
])
def test_a_bad_flag_is_refused_with_the_good_values(run, flags, status, words):
    assert words in run("doca_urom_daemon", *flags, status=status).stderr


def test_the_example_plugin_builds_as_the_manual_says(run, daemon, source, tmp_path):
    manual = (source / "docs/reference/urom.md").read_text()
    commands = "\n".join(re.findall(r"^(?:mkdir|cc) .*", manual, re.M))
    shutil.copytree(source / "examples/urom/plugin", tmp_path / "example")
    in_shell = ["softdpu", "run", "--", "sh", "-ec"]
    run(*in_shell, commands, cwd=tmp_path / "example")
    daemon(env={"UROM_PLUGIN_PATH": str(tmp_path / "example/plugins")})
    assert run(*in_shell, "./host softdpu", cwd=tmp_path / "example").stdout == "updtfos\n"


def test_the_units_start_the_daemon_from_another_prefix(run, start, source, build):
    folder = source / "packaging/urom"
    if shutil.which("systemd-analyze"):
        assert run("systemd-analyze", "verify", *folder.glob("*.service")).stderr.count("doca_urom") == 0
    command = re.search(r"^ExecStart=(.*)", (folder / "doca_urom_daemon.service").read_text(), re.M)[1]
    assert start(*command.split(), env={"PATH": str(build / "bin")}).line() == "ready"


def test_a_node_has_one_daemon(run, daemon):
    first = daemon()
    assert "has a daemon already" in run("doca_urom_daemon", "--representor", "pf1hpf", status=1).stderr
    first.kill()
    daemon()


def test_versions_that_differ_are_refused_by_name(run, daemon, build, probe, tmp_path):
    version = re.search(r"softdpu ([\d.]+)", run("doca_urom_daemon", "--version").stdout)[1]
    other = re.sub(r"\d", "9", version)
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(build / "lib")
    program = Path(shutil.copy(build / "bin/doca_urom_daemon", tmp_path / "bin"))
    program.write_bytes(program.read_bytes().replace(f"{version}\0".encode(), f"{other}\0".encode()))
    daemon(program=program)
    done = run(probe)
    assert done.stdout == "DOCA_ERROR_NOT_SUPPORTED\n"
    assert f"the library is softdpu '{version}' and the service is softdpu '{other}'" in done.stderr


def test_status_shows_workers_queues_and_counters(run, start, daemon, probe):
    daemon("--queue-depth", "32")
    working_host(start, probe)
    wanted = {"urom-daemon": {"hosts": 1, "workers": 1, "started": 1, "crashed": 0},
              "urom-worker": {"id": 3, "plugins": "test_plugin", "queue_depth": 32, "hosts": 1, "queued": 1,
                              "commands": 3, "completed": 1, "failed": 1}}

    def shown():
        processes = json.loads(run("softdpu", "status", "--json").stdout)["processes"]
        return {record["kind"]: {key: record[key] for key in wanted[record["kind"]]}
                for process in processes for record in process["records"] if record["kind"] in wanted}
    eventually(lambda: shown() == wanted)


def test_an_idle_daemon_and_worker_sleep(start, daemon, probe):
    service = daemon()
    _, worker = working_host(start, probe)

    def switches(process):
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", (process / "status").read_text(), re.M)[1])
    # The test plugin cannot be armed, so its worker naps. Over 200 naps the daemon need not wake at all.
    own = Path("/proc", str(service.pid))
    naps, wakings = switches(worker), switches(own)
    eventually(lambda: switches(worker) > naps + 200)
    assert switches(own) < wakings + 20
    assert "State:\tS" in (own / "status").read_text()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_the_plugins_and_leaves_no_process(start, daemon, probe, number):
    service = daemon()
    host, worker = working_host(start, probe)
    service.process.send_signal(number)
    assert service.process.wait(20) == 0
    assert not worker.exists() and "the test plugin closed" in service.errors()
    assert host.line() == "DOCA_ERROR_IO_FAILED"


def test_another_machine_needs_the_key_and_notices_a_partition(run, start, daemon, probe, machines, tmp_path):
    daemon(enter=machines.dpu.enter, env=machines.dpu_env)
    settings = {**machines.host_env, "SOFTDPU_TRANSPORT": "tcp"}
    wrong = tmp_path / "wrong"
    wrong.write_text("a key that only the host has\n")
    wrong.chmod(0o600)
    stranger = run(*machines.host.enter, probe, env={**settings, "SOFTDPU_KEY_FILE": str(wrong)})
    assert stranger.stdout == "DOCA_ERROR_NOT_PERMITTED\n"

    host, worker = working_host(start, *machines.host.enter, probe, env=settings)
    machines.host.ip("link set wire down")
    assert host.line() == "DOCA_ERROR_IO_FAILED"
    eventually(lambda: not worker.exists())
