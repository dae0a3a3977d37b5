// SPDX-License-Identifier: Apache-2.0
// Entry points that differ from one library or task to the next only in their names.
#pragma once

#include "runtime/base/fast_path.hpp"
#include "runtime/core/task/context.hpp"

namespace softdpu {

template <class CTask>
[[gnu::noinline]] doca_task* guarded_as_task(CTask* task, const char* call) {
    return api_value(NON_NULL_IN(call, task), [&] { return &self(task); });
}

}  // namespace softdpu

/// create, as_ctx and cap_get_max_num_tasks of `doca_<library>`.
#define SOFTDPU_CONTEXT_SHIMS(library)                                                                           \
    doca_error_t doca_##library##_create(doca_dev* dev, doca_##library** library) {                              \
        return api(NON_NULL(dev, library), [&] { return doca_##library::Object::create(self(dev), *library); }); \
    }                                                                                                            \
    doca_ctx* doca_##library##_as_ctx(doca_##library* library) {                                                 \
        return api_value(NON_NULL(library), [&] { return &self(library); });                                     \
    }                                                                                                            \
    doca_error_t doca_##library##_cap_get_max_num_tasks(doca_##library* library, uint32_t* count) {              \
        return api(NON_NULL(library, count),                                                                     \
                   [&] { *count = static_cast<uint32_t>(self(library).device()[Cap::kQueueDepth]); });           \
    }

/// A query that gives NOT_SUPPORTED unless the device has the flag `cap`.
#define SOFTDPU_FLAG_SHIM(function, cap)                                            \
    doca_error_t function(const doca_devinfo* devinfo) {                            \
        return api(NON_NULL(devinfo), [&] { return self(devinfo).supports(cap); }); \
    }

/// A query that also returns `value`, which may mention `device`.
#define SOFTDPU_LIMIT_SHIM(function, cap, Type, result, value)         \
    doca_error_t function(const doca_devinfo* devinfo, Type* result) { \
        return api(NON_NULL(devinfo, result), [&] {                    \
            const Device& device = self(devinfo);                      \
            SOFTDPU_TRY(device.supports(cap));                         \
            *result = static_cast<Type>(value);                        \
            return DOCA_SUCCESS;                                       \
        });                                                            \
    }

/// `<CTask>_get_<name>`, which gives a member of the task.
#define SOFTDPU_GETTER_SHIM(CTask, Type, name, member)                                 \
    Type CTask##_get_##name(const CTask* task) {                                       \
        return api_value(NON_NULL(task), [&]() -> Type { return self(task).member; }); \
    }

/// The getter, and a setter that stores `value`, which may mention `name`.
#define SOFTDPU_FIELD_SHIMS(CTask, Type, name, member, value)                        \
    SOFTDPU_GETTER_SHIM(CTask, Type, name, member)                                   \
    void CTask##_set_##name(CTask* task, Type name) {                                \
        change_task(NON_NULL(task), task, [&](auto& held) { held.member = value; }); \
    }

#define SOFTDPU_AS_TASK_SHIM(CTask) SOFTDPU_AS_TASK_SHIM_NAMED(CTask, as_task)
#define SOFTDPU_AS_TASK_SHIM_NAMED(CTask, name)                                                            \
    doca_task* CTask##_##name(CTask* task) {                                                               \
        return ::softdpu::may_skip_guard(task) ? &self(task) : ::softdpu::guarded_as_task(task, __func__); \
    }

/// `<CTask>_set_conf`. `pool` is a member of the context.
#define SOFTDPU_CONF_SHIM(library, CTask, pool)                                                    \
    doca_error_t CTask##_set_conf(doca_##library* library, CTask##_completion_cb_t on_success,     \
                                  CTask##_completion_cb_t on_error, uint32_t num_tasks) {          \
        return api(NON_NULL(library, on_success, on_error),                                        \
                   [&] { return self(library).pool.configure(on_success, on_error, num_tasks); }); \
    }

/// set_conf, as_task, and the accessors of a task that has both a source and a destination.
#define SOFTDPU_TASK_SHIMS(library, CTask, pool)                                \
    SOFTDPU_CONF_SHIM(library, CTask, pool)                                     \
    SOFTDPU_AS_TASK_SHIM(CTask)                                                 \
    SOFTDPU_FIELD_SHIMS(CTask, const doca_buf*, src, source, self_or_null(src)) \
    SOFTDPU_FIELD_SHIMS(CTask, doca_buf*, dst, destination, self_or_null(dst))
