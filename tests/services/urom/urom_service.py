# SPDX-License-Identifier: Apache-2.0
"""A running doca_urom_daemon, as its operator watches it."""
import json
import re
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def start_daemon(start, *command, plugins, env=None):
    daemon = start(*command, env={"UROM_PLUGIN_PATH": str(plugins), **(env or {})})
    assert daemon.line() == "ready"
    return daemon


def metrics_url(daemon):
    return re.search(r"metrics are at (\S+)", daemon.errors())[1]


class Metrics:
    """One scrape, read by Prometheus's own parser."""

    def __init__(self, daemon):
        with OPENER.open(metrics_url(daemon), timeout=20) as response:
            assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
            families = text_string_to_metric_families(response.read().decode())
            self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, name, **labels):
        values = [each.value for each in self.samples if each.name == "softdpu_urom_" + name and each.labels == labels]
        assert len(values) <= 1
        return values[0] if values else None


def records(run, kind):
    processes = json.loads(run("softdpu", "status", "--json").stdout)["processes"]
    return [record for process in processes for record in process["records"] if record["kind"] == kind]


def paused(host):
    """Reads up to the pause of urom_script, and returns the lines before it."""
    return list(iter(host.line, "paused"))
