# SPDX-License-Identifier: Apache-2.0
"""The service's counters, in `softdpu status`, at /metrics and in the log."""
import socket
import time
import urllib.error
from pathlib import Path

import pytest

from machines import eventually
from urom_service import OPENER, Metrics, metrics_url, paused, records, start_daemon

ECHO = {"plugin": "test_plugin", "operation": "echo"}
HOLD = {"plugin": "test_plugin", "operation": "hold"}


@pytest.fixture
def script(build):
    return build / "tests/bin/urom_script"


@pytest.fixture
def daemon(start, build):
    return start_daemon(start, "doca_urom_daemon", "--metrics", "0", "--queue-depth", "4",
                        plugins=build / "tests/urom_hooked_plugins")


def test_totals_by_operation_outlive_the_workers(run, daemon, script):
    run(script, "ask:eabc", "ask:p", "restart", "ask:eabcd", "ask:r")
    metrics = Metrics(daemon)
    assert [metrics(name) for name in ("workers", "workers_started_total", "commands_total", "commands_failed_total",
                                       "bytes_total")] == [0, 2, 4, 1, 7000]
    assert metrics("operations_completed_total", **ECHO) == 2 and metrics("operation_bytes_total", **ECHO) == 7000
    shown, = records(run, "urom-operation")
    assert shown.items() >= {**ECHO, "completed": 2, "failed": 0, "bytes": 7000}.items()
    assert 0 < shown["mean_us"] <= shown["max_us"]


def test_a_plugin_that_names_nothing_is_counted_under_its_own_name(run, start, build, script):
    start_daemon(start, "doca_urom_daemon", plugins=build / "tests/urom_plugins")
    run(script, "ask:eabc", "ask:f")
    wanted = {"operation": "test_plugin", "completed": 1, "failed": 1, "bytes": 4}
    eventually(lambda: [wanted.items() <= each.items() for each in records(run, "urom-operation")] == [True])


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_full_queue_shows_while_it_is_full(run, start, daemon, script, transport):
    paused(start(script, *["submit:h"] * 4, "refuse:2897", "pause", env={"SOFTDPU_TRANSPORT": transport}))
    wanted = {"queue_depth": 4, "queued": 4, "queue_high_water": 4, "refused_submissions": 2898}
    for kind in "urom-worker", "urom-daemon":
        eventually(lambda: wanted.items() <= records(run, kind)[0].items())
    assert Metrics(daemon)("submissions_refused_total") == 2898


def test_refusals_just_before_a_stop_are_counted(run, daemon, script):
    run(script, *["submit:h"] * 4, "refuse:99", "restart", "submit:h", "ask:e")
    metrics = Metrics(daemon)
    assert (metrics("submissions_refused_total"), metrics("queue_high_water")) == (100, 4)
    assert (metrics("operations_failed_total", **HOLD), metrics("queued_commands")) == (4, 0)
    assert "left with 4 commands unfinished" in daemon.errors()


def test_latency_is_the_time_that_the_plugin_holds_a_command(start, daemon, script):
    began = time.monotonic()
    host = start(script, "submit:h", "ask:p", "pause", "ask:e", "finish", "pause")
    paused(host)
    time.sleep(0.07)
    host.process.stdin.write(b"\n")
    paused(host)
    metrics = Metrics(daemon)
    seconds = metrics("operation_duration_seconds_sum", **HOLD)
    assert 0.07 < seconds < time.monotonic() - began
    buckets = [each for each in metrics.samples if each.name.endswith("_bucket") and each.labels["operation"] == "hold"]
    assert [each.value for each in buckets] == [seconds <= float(each.labels["le"]) for each in buckets]
    assert buckets[-1].labels["le"] == "+Inf" and metrics("operation_duration_seconds_count", **HOLD) == 1


def test_a_crash_loses_no_count(run, daemon, script):
    run(script, "ask:ea", "submit:h", "ask:c")
    eventually(lambda: "SIGABRT, with 2 commands unfinished" in daemon.errors())
    metrics = Metrics(daemon)
    assert [metrics(name) for name in ("workers_crashed_total", "commands_completed_total", "commands_failed_total",
                                       "queued_commands")] == [1, 1, 2, 0]


def test_failures_are_logged_without_a_flood_and_names_stay_text(run, daemon, script):
    run(script, *["ask:fab"] * 50)
    name = 'a "b"\\\n\u00e9\ufffd'
    assert Metrics(daemon)("operations_failed_total", plugin="test_plugin", operation=name) == 50
    assert records(run, "urom-operation")[0]["operation"] == name
    lines = [line for line in daemon.errors().splitlines() if "the plugin 'test_plugin' failed 'a" in line]
    assert len(lines) == 20 and lines[0].endswith("of 2000 bytes (DOCA_ERROR_TOO_BIG)")
    assert "are only counted" in daemon.errors()


@pytest.mark.parametrize("step", ["ask:t", "submit:x"])
def test_a_stray_notification_is_a_finding_of_the_host(run, daemon, script, step):
    errors = run("softdpu", "run", "--check", "--", script, step, "ask:e", status=66).stderr
    assert "[stray-notification]" in errors and "the plugin 'test_plugin'" in errors
    assert Metrics(daemon)("stray_notifications_total") == 1


def test_metrics_are_off_or_on_loopback_unless_asked(run, start, build):
    plain = start_daemon(start, "doca_urom_daemon", plugins=build / "tests/urom_plugins")
    assert "metrics" not in records(run, "urom-daemon")[0]
    assert "microhttpd" not in Path(f"/proc/{plain.pid}/maps").read_text()
    plain.kill()
    for flag, host in ("0", "127.0.0.1:"), ("127.0.0.2:0", "127.0.0.2:"):
        daemon = start_daemon(start, "doca_urom_daemon", "--metrics", flag, plugins=build / "tests/urom_plugins")
        assert records(run, "urom-daemon")[0]["metrics"].startswith(host) and Metrics(daemon)("queue_depth") == 1024
        daemon.kill()


def test_bad_and_silent_scrapers_hold_nothing_up(run, daemon, script, tmp_path):
    address = records(run, "urom-daemon")[0]["metrics"]
    host, port = address.split(":")
    callers = [socket.create_connection((host, int(port)), timeout=20) for _ in range(70)]
    callers[0].sendall(b"GET /met")
    callers[1].sendall(b"\xff\0 nonsense\r\n\r\n")
    assert run(script, "ask:eyes").stdout.endswith("DOCA_SUCCESS yes\n")
    for caller in callers:
        caller.close()
    for url, body, status in (metrics_url(daemon) + "/more", None, 404), (metrics_url(daemon), b"", 405):
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            OPENER.open(url, body, timeout=20)
    second = run("doca_urom_daemon", "--metrics", address, status=1, env={"SOFTDPU_DIR": str(tmp_path / "other")})
    assert "Address already in use" in second.stderr and second.stdout == ""
