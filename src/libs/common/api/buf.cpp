// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/buf.hpp"

#include "runtime/base/fast_path.hpp"

using namespace softdpu;

namespace {

/// `api` for a call that reads a buffer, which must not have been released.
template <class Body>
Status read_buf(ApiCall entry, const doca_buf* buf, Body&& body) {
    return api(entry, [&] {
        SOFTDPU_TRY(self(buf).check_live());
        body();
        return DOCA_SUCCESS;
    });
}

[[gnu::noinline]] Status set_data(doca_buf* buf, void* data, size_t length, const char* call) {
    return api(NON_NULL_IN(call, buf, data), [&] { return self(buf).set_data(data, length); });
}

[[gnu::noinline]] Status set_data_length(doca_buf* buf, size_t length, const char* call) {
    return api(NON_NULL_IN(call, buf), [&] { return self(buf).set_data(self(buf).data(), length); });
}

[[gnu::noinline]] Status clear_data(doca_buf* buf, const char* call) {
    return api(NON_NULL_IN(call, buf), [&] { return self(buf).clear_data(); });
}

}  // namespace

doca_error_t doca_buf_get_head(const doca_buf* buf, void** head) {
    return api(NON_NULL(buf, head), [&] { *head = self(buf).head(); });
}

doca_error_t doca_buf_get_len(const doca_buf* buf, size_t* len) {
    return api(NON_NULL(buf, len), [&] { *len = self(buf).length(); });
}

doca_error_t doca_buf_get_data(const doca_buf* buf, void** data) {
    return api(NON_NULL(buf, data), [&] { *data = self(buf).data(); });
}

doca_error_t doca_buf_get_data_len(const doca_buf* buf, size_t* data_len) {
    return api(NON_NULL(buf, data_len), [&] { *data_len = self(buf).data_length(); });
}

doca_error_t doca_buf_set_data(doca_buf* buf, void* data, size_t data_len) {
    if (may_skip_guard(buf, data) && self(buf).try_set_data(data, data_len)) return DOCA_SUCCESS;
    return set_data(buf, data, data_len, __func__);
}

doca_error_t doca_buf_set_data_len(doca_buf* buf, size_t data_len) {
    if (may_skip_guard(buf) && self(buf).try_set_data(self(buf).data(), data_len)) return DOCA_SUCCESS;
    return set_data_length(buf, data_len, __func__);
}

doca_error_t doca_buf_reset_data_len(doca_buf* buf) {
    return may_skip_guard(buf) && self(buf).live() ? self(buf).clear_data() : clear_data(buf, __func__);
}

doca_error_t doca_buf_get_refcount(const doca_buf* buf, uint16_t* refcount) {
    return api(NON_NULL(buf, refcount), [&] { *refcount = self(buf).references(); });
}

doca_error_t doca_buf_inc_refcount(doca_buf* buf, uint16_t* previous) {
    return api(NON_NULL(buf), [&] { return self(buf).add_reference(previous); });
}

doca_error_t doca_buf_dec_refcount(doca_buf* buf, uint16_t* previous) {
    return api(NON_NULL(buf), [&] { return self(buf).drop_reference(previous); });
}

doca_error_t doca_buf_chain_list(doca_buf* first, doca_buf* second) {
    return api(NON_NULL(first, second), [&] { return self(first).chain(self(first).last(), self(second)); });
}

doca_error_t doca_buf_chain_list_tail(doca_buf* first, doca_buf* first_tail, doca_buf* second) {
    return api(NON_NULL(first, first_tail, second), [&] { return self(first).chain(self(first_tail), self(second)); });
}

doca_error_t doca_buf_unchain_list(doca_buf* first, doca_buf* second) {
    return api(NON_NULL(first, second), [&] { return self(first).unchain(self(second)); });
}

doca_error_t doca_buf_get_list_len(const doca_buf* buf, uint32_t* count) {
    return api(NON_NULL(buf, count), [&] {
        SOFTDPU_TRY(self(buf).check_live());
        SOFTDPU_TRY(self(buf).check_head());
        *count = self(buf).list_length();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_buf_get_next_in_list(doca_buf* buf, doca_buf** next) {
    return read_buf(NON_NULL(buf, next), buf, [&] { *next = self(buf).next(); });
}

doca_error_t doca_buf_get_last_in_list(doca_buf* buf, doca_buf** last) {
    return read_buf(NON_NULL(buf, last), buf, [&] { *last = &self(buf).last(); });
}

doca_error_t doca_buf_is_in_list(const doca_buf* buf, uint8_t* is_in_list) {
    return read_buf(NON_NULL(buf, is_in_list), buf,
                    [&] { *is_in_list = !self(buf).is_first() || self(buf).next() != nullptr; });
}

doca_error_t doca_buf_is_first_in_list(const doca_buf* buf, uint8_t* is_first) {
    return read_buf(NON_NULL(buf, is_first), buf, [&] { *is_first = self(buf).is_first(); });
}

doca_error_t doca_buf_is_last_in_list(const doca_buf* buf, uint8_t* is_last) {
    return read_buf(NON_NULL(buf, is_last), buf, [&] { *is_last = self(buf).next() == nullptr; });
}
