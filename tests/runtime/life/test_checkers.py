# SPDX-License-Identifier: Apache-2.0
"""A correct program, built as a user builds it, is clean under the usual checkers, and may end its main thread."""
import re
import subprocess

import pytest

TRANSPORTS = ["shm", "tcp", "ucx"]


@pytest.fixture(scope="module")
def programs(build, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    script = ('gcc -g -Wall -Wextra -Werror -DDOCA_ALLOW_EXPERIMENTAL_API -pthread "$@" '
              '$(pkg-config --cflags --libs doca-comch doca-dma doca-rdma)')
    for name, flags in {"plain": [], "address": ["-fsanitize=address"], "thread": ["-fsanitize=thread"]}.items():
        subprocess.run([build / "bin/softdpu", "run", "--", "bash", "-ec", script, "bash", *flags,
                        f"-Wl,-rpath,{build / 'lib'}", source / "tests/runtime/life/program.c", "-o", folder / name],
                       check=True, timeout=120)
    return folder


def converse(start, command, settings, *arguments):
    dpu = start(*command, "dpu", *arguments, env=settings)
    assert dpu.line(60) == "ready"
    host = start(*command, "host", *arguments, env=settings)
    statuses = [side.process.wait(60) for side in (host, dpu)]
    # UCX asks for huge pages, and valgrind remarks on that.
    errors = re.sub(r".*valgrind ignores shmget.*\n", "", host.errors() + dpu.errors())
    assert statuses == [0, 0] and not errors, errors


@pytest.mark.parametrize("threads", ["0", "2"])
@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitizer_finds_nothing(start, programs, sanitizer, transport, threads):
    converse(start, [programs / sanitizer], {"SOFTDPU_TRANSPORT": transport, "SOFTDPU_THREADS": threads})


@pytest.mark.parametrize("transport, threads", [("shm", "0"), ("shm", "2"), ("tcp", "2"), ("ucx", "2")])
def test_valgrind_finds_nothing(start, programs, transport, threads):
    converse(start, ["valgrind", "-q", "--leak-check=full", "--error-exitcode=9", programs / "plain"],
             {"SOFTDPU_TRANSPORT": transport, "SOFTDPU_THREADS": threads})


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_main_thread_may_end_first(start, programs, transport):
    converse(start, [programs / "plain"], {"SOFTDPU_TRANSPORT": transport, "SOFTDPU_THREADS": "2"}, "late")
