// SPDX-License-Identifier: Apache-2.0
#include <memory>

#include "runtime/base/fast_path.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_batch.hpp"
#include "runtime/diag/options.hpp"

using namespace softdpu;

namespace {

Status submit(Task& task, uint32_t flags) { return task.context().tasks().submit(task, flags, nullptr); }

Status check_and_submit(Task& task) {
    SOFTDPU_TRY(task.check_held(diag::Rule::kSubmittedTwice));
    SOFTDPU_TRY(task.context().check_running());
    SOFTDPU_TRY(task.check());
    return submit(task, DOCA_TASK_SUBMIT_FLAG_FLUSH);
}

template <class CTask>
[[gnu::noinline]] Status status_of(const CTask* task, const char* call) {
    // The task's failure is not this call's, and must not replace the thread's last error.
    Status status = DOCA_SUCCESS;
    SOFTDPU_TRY(api(NON_NULL_IN(call, task), [&] { status = self(task).status(); }));
    return status;
}

}  // namespace

doca_error_t doca_pe_create(doca_pe** pe) {
    return api(NON_NULL(pe), [&] {
        auto made = std::make_unique<ProgressEngine>();
        SOFTDPU_TRY(made->open());
        *pe = made.release();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_pe_destroy(doca_pe* pe) {
    return api(NON_NULL(pe), [&] { return delete_if(self(pe).check_unused(), self(pe)); });
}

doca_error_t doca_pe_connect_ctx(doca_pe* pe, doca_ctx* ctx) {
    return api(NON_NULL(pe, ctx), [&] { return self(ctx).connect(self(pe)); });
}

doca_error_t doca_pe_get_num_inflight_tasks(const doca_pe* pe, size_t* count) {
    return api(NON_NULL(pe, count), [&] { *count = self(pe).tasks_in_flight(); });
}

uint8_t doca_pe_progress(doca_pe* pe) {
    return api_value(NON_NULL(pe), [&] {
        return seldom(diag::checking()) ? self(pe).progress_checked() : self(pe).progress<Context>();
    });
}

doca_error_t doca_pe_set_event_mode(doca_pe* pe, doca_pe_event_mode mode) {
    return api(NON_NULL(pe), [&] { return self(pe).set_mode(number_of(mode)); });
}

doca_error_t doca_pe_get_notification_handle(const doca_pe* pe, doca_notification_handle_t* handle) {
    return api(NON_NULL(pe, handle), [&] { *handle = self(pe).handle(); });
}

doca_error_t doca_pe_request_notification(doca_pe* pe) {
    return api(NON_NULL(pe), [&] { self(pe).request_notification(); });
}

doca_error_t doca_pe_clear_notification(doca_pe* pe, doca_notification_handle_t /*handle*/) {
    return api(NON_NULL(pe), [&] { self(pe).clear_notification(); });
}

doca_error_t doca_task_submit(doca_task* task) {
    return api(NON_NULL(task), [&] { return submit(self(task), DOCA_TASK_SUBMIT_FLAG_FLUSH); });
}

doca_error_t doca_task_submit_ex(doca_task* task, uint32_t flags) {
    return api(NON_NULL(task), [&] { return submit(self(task), flags); });
}

doca_error_t doca_task_try_submit(doca_task* task) {
    return api(NON_NULL(task), [&] { return check_and_submit(self(task)); });
}

void doca_task_free(doca_task* task) {
    api_void(NON_NULL(task), [&] { self(task).free(); });
}

doca_error_t doca_task_get_status(const doca_task* task) {
    return may_skip_guard(task) ? self(task).status() : status_of(task, __func__);
}

doca_ctx* doca_task_get_ctx(const doca_task* task) {
    return api_value(NON_NULL(task), [&] { return &self(task).context(); });
}

doca_data doca_task_get_user_data(const doca_task* task) {
    return api_value(NON_NULL(task), [&] { return self(task).user_data; });
}

void doca_task_set_user_data(doca_task* task, doca_data user_data) {
    api_void(NON_NULL(task), [&] { self(task).user_data = user_data; });
}

doca_error_t doca_task_batch_submit(doca_task_batch* batch) {
    return api(NON_NULL(batch), [&] { return submit(self(batch), DOCA_TASK_SUBMIT_FLAG_FLUSH); });
}

doca_error_t doca_task_batch_try_submit(doca_task_batch* batch) {
    return api(NON_NULL(batch), [&] { return check_and_submit(self(batch)); });
}

void doca_task_batch_free(doca_task_batch* batch) {
    api_void(NON_NULL(batch), [&] { self(batch).free(); });
}

doca_error_t doca_task_batch_get_status(const doca_task_batch* batch) { return status_of(batch, __func__); }

uint16_t doca_task_batch_get_tasks_num(doca_task_batch* batch) {
    return api_value(NON_NULL(batch), [&] { return self(batch).size(); });
}

doca_ctx* doca_task_batch_get_ctx(const doca_task_batch* batch) {
    return api_value(NON_NULL(batch), [&] { return &self(batch).context(); });
}

doca_data doca_task_batch_get_ctx_user_data(const doca_task_batch* batch) {
    return api_value(NON_NULL(batch), [&] { return self(batch).context().user_data; });
}

doca_data doca_task_batch_get_user_data(const doca_task_batch* batch) {
    return api_value(NON_NULL(batch), [&] { return self(batch).user_data; });
}

void doca_task_batch_set_user_data(doca_task_batch* batch, doca_data user_data) {
    api_void(NON_NULL(batch), [&] { self(batch).user_data = user_data; });
}
