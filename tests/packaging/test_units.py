# SPDX-License-Identifier: Apache-2.0
"""The services that are shipped."""
import re


def test_no_service_runs_as_root(source):
    units = list((source / "packaging").rglob("*.service"))
    assert len(units) >= 2
    for unit in units:
        assert {"AssertUser=!root", "WantedBy=default.target"} <= set(unit.read_text().splitlines()), unit.name
    [image] = (source / "packaging").rglob("Containerfile")
    assert re.search(r"^USER [1-9]\d*:[1-9]", image.read_text().rpartition("\nFROM ")[2], re.M)
