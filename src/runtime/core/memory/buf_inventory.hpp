// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf_inventory.h>

#include "runtime/core/memory/buf.hpp"

namespace softdpu {
class BufInventory;
}
struct doca_buf_inventory : softdpu::Handle<doca_buf_inventory, softdpu::BufInventory> {};

namespace softdpu {

/// Hands out buffers that describe any span of any mmap.
class BufInventory : public doca_buf_inventory, public Quarantined {
public:
    Status take(const Mmap& mmap, void* head, size_t length, void* data, size_t data_length, doca_buf*& buf);
    Status duplicate(const Buf& original, doca_buf*& copy);
    Status expand(size_t count);

    BufAllocator allocator;
    doca_data user_data{};
    bool started = false;

private:
    Status check_started(Status otherwise) const;
    Status check_available(uint32_t count);

    FailOnce empty_;
};

}  // namespace softdpu
