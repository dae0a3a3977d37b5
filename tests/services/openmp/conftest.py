# SPDX-License-Identifier: Apache-2.0
import os
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def environment(environment, source):
    return {**environment, "PATH": f"{environment['PATH']}:{source / '.deps/clang-22/usr/bin'}"}


@pytest.fixture(scope="session")
def compiled(build, source, tmp_path_factory):
    path = f"{os.environ['PATH']}:{source / '.deps/clang-22/usr/bin'}"
    folder = tmp_path_factory.mktemp("programs")

    def compile_once(name, *flags, clang="clang-19"):
        program = folder / "_".join([name, clang, *flags])
        file, = PROGRAMS.glob(f"{name}.*")
        if not program.exists():
            subprocess.run([build / "bin/softdpu", "cc" if file.suffix == ".c" else "c++", *flags, "-O1", file, "-o",
                            program], env={**os.environ, "SOFTDPU_CLANG": clang, "PATH": path}, check=True, timeout=120)
        return program
    return compile_once


@pytest.fixture(scope="session")
def llvm(source):
    """The folder of LLVM 19's own runtime, whose device is in the program's process."""
    return source / ".deps/libomp-19/usr/lib/llvm-19/lib"


@pytest.fixture
def remote(start, machines):
    service = start(*machines.dpu.enter, "softdpu", "omp-service", env=machines.dpu_env)
    assert "serving" in service.line()
    return service
