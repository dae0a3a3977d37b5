// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/txq.hpp"

#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::eth;

doca_error_t doca_eth_txq_create(doca_dev* dev, uint32_t max_burst_size, doca_eth_txq** txq) {
    return api(NON_NULL(dev, txq), [&] { return Txq::create(self(dev), max_burst_size, *txq); });
}

doca_ctx* doca_eth_txq_as_doca_ctx(doca_eth_txq* txq) {
    return api_value(NON_NULL(txq), [&] { return &self(txq); });
}

doca_error_t doca_eth_txq_apply_queue_id(doca_eth_txq* txq, uint16_t queue_id) {
    return api(NON_NULL(txq), [&] { return self(txq).apply_id(queue_id); });
}

doca_error_t doca_eth_txq_destroy(doca_eth_txq* txq) {
    return api(NON_NULL(txq), [&] { return self(txq).destroy(); });
}

doca_error_t doca_eth_txq_set_type(doca_eth_txq* txq, doca_eth_txq_type type) {
    return api(NON_NULL(txq), [&] {
        SOFTDPU_TRY(Txq::check_type(number_of(type)));
        return self(txq).check_idle();
    });
}

doca_error_t doca_eth_txq_set_max_burst_size(doca_eth_txq* txq, uint32_t max_burst_size) {
    return api(NON_NULL(txq), [&] { return self(txq).set_burst_size(max_burst_size); });
}

doca_error_t doca_eth_txq_set_max_send_buf_list_len(doca_eth_txq* txq, uint32_t count) {
    return api(NON_NULL(txq), [&] { return self(txq).set_list_length(count); });
}

doca_error_t doca_eth_txq_set_metadata_num(doca_eth_txq* txq, uint8_t count) {
    return api(NON_NULL(txq), [&] { return self(txq).set_metadata_count(count); });
}

doca_error_t doca_eth_txq_set_l3_chksum_offload(doca_eth_txq* txq, uint8_t enable) {
    return api(NON_NULL(txq), [&] { return self(txq).set_checksum(DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM, enable != 0); });
}

doca_error_t doca_eth_txq_set_l4_chksum_offload(doca_eth_txq* txq, uint8_t enable) {
    return api(NON_NULL(txq), [&] { return self(txq).set_checksum(DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM, enable != 0); });
}

doca_error_t doca_eth_txq_set_mss(doca_eth_txq* txq, uint16_t mss) {
    return api(NON_NULL(txq), [&] { return self(txq).set_mss(mss); });
}

doca_error_t doca_eth_txq_set_max_lso_header_size(doca_eth_txq* txq, uint16_t size) {
    return api(NON_NULL(txq), [&] { return self(txq).set_max_header_size(size); });
}

doca_error_t doca_eth_txq_cap_is_type_supported(const doca_devinfo* devinfo, doca_eth_txq_type type,
                                                doca_eth_txq_data_path_type data_path) {
    return api(NON_NULL(devinfo), [&] {
        SOFTDPU_TRY(Txq::check_type(number_of(type)));
        SOFTDPU_TRY(check_data_path(number_of(data_path)));
        return self(devinfo).supports(Cap::kEthTxq);
    });
}

doca_error_t doca_eth_txq_cap_get_max_burst_size(const doca_devinfo* devinfo, uint32_t max_list_length,
                                                 uint16_t max_lso_header_size, uint32_t* count) {
    return api(NON_NULL(devinfo, count), [&] {
        const Device& device = self(devinfo);
        SOFTDPU_TRY(device.supports(Cap::kEthTxq));
        SOFTDPU_TRY(check_size(device, Cap::kEthMaxListLen, "the length of a list", max_list_length));
        SOFTDPU_TRY(device.check_limit(Cap::kEthMaxLsoHeaderSize, "the size of the headers", max_lso_header_size));
        *count = static_cast<uint32_t>(device[Cap::kEthMaxBurstSize]);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_eth_txq_get_gpu_handle(const doca_eth_txq* txq, doca_gpu_eth_txq** handle) {
    return api(NON_NULL(txq, handle), [] { return unsupported("the GPU data path"); });
}

doca_error_t doca_eth_txq_set_wait_on_time_offload(doca_eth_txq* txq) {
    return api(NON_NULL(txq), [] { return unsupported("sending at a given time"); });
}

doca_error_t doca_eth_txq_calculate_timestamp(doca_eth_txq* txq, uint64_t /*nanoseconds*/, uint64_t* value) {
    return api(NON_NULL(txq, value), [] { return unsupported("sending at a given time"); });
}

doca_error_t doca_eth_txq_get_hw_queue_num(doca_eth_txq* txq, uint32_t* number) {
    return api(NON_NULL(txq, number), [] { return unsupported("a hardware queue's number"); });
}

SOFTDPU_LIMIT_SHIM(doca_eth_txq_cap_get_max_send_buf_list_len, Cap::kEthTxq, uint32_t, count,
                   device[Cap::kEthMaxListLen])
SOFTDPU_LIMIT_SHIM(doca_eth_txq_cap_get_max_metadata_num, Cap::kEthTxq, uint8_t, count, kMaxMetadata)
SOFTDPU_FLAG_SHIM(doca_eth_txq_cap_is_l3_chksum_offload_supported, Cap::kEthTxq)
SOFTDPU_FLAG_SHIM(doca_eth_txq_cap_is_l4_chksum_offload_supported, Cap::kEthTxq)
SOFTDPU_LIMIT_SHIM(doca_eth_txq_cap_get_max_lso_header_size, Cap::kEthTxq, uint16_t, size,
                   device[Cap::kEthMaxLsoHeaderSize])
SOFTDPU_LIMIT_SHIM(doca_eth_txq_cap_get_max_lso_msg_size, Cap::kEthTxq, uint32_t, size, device[Cap::kEthMaxLsoMsgSize])
SOFTDPU_LIMIT_SHIM(doca_eth_txq_cap_get_wait_on_time_offload_supported, Cap::kEthTxq, doca_eth_wait_on_time_type, type,
                   DOCA_ETH_WAIT_ON_TIME_TYPE_NONE)
