#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Runs a Flow program once for each use case of a vector file, and checks what comes out of it byte for byte."""
import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import packets
import vector_file
from pcap_port import PcapPort


class Run:
    """The program, its ports and its log. A stage lasts from one ready line to the next, or to the program's end."""

    def __init__(self, options, case, port_count, folder):
        self.options, self.case = options, case
        self.ports = [PcapPort(folder, number) for number in range(port_count)]
        self.frames = Counter()
        self.log_path = folder / "log"
        self.deadline = time.monotonic() + options.timeout
        environment = {**os.environ, "SOFTDPU_PORTS": ",".join(port.setting() for port in self.ports)}
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen([*options.command, *case.arguments], env=environment,
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def close(self):
        self.process.kill()
        self.process.wait()
        for port in self.ports:
            port.close()

    def log(self):
        return self.log_path.read_text(errors="replace")

    def ready_offsets(self):
        return [match.start() for match in self.options.ready.finditer(self.log())]

    def wait(self, condition):
        """Whether the condition came true before the program ended or its time ran out."""
        while True:
            over = self.process.poll() is not None or time.monotonic() > self.deadline
            if condition():
                return True
            if over:
                return False
            time.sleep(0.02)

    def problems_so_far(self, index):
        self.frames.update((number, frame) for number, port in enumerate(self.ports) for frame in port.take())
        stage = self.case.stages[index]
        start = self.ready_offsets()[index] if index > 0 else 0
        end = self.ready_offsets()[index + 1:len(self.case.stages)]
        text = self.log()[start:end[0] if end else None]
        return [f"{stage.name}: {problem}"
                for problem in (*frame_problems(stage.frames, self.frames), *text_problems(stage, text))]

    def finish(self, index):
        if self.options.interrupt:
            self.wait(lambda: not self.problems_so_far(index))
            time.sleep(0.2)  # For a packet too many.
            self.process.send_signal(signal.SIGINT)
            self.deadline = max(self.deadline, time.monotonic() + 10)
        if not self.wait(lambda: self.process.poll() is not None):
            yield "the program did not end in time"
        elif self.process.returncode != 0:
            yield f"the program ended with status {self.process.returncode}"

    def problems(self):
        for index, stage in enumerate(self.case.stages):
            ready = self.wait(lambda: len(self.ready_offsets()) > index)
            if index > 0:
                yield from self.problems_so_far(index - 1)
                self.frames.clear()
            if not ready:
                yield f"{stage.name}: the program did not log a line that matches {self.options.ready.pattern!r}"
                return
            try:
                for number, frame in stage.send:
                    self.ports[number].send(frame, self.deadline)
            except TimeoutError as error:
                yield f"{stage.name}: {error}"
                return
        yield from self.finish(index)
        yield from self.problems_so_far(index)


def frame_problems(expected, got):
    if expected is None:
        return
    extra = list((got - expected).elements())
    for port, frame in (expected - got).elements():
        yield f"port {port} did not send {packets.describe(frame)}"
        others = [other for number, other in extra if number == port]
        if others:
            nearest = max(others, key=lambda other: len(os.path.commonprefix([frame[::-1], other[::-1]])))
            yield f"  the nearest {packets.difference(frame, nearest)}"
    for port, frame in extra:
        yield f"port {port} sent an unexpected packet of {packets.describe(frame)}"


def text_problems(stage, text):
    for expected, times in stage.texts.items():
        # "total: 2" is not found in "total: 20".
        edges = [r"(?<!\d)" * expected[:1].isdigit(), r"(?!\d)" * expected[-1:].isdigit()]
        found = len(re.findall(re.escape(expected).join(edges), text))
        if found < times:
            yield f"the log has {expected!r} {found} times, not {times}"
    for pattern in stage.patterns:
        if not pattern.search(text):
            yield f"nothing in the log matches {pattern.pattern!r}"


def run_case(options, case, port_count):
    with tempfile.TemporaryDirectory(prefix="softdpu-vectors-") as folder:
        run = Run(options, case, port_count, Path(folder))
        try:
            problems = list(run.problems())
        finally:
            run.close()
        print("FAIL" if problems else "PASS", case.name)
        for problem in problems:
            print(" ", problem)
        if problems or options.verbose:
            print("".join(f"  | {line}\n" for line in run.log().splitlines()), end="")
        return not problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ready", type=re.compile, default=r"Wait.*packets to arrive", metavar="REGEX",
                        help="the log line that begins a stage (default: %(default)s)")
    parser.add_argument("--interrupt", action="store_true", help="send SIGINT once the last stage's checks hold")
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for each use case")
    parser.add_argument("--verbose", action="store_true", help="show the program's log after a pass too")
    parser.add_argument("vectors", help="the YAML file")
    parser.add_argument("program")
    # Split by hand, since argparse would swallow the "--" that a DPDK program needs.
    words = sys.argv[1:]
    end = words.index("--") + 2 if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    options.command = [options.program, *words[end:]]
    try:
        port_count, cases = vector_file.read(options.vectors)
    except ValueError as error:
        parser.exit(2, f"{options.vectors}: {error}\n")
    try:
        return 0 if all([run_case(options, case, port_count) for case in cases]) else 1
    except OSError as error:
        parser.exit(2, f"cannot run {options.program}: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
