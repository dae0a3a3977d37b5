# SPDX-License-Identifier: Apache-2.0
"""A chain of two programs that doca_grpc starts."""
from forwarder import FORWARDER, MIDDLE, SWITCH, Files
from services.orchestrator.grpc_rig import CLIENT, free_port, write_config


def test_the_orchestrators_programs_form_a_chain(run, start, tmp_path):
    files = Files(tmp_path)
    config = write_config(tmp_path / "conf", {"forwarder": FORWARDER.with_name("flow_managed_forwarder")})
    daemon = start("doca_grpc", "--config", config, env={"SOFTDPU_PORTS": files.ports})
    client = [CLIENT, daemon.line().split()[-1]]

    def create(flags):
        return run(*client, "create", "-p", free_port(), "forwarder", *flags).stdout.strip()

    middle = create(MIDDLE)
    create(SWITCH)
    files.cross(100)
    run(*client, "destroy", middle)
    create(MIDDLE)
    files.cross(100)
