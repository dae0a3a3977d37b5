# SPDX-License-Identifier: Apache-2.0
import json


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


def test_urom_is_listed_where_the_card_has_it(run):
    assert ["urom", "installed"] in rows(run("doca_caps", "--list-libs"))
    command = ["doca_caps", "-p", "b1:00.0", "-b", "urom"]
    assert ["service", "supported"] in rows(run(*command))
    assert ["service", "unsupported"] in rows(run(*command, env={"SOFTDPU_PROFILE": "cx8"}))


def test_json_has_the_same_facts_with_their_types(run):
    def report(*flags, **options):
        return json.loads(run("doca_caps", "--json", *flags, **options).stdout)
    assert report("-p", "b1:00.0", "-b", "urom") == {"devices": [{"pci_addr": "0000:b1:00.0", "capabilities": {
        "urom": {"service": True, "max_msg_size": 65536, "max_inflight_tasks": 65536}}}]}
    assert report(env={"SOFTDPU_PROFILE": "cx7"})["devices"][0]["capabilities"]["ec"]["max_block_size"] is None
    device = report("--list-devs", "--list-rep-devs", "-p", "03:00.1")["devices"][0]
    assert (device["iface_name"], device["representors"][0]["iface_name"]) == ("p1", "pf1hpf")
    assert report("--list-libs", "--list-loggers", "-b", "dma") == {"libraries": {"dma": True}, "loggers": ["softdpu"]}
    assert report("-p", "03:00.7", status=1) == {"devices": []}


def test_mistakes_list_what_exists(run):
    assert "0000:03:00.1" in run("doca_caps", "-p", "03:00.7", status=1).stderr
    assert "not a PCI address" in run("doca_caps", "-p", "three", status=2).stderr
    assert "common, ec" in run("doca_caps", "-b", "gpu", status=2).stderr
