# SPDX-License-Identifier: Apache-2.0
"""SOFTDPU_FAULT and SOFTDPU_SEED."""
import re
import time

import pytest


@pytest.fixture
def copies(run, build):
    """Gives the words of each line that copies.c prints."""
    def run_copies(*arguments, status=0, **settings):
        env = {f"SOFTDPU_{name.upper()}": str(value) for name, value in {"check": "abort", **settings}.items()}
        done = run(build / "tests/bin/copies", *arguments, env=env, status=status)
        return [line.split() for line in done.stdout.splitlines()]
    return run_copies


def outcomes(lines):
    return [" ".join(words[1:4]) for words in lines]


@pytest.mark.parametrize("threads", [0, 2])
@pytest.mark.parametrize("mode", ["", "sleep"])
def test_an_error_arrives_in_the_callback_and_has_the_effects_of_a_real_one(copies, mode, threads):
    assert outcomes(copies(1, 3, mode, fault="dma.memcpy:error=DRIVER:nth=2", threads=threads)) == [
        "1 DOCA_SUCCESS copied", "2 DOCA_ERROR_DRIVER untouched", "3 DOCA_ERROR_IO_FAILED untouched", "DOCA_SUCCESS"]


def test_which_passes_are_struck(copies):
    def refusals(when, **settings):
        return [int(words[1]) for words in copies(20, 10, fault=f"dma.*:error=AGAIN:{when}", **settings)
                if words[0] == "again"]
    assert refusals("nth=4") == [4]
    assert refusals("from=3:times=2") == [3, 3]
    assert refusals("p=0") == []
    assert 25 < len(refusals("p=0.2")) < 80
    assert refusals("p=0.2") == refusals("p=0.2") != refusals("p=0.2", seed=5)


def test_a_fault_that_never_strikes_says_so(run, build):
    settings = {"SOFTDPU_FAULT": "task:delay=1us,dma.*:error=EMPTY:nth=4"}
    errors = run(build / "tests/bin/copies", 1, 3, env=settings).stderr
    assert re.findall(r"'(.*)' never struck.* (\d+) passes", errors) == [("dma.*:error=EMPTY:nth=4", "3")]


def test_spellings(copies):
    plain = copies(1, 2, fault="dma.memcpy:error=DRIVER:nth=2")
    assert copies(1, 2, fault="\ufeff\r\n ec.*:delay=1s,\r\n\r\nTASK : Nth = 2 : Error=doca_error_driver\r\n") == plain


@pytest.mark.parametrize("mode", ["", "sleep"])
def test_a_delay_keeps_the_order(copies, mode):
    began = time.monotonic()
    lines = copies(2, 2, mode, fault="dma.*:delay=100ms:from=1:times=3")
    assert time.monotonic() - began >= 0.2
    assert outcomes(lines) == ["1 DOCA_SUCCESS copied", "2 DOCA_SUCCESS copied"] * 2


def test_a_lost_device_fails_its_tasks_and_does_not_start_again(copies):
    lines = outcomes(copies(5, 2, "sleep", fault="device:lost:nth=4"))
    assert lines[:2] == ["1 DOCA_SUCCESS copied", "2 DOCA_SUCCESS copied"]
    assert lines[2:] == ["1 DOCA_ERROR_DEVICE_FATAL_ERROR untouched", "2 DOCA_ERROR_DEVICE_FATAL_ERROR untouched",
                         "DOCA_ERROR_DEVICE_FATAL_ERROR"]


@pytest.mark.parametrize("group", ["alloc", "start"])
def test_each_allocation_and_start_can_fail(run, build, group):
    failed = []
    for nth in range(1, 9 if group == "alloc" else 5):
        errors = run(build / "tests/bin/copies", 1, 1, env={"SOFTDPU_FAULT": f"{group}:error=NO_MEMORY:nth={nth}"},
                     status=1).stderr
        failed += re.findall(r"\[(\w+)\] injected .*\n.*: DOCA_ERROR_NO_MEMORY", errors)
    assert failed == {
        "alloc": ["doca_devinfo_create_list", "doca_pe_create", "doca_mmap_create", "doca_buf_inventory_create",
                  "doca_dma_create", "doca_buf_inventory_buf_get_by_args", "doca_buf_inventory_buf_get_by_args",
                  "doca_dma_task_memcpy_alloc_init"],
        "start": ["doca_dev_open", "doca_mmap_start", "doca_buf_inventory_start", "doca_ctx_start"]}[group]


@pytest.mark.parametrize("transport", ["shm", "tcp", "ucx"])
@pytest.mark.parametrize("fault", ["link:drop:nth=2", "comch.send:error=DRIVER"])
def test_a_pair_of_programs_hears_of_a_fault(run, source, fault, transport):
    done = run("softdpu", "run", "--transport", transport, "--fault", fault, "--",
               source / "examples/host_and_dpu/run.sh", status=1)
    assert f"injected '{fault}'" in done.stderr and "every byte is right" not in done.stdout


def test_the_list_has_every_task_type_allocation_and_start(run, source):
    rows = [line.split() for line in run("softdpu", "run", "--list-faults").stdout.splitlines()[1:]]
    groups = {row[0]: row[1] for row in rows}
    code = "".join(path.read_text() for path in (source / "src").rglob("*.[ch]pp"))
    kinds = set(re.findall(r'kKind\b[^;"]*"([\w.]+)"', code))
    rdma = (source / "src/libs/rdma/work_request.hpp").read_text()
    kinds |= {"rdma." + name for name in re.findall(r"^ +X\((\w+), k\w+\)", rdma, re.M)}
    assert {name for name in groups if groups[name] == "task"} == kinds
    headers = "".join(path.read_text() for path in (source / "include").glob("doca_*.h"))
    calls = set(re.findall(r"doca_error_t\s+(doca_(?!argp|log)\w+_(?:create|alloc|alloc_init|allocate_init|start))\(",
                           headers))
    assert len(calls) > 60 and calls <= groups.keys()
    assert {"link", "device"} <= groups.keys()


@pytest.mark.parametrize("variable, value, words", [
    ("FAULT", "ec.craete:error=DRIVER", "the nearest are ec.create"),
    ("FAULT", "ec.create:error=DRIVR", "the nearest are DRIVER"),
    ("FAULT", "ec.create:error=IN_PROGRESS", "can be injected"),
    ("FAULT", "ec.create:eror=DRIVER", "the nearest are error"),
    ("FAULT", "ec.create", "the actions of ec.create are error, delay"),
    ("FAULT", "link:error=DRIVER", "the actions of link are drop, delay"),
    ("FAULT", "dma.*:delay=5", "ns, us, ms or s"),
    ("FAULT", "dma.*:delay=nans", "ns, us, ms or s"),
    ("FAULT", "dma.*:delay=1s:p=2", "from 0 to 1"),
    ("FAULT", "dma.*:delay=1s:nth=0", "from 1 on"),
    ("FAULT", "dma.*:delay=1s:nth=1:p=1", "names one pass"),
    ("FAULT", "dma.*:delay=1s:delay=2s", "comes twice"),
    ("FAULT", ":", "POINT:ACTION"),
    ("FAULT", "link:drop:from=2,times=2", "colons between all its parts"),
    ("FAULT", "link:drop," * 65, "the limit is 64"),
    ("CHECK", "yes", "off, warn, abort"),
    ("CHECK_IGNORE", "stale-handel", "the nearest are stale-handle"),
    ("SEED", "-1", "a whole number"),
    ("TRACE", "/nonexistent/trace", "cannot be written"),
    ("TRACE", "/dev/full", "cannot be written"),
    ("CHECK_JSON", "/", "cannot be written"),
])
def test_a_bad_setting_fails_the_first_call(run, build, variable, value, words):
    done = run(build / "tests/bin/copies", 1, 1, env={f"SOFTDPU_{variable}": value}, status=1)
    assert words in done.stderr and done.stdout == ""
    flag = "--" + variable.lower().replace("_", "-")
    assert words in run("softdpu", "run", f"{flag}={value}", "--", "echo", status=2).stderr


@pytest.mark.parametrize("mode", ["", "sleep", "batch", "ordered"])
def test_a_seed_is_one_run_in_which_every_task_ends_well(copies, mode):
    runs = [copies(5, 15, mode, seed=seed) for seed in range(8)]
    for seed, lines in enumerate(runs):
        assert sorted(outcomes(lines)) == sorted(f"{block} DOCA_SUCCESS copied" for block in [*range(1, 16)] * 5)
        assert copies(5, 15, mode, seed=seed) == lines
    assert len({str(lines) for lines in runs}) == len(runs)
    assert len({str(outcomes(lines)) for lines in runs}) == (1 if mode in ("batch", "ordered") else len(runs))


def test_repeat_prints_the_first_seed_that_fails(run, build):
    program = build / "tests/bin/assumed_order"
    run(program)
    errors = run("softdpu", "run", "--repeat", 100, "--", program, status=1).stderr
    seed = int(re.search(r"seed (\d+) fails", errors)[1])
    run("softdpu", "run", "--seed", seed, "--", program, status=1)
    for earlier in range(1, seed):
        run("softdpu", "run", "--seed", earlier, "--", program)
    done = run("softdpu", "run", "--repeat", 3, "--seed", 7, "--", "sh", "-c", "echo $SOFTDPU_SEED")
    assert (done.stdout, done.stderr) == ("7\n8\n9\n", "softdpu: seeds 7 to 9 pass\n")


def test_repeat_ends_a_run_that_hangs(run):
    done = run("softdpu", "run", "--repeat", 3, "--timeout", 1, "--", "sh", "-c", "sleep 100; :", status=124,
               timeout=50)
    assert "seed 1 fails: the program had not ended" in done.stderr
    assert "cannot run" in run("softdpu", "run", "--repeat", 3, "--", "/nonexistent", status=127).stderr


def test_the_manuals_example_loses_its_data(run, build):
    program = build / "tests/bin/ignored_error"
    assert run(program).stdout == "saved 'the ledger'\n"
    assert run("softdpu", "run", "--fault", "dma.memcpy:error=DRIVER:nth=1", "--", program).stdout == "saved ''\n"
