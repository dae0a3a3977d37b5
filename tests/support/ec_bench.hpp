// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_erasure_coding.h>

#include "support/doca.hpp"

namespace softdpu::test {

/// A bench with an erasure coding context that has all four task types, and a record of its callbacks.
class EcBench : public Bench {
public:
    struct Report {
        doca_task* task;
        bool succeeded;
        bool operator==(const Report&) const = default;
    };

    explicit EcBench(bool start = true, uint32_t task_count = 16) {
        reports.reserve(4096);
        ok(doca_ec_create(device, &ec));
        context = doca_ec_as_ctx(ec);
        defer([this] { return doca_ec_destroy(ec); });
        defer([this] { return doca_ctx_stop(context); });
        ok(doca_ctx_set_user_data(context, {.ptr = this}));
        ok(doca_ec_task_create_set_conf(ec, record<doca_ec_task_create_as_task, true>,
                                        record<doca_ec_task_create_as_task, false>, task_count));
        ok(doca_ec_task_recover_set_conf(ec, record<doca_ec_task_recover_as_task, true>,
                                         record<doca_ec_task_recover_as_task, false>, 1));
        ok(doca_ec_task_update_set_conf(ec, record<doca_ec_task_update_as_task, true>,
                                        record<doca_ec_task_update_as_task, false>, 1));
        ok(doca_ec_task_galois_mul_set_conf(ec, record<doca_ec_task_galois_mul_as_task, true>,
                                            record<doca_ec_task_galois_mul_as_task, false>, 1));
        ok(doca_pe_connect_ctx(engine, context));
        if (start) ok(doca_ctx_start(context));
    }

    doca_ec_matrix* own(doca_ec_matrix* matrix) {
        defer([matrix] { return doca_ec_matrix_destroy(matrix); });
        return matrix;
    }
    doca_ec_matrix* code(size_t k, size_t m, doca_ec_matrix_type type = DOCA_EC_MATRIX_TYPE_CAUCHY) {
        doca_ec_matrix* matrix = nullptr;
        ok(doca_ec_matrix_create(ec, type, k, m, &matrix));
        return own(matrix);
    }
    doca_ec_matrix* raw(Bytes coefficients, size_t k, size_t m) {
        doca_ec_matrix* matrix = nullptr;
        ok(doca_ec_matrix_create_from_raw(ec, coefficients.data(), k, m, &matrix));
        return own(matrix);
    }
    template <auto make>
    doca_ec_matrix* derive(const doca_ec_matrix* from, std::vector<uint32_t> indices) {
        doca_ec_matrix* matrix = nullptr;
        ok(make(ec, from, indices.data(), indices.size(), &matrix));
        return own(matrix);
    }

    doca_task* create(const doca_ec_matrix* matrix, const doca_buf* from, doca_buf* to) {
        return allocate(doca_ec_task_create_allocate_init, doca_ec_task_create_as_task, matrix, from, to);
    }
    doca_task* recover(const doca_ec_matrix* matrix, const doca_buf* from, doca_buf* to) {
        return allocate(doca_ec_task_recover_allocate_init, doca_ec_task_recover_as_task, matrix, from, to);
    }
    doca_task* update(const doca_ec_matrix* matrix, const doca_buf* from, doca_buf* to) {
        return allocate(doca_ec_task_update_allocate_init, doca_ec_task_update_as_task, matrix, from, to);
    }
    doca_task* multiply(const doca_ec_matrix* matrix, const doca_buf* from, doca_buf* to) {
        return allocate(doca_ec_task_galois_mul_allocate_init, doca_ec_task_galois_mul_as_task, matrix, from, to);
    }
    /// A valid 2+1 task with buffers of its own.
    doca_task* any_task() { return create(code(2, 1), source(Bytes(128, 1)), destination(64)); }

    /// Submits, waits, frees, and gives the submit's refusal or the task's status.
    doca_error_t run(doca_task* task) {
        if (const doca_error_t refusal = doca_task_submit(task); refusal != DOCA_SUCCESS) {
            doca_task_free(task);
            return refusal;
        }
        drain();
        const doca_error_t status = doca_task_get_status(task);
        EXPECT_EQ(reports.back(), (Report{task, status == DOCA_SUCCESS}));
        doca_task_free(task);
        return status;
    }

    Bytes encode(const doca_ec_matrix* matrix, const Bytes& data, size_t parity_size) {
        doca_buf* parity = destination(parity_size);
        ok(run(create(matrix, source(data), parity)));
        return data_of(parity);
    }

    doca_ec* ec = nullptr;
    doca_ctx* context = nullptr;
    std::vector<Report> reports;
    std::function<void(doca_task*)> on_report;

private:
    template <auto as_task, bool kSucceeded, class T>
    static void record(T* task, doca_data /*task_data*/, doca_data bench) {
        auto& self = *static_cast<EcBench*>(bench.ptr);
        self.reports.push_back({as_task(task), kSucceeded});
        if (self.on_report) self.on_report(as_task(task));
    }

    template <class Allocate, class T>
    doca_task* allocate(Allocate make, doca_task* (*as_task)(T*), const doca_ec_matrix* matrix, const doca_buf* from,
                        doca_buf* to) {
        T* task = nullptr;
        ok(make(ec, matrix, from, to, {}, &task));
        return as_task(task);
    }
};

}  // namespace softdpu::test
