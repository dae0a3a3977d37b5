#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Checks that each function in include/ has its own /** comment */ directly above it, which an editor shows on hover.
It relies on clang-format, which starts declarations, and nothing inside them, in the first column."""
import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The first three alternatives consume what could be mistaken for a function.
TOKEN = re.compile(r"""
      (?P<comment> /\*(?s:.*?)\*/ | //.* )
    | ^\#(?:.*\\\n)*.*
    | ^(?: SOFTDPU_(?:BEGIN|END)_DECLS | typedef[^;{]* )
    | ^(?=\w) (?: __attribute__\(\(.*?\)\) | [\w\s*] )*? \b(?!__attribute__)(?P<function>\w+)\(
""", re.M | re.X)


def undocumented(text: str) -> Iterator[tuple[int, str]]:
    """The line and the name of each function that lacks a comment."""
    documented_offset = None
    for token in TOKEN.finditer(text):
        if token["function"] and token.start() != documented_offset:
            yield text.count("\n", 0, token.start()) + 1, token["function"]
        starts_line = token.start() == 0 or text[token.start() - 1] == "\n"
        if starts_line and re.match(r"/\*\*\s[\s*]*[^\s*/]", token["comment"] or ""):
            documented_offset = token.end() + 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).resolve().parent.parent,
                        help="the folder that holds include/")
    root = parser.parse_args().root
    headers = sorted((root / "include").rglob("*.h"))
    if not headers:
        parser.error(f"{str(root)!r} has no headers in include/")
    status = 0
    for header in headers:
        for line, function in undocumented(header.read_text()):
            print(f"{header.relative_to(root)}:{line}: {function} has no /** comment */ directly above it")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
