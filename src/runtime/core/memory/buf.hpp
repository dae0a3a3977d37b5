// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "runtime/base/branch_hint.hpp"
#include "runtime/core/memory/mmap.hpp"

namespace softdpu {
class Buf;
}
struct doca_buf : softdpu::Handle<doca_buf, softdpu::Buf> {};

namespace softdpu {

class BufAllocator;
class BufLender;
class TaskQueue;

/// A span of an mmap, the part of it that holds data, and its place in a list.
class Buf : public doca_buf {
public:
    /// False once the buffer has gone back to its inventory or pool.
    bool live() const { return usually(mmap_ != nullptr); }
    Status check_live() const { return live() ? DOCA_SUCCESS : fail_released(); }

    /// Fast path: true if this is a single live buffer in local memory that `device` may read, or write. False means
    /// only that the full check is needed.
    bool is_simple_local(const Device& device, bool written) const {
        return live() && is_last() && usually(mmap_->fast_path_device(written) == &device);
    }

    /// Incremented each time that the buffer is released.
    uint32_t generation() const { return generation_; }
    /// Incremented each time that its data, its room or the buffer after it changes.
    uint32_t revision() const { return revision_; }
    const Mmap& mmap() const { return *mmap_; }
    uint8_t* head() const { return head_; }
    size_t length() const { return length_; }
    uint8_t* data() const { return data_; }
    size_t data_length() const { return data_length_; }
    /// The bytes after the data, where a task writes.
    uint8_t* tail() const { return data_ + data_length_; }
    size_t room() const { return static_cast<size_t>(end_ - tail()); }

    /// Whether a buffer of `mmap` may have this span and data. As on a card, the data may lie anywhere in the mmap.
    static Status check_layout(const Mmap& mmap, const void* head, size_t length, const void* data, size_t data_length);
    /// Does not validate the layout. The buffer must be live.
    void set_layout(void* head, size_t length, void* data, size_t data_length);
    Status set_data(void* data, size_t data_length);
    /// Fast path of `set_data`, for data that begins inside the span. False means only that the full call is needed.
    bool try_set_data(void* data, size_t data_length) {
        const uintptr_t offset = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(head_);
        if (!live() || seldom(offset >= length_) || seldom(data_length > length_ - offset)) return false;
        store_data(data, data_length);
        return true;
    }
    Status clear_data() {
        SOFTDPU_TRY(check_live());
        if (kHasProbes && checked_uses != 0) [[unlikely]]
            return set_data(data_, 0);
        data_length_ = 0;
        ++revision_;
        return DOCA_SUCCESS;
    }

    /// Null for a buffer of an inventory or a pool.
    BufLender* lender() const;

    uint16_t references() const { return references_; }
    Status add_reference(uint16_t* previous);
    Status drop_reference(uint16_t* previous);

    Buf* next() const { return next_; }
    /// Takes constant time for the first buffer of a list, as `list_length` does.
    Buf& last();
    bool is_last() const { return usually(next_ == nullptr); }
    bool is_first() const { return previous_ == nullptr; }
    /// NOT_PERMITTED unless `is_first`.
    Status check_head() const;
    /// The number of buffers from this one to the end of the list.
    uint32_t list_length() const;
    Status chain(Buf& tail, Buf& second);
    Status unchain(Buf& second);

    /// Adds `length` bytes, which a task has written, to the data of the list from here on.
    void append(size_t length) {
        length -= append_own(length);
        if (next_ != nullptr) [[unlikely]]
            append_to_rest(length);
    }

    // A card fixes where a task's output goes at submission. These three track the data length since then, for the list
    // from this buffer on.
    void note_submission() {
        submitted_length_ = data_length_;
        if (next_ != nullptr) [[unlikely]]
            note_submission_of_rest();
    }
    /// The bytes that tasks have appended since `note_submission`.
    size_t growth() const { return is_last() ? own_growth() : growth_of_list(); }
    void undo_growth();

    /// Whether a task on an engine thread, or in a batch of copies, is writing to this buffer.
    bool claimed = false;
    /// Under SOFTDPU_CHECK, the number of tasks in flight that use this buffer.
    mutable uint32_t checked_uses = 0;
    /// The last task that wrote here and then waited for its callback: its queue, and how many had waited there before.
    const TaskQueue* output_queue = nullptr;
    uint64_t output_serial = 0;

private:
    friend class BufAllocator;

    Status fail_released() const;
    void report_released() const;
    void store_data(void* data, size_t data_length) {
        data_ = static_cast<uint8_t*>(data);
        data_length_ = submitted_length_ = data_length;
        end_ = head_ + length_;
        ++revision_;
    }
    void extend_room_past_span();
    /// Returns how many of the bytes fitted.
    size_t append_own(size_t length) {
        const size_t share = std::min(length, room());
        data_length_ += share;
        ++revision_;
        return share;
    }
    void append_to_rest(size_t length);
    /// Makes this the first, and `last` the last, of a list of `count` buffers.
    void set_ends(Buf& last, uint32_t count);
    /// The number of buffers before `member` in the list that begins here, or 0 if it is not in that list.
    uint32_t position_of(const Buf& member) const;
    void note_submission_of_rest();
    size_t own_growth() const { return data_length_ - std::min(data_length_, submitted_length_); }
    size_t growth_of_list() const;

    uint32_t generation_ = 0;
    uint32_t revision_ = 0;
    uint32_t list_length_ = 0;  // Valid in the first buffer of a list.
    uint16_t references_ = 0;
    bool counted_ = false;  // Included in the mmap's `buf_count`.
    const Mmap* mmap_ = nullptr;
    uint8_t* head_ = nullptr;
    size_t length_ = 0;
    uint8_t* data_ = nullptr;
    size_t data_length_ = 0;
    uint8_t* end_ = nullptr;  // Where the room ends.
    size_t submitted_length_ = 0;
    Buf* next_ = nullptr;  // The next in the buffer's list, or in the allocator's free list.
    Buf* previous_ = nullptr;
    Buf* other_end_ = this;  // In the first buffer of a list, the last; in the last, the first.
    BufAllocator* allocator_ = nullptr;
};

/// Lends the program buffers in memory that it reuses. It holds their mmap until all are back.
class BufLender {
public:
    /// The program has released the buffer, which keeps its layout until it is taken again.
    virtual void returned(Buf& buf) = 0;

protected:
    ~BufLender() = default;
};

/// The buffer descriptors of an inventory or a pool. Taking and returning them never touches the heap.
class BufAllocator {
public:
    static constexpr size_t kMaxCount = size_t{1} << 24;

    explicit BufAllocator(BufLender* lender = nullptr) : lender_(lender) {}

    /// Adds `count` descriptors, which `take` hands out in the order of `added`.
    Status grow(size_t count, Buf** added = nullptr);

    uint32_t size() const { return size_; }
    uint32_t available() const { return available_; }
    /// IN_USE while any buffer is taken.
    Status check_all_returned() const;
    /// Whether this is a forked child with buffers still taken. The callbacks that would release them may never run
    /// here, so destroying the owner succeeds, and leaks its memory.
    bool has_inherited_bufs() const { return origin_.inherited() && available_ != size_; }

    /// A buffer must be available. It still has its previous layout.
    Buf& take(const Mmap& mmap);

private:
    friend class Buf;
    void give_back(Buf& buf);

    std::vector<std::unique_ptr<Buf[]>> blocks_;
    BufLender* lender_;
    Buf* free_ = nullptr;
    uint32_t size_ = 0;
    uint32_t available_ = 0;
    OwnerProcess origin_;
};

inline BufLender* Buf::lender() const { return allocator_->lender_; }

}  // namespace softdpu
