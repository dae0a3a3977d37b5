# SPDX-License-Identifier: Apache-2.0
import pytest


@pytest.fixture
def probe(build):
    return build / "tests/bin/link_probe"


@pytest.fixture
def gateway(start, tmp_path):
    """A node on loopback, and the settings of a host that uses it."""
    (tmp_path / "key").write_text("sixteen bytes or more")
    node = start("softdpu", "node", "--listen", "127.0.0.1:0", env={"SOFTDPU_KEY_FILE": str(tmp_path / "key")})
    (tmp_path / "same key").write_bytes(b"\xef\xbb\xbfsixteen bytes or more\r\n\r\n")
    return node, {"SOFTDPU_NODE": node.line().split()[-1], "SOFTDPU_KEY_FILE": str(tmp_path / "same key"),
                  "SOFTDPU_DIR": str(tmp_path / "host")}
