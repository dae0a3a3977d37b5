# SPDX-License-Identifier: Apache-2.0
"""The services that are shipped."""
import re


def test_only_the_shared_service_runs_as_root_and_only_to_become_its_users(source):
    units = list((source / "packaging").rglob("*.service"))
    assert len(units) >= 2
    for unit in units:
        wanted = {"AssertUser=!root", "WantedBy=default.target"}
        if unit.name == "doca_urom_shared.service":
            wanted = {"CapabilityBoundingSet=CAP_SETUID CAP_SETGID CAP_KILL", "NoNewPrivileges=yes"}
        assert wanted <= set(unit.read_text().splitlines()), unit.name
    [image] = (source / "packaging").rglob("Containerfile")
    assert re.search(r"^USER [1-9]\d*:[1-9]", image.read_text().rpartition("\nFROM ")[2], re.M)
