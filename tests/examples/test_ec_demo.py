# SPDX-License-Identifier: Apache-2.0
import os
import pty
import random
import resource
import subprocess

import pytest

STRIPE = 10 * 65536


@pytest.mark.parametrize("size", [0, 1, 641, STRIPE, 3 * STRIPE + 1])
def test_any_size_is_recovered_and_the_file_is_untouched(run, tmp_path, size):
    content = random.Random(size).randbytes(size)
    path = tmp_path / "-a %s file"
    path.write_bytes(content)
    done = run("softdpu_ec_demo", "--file", path)
    assert f"{size} bytes" in done.stdout and f"stripes: {-(-size // STRIPE)};" in done.stdout
    assert done.stderr == ""
    assert path.read_bytes() == content


def test_memory_is_bounded(run, tmp_path):
    path = tmp_path / "large"
    with path.open("wb") as file:
        file.truncate(256 << 20)
    done = run("softdpu_ec_demo", "--file", path,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (64 << 20, 64 << 20)))
    assert "stripes: 410;" in done.stdout


def test_a_terminal_gets_a_progress_bar(environment, tmp_path):
    (tmp_path / "f").write_bytes(b"x")
    ours, theirs = pty.openpty()
    subprocess.run(["softdpu_ec_demo", "-f", tmp_path / "f"], env=environment, stderr=theirs, check=True, timeout=60)
    os.close(theirs)
    assert b"####] 100%" in os.read(ours, 4096)


def test_failures_name_their_cause(run, tmp_path):
    assert "No such file" in run("softdpu_ec_demo", "-f", tmp_path / "none", status=1).stderr
    assert "Is a directory" in run("softdpu_ec_demo", "-f", tmp_path, status=1).stderr
    assert "no device" in run("softdpu_ec_demo", env={"SOFTDPU_PROFILE": "bf2"}, status=1).stderr
