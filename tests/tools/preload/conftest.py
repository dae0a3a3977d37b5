# SPDX-License-Identifier: Apache-2.0
"""A stand-in for NVIDIA's SDK: libraries with its sonames and version nodes, whose functions all fail."""
import pytest


class StandIn:
    def __init__(self, run, folder):
        self.run, self.folder, self.names = run, folder, []
        folder.mkdir()

    def library(self, name, **nodes):
        """`nodes` gives the functions under each version node."""
        stem = self.folder / name
        stem.with_suffix(".c").write_text("".join(
            f"long {function}(void) {{ return 21; }}\n" for functions in nodes.values() for function in functions))
        stem.with_suffix(".map").write_text("".join(
            f"{node} {{ global: {'; '.join(functions)}; }};\n" for node, functions in nodes.items()))
        self.run("cc", "-shared", "-fPIC", f"{stem}.c", f"-Wl,--version-script={stem}.map",
                 f"-Wl,-soname,lib{name}.so.2", "-o", self.folder / f"lib{name}.so.2")
        self.names.append(f"-l:lib{name}.so.2")

    def link(self, text, *flags):
        program = self.folder.parent / "program"
        self.run("cc", "-xc", "-", "-o", program, f"-L{self.folder}", *self.names, *flags, input=text)
        return program


@pytest.fixture
def sdk(run, tmp_path):
    return StandIn(run, tmp_path / "sdk")
