// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/context.hpp"

using namespace softdpu;

doca_error_t doca_ctx_get_state(const doca_ctx* ctx, doca_ctx_states* state) {
    return api(NON_NULL(ctx, state), [&] { *state = self(ctx).state(); });
}

doca_error_t doca_ctx_set_state_changed_cb(doca_ctx* ctx, doca_ctx_state_changed_callback_t callback) {
    return api(NON_NULL(ctx), [&] { self(ctx).on_state_changed = callback; });
}

doca_error_t doca_ctx_set_user_data(doca_ctx* ctx, doca_data user_data) {
    return api(NON_NULL(ctx), [&] { self(ctx).user_data = user_data; });
}

doca_error_t doca_ctx_get_user_data(const doca_ctx* ctx, doca_data* user_data) {
    return api(NON_NULL(ctx, user_data), [&] { *user_data = self(ctx).user_data; });
}

doca_error_t doca_ctx_start(doca_ctx* ctx) {
    return api(NON_NULL(ctx), [&] { return self(ctx).start(); });
}

doca_error_t doca_ctx_stop(doca_ctx* ctx) {
    return api(NON_NULL(ctx), [&] { return self(ctx).stop(); });
}

void doca_ctx_flush_tasks(doca_ctx* ctx) {
    api_void(NON_NULL(ctx), [&] { self(ctx).tasks().flush(); });
}

doca_error_t doca_ctx_get_num_inflight_tasks(const doca_ctx* ctx, size_t* count) {
    return api(NON_NULL(ctx, count), [&] { *count = self(ctx).tasks_in_flight(); });
}

doca_error_t doca_ctx_cap_get_num_completion_vectors(const doca_devinfo* devinfo, uint32_t* count) {
    return api(NON_NULL(devinfo, count), [&] { *count = 1; });
}

doca_error_t doca_ctx_set_completion_vector(doca_ctx* ctx, uint32_t vector) {
    return api(NON_NULL(ctx), [&] {
        SOFTDPU_TRY(self(ctx).check_idle());
        return vector == 0 ? DOCA_SUCCESS : fail(DOCA_ERROR_INVALID_VALUE, "the vector is {}; only 0 exists", vector);
    });
}

doca_error_t doca_ctx_set_datapath_on_dpa(doca_ctx* ctx, doca_dpa* /*dpa*/) {
    return api(NON_NULL(ctx), [] { return unsupported("a data path on the DPA"); });
}

doca_error_t doca_ctx_set_datapath_on_gpu(doca_ctx* ctx, doca_gpu* /*gpu*/) {
    return api(NON_NULL(ctx), [] { return unsupported("a data path on a GPU"); });
}
