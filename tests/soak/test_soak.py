# SPDX-License-Identifier: Apache-2.0
"""The long run stays outside CI. This keeps its programs working."""
import sys


def test_a_short_soak(run, build, source):
    done = run(sys.executable, source / "scripts/soak.py", build, "--seconds", 6)
    assert done.stdout.count("no wrong byte") == 3
