// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/buf_pool.hpp"

using namespace softdpu;

doca_error_t doca_buf_pool_create(size_t count, size_t element_size, const doca_mmap* mmap, doca_buf_pool** pool) {
    return api(NON_NULL(mmap, pool), [&] {
        auto made = std::make_unique<BufPool>(self(mmap), element_size);
        SOFTDPU_TRY(made->reserve(count));
        *pool = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_buf_pool_set_element_alignment(doca_buf_pool* pool, size_t alignment) {
    return api(NON_NULL(pool), [&] { return self(pool).set_alignment(alignment); });
}

doca_error_t doca_buf_pool_get_element_alignment(const doca_buf_pool* pool, size_t* alignment) {
    return api(NON_NULL(pool, alignment), [&] { *alignment = self(pool).alignment(); });
}

doca_error_t doca_buf_pool_set_user_data(doca_buf_pool* pool, doca_data user_data) {
    return api(NON_NULL(pool), [&] {
        SOFTDPU_TRY(self(pool).check_not_started());
        self(pool).user_data = user_data;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_buf_pool_get_user_data(const doca_buf_pool* pool, doca_data* user_data) {
    return api(NON_NULL(pool, user_data), [&] { *user_data = self(pool).user_data; });
}

doca_error_t doca_buf_pool_start(doca_buf_pool* pool) {
    return api(NON_NULL(pool), [&] { return self(pool).start(); });
}

doca_error_t doca_buf_pool_buf_alloc(doca_buf_pool* pool, doca_buf** buf) {
    return api(NON_NULL(pool, buf), [&] { return self(pool).take(*buf); });
}

doca_error_t doca_buf_pool_get_num_elements(const doca_buf_pool* pool, uint32_t* count) {
    return api(NON_NULL(pool, count), [&] { *count = self(pool).allocator().size(); });
}

doca_error_t doca_buf_pool_get_num_free_elements(const doca_buf_pool* pool, uint32_t* count) {
    return api(NON_NULL(pool, count), [&] { *count = self(pool).allocator().available(); });
}

doca_error_t doca_buf_pool_stop(doca_buf_pool* pool) {
    return api(NON_NULL(pool), [&] { return self(pool).stop(); });
}

doca_error_t doca_buf_pool_destroy(doca_buf_pool* pool) {
    return api(NON_NULL(pool), [&] {
        if (self(pool).allocator().has_inherited_bufs()) return keep_forever(pool), DOCA_SUCCESS;
        return delete_if(self(pool).stop(), self(pool));
    });
}
