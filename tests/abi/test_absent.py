# SPDX-License-Identifier: Apache-2.0
"""The mark SOFTDPU_ABSENT, the lists that the build makes from it, and what the functions do, all agree."""
import re
import sys

import pytest

CALLER = """
import ctypes, sys
junk = ctypes.create_string_buffer(1 << 16)
for name in sys.argv[2:]:
    print(getattr(ctypes.CDLL(sys.argv[1]), name)(*[junk] * 10))
"""
REFUSAL = r"\{\s*return unsupported\("


@pytest.fixture
def marked(source):
    headers = "".join(path.read_text() for path in (source / "include").rglob("*.h"))
    names = set(re.findall(r"^DOCA_\w+\s+SOFTDPU_ABSENT\s[^(]*?(\w+)\(", headers, re.M))
    assert "doca_mmap_get_mkey" in names
    return names


@pytest.fixture
def listed(build):
    """{library: its absent functions}"""
    return {build / "lib" / path.stem: path.read_text().split() for path in (build / "lib/softdpu/absent").iterdir()}


def refusing_shims(text):
    """The entry points whose whole body calls `unsupported`, in a lambda or through a function of the same file."""
    helpers = re.findall(rf"^Status (\w+)\(\) {REFUSAL}", text, re.M)
    body = "|".join([rf"\[&?\] {REFUSAL}", *(rf"{helper}\)" for helper in helpers)])
    return re.findall(rf"(\w+)\([^{{}};]*\) \{{\s*[\w:= ]*api\w*\(NON_NULL\([^)]*\),\s*(?:{body})", text)


def test_the_marked_functions_are_the_shims_that_only_refuse(source, marked):
    assert {name for path in (source / "src").rglob("*.cpp") for name in refusing_shims(path.read_text())} == marked


def test_each_library_lists_its_marked_exports(run, build, marked, listed):
    assert set(listed) == set((build / "lib").glob("libdoca_*.so.2"))
    for library, names in listed.items():
        exports = re.findall(r" T (\w+)@", run("nm", "--dynamic", "--defined-only", library).stdout)
        assert sorted(names) == sorted(marked.intersection(exports))


def test_listed_functions_answer_not_supported_and_say_so(run, listed):
    assert any(listed.values())
    for library, names in listed.items():
        done = run(sys.executable, "-c", CALLER, library, *names)
        for name, answer, line in zip(names, done.stdout.split(), done.stderr.splitlines(), strict=True):
            # That function gives a pointer, and so null.
            assert answer == ("0" if name == "doca_flow_port_switch_get" else "4"), name
            assert f"[{name}] softdpu does not implement" in line
