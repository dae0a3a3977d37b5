// SPDX-License-Identifier: Apache-2.0
#include <algorithm>

#include "libs/eth/txq.hpp"
#include "runtime/core/task/task_shims.hpp"

using namespace softdpu;
using namespace softdpu::eth;

namespace {

/// Calls `use` with the batch, if that is a `Batch`.
template <class Batch, class Use>
Status with_batch(doca_task_batch* handle, Use&& use) {
    TaskBatch& batch = self(handle);
    if (&batch.kind() == &Batch::kKind) return use(static_cast<Batch&>(batch));
    return fail(DOCA_ERROR_INVALID_VALUE, "the batch is of {}, not of {}", batch.kind().name, Batch::kKind.name);
}

}  // namespace

/// What the two single tasks have alike. `operand` is the name of the source in their calls.
#define SOFTDPU_SEND_SHIMS(CTask, pool, operand)                                                      \
    doca_error_t CTask##_set_conf(doca_eth_txq* txq, CTask##_completion_cb_t on_success,              \
                                  CTask##_completion_cb_t on_error, uint32_t num_tasks) {             \
        return api(NON_NULL(txq, on_success, on_error),                                               \
                   [&] { return self(txq).pool.configure(on_success, on_error, num_tasks); });        \
    }                                                                                                 \
    doca_error_t CTask##_num_expand(doca_eth_txq* txq, uint32_t num_tasks) {                          \
        return api(NON_NULL(txq), [&] { return self(txq).pool.expand(num_tasks); });                  \
    }                                                                                                 \
    SOFTDPU_AS_TASK_SHIM_NAMED(CTask, as_doca_task)                                                   \
    void CTask##_set_##operand(CTask* task, doca_buf* buf) {                                          \
        change_task(NON_NULL(task), task, [&](Task& held) { held.source = self_or_null(buf); });      \
    }                                                                                                 \
    doca_error_t CTask##_get_##operand(const CTask* task, doca_buf** buf) {                           \
        return api(NON_NULL(task, buf), [&] { *buf = const_cast<Buf*>(self(task).source); });         \
    }                                                                                                 \
    void CTask##_set_ol_flags(CTask* task, uint16_t flags) {                                          \
        change_task(NON_NULL(task), task, [&](SingleSend& held) { held.options.checksums = flags; }); \
    }                                                                                                 \
    doca_error_t CTask##_get_metadata_array(CTask* task, uint32_t** metadata) {                       \
        return api(NON_NULL(task, metadata), [&] {                                                    \
            SOFTDPU_TRY(self(task).queue().check_metadata());                                         \
            *metadata = &self(task).options.metadata;                                                 \
            return DOCA_SUCCESS;                                                                      \
        });                                                                                           \
    }

/// `function`, which gives an array of a `Batch` if `check`, which may mention `typed`, succeeds.
#define SOFTDPU_BATCH_ARRAY_SHIM(function, Batch, Type, member, check) \
    doca_error_t function(doca_task_batch* batch, Type** array) {      \
        return api(NON_NULL(batch, array), [&] {                       \
            return with_batch<Batch>(batch, [&](Batch& typed) {        \
                SOFTDPU_TRY(check);                                    \
                *array = typed.member.data();                          \
                return DOCA_SUCCESS;                                   \
            });                                                        \
        });                                                            \
    }

/// What the two batches have alike.
#define SOFTDPU_SEND_BATCH_SHIMS(prefix, pool, Batch)                                                                  \
    doca_error_t prefix##_set_conf(doca_eth_txq* txq, doca_task_batch_max_tasks_number max_tasks,                      \
                                   uint16_t num_batches, prefix##_completion_cb_t on_success,                          \
                                   prefix##_completion_cb_t on_error) {                                                \
        return api(NON_NULL(txq, on_success, on_error),                                                                \
                   [&] { return self(txq).pool.configure(number_of(max_tasks), num_batches, on_success, on_error); }); \
    }                                                                                                                  \
    doca_error_t prefix##_num_expand(doca_eth_txq* txq, uint16_t num_batches) {                                        \
        return api(NON_NULL(txq), [&] { return self(txq).pool.expand(num_batches); });                                 \
    }                                                                                                                  \
    SOFTDPU_BATCH_ARRAY_SHIM(prefix##_get_ol_flags_array, Batch, uint16_t, checksums, DOCA_SUCCESS)                    \
    SOFTDPU_BATCH_ARRAY_SHIM(prefix##_get_metadata_array, Batch, uint32_t, metadata, typed.queue().check_metadata())

SOFTDPU_SEND_SHIMS(doca_eth_txq_task_send, frames, pkt)

doca_error_t doca_eth_txq_task_send_allocate_init(doca_eth_txq* txq, doca_buf* packet, doca_data user_data,
                                                  doca_eth_txq_task_send** task) {
    return api(NON_NULL(txq, task), [&] {
        return self(txq).frames.allocate(packet, nullptr, user_data, *task,
                                         [&](FrameTask& made) { made.options = self(txq).defaults(); });
    });
}

SOFTDPU_SEND_SHIMS(doca_eth_txq_task_lso_send, lsos, pkt_payload)

doca_error_t doca_eth_txq_task_lso_send_allocate_init(doca_eth_txq* txq, doca_buf* payload, doca_gather_list* headers,
                                                      doca_data user_data, doca_eth_txq_task_lso_send** task) {
    return api(NON_NULL(txq, task), [&] {
        return self(txq).lsos.allocate(payload, nullptr, user_data, *task, [&](LsoTask& made) {
            made.options = self(txq).defaults();
            made.headers = headers;
        });
    });
}

void doca_eth_txq_task_lso_send_set_headers(doca_eth_txq_task_lso_send* task, doca_gather_list* headers) {
    change_task(NON_NULL(task), task, [&](LsoTask& held) { held.headers = headers; });
}

doca_error_t doca_eth_txq_task_lso_send_get_headers(const doca_eth_txq_task_lso_send* task,
                                                    doca_gather_list** headers) {
    return api(NON_NULL(task, headers), [&] { *headers = self(task).headers; });
}

void doca_eth_txq_task_lso_send_set_mss(doca_eth_txq_task_lso_send* task, uint16_t mss) {
    change_task(NON_NULL(task), task, [&](LsoTask& held) { held.options.mss = mss; });
}

SOFTDPU_SEND_BATCH_SHIMS(doca_eth_txq_task_batch_send, frame_batches, FrameBatch)

doca_error_t doca_eth_txq_task_batch_send_allocate(doca_eth_txq* txq, uint16_t num_tasks, doca_data user_data,
                                                   doca_buf*** packets, doca_data** task_user_data,
                                                   doca_task_batch** batch) {
    return api(NON_NULL(txq, packets, task_user_data, batch), [&] {
        return self(txq).frame_batches.allocate(num_tasks, user_data, *batch, [&](FrameBatch& made) {
            made.initialize();
            *packets = made.sources.data();
            *task_user_data = made.task_data.data();
        });
    });
}

SOFTDPU_SEND_BATCH_SHIMS(doca_eth_txq_task_batch_lso_send, lso_batches, LsoBatch)
SOFTDPU_BATCH_ARRAY_SHIM(doca_eth_txq_task_batch_lso_send_get_mss_array, LsoBatch, uint16_t, mss, DOCA_SUCCESS)

doca_error_t doca_eth_txq_task_batch_lso_send_allocate(doca_eth_txq* txq, uint16_t num_tasks, doca_data user_data,
                                                       doca_buf*** payloads, doca_gather_list*** headers,
                                                       doca_data** task_user_data, doca_task_batch** batch) {
    return api(NON_NULL(txq, payloads, headers, task_user_data, batch), [&] {
        return self(txq).lso_batches.allocate(num_tasks, user_data, *batch, [&](LsoBatch& made) {
            made.initialize();
            std::fill_n(made.headers.begin(), num_tasks, nullptr);
            std::fill_n(made.mss.begin(), num_tasks, self(txq).defaults().mss);
            *payloads = made.sources.data();
            *headers = made.headers.data();
            *task_user_data = made.task_data.data();
        });
    });
}
