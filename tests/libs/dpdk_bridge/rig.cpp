// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/rig.hpp"

#include <rte_ip.h>

#include <chrono>
#include <thread>

namespace softdpu::test {
namespace {

void store16(Bytes& frame, size_t offset, size_t value) {
    frame[offset] = static_cast<uint8_t>(value >> 8);
    frame[offset + 1] = static_cast<uint8_t>(value);
}

std::vector<Bytes> gather(uint16_t port, uint16_t queues, size_t count, const Look& look) {
    std::vector<Bytes> frames;
    await([&] {
        for (Bytes& frame : poll_queues(port, queues, look)) frames.push_back(std::move(frame));
        return frames.size() >= count;
    });
    return frames;
}

}  // namespace

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    return pointers;
}

void start_eal(Words words) {
    words.insert(words.begin(), {"test", "-l", "127", "-m64"});
    std::vector<char*> argv = pointers_to(words);
    if (rte_eal_init(static_cast<int>(argv.size()), argv.data()) < 0) throw std::runtime_error("EAL does not start");
}

void await(const std::function<bool()>& done) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!done()) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the wait timed out");
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
}

Bytes ip4_frame(uint8_t protocol, uint8_t host, size_t size) {
    Bytes frame{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 8, 0, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol, 0, 0};
    frame.insert(frame.end(), {10, 0, 0, host, 10, 0, 0, 200, 0, 7, 0, 9, 0, 0, 0, 0});
    if (protocol == IPPROTO_TCP) frame.insert(frame.end(), {0, 0, 0, 0, 0x50, 0x10, 1, 0, 0, 0, 0, 0});
    const Bytes payload = random_bytes(size - frame.size(), host);
    frame.insert(frame.end(), payload.begin(), payload.end());
    store16(frame, 16, size - 14);
    if (protocol == IPPROTO_UDP) store16(frame, 38, size - 34);
    seal(frame);
    return frame;
}

void seal(Bytes& frame, size_t l3) {
    Bytes packet(frame.begin() + static_cast<ptrdiff_t>(l3), frame.end());  // For its alignment.
    auto* ip = reinterpret_cast<rte_ipv4_hdr*>(packet.data());
    const size_t field = 20 + (ip->next_proto_id == IPPROTO_TCP ? 16 : 6);
    ip->hdr_checksum = 0;
    ip->hdr_checksum = rte_ipv4_cksum(ip);
    store16(packet, field, 0);
    store16(packet, field, rte_be_to_cpu_16(rte_ipv4_udptcp_cksum(ip, &packet[20])));
    std::ranges::copy(packet, &frame[l3]);
}

rte_mbuf* make_mbuf(rte_mempool* pool, const Bytes& frame) {
    rte_mbuf* head = nullptr;
    size_t offset = 0;
    do {
        const auto size = static_cast<uint16_t>(std::min<size_t>(2000, frame.size() - offset));
        rte_mbuf* segment = rte_pktmbuf_alloc(pool);
        if (segment == nullptr) throw std::runtime_error("the pool is empty");
        std::copy_n(frame.data() + offset, size, rte_pktmbuf_append(segment, size));
        if (head == nullptr) head = segment;
        if (head != segment) rte_pktmbuf_chain(head, segment);
        offset += size;
    } while (offset < frame.size());
    return head;
}

Bytes bytes_of(const rte_mbuf* mbuf) {
    Bytes frame;
    const uint32_t length = mbuf->pkt_len;
    for (; mbuf != nullptr; mbuf = mbuf->next) {
        const auto* data = rte_pktmbuf_mtod(mbuf, const uint8_t*);
        frame.insert(frame.end(), data, data + mbuf->data_len);
    }
    EXPECT_EQ(frame.size(), length);
    return frame;
}

rte_mempool* make_pool(const char* name, unsigned mbufs) {
    return rte_pktmbuf_pool_create(name, mbufs, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
}

rte_eth_stats stats_of(uint16_t port) {
    rte_eth_stats stats{};
    EXPECT_EQ(rte_eth_stats_get(port, &stats), 0);
    return stats;
}

uint64_t xstat_of(uint16_t port, const char* name) {
    uint64_t id = 0;
    uint64_t value = 0;
    EXPECT_EQ(rte_eth_xstats_get_id_by_name(port, name, &id), 0) << name;
    EXPECT_EQ(rte_eth_xstats_get_by_id(port, &id, &value, 1), 1);
    return value;
}

std::vector<Bytes> poll_queues(uint16_t port, uint16_t queues, const Look& look) {
    std::vector<Bytes> frames;
    for (uint16_t queue = 0; queue < queues; ++queue) {
        rte_mbuf* mbufs[8];
        while (const uint16_t count = rte_eth_rx_burst(port, queue, mbufs, 8)) {
            for (rte_mbuf* mbuf : std::span(mbufs, count)) {
                frames.push_back(bytes_of(mbuf));
                if (look) look(mbuf, queue);
                rte_pktmbuf_free(mbuf);
            }
        }
    }
    return frames;
}

void CabledPorts::SetUp() {
    start_eal({"-a", "03:00.0", "-a", "03:00.1"});
    pool = make_pool("pool", kMbufs);
    far_pool = make_pool("far", kMbufs);
    rte_eth_conf far{};
    far.rxmode.mtu = 9194;
    far.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
    ASSERT_EQ(rte_eth_dev_configure(kFar, 1, 1, &far), 0);
    ASSERT_EQ(rte_eth_rx_queue_setup(kFar, 0, 1024, 0, nullptr, far_pool), 0);
    ASSERT_EQ(rte_eth_tx_queue_setup(kFar, 0, 64, 0, nullptr), 0);
    ASSERT_EQ(rte_eth_promiscuous_enable(kFar), 0);
    ASSERT_EQ(rte_eth_dev_start(kFar), 0);
}

void CabledPorts::TearDown() {
    if (!eal_runs) return;
    for (const uint16_t port : {kPort, kFar}) EXPECT_EQ(rte_eth_dev_stop(port), 0);
    for (const rte_mempool* each : {pool, far_pool}) EXPECT_EQ(rte_mempool_in_use_count(each), 0U);
    Eal::TearDown();
}

void CabledPorts::set_up(uint16_t queues, uint16_t descriptors) {
    queue_count = queues;
    ASSERT_EQ(rte_eth_dev_configure(kPort, queues, queues, &conf), 0);
    for (uint16_t queue = 0; queue < queues; ++queue) {
        ASSERT_EQ(rte_eth_rx_queue_setup(kPort, queue, descriptors, 0, nullptr, pool), 0);
        ASSERT_EQ(rte_eth_tx_queue_setup(kPort, queue, descriptors, 0, nullptr), 0);
    }
    ASSERT_EQ(rte_eth_promiscuous_enable(kPort), 0);
}

void CabledPorts::start(uint16_t queues, uint16_t descriptors) {
    set_up(queues, descriptors);
    ASSERT_EQ(rte_eth_dev_start(kPort), 0);
}

void CabledPorts::arrive(const Bytes& frame) const {
    rte_mbuf* mbuf = make_mbuf(far_pool, frame);
    ASSERT_EQ(rte_eth_tx_burst(kFar, 0, &mbuf, 1), 1);
}

void CabledPorts::send(const Bytes& frame, const std::function<void(rte_mbuf*)>& prepare) const {
    rte_mbuf* mbuf = make_mbuf(pool, frame);
    if (prepare) prepare(mbuf);
    ASSERT_EQ(rte_eth_tx_burst(kPort, 0, &mbuf, 1), 1);
}

std::vector<Bytes> CabledPorts::received(size_t count, const Look& look) const {
    return gather(kPort, queue_count, count, look);
}

std::vector<Bytes> CabledPorts::on_wire(size_t count) { return gather(kFar, 1, count, nullptr); }

}  // namespace softdpu::test
