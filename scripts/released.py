#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Guards what a program that follows the manual relies on. tests/abi/released lists those facts, one to a line, and a
build must match the list. --update records new facts. It records a changed or removed one only if the newest section of
CHANGELOG.md names it in backticks, since users need an upgrade step. Parity bytes are stored data, and never change."""
import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from commands import read_commands

ROOT = Path(__file__).resolve().parent.parent
OURS = re.compile(r"(doca|softdpu|urom)_", re.I)
UPDATE = "record it with scripts/released.py --update"
PROGRAMS = ["softdpu", "doca_caps", "doca_flow_dpa_perf", "doca_flow_grpc", "doca_grpc", "doca_grpc_client.py",
            "doca_urom_daemon"]


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout


def clang(build: Path, *flags: str, headers: list[str] | None = None, text: str = "") -> str:
    """On all headers, by default. The DPA's define functions that have the names of the host's, and so go apart."""
    if headers is None:
        return "".join(clang(build, *flags, headers=group) for group in header_groups(build))
    return output_of("clang-19", "-xc", "-w", "-fno-color-diagnostics", f"-I{build}/include", *flags, "-",
                     text="".join(f"#include <{name}>\n" for name in headers) + text)


def header_groups(build: Path) -> list[list[str]]:
    include = (build / "include").resolve()
    names = sorted(str(path.relative_to(include)) for path in include.rglob("*.h"))
    apart = ["doca_flow_dpa_provider_dev.h", "softdpu/legacy.h"]  # The second renames functions.
    return [[name for name in names if name not in apart], *([name] for name in apart)]


def without_places(text: str) -> str:
    return re.sub(r"[\w:]*\((unnamed|anonymous)( \w+)? at [^)]*\)", "(unnamed)", text)


def symbols(build: Path) -> Iterator[str]:
    for library in [*build.glob("lib/libdoca_*.so.2"), *build.glob("lib/libsoftdpu_*.so.0")]:
        nodes: dict[str, list[str]] = {}
        for name, node in re.findall(r" T (\w+)(\S*)", output_of("nm", "--dynamic", "--defined-only", library)):
            nodes.setdefault(name, []).append(node.replace("@@", "@"))  # No program minds which node is the default.
        for name, versions in nodes.items():
            if OURS.match(name):
                yield " ".join([library.name, name, *sorted(versions)]).strip()


def signatures(build: Path) -> Iterator[str]:
    tree = clang(build, "-fsyntax-only", "-Xclang", "-ast-dump")
    for name, kind in re.findall(r"^[|`]-(?:Function|Typedef)Decl .*? (\w+) '([^']*)'", tree, re.M):
        if OURS.match(name):
            yield f"{name}: {without_places(kind)}"


def constants(build: Path) -> Iterator[str]:
    for headers in header_groups(build):
        tree = clang(build, "-fsyntax-only", "-Xclang", "-ast-dump", headers=headers)
        names = re.findall(r"EnumConstantDecl .*? (\w+) '", tree)
        macros = clang(build, "-E", "-dM", headers=headers)
        names += re.findall(r"^#define (\w+) \(?(?:0x)?[0-9][0-9a-fA-FuUlL <]*\)?$", macros, re.M)
        prints = "".join(f'printf("{name} = %lld\\n", (long long){name});' for name in names
                         if OURS.match(name) and not name.startswith("DOCA_VERSION_"))
        with tempfile.TemporaryDirectory() as folder:
            clang(build, "-o", f"{folder}/constants", headers=headers,
                  text=f"#include <stdio.h>\nint main(void) {{ {prints} }}")
            yield from output_of(f"{folder}/constants").splitlines()


def layouts(build: Path) -> Iterator[str]:
    """Each member's offset and type. A member that is a named struct has its inside under that name."""
    dump = clang(build, "-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete")
    for record in without_places(dump).split("*** Dumping AST Record Layout")[1:]:
        rows = re.findall(r"^ *(\S*) \| ( *)(.*?) *$", record, re.M)
        name = rows[0][2]
        if not OURS.match(name.split()[-1]):
            continue
        named_depth = sys.maxsize
        for offset, indent, member in rows[1:]:
            if len(indent) <= named_depth:
                named_depth = sys.maxsize if "(unnamed)" in member else len(indent)
                yield f"{name}: {offset} {member}".replace(":  ", ": ")


def flags(build: Path) -> Iterator[str]:
    for command in (command for name in PROGRAMS for command in read_commands(build / "bin", [name])):
        for word in command.flags() + command.subcommands:
            yield " ".join([*command.words, word])
        for entry in command.entries():
            for variable in re.findall(r"\. (SOFTDPU_\w+)", entry.text):
                yield from (f"{variable}={choice}" for choice in ["", *entry.choices()])
    for rule in re.findall(r"^\| `(.*?)`", output_of(build / "bin/softdpu", "run", "--list-rules"), re.M):
        yield f"SOFTDPU_CHECK_IGNORE={rule}"
    for row in output_of(build / "bin/softdpu", "run", "--list-faults").splitlines()[1:]:
        yield f"SOFTDPU_FAULT={row.split()[0]}"


def parity(build: Path) -> Iterator[str]:
    yield from output_of(build / "tests/bin/golden_parity").splitlines()


KINDS: list[Callable[[Path], Iterator[str]]] = [symbols, signatures, constants, layouts, flags, parity]


def subject_of(kind: str, fact: str) -> str:
    """The name by which a changelog refers to a fact: the function, type, constant, flag, setting or value."""
    if kind == "symbols":
        return fact.split()[1]
    if kind == "constants":
        return fact.split()[0]
    return fact.split(":")[0].replace("=", " ").split()[-1]


def announced_names(changelog: str) -> set[str]:
    """The words in backticks in the newest section."""
    newest = re.split(r"^## ", changelog, flags=re.M)[1]
    return {word for code in re.findall(r"`([^`]*)`", newest) for word in re.findall(r"[\w+.-]+", code)}


def breaks(kind: str, lost: set[str], announced: set[str]) -> Iterator[str]:
    """A complaint about each lost fact that may not be recorded as lost."""
    for fact in sorted(lost):
        if kind == "parity":
            yield f"this was released, and has changed or gone; users have stored these bytes, so restore them: {fact}"
        elif (name := subject_of(kind, fact)) not in announced:
            yield (f"this was released, and has changed or gone; restore it, or give `{name}` an upgrade step in "
                   f"CHANGELOG.md: {fact}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with every part, such as build/test")
    parser.add_argument("--update", action="store_true", help="record what is new, and what the changelog announces")
    parser.add_argument("--record", type=Path, default=ROOT / "tests/abi/released")
    parser.add_argument("--changelog", type=Path, default=ROOT / "CHANGELOG.md")
    arguments = parser.parse_args()
    announced = announced_names(arguments.changelog.read_text())
    status = 0
    # All facts are gathered first, so that a partial build fails before anything is recorded.
    facts = {kind: set(kind(arguments.build.resolve())) for kind in KINDS}
    for kind, present in facts.items():
        path = arguments.record / f"{kind.__name__}.txt"
        released = set(path.read_text().splitlines())
        complaints = list(breaks(kind.__name__, released - present, announced))
        if arguments.update and not complaints:
            path.write_text("".join(fact + "\n" for fact in sorted(present)))
            continue
        # Even an announced loss needs --update, since the changelog may name its subject for another reason.
        complaints = complaints or [f"this has gone; {UPDATE}: {fact}" for fact in sorted(released - present)]
        complaints += [f"this is new; {UPDATE}: {fact}" for fact in sorted(present - released)]
        for complaint in complaints:
            print(f"{path.name}: {complaint}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
