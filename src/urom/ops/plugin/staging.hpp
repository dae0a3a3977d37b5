// SPDX-License-Identifier: Apache-2.0
// The memory that data passes through in a worker, a segment at a time.
#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

namespace softdpu::urom::ops {

/// Large enough to pay for a system call and a handshake, and small enough to stay in the cache between them.
inline constexpr size_t kSegment = size_t{256} << 10;

/// Shared with UCX while that sends or fills it, which may outlast the group.
using Slot = std::shared_ptr<uint8_t[]>;

/// At most `limit` slots of kSegment bytes, made when first needed.
class Staging {
public:
    explicit Staging(size_t limit) : limit_(limit) {}

    /// Null if all are held.
    Slot take() {
        for (const Slot& slot : slots_) {
            if (slot.use_count() == 1) return slot;
        }
        if (slots_.size() == limit_) return nullptr;
        auto* pages = static_cast<uint8_t*>(std::aligned_alloc(4096, kSegment));
        if (pages == nullptr) throw std::bad_alloc();
        return slots_.emplace_back(Slot(pages, std::free));
    }

    size_t bytes() const { return slots_.size() * kSegment; }

private:
    size_t limit_;
    std::vector<Slot> slots_;
};

}  // namespace softdpu::urom::ops
