// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/buf_pool.hpp"

#include <bit>

namespace softdpu {

Status BufPool::reserve(size_t count) {
    if (element_size_ == 0) return fail(DOCA_ERROR_INVALID_VALUE, "the element size is 0; it must be at least 1");
    return allocator_.grow(count, &descriptors_);
}

Status BufPool::check_not_started() const {
    return started_ ? fail(DOCA_ERROR_BAD_STATE, "the pool is started; configure it before doca_buf_pool_start")
                    : DOCA_SUCCESS;
}

Status BufPool::set_alignment(size_t alignment) {
    SOFTDPU_TRY(check_not_started());
    if (!std::has_single_bit(alignment))
        return fail(DOCA_ERROR_INVALID_VALUE, "the alignment is {}; it must be a power of two", alignment);
    alignment_ = alignment;
    return DOCA_SUCCESS;
}

Status BufPool::check_mmap() const {
    if (mmap_ref_.expired()) return fail(DOCA_ERROR_BAD_STATE, "the pool's mmap was destroyed");
    return mmap_.started() ? DOCA_SUCCESS : fail(DOCA_ERROR_BAD_STATE, "the pool's mmap is not started");
}

Status BufPool::start() {
    if (started_) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_mmap());
    __extension__ using Wide = unsigned __int128;
    const size_t lead = -reinterpret_cast<uintptr_t>(mmap_.address()) % alignment_;
    const Wide stride = Wide{element_size_} + -element_size_ % alignment_;
    if (lead + stride * (allocator_.size() - 1) + element_size_ > mmap_.length()) {
        return fail(DOCA_ERROR_INITIALIZATION,
                    "{} elements of {} bytes, aligned to {}, do not fit in the mmap's {} bytes", allocator_.size(),
                    element_size_, alignment_, mmap_.length());
    }
    first_ = mmap_.address() + lead;
    stride_ = static_cast<size_t>(stride);
    started_ = true;
    return DOCA_SUCCESS;
}

Status BufPool::stop() {
    if (!allocator_.has_inherited_bufs()) SOFTDPU_TRY(allocator_.check_all_returned());
    started_ = false;
    return DOCA_SUCCESS;
}

Status BufPool::take(doca_buf*& buf) {
    if (!started_) return fail(DOCA_ERROR_BAD_STATE, "the pool is not started");
    SOFTDPU_TRY(check_mmap());
    if (allocator_.available() == 0)
        return empty_(DOCA_ERROR_EMPTY, "all {} buffers of the pool are out", allocator_.size());
    Buf& taken = allocator_.take(mmap_);
    uint8_t* element = first_ + stride_ * static_cast<size_t>(&taken - descriptors_);
    taken.set_layout(element, element_size_, element, 0);
    buf = &taken;
    return DOCA_SUCCESS;
}

}  // namespace softdpu
