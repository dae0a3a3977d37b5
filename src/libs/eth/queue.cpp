// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/queue.hpp"

#include <doca_eth_rxq.h>

#include <set>
#include <tuple>

namespace softdpu::eth {
namespace {

/// A number that a queue has. The first member tells this process's queues from those of the parent that it forked
/// from.
using AppliedId = std::tuple<uint32_t, const Device*, std::string_view, uint16_t>;

constinit ProcessMutex ids_mutex;

std::set<AppliedId>& applied_ids() SOFTDPU_REQUIRES(ids_mutex) {
    static auto& ids = *new std::set<AppliedId>;
    return ids;
}

}  // namespace

Status check_size(const Device& device, Cap cap, std::string_view what, uint32_t value) {
    if (value == 0) return fail(DOCA_ERROR_INVALID_VALUE, "{} is 0; it must be at least 1", what);
    return device.check_limit(cap, what, value);
}

Status check_data_path(uint32_t code) {
    if (code > DOCA_ETH_RXQ_DATA_PATH_TYPE_GPU)
        return fail(DOCA_ERROR_INVALID_VALUE, "the data path is {}, which is neither the CPU nor a GPU", code);
    return code == DOCA_ETH_RXQ_DATA_PATH_TYPE_CPU ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED;
}

EthQueue::EthQueue(Device& device, std::string_view direction)
    : Context(device), nic_(netdev::Nic::of(device)), direction_(direction) {
    tasks().has_device_depth = false;
}

Status EthQueue::set_burst_size(uint32_t size) {
    SOFTDPU_TRY(check_size(device(), Cap::kEthMaxBurstSize, "the burst size", size));
    return set(burst_size_, size);
}

Status EthQueue::set_list_length(uint32_t length) {
    SOFTDPU_TRY(check_size(device(), Cap::kEthMaxListLen, "the length of a list", length));
    return set(list_length_, length);
}

Status EthQueue::set_metadata_count(uint8_t count) {
    if (count > kMaxMetadata)
        return fail(DOCA_ERROR_INVALID_VALUE, "the metadata has {} words; the limit is {}", count, kMaxMetadata);
    return set(metadata_count_, count);
}

Status EthQueue::apply_id(uint16_t id) {
    SOFTDPU_TRY(check_running());
    if (id_) return fail(DOCA_ERROR_ALREADY_EXIST, "the queue has the number {} already", *id_);
    const MutexLock lock(ids_mutex);
    const auto [applied, is_new] = applied_ids().emplace(fork_depth, &device(), direction_, id);
    if (!is_new) {
        return fail(DOCA_ERROR_IN_USE, "the device {} has a {} queue {} already", device().identity().ibdev_name,
                    direction_, id);
    }
    if (const Status status = on_id(id); status != DOCA_SUCCESS) {
        applied_ids().erase(applied);
        return status;
    }
    id_ = id;
    rearm_events();
    return DOCA_SUCCESS;
}

void EthQueue::release_id() {
    if (!id_) return;
    const MutexLock lock(ids_mutex);
    applied_ids().erase({fork_depth, &device(), direction_, *id_});
    id_.reset();
}

Status EthQueue::check_metadata() const {
    if (metadata_count_ > 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the queue has no metadata; call its set_metadata_num before doca_ctx_start");
}

Status EthQueue::check_long_list(const Buf& buf) const {
    if (buf.list_length() <= list_length_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the list has {} buffers; the queue's buf_list_len is {}", buf.list_length(),
                list_length_);
}

Status EthQueue::check_outside_port() {
    if (!RcuReadGuard::active()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "the call comes from within a port's sink");
}

Status EthQueue::fail_full(uint32_t packets) {
    if (packets > burst_size_)
        return fail(DOCA_ERROR_INVALID_VALUE, "the batch has {} tasks; the burst size is {}", packets, burst_size_);
    return full_(DOCA_ERROR_AGAIN, "the queue has {} tasks in flight, and its burst size is {}; call doca_pe_progress",
                 in_flight_, burst_size_);
}

}  // namespace softdpu::eth
