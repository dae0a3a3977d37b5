#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Makes Debian packages and relocatable tarballs from a build."""
import argparse
import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
# On no search path, so that the packages never stand in for NVIDIA's SDK unasked.
PREFIX = "usr/lib/softdpu"
MAINTAINER = "The softdpu project <softdpu@localhost>"
# It would make a package depend on Open MPI. Its source is among the examples.
LEFT_OUT = "bin/softdpu_urom_demo"
# Links that `softdpu sdk-link` made to this installation would be left dangling.
BEFORE_REMOVAL = f"""#!/bin/sh
if [ "$1" = remove ] && [ "$(readlink /opt/mellanox/doca/include)" = /{PREFIX}/include ]; then
    /{PREFIX}/bin/softdpu sdk-link --remove || true
fi
"""


class Package(NamedTuple):
    name: str
    summary: str
    patterns: list[str]
    fields: dict[str, str]


# A file goes to the first that matches it.
PACKAGES = [
    Package("softdpu-ucx", "the ucx transport and the UROM service", [
        "lib/softdpu/libsoftdpu_link_ucx.so", "lib/softdpu/libsoftdpu_ucx_layer.so", "lib/softdpu/softdpu-urom-worker",
        "lib/softdpu/urom_plugins/*", "bin/doca_urom_daemon", "share/*doca_urom_daemon*"], {}),
    Package("softdpu-openmp", "OpenMP offload to the DPU side", ["lib/softdpu/openmp/*"], {
        "Recommends": "clang-19, clang-tools-19", "Suggests": "qemu-user, g++-aarch64-linux-gnu"}),
    Package("softdpu-dpdk", "the DPDK bridge, and capture files as Flow ports", [
        "lib/libdoca_dpdk_bridge.*", "lib/pkgconfig/doca-dpdk-bridge.pc", "lib/softdpu/libsoftdpu_flow_pcap.so"], {
        "Suggests": "libdpdk-dev"}),
    Package("softdpu-grpc", "the gRPC orchestrator, its client and the Flow server", [
        "bin/*grpc*", "lib/libsoftdpu_grpc.*", "lib/pkgconfig/softdpu-grpc.pc", "lib/softdpu/softdpu-keeper",
        "lib/softdpu/*grpc*", "lib/softdpu/python/*", "share/softdpu/grpc/*", "share/man/*grpc*",
        "share/bash-completion/*grpc*"], {
        "Depends": "python3, python3-grpcio, python3-protobuf"}),
    Package("softdpu", "libraries, headers and tools", ["*"], {"Recommends": "pkgconf, gcc, libc6-dev"}),
]
CORE = PACKAGES[-1]


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def files_of(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_symlink() or path.is_file())


def split(whole: Path, trees: Path) -> None:
    for path in files_of(whole):
        name = str(path.relative_to(whole))
        package = next(package for package in PACKAGES if any(fnmatch(name, glob) for glob in package.patterns))
        target = trees / package.name / PREFIX / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, target, follow_symlinks=False)
    # DOCA 2.5's one module must work without the bridge's package.
    umbrella = trees / CORE.name / PREFIX / "lib/pkgconfig/doca.pc"
    umbrella.write_text(umbrella.read_text().replace(" doca-dpdk-bridge", ""))


def link_into_system(tree: Path) -> None:
    """Only what bears our own name."""
    links = {"usr/bin/softdpu": "bin/softdpu", "usr/lib/cmake/softdpu": "lib/cmake/softdpu",
             "usr/share/bash-completion/completions/softdpu": "share/bash-completion/completions/softdpu",
             "usr/share/doc/softdpu/manual": "share/doc/softdpu",
             "usr/share/doc/softdpu/examples": "share/softdpu/examples"}
    for link, target in links.items():
        (tree / link).parent.mkdir(parents=True, exist_ok=True)
        (tree / link).symlink_to(os.path.relpath(tree / PREFIX / target, (tree / link).parent))
    (tree / "usr/share/man/man1").mkdir(parents=True)
    for page in (tree / PREFIX).glob("share/man/man1/softdpu*.1"):
        (tree / f"usr/share/man/man1/{page.name}.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))


def system_libraries(whole: Path, tree: Path) -> list[str]:
    """The Debian packages that the tree's programs and libraries need. It reads them where they find each other."""
    binaries = []
    for path in files_of(tree / PREFIX):
        name = path.relative_to(tree / PREFIX)
        if not path.is_symlink() and "aarch64" not in name.parts and path.read_bytes()[:4] == b"\x7fELF":
            binaries.append(whole / name)
    (whole.parent / "debian").mkdir(exist_ok=True)
    (whole.parent / "debian/control").touch()
    answer = subprocess.run(["dpkg-shlibdeps", "-O", "--ignore-missing-info", "--warnings=0", f"-l{whole}/lib",
                             f"-l{whole}/lib/softdpu", *binaries], cwd=whole.parent, capture_output=True, text=True)
    if answer.returncode != 0:
        sys.exit(answer.stderr)
    return answer.stdout.strip().removeprefix("shlibs:Depends=").split(", ")


def build_deb(package: Package, tree: Path, needs: list[str], version: str, target: Path) -> None:
    notice = tree / "usr/share/doc" / package.name / "copyright"
    notice.parent.mkdir(parents=True, exist_ok=True)
    notice.write_text("softdpu is under the Apache License 2.0: see /usr/share/common-licenses/Apache-2.0.\n"
                      f"The licences of what it carries are in /{PREFIX}/share/doc/softdpu/licences.\n")
    fields = {
        "Package": package.name, "Version": version, "Architecture": output_of("dpkg", "--print-architecture"),
        "Maintainer": MAINTAINER, "Section": "devel", "Priority": "optional",
        "Installed-Size": str(sum(path.lstat().st_size for path in files_of(tree)) // 1024), **package.fields,
        "Depends": ", ".join(needs + ([] if package is CORE else [f"softdpu (= {version})"])),
        "Description": f"a BlueField in software: {package.summary}\n softdpu implements the DOCA C API, so that DOCA "
                       "programs run on any Linux\n machine. It is independent of NVIDIA."}
    (tree / "DEBIAN").mkdir()
    (tree / "DEBIAN/control").write_text("".join(f"{name}: {value}\n" for name, value in fields.items()))
    if package is CORE:
        (tree / "DEBIAN/prerm").write_text(BEFORE_REMOVAL)
        (tree / "DEBIAN/prerm").chmod(0o755)
    output_of("dpkg-deb", "--root-owner-group", "-Zzstd", "--build", tree, target)


def build_tarball(folder: Path, needs: list[str], target: Path) -> None:
    names = sorted({need.split()[0] for need in needs})
    (folder / "share/doc/softdpu/debian-packages.txt").write_text("".join(name + "\n" for name in names))
    output_of("tar", "--create", "--gzip", "--owner=0", "--group=0", "--sort=name", "--file", target,
              "--transform", "flags=r;s,^\\.,softdpu,", "--directory", folder, ".")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("output", type=Path, help="the folder for the results")
    arguments = parser.parse_args()
    output = arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    version = re.findall(r"softdpu (\S+)", output_of(arguments.build / "bin/softdpu", "--version"))[0]
    machine = output_of("dpkg", "--print-architecture")
    os.umask(0o022)
    made = []
    with tempfile.TemporaryDirectory() as scratch:
        whole, trees = Path(scratch) / "whole", Path(scratch) / "trees"
        output_of("cmake", "--install", arguments.build, "--prefix", whole)
        (whole / LEFT_OUT).unlink(missing_ok=True)
        split(whole, trees)
        link_into_system(trees / CORE.name)
        needs = {}
        for package in PACKAGES:
            if not (tree := trees / package.name).exists():
                print(f"this build has nothing for {package.name}", file=sys.stderr)
                continue
            programs = re.findall(r"[^, ]+", package.fields.get("Depends", ""))
            needs[package.name] = system_libraries(whole, tree) + programs
            made.append(output / f"{package.name}_{version}_{machine}.deb")
            build_deb(package, tree, needs[package.name], version, made[-1])
        made += [output / f"softdpu-{version}-{machine}.tar.gz", output / f"softdpu-full-{version}-{machine}.tar.gz"]
        build_tarball(trees / CORE.name / PREFIX, needs[CORE.name], made[-2])
        build_tarball(whole, [need for each in needs.values() for need in each], made[-1])
    print("\n".join(f"{path} ({path.stat().st_size >> 10} KiB)" for path in made))
    return 0


if __name__ == "__main__":
    sys.exit(main())
