# SPDX-License-Identifier: Apache-2.0
"""softdpu cc and softdpu c++."""
import re
import shutil

import pytest

ARCHITECTURES = ["x86_64", "aarch64"]
OPENMP = "lib/softdpu/openmp"

HOST_AND_DEVICE_AGREE = r"""
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
int main(void) {
    int pid = 0, is_folder = 0, is_signed = 0;
    double angle = 1;
#pragma omp target map(tofrom : pid, is_folder, is_signed, angle)
    {
        struct stat root;
        volatile char byte = (char)200;
        pid = getpid();
        is_folder = stat("/", &root) == 0 && S_ISDIR(root.st_mode);
        is_signed = byte < 0;
        angle = sin(angle + omp_get_thread_num());
    }
    printf("%d %d %d %.2f", pid != getpid(), is_folder, is_signed, angle);
}
"""

CXX_LIBRARY = r"""
#include <unistd.h>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <vector>
extern "C" int sum_elsewhere(int count) {
    int sum = 0, pid = 0;
#pragma omp target map(from : sum, pid)
    {
        std::vector<int> numbers(count, 2);
        sum = std::accumulate(numbers.begin(), numbers.end(), 0);
        pid = getpid();
    }
    return pid != getpid() ? sum : -1;
}
"""

CALLER = r"""
#include <stdio.h>
int sum_elsewhere(int count), on_host(void);
int main(void) {
    int count = on_host();
#pragma omp target map(tofrom : count)
    ++count;
    printf("%d", sum_elsewhere(count));
}
"""

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user C CXX)
add_library(sum SHARED sum.cpp)
add_library(host STATIC host.c)
add_executable(caller caller.c)
target_link_libraries(caller sum host)
"""


@pytest.fixture
def files(tmp_path):
    for name, text in {"agree.c": HOST_AND_DEVICE_AGREE, "sum.cpp": CXX_LIBRARY, "caller.c": CALLER,
                       "host.c": "int on_host(void) { return 20; }\n", "CMakeLists.txt": CMAKE_PROJECT}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def prefix(build, tmp_path):
    """A copy of the product, in a folder with an awkward name."""
    folder = tmp_path / "it's a, $(copy)"
    shutil.copytree(build / "lib", folder / "lib", symlinks=True)
    (folder / "bin").mkdir()
    shutil.copy(build / "bin/softdpu", folder / "bin")
    return folder


def path_with(folder, *programs):
    (folder / "path").mkdir()
    for program in programs:
        (folder / "path" / program).symlink_to(shutil.which(program))
    return {"PATH": str(folder / "path")}


@pytest.mark.parametrize("clang", ["19", "22"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_device_code_has_its_own_headers_and_the_hosts_char(run, files, require_clang, architecture, clang):
    require_clang(clang)
    for step in (["-c", "agree.c"], ["agree.o", "-lm", "-Wl,-rpath=/opt,-z,now", "-o", "agree"]):
        done = run("softdpu", "cc", "-Wall", "-Werror", f"--dpu-arch={architecture}", *step, cwd=files,
                   env={"SOFTDPU_CLANG": clang})
        assert done.stderr == ""
    assert f"libomptarget.so.{clang}.1" in run("readelf", "-d", files / "agree").stdout
    assert run(files / "agree").stdout == "1 1 1 0.84"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_make_builds_the_example(run, source, tmp_path, architecture):
    folder = shutil.copytree(source / "examples/openmp", tmp_path / "example")
    assert run("make", f"CC=softdpu cc --dpu-arch {architecture}", cwd=folder).stderr == ""
    output = run(folder / "pi").stdout
    (host, _), (device, machine) = re.findall(r"process (\d+) on (\w+)", output)
    assert host != device and machine == architecture and "3.14159265" in output


@pytest.mark.parametrize("transport", ["tcp", "ucx"])
def test_the_aarch64_device_is_built_with_every_transport(run, files, transport):
    run("softdpu-cc", "--dpu-arch=aarch64", "agree.c", "-lm", cwd=files)
    assert run(files / "a.out", env={"SOFTDPU_TRANSPORT": transport}).stdout == "1 1 1 0.84"


@pytest.mark.parametrize("architecture, clang", [("x86_64", "19"), ("aarch64", "19"), ("aarch64", "22")])
def test_cmake_builds_shared_and_static_libraries(run, files, require_clang, architecture, clang):
    require_clang(clang)
    flag = f"--dpu-arch={architecture}"
    env = {"CC": "softdpu-cc", "CFLAGS": flag, "CXX": f"softdpu c++ {flag}", "SOFTDPU_CLANG": clang}
    run("cmake", "-S", files, "-B", files / "out", env=env)
    assert run("cmake", "--build", files / "out", env=env).stderr == ""
    assert run(files / "out/caller").stdout == "42"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_library_for_the_host_alone_stays_out_of_the_image(run, files, architecture):
    run("cc", "-shared", "-fPIC", "host.c", "-o", "libhost.so", cwd=files)
    done = run("softdpu-c++", "--dpu-arch", architecture, "sum.cpp", "-xc", "caller.c", "-L.", "-lhost",
               "-Wl,-rpath,$ORIGIN", cwd=files)
    assert done.stderr == "" and run(files / "a.out").stdout == "42"


@pytest.mark.parametrize("architecture, clang", [("x86_64", "19"), ("x86_64", "22"), ("aarch64", "19")])
def test_all_regions_can_be_in_a_static_library(run, files, require_clang, architecture, clang):
    require_clang(clang)
    compiler, env = ["softdpu-c++", f"--dpu-arch={architecture}"], {"SOFTDPU_CLANG": clang}
    (files / "main.c").write_text("int sum_elsewhere(int); int main(void) { return sum_elsewhere(21); }\n")
    (files / "unused.cpp").write_text("int absent(); int unused() { return absent(); }\n")
    run(*compiler, "-c", "sum.cpp", "unused.cpp", cwd=files, env=env)
    run("cc", "-c", "main.c", cwd=files)
    run("ar", "rc", "libsum.a", "unused.o", "sum.o", cwd=files)
    (files / "inputs").write_text("'main.o' -L.\n-lsum")
    for inputs in (["main.o", "libsum.a"], ["@inputs"], ["-xc", "main.c", "-L.", "-l:libsum.a"]):
        assert run(*compiler, *inputs, cwd=files, env=env).stderr == ""
        run(files / "a.out", status=42)


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_a_region_calls_a_library_that_is_found_from_origin(run, files, tags):
    (files / "first/lib").mkdir(parents=True)
    (files / "plugin.c").write_text("int on_host(void);\nint answer(void) {\nint value;\n"
                                    "#pragma omp target map(from : value)\nvalue = on_host();\nreturn value;\n}\n")
    (files / "main.c").write_text("#include <dlfcn.h>\nint main(int argc, char** argv) {\n#pragma omp target\n{}\n"
                                  'return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "answer"))();\n}\n')
    run("cc", "-shared", "-fPIC", "host.c", "-o", "first/lib/libhost.so", cwd=files)
    run("softdpu-cc", "-shared", "-fPIC", "plugin.c", "-Lfirst/lib", "-lhost", "-Wl,-rpath,${ORIGIN}/lib",
        f"-Wl,{tags}", "-o", "first/plugin.so", cwd=files)
    run("softdpu-cc", "main.c", cwd=files)
    (files / "first").rename(files / "moved")
    run(files / "a.out", "moved/plugin.so", cwd=files, status=20)


@pytest.mark.parametrize("arguments", [["-v"], ["--version"], ["-E", "host.c"], ["-MM", "host.c"], ["-S", "host.c"],
                                       ["-fsyntax-only", "host.c"]])
def test_steps_that_do_not_link(run, files, arguments):
    assert "warning" not in run("softdpu-cc", *arguments, cwd=files).stderr
    assert not (files / "a.out").exists()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_moved_installation_is_enough(run, build, files, architecture):
    run("cmake", "--install", build, "--prefix", files / "first")
    moved = (files / "first").rename(files / "it's, a $(copy)")
    run(moved / "bin/softdpu-cc", "--dpu-arch", architecture, "agree.c", "-lm", cwd=files)
    assert str(build) not in run("ldd", files / "a.out").stdout
    assert run(files / "a.out").stdout == "1 1 1 0.84"


def test_run_moves_a_program_of_stock_clang_to_the_dpu_side(run, source, files):
    stock = source / ".deps/libomp-19/usr/lib/llvm-19/lib"
    run("clang-19", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-I{stock}/clang/19/include", f"-L{stock}",
        f"-Wl,-rpath,{stock}", "agree.c", "-lm", cwd=files)
    assert run(files / "a.out").stdout.startswith("0 ")
    assert run("softdpu", "run", "--", files / "a.out").stdout == "1 1 1 0.84"
    assert OPENMP not in run("softdpu", "run", "--", "printenv", "LD_LIBRARY_PATH").stdout


def test_a_clang_can_be_named_by_its_path(run):
    assert "version 19" in run("softdpu-cc", "--version", env={"SOFTDPU_CLANG": shutil.which("clang-19")}).stdout


@pytest.mark.parametrize("arguments, clang, status, remedy", [
    (["--dpu-arch", "riscv"], "", 2, "use x86_64 or aarch64"), (["--dpu-arch"], "", 2, "needs a value"),
    ([], "14", 2, "use clang 19 or 22"), ([], "g++", 2, "use clang 19 or 22"),
    ([], "/no/such/clang", 1, "'/no/such/clang', which does not run")])
def test_a_bad_choice_names_the_good_ones(run, arguments, clang, status, remedy):
    assert remedy in run("softdpu", "cc", *arguments, env={"SOFTDPU_CLANG": clang}, status=status).stderr


def test_a_missing_compiler(run, build, tmp_path):
    env = path_with(tmp_path)
    assert "install clang-19" in run(build / "bin/softdpu", "cc", "a.c", env=env, status=1).stderr
    assert run(build / "bin/softdpu", "selftest", "openmp", env=env).stdout.split()[:2] == ["openmp", "absent"]
    (tmp_path / "path/clang-19").touch(mode=0o755)
    assert "install clang-tools-19" in run(build / "bin/softdpu", "cc", "a.c", env=env, status=1).stderr


def test_a_missing_cross_linker(run, build, tmp_path):
    done = run(build / "bin/softdpu-cc", "--dpu-arch=aarch64", "a.c", env=path_with(tmp_path, "clang-19"), status=1)
    assert "install g++-aarch64-linux-gnu" in done.stderr


@pytest.mark.parametrize("file, cause", [("llvm-19/include/omp.h", "libomp for clang 19"),
                                         ("llvm-19/lib/libomp.so.5", "libomp for clang 19"),
                                         ("aarch64/libomp.so.5", "the arm64 libomp")])
def test_a_missing_libomp(run, prefix, file, cause):
    (prefix / OPENMP / file).unlink()
    message = run(prefix / "bin/softdpu", "cc", "--dpu-arch=aarch64", "a.c", status=1).stderr
    assert cause in message and "./dev install" in message


def test_selftest_passes_and_can_fail(run, prefix):
    assert run(prefix / "bin/softdpu", "selftest", "openmp").stdout.split()[:2] == ["openmp", "ok"]
    assert "absent" in run("softdpu", "selftest", "openmp", "--profile", "cx7").stdout
    (prefix / OPENMP / "softdpu-omp-device").unlink()
    assert "FAILED" in run(prefix / "bin/softdpu", "selftest", "openmp", status=1).stdout


def test_omp_service_checks_its_settings(run):
    assert "shm, tcp" in run("softdpu", "omp-service", "--transport", "pigeon", status=2).stderr
