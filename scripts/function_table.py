#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Writes the tables of docs/compatibility.md and docs/reference/functions.md from the exports of a build,
and from its lists of the functions that the headers mark SOFTDPU_ABSENT."""
import argparse
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

BETWEEN_MARKERS = re.compile(r"(<!-- begin scripts/function_table.py -->\n).*?(<!-- end -->)", re.S)


class Library(NamedTuple):
    soname: str
    functions: list[str]
    absent: list[str]


def read_library(path: Path) -> Library:
    symbols = subprocess.run(["nm", "--dynamic", "--defined-only", path], check=True, capture_output=True, text=True)
    absent = (path.parent / "softdpu/absent" / f"{path.name}.txt").read_text().split()
    return Library(path.name, sorted(set(re.findall(r" T (\w+)@", symbols.stdout))), sorted(absent))


def summary(libraries: list[Library]) -> str:
    rows = ["| Library | pkg-config | Functions | Of those, only answer `NOT_SUPPORTED` |", "|---|---|---|---|"]
    for soname, functions, absent in libraries:
        module = soname.removeprefix("lib").split(".")[0].replace("_", "-")
        names = ", ".join(f"`{name}`" for name in absent) or "none"
        rows.append(f"| `{soname}` | `{module}` | {len(functions)} | {names} |")
    return "\n".join(rows) + "\n"


def full_list(libraries: list[Library]) -> str:
    sections = []
    for soname, functions, absent in libraries:
        names = ", ".join(f"~~`{name}`~~" if name in absent else f"`{name}`" for name in functions)
        sections.append(f"## {soname}\n\n{textwrap.fill(names, 120)}\n")
    return "\n".join(sections)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with every library, such as build/test")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a table is stale")
    parser.add_argument("--docs", type=Path, default=Path(__file__).resolve().parent.parent / "docs")
    arguments = parser.parse_args()
    libraries = [read_library(path) for path in sorted(arguments.build.glob("lib/libdoca_*.so.2"))]
    if not libraries:
        parser.error(f"{str(arguments.build)!r} has no lib/libdoca_*.so.2; build it first")
    documented = set(re.findall(r"^## (\S+)", (arguments.docs / "reference/functions.md").read_text(), re.M))
    if missing := sorted(name for name in documented if name.startswith("libdoca_") and
                         name not in (library.soname for library in libraries)):
        parser.error(f"the build lacks {', '.join(missing)}; build everything first, or delete its section by hand")

    status = 0
    for name, table in [("compatibility.md", summary(libraries)), ("reference/functions.md", full_list(libraries))]:
        page = arguments.docs / name
        old = page.read_text()
        new, count = BETWEEN_MARKERS.subn(lambda found: found[1] + table + found[2], old)
        if count != 1:
            parser.error(f"{name} has {count} pairs of markers, not 1")
        if new != old and arguments.check:
            print(f"docs/{name} is stale; run scripts/function_table.py {arguments.build}", file=sys.stderr)
            status = 1
        elif new != old:
            page.write_text(new)
    return status


if __name__ == "__main__":
    sys.exit(main())
