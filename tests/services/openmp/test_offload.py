# SPDX-License-Identifier: Apache-2.0
import os
import signal
from pathlib import Path

import pytest

from machines import eventually


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def check_ran_elsewhere(result):
    host, device, verdict = result.stdout.split()
    assert verdict == "ok" and device not in (host, "0") and "softdpu openmp" not in result.stderr
    return device


@pytest.mark.parametrize("transport", ["shm", "tcp", "ucx"])
@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_the_mapping_rules(run, compiled, transport, architecture):
    program = compiled("mapping", "--dpu-arch", architecture)
    assert is_gone(check_ran_elsewhere(run("softdpu", "run", "--transport", transport, "--", program)))


def test_clang_22(run, compiled, require_clang):
    require_clang("22")
    check_ran_elsewhere(run(compiled("mapping", clang="clang-22")))


@pytest.mark.parametrize("architecture, transport", [("x86_64", "tcp"), ("x86_64", "ucx"), ("aarch64", "tcp")])
def test_on_another_machine(run, compiled, machines, remote, architecture, transport):
    device = check_ran_elsewhere(run(*machines.host.enter, compiled("mapping", "--dpu-arch", architecture),
                                     env={**machines.host_env, "SOFTDPU_TRANSPORT": transport}))
    eventually(lambda: is_gone(device))


def test_a_crash_on_another_machine_is_explained_and_the_service_goes_on(run, compiled, machines, remote):
    errors = run(*machines.host.enter, compiled("mishaps"), "crash", env=machines.host_env, status=1).stderr
    assert "last words" in errors and "SIGSEGV" in errors
    assert run(*machines.host.enter, compiled("mishaps"), env=machines.host_env).stdout != "0\n"


def test_a_service_that_dies_takes_its_devices_along(start, compiled, machines, remote):
    host = start(*machines.host.enter, compiled("mishaps"), "sleep", env=machines.host_env)
    device = host.line()
    remote.kill()
    assert host.process.wait(20) == 1 and "service died" in host.errors()
    eventually(lambda: is_gone(device))


def test_a_missing_service_is_never_silent(run, compiled, machines, tmp_path):
    command = [*machines.host.enter, compiled("mishaps")]
    done = run(*command, env=machines.host_env, status=1)
    assert done.stdout == "" and "softdpu omp-service" in done.stderr and "OMP_TARGET_OFFLOAD=default" in done.stderr
    done = run(*command, env={**machines.host_env, "OMP_TARGET_OFFLOAD": "default"})
    assert done.stdout == "0\n" and "RUN ON THE HOST" in done.stderr
    mandatory = {**machines.host_env, "OMP_TARGET_OFFLOAD": "Mandatory"}
    assert run(*command, env=mandatory, status=1).stdout == ""
    (tmp_path / "other key").write_text("not the key that the node has")
    assert "different keys" in run(*command, env={**mandatory, "SOFTDPU_KEY_FILE": str(tmp_path / "other key")},
                                   status=1).stderr


@pytest.mark.parametrize("mishap, words", [
    ("crash", ["mishaps.c:", "SIGSEGV", "maps all"]), ("absent", ["'values'", "not mapped"]),
    ("grow", ["'values[2:4]'", "cannot grow"]), ("device", ["no device 7"]),
    ("apart", ["updated to 7", "'values'", "mapped apart"]),
    ("null", ["'nothing[0:4]'", "null pointer"]), ("version", ["version 9", "clang 19 or 22"])])
def test_a_mistake_ends_the_program_with_its_cause(run, compiled, mishap, words):
    done = run(compiled("mishaps"), mishap, status=1)
    assert all(word in done.stderr for word in words), done.stderr
    assert is_gone(done.stdout.strip())


def test_an_aarch64_device_without_an_emulator_says_why(run, compiled, tmp_path):
    assert "qemu-user" in run(compiled("mishaps", "--dpu-arch", "aarch64"), env={"PATH": str(tmp_path)},
                              status=1).stderr


def test_what_cannot_start_says_why(run, compiled, tmp_path):
    assert "unified_shared_memory" in run(compiled("mishaps", "-DUNIFIED"), status=1).stderr
    assert "mandatory or disabled" in run(compiled("mishaps"), env={"OMP_TARGET_OFFLOAD": "off"}, status=1).stderr

    content = compiled("mishaps").read_bytes()
    machine = content.index(b"\x7fELF", content.index(b"\x10\xff\x10\xad")) + 18
    altered = tmp_path / "altered"
    altered.write_bytes(content[:machine] + bytes([243]) + content[machine + 1:])
    altered.chmod(0o755)
    assert "ELF machine 243" in run(altered, status=1).stderr


def test_offload_can_be_disabled(run, compiled):
    done = run(compiled("mishaps"), env={"OMP_TARGET_OFFLOAD": "disabled"})
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_neither_side_outlives_the_other(start, compiled):
    host = start(compiled("mishaps"), "sleep")
    device = host.line()
    host.kill()
    eventually(lambda: is_gone(device))

    host = start(compiled("mishaps"), "sleep")
    device = int(host.line())
    assert device > 0
    os.kill(device, signal.SIGKILL)
    assert host.process.wait(20) == 1 and "SIGKILL" in host.errors()
