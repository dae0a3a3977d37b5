// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf_pool.h>

#include "runtime/core/memory/buf.hpp"

namespace softdpu {
class BufPool;
}
struct doca_buf_pool : softdpu::Handle<doca_buf_pool, softdpu::BufPool> {};

namespace softdpu {

/// Hands out buffers that divide one mmap into elements of equal size.
class BufPool : public doca_buf_pool, public Quarantined {
public:
    BufPool(const Mmap& mmap, size_t element_size) : mmap_(mmap), element_size_(element_size) {}

    Status reserve(size_t count);
    Status set_alignment(size_t alignment);
    Status check_not_started() const;
    Status start();
    Status stop();
    Status take(doca_buf*& buf);

    size_t alignment() const { return alignment_; }
    const BufAllocator& allocator() const { return allocator_; }

    doca_data user_data{};

private:
    Status check_mmap() const;

    const Mmap& mmap_;
    SupportsWeakRef::WeakRef mmap_ref_ = mmap_.weak_ref();
    size_t element_size_;
    size_t alignment_ = 1;
    BufAllocator allocator_;
    Buf* descriptors_ = nullptr;  // Descriptor i describes element i.
    uint8_t* first_ = nullptr;
    size_t stride_ = 0;
    bool started_ = false;
    FailOnce empty_;
};

}  // namespace softdpu
