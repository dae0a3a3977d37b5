#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Runs erasure coding, Comch, DMA, RDMA, UROM and Flow together on one node, on each transport in turn. At random,
peers are killed or suspended, and fork, exec or exit. The processes that last must see no wrong byte, never stall, and
keep flat counts of memory and descriptors."""
import argparse
import contextlib
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

STALL_SECONDS = 60
# What allocators may still gain after the first quarter of a run, in KiB. A shorter run than this proves nothing flat.
MEMORY_SLACK = 1024
LEAST_SECONDS = 120
REST_SAMPLES = 100
TRANSPORTS = ["shm", "tcp", "ucx"]
# The letters of tests/soak/orders.cpp. With a capital, the process or its child cleans up before it exits.
ORDERS = {"fork": "fF", "exec": "e", "exit": "xX"}


class Member:
    """A process that prints how many rounds it has done, if `reports`, and reads ORDERS, if `obeys`."""

    def __init__(self, name: str, command: list[str | Path], folder: Path, reports: bool, obeys: bool) -> None:
        self.name, self.command, self.folder, self.reports, self.obeys = name, command, folder, reports, obeys
        self.rounds = 0
        self.samples: list[tuple[int, int]] = []
        self.at_rest: list[tuple[int, int]] = []
        self.start()

    def start(self) -> None:
        with (self.folder / self.name).open("w") as log:
            self.process = subprocess.Popen(self.command, stderr=log, bufsize=0,
                                            stdin=subprocess.PIPE if self.obeys else subprocess.DEVNULL,
                                            stdout=subprocess.PIPE if self.reports else subprocess.DEVNULL)
        if self.process.stdout:
            os.set_blocking(self.process.stdout.fileno(), False)
        self.heard = time.monotonic()
        self.leaving = False
        self.resumes_at: float | None = None

    def kill(self) -> None:
        self.process.kill()
        self.process.wait(STALL_SECONDS)
        for pipe in self.process.stdin, self.process.stdout:
            if pipe:
                pipe.close()

    def restart(self) -> None:
        self.kill()
        self.start()

    def suspend(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGSTOP)
        self.resumes_at = time.monotonic() + seconds

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.resumes_at = None

    def order(self, deed: str, chance: random.Random) -> None:
        assert self.process.stdin
        self.leaving |= deed == "exit"
        with contextlib.suppress(BrokenPipeError):  # `check` judges its end.
            self.process.stdin.write(chance.choice(ORDERS[deed]).encode())

    def give_up(self, problem: str) -> None:
        sys.exit(f"on {os.environ['SOFTDPU_TRANSPORT']}, {self.name} {problem}:\n"
                 f"{(self.folder / self.name).read_text()[-2000:]}")

    def check(self) -> None:
        if self.resumes_at is not None and time.monotonic() > self.resumes_at:
            self.resume()
        status = self.process.poll()
        if self.process.stdout and (lines := self.process.stdout.read()):
            if not all(word.isdigit() for word in lines.split()):
                self.give_up(f"said {lines.decode(errors='replace')}")
            self.rounds += sum(map(int, lines.split()))
            self.heard = time.monotonic()
        if self.leaving and status == 0:
            self.restart()
        elif status is not None:
            self.give_up(f"ended with status {status}")
        elif self.reports and time.monotonic() - self.heard > STALL_SECONDS:
            self.give_up("stalls")

    def sample(self) -> None:
        proc = Path("/proc", str(self.process.pid))
        resident = int((proc / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024
        self.samples.append((resident, len(os.listdir(proc / "fd"))))

    def floor(self, quarter: int) -> tuple[int, int]:
        """The least memory and descriptors in a quarter of the run: a leak raises them, and work in hand does not."""
        part = self.samples[len(self.samples) * quarter // 4:len(self.samples) * (quarter + 1) // 4]
        return min(memory for memory, _ in part), min(descriptors for _, descriptors in part)


def kill_a_worker(daemon: Member, chance: random.Random) -> None:
    try:
        workers = [int(pid) for path in Path(f"/proc/{daemon.process.pid}/task").glob("*/children")
                   for pid in path.read_text().split()]
        if workers:
            os.kill(chance.choice(workers), signal.SIGKILL)
    except (FileNotFoundError, ProcessLookupError):
        pass


def disturb(survivors: list[Member], victims: list[Member], daemon: Member, chance: random.Random) -> str:
    deed = chance.choice(["kill", "kill", "suspend", "fork", "exec", "exit"])
    if deed == "suspend":
        chance.choice(survivors + victims).suspend(chance.uniform(0, 3 if chance.random() < 0.05 else 0.1))
    elif deed in ORDERS:
        able = [member for member in (survivors + victims if deed == "fork" else victims) if member.obeys]
        chance.choice(able).order(deed, chance)
    elif victim := chance.choice([*victims, None]):
        victim.restart()
    else:
        kill_a_worker(daemon, chance)
    return deed


def await_rounds(members: list[Member]) -> None:
    """Until each has done more work, and has obeyed its order to exit."""
    before = [member.rounds for member in members]
    while any(member.reports and (member.rounds == rounds or member.leaving)
              for member, rounds in zip(members, before)):
        time.sleep(0.05)
        for member in members:
            member.check()


def has_grown(before: tuple[int, int], after: tuple[int, int]) -> bool:
    return after[0] > before[0] + MEMORY_SLACK or after[1] > before[1]


def rest(survivors: list[Member], victims: list[Member]) -> None:
    """Samples the survivors without peers. Under load, such a moment may not come by itself in a whole quarter."""
    for member in victims:
        member.kill()
    for member in survivors:
        member.resume()
    for _ in range(REST_SAMPLES):
        time.sleep(0.01)
        for member in survivors:
            member.check()
            member.sample()
    for member in survivors:
        memory, descriptors = zip(*member.samples[-REST_SAMPLES:])
        member.at_rest.append((statistics.median_low(memory), statistics.median_low(descriptors)))
    for member in victims:
        member.start()


def soak(build: Path, folder: Path, seconds: float, chance: random.Random, members: list[Member]) -> bool:
    def start(name: str, *command: str | Path, reports: bool = True, obeys: bool = False) -> Member:
        members.append(Member(name, list(command), folder, reports, obeys))
        return members[-1]

    def peer(name: str, *arguments: str) -> Member:
        return start(name, load, *arguments, obeys=True)
    load = build / "tests/bin/soak"
    daemon = start("UROM daemon", build / "bin/doca_urom_daemon", "-l", "30", reports=False)
    survivors = [peer("DPU", "dpu", "lasting"), peer("host", "host", "mortal"),
                 peer("RDMA server", "rdma-server", "1"), peer("RDMA client", "rdma-client", "2"),
                 daemon, start("UROM host", load, "urom"), start("Flow", load, "flow")]
    await_rounds(survivors[-1:])  # Its tracer must find it.
    victims = [peer("first mortal host", "host", "lasting"), peer("second mortal host", "host", "lasting"),
               peer("mortal DPU", "dpu", "mortal"), peer("mortal RDMA server", "rdma-server", "2"),
               peer("mortal RDMA client", "rdma-client", "1"), start("mortal UROM host", load, "urom"),
               start("Flow's tracer", build / "bin/softdpu", "flow", "trace", reports=False)]
    deeds: Counter[str] = Counter()
    end = time.monotonic() + seconds
    rests = [end - seconds / 8, end - seconds * 5 / 8]  # In the middle of the last quarter, and of the second.
    while time.monotonic() < end:
        if rests and time.monotonic() > rests[-1]:
            rests.pop()
            rest(survivors, victims)
        time.sleep(0.01)
        for member in members:
            member.check()
        for member in survivors:
            member.sample()
        if chance.random() < 0.15:
            deeds[disturb(survivors, victims, daemon, chance)] += 1
    for member in members:
        member.resume()
    await_rounds(members)

    tally = ", ".join(f"{count} {deed}s" for deed, count in sorted(deeds.items()))
    print(f"{os.environ['SOFTDPU_TRANSPORT']} for {seconds:.0f} s, {tally}: no wrong byte, no stall.")
    print("From the second quarter to the last" +
          (":" if seconds >= LEAST_SECONDS else f" (growth is judged from {LEAST_SECONDS} s on):"))
    flat = True
    for member in survivors:
        (memory, descriptors), (last_memory, last_descriptors) = member.floor(1), member.floor(3)
        # A leak raises both. The floor alone also moves with whether a sample fell between two contexts.
        grows = seconds >= LEAST_SECONDS and has_grown(member.floor(1), member.floor(3)) and has_grown(*member.at_rest)
        flat &= not grows
        print(f"{member.name:12} {member.rounds or '':>9} {'rounds' if member.reports else '':6} "
              f"{memory:6} -> {last_memory:6} KiB {descriptors:3} -> {last_descriptors:3} descriptors",
              "GROWS" if grows else "")
    return flat


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with the tests, such as build/test")
    parser.add_argument("--seconds", type=int, default=600, help="in all; SOFTDPU_TRANSPORT picks one transport")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chosen = os.environ.get("SOFTDPU_TRANSPORT")
    transports = [chosen] if chosen else TRANSPORTS
    chance = random.Random(arguments.seed)
    flat = True
    for transport in transports:
        members: list[Member] = []
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(SOFTDPU_DIR=f"{folder}/node", SOFTDPU_TRANSPORT=transport)
            try:
                flat &= soak(arguments.build.resolve(), Path(folder), max(arguments.seconds / len(transports), 2),
                             chance, members)
            finally:
                for member in reversed(members):
                    member.kill()
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main())
