// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/one_sided.hpp"

#include <bit>
#include <cstring>

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/held_request.hpp"

namespace softdpu::ucx_layer {
namespace {

constexpr size_t kRelaySize = 256 * 1024;

/// On a card, an operation that needs a response is never complete when its call returns.
template <class Access>
ucs_status_ptr_t perform(const RmaTarget& target, const ucp_request_param_t& param, bool needs_response,
                         const Access& access) {
    const auto recorded = [target, access] {
        const ucs_status_t status = access(*target.key->region, target.address);
        if (status != UCS_OK) target.key->worker->record_failure(target.endpoint, status);
        return status;
    };
    const auto& worker = target.key->worker;
    if (worker->fences.must_hold()) return hold_access(worker, target.endpoint, param, recorded);
    return LayerRequest::from_status(worker, param, recorded(), needs_response);
}

ucs_status_t relay(const RemoteRegion& from, uint64_t source, const RemoteRegion& to, uint64_t destination,
                   size_t size) {
    const auto piece = std::make_unique_for_overwrite<std::byte[]>(std::min(size, kRelaySize));
    for (size_t done = 0; done < size; done += kRelaySize) {
        const size_t length = std::min(size - done, kRelaySize);
        SOFTDPU_UCS_TRY(from.read(source + done, piece.get(), length));
        SOFTDPU_UCS_TRY(to.write(destination + done, piece.get(), length));
    }
    return UCS_OK;
}

}  // namespace

ucs_status_t check_copy(const RmaTarget& target, const LocalBuffer& buffer, const ucp_request_param_t& param,
                        size_t& size) {
    SOFTDPU_UCS_TRY(size_in_bytes(param, buffer.count, size));
    return target.key->bounds.check(target.address, size,
                                    buffer.use == LocalBuffer::kSend ? link::kWrite : link::kRead);
}

ucs_status_t check_atomic(const RmaTarget& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                          const ucp_request_param_t& param, size_t& width) {
    SOFTDPU_UCS_TRY(size_in_bytes(param, 1, width));
    if (operand == nullptr || count != 1 || (width != 4 && width != 8) || number_of(operation) >= UCP_ATOMIC_OP_LAST) {
        return ucs_fail(UCS_ERR_INVALID_PARAM,
                        "an atomic operation needs a known code, and one operand of 4 or 8 bytes");
    }
    if ((operation == UCP_ATOMIC_OP_SWAP || operation == UCP_ATOMIC_OP_CSWAP) &&
        (param.op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER) == 0) {
        return ucs_fail(UCS_ERR_INVALID_PARAM, "a swap needs a reply buffer");
    }
    if (target.address % width != 0) {
        return ucs_fail(UCS_ERR_INVALID_PARAM, "{:#x} is not aligned to {} bytes", target.address, width);
    }
    return target.key != nullptr ? target.key->bounds.check(target.address, width, link::kAtomic) : UCS_OK;
}

ucs_status_ptr_t copy_directly(const RmaTarget& target, const LocalBuffer& buffer, const ucp_request_param_t& param) {
    const bool puts = buffer.use == LocalBuffer::kSend;
    const auto imported = ImportedMemory::from_param(&param);
    const auto local = reinterpret_cast<uintptr_t>(buffer.address);
    size_t size = 0;
    ucs_status_t status = check_copy(target, buffer, param, size);
    if (status == UCS_OK && imported != nullptr) {
        status = imported->region.bounds().check(local, size, puts ? link::kRead : link::kWrite);
    }
    if (status != UCS_OK) return as_pointer(status);

    return perform(target, param, !puts || imported != nullptr, [=](const RemoteRegion& remote, uint64_t address) {
        if (imported != nullptr) {
            return puts ? relay(imported->region, local, remote, address, size)
                        : relay(remote, address, imported->region, local, size);
        }
        return puts ? remote.write(address, buffer.address, size)
                    : remote.read(address, const_cast<void*>(buffer.address), size);
    });
}

ucs_status_ptr_t atomic_directly(const RmaTarget& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                                 const ucp_request_param_t& param) {
    static_assert(std::endian::native == std::endian::little, "a 4-byte word is the first half of a uint64_t here");
    size_t width = 0;
    const ucs_status_t status = check_atomic(target, operation, operand, count, param, width);
    if (status != UCS_OK) return as_pointer(status);

    void* reply = (param.op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER) != 0 ? param.reply_buffer : nullptr;
    uint64_t given = 0;
    std::memcpy(&given, operand, width);
    // For CSWAP the operand is the value to compare with, and the reply buffer brings the new one.
    uint64_t value = given;
    if (operation == UCP_ATOMIC_OP_CSWAP && reply != nullptr) std::memcpy(&value, reply, width);
    return perform(target, param, reply != nullptr, [=](const RemoteRegion& remote, uint64_t address) {
        uint64_t old = 0;
        SOFTDPU_UCS_TRY(remote.atomic(operation, address, width, value, given, old));
        if (reply != nullptr) std::memcpy(reply, &old, width);
        return UCS_OK;
    });
}

}  // namespace softdpu::ucx_layer
