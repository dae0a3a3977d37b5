// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/buf_inventory.hpp"

namespace softdpu {

Status BufInventory::check_started(Status otherwise) const {
    return started ? DOCA_SUCCESS : fail(otherwise, "the inventory is not started");
}

Status BufInventory::check_available(uint32_t count) {
    if (count <= allocator.available()) return DOCA_SUCCESS;
    return empty_(DOCA_ERROR_NO_MEMORY, "the call needs {} of the inventory's {} buffers, and {} are free", count,
                  allocator.size(), allocator.available());
}

Status BufInventory::take(const Mmap& mmap, void* head, size_t length, void* data, size_t data_length, doca_buf*& buf) {
    SOFTDPU_TRY(Buf::check_layout(mmap, head, length, data, data_length));
    SOFTDPU_TRY(check_started(DOCA_ERROR_NOT_PERMITTED));
    SOFTDPU_TRY(check_available(1));
    Buf& taken = allocator.take(mmap);
    taken.set_layout(head, length, data, data_length);
    buf = &taken;
    return DOCA_SUCCESS;
}

Status BufInventory::duplicate(const Buf& original, doca_buf*& copy) {
    SOFTDPU_TRY(original.check_live());
    SOFTDPU_TRY(check_started(DOCA_ERROR_BAD_STATE));
    if (!original.mmap().started()) return fail(DOCA_ERROR_BAD_STATE, "the buffer's mmap is not started");
    SOFTDPU_TRY(original.check_head());
    SOFTDPU_TRY(check_available(original.list_length()));
    for (const Buf* member = &original; member != nullptr; member = member->next()) {
        if (member->lender() != nullptr)
            return fail(DOCA_ERROR_NOT_PERMITTED,
                        "the buffer is on loan from a receive queue, which reuses its memory");
    }
    Buf* first = nullptr;
    Buf* last = nullptr;
    for (const Buf* member = &original; member != nullptr; member = member->next()) {
        Buf& taken = allocator.take(member->mmap());
        taken.set_layout(member->head(), member->length(), member->data(), member->data_length());
        if (first == nullptr) {
            first = &taken;
        } else {
            SOFTDPU_TRY(first->chain(*last, taken));
        }
        last = &taken;
    }
    copy = first;
    return DOCA_SUCCESS;
}

Status BufInventory::expand(size_t count) {
    SOFTDPU_TRY(check_started(DOCA_ERROR_BAD_STATE));
    return allocator.grow(count);
}

}  // namespace softdpu
