// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <utility>

#include "runtime/link/transport/copy_parts.hpp"

namespace softdpu::link {

/// Messages that are to go out together, each after a prefix with its size.
class MessageBatch {
public:
    using Prefix = uint32_t;
    static constexpr size_t kCapacity = sizeof(Prefix) + kMaxMessage;

    bool empty() const { return count_ == 0; }
    size_t count() const { return count_; }
    /// The batch's size, were it to take one more message.
    size_t size_with(size_t message) const { return size_ + sizeof(Prefix) + message; }

    /// The message must fit within kCapacity. `flags` are bits of the prefix that no size has.
    void add(Bytes head, Bytes body, Prefix flags = 0) {
        const Prefix prefix = static_cast<Prefix>(head.size() + body.size()) | flags;
        std::memcpy(&bytes_[size_], &prefix, sizeof(prefix));
        copy_parts(bytes_.get() + size_ + sizeof(prefix), head, body);
        size_ = size_with(head.size() + body.size());
        ++count_;
    }

    /// Empties the batch. Its bytes stay valid until the next `add`.
    Bytes take() {
        count_ = 0;
        return {bytes_.get(), std::exchange(size_, 0)};
    }

    /// Removes the first message from the bytes of a batch, unless they are malformed.
    static std::optional<Bytes> split_off(Bytes& batch) {
        Prefix size = 0;
        if (batch.size() < sizeof(size)) return std::nullopt;
        std::memcpy(&size, batch.data(), sizeof(size));
        if (size > batch.size() - sizeof(size)) return std::nullopt;
        const Bytes message = batch.subspan(sizeof(size), size);
        batch = batch.subspan(sizeof(size) + size);
        return message;
    }

private:
    std::unique_ptr<uint8_t[]> bytes_ = std::make_unique_for_overwrite<uint8_t[]>(kCapacity);
    size_t size_ = 0;
    size_t count_ = 0;
};

}  // namespace softdpu::link
