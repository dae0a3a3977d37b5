# SPDX-License-Identifier: Apache-2.0
"""Holds our mapping to the host's answer and to LLVM's runtime. MAP_CLAUSE_SEEDS=N tries N seeds."""
import os

import pytest

import map_clauses

ON_HOST = {"OMP_TARGET_OFFLOAD": "disabled"}
# LLVM 19 goes wrong on members behind a pointer, and on a mapper's data that is mapped twice.
LLVM_ERRS_ON = ("structs", "mappers")


@pytest.fixture
def on_llvm(llvm):
    return {"LD_LIBRARY_PATH": str(llvm), "OMP_TARGET_OFFLOAD": "mandatory"}


def test_the_mapping_tests_pass_on_llvms_runtime_too(run, compiled, on_llvm):
    host, device, verdict = run(compiled("mapping"), env=on_llvm).stdout.split()
    assert verdict == "ok" and device == host
    assert run(compiled("classes"), env=on_llvm).stdout == "ok\n"


@pytest.mark.parametrize("clang, architecture", [("19", "x86_64"), ("22", "x86_64"), ("19", "aarch64")])
def test_classes_templates_and_macros(run, compiled, require_clang, clang, architecture):
    require_clang(clang)
    flags = ["--dpu-arch", architecture, "-Wall", "-Wextra", "-Wpedantic", "-Wold-style-cast", "-Werror"]
    assert run(compiled("classes", *flags, clang=f"clang-{clang}")).stdout == "ok\n"


@pytest.mark.parametrize("clang", ["19", "22"])
@pytest.mark.parametrize("seed", range(1, int(os.environ.get("MAP_CLAUSE_SEEDS", "2")) + 1))
def test_random_clauses(run, tmp_path, require_clang, on_llvm, seed, clang):
    require_clang(clang)
    (tmp_path / "random.c").write_text(map_clauses.program(seed))
    run("softdpu", "cc", "-w", "random.c", cwd=tmp_path, env={"SOFTDPU_CLANG": clang})
    program = tmp_path / "a.out"
    answers = run(program, env=ON_HOST).stdout.splitlines()
    assert len(answers) == 64
    assert run(program).stdout.splitlines() == answers
    checked = run("softdpu", "run", "--check", "--", program)
    assert checked.stdout.splitlines() == answers and checked.stderr == ""
    if clang != "19":
        return
    # One of its failures can spoil later scenarios, so each has a process.
    agreed = {answer.split()[0] for index, answer in enumerate(answers)
              if run("sh", "-c", f'"$0" {index} || :', program, env=on_llvm).stdout.strip() == answer}
    assert all(name in agreed or name.startswith(LLVM_ERRS_ON) for name, _ in map(str.split, answers))
    assert any(name.startswith(LLVM_ERRS_ON) for name in agreed)


def update_of(declaration, update):
    return f"""#include <stdlib.h>
int main(int n, char** unused) {{
    {declaration};
#pragma omp target enter data map(to : a)
{update}
}}
"""


@pytest.mark.parametrize("update, place, cause", [
    ("#define P(x) _Pragma(#x)\nP(omp target update\n from(a[0:4:2]))", "a.c:6:", "several lines"),
    ("#line 2\n#pragma omp target update from(a[0:4:2])", "a.c:2:", "#line"),
    ('#line 9 "a.y"\n#pragma omp target update from(a[0:4:2])', "a.y:9:", "cannot be read"),
    ("#pragma omp target update from(a[0:4:0])", "a.c:5:", "stride"),
    ("#pragma omp target update from(a[0:4:2)", "a.c:5:", "expected ']'")])
def test_an_update_that_cannot_be_mended_is_refused_with_its_line(run, tmp_path, update, place, cause):
    (tmp_path / "a.c").write_text(update_of("int a[9]", update))
    errors = run("softdpu", "cc", "-c", "a.c", cwd=tmp_path, status=1).stderr
    assert place in errors and cause in errors


def test_sources_from_a_header_a_pipe_and_another_preprocessor(run, tmp_path):
    (tmp_path / "é.h").write_text("#pragma omp target update from(a[0:4:2])\n")
    (tmp_path / "a.c").write_text(update_of("int a[9] = {1, 1, 1}", 'a[1] = a[2] = 0;\n#include "é.h"\n'
                                            "return a[1] + 2 * a[2] + __LINE__;"))
    (tmp_path / "words").write_text('-MD -c "a.c" -o a.o')
    run("softdpu", "cc", "@words", cwd=tmp_path)
    assert "é.h" in (tmp_path / "a.d").read_text() and "/proc" not in (tmp_path / "a.d").read_text()
    run("softdpu", "cc", "a.o", cwd=tmp_path)
    run(tmp_path / "a.out", status=9)
    run("softdpu", "cc", "-xc", "-", "-o", "piped", cwd=tmp_path, input=(tmp_path / "a.c").read_text())
    run(tmp_path / "piped", status=9)
    run("clang-19", "-fopenmp", "-E", "a.c", "-o", "a.i", cwd=tmp_path)
    assert "é.h:1:" in run("softdpu", "cc", "-c", "a.i", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("declaration, item, flags, is_whole", [
    ("int a[9]", "a[0:4:2]", ["-g"], False), ("int a[3][3]", "a[1:2][1:n]", ["-g"], False),
    ("int a[3][3]", "a[1:2][1:n]", [], False), ("int a[5][3]", "a[1:2:2][1:2]", ["-g"], False),
    ("int a[5][3]", "a[1:2][0:2:2]", ["-g"], True), ("int a[5][3]", "a[0:2][1:2]", [], True)])
def test_what_stock_clang_has_dropped_is_refused(run, tmp_path, llvm, declaration, item, flags, is_whole):
    (tmp_path / "a.c").write_text(update_of(declaration, f"#pragma omp target update from({item})"))
    run("clang-19", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-L{llvm}", f"-Wl,-rpath,{llvm}", *flags,
        "a.c", cwd=tmp_path)
    errors = run("softdpu", "run", "--", tmp_path / "a.out", status=0 if is_whole else 1).stderr
    assert is_whole or ("strided" in errors and "softdpu cc" in errors and (not flags or "a.c:5:" in errors))


def test_a_pointer_that_clang_22_leaves_out_is_added_or_named(run, tmp_path, require_clang):
    require_clang("22")
    (tmp_path / "a.c").write_text("""struct node { long key; int* values; struct node* next; };
int main(int argc, char** argv) {
    int values[2] = {0};
    struct node last = {1, values}, first = {2, values, &last}, *list = &first;
#pragma omp target map(list->values[0:2])
    list->values[1] = 7;
    if (argc == 1) return values[1];
#pragma omp target map(list->next->values[0:2])
    list->next->values[1] = 8;
}
""")
    run("softdpu", "cc", "a.c", cwd=tmp_path, env={"SOFTDPU_CLANG": "22"})
    run(tmp_path / "a.out", status=7)
    errors = run(tmp_path / "a.out", "deeper", status=1).stderr
    assert "a.c:8:" in errors and "cannot reach 'list->next->values[0:2]'" in errors


@pytest.mark.parametrize("mishap, words", [
    ("overrun", "past the end of the 16 bytes that are mapped for 'values[0:4]'"),
    ("underrun", "before the start of the 16 bytes")])
def test_a_write_outside_a_mapping_is_a_finding(run, compiled, mishap, words):
    errors = run("softdpu", "run", "--check=warn", "--", compiled("mishaps"), mishap).stderr
    assert errors.count("[map-overrun]") == 1 and words in errors and "mishaps.c:" in errors
