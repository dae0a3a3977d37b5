// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/ucx_layer/bounds.hpp"
#include "runtime/link/memory/descriptor.hpp"

namespace softdpu::ucx_layer {

/// The label of the layer's exports: "UCPM".
inline constexpr uint32_t kUcpMemoryLabel = 0x5543504D;

/// Another process's registered memory, accessed by that process's addresses. Every failure is logged.
class RemoteRegion {
public:
    /// With a route, the process may be on another node.
    ucs_status_t open(const link::ExportDescriptor& descriptor, const link::NodeRoute* route = nullptr);

    Bounds bounds() const { return {import_->address(), import_->length(), import_->rights()}; }

    ucs_status_t read(uint64_t address, void* to, size_t length) const;
    ucs_status_t write(uint64_t address, const void* from, size_t length) const;
    /// `expected` counts only for CSWAP.
    ucs_status_t atomic(ucp_atomic_op_t operation, uint64_t address, size_t width, uint64_t operand, uint64_t expected,
                        uint64_t& old) const;

private:
    std::unique_ptr<link::Import> import_;
};

}  // namespace softdpu::ucx_layer
