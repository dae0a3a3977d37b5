// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "runtime/core/memory/mmap.hpp"

namespace softdpu {
class Buf;
}
struct doca_buf : softdpu::Handle<doca_buf, softdpu::Buf> {};

namespace softdpu {

class BufStock;

/// A span of an mmap, the part of it that holds data, and its place in a list.
class Buf : public doca_buf {
public:
    /// False once the buffer has gone back to its inventory or pool.
    bool live() const { return mmap_ != nullptr; }
    Status check_live() const { return live() ? DOCA_SUCCESS : fail_released(); }

    /// Whether the buffer is live, alone, and in local memory that `device` may use so. A short cut: false says
    /// nothing.
    bool is_plain(const Device& device, bool written) const {
        return live() && next_ == nullptr && mmap_->plain_device(written) == &device;
    }

    /// Changes each time that the descriptor goes back.
    uint32_t generation() const { return generation_; }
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
    /// Without a check. The buffer must be live.
    void set_layout(void* head, size_t length, void* data, size_t data_length);
    Status set_data(void* data, size_t data_length);
    Status clear_data() {
        SOFTDPU_TRY(check_live());
        if (kHasProbes && checked_uses != 0) [[unlikely]]
            return set_data(data_, 0);
        data_length_ = 0;
        return DOCA_SUCCESS;
    }

    uint16_t references() const { return references_; }
    Status add_reference(uint16_t* previous);
    Status drop_reference(uint16_t* previous);

    Buf* next() const { return next_; }
    Buf& last();
    bool is_first() const { return previous_ == nullptr; }
    /// NOT_PERMITTED unless `is_first`.
    Status check_head() const;
    /// Of the list from here on.
    uint32_t list_length() const;
    Status chain(Buf& tail, Buf& second);
    Status unchain(Buf& second);

    /// Adds `length` bytes, which a task has written, to the data of the list from here on.
    void append(size_t length);

    // A card notes where a task's output goes as the task is submitted. These three act on the list from here on.
    void note_submission() {
        submitted_length_ = data_length_;
        if (next_ != nullptr) [[unlikely]]
            note_submission_of_rest();
    }
    /// What tasks have appended since.
    size_t growth() const { return next_ == nullptr ? own_growth() : growth_of_list(); }
    void undo_growth();

    /// Whether a task on an engine thread is writing to this buffer.
    bool claimed = false;
    /// Under SOFTDPU_CHECK, by how many tasks in flight.
    mutable uint32_t checked_uses = 0;

private:
    friend class BufStock;

    Status fail_released() const;
    void report_released() const;
    void let_data_stray();
    void note_submission_of_rest();
    size_t own_growth() const { return data_length_ - std::min(data_length_, submitted_length_); }
    size_t growth_of_list() const;

    uint32_t generation_ = 0;
    uint16_t references_ = 0;
    bool counted_ = false;  // By the mmap.
    const Mmap* mmap_ = nullptr;
    uint8_t* head_ = nullptr;
    size_t length_ = 0;
    uint8_t* data_ = nullptr;
    size_t data_length_ = 0;
    uint8_t* end_ = nullptr;  // Of the room.
    size_t submitted_length_ = 0;
    Buf* next_ = nullptr;  // In a list, or among the stock's free buffers.
    Buf* previous_ = nullptr;
    BufStock* stock_ = nullptr;
};

/// The descriptors of an inventory or a pool. Taking and returning them never allocates.
class BufStock {
public:
    static constexpr size_t kMaxCount = size_t{1} << 24;

    /// Adds `count` descriptors, which `take` hands out in the order of `added`.
    Status grow(size_t count, Buf** added = nullptr);

    uint32_t size() const { return size_; }
    uint32_t available() const { return available_; }
    /// IN_USE while any are out.
    Status check_all_returned() const;
    /// Whether some are out in a forked child, where the callbacks that would return them may never come. Then the
    /// owner's end succeeds, and leaves its memory.
    bool awaits_parents_tasks() const { return origin_.inherited() && available_ != size_; }

    /// One must be available. It keeps the layout that it last had.
    Buf& take(const Mmap& mmap);

private:
    friend class Buf;
    void give_back(Buf& buf);

    std::vector<std::unique_ptr<Buf[]>> blocks_;
    Buf* free_ = nullptr;
    uint32_t size_ = 0;
    uint32_t available_ = 0;
    Origin origin_;
};

}  // namespace softdpu
