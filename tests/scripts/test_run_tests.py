# SPDX-License-Identifier: Apache-2.0
"""scripts/run_tests.py, on a project of two suites and one test without a list of inputs."""
import json
import os
import sys

import pytest


@pytest.fixture
def run_tests(run, source, tmp_path):
    """Gives the names of the tests that ran. Each fails if its input file is empty."""
    (tmp_path / "CMakePresets.json").write_text(json.dumps({
        "version": 6, "configurePresets": [{"name": "p", "generator": "Ninja", "binaryDir": "build"}],
        "testPresets": [{"name": "p", "configurePreset": "p"}]}))
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(p NONE)
        enable_testing()
        foreach(name a b c)
            add_test(${name} sh -c "echo ${name} >>ran && test -s ../${name}/file")
        endforeach()
        foreach(name a b)
            set_tests_properties(${name} PROPERTIES LABELS suite_${name})
            file(WRITE ${PROJECT_BINARY_DIR}/tests/inputs/suite_${name} "${PROJECT_SOURCE_DIR}/${name}")
        endforeach()
    """)
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text("good")
    run("cmake", "--preset", "p", cwd=tmp_path)

    def names(status=0, env=None):
        (tmp_path / "build/ran").write_text("")
        run(sys.executable, source / "scripts/run_tests.py", "p", "build", cwd=tmp_path, status=status, env=env)
        return "".join(sorted((tmp_path / "build/ran").read_text().split()))
    return names


def test_a_suite_runs_again_after_a_change_to_its_inputs(run_tests, tmp_path):
    assert run_tests() == "abc"
    assert run_tests() == "c"
    os.utime(tmp_path / "a/file", (1, 1))
    assert run_tests() == "ac"
    (tmp_path / "b/new").write_text("")
    assert run_tests() == "bc"
    assert run_tests(env={"SOFTDPU_THREADS": "2"}) == "abc"


def test_a_suite_that_failed_runs_until_it_passes(run_tests, tmp_path):
    (tmp_path / "b/file").write_text("")
    assert run_tests(status=8) == "abc"
    assert run_tests(status=8) == "bc"
    (tmp_path / "b/file").write_text("good")
    assert run_tests() == "bc"
    assert run_tests() == "c"
