#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Checks that the includes under src/ point down the layers, which are its folders: src/LAYER/COMPONENT/.

The runtime's components are ordered too, and open to all above them. The tools share their headers. Any other
component is used through its public headers, or through its protocol/ folder by the other end of that protocol.
Flow's engine includes none of DOCA's Flow headers, so that it can serve any release.

Usage: layers.py [ROOT]
"""
import os
import re
import sys
from pathlib import Path

LAYERS = ["runtime", "libs", "releases", "services", "tools"]
RUNTIME = ["base", "diag", "cipher", "device", "link", "netdev", "core"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
FLOW_API = ["api", "dpa"]
SOURCES = ["*.c", "*.h", "*.cpp", "*.hpp"]


def rank(path: Path) -> tuple[int, int] | None:
    """Of a path below src/; None if it is in no layer."""
    layer, component = path.parts[:2]
    if layer == "runtime":
        return (0, RUNTIME.index(component)) if component in RUNTIME else None
    return (LAYERS.index(layer), 0) if layer in LAYERS else None


def public_headers(src: Path) -> dict[str, Path]:
    """The folder that implements each. Those of libs/common, the runtime's own C interface, are open to all."""
    return {header: lists.parent.relative_to(src) for lists in src.glob("*/*/**/CMakeLists.txt")
            if lists.parent != src / "libs/common"
            for header in re.findall(r"\b(?:doca_|softdpu/)\w+\.h\b", lists.read_text(encoding="utf-8"))}


def objection(user: Path, used: Path, public: bool) -> str | None:
    """Why `user` may not include `used`, if it may not. Both are below src/."""
    own, other = ("/".join(path.parts[:2]) for path in (user, used))
    if own == other == "libs/flow" and user.parts[2] not in FLOW_API and (public or used.parts[2] == "api"):
        return "which only Flow's API may know"
    if own == other:
        return None
    if (rank(used) or (0, 0)) > (rank(user) or (0, 0)):
        return f"which points up from {own} to {other}"
    if public or used.parts[0] in ("runtime", "tools") or used.parts[2] == "protocol":
        return None
    return f"which is private to {other}"


def offenders(src: Path) -> list[str]:
    public = public_headers(src)
    found = []
    for file in sorted(file for pattern in SOURCES for file in src.rglob(pattern)):
        name = file.relative_to(src)
        if len(name.parts) < 3 or rank(name) is None:
            found.append(f"src/{name}:1: its folder has no layer in scripts/layers.py")
            continue
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
            if not (include := INCLUDE.match(line)):
                continue
            header = include[1]
            places = (Path(os.path.normpath(start / header)) for start in (file.parent, src))
            ours = (place.relative_to(src) for place in places if place.is_file() and place.is_relative_to(src))
            used = public.get(header) or next(ours, None)  # Neither for the system's headers, or generated ones.
            if used and (reason := objection(name, used, header in public)):
                found.append(f"src/{name}:{number}: includes {header}, {reason}")
    return found


def main() -> int:
    root = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    if not (root / "src").is_dir():
        sys.exit(f"{root} has no folder src")
    found = offenders(root / "src")
    for offender in found:
        print(offender)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
