# SPDX-License-Identifier: Apache-2.0
"""The suites that run on each transport, again: without privilege or process_vm_readv, and between two machines."""
import re
import shutil
import tempfile
from pathlib import Path

import pytest

SUITES = ["link_test", "dma_test", "comch_test", "comm_channel_test"]


def passed(result):
    assert "SKIPPED" not in result.stdout
    return int(re.search(r"PASSED +\] (\d+) test", result.stdout)[1])


@pytest.mark.parametrize("suite", SUITES)
def test_as_an_ordinary_user_without_process_vm_readv(run, build, suite):
    # That user may have no way into the build folder.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        copy.chmod(0o755)
        shutil.copytree(build / "lib", copy / "lib", symlinks=True)
        (copy / "tests/bin").mkdir(parents=True)
        program = shutil.copy(build / "tests/bin" / suite, copy / "tests/bin")
        assert passed(run(build / "tests/bin/restricted", program, "--gtest_filter=Transports/*",
                          cwd=copy, env={"TMPDIR": "/tmp", "GTEST_FAIL_FAST": "1"}, timeout=120)) >= 3


@pytest.mark.parametrize("transport", ["tcp", "ucx"])
@pytest.mark.parametrize("suite", SUITES)
def test_between_two_machines(run, build, machines, suite, transport):
    settings = {**machines.dpu_env, "SOFTDPU_TEST_DIR": machines.dpu_env["SOFTDPU_DIR"],
                "SOFTDPU_TEST_NODE": machines.address, "SOFTDPU_TEST_PEER_NETNS": machines.host.namespace,
                "GTEST_FAIL_FAST": "1"}
    assert passed(run(*machines.dpu.enter, build / "tests/bin" / suite, f"--gtest_filter=Transports/*/{transport}",
                      env=settings, timeout=120)) >= 1
