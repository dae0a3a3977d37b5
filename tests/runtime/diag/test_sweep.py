# SPDX-License-Identifier: Apache-2.0
"""A sample of what scripts/sweep.py does at length."""
import sys

import pytest


@pytest.mark.parametrize("service", ["urom", "openmp", "omp-service", "grpc"])
def test_our_services_survive_seeds_and_faults(run, build, source, service):
    done = run(sys.executable, source / "scripts/sweep.py", build, service, "--seeds", 2, "--sample", 8, timeout=500)
    assert f"{service}: 2 seeds, 8 faults" in done.stdout
