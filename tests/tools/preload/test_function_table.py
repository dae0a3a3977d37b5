# SPDX-License-Identifier: Apache-2.0
"""The documented functions are the exported ones."""
import shutil
import sys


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
