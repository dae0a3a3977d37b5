# SPDX-License-Identifier: Apache-2.0
"""DPDK programs that know nothing of softdpu."""
import os

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader, wrpcap

from machines import eventually

PROGRAM = """
#include <rte_ethdev.h>
#include <rte_tcp.h>
#if __has_include(<doca_dpdk.h>)
#include <doca_dpdk.h>
#endif
int main(int argc, char** argv) {
    const int parsed = rte_eal_init(argc, argv);
    if (parsed < 0) return 1;
#ifdef DOCA_DPDK_H_
    struct doca_dev* device;
    if (doca_dpdk_port_as_dev(1, &device) != DOCA_SUCCESS) return 3;
#endif
#ifdef DOCA_BUNDLE_DPDK_FOUND
    if (rte_tcp_hdr_len(&(struct rte_tcp_hdr){.data_off = 0x8f}) != 32) return 2;
#endif
    const char* preloads = getenv("LD_PRELOAD");
    printf("%d %s %d\\n", rte_eth_dev_count_avail(), argv[parsed + 1], preloads && strstr(preloads, "_bridge"));
    /* A port that is still running at the exit. */
    struct rte_mempool* pool = rte_pktmbuf_pool_create("pool", 511, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
    return rte_eth_dev_configure(0, 1, 0, &(struct rte_eth_conf){0}) ||
           rte_eth_rx_queue_setup(0, 0, 0, 0, NULL, pool) || rte_eth_dev_start(0);
}
"""


@pytest.mark.parametrize("modules, launchers", [
    ("doca-dpdk-bridge libdpdk", [["sh", "-c", 'eval "$(softdpu env)"; exec "$@"', "sh"]]),
    ("libdpdk", [["softdpu", "run", "--"], ["softdpu", "run", "--", "sh", "-c", '"$@"', "sh"]])])
def test_a_program_that_starts_eal_itself(run, tmp_path, modules, launchers):
    (tmp_path / "p.c").write_text(PROGRAM)
    run("sh", "-ec", f'eval "$(softdpu env)"; cc -Werror p.c $(pkg-config --cflags --libs {modules})', cwd=tmp_path)
    for launcher in launchers:
        result = run(*launcher, tmp_path / "a.out", "-l", "0", "-a", "03:00.0", "-a", "03:00.1", "--", "own")
        assert result.stdout == "2 own 0\n"


def packets(checksum, **addresses):
    for number in range(300):
        ip4 = IP(src=f"10.0.0.{number % 250}", dst="10.0.1.1", chksum=checksum)
        ip = ip4 if number % 3 else IPv6(src="fd00::1", dst="fd00::2")
        transport = (TCP if number % 2 else UDP)(sport=1000 + number, dport=2000, chksum=checksum)
        yield Ether(**addresses) / ip / transport / bytes([number % 256] * (20 + number * 4))


def test_testpmd_forwards_with_checksum_offload(start, tmp_path):
    wrpcap(str(tmp_path / "in.pcap"), list(packets(0x1234, src="02:00:00:00:00:aa", dst="02:00:00:00:00:bb")))
    commands = ["port stop all", "set fwd csum"]
    commands += [f"csum set {layer} hw {port}" for port in (0, 1) for layer in ("ip", "udp", "tcp")]
    (tmp_path / "commands").write_text("\n".join([*commands, "port start all", "start\n"]))
    eal = ["-l", "0,127", "-m128", "-a", "03:00.0", "-a", "03:00.1"]
    options = ["-i", "--cmdline-file=commands", "--total-num-mbufs=2048", "--enable-rx-cksum", "--rxq=2", "--txq=2",
               "--rxd=64", "--no-mlockall", "--disable-device-start"]
    testpmd = start("softdpu", "run", "--", "stdbuf", "-oL", "dpdk-testpmd", *eal, "--", *options,
                    env={"SOFTDPU_PORTS": "pcap:in.pcap:,pcap::out.pcap"}, cwd=tmp_path)
    while "forwarding packets/burst" not in testpmd.line():
        pass

    def has_sent_all():
        os.write(testpmd.process.stdin.fileno(), b"show port stats 1\n")
        while "TX-packets" not in (line := testpmd.line()):
            pass
        return line.split()[1] == "300"
    eventually(has_sent_all)
    report = " ".join(testpmd.process.communicate(b"stop\nquit\n", timeout=20)[0].decode().split())
    assert testpmd.process.returncode == 0
    assert "Bad-ipcsum: 200 Bad-l4csum: 300" in report
    expected = packets(None, src="02:d0:ca:00:00:03", dst="02:00:00:00:00:01")
    assert sorted(frame for frame, _ in RawPcapReader(str(tmp_path / "out.pcap"))) == sorted(map(bytes, expected))
