// SPDX-License-Identifier: Apache-2.0
// This process's DOCA device, and DMA through it.
#pragma once

#include <doca_buf_inventory.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#include <string_view>

#include "runtime/base/clean_ups.hpp"
#include "services/openmp/protocol.hpp"

namespace softdpu::openmp {

/// Throws a Failure that says `what` could not be done.
void must(doca_error_t status, const char* what);

/// The first physical function of one side; on the DPU side with its representor. Never closed.
struct Port {
    static const Port& host();
    static const Port& dpu();

    doca_dev* device = nullptr;
    doca_dev_rep* representor = nullptr;
};

/// Host memory that the device may use while this object lives.
class Window {
public:
    Window(const void* address, size_t size, bool writable);
    std::string_view descriptor() const { return descriptor_; }

private:
    CleanUps clean_ups_;
    std::string_view descriptor_;
};

/// The device's side of a window.
class Copier {
public:
    Copier();
    void copy(std::string_view descriptor, size_t offset, void* here, size_t size, bool to_host);

private:
    CleanUps clean_ups_;
    doca_pe* engine_ = nullptr;
    doca_dma* dma_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    uint64_t max_size_ = 0;
    /// Keeping the last import keeps the connection to the exporter, which the next one then shares.
    doca_mmap* last_import_ = nullptr;
};

}  // namespace softdpu::openmp
