# SPDX-License-Identifier: Apache-2.0
def rows(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_lists(run):
    assert rows(run("doca_caps", "--list-devs", env={"SOFTDPU_SIDE": "host"}))[:2] == [
        ["PCI:", "0000:b1:00.0"], ["ibdev_name", "mlx5_0"]]
    assert ["representor-PCI:", "0000:b1:00.1"] in rows(run("doca_caps", "--list-rep-devs", "-p", "03:00.1"))
    assert ["ec", "installed"] in rows(run("doca_caps", "--list-libs"))


def test_capabilities_follow_the_profile(run, tmp_path):
    command = ["doca_caps", "-p", "b1:00.0", "-b", "ec"]
    assert rows(run(*command))[:3] == [["PCI:", "0000:b1:00.0"], ["ec"], ["task_create", "supported"]]
    assert {row[1] for row in rows(run(*command, env={"SOFTDPU_PROFILE": "cx7"}))[2:]} == {"unsupported"}
    (tmp_path / "p.json").write_text('{"ec": {"max_block_size": 4096}}')
    assert ["max_block_size", "4096"] in rows(run(*command, env={"SOFTDPU_PROFILE": str(tmp_path / "p.json")}))


def test_mistakes_list_what_exists(run):
    assert "0000:03:00.1" in run("doca_caps", "-p", "03:00.7", status=1).stderr
    assert "not a PCI address" in run("doca_caps", "-p", "three", status=2).stderr
    assert "common, ec" in run("doca_caps", "-b", "gpu", status=2).stderr
