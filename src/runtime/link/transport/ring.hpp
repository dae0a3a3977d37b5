// SPDX-License-Identifier: Apache-2.0
// A queue of messages for one writer and one reader, who may be in different processes and need not trust each other.
#pragma once

#include <atomic>
#include <cstring>

#include "runtime/base/branch_hint.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/link/transport/copy_parts.hpp"
#include "runtime/link/transport/wake_flag.hpp"

namespace softdpu::link {

/// The shared memory, all zero at first. A record is a mark and a message, padded to whole cache lines. The reader
/// polls the mark, so a short message costs it one cache miss; the writer clears the next mark before it sets this one.
struct Ring {
    static constexpr size_t kSize = 256 << 10;
    static constexpr size_t kMarkSize = 8;
    /// A mark is 0 (empty), kWrap (go on at the ring's start), or the message's size plus 1.
    static constexpr uint32_t kWrap = UINT32_MAX;

    static constexpr size_t record_size(size_t message) { return (kMarkSize + message + kCacheLine - 1) & -kCacheLine; }
    std::atomic_ref<uint32_t> mark(uint64_t position) { return std::atomic_ref(words[position % kSize / 4]); }
    uint8_t* message(uint64_t position) { return reinterpret_cast<uint8_t*>(words) + position % kSize + kMarkSize; }

    alignas(kCacheLine) std::atomic<uint64_t> consumed;
    alignas(kCacheLine) WakeFlag reader;
    alignas(kCacheLine) WakeFlag writer;
    alignas(kCacheLine) uint32_t words[kSize / 4];
};

class RingWriter {
public:
    explicit RingWriter(Ring& ring) : ring_(ring) {}

    bool has_room(size_t message) {
        const uint64_t end = position_ + wrap_padding(message) + Ring::record_size(message) + kCacheLine;
        return usually(end - consumed_ <= Ring::kSize) || end - (consumed_ = ring_.consumed) <= Ring::kSize;
    }

    bool push(Bytes head, Bytes body) {
        const size_t size = head.size() + body.size();
        if (!has_room(size)) return false;
        const uint64_t before = position_;
        const uint64_t start = before + wrap_padding(size);
        position_ = start + Ring::record_size(size);
        if (position_ - start <= kShortRecord) {
            for (uint64_t line = start; line < position_; line += kCacheLine)
                prefetch_for_write(ring_.message(line + kPrefetchDistance));
        }
        ring_.mark(position_).store(0, std::memory_order_relaxed);
        copy_parts(ring_.message(start), head, body);
        ring_.mark(start).store(static_cast<uint32_t>(size + 1), std::memory_order_release);
        if (seldom(start != before)) ring_.mark(before).store(Ring::kWrap, std::memory_order_release);
        return true;
    }

private:
    /// The reader's cache holds the lines ahead from the last lap, and a store would wait for each in turn. So short
    /// records claim them early. The CPU does that itself for a long copy, which prefetching slows.
    static constexpr size_t kShortRecord = 256;
    static constexpr size_t kPrefetchDistance = 512;

    size_t wrap_padding(size_t message) const {
        const size_t left = Ring::kSize - position_ % Ring::kSize;
        return usually(Ring::record_size(message) <= left) ? 0 : left;
    }

    Ring& ring_;
    uint64_t position_ = 0;
    uint64_t consumed_ = 0;
};

class RingReader {
public:
    explicit RingReader(Ring& ring) : ring_(ring) {}

    /// Sets `protocol_error` if the ring is damaged.
    Peeked peek(const char*& protocol_error) {
        uint32_t mark = ring_.mark(position_);
        if (mark == 0) return {};
        if (seldom(mark == Ring::kWrap)) {
            position_ += Ring::kSize - position_ % Ring::kSize;
            mark = ring_.mark(position_);
        }
        const size_t size = size_t{mark} - 1;
        if (size > kMaxMessage || position_ % Ring::kSize + Ring::record_size(size) > Ring::kSize) [[unlikely]] {
            protocol_error = "it wrote an oversize or malformed message";
            return {};
        }
        record_size_ = Ring::record_size(size);
        return {Bytes(ring_.message(position_), size)};
    }

    /// Returns the size of the record.
    size_t pop() {
        position_ += record_size_;
        return std::exchange(record_size_, 0);
    }
    /// The bytes that were popped, and that the writer cannot use until `release`.
    size_t unreleased() const { return position_ - released_; }
    void release() { ring_.consumed.store(released_ = position_, std::memory_order_release); }
    uint64_t position() const { return position_; }

private:
    Ring& ring_;
    uint64_t position_ = 0;
    uint64_t released_ = 0;
    size_t record_size_ = 0;
};

}  // namespace softdpu::link
