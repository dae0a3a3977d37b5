#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Makes man pages and shell completion from what the programs of a build say to --help, so that none goes stale."""
import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PASSED_TO_CLANG = {"cc", "c++"}
SUMMARIES = {"doca_flow_grpc": "Serves DOCA Flow over gRPC."}  # DOCA's argument parser prints none.
FLAG = re.compile(r"(?:^|,) ?(--?[a-zA-Z][\w-]*)")


class Entry(NamedTuple):
    term: str
    text: str

    def flags(self) -> list[str]:
        return FLAG.findall(self.term) if self.term.startswith("-") else []

    def choices(self) -> list[str]:
        """Of a setting, from its last line, as in "SOFTDPU_SIDE: any, host, dpu (default any)"."""
        listed = re.search(r"SOFTDPU_\w+: ((?:[\w-]+, )+[\w-]+)", self.text)
        return [word for word in listed[1].split(", ") if word != "or"] if listed else []


class Command(NamedTuple):
    words: list[str]
    about: str
    usage: str
    sections: dict[str, list[Entry]]
    remarks: str
    subcommands: list[str]

    def entries(self) -> list[Entry]:
        return [entry for entries in self.sections.values() for entry in entries]

    def flags(self) -> list[str]:
        return [flag for entry in self.entries() for flag in entry.flags()]


def parse(words: list[str], help_text: str) -> Command:
    """Reads the help of CLI11, of argparse and of DOCA's argument parser."""
    usage = re.search(r"^[Uu]sage: (.*(?:\n +.*)*)", help_text, re.M)
    assert usage, f"{words} prints no usage"
    sections: dict[str, list[Entry]] = {}
    about: list[str] = []
    remarks: list[str] = []
    subcommands = []
    entries: list[Entry] = []
    for line in help_text.replace(usage[0], "").splitlines():
        if re.fullmatch(r"\w[\w ]*:", line):
            entries = sections.setdefault(line[:-1], [])
        elif entry := re.match(r"(  |    )(\S+(?: \S+)*)\s*(.*)", line):
            entries.append(Entry(entry[2], entry[3]))
            if entry[1] != "  " or entries is sections.get("Subcommands"):
                subcommands.append(entry[2])
        elif line.startswith(" "):
            entries[-1] = Entry(entries[-1].term, f"{entries[-1].text} {line.strip()}".strip())
        elif line:
            (remarks if sections else about).append(line)
    return Command(words, " ".join(about) or SUMMARIES.get(words[0], ""), " ".join(usage[1].split()), sections,
                   " ".join(remarks), subcommands)


def read_commands(folder: Path, words: list[str]) -> Iterator[Command]:
    server = ["SERVER"] if words[0].endswith(".py") and len(words) > 1 else []
    done = subprocess.run([str(folder / words[0]), *server, *words[1:], "--help"], capture_output=True, text=True,
                          timeout=60, check=True, env={"PATH": os.defpath, "COLUMNS": "200"})
    command = parse(words, done.stdout)
    yield command
    for name in command.subcommands:
        if name not in PASSED_TO_CLANG:
            yield from read_commands(folder, [*words, name])


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def man_page(command: Command, commands: list[Command]) -> str:
    name = "-".join(command.words)
    summary = re.split(r"(?<!softdpu)[.:] |\.$", command.about)[0].removeprefix("softdpu: ")
    lines = [f'.TH "{name.upper()}" 1 "" softdpu "softdpu manual"', ".nh", ".SH NAME",
             f"{roff(name)[2:]} \\- {roff(summary)}",
             ".SH SYNOPSIS", roff(command.usage), ".SH DESCRIPTION", roff(f"{command.about} {command.remarks}".strip())]
    for heading, entries in command.sections.items():
        lines.append(f".SH {heading.upper()}")
        for entry in entries:
            lines += [".TP", f"\\fB{roff(entry.term)}\\fR", roff(entry.text)]
    related = [] if name == "softdpu" else [command.words[:-1] or ["softdpu"]]
    related += [other.words for other in commands if other.words[:-1] == command.words]
    others = [f"\\fB{roff('-'.join(words))}\\fR(1)" for words in related]
    lines += [".SH SEE ALSO", ", ".join(others), ".PP", "The manual is in share/doc/softdpu of the installation."]
    return "\n".join(lines) + "\n"


def completion(commands: list[Command]) -> str:
    """For bash, and for zsh after bashcompinit. Where it offers nothing, the shell offers files."""
    program = commands[0].words[0]
    function = "_" + re.sub(r"\W", "_", program)
    paths = " | ".join(f"'{' '.join(command.words)}'" for command in commands)
    words = "".join(f"        '{' '.join(command.words)}') flags='{' '.join(command.flags())}' "
                    f"names='{' '.join(command.subcommands)}' ;;\n" for command in commands)
    choices = {entry.flags()[0]: entry.choices() for command in commands for entry in command.entries()
               if entry.choices()}
    values = "".join(f"        {flag}) names='{' '.join(names)}' ;;\n" for flag, names in choices.items())
    return f"""{function}() {{
    local command='{program}' current=${{COMP_WORDS[COMP_CWORD]}} flags names word
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        [[ $word != -- ]] || return 0
        case "$command $word" in {paths}) command+=" $word" ;; esac
    done
    case $command in
{words}    esac
    case ${{COMP_WORDS[COMP_CWORD-1]}} in
{values}    esac
    [[ $current != -* ]] || names=$flags
    COMPREPLY=($(compgen -W "$names" -- "$current"))
}}
complete -o default -F {function} {program}
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path, help="the bin folder of a build")
    parser.add_argument("share", type=Path, help="gets man/man1 and bash-completion/completions")
    parser.add_argument("programs", nargs="+", help="the names of programs in the bin folder")
    arguments = parser.parse_args()
    files: dict[str, str] = {}
    for program in arguments.programs:
        commands = list(read_commands(arguments.bin, [program]))
        files |= {f"man/man1/{'-'.join(command.words)}.1": man_page(command, commands) for command in commands}
        files[f"bash-completion/completions/{program}"] = completion(commands)
    for name, text in files.items():
        (arguments.share / name).parent.mkdir(parents=True, exist_ok=True)
        (arguments.share / name).write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
