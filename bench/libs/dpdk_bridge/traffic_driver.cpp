// SPDX-License-Identifier: Apache-2.0
// Gives Open vSwitch two DPDK ports that cost next to nothing: net_traffic0 makes frames, and net_traffic1 checks them.
#include <bus_vdev_driver.h>
#include <ethdev_driver.h>
#include <fcntl.h>
#include <rte_malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <optional>

#include "libs/dpdk_bridge/traffic.hpp"
#include "measure.hpp"

namespace softdpu::bench {
namespace {

TrafficOrder* order = nullptr;
std::optional<FrameSource> source;
uint64_t bursts_sent = 0;
uint64_t translated = 0;
double start_seconds = 0;

uint16_t make_frames(void* pool, rte_mbuf** mbufs, uint16_t room) {
    const uint64_t bursts = order->bursts;
    if (bursts == 0) {
        usleep(100);
        return 0;
    }
    if (bursts_sent == bursts) {
        order->thread_seconds = thread_seconds_now() - start_seconds;
        order->translated = translated;
        bursts_sent = translated = 0;
        order->bursts = 0;
        return 0;
    }
    if (room < kBurst || rte_pktmbuf_alloc_bulk(static_cast<rte_mempool*>(pool), mbufs, kBurst) != 0) return 0;
    if (bursts_sent++ == 0) start_seconds = thread_seconds_now();
    for (rte_mbuf* mbuf : std::span(mbufs, kBurst)) {
        mbuf->pkt_len = mbuf->data_len = kFrameSize;
        mbuf->hash.rss = source->write_next(rte_pktmbuf_mtod(mbuf, uint8_t*));
        mbuf->ol_flags = RTE_MBUF_F_RX_RSS_HASH;
    }
    return kBurst;
}

uint16_t check_frames(void* /*queue*/, rte_mbuf** mbufs, uint16_t count) {
    for (const rte_mbuf* mbuf : std::span(mbufs, count))
        translated += is_translated(rte_pktmbuf_mtod(mbuf, const uint8_t*)) ? 1 : 0;
    rte_pktmbuf_free_bulk(mbufs, count);
    return count;
}

const eth_dev_ops* operations() {
    static eth_dev_ops ops{};
    ops.dev_configure = ops.dev_start = ops.dev_stop = ops.dev_close = [](rte_eth_dev* /*dev*/) { return 0; };
    ops.link_update = [](rte_eth_dev* /*dev*/, int /*waits*/) { return 0; };
    ops.stats_get = [](rte_eth_dev* /*dev*/, rte_eth_stats* /*stats*/) { return 0; };
    ops.dev_infos_get = [](rte_eth_dev* /*dev*/, rte_eth_dev_info* info) {
        info->max_rx_queues = 1;
        info->max_tx_queues = 8;
        info->max_mac_addrs = 1;
        info->max_rx_pktlen = RTE_ETHER_MAX_LEN;
        return 0;
    };
    ops.rx_queue_setup = [](rte_eth_dev* dev, uint16_t queue, uint16_t /*size*/, unsigned /*socket*/,
                            const rte_eth_rxconf* /*conf*/, rte_mempool* pool) {
        dev->data->rx_queues[queue] = pool;
        return 0;
    };
    ops.tx_queue_setup = [](rte_eth_dev* dev, uint16_t queue, uint16_t /*size*/, unsigned /*socket*/,
                            const rte_eth_txconf* /*conf*/) {
        dev->data->tx_queues[queue] = dev;
        return 0;
    };
    return &ops;
}

bool map_order() {
    const char* path = getenv(TrafficOrder::kVariable);
    const int file = path != nullptr ? open(path, O_RDWR) : -1;
    void* memory = mmap(nullptr, sizeof(TrafficOrder), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED) return false;
    order = static_cast<TrafficOrder*>(memory);
    source.emplace(order->flows);
    return true;
}

int probe(rte_vdev_device* vdev) {
    const std::string_view name = rte_vdev_device_name(vdev);
    rte_eth_dev* dev = order != nullptr || map_order() ? rte_eth_dev_allocate(rte_vdev_device_name(vdev)) : nullptr;
    if (dev == nullptr) return -ENODEV;
    dev->device = &vdev->device;
    dev->dev_ops = operations();
    dev->rx_pkt_burst = name.ends_with('0') ? make_frames : rte_eth_pkt_burst_dummy;
    dev->tx_pkt_burst = check_frames;
    dev->data->mac_addrs = static_cast<rte_ether_addr*>(rte_zmalloc(nullptr, sizeof(rte_ether_addr), 0));
    dev->data->dev_link.link_status = RTE_ETH_LINK_UP;
    rte_eth_dev_probing_finish(dev);
    return 0;
}

[[gnu::constructor]] void register_driver() {
    static rte_vdev_driver driver{};
    driver.driver.name = "net_traffic";
    driver.probe = probe;
    rte_vdev_register(&driver);
}

}  // namespace
}  // namespace softdpu::bench
