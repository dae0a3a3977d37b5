# SPDX-License-Identifier: Apache-2.0
import re
import signal

import pytest

PROGRAM = r"""
#include <stdio.h>
#include <doca_version.h>
int main(void) {
#ifdef DOCA_ARCH_DPU
    printf("dpu ");
#endif
    puts(doca_version_runtime());
}
"""


def test_help_and_version(run):
    assert "DOCA 3.3" in run("softdpu", "--version").stdout
    assert all(word in run("softdpu", "--help").stdout for word in ("env", "run", "selftest"))
    assert "SOFTDPU_EC_KERNEL" in run("softdpu", "run", "--help").stdout
    assert "selftest" in run("softdpu", status=2).stderr
    assert "frobnicate" in run("softdpu", "frobnicate", status=2).stderr


def test_a_moved_installation_builds_and_runs_programs(run, build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    (tmp_path / "p.c").write_text(PROGRAM)
    script = """
        for side in dpu host; do
            eval "$("$1" env --side $side)"
            cc p.c -o p $(pkg-config --cflags --libs doca-erasure-coding doca-argp) && ./p
        done
        ldd p; softdpu selftest
    """
    output = run("sh", "-ec", script, "sh", prefix / "bin/softdpu", cwd=tmp_path).stdout
    assert output.startswith("dpu 3.3.0000\n3.3.0000\n")
    assert str(prefix) in output and str(build) not in output


def test_env_keeps_odd_text_as_text_and_can_be_repeated(run, tmp_path):
    profile = tmp_path / "it's $(touch made) `x`.json"
    profile.write_text("{}")
    script = 'eval "$(softdpu env --profile "$1")"; a=$PATH; eval "$(softdpu env)"; [ "$a" = "$PATH" ]; ' \
             'printf %s "$SOFTDPU_PROFILE"'
    assert run("sh", "-ec", script, "sh", profile.name, cwd=tmp_path).stdout == str(profile)
    assert not (tmp_path / "made").exists()


def test_run_passes_on_settings_arguments_status_and_signals(run):
    script = 'printf "%s|" "$SOFTDPU_EC_KERNEL" "$@"; exit 7'
    done = run("softdpu", "run", "--ec-kernel", "SCALAR", "--", "sh", "-c", script, "sh", "--help", "", "[a,b]", "--",
               status=7)
    assert done.stdout == "scalar|--help||[a,b]|--|"
    run("softdpu", "run", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "no-such-program" in run("softdpu", "run", "--", "no-such-program", status=127).stderr
    run("softdpu", "run", status=2)


@pytest.mark.parametrize("flag, value, hint", [
    ("--side", "arm", "any, host, dpu"), ("--threads", "-1", "0 to 256"), ("--profile", "bf4", "generic, bf3"),
    ("--ec-kernel", "sse", "scalar")])
def test_a_bad_setting_lists_the_good_values(run, flag, value, hint):
    assert hint in run("softdpu", "run", f"{flag}={value}", "--", "true", status=2).stderr


def test_the_command_loads_no_doca_library_and_nothing_heavy(run):
    log = run("softdpu", "env", env={"LD_DEBUG": "files"}).stderr
    loaded = set(re.findall(r"file=(?:\S*/)?([^.\s]+)\.so\S* .*generating link map", log))
    assert "libsoftdpu_runtime" in loaded
    compression = {"libz", "libzstd"}  # What libelf needs depends on its release.
    assert loaded <= {"libsoftdpu_runtime", "libfmt", "libelf", "libstdc++", "libgcc_s", "libm", "libc", *compression}


def test_run_does_not_load_libelf_into_the_program(run):
    mapped = run("softdpu", "run", "--", "bash", "-c", 'echo "$(</proc/self/maps)"').stdout
    assert "libsoftdpu_guard" in mapped and "libelf" not in mapped


def test_selftest(run):
    assert "FAILED" not in run("softdpu", "selftest").stdout
    assert run("softdpu", "selftest", "EC", "--ec-kernel", "scalar").stdout.split() == ["ec", "ok", "kernel", "scalar"]
    assert "absent" in run("softdpu", "selftest", "ec", "--profile", "bf2").stdout
    for part in "ct", "dpa", "eth", "rdma", "switch":
        assert run("softdpu", "selftest", part).stdout.split()[:2] == [part, "ok"]
    assert "absent" in run("softdpu", "selftest", "dpa", "--profile", "bf2").stdout
    assert "absent" in run("softdpu", "selftest", "switch", "--side", "host").stdout
    assert "core, ec" in run("softdpu", "selftest", "gpu", status=2).stderr


@pytest.mark.parametrize("transport", ["shm", "tcp", "ucx"])
def test_selftest_covers_each_transport_on_a_node_of_its_own(run, tmp_path, transport):
    done = run("softdpu", "selftest", transport, "--side", "host", env={"TMPDIR": str(tmp_path)})
    assert done.stdout.split()[:2] == [transport, "ok"] and done.stderr == ""
    assert list(tmp_path.iterdir()) == []
    assert "absent" in run("softdpu", "selftest", transport, "--profile", "cx7").stdout


def test_set_up_takes_a_provided_name_for_installed(run, source, tmp_path):
    stanza = "Package: {}\nStatus: {}\nArchitecture: all\nVersion: 1\nMaintainer: m\nDescription: d\nProvides: {}\n\n"
    (tmp_path / "status").write_text(stanza.format("liba3t64", "install ok installed", "liba3 (= 1), liba")
                                     + stanza.format("libb", "deinstall ok config-files", "libb2"))
    script = """
        . "$0"
        apt-get() { :; }; env() { :; }; sudo() { :; }
        install_packages liba3t64 liba3 liba
        install_packages liba libb libb2 liba3t
    """
    done = run("bash", "-euo", "pipefail", "-c", script, source / "scripts/setup.sh",
               env={"DPKG_ADMINDIR": str(tmp_path)})
    assert done.stderr == "dev: installing with apt: libb libb2 liba3t\n"
