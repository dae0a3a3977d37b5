// SPDX-License-Identifier: Apache-2.0
// Large copies between the host and the device.
#pragma once

#include <doca_buf_inventory.h>
#include <doca_dma.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#include <string_view>

#include "runtime/base/cleanup_stack.hpp"
#include "services/openmp/common/local_device.hpp"

namespace softdpu::openmp {

/// Host memory that the device may use while this object lives.
class HostExport {
public:
    HostExport(const void* address, size_t size, bool writable);
    std::string_view descriptor() const { return descriptor_; }

private:
    CleanupStack cleanups_;
    std::string_view descriptor_;
};

/// Copies between the device's memory and a HostExport.
class DmaCopier {
public:
    DmaCopier();
    void copy(std::string_view descriptor, size_t offset, void* device_bytes, size_t size, bool to_host);

private:
    CleanupStack cleanups_;
    doca_pe* engine_ = nullptr;
    doca_dma* dma_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    uint64_t max_size_ = 0;
    /// The last import keeps the connection to the host open, for the next import to share.
    doca_mmap* last_import_ = nullptr;
};

}  // namespace softdpu::openmp
