# SPDX-License-Identifier: Apache-2.0
"""The packages, tarballs and installation, as a user meets them."""
import os
import re
import shutil
import subprocess

import pytest

PROGRAM = '#include <doca_dma.h>\n#include <doca_version.h>\n#include <stdio.h>\n' \
          'int main(void) { puts(doca_version_runtime()); return doca_dma_destroy(NULL) == DOCA_SUCCESS; }\n'
BUILD_AND_RUN = 'eval "$("$1" env)"; cc p.c -o p $(pkg-config --cflags --libs doca); ./p'
HEAVY = re.compile("ucx|ucp|grpc|protobuf|librte|pcap|mpi|clang|python")


@pytest.fixture(scope="module")
def packages(build, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    # GZIP chooses the quickest compression for the tarballs.
    subprocess.run([source / "dev", "package", folder], env={**os.environ, "DEV_BUILD": str(build), "GZIP": "-1"},
                   check=True, timeout=300)
    return folder


@pytest.fixture
def prefix(run, packages, tmp_path):
    """The core's tarball, unpacked and moved, beside a user's program."""
    [tarball] = packages.glob("softdpu-[0-9]*.tar.gz")
    run("tar", "-xf", tarball, cwd=tmp_path)
    (tmp_path / "p.c").write_text(PROGRAM)
    return (tmp_path / "softdpu").rename(tmp_path / "moved")


def absent_parts(run, softdpu):
    return [line.split()[0] for line in run(softdpu, "selftest").stdout.splitlines() if line.split()[1] != "ok"]


def test_the_core_is_light_and_each_package_adds_its_part(run, packages, tmp_path):
    [core] = packages.glob("softdpu_*.deb")
    assert not HEAVY.search(run("dpkg-deb", "--field", core, "Depends").stdout)
    run("dpkg-deb", "--extract", core, tmp_path)
    softdpu = tmp_path / "usr/bin/softdpu"
    assert absent_parts(run, softdpu) == ["ucx", "openmp", "urom", "grpc"]
    (tmp_path / "p.c").write_text(PROGRAM)
    assert run("sh", "-ec", BUILD_AND_RUN, "sh", softdpu, cwd=tmp_path).stdout == "3.3.0000\n"
    for name, library in {"ucx": "libucx0", "openmp": "libc6", "dpdk": "librte-eal", "grpc": "python3-grpcio"}.items():
        [package] = packages.glob(f"softdpu-{name}_*.deb")
        assert library in run("dpkg-deb", "--field", package, "Depends").stdout
        run("dpkg-deb", "--extract", package, tmp_path)
    assert absent_parts(run, softdpu) == []
    outside = [path for path in (tmp_path / "usr").rglob("*") if not path.is_relative_to(tmp_path / "usr/lib/softdpu")]
    assert [path for path in outside if "doca" in path.name] == []
    assert all(path.exists() for path in outside)


def test_the_tarballs_can_be_moved(run, build, packages, prefix, tmp_path):
    assert run("sh", "-ec", BUILD_AND_RUN, "sh", prefix / "bin/softdpu", cwd=tmp_path).stdout == "3.3.0000\n"
    assert "libfmt9" in (prefix / "share/doc/softdpu/debian-packages.txt").read_text()
    run("tar", "-xf", *packages.glob("softdpu-full-*.tar.gz"), cwd=tmp_path)
    assert absent_parts(run, tmp_path / "softdpu/bin/softdpu") == []
    assert str(build) not in run("ldd", tmp_path / "softdpu/bin/softdpu").stdout


def write_project(folder, getting):
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user C)
        {getting}
        add_executable(p p.c)
        target_link_libraries(p PRIVATE softdpu::doca_dma)
    """)


def test_find_package(run, prefix, tmp_path):
    write_project(tmp_path, "find_package(softdpu 0.1 REQUIRED COMPONENTS doca_dma)")
    run("cmake", "-G", "Ninja", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "b", cwd=tmp_path)
    assert run(tmp_path / "b/p").stdout == "3.3.0000\n"
    write_project(tmp_path, "find_package(softdpu REQUIRED COMPONENTS doca_dpdk_bridge)")
    assert "no library doca_dpdk_bridge" in " ".join(run("cmake", "b", cwd=tmp_path, status=1).stderr.split())


def test_fetch_content_from_a_git_url(run, source, tmp_path):
    origin = shutil.copytree(source, tmp_path / "origin", ignore=shutil.ignore_patterns("build", ".*"))
    run("sh", "-ec", "git init -qb main; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm all",
        cwd=origin)
    (tmp_path / "p.c").write_text(PROGRAM)
    write_project(tmp_path, f"""include(FetchContent)
        FetchContent_Declare(softdpu GIT_REPOSITORY file://{origin} GIT_TAG main)
        FetchContent_MakeAvailable(softdpu)""")
    # The quickest build there is: clang, and a type with no flags.
    run("cmake", "-G", "Ninja", "-B", "b", "-DCMAKE_BUILD_TYPE=Quick", cwd=tmp_path,
        env={"CC": "clang-19", "CXX": "clang++-19"})
    run("cmake", "--build", "b", "--parallel", 2, cwd=tmp_path, timeout=500,
        env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"})
    assert run(tmp_path / "b/p").stdout == "3.3.0000\n"
    run("cmake", "--install", "b", "--prefix", "installed", cwd=tmp_path)
    assert not (tmp_path / "installed").exists()


@pytest.mark.parametrize("sdk_file, into", [("sdk/include/doca_error.h", "/sdk"),
                                            ("sdk/lib/x86_64-linux-gnu/libdoca_common.so.2", "/sdk/"),
                                            ("opt/mellanox/doca/include/doca_error.h", "/usr/local"),
                                            ("usr/include/doca_error.h", "/usr/local"),
                                            ("other", "/opt/mellanox/doca")])
def test_installing_spares_a_real_sdk(run, build, tmp_path, sdk_file, into):
    root = tmp_path / "root"
    (root / sdk_file).parent.mkdir(parents=True)
    (root / sdk_file).write_text("NVIDIA's")
    before = sorted(root.rglob("*"))
    errors = run("cmake", "--install", build, "--prefix", into, env={"DESTDIR": str(root)}, status=1).stderr
    assert re.search(r"shadow\s+a\s+DOCA\s+SDK|NVIDIA's\s+place", errors)
    assert sorted(root.rglob("*")) == before and (root / sdk_file).read_text() == "NVIDIA's"


def test_the_link_serves_build_files_that_name_nvidias_prefix(run, prefix, tmp_path):
    softdpu, sdk = prefix / "bin/softdpu", tmp_path / "opt/mellanox/doca"
    sdk.mkdir(parents=True)
    for _ in range(2):
        run(softdpu, "sdk-link", sdk)
    [libraries] = sdk.glob("lib/*-linux-gnu")
    run("cc", "p.c", "-o", "p", f"-I{sdk}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ldoca_dma",
        "-ldoca_common", cwd=tmp_path)
    assert run(tmp_path / "p").stdout == "3.3.0000\n"
    run("sh", "-ec", "cc p.c $(pkg-config --cflags --libs doca-dma)", cwd=tmp_path,
        env={"PKG_CONFIG_PATH": f"{libraries}/pkgconfig"})
    assert "03:00.0" in run(sdk / "tools/doca_caps", "--list-devs").stdout
    (sdk / "samples").write_text("NVIDIA's")
    for flags in [], ["--remove"]:
        assert "unchanged" in run(softdpu, "sdk-link", *flags, sdk, status=1).stderr
    (sdk / "samples").unlink()
    run(softdpu, "sdk-link", "--remove", sdk)
    assert not sdk.exists() and (prefix / "include/doca_dma.h").exists()


def test_man_pages_and_completion(run, prefix):
    pages = prefix / "share/man/man1"
    for page in pages.iterdir():
        assert run("groff", "-man", "-ww", "-z", page).stderr == ""
    text = " ".join(run("groff", "-man", "-Tascii", "-P-cbou", "-rHY=0", pages / "softdpu-run.1").stdout.split())
    assert "--side VALUE Which side's devices the program sees" in text

    def offers(*words):
        script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _softdpu; echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, "bash", prefix / "share/bash-completion/completions/softdpu", "softdpu",
                   *words).stdout.split()
    assert offers("s") == ["selftest", "status", "sdk-link"]
    assert offers("run", "--tra") == ["--transport", "--trace"]
    assert offers("run", "--side", "") == ["any", "host", "dpu"]
    assert offers("flow", "graph", "--fo") == ["--format"]
    assert offers("run", "--", "program", "--") == []
