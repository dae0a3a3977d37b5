# SPDX-License-Identifier: Apache-2.0
"""The headers and the libraries agree, and every function survives null arguments."""
import re
import sys

import pytest

DECLARATION = re.compile(r"^DOCA_(?:STABLE|EXPERIMENTAL)(?:\s+SOFTDPU_ABSENT)?([^(]+?)(\w+)\(([^)]*)\)", re.M)
POINTER = re.compile(r"[*\[]|_cb_t|callback")

# Pointer arguments that may be null, as "function.argument" patterns.
MAY_BE_NULL = re.compile("|".join([
    r"doca_argp_init\..*|doca_argp_register_dev_open_callback\.context",
    r"doca_mmap_set_dmabuf_memrange\.addr",
    r".*\.(dpa|gpu)",
    r"softdpu_flow_port_get_drops\.drops",
    r"doca_comm_channel_ep_(destroy\.ep|(sendto|disconnect)\.peer|get_event_channel\.(send|recv)_channel)",
    r"doca_buf_(inc|dec)_refcount\.previous",
    r"doca_comch_(producer|consumer)_task_.*\.(buf|imm_data)",
    r"doca_ctx_set_state_changed_cb\.callback",
    r"doca_log_backend_create_.*\.backend",
    r"doca_log(_rate_limit)?\.(file|function)",
    r"doca_mmap_set_free_cb\.(free_cb|cookie)",
    r"doca_mmap_create_from_export\.user_data",
    r"doca_graph_instance_set_user_node_data\.cookie",
    r"doca_dev_close\.dev",
    r"doca_dpdk_port_probe_with_representors\.devargs",
    r"doca_flow_\w+\.(callback|context|owner|match|match_mask|condition|actions|actions_mask|descs|monitor|entry)",
    r"doca_flow_\w+\.(fwd|fwd_miss)|doca_flow_port_switch_get\.port|doca_flow_mpls_label_decode\.(?!mpls).*",
    r"doca_flow_ct_\w+\.(\w+_mask|(origin|reply)\w*|found|entry_flags|last_hit_s|room)",
    r"doca_flow_port_cfg_set_dev(_rep)?\.(dev|representor)",
    r"doca_flow_custom_header_graph_arc_set_(src|dst)\.custom",
    r"doca_flow_pipe_resize\.on_\w+",
    r"softdpu_flow_\w+\.(sink|cookie|watcher)",
    r"softdpu_dpa_thread_\w+\.(argument|result)",
    r"doca_urom_domain_add_buffer\.(memh|mkey)",
    r"doca_dma_task_memcpy_\w+\.(src|dst)",
    r"doca_eth_[rt]xq_task_\w+_(allocate_init|set_\w+)\.(packet|payload|headers)",
    r"doca_(sha|compress|aes_gcm)_task_\w+\.(src|dst|key|iv)",
    r"doca_mmap_advise_task_\w+\.buf",
    r"doca_rdma_\w+\.(src|dst|result|private_data|on_request|connection_of_task|event)",
    r"doca_sync_event_task_notify_add_\w+\.fetched",
    r"doca_ec_task_.*_(allocate_init|set_\w+)\.(matrix|src|dst)",
]))


def declarations(source):
    """{function: (result type, [(argument, is a pointer)])}"""
    found = {}
    for header in sorted((source / "include").rglob("*.h")):
        text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        for result, name, arguments in DECLARATION.findall(text):
            found[name] = (result.strip(), [
                (re.findall(r"[a-z]\w*", argument.split("[")[0])[-1], bool(POINTER.search(argument)))
                for argument in arguments.split(",") if argument.strip() not in ("void", "...")])
    return found


def libraries(build):
    return sorted((build / "lib").glob("libdoca_*.so.2"))


@pytest.mark.parametrize("compiler", [["gcc", "-xc", "-std=c11"], ["g++", "-xc++", "-std=c++11"]])
def test_each_header_compiles_alone(run, source, tmp_path, compiler):
    include = source / "include"
    units = []
    for number, header in enumerate(sorted(include.rglob("*.h"))):
        units.append(tmp_path / f"{number}-{header.stem}")
        units[-1].write_text(f"#include <{header.relative_to(include)}>\n" * 2 + "int not_empty;\n")
    assert len(units) > 15
    run(*compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{include}", *units)


BIT_FIELDS = """
#include <arpa/inet.h>
#include <assert.h>
#include <doca_bitfield.h>
int main(void) {
    uint8_t byte;
    doca_be16_t half;
    doca_be32_t word;
    DOCA_U8P_GENMASK(7, 6, &byte);
    DOCA_BE16P_GENMASK(11, 4, &half);
    DOCA_BE32P_GENMASK(23, 4, &word);
    assert(byte == 0xC0 && half == htons(0x0FF0) && word == htonl(0x00FFFFF0));
    DOCA_U8P_SET(DOCA_U8_GENMASK(3, 1), 13, &byte);
    DOCA_BE16P_SET(DOCA_BE16_GENMASK(15, 13), 5, &half);
    DOCA_BE32P_SET(DOCA_BE32_GENMASK(31, 28), 9, &word)
    assert(byte == 0xCA && half == htons(0xAFF0) && word == htonl(0x90FFFFF0));
    assert(DOCA_U8_GET(0x0E, byte) == 5 && DOCA_SHIFT(0x50) == 4 && DOCA_SHIFT(0) == 0);
}
"""


def test_the_bit_field_macros(run, source, tmp_path):
    run("cc", "-xc", "-", "-Wall", "-Wextra", "-Werror", f"-I{source}/include", "-o", tmp_path / "p", input=BIT_FIELDS)
    run(tmp_path / "p")


def test_libraries_export_what_the_headers_declare_under_every_node(run, build, source):
    exported = {}
    for library in libraries(build):
        assert f"[{library.name}]" in run("readelf", "--dynamic", library).stdout
        for line in run("nm", "--dynamic", "--defined-only", library).stdout.splitlines():
            _, kind, symbol = line.split()
            if kind != "A":
                name, node = re.split("@+", symbol)
                exported.setdefault(name, []).append(node)
    assert {name: sorted(nodes) for name, nodes in exported.items()} == {
        name: ["DOCA_2", "DOCA_3", "EXPERIMENTAL"] for name in declarations(source)}


def test_no_doca_library_links_isal(run, build):
    for library in libraries(build):
        assert "isal" not in run("ldd", library).stdout


CALLER = """
import ctypes, sys
libraries = [ctypes.CDLL(path) for path in sys.argv[1:]]
junk = ctypes.create_string_buffer(1 << 16)
for line in sys.stdin:
    name, *kinds = line.split()
    function = next(getattr(library, name) for library in libraries if hasattr(library, name))
    print(name, end=" ", flush=True)
    print(function(*[{"null": None, "pointer": junk, "number": ctypes.c_uint64(1)}[kind] for kind in kinds]))
"""


def test_each_null_argument_is_refused_by_name(run, build, source):
    calls = []
    for name, (result, arguments) in declarations(source).items():
        for argument, is_pointer in arguments:
            if is_pointer and not MAY_BE_NULL.fullmatch(f"{name}.{argument}"):
                kinds = ["null" if other == argument else "pointer" if p else "number" for other, p in arguments]
                calls.append((name, result, " ".join([name, *kinds])))
    done = run(sys.executable, "-c", CALLER, *libraries(build), input="\n".join(call[2] for call in calls))

    assert len(calls) > 400
    answers, lines = done.stdout.splitlines(), done.stderr.splitlines()
    for (name, result, call), answer, line in zip(calls, answers, lines, strict=True):
        assert f"[{name}]" in line and "is null" in line, call
        assert result != "doca_error_t" or answer == f"{name} 6", call
