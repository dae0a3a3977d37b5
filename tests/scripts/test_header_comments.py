# SPDX-License-Identifier: Apache-2.0
import sys

import pytest

DECLARATIONS = [
    "DOCA_STABLE doca_error_t f(int a);",
    "DOCA_EXPERIMENTAL SOFTDPU_ABSENT doca_error_t\nf(int a);",
    "DOCA_EXPERIMENTAL const struct s* f(\n    int a) __attribute__((pure));",
    "__attribute__((weak)) void f(void);",
    "doca_error_t f(void (*callback)(int));",
    "static inline int f(void) {\n    return g();\n}",
]


@pytest.fixture
def check(run, source, tmp_path):
    """Runs scripts/header_comments.py on a tree with one header."""
    def check_header(text, status):
        (tmp_path / "include/softdpu").mkdir(parents=True, exist_ok=True)
        (tmp_path / "include/softdpu/a.h").write_text(text)
        return run(sys.executable, source / "scripts/header_comments.py", tmp_path, status=status).stdout
    return check_header


def complaint(line):
    return f"include/softdpu/a.h:{line}: f has no /** comment */ directly above it\n"


@pytest.mark.parametrize("declaration", DECLARATIONS)
def test_each_form_of_function_needs_a_comment(check, declaration):
    assert check(f"SOFTDPU_BEGIN_DECLS\n\n{declaration}\n", status=1) == complaint(3)
    assert check(f"/** Does. */\n{declaration}\n/**\n * Does.\n */\n{declaration}\n", status=0) == ""


@pytest.mark.parametrize("above", [
    "/** Too far. */\n", "/* Plain. */", "// Plain.", "/** */", "/**\n *\n */", "int a; /** Trailing. */",
    "/** Another's. */\nint g(void);",
])
def test_other_comments_do_not_count(check, above):
    assert check(f"{above}\nint f(void);\n", status=1) == complaint(above.count("\n") + 2)


def test_only_functions_need_one(check):
    assert check("""
#define F(x) \\
g(x)
/*
call(it)
*/
typedef void(a_t)(int);
typedef int (*b_t)(int);
enum __attribute__((packed)) e { A };
struct s {
    int (*member)(int);
};
""", status=0) == ""


def test_a_folder_without_headers_is_refused(run, source, tmp_path):
    assert "no headers" in run(sys.executable, source / "scripts/header_comments.py", tmp_path, status=2).stderr
