# SPDX-License-Identifier: Apache-2.0
"""The library as a program's build sees it, and the self-test."""
import re


def exports(run, library):
    return {line.split()[-1] for line in run("nm", "--dynamic", "--defined-only", library).stdout.splitlines()}


def test_only_the_header_is_exported(run, build, source):
    declared = re.findall(r"^doca_error_t (\w+)\(", (source / "include/softdpu/urom_ops.h").read_text(), re.M)
    assert exports(run, build / "lib/libsoftdpu_urom_ops.so") == set(declared)
    assert exports(run, build / "lib/softdpu/urom_plugins/softdpu_ops.so") == {
        "urom_plugin_get_iface", "urom_plugin_get_version", "softdpu_urom_plugin_arm", "softdpu_urom_plugin_host_gone",
        "softdpu_urom_plugin_describe", "softdpu_urom_plugin_fabric_down"}


def test_the_example_builds_with_pkg_config(run, build, source, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "softdpu-urom-ops",
                env={"PKG_CONFIG_PATH": str(build / "lib/pkgconfig")}).stdout.split()
    run("mpicc", source / "examples/urom/overlap.c", "-o", tmp_path / "overlap", *flags)
    assert "libsoftdpu_urom_ops.so.0" in run("readelf", "--dynamic", tmp_path / "overlap").stdout


def test_selftest(run, build):
    assert "libucp" not in run("ldd", build / "bin/softdpu").stdout
    assert run("softdpu", "selftest", "urom", "--side", "host").stdout.split()[:2] == ["urom", "ok"]
    assert "absent" in run("softdpu", "selftest", "urom", "--profile", "cx7").stdout
    assert "FAILED" in run("softdpu", "selftest", "urom", env={"UCX_TLS": "none"}, status=1).stdout
