# SPDX-License-Identifier: Apache-2.0
"""The documented functions are the exported ones, and those listed as absent are so."""
import shutil
import sys

CALLER = """
import ctypes, sys
junk = ctypes.create_string_buffer(1 << 16)
for name in sys.argv[2:]:
    print(getattr(ctypes.CDLL(sys.argv[1]), name)(*[junk] * 10))
"""


def test_the_tables_are_current(run, build, source):
    run(sys.executable, source / "scripts/function_table.py", "--check", build)


def test_a_stale_table_is_noticed_and_rewritten(run, build, source, tmp_path):
    docs = shutil.copytree(source / "docs", tmp_path / "docs")
    script = [sys.executable, source / "scripts/function_table.py", "--docs", docs, build]
    page = docs / "compatibility.md"
    run(*script)
    current = page.read_text()
    page.write_text(current.replace("| `libdoca_argp.so.2` | ", "| `libdoca_argp.so.2` | 9"))
    assert "compatibility.md is stale" in run(*script, "--check", status=1).stderr
    run(*script)
    assert page.read_text() == current


def test_functions_listed_as_absent_answer_so(run, build):
    answers = []
    for listing in (build / "lib/softdpu/absent").iterdir():
        names = listing.read_text().split()
        done = run(sys.executable, "-c", CALLER, build / "lib" / listing.stem, *names)
        answers += zip(names, done.stdout.split(), strict=True)
    # This one gives a pointer, and so null.
    assert [answer for answer in answers if answer[1] != "4"] == [("doca_flow_port_switch_get", "0")]
