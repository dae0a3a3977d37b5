# SPDX-License-Identifier: Apache-2.0
"""The suites that run on each transport, again: without privilege or process_vm_readv, and between two machines."""
import re
import shutil
import tempfile
from pathlib import Path

import pytest

SUITES = ["link_test", "dma_test", "comch_test", "comm_channel_test", "rdma_test"]


def run_each_case(run, wrapper, program, transport, **options):
    """Each gets a process of its own, since UCX does not work in the fork of a process that has used it."""
    listing = run(program, "--gtest_list_tests", f"--gtest_filter=Transports/*/{transport}").stdout
    cases = [suite + case for suite, lines in re.findall(r"^(Transports/\S+)\n((?: .*\n)+)", listing, re.M)
             for case in re.findall(r"^ +(\S+)", lines, re.M)]
    assert cases
    for case in cases:
        assert "[  PASSED  ] 1 test" in run(*wrapper, program, f"--gtest_filter={case}", **options).stdout


@pytest.mark.parametrize("suite", SUITES)
def test_as_an_ordinary_user_without_process_vm_readv(run, build, suite):
    # That user may have no way into the build folder.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        copy.chmod(0o755)
        shutil.copytree(build / "lib", copy / "lib", symlinks=True)
        (copy / "tests/bin").mkdir(parents=True)
        program = shutil.copy(build / "tests/bin" / suite, copy / "tests/bin")
        run_each_case(run, [build / "tests/bin/restricted"], program, "*", cwd=copy, env={"TMPDIR": "/tmp"})


@pytest.mark.parametrize("transport", ["tcp", "ucx"])
@pytest.mark.parametrize("suite", SUITES)
def test_between_two_machines(run, build, machines, suite, transport):
    settings = {**machines.dpu_env, "SOFTDPU_TEST_DIR": machines.dpu_env["SOFTDPU_DIR"],
                "SOFTDPU_TEST_NODE": machines.address, "SOFTDPU_TEST_PEER_NETNS": machines.host.namespace}
    run_each_case(run, machines.dpu.enter, build / "tests/bin" / suite, transport, env=settings)
