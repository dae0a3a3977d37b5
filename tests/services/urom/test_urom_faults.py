# SPDX-License-Identifier: Apache-2.0
"""The fault points urom.version and urom.fabric, set for the host, for the daemon or for both."""
import pytest

from machines import eventually
from urom_service import records, start_daemon

OK, FAILED = "DOCA_SUCCESS", "DOCA_ERROR_IO_FAILED"


@pytest.fixture(params=["host", "daemon", "host and daemon"])
def faulted(request, run, start, build):
    """Starts a daemon, and returns it and a function that runs a host."""
    def start_with(fault, plugins="urom_plugins"):
        def env(end):
            return {"SOFTDPU_FAULT": fault if end in request.param else ""}
        daemon = start_daemon(start, "doca_urom_daemon", plugins=build / "tests" / plugins, env=env("daemon"))
        return daemon, lambda *steps: run(build / "tests/bin/urom_script", *steps, env=env("host"))
    return start_with


def test_a_version_mismatch_looks_like_a_real_one(run, faulted):
    daemon, host = faulted("urom.version:mismatch")
    done = host()
    assert done.stdout == "DOCA_ERROR_NOT_SUPPORTED\n"
    assert "they must be equal" in done.stderr and "they must be equal" in daemon.errors()
    eventually(lambda: records(run, "urom-daemon")[0]["refused_hosts"] == 1)


def test_a_cut_fabric_fails_held_and_later_commands_until_a_restart(faulted):
    daemon, host = faulted("urom.fabric:drop:nth=3")
    done = host("ask:e", "submit:h", "ask:e", "finish", "ask:e", "restart", "ask:e")
    assert done.stdout.split() == [OK, OK, FAILED, FAILED, FAILED, OK]
    assert "the fabric is down" in daemon.errors() and "had no fabric for a command" in daemon.errors()


def test_a_plugin_that_hears_of_the_cut_decides_what_fails(faulted):
    _, host = faulted("urom.fabric:drop:nth=2", "urom_hooked_plugins")
    assert host("submit:h", "ask:e", "finish").stdout.split() == [OK, OK, "DOCA_ERROR_CONNECTION_RESET"]


def test_each_point_takes_only_its_own_action(run):
    for fault, action in ("urom.fabric:mismatch", "drop"), ("urom.version:error=DRIVER", "mismatch"):
        assert f"are {action}" in run("softdpu", "run", "--fault", fault, "--", "true", status=2).stderr
