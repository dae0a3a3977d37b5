// SPDX-License-Identifier: Apache-2.0
#include <doca_dpdk.h>
#include <softdpu/dpdk.h>

#include <deque>

#include "libs/dpdk_bridge/eal_arguments.hpp"
#include "libs/dpdk_bridge/ports.hpp"
#include "runtime/base/mutex.hpp"

using namespace softdpu;
using dpdk::DpdkPorts;

namespace {

Status no_mempools() { return unsupported("doca_dpdk_mempool"); }

/// Builds a null-terminated argv that is never freed, because EAL keeps pointers into it.
char** make_argv(char* first, const std::vector<std::string>& others) {
    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& words = *new std::deque<std::string>;
    static auto& lists = *new std::deque<std::vector<char*>>;
    std::vector<char*>& list = lists.emplace_back(1, first);
    for (const std::string& word : others) list.push_back(words.emplace_back(word).data());
    list.push_back(nullptr);
    return list.data();
}

}  // namespace

doca_error_t softdpu_dpdk_adapt_eal_args(int* argc, char*** argv) {
    return api(NON_NULL(argc, argv), [&] {
        if (*argc < 1 || *argv == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "argv lacks the program's name");
        const auto words = dpdk::adapt_eal_arguments({*argv + 1, *argv + *argc});
        *argv = make_argv(**argv, words);
        *argc = static_cast<int>(words.size() + 1);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_dpdk_port_probe(doca_dev* dev, const char* devargs) {
    return api(NON_NULL(dev, devargs), [&] { return DpdkPorts::instance().probe(self(dev), {}); });
}

doca_error_t doca_dpdk_port_probe_with_representors(doca_dev* dev, const char* /*devargs*/, doca_dev_rep** representors,
                                                    uint16_t count) {
    return api(NON_NULL(dev, representors),
               [&] { return DpdkPorts::instance().probe(self(dev), {representors, count}); });
}

doca_error_t doca_dpdk_cap_is_rep_port_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = self(devinfo).has_representors() ? 1 : 0; });
}

doca_error_t doca_dpdk_port_as_dev(uint16_t port_id, doca_dev** dev) {
    return api(NON_NULL(dev), [&] { return DpdkPorts::instance().device_of(port_id, *dev); });
}

doca_error_t doca_dpdk_get_first_port_id(const doca_dev* dev, uint16_t* port_id) {
    return api(NON_NULL(dev, port_id), [&] { return DpdkPorts::instance().first_id_of(self(dev), *port_id); });
}

doca_error_t doca_dpdk_open_dev_rep_by_port_id(uint16_t port_id, doca_dev* dev, doca_dev_rep** representor) {
    return api(NON_NULL(dev, representor),
               [&] { return DpdkPorts::instance().open_representor(port_id, self(dev), *representor); });
}

doca_error_t doca_dpdk_mempool_create(const rte_mempool* mbuf_pool, doca_dpdk_mempool** mempool) {
    return api(NON_NULL(mbuf_pool, mempool), no_mempools);
}

doca_error_t doca_dpdk_mempool_destroy(doca_dpdk_mempool* mempool) { return api(NON_NULL(mempool), no_mempools); }

doca_error_t doca_dpdk_mempool_dev_add(doca_dpdk_mempool* mempool, doca_dev* dev) {
    return api(NON_NULL(mempool, dev), no_mempools);
}

doca_error_t doca_dpdk_mempool_set_permissions(doca_dpdk_mempool* mempool, uint32_t /*access*/) {
    return api(NON_NULL(mempool), no_mempools);
}

doca_error_t doca_dpdk_mempool_start(doca_dpdk_mempool* mempool) { return api(NON_NULL(mempool), no_mempools); }

doca_error_t doca_dpdk_mempool_mbuf_to_buf(doca_dpdk_mempool* mempool, doca_buf_inventory* inventory, rte_mbuf* mbuf,
                                           doca_buf** buf) {
    return api(NON_NULL(mempool, inventory, mbuf, buf), no_mempools);
}
