# SPDX-License-Identifier: Apache-2.0
"""Reads a vector file, in the YAML form of NVIDIA's Flow samples. docs/using/flow-dpdk.md describes it."""
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field

import yaml

import packets


@dataclass
class Stage:
    name: str
    send: list = field(default_factory=list)  # Of (port, frame).
    frames: Counter = None  # Of (port, frame). None if the stage does not check packets.
    texts: Counter = field(default_factory=Counter)
    patterns: list = field(default_factory=list)


@dataclass
class Case:
    name: str
    arguments: list
    stages: list


def frames_of(groups, key, ports):
    for group in groups or []:
        if group[key] not in range(ports):
            raise ValueError(f"{key} is {group[key]!r}, and there are {ports} ports")
        yield from ((group[key], frame) for text in group["packets"] or [] for frame in packets.build(text))


def read_stage(document, ports):
    stage = Stage(document["name"], list(frames_of(document.get("packets_to_send"), "receiving_port", ports)))
    for check in document.get("validation") or []:
        if check["type"] == "packet":
            expected = Counter(frames_of(check["expected_packets"], "forwarding_port", ports))
            stage.frames = (stage.frames or Counter()) + expected
        elif check["type"] == "dump":
            stage.texts.update(map(str, check["expected_text"]))
        elif check["type"] == "pattern":
            stage.patterns += map(re.compile, check["expected_pattern"])
        else:
            raise ValueError(f"the validation type {check['type']!r} is not packet, dump or pattern")
    return stage


def read_case(document, ports):
    stages = [read_stage(stage, ports) for stage in document["stages"]]
    if not any(stage.frames is not None or stage.texts or stage.patterns for stage in stages):
        raise ValueError(f"the use case {document['name']!r} checks nothing")
    return Case(document["name"], shlex.split(document.get("args") or ""), stages)


def read(path):
    """The number of ports and the use cases. Raises ValueError."""
    try:
        with open(path, encoding="utf-8") as file:
            document = yaml.safe_load(file)
        ports = int(document.get("number_of_ports") or len(document["ports_description"]))
        cases = [read_case(case, ports) for case in document["use_cases"]]
    except KeyError as error:
        raise ValueError(f"the key {error} is missing") from error
    except (OSError, TypeError, AttributeError, re.error, yaml.YAMLError) as error:
        raise ValueError(str(error)) from error
    if not cases:
        raise ValueError("it has no use case")
    return ports, cases
