// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/one_sided.hpp"

#include <bit>
#include <cstring>

#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {
namespace {

constexpr size_t kRelaySize = 256 * 1024;

/// On a card, an operation that awaits an answer is never complete when its call returns.
ucs_status_ptr_t report(const std::shared_ptr<Worker>& worker, const ucp_request_param_t& param, ucs_status_t status,
                        bool awaits_answer) {
    const bool later = awaits_answer || status != UCS_OK || (param.op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) != 0;
    return later ? Request::ended(worker, param, status) : as_pointer(status);
}

ucs_status_ptr_t report(const Target& target, const ucp_request_param_t& param, ucs_status_t status,
                        bool awaits_answer) {
    if (status != UCS_OK) target.key.worker->note_direct(target.endpoint, status);
    return report(target.key.worker, param, status, awaits_answer);
}

ucs_status_t relay(const Window& from, uint64_t source, const Window& to, uint64_t destination, size_t size) {
    const auto piece = std::make_unique_for_overwrite<std::byte[]>(std::min(size, kRelaySize));
    for (size_t done = 0; done < size; done += kRelaySize) {
        const size_t length = std::min(size - done, kRelaySize);
        SOFTDPU_UCS_TRY(from.read(source + done, piece.get(), length));
        SOFTDPU_UCS_TRY(to.write(destination + done, piece.get(), length));
    }
    return UCS_OK;
}

ucs_status_t check_atomic(const Target& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                          const ucp_request_param_t& param, size_t& width) {
    SOFTDPU_UCS_TRY(size_in_bytes(param, 1, width));
    if (operand == nullptr || count != 1 || (width != 4 && width != 8) || number_of(operation) >= UCP_ATOMIC_OP_LAST) {
        return refuse(UCS_ERR_INVALID_PARAM, "an atomic operation needs a known code, and one operand of 4 or 8 bytes");
    }
    if ((operation == UCP_ATOMIC_OP_SWAP || operation == UCP_ATOMIC_OP_CSWAP) &&
        (param.op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER) == 0) {
        return refuse(UCS_ERR_INVALID_PARAM, "a swap needs a reply buffer");
    }
    if (target.address % width != 0) {
        return refuse(UCS_ERR_INVALID_PARAM, "{:#x} is not aligned to {} bytes", target.address, width);
    }
    return target.key.window.check(target.address, width, link::kAtomic);
}

}  // namespace

ucs_status_ptr_t copy_directly(const Target& target, const LocalBuffer& buffer, const ucp_request_param_t& param) {
    const bool puts = buffer.use == LocalBuffer::kSent;
    const Window& there = target.key.window;
    const auto imported = ImportedMemory::named_by(&param);
    const auto local = reinterpret_cast<uintptr_t>(buffer.address);
    size_t size = 0;
    ucs_status_t status = size_in_bytes(param, buffer.count, size);
    if (status == UCS_OK) status = there.check(target.address, size, puts ? link::kWrite : link::kRead);
    if (status == UCS_OK && imported) status = imported->window.check(local, size, puts ? link::kRead : link::kWrite);
    if (status != UCS_OK) return as_pointer(status);

    if (imported != nullptr) {
        status = puts ? relay(imported->window, local, there, target.address, size)
                      : relay(there, target.address, imported->window, local, size);
    } else {
        status = puts ? there.write(target.address, buffer.address, size)
                      : there.read(target.address, const_cast<void*>(buffer.address), size);
    }
    return report(target, param, status, !puts || imported != nullptr);
}

ucs_status_ptr_t operate_directly(const Target& target, ucp_atomic_op_t operation, const void* operand, size_t count,
                                  const ucp_request_param_t& param) {
    static_assert(std::endian::native == std::endian::little, "a 4-byte word is the first half of a uint64_t here");
    size_t width = 0;
    ucs_status_t status = check_atomic(target, operation, operand, count, param, width);
    if (status != UCS_OK) return as_pointer(status);

    void* reply = (param.op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER) != 0 ? param.reply_buffer : nullptr;
    uint64_t given = 0;
    uint64_t old = 0;
    std::memcpy(&given, operand, width);
    // For CSWAP the operand is the value to compare with, and the reply buffer brings the new one.
    uint64_t value = given;
    if (operation == UCP_ATOMIC_OP_CSWAP && reply != nullptr) std::memcpy(&value, reply, width);
    status = target.key.window.atomic(operation, target.address, width, value, given, old);
    if (status == UCS_OK && reply != nullptr) std::memcpy(reply, &old, width);
    return report(target, param, status, reply != nullptr);
}

std::optional<ucs_status_ptr_t> flush_directly(const std::shared_ptr<Worker>& worker, ucp_ep_h endpoint,
                                               const ucp_request_param_t& param) {
    const ucs_status_t status = worker != nullptr ? worker->flush(endpoint) : UCS_INPROGRESS;
    if (status == UCS_INPROGRESS) return std::nullopt;
    // It completes after the requests in front of it.
    return report(worker, param, status, worker->has_finished());
}

}  // namespace softdpu::ucx_layer
