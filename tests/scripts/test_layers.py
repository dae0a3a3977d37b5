# SPDX-License-Identifier: Apache-2.0
import sys

import pytest


@pytest.fixture
def check(run, source, tmp_path):
    """Runs scripts/layers.py on a tree in which `file` includes `header` on its second line."""
    def check_tree(file, header, status):
        headers = ["runtime/base/log.hpp", "runtime/core/buf.hpp", "libs/dma/dma.hpp", "tools/guard/elf.hpp",
                   "libs/flow/protocol/inspect.hpp", "services/openmp/port.hpp"]
        files = {**dict.fromkeys(headers, ""), "libs/dma/CMakeLists.txt": "HEADERS doca_dma.h",
                 "libs/common/CMakeLists.txt": "HEADERS doca_error.h", file: f"#include <vector>\n#include {header}\n"}
        for name, text in files.items():
            path = tmp_path / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return run(sys.executable, source / "scripts/layers.py", tmp_path, status=status).stdout
    return check_tree


@pytest.mark.parametrize("file, header, reason", [
    ("runtime/link/a.cpp", '"runtime/core/buf.hpp"', "points up from runtime/link to runtime/core"),
    ("runtime/link/a.cpp", '"../core/buf.hpp"', "points up from runtime/link to runtime/core"),
    ("runtime/core/a.hpp", "<doca_dma.h>", "points up from runtime/core to libs/dma"),
    ("libs/ec/a.cpp", '"libs/dma/dma.hpp"', "is private to libs/dma"),
    ("services/urom/a.cpp", '"tools/guard/elf.hpp"', "points up from services/urom to tools/guard"),
    ("services/urom/a.cpp", '"services/openmp/port.hpp"', "is private to services/openmp"),
    ("services/openmp/a.cpp", '"libs/dma/dma.hpp"', "is private to libs/dma"),
    ("tools/softdpu/a.cpp", '"libs/dma/dma.hpp"', "is private to libs/dma"),
])
def test_refuses(check, file, header, reason):
    assert check(file, header, status=1) == f"src/{file}:2: includes {header[1:-1]}, which {reason}\n"


@pytest.mark.parametrize("file, header", [
    ("libs/dma/a.cpp", '"runtime/core/buf.hpp"'),
    ("libs/dma/a.cpp", '"libs/dma/dma.hpp"'),
    ("runtime/base/a.cpp", "<doca_error.h>"),
    ("tools/softdpu/a.cpp", "<doca_dma.h>"),
    ("tools/softdpu/a.cpp", '"tools/guard/elf.hpp"'),
    ("services/openmp/a.cpp", "<doca_dma.h>"),
    ("tools/softdpu/a.cpp", '"libs/flow/protocol/inspect.hpp"'),
    ("services/orchestrator/a.cpp", '"doca_flow.pb.h"'),
])
def test_accepts(check, file, header):
    assert check(file, header, status=0) == ""


@pytest.mark.parametrize("file", ["novel/part/a.cpp", "runtime/novel/a.cpp", "libs/a.cpp"])
def test_a_new_folder_needs_a_layer(check, file):
    assert f"src/{file}:1: its folder has no layer" in check(file, '"runtime/base/log.hpp"', status=1)
