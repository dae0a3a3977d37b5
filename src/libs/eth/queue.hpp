// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>

#include "runtime/core/task/context.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::eth {

/// A frame has one word of metadata.
inline constexpr uint8_t kMaxMetadata = 1;

/// INVALID_VALUE if `value`, which `what` names, is 0 or above the limit `cap`.
Status check_size(const Device& device, Cap cap, std::string_view what, uint32_t value);

/// The answer to a query about a data path, whose codes are the same for both kinds of queue.
Status check_data_path(uint32_t code);

/// What receive and send queues share: their limits, and their number on the device's port.
class EthQueue : public Context {
public:
    Status set_burst_size(uint32_t size);
    Status set_list_length(uint32_t length);
    Status set_metadata_count(uint8_t count);
    /// For a setting that any value suits.
    template <class T>
    Status set(T& setting, std::type_identity_t<T> value) {
        SOFTDPU_TRY(check_idle());
        setting = value;
        return DOCA_SUCCESS;
    }
    Status apply_id(uint16_t id);

    /// BAD_STATE unless packets have metadata.
    Status check_metadata() const;
    Status check_list(const Buf& buf) const { return buf.is_last() ? DOCA_SUCCESS : check_long_list(buf); }

    /// Counts a submitted task's packets towards the burst size, or gives AGAIN.
    Status admit(uint32_t packets) {
        if (seldom(packets > burst_size_ - in_flight_)) return fail_full(packets);
        in_flight_ += packets;
        return DOCA_SUCCESS;
    }
    void retire(uint32_t packets) { in_flight_ -= packets; }

protected:
    /// `direction` is "receive" or "send". Each has its own numbers.
    EthQueue(Device& device, std::string_view direction);

    /// Called for a number that no other queue of this library has. An error refuses it.
    virtual Status on_id(uint16_t /*id*/) { return DOCA_SUCCESS; }
    void release_id();
    /// IN_USE in a port's sink, where a call that sends or waits for the port would never return.
    static Status check_outside_port();
    Status check_stoppable() override { return check_outside_port(); }

    netdev::Nic& nic_;
    uint32_t burst_size_ = 0;
    uint32_t list_length_ = 1;
    std::optional<uint16_t> id_;

private:
    Status check_long_list(const Buf& buf) const;
    Status fail_full(uint32_t packets);

    std::string_view direction_;
    uint8_t metadata_count_ = 0;
    uint32_t in_flight_ = 0;
    FailOnce full_;
};

}  // namespace softdpu::eth
