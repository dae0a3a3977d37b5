# SPDX-License-Identifier: Apache-2.0
"""A program that was linked against another SDK runs on softdpu as it is."""
import os
import shutil
import sys
from pathlib import Path

import pytest

# The device comes from one library and goes to another, and the last call needs them to share its count of users.
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <doca_erasure_coding.h>
#include <doca_dev.h>
int main(void) {
    struct doca_devinfo** list;
    struct doca_dev* device;
    struct doca_ec* ec;
    uint32_t count;
    if (doca_devinfo_create_list(&list, &count) != DOCA_SUCCESS) return puts("stand-in"), 3;
    if (doca_dev_open(list[0], &device) != DOCA_SUCCESS || doca_ec_create(device, &ec) != DOCA_SUCCESS) return 4;
    puts(doca_error_get_name(doca_dev_close(device)));
    FILE* maps = fopen("/proc/self/maps", "r");
    for (int c; (c = fgetc(maps)) != EOF;) putchar(c);
}
"""
SHOW_MAPS = r"""
#include <stdio.h>
static int show(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    for (int c; (c = fgetc(maps)) != EOF;) putchar(c);
    return 0;
}
"""
TAGS = {"RPATH": "-Wl,--disable-new-dtags", "RUNPATH": "-Wl,--enable-new-dtags"}


@pytest.fixture
def link(run, sdk, source):
    # Some are under another node than our default, as in older SDKs.
    sdk.library("doca_common", DOCA_2=["doca_devinfo_create_list", "doca_dev_open"],
                EXPERIMENTAL=["doca_dev_close", "doca_error_get_name"])
    sdk.library("doca_erasure_coding", EXPERIMENTAL=["doca_ec_create"])

    def link_program(tag, *flags):
        program = sdk.link(PROGRAM, f"-I{source}/include", TAGS[tag], f"-Wl,-rpath,{sdk.folder}", *flags)
        assert f"({tag})" in run("readelf", "--dynamic", program).stdout
        assert run(program, status=3).stdout == "stand-in\n"
        return program
    return link_program


def loaded_by(done):
    """Checks that the program ran on one copy of softdpu, and gives the files that it had mapped."""
    verdict, *maps = done.stdout.splitlines()
    assert verdict == "DOCA_ERROR_IN_USE" and "ld.so" not in done.stderr
    first_pages = [line.split(maxsplit=5)[5] for line in maps if "/lib" in line and int(line.split()[2], 16) == 0]
    assert len(first_pages) == len(set(first_pages))
    assert sum("libsoftdpu_runtime" in path for path in first_pages) == 1
    return "\n".join(first_pages)


@pytest.mark.parametrize("tag", TAGS)
def test_run_needs_no_sdk_and_loads_none(run, sdk, link, tag):
    program = link(tag)
    assert str(sdk.folder) not in loaded_by(run("softdpu", "run", "--", program))
    assert str(sdk.folder) not in loaded_by(run("softdpu", "run", "--", "sh", "-c", '"$0"', program))
    shutil.rmtree(sdk.folder)
    run(program, status=127)
    loaded_by(run("softdpu", "run", "--", program))


@pytest.mark.parametrize("tag", TAGS)
def test_one_preloaded_library_is_enough(run, build, sdk, link, tag):
    program = link(tag)
    preload = {"LD_PRELOAD": str(build / "lib/libsoftdpu_preload.so")}
    loaded = loaded_by(run(program, env=preload))
    assert "libdoca_comm_channel" in loaded and "libucp" not in loaded
    shutil.rmtree(sdk.folder)
    loaded_by(run(program, env={**preload, "LD_LIBRARY_PATH": str(build / "lib")}))


def test_run_works_from_a_folder_with_a_space(run, build, sdk, link, tmp_path):
    program = link("RPATH")
    prefix = tmp_path / "a b"
    run("cmake", "--install", build, "--prefix", prefix)
    assert str(build) not in loaded_by(run(prefix / "bin/softdpu", "run", "--", program))
    shutil.rmtree(sdk.folder)
    loaded_by(run(prefix / "bin/softdpu", "run", "--", program))


def test_a_heavy_library_loads_only_into_programs_that_name_it(run, build, sdk, tmp_path):
    prefix = tmp_path / "prefix"
    run("cmake", "--install", build, "--prefix", prefix)
    sdk.library("doca_big", EXPERIMENTAL=["doca_big"])
    run("cc", "-xc", "-", "-shared", "-fPIC", f"-Wl,--version-script={sdk.folder}/doca_big.map",
        "-Wl,-soname,libdoca_big.so.2", "-o", prefix / "lib/libdoca_big.so.2", input="long doca_big() { return 0; }")
    program = sdk.link("long doca_big(void); int main(void) { return doca_big(); }", TAGS["RPATH"],
                       f"-Wl,-rpath,{sdk.folder}")
    run(program, status=21)
    run(prefix / "bin/softdpu", "run", "--", program)
    assert "doca_big" not in run(prefix / "bin/softdpu", "run", "--", "bash", "-c", 'echo "$(</proc/self/maps)"').stdout


def test_run_keeps_the_users_preload_and_can_be_nested(run):
    show = ["softdpu", "run", "--", "printenv", "LD_PRELOAD"]
    once = run(*show, env={"LD_PRELOAD": "libm.so.6"}).stdout
    assert once.startswith("libm.so.6:")
    assert run("softdpu", "run", "--", *show, env={"LD_PRELOAD": "libm.so.6"}).stdout == once


@pytest.mark.parametrize("way", [[], ["env"], ["sh", "-c", '"$0" "$@"'], ["bash", "-c", '"$0" "$@"'],
                                 [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]])
def test_a_plain_program_loads_nothing_and_passes_everything_on(run, sdk, link, way):
    under = ["softdpu", "run", "--", *way]
    mapped = run(*under, "cat", "/proc/self/maps").stdout
    assert "libsoftdpu_exec" in mapped and "libsoftdpu_runtime" not in mapped and "libstdc++" not in mapped
    assert "libsoftdpu_runtime" in run(*under, "cat", "/proc/self/maps", env={"LD_PRELOAD": "libm.so.6"}).stdout
    whole = run("softdpu", "run", "--", "bash", "-c", 'echo "$LD_PRELOAD"').stdout
    assert "libdoca_common" in whole and run(*under, "printenv", "LD_PRELOAD").stdout == whole
    program = link("RPATH")
    shutil.rmtree(sdk.folder)
    loaded_by(run(*under, "env", "LD_LIBRARY_PATH=", "sh", "-c", program))


@pytest.mark.parametrize("text, needs_library", [
    ('#include <dlfcn.h>\nint main(int n, char** words) { return !dlopen(words[1], RTLD_NOW) || show(); }', False),
    ("__attribute__((weak)) void doca_pe_create(void); int main(void) { return !doca_pe_create || show(); }", False),
    ("int use(void); int main(int n) { return n > 9 ? use() : show(); }", True),
    ('#include <stdlib.h>\nint main(int n, char** w) { return system("bash -c \'echo \\"$(</proc/$$/maps)\\"\'"); }',
     False)])
def test_a_program_that_may_reach_doca_is_not_taken_as_plain(run, sdk, tmp_path, text, needs_library):
    sdk.library("doca_common", DOCA_2=["doca_pe_create"])
    library = sdk.link("long doca_pe_create(void); int use(void) { return doca_pe_create(); }", "-shared", "-fPIC",
                       TAGS["RPATH"], f"-Wl,-rpath,{sdk.folder}").rename(tmp_path / "libuser.so")
    program = tmp_path / "reaching"
    run("cc", "-w", "-xc", "-", "-xnone", *[library] * needs_library, "-o", program, input=SHOW_MAPS + text)
    for way in [], ["env"]:
        mapped = run("softdpu", "run", "--", *way, program, library).stdout
        assert "libsoftdpu_runtime" in mapped and str(sdk.folder) not in mapped


@pytest.mark.parametrize("start", [
    "execl(*program, *program, NULL)", "execlp(*program, *program, NULL)", "execle(*program, *program, NULL, given)",
    "execv(*program, program)", "execvp(*program, program)", "execvpe(*program, program, given)",
    "fexecve(open(*program, O_RDONLY), program, given)", "syscall(SYS_execve, *program, program, given)",
    "posix_spawn(NULL, *program, NULL, NULL, program, environ)",
    "posix_spawnp(NULL, *program, NULL, NULL, program, given)", "system(*program)", 'pclose(popen(*program, "w"))',
    "if (vfork() == 0) execve(*program, program, given), _exit(1)"])
def test_a_plain_program_may_start_a_doca_program_in_any_way(run, sdk, link, tmp_path, start):
    headers = "fcntl", "spawn", "stdio", "stdlib", "unistd", "sys/syscall", "sys/wait"
    starter = tmp_path / "starter"
    run("cc", "-D_GNU_SOURCE", "-xc", "-", "-o", starter,
        input=SHOW_MAPS + "".join(f"#include <{name}.h>\n" for name in headers) +
        f"int main(int n, char** program, char** given) {{ if (!*++program) return show(); {start}; wait(NULL); }}")
    assert "libsoftdpu_runtime" not in run("softdpu", "run", "--", starter).stdout
    program = link("RPATH")
    for way in [], ["env"]:
        assert str(sdk.folder) not in loaded_by(run("softdpu", "run", "--", *way, starter, program))


def test_exec_finds_and_fails_as_it_does_without_softdpu(run, environment, tmp_path):
    true = Path(shutil.which("true")).read_bytes()
    files = {"cut": true[:900], "empty": b"", "script": b"exit 5\n", "first/cat": true}
    (tmp_path / "first").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(0o644 if name == "first/cat" else 0o755)
    os.mkfifo(tmp_path / "pipe", 0o755)
    script = "for name in cut empty script pipe first missing cat; do env $name nothing; echo $?; done; " \
             "env $(seq -f V%g=1 600) env printenv V600"
    options = {"env": {"PATH": f"{tmp_path}/first:{tmp_path}:{environment['PATH']}"}, "cwd": tmp_path}
    expected = run("sh", "-c", script, **options).stdout
    assert run("softdpu", "run", "--", "sh", "-c", script, **options).stdout == expected


def test_a_program_with_address_sanitizer_runs(run, link):
    loaded_by(run("softdpu", "run", "--", link("RPATH", "-fsanitize=address"), env={"ASAN_OPTIONS": "detect_leaks=0"}))


def test_the_module_of_doca_2_names_every_library(run, build):
    flags = run("softdpu", "run", "--", "pkg-config", "--libs", "doca").stdout.split()
    assert flags.index("-Wl,--as-needed") < min(i for i, flag in enumerate(flags) if flag.startswith("-l"))
    assert {f"lib{flag[2:]}.so" for flag in flags if flag.startswith("-l")} == {
        path.name for path in (build / "lib").glob("libdoca_*.so")}
    assert "-DDOCA_ARCH_DPU" in run("softdpu", "run", "--side", "dpu", "--", "pkg-config", "--cflags", "doca").stdout
