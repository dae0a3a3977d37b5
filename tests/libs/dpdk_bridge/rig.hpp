// SPDX-License-Identifier: Apache-2.0
// What the tests of the DPDK bridge share. EAL starts once in a process, so each case needs its own, as ctest gives it.
#pragma once

#include <doca_dpdk.h>
#include <rte_eal.h>
#include <rte_ethdev.h>

#include "support/doca.hpp"

namespace softdpu::test {

using Words = std::vector<std::string>;

std::vector<char*> pointers_to(Words& words);
/// Starts EAL on one lcore, as a program does that knows nothing of softdpu.
void start_eal(Words words = {});
/// Throws after 20 seconds.
void await(const std::function<bool()>& done);

/// IPv4 from 10.0.0.`host` to 10.0.0.200, from port 7 to port 9, with right checksums.
Bytes ip4_frame(uint8_t protocol, uint8_t host, size_t size);
inline Bytes udp_frame(uint8_t host, size_t size = 64) { return ip4_frame(IPPROTO_UDP, host, size); }
/// Sets the checksums of the IPv4 packet at `l3` with DPDK's functions.
void seal(Bytes& frame, size_t l3 = 14);

/// A frame of over 2000 bytes becomes a chain.
rte_mbuf* make_mbuf(rte_mempool* pool, const Bytes& frame);
Bytes bytes_of(const rte_mbuf* mbuf);
rte_mempool* make_pool(const char* name, unsigned mbufs);
rte_eth_stats stats_of(uint16_t port);
uint64_t xstat_of(uint16_t port, const char* name);

using Look = std::function<void(rte_mbuf* mbuf, uint16_t queue)>;
/// Empties the port's first queues.
std::vector<Bytes> poll_queues(uint16_t port, uint16_t queues, const Look& look = nullptr);

class Eal : public testing::Test {
protected:
    void SetUp() override { start_eal(); }
    void TearDown() override {
        if (eal_runs) rte_eal_cleanup();
    }

    doca_dev* device = open_device("03:00.0");
    bool eal_runs = true;
};

/// The port under test, and a cable to another that takes and sends anything.
class CabledPorts : public Eal {
protected:
    static constexpr uint16_t kPort = 0;
    static constexpr uint16_t kFar = 1;
    static constexpr unsigned kMbufs = 2047;

    void SetUp() override;
    void TearDown() override;

    /// Sets up `kPort` with `conf` and promiscuous mode, without starting it.
    void set_up(uint16_t queues = 1, uint16_t descriptors = 256);
    void start(uint16_t queues = 1, uint16_t descriptors = 256);

    void arrive(const Bytes& frame) const;
    /// Sends on `kPort`, after `prepare` has seen the mbuf.
    void send(const Bytes& frame, const std::function<void(rte_mbuf*)>& prepare = nullptr) const;
    /// Waits until the port has received that many frames.
    std::vector<Bytes> received(size_t count, const Look& look = nullptr) const;
    static std::vector<Bytes> on_wire(size_t count);

    ScopedVariable ports{"SOFTDPU_PORTS", "memory:cable,memory:cable"};
    rte_eth_conf conf{};
    rte_mempool* pool = nullptr;
    rte_mempool* far_pool = nullptr;
    uint16_t queue_count = 0;
};

}  // namespace softdpu::test
