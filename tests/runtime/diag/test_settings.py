# SPDX-License-Identifier: Apache-2.0
"""Settings that are misspelt, bad, or made after the library has loaded."""
import sys

import pytest

PRELUDE = """
import ctypes, os, sys
doca = ctypes.CDLL(sys.argv[1])
def list_devices():
    return doca.doca_devinfo_create_list(ctypes.byref(ctypes.c_void_p()), ctypes.byref(ctypes.c_uint32()))
def make_engine():
    return doca.doca_pe_create(ctypes.byref(ctypes.c_void_p()))
"""


@pytest.fixture
def python(run, build):
    return lambda text, **settings: run(sys.executable, "-c", PRELUDE + text, build / "lib/libdoca_common.so.2",
                                        env={f"SOFTDPU_{name}": value for name, value in settings.items()})


def test_the_library_names_an_unknown_variable_once(python):
    done = python("list_devices(), list_devices()", TRANSPROT="tcp", CLANG="19", TEST_X="", INTERNAL_X="")
    [line] = done.stderr.splitlines()
    assert "'SOFTDPU_TRANSPROT'" in line and "the nearest are SOFTDPU_TRANSPORT" in line


def test_a_run_names_it_once_for_all_its_processes(run, build, tmp_path):
    done = run("softdpu", "run", "--check", "--trace", tmp_path / "trace", "--", "sh", "-c",
               '"$0" 1 1; softdpu run -- "$0" 1 1; SOFTDPU_SEEDS=1 "$0" 1 1', build / "tests/bin/copies",
               env={"SOFTDPU_CHECKS": "abort", "softdpu_side": "dpu"})
    assert sorted(line.split("'")[1] for line in done.stderr.splitlines()) == [
        "SOFTDPU_CHECKS", "SOFTDPU_SEEDS", "softdpu_side"]


def test_a_bad_setting_fails_calls_and_not_the_import(python):
    done = python("print(make_engine(), list_devices()); del os.environ['SOFTDPU_CHECK']; print(list_devices())",
                  CHECK="yes")
    assert done.stdout.split() == ["6", "6", "0"]
    assert any("[doca_pe_create]" in line and "SOFTDPU_CHECK" in line for line in done.stderr.splitlines())


def test_faults_follow_the_environment(python):
    done = python("""
for fault in "doca_pe_create:error=INVALID_VALUE", "", "nonsense":
    os.environ["SOFTDPU_FAULT"] = fault
    print(list_devices(), make_engine())
""")
    assert done.stdout.splitlines() == ["0 6", "0 0", "6 0"]


def test_a_late_change_that_cannot_apply_is_named(python):
    done = python("os.environ['SOFTDPU_CHECK'] = 'abort'; list_devices(), list_devices()")
    assert done.stderr.count("SOFTDPU_CHECK has changed") == 1
