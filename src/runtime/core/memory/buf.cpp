// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/buf.hpp"

#include <utility>

#include "runtime/core/task/memory_checks.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu {
namespace {

/// Data may lie anywhere in the mmap, unless that has no devices: then it holds a library's own slots, such as UROM's
/// payloads, whose data must stay apart.
Status check_data(const Mmap& mmap, const void* head, size_t length, const void* data, size_t data_length) {
    if (contains(head, length, data, data_length)) [[likely]]
        return DOCA_SUCCESS;
    if (mmap.has_devices()) {
        head = mmap.address();
        length = mmap.length();
        if (contains(head, length, data, data_length)) return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "the {} bytes of data at {} are not inside the {}'s {} bytes at {}",
                data_length, data, mmap.has_devices() ? "mmap" : "buffer", length, head);
}

}  // namespace

/// With the checks on, the C boundary has already reported this, in more detail.
void Buf::report_released() const {
    if (!diag::checking())
        diag::report(diag::Rule::kStaleHandle, {handle_of<doca_buf>(this)}, "a buffer was used after its release");
}

Status Buf::fail_released() const {
    report_released();
    return fail(DOCA_ERROR_INVALID_VALUE, "the buffer was released: its reference count is 0");
}

Status Buf::check_layout(const Mmap& mmap, const void* head, size_t length, const void* data, size_t data_length) {
    SOFTDPU_TRY(mmap.check_span(head, length));
    return check_data(mmap, head, length, data, data_length);
}

void Buf::set_layout(void* head, size_t length, void* data, size_t data_length) {
    head_ = static_cast<uint8_t*>(head);
    length_ = length;
    store_data(data, data_length);
    if (contains(head, length, data, data_length)) [[likely]]
        return;
    diag::report(diag::Rule::kDataOutsideBuffer, {handle_of<doca_buf>(this)},
                 "the {} bytes of data at {} are not inside the buffer's {} bytes at {}", data_length, data, length,
                 head);
    extend_room_past_span();
}

/// For data outside the buffer's span. A card then stops only at the end of the mmap, except in a list, where the
/// span's length still decides where the next buffer takes over.
void Buf::extend_room_past_span() {
    end_ = mmap_->address() + mmap_->length();
    if (next_ != nullptr) end_ = data_ + std::min(static_cast<size_t>(end_ - data_), std::max(length_, data_length_));
}

Status Buf::set_data(void* data, size_t data_length) {
    SOFTDPU_TRY(check_live());
    SOFTDPU_TRY(check_data(*mmap_, head_, length_, data, data_length));
    if (checked_uses != 0 && (data != data_ || data_length != data_length_)) [[unlikely]] {
        diag::report(diag::Rule::kChangedInFlight, {handle_of<doca_buf>(this)},
                     "a buffer's data is moved or resized while a task in flight uses it");
    }
    set_layout(head_, length_, data, data_length);
    // The program has moved the data on to the next element of an array, which begins where the span ends.
    if (data_ == end_ && length_ > 0 && next_ == nullptr && is_first() && mmap_->has_devices()) [[unlikely]]
        extend_room_past_span();
    return DOCA_SUCCESS;
}

Status Buf::check_head() const {
    if (is_first()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "the buffer is inside a list; use the list's first buffer");
}

Status Buf::add_reference(uint16_t* previous) {
    SOFTDPU_TRY(check_live());
    SOFTDPU_TRY(check_head());
    if (references_ == UINT16_MAX)
        return fail(DOCA_ERROR_TOO_BIG, "the reference count is at its limit of {}", references_);
    if (previous != nullptr) *previous = references_;
    ++references_;
    return DOCA_SUCCESS;
}

Status Buf::drop_reference(uint16_t* previous) {
    SOFTDPU_TRY(check_head());
    if (references_ == 0) {
        report_released();
        return fail(DOCA_ERROR_BAD_STATE, "the reference count is already 0");
    }
    if (previous != nullptr) *previous = references_;
    if (--references_ > 0) return DOCA_SUCCESS;
    for (Buf* member = this; member != nullptr;) {
        Buf& released = *std::exchange(member, member->next_);
        if (diag::checking()) [[unlikely]] {
            MemoryChecks::check_release(released);
            diag::note_released(handle_of<doca_buf>(&released), "released");
        }
        released.allocator_->give_back(released);
        if (BufLender* lender = released.lender()) lender->returned(released);
    }
    return DOCA_SUCCESS;
}

Buf& Buf::last() {
    if (is_first()) return *other_end_;
    Buf* member = this;
    while (member->next_ != nullptr) member = member->next_;
    return *member;
}

uint32_t Buf::list_length() const {
    if (is_first()) return list_length_;
    uint32_t count = 0;
    for (const Buf* member = this; member != nullptr; member = member->next_) ++count;
    return count;
}

void Buf::set_ends(Buf& last, uint32_t count) {
    other_end_ = &last;
    last.other_end_ = this;
    list_length_ = count;
}

Status Buf::chain(Buf& tail, Buf& second) {
    for (const Buf* buf : {this, &tail, &second}) SOFTDPU_TRY(buf->check_live());
    SOFTDPU_TRY(check_head());
    SOFTDPU_TRY(second.check_head());
    if (&tail != &last()) return fail(DOCA_ERROR_INVALID_VALUE, "the tail is not the last buffer of the first list");
    if (&second == this) return fail(DOCA_ERROR_INVALID_VALUE, "a list cannot be chained to itself");
    if (second.references_ != 1) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the second list has {} references; it must have 1", second.references_);
    }
    tail.next_ = &second;
    ++tail.revision_;
    second.previous_ = &tail;
    set_ends(second.last(), list_length_ + second.list_length_);
    return DOCA_SUCCESS;
}

/// Walks both ways from `member` until it meets an end, so that a cut near either end of a long list is quick.
uint32_t Buf::position_of(const Buf& member) const {
    const Buf* back = &member;
    const Buf* forth = &member;
    for (uint32_t steps = 0;; ++steps, back = back->previous_, forth = forth->next_) {
        if (back->is_first()) return back == this ? steps : 0;
        if (forth->next_ == nullptr) return forth->other_end_ == this ? list_length_ - 1 - steps : 0;
    }
}

Status Buf::unchain(Buf& second) {
    SOFTDPU_TRY(check_live());
    SOFTDPU_TRY(check_head());
    const uint32_t kept = position_of(second);
    if (kept == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the second buffer does not follow the first in a list");
    Buf& tail = *std::exchange(second.previous_, nullptr);
    tail.next_ = nullptr;
    ++tail.revision_;
    second.set_ends(last(), list_length_ - kept);
    set_ends(tail, kept);
    return DOCA_SUCCESS;
}

[[gnu::noinline]] void Buf::append_to_rest(size_t length) {
    for (Buf* member = next_; length > 0 && member != nullptr; member = member->next_)
        length -= member->append_own(length);
}

// These loops stop at a released buffer, because its `next_` leads into the free list.
[[gnu::noinline]] void Buf::note_submission_of_rest() {
    for (Buf* member = this; member != nullptr && member->live(); member = member->next_)
        member->submitted_length_ = member->data_length_;
}

[[gnu::noinline]] size_t Buf::growth_of_list() const {
    size_t bytes = 0;
    for (const Buf* member = this; member != nullptr && member->live(); member = member->next_)
        bytes += member->own_growth();
    return bytes;
}

void Buf::undo_growth() {
    for (Buf* member = this; member != nullptr; member = member->next_) {
        member->data_length_ = std::min(member->data_length_, member->submitted_length_);
        ++member->revision_;
    }
}

Status BufAllocator::grow(size_t count, Buf** added) {
    if (count == 0 || count > kMaxCount - size_) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of buffers is {}; it must be from 1 to {}", count,
                    kMaxCount - size_);
    }
    Buf* block = blocks_.emplace_back(std::make_unique<Buf[]>(count)).get();
    for (size_t i = count; i-- > 0;) {
        block[i].allocator_ = this;
        give_back(block[i]);
    }
    size_ += static_cast<uint32_t>(count);
    if (added != nullptr) *added = block;
    return DOCA_SUCCESS;
}

Status BufAllocator::check_all_returned() const {
    if (available_ == size_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "{} of its {} buffers are still out; release them with doca_buf_dec_refcount",
                size_ - available_, size_);
}

Buf& BufAllocator::take(const Mmap& mmap) {
    Buf& buf = *free_;
    free_ = std::exchange(buf.next_, nullptr);
    buf.claimed = false;
    --available_;
    buf.mmap_ = &mmap;
    buf.counted_ = lender_ == nullptr && mmap.add_buf();
    buf.references_ = 1;
    if (diag::checking()) [[unlikely]]
        diag::note_acquired(handle_of<doca_buf>(&buf));
    return buf;
}

void BufAllocator::give_back(Buf& buf) {
    if (buf.counted_) buf.mmap_->remove_buf();
    buf.mmap_ = nullptr;
    ++buf.generation_;
    buf.references_ = 0;
    buf.previous_ = nullptr;
    buf.set_ends(buf, 1);
    buf.next_ = std::exchange(free_, &buf);
    ++available_;
}

}  // namespace softdpu
