# SPDX-License-Identifier: Apache-2.0
import json
import os
import random
import subprocess

import pytest


def calling(*names):
    return "".join(f"long {name}(void);" for name in names) + f"int main(void) {{ return {'() + '.join(names)}(); }}"


def report(run, binary, status):
    return json.loads(run("softdpu", "compat", binary, "--json", status=status).stdout)


@pytest.fixture
def good(sdk):
    sdk.library("doca_common", DOCA_2=["doca_pe_create"], EXPERIMENTAL=["doca_ctx_set_datapath_on_gpu"])
    return sdk.link(calling("doca_pe_create", "doca_ctx_set_datapath_on_gpu"))


@pytest.mark.parametrize("flags", [["-Wl,--hash-style=gnu"], ["-Wl,--hash-style=sysv"], ["-no-pie", "-s"], ["-fno-plt"],
                                   ["-shared", "-fPIC", "-fvisibility=hidden"]])
def test_each_import_gets_its_state(run, sdk, flags):
    sdk.library("doca_common", DOCA_2=["doca_pe_create", "doca_novelty"], DOCA_9=["doca_pe_destroy"],
                EXPERIMENTAL=["doca_ctx_set_datapath_on_gpu"])
    sdk.library("doca_other", EXPERIMENTAL=["doca_other_create"])
    expected = {"doca_pe_create": "implemented", "doca_novelty": "missing", "doca_pe_destroy": "missing",
                "doca_ctx_set_datapath_on_gpu": "not_supported", "doca_other_create": "missing"}
    program = sdk.link(calling(*expected), *flags)
    found = report(run, program, 1)
    assert {function["name"]: function["state"] for function in found["functions"]} == expected
    assert found["libraries"] == [{"name": "libdoca_common.so.2", "state": "implemented"},
                                  {"name": "libdoca_other.so.2", "state": "missing"}]
    assert found["native"] and not found["loads"]
    text = run("softdpu", "compat", program, status=1).stdout
    assert "missing        doca_pe_destroy@DOCA_9\n" in text and "1 implemented, 1 not_supported, 3 missing" in text


def test_what_loads_gives_status_0(run, sdk, good):
    assert report(run, good, 0)["loads"]
    weak = sdk.link("long doca_novelty(void) __attribute__((weak)); int main(void) { return doca_novelty != 0; }")
    assert report(run, weak, 0)["functions"] == [
        {"name": "doca_novelty", "version": "", "weak": True, "state": "missing"}]
    assert "imports no DOCA function" in run("softdpu", "compat", "--", "/bin/sh").stdout


def test_section_headers_are_not_needed(run, good):
    whole, content = report(run, good, 0), bytearray(good.read_bytes())
    content[40:48], content[60:64] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx.
    good.write_bytes(content)
    assert report(run, good, 0) == whole and len(whole["functions"]) == 2


def test_another_machine_is_named(run, good):
    content = good.read_bytes()
    good.write_bytes(content[:18] + bytes([243, 0]) + content[20:])
    assert "It is for ELF machine 243" in run("softdpu", "compat", good, status=1).stdout


def test_odd_names_stay_text(run, good, tmp_path):
    odd = tmp_path / 'a "b"\n$(c)'
    odd.write_bytes(good.read_bytes().replace(b"doca_pe_create", b'doca_\x1b[2J"\n\xffxx'))
    assert report(run, odd, 1)["binary"] == str(odd)
    text = run("softdpu", "compat", odd, status=1, errors="replace").stdout
    assert "\x1b" not in text and len(text.splitlines()) == 5


def test_what_is_no_binary_gets_one_line(run, good, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "cut").write_bytes(good.read_bytes()[:100])
    (tmp_path / "small").write_bytes(b"\x7fELF\x01" + bytes(100))
    for name, reason in [("none", "No such file"), ("pipe", "not a regular file"), (".", "not a regular file"),
                         ("script", "not an ELF file"), ("cut", "past its end at 100"), ("small", "64-bit")]:
        [line] = run("softdpu", "compat", tmp_path / name, status=2).stderr.splitlines()
        assert reason in line
    assert "one binary" in run("softdpu", "compat", status=2).stderr


def test_damage_never_crashes_or_hangs_the_reader(environment, good):
    content, generator, statuses = good.read_bytes(), random.Random(1), set()
    in_use = [offset for offset, byte in enumerate(content) if byte != 0 and (offset < 2048 or 11000 < offset < 12400)]
    for _ in range(200):
        damaged = bytearray(content)
        for offset in generator.sample(in_use, 4):
            damaged[offset:offset + 4] = generator.choice([b"\xff" * 4, bytes(4), generator.randbytes(4)])
        good.write_bytes(damaged)
        done = subprocess.run(["softdpu", "compat", "--json", good], env=environment, capture_output=True, timeout=20)
        assert done.returncode == 2 or json.loads(done.stdout)["loads"] == (done.returncode == 0), done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1, 2}
