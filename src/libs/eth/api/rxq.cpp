// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/rxq.hpp"

#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::eth;

doca_error_t doca_eth_rxq_create(doca_dev* dev, uint32_t max_burst_size, uint32_t max_packet_size, doca_eth_rxq** rxq) {
    return api(NON_NULL(dev, rxq), [&] { return Rxq::create(self(dev), max_burst_size, max_packet_size, *rxq); });
}

doca_ctx* doca_eth_rxq_as_doca_ctx(doca_eth_rxq* rxq) {
    return api_value(NON_NULL(rxq), [&] { return &self(rxq); });
}

doca_error_t doca_eth_rxq_apply_queue_id(doca_eth_rxq* rxq, uint16_t queue_id) {
    return api(NON_NULL(rxq), [&] { return self(rxq).apply_id(queue_id); });
}

doca_error_t doca_eth_rxq_destroy(doca_eth_rxq* rxq) {
    return api(NON_NULL(rxq), [&] { return self(rxq).destroy(); });
}

doca_error_t doca_eth_rxq_set_type(doca_eth_rxq* rxq, doca_eth_rxq_type type) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_type(number_of(type)); });
}

doca_error_t doca_eth_rxq_set_notification_moderation(doca_eth_rxq* rxq, uint16_t microseconds, uint16_t count) {
    return api(NON_NULL(rxq), [&] { return self(rxq).moderate(microseconds, count); });
}

doca_error_t doca_eth_rxq_set_max_burst_size(doca_eth_rxq* rxq, uint32_t max_burst_size) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_burst_size(max_burst_size); });
}

doca_error_t doca_eth_rxq_set_max_recv_buf_list_len(doca_eth_rxq* rxq, uint32_t count) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_list_length(count); });
}

doca_error_t doca_eth_rxq_set_max_packet_size(doca_eth_rxq* rxq, uint32_t max_packet_size) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_packet_size(max_packet_size); });
}

doca_error_t doca_eth_rxq_set_packet_headroom(doca_eth_rxq* rxq, uint16_t size) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_headroom(size); });
}

doca_error_t doca_eth_rxq_set_packet_tailroom(doca_eth_rxq* rxq, uint16_t size) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_tailroom(size); });
}

doca_error_t doca_eth_rxq_estimate_packet_buf_size(doca_eth_rxq_type type, uint32_t megabytes_per_second,
                                                   uint16_t microseconds, uint32_t max_packet_size,
                                                   uint32_t max_burst_size, uint8_t /*log_max_lro_size*/,
                                                   uint16_t headroom, uint16_t tailroom, uint32_t* size) {
    return api(NON_NULL(size), [&] {
        if (Rxq::check_type(number_of(type)) == DOCA_ERROR_INVALID_VALUE) return DOCA_ERROR_INVALID_VALUE;
        if (type != DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL)
            return fail(DOCA_ERROR_NOT_SUPPORTED, "only a queue of the type MANAGED_MEMPOOL has memory to estimate");
        const SlotLayout layout{max_packet_size, headroom, tailroom};
        return layout.estimate(max_burst_size, uint64_t{megabytes_per_second} * microseconds, *size);
    });
}

doca_error_t doca_eth_rxq_set_pkt_buf(doca_eth_rxq* rxq, doca_mmap* mmap, uint32_t offset, uint32_t length) {
    return api(NON_NULL(rxq, mmap), [&] { return self(rxq).set_memory(self(mmap), offset, length); });
}

doca_error_t doca_eth_rxq_set_metadata_num(doca_eth_rxq* rxq, uint8_t count) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set_metadata_count(count); });
}

doca_error_t doca_eth_rxq_set_rx_hash(doca_eth_rxq* rxq, uint8_t enable) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set(self(rxq).has_hash, enable != 0); });
}

doca_error_t doca_eth_rxq_set_timestamp(doca_eth_rxq* rxq, uint8_t enable) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set(self(rxq).has_timestamp, enable != 0); });
}

doca_error_t doca_eth_rxq_set_flow_tag(doca_eth_rxq* rxq, uint8_t enable) {
    return api(NON_NULL(rxq), [&] { return self(rxq).set(self(rxq).has_flow_tag, enable != 0); });
}

doca_error_t doca_eth_rxq_cap_is_type_supported(const doca_devinfo* devinfo, doca_eth_rxq_type type,
                                                doca_eth_rxq_data_path_type data_path) {
    return api(NON_NULL(devinfo), [&] {
        SOFTDPU_TRY(Rxq::check_type(number_of(type)));
        SOFTDPU_TRY(check_data_path(number_of(data_path)));
        return self(devinfo).supports(Cap::kEthRxq);
    });
}

doca_error_t doca_eth_rxq_get_gpu_handle(const doca_eth_rxq* rxq, doca_gpu_eth_rxq** handle) {
    return api(NON_NULL(rxq, handle), [] { return unsupported("the GPU data path"); });
}

doca_error_t doca_eth_rxq_get_hw_queue_num(doca_eth_rxq* rxq, uint32_t* number) {
    return api(NON_NULL(rxq, number), [] { return unsupported("a hardware queue's number"); });
}

SOFTDPU_LIMIT_SHIM(doca_eth_rxq_cap_get_max_burst_size, Cap::kEthRxq, uint32_t, count, device[Cap::kEthMaxBurstSize])
SOFTDPU_LIMIT_SHIM(doca_eth_rxq_cap_get_max_recv_buf_list_len, Cap::kEthRxq, uint32_t, count,
                   device[Cap::kEthMaxListLen])
SOFTDPU_LIMIT_SHIM(doca_eth_rxq_cap_get_max_packet_size, Cap::kEthRxq, uint32_t, size, device[Cap::kEthMaxPacketSize])
SOFTDPU_LIMIT_SHIM(doca_eth_rxq_cap_get_max_packet_headroom, Cap::kEthRxq, uint16_t, size,
                   device[Cap::kEthMaxPacketRoom])
SOFTDPU_LIMIT_SHIM(doca_eth_rxq_cap_get_max_packet_tailroom, Cap::kEthRxq, uint16_t, size,
                   device[Cap::kEthMaxPacketRoom])
SOFTDPU_LIMIT_SHIM(doca_eth_rxq_cap_get_max_metadata_num, Cap::kEthRxq, uint8_t, count, kMaxMetadata)
