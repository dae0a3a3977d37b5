// SPDX-License-Identifier: Apache-2.0
#include <doca_dpdk.h>
#include <softdpu/dpdk.h>

#include "libs/dpdk_bridge/eal/arguments.hpp"
#include "libs/dpdk_bridge/mempool.hpp"
#include "libs/dpdk_bridge/port_table.hpp"

using namespace softdpu;
using dpdk::PortTable;

doca_error_t softdpu_dpdk_adapt_eal_args(int* argc, char*** argv) {
    return api(NON_NULL(argc, argv), [&] {
        std::span<char*> adapted;
        SOFTDPU_TRY(dpdk::adapt_eal_arguments(*argc, *argv, adapted));
        *argv = adapted.data();
        *argc = static_cast<int>(adapted.size());
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_dpdk_port_probe(doca_dev* dev, const char* devargs) {
    return api(NON_NULL(dev, devargs), [&] { return PortTable::instance().probe(self(dev), devargs, {}); });
}

doca_error_t doca_dpdk_port_probe_with_representors(doca_dev* dev, const char* devargs, doca_dev_rep** representors,
                                                    uint16_t count) {
    return api(NON_NULL(dev, representors),
               [&] { return PortTable::instance().probe(self(dev), devargs, {representors, count}); });
}

doca_error_t doca_dpdk_cap_is_rep_port_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = self(devinfo).has_representors() ? 1 : 0; });
}

doca_error_t doca_dpdk_port_as_dev(uint16_t port_id, doca_dev** dev) {
    return api(NON_NULL(dev), [&] { return PortTable::instance().device_of(port_id, *dev); });
}

doca_error_t doca_dpdk_get_first_port_id(const doca_dev* dev, uint16_t* port_id) {
    return api(NON_NULL(dev, port_id), [&] { return PortTable::instance().first_id_of(self(dev), *port_id); });
}

doca_error_t doca_dpdk_open_dev_rep_by_port_id(uint16_t port_id, doca_dev* dev, doca_dev_rep** representor) {
    return api(NON_NULL(dev, representor),
               [&] { return PortTable::instance().open_representor(port_id, self(dev), *representor); });
}

doca_error_t doca_dpdk_mempool_create(const rte_mempool* mbuf_pool, doca_dpdk_mempool** mempool) {
    return api(NON_NULL(mbuf_pool, mempool), [&] { return dpdk::MbufPool::create(*mbuf_pool, *mempool); });
}

doca_error_t doca_dpdk_mempool_destroy(doca_dpdk_mempool* mempool) {
    return api(NON_NULL(mempool), [&] { return delete_if(self(mempool).check_unused(), self(mempool)); });
}

doca_error_t doca_dpdk_mempool_dev_add(doca_dpdk_mempool* mempool, doca_dev* dev) {
    return api(NON_NULL(mempool, dev), [&] { return self(mempool).add_device(self(dev)); });
}

doca_error_t doca_dpdk_mempool_set_permissions(doca_dpdk_mempool* mempool, uint32_t access) {
    return api(NON_NULL(mempool), [&] { return self(mempool).set_permissions(access); });
}

doca_error_t doca_dpdk_mempool_start(doca_dpdk_mempool* mempool) {
    return api(NON_NULL(mempool), [&] { return self(mempool).start(); });
}

doca_error_t doca_dpdk_mempool_mbuf_to_buf(doca_dpdk_mempool* mempool, doca_buf_inventory* inventory, rte_mbuf* mbuf,
                                           doca_buf** buf) {
    return api(NON_NULL(mempool, inventory, mbuf, buf),
               [&] { return self(mempool).to_buf(self(inventory), *mbuf, *buf); });
}
