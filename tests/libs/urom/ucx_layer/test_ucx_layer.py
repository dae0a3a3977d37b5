# SPDX-License-Identifier: Apache-2.0
"""How the layer gets in front of libucp in a host program, and the layer between machines."""
import struct
import sys
from pathlib import Path

import pytest

from machines import dpu_and_host

# Prints the file that serves the program's UCP calls.
PROGRAM = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <doca_urom.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

void ucp_memh_pack() __attribute__((weak));

int main(int count, char** words) {
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    Dl_info found;
    if (ucp_init(&params, NULL, &context) != UCS_OK) return 1;
    ucp_cleanup(context);
    dladdr(dlsym(RTLD_DEFAULT, "ucp_mem_map"), &found);
    puts(found.dli_fname);
    if (getenv("LD_PRELOAD") != NULL) puts(getenv("LD_PRELOAD"));
#ifdef UROM
    if (count > 1) doca_urom_service_create(NULL), ucp_get_version_string();
#endif
#ifdef EXPORTS
    if (count > 1) ucp_memh_pack();
#endif
    return 0;
}
"""
# A module that uses UCX and prints what is loaded, and a program that opens it as Python opens an extension.
MODULE = r"""
#include <stdio.h>
#include <ucp/api/ucp.h>

int use(void) {
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    if (ucp_init(&params, NULL, &context) != UCS_OK) return 1;
    ucp_cleanup(context);
    FILE* maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;) putchar(letter);
    return fclose(maps);
}
"""
OPENER = r"""
#include <dlfcn.h>

int main(int count, char** words) { return ((int (*)(void))dlsym(dlopen(words[1], RTLD_NOW | RTLD_LOCAL), "use"))(); }
"""
LAYER = "libsoftdpu_ucx_layer.so"
# How a program may be started under `softdpu run`.
WAYS = [], ["sh", "-c", '"$0"'], [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]


@pytest.fixture
def environment(environment, build):
    return {**environment, "PKG_CONFIG_PATH": str(build / "lib/pkgconfig"), "LD_LIBRARY_PATH": str(build / "lib"),
            "UCX_TLS": "self"}


@pytest.fixture
def link(run, source, tmp_path):
    def link_with(modules, *flags):
        found = [word for module in modules for word in run("pkg-config", "--cflags", "--libs", module).stdout.split()]
        run("cc", "-xc", "-", "-o", tmp_path / "program", f"-I{source / 'include'}", *flags, *found, input=PROGRAM)
        return tmp_path / "program"
    return link_with


@pytest.mark.parametrize("flag", ["-Wl,--as-needed", "-Wl,--no-as-needed"])
def test_it_comes_with_doca_urom(run, link, flag):
    done = run(link(["doca-urom", "ucx"], "-DUROM", "-DEXPORTS", flag))
    assert LAYER in done.stdout and done.stderr == ""


def test_behind_libucp_it_tells_a_program_that_needs_it(run, link):
    done = run(link(["ucx", "doca-urom"], "-DUROM"))
    assert "libucp" in done.stdout and done.stderr == ""
    program = link(["ucx", "doca-urom"], "-DUROM", "-DEXPORTS")
    done = run(program)
    assert "libucp" in done.stdout and "link doca-urom in front of ucx" in done.stderr
    advice = done.stderr.split("LD_PRELOAD=")[1].strip()
    done = run(program, env={"LD_PRELOAD": advice})
    assert LAYER in done.stdout.splitlines()[0] and done.stderr == ""


@pytest.mark.parametrize("modules, flag", [(["ucx", "doca-urom"], "-DUROM"), (["ucx"], "-DEXPORTS")])
def test_softdpu_run_gives_it_to_a_program_that_uses_urom(run, link, modules, flag):
    program = link(modules, flag)
    for way in WAYS:
        for settings in {}, {"LD_PRELOAD": "libm.so.6"}:
            done = run("softdpu", "run", "--", *way, program, env=settings)
            server, handed_on = done.stdout.splitlines()
            assert LAYER in server and done.stderr == ""
            assert "libdoca_common" in handed_on and "urom" not in handed_on


def test_choosing_uccs_urom_component_brings_it(run, link):
    program = link(["ucx"])
    for way in WAYS:
        assert LAYER in run("softdpu", "run", "--", *way, program, env={"UCC_CLS": "basic,doca_urom"}).stdout
    assert LAYER not in run("softdpu", "run", "--", program, env={"UCC_CLS": "basic"}).stdout


def test_other_programs_do_not_get_it(run, build, link):
    program = link(["ucx"])
    for way in WAYS:
        assert run("softdpu", "run", "--", *way, program).stdout.splitlines()[0].endswith("libucp.so.0")
    assert LAYER not in run(program, env={"LD_PRELOAD": str(build / "lib/libsoftdpu_preload.so")}).stdout
    assert LAYER not in run("softdpu", "run", "--", "bash", "-c", 'echo "$(</proc/$$/maps)"').stdout


def test_it_brings_no_ucx_of_its_own(run, build):
    assert "libuc" not in run("ldd", build / "lib/softdpu" / LAYER).stdout


def test_it_uses_a_renamed_libucp_as_python_wheels_carry(run, build, tmp_path):
    original = Path(run("pkg-config", "--variable=libdir", "ucx").stdout.strip()) / "libucp.so.0"
    renamed = tmp_path / "libucp-1.so"
    renamed.write_bytes(original.read_bytes().replace(b"libucp.so.0\0", b"libucp-1.so\0"))
    run("cc", "-shared", "-fPIC", "-o", tmp_path / "module.so", *run("pkg-config", "--cflags", "ucx").stdout.split(),
        "-xc", "-", "-xnone", renamed, f"-Wl,-rpath,{tmp_path}", input=MODULE)
    run("cc", "-xc", "-", "-o", tmp_path / "opener", "-ldl", input=OPENER)
    preload = {"LD_PRELOAD": str(build / "lib/softdpu" / LAYER)}
    loaded = run(tmp_path / "opener", tmp_path / "module.so", env=preload).stdout
    assert LAYER in loaded and renamed.name in loaded
    assert "libucp.so.0" not in loaded, "the process has two copies of UCP"


def bound_to_itself(library):
    """An ELF library's bytes, changed so that it calls its own functions, as after -Bsymbolic."""
    image = bytearray(library.read_bytes())
    table, size, count = struct.unpack_from("<32xQ14xHH", image)
    segments = (struct.unpack_from("<I4xQ", image, table + size * index) for index in range(count))
    tag = next(offset for kind, offset in segments if kind == 2)  # PT_DYNAMIC
    while struct.unpack_from("<q", image, tag) != (0,):
        tag += 16
    assert struct.unpack_from("<q", image, tag + 16) == (0,), "the linker left no spare tag"
    struct.pack_into("<q", image, tag, 16)  # DT_SYMBOLIC
    return image


def test_no_call_bypasses_it_in_a_libucp_that_binds_to_itself(run, build, tmp_path):
    original = Path(run("pkg-config", "--variable=libdir", "ucx").stdout.strip()) / "libucp.so.0"
    (tmp_path / original.name).write_bytes(bound_to_itself(original))
    suite, settings = build / "tests/bin/ucx_layer_test", {"LD_LIBRARY_PATH": str(tmp_path)}
    assert str(tmp_path) in run("ldd", suite, env=settings).stdout
    done = run(suite, "--gtest_filter=*Older*/tcp:*Blocking*/tcp:*Clos*/tcp", env=settings)
    assert "[  PASSED  ]" in done.stdout


def say(listener, line):
    listener.process.stdin.write(f"{line}\n".encode())


@pytest.mark.parametrize("with_gateways", [True, False])
def test_an_allreduce_on_imported_keys_between_two_machines(run, start, build, tmp_path, with_gateways):
    """Both machines have the same path for their node, and cannot see each other's."""
    (tmp_path / "key").write_text("a key that both machines have\n")
    (tmp_path / "key").chmod(0o600)
    (tmp_path / "private").mkdir()
    settings = {"SOFTDPU_DIR": str(tmp_path / "private/node"), "SOFTDPU_KEY_FILE": str(tmp_path / "key"),
                "UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "wire"}
    hosts, workers = [], []
    for rank, machine in enumerate(dpu_and_host(run, start)):
        run(*machine.enter, "mount", "-t", "tmpfs", "tmpfs", tmp_path / "private")
        if with_gateways:
            start(*machine.enter, "softdpu", "node", "--listen", f"192.0.2.{rank + 1}:0", env=settings).line()
        for processes, role in (hosts, "host"), (workers, "worker"):
            processes.append(start(*machine.enter, build / "tests/bin/ucx_layer_allreduce", role, rank, env=settings))
    for host, worker in zip(hosts, workers):
        say(worker, host.line())
    offers = [worker.line() for worker in workers]
    for worker in workers:
        for offer in offers:
            say(worker, offer)
    for worker in workers:
        if with_gateways:
            assert worker.line() == "Success"
        else:
            assert "runs no `softdpu node`" in worker.line()
    for host in hosts:
        say(host, "check")
        assert host.line() == ("right" if with_gateways else "wrong")


def test_the_host_may_be_on_another_machine(run, build, machines):
    settings = {**machines.dpu_env, "SOFTDPU_TEST_DIR": machines.dpu_env["SOFTDPU_DIR"],
                "SOFTDPU_TEST_NODE": machines.address, "SOFTDPU_TEST_PEER_NETNS": machines.host.namespace}
    for case in ("PutsGetsAndFlushesWhileTheHostSleeps", "HasEachAtomicOperation", "SendsTaggedMessagesFromHostMemory",
                 "ReceivesTaggedMessagesIntoHostMemory"):
        done = run(*machines.dpu.enter, build / "tests/bin/ucx_layer_test", f"--gtest_filter=*.{case}/tcp",
                   env=settings)
        assert "[  PASSED  ] 1 test" in done.stdout
