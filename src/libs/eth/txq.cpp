// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/txq.hpp"

#include <algorithm>

namespace softdpu::eth {

Status SingleSend::on_submit() { return queue().admit_send(1); }

void SingleSend::on_completion() { queue().retire(1); }

Status FrameTask::validate() {
    size_t length = 0;
    SOFTDPU_TRY(check_source(length));
    return queue().check_frame(*source, length, options);
}

Status FrameTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    queue().transmitter().send(*source, options);
    return queue().finish_send();
}

Status LsoTask::validate() {
    size_t length = 0;
    SOFTDPU_TRY(check_source(length));
    return queue().check_segments(headers, *source, length, options);
}

Status LsoTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    queue().transmitter().send_segments(*headers, *source, options);
    return queue().finish_send();
}

void SendBatch::initialize() {
    std::fill_n(metadata.begin(), size(), queue().defaults().metadata);
    std::fill_n(checksums.begin(), size(), queue().defaults().checksums);
}

Status SendBatch::on_submit() { return queue().admit_send(size()); }

void SendBatch::on_completion() { queue().retire(size()); }

Status FrameBatch::validate() {
    return validate_each([&](uint16_t task, const Buf& packet, size_t length) {
        return queue().check_frame(packet, length, options_of(task));
    });
}

Status FrameBatch::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    for (uint16_t task = 0; task < size(); ++task) queue().transmitter().send(self(sources[task]), options_of(task));
    return queue().finish_send();
}

Status LsoBatch::validate() {
    return validate_each([&](uint16_t task, const Buf& payload, size_t length) {
        return queue().check_segments(headers[task], payload, length, options_of(task));
    });
}

Status LsoBatch::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    for (uint16_t task = 0; task < size(); ++task)
        queue().transmitter().send_segments(*headers[task], self(sources[task]), options_of(task));
    return queue().finish_send();
}

Status Txq::create(Device& device, uint32_t burst_size, doca_eth_txq*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kEthTxq));
    std::unique_ptr<Txq> queue(new Txq(device));
    SOFTDPU_TRY(queue->set_burst_size(burst_size));
    made = queue.release();
    return DOCA_SUCCESS;
}

Status Txq::check_type(uint32_t type) {
    if (type == DOCA_ETH_TXQ_TYPE_REGULAR) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the type is {}, which is no doca_eth_txq_type", type);
}

Status Txq::set_checksum(uint16_t flag, bool enabled) {
    return set(defaults_.checksums, enabled ? defaults_.checksums | flag : defaults_.checksums & ~flag);
}

Status Txq::set_mss(uint16_t mss) {
    if (mss == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the MSS is 0; it must be at least 1");
    return set(defaults_.mss, mss);
}

Status Txq::set_max_header_size(uint16_t size) {
    SOFTDPU_TRY(device().check_limit(Cap::kEthMaxLsoHeaderSize, "the size of the headers", size));
    return set(max_header_size_, size);
}

Status Txq::admit_send(uint32_t packets) {
    if (seldom(RcuReadGuard::active())) return check_outside_port();
    // Not at the start: programs start their Flow ports after their queues, and a port's id chooses its netdevs.
    if (seldom(!uses_port_)) {
        SOFTDPU_TRY(nic_.start(std::nullopt));
        uses_port_ = true;
    }
    return admit(packets);
}

inline Status Txq::check_list_and_flags(const Buf& buf, const SendOptions& options) const {
    constexpr uint16_t kAllFlags = DOCA_ETH_TXQ_OL_FLAGS_L3_CSUM | DOCA_ETH_TXQ_OL_FLAGS_L4_CSUM;
    if (usually((options.checksums & ~kAllFlags) == 0)) return check_list(buf);
    return fail(DOCA_ERROR_INVALID_VALUE, "the offload flags are {:#x}; only the bits {:#x} exist", options.checksums,
                kAllFlags);
}

Status Txq::check_frame(const Buf& packet, size_t length, const SendOptions& options) const {
    if (usually(length >= netdev::kMinFrame && length <= netdev::kMaxFrame))
        return check_list_and_flags(packet, options);
    return fail(DOCA_ERROR_INVALID_VALUE, "the frame has {} bytes; it must have from {} to {}", length,
                netdev::kMinFrame, netdev::kMaxFrame);
}

Status Txq::check_segments(const doca_gather_list* headers, const Buf& payload, size_t length,
                           const SendOptions& options) const {
    SOFTDPU_TRY(check_list_and_flags(payload, options));
    size_t header_size = 0;
    size_t pieces = 0;
    for (const doca_gather_list* piece = headers; piece != nullptr; piece = piece->next) {
        if (piece->addr == nullptr && piece->len > 0)
            return fail(DOCA_ERROR_INVALID_VALUE, "piece {} of the headers has no address", pieces);
        // The count of pieces also ends a list that runs in a circle.
        if (piece->len > max_header_size_ - header_size || ++pieces > max_header_size_) {
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "the headers exceed the queue's {} bytes; see doca_eth_txq_set_max_lso_header_size",
                        max_header_size_);
        }
        header_size += piece->len;
    }
    if (header_size < netdev::kMinFrame) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the headers have {} bytes; Ethernet's alone has {}", header_size,
                    netdev::kMinFrame);
    }
    if (options.mss == 0 || header_size + options.mss > netdev::kMaxFrame) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the MSS is {}; behind these headers it must be from 1 to {}",
                    options.mss, netdev::kMaxFrame - header_size);
    }
    return device().check_limit(Cap::kEthMaxLsoMsgSize, "the size of the headers and the payload",
                                header_size + length);
}

void Txq::after_flush() {
    const SubjectScope subject(FrameTask::kKind);
    transmitter_.flush();
}

void Txq::on_idle() {
    release_id();
    if (std::exchange(uses_port_, false)) nic_.stop();
}

}  // namespace softdpu::eth
