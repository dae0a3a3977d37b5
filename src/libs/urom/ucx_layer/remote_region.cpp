// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/remote_region.hpp"

#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {

ucs_status_t RemoteRegion::open(const link::ExportDescriptor& descriptor, const link::NodeRoute* route) {
    SOFTDPU_UCS_TRY(ucs_status_of(link::Import::open(link::bytes_of(descriptor), import_, route)));
    if (import_->label() == kUcpMemoryLabel) return UCS_OK;
    return ucs_fail(UCS_ERR_INVALID_PARAM, "the descriptor is not of memory that ucp_mem_map registered");
}

ucs_status_t RemoteRegion::read(uint64_t address, void* to, size_t length) const {
    return length == 0 ? UCS_OK : ucs_status_of(import_->read(address - import_->address(), to, length));
}

ucs_status_t RemoteRegion::write(uint64_t address, const void* from, size_t length) const {
    return length == 0 ? UCS_OK : ucs_status_of(import_->write(address - import_->address(), from, length));
}

ucs_status_t RemoteRegion::atomic(ucp_atomic_op_t operation, uint64_t address, size_t width, uint64_t operand,
                                  uint64_t expected, uint64_t& old) const {
    const auto apply = [&](link::Atomic op, uint64_t value, uint64_t only_if) {
        return ucs_status_of(import_->atomic(op, address - import_->address(), width, value, only_if, old));
    };
    if (operation == UCP_ATOMIC_OP_ADD) return apply(link::Atomic::kAdd, operand, 0);
    if (operation == UCP_ATOMIC_OP_SWAP) return apply(link::Atomic::kSwap, operand, 0);
    if (operation == UCP_ATOMIC_OP_CSWAP) return apply(link::Atomic::kCompareSwap, operand, expected);

    for (uint64_t guess = 0;; guess = old) {
        const uint64_t value = operation == UCP_ATOMIC_OP_AND  ? guess & operand
                               : operation == UCP_ATOMIC_OP_OR ? guess | operand
                                                               : guess ^ operand;
        SOFTDPU_UCS_TRY(apply(link::Atomic::kCompareSwap, value, guess));
        if (old == guess) return UCS_OK;
    }
}

}  // namespace softdpu::ucx_layer
