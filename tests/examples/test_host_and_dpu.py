# SPDX-License-Identifier: Apache-2.0
import pytest

VERDICT = '"HELLO FROM THE HOST. ..."; 6391321 letters changed, and every byte is right'


@pytest.mark.parametrize("transport", ["shm", "tcp", "ucx"])
def test_the_dpu_changes_the_hosts_memory(run, source, tmp_path, transport):
    done = run(source / "examples/host_and_dpu/run.sh", env={"SOFTDPU_TRANSPORT": transport, "TMPDIR": str(tmp_path)})
    assert VERDICT in done.stdout and "8388608 bytes by DMA" in done.stdout
    assert done.stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_it_builds_as_the_manual_says(run, source, tmp_path):
    script = 'cc "$1"/{common,host}.c -o softdpu_host_demo $(pkg-config --cflags --libs doca-comch);' \
             'cc "$1"/{common,dpu,worker}.c -o softdpu_dpu_demo $(pkg-config --cflags --libs doca-comch doca-dma);' \
             '"$1"/run.sh'
    done = run("softdpu", "run", "--", "bash", "-ec", f'PATH=$PWD:$PATH; {script}', "bash",
               source / "examples/host_and_dpu", cwd=tmp_path)
    assert VERDICT in done.stdout


def test_failures_name_their_cause(run, source):
    assert "connecting to the DPU's half" in run("softdpu_host_demo", status=1).stderr
    assert "open_device" in run("softdpu_dpu_demo", "99:00.0", status=1).stderr
    assert "Usage" in run("softdpu_dpu_demo", "--help", status=2).stderr
    assert "represent" in run(source / "examples/host_and_dpu/run.sh", env={"SOFTDPU_PROFILE": "cx7"}, status=1).stderr
