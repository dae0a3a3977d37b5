// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/buf_inventory.hpp"

using namespace softdpu;

doca_error_t doca_buf_inventory_create(size_t count, doca_buf_inventory** inventory) {
    return api(NON_NULL(inventory), [&] {
        auto made = std::make_unique<BufInventory>();
        SOFTDPU_TRY(made->allocator.grow(count));
        *inventory = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_buf_inventory_start(doca_buf_inventory* inventory) {
    return api(NON_NULL(inventory), [&] { self(inventory).started = true; });
}

doca_error_t doca_buf_inventory_expand(doca_buf_inventory* inventory, uint32_t count) {
    return api(NON_NULL(inventory), [&] { return self(inventory).expand(count); });
}

doca_error_t doca_buf_inventory_stop(doca_buf_inventory* inventory) {
    return api(NON_NULL(inventory), [&] { self(inventory).started = false; });
}

doca_error_t doca_buf_inventory_destroy(doca_buf_inventory* inventory) {
    return api(NON_NULL(inventory), [&] {
        if (self(inventory).allocator.has_inherited_bufs()) return keep_forever(inventory), DOCA_SUCCESS;
        return delete_if(self(inventory).allocator.check_all_returned(), self(inventory));
    });
}

doca_error_t doca_buf_inventory_get_num_elements(const doca_buf_inventory* inventory, uint32_t* count) {
    return api(NON_NULL(inventory, count), [&] { *count = self(inventory).allocator.size(); });
}

doca_error_t doca_buf_inventory_get_num_free_elements(const doca_buf_inventory* inventory, uint32_t* count) {
    return api(NON_NULL(inventory, count), [&] { *count = self(inventory).allocator.available(); });
}

doca_error_t doca_buf_inventory_set_user_data(doca_buf_inventory* inventory, doca_data user_data) {
    return api(NON_NULL(inventory), [&] { self(inventory).user_data = user_data; });
}

doca_error_t doca_buf_inventory_get_user_data(const doca_buf_inventory* inventory, doca_data* user_data) {
    return api(NON_NULL(inventory, user_data), [&] { *user_data = self(inventory).user_data; });
}

doca_error_t doca_buf_inventory_buf_get_by_args(doca_buf_inventory* inventory, doca_mmap* mmap, void* addr, size_t len,
                                                void* data, size_t data_len, doca_buf** buf) {
    return api(NON_NULL(inventory, mmap, addr, data, buf),
               [&] { return self(inventory).take(self(mmap), addr, len, data, data_len, *buf); });
}

doca_error_t doca_buf_inventory_buf_dup(doca_buf_inventory* inventory, const doca_buf* original, doca_buf** copy) {
    return api(NON_NULL(inventory, original, copy), [&] { return self(inventory).duplicate(self(original), *copy); });
}

doca_error_t doca_buf_inventory_buf_reuse_by_args(doca_buf* buf, void* addr, size_t len, void* data, size_t data_len) {
    return api(NON_NULL(buf, addr, data), [&] {
        SOFTDPU_TRY(self(buf).check_live());
        SOFTDPU_TRY(Buf::check_layout(self(buf).mmap(), addr, len, data, data_len));
        self(buf).set_layout(addr, len, data, data_len);
        return DOCA_SUCCESS;
    });
}
