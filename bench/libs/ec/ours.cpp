// SPDX-License-Identifier: Apache-2.0
#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <softdpu/erasure_coding.h>

#include <memory>
#include <numeric>

#include "libs/ec/contenders.hpp"

namespace softdpu::bench {

Ours::Ours(std::span<uint8_t> memory, const std::string& kernel, int threads) {
    ::setenv("SOFTDPU_EC_KERNEL", kernel.c_str(), 1);
    ::setenv("SOFTDPU_THREADS", std::to_string(threads).c_str(), 1);
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    ok(doca_dev_open(list[0], &device_));
    ok(doca_devinfo_destroy_list(list));
    ok(doca_ec_create(device_, &ec_));

    const auto ended = [](auto*, doca_data done, doca_data) { *static_cast<bool*>(done.ptr) = true; };
    ok(doca_ec_task_create_set_conf(ec_, ended, ended, 1));
    ok(doca_ec_task_recover_set_conf(ec_, ended, ended, 1));
    ok(doca_ec_task_update_set_conf(ec_, ended, ended, 1));
    ok(doca_pe_create(&engine_));
    ok(doca_pe_connect_ctx(engine_, doca_ec_as_ctx(ec_)));
    ok(doca_ctx_start(doca_ec_as_ctx(ec_)));

    ok(doca_mmap_create(&mmap_));
    ok(doca_mmap_set_memrange(mmap_, memory.data(), memory.size()));
    ok(doca_mmap_add_dev(mmap_, device_));
    ok(doca_mmap_start(mmap_));
    ok(doca_buf_inventory_create(2, &inventory_));
    ok(doca_buf_inventory_start(inventory_));
    ok(doca_buf_inventory_buf_get_by_addr(inventory_, mmap_, memory.data(), memory.size(), &source_));
    ok(doca_buf_inventory_buf_get_by_addr(inventory_, mmap_, memory.data(), memory.size(), &destination_));
}

Ours::~Ours() {
    doca_buf_dec_refcount(source_, nullptr);
    doca_buf_dec_refcount(destination_, nullptr);
    doca_buf_inventory_destroy(inventory_);
    doca_mmap_destroy(mmap_);
    doca_ctx_stop(doca_ec_as_ctx(ec_));
    doca_ec_destroy(ec_);
    doca_pe_destroy(engine_);
    doca_dev_close(device_);
}

std::string Ours::kernel() const { return softdpu_ec_get_kernel_name(ec_); }

Contender Ours::contender(const Job& job, Stripes& stripes) {
    using Matrix = std::shared_ptr<doca_ec_matrix>;
    doca_ec_matrix* made = nullptr;
    ok(doca_ec_matrix_create(ec_, DOCA_EC_MATRIX_TYPE_CAUCHY, job.k, job.m, &made));
    Matrix matrix(made, doca_ec_matrix_destroy);
    std::vector<uint32_t> indices(job.m);
    std::iota(indices.begin(), indices.end(), 0);

    const doca_data done{.ptr = &done_};
    doca_task* held = nullptr;
    if (job.operation == Operation::kEncode) {
        doca_ec_task_create* task = nullptr;
        ok(doca_ec_task_create_allocate_init(ec_, made, source_, destination_, done, &task));
        held = doca_ec_task_create_as_task(task);
    } else if (job.operation == Operation::kRecover) {
        doca_ec_task_recover* task = nullptr;
        ok(doca_ec_matrix_create_recover(ec_, matrix.get(), indices.data(), job.m, &made));
        ok(doca_ec_task_recover_allocate_init(ec_, made, source_, destination_, done, &task));
        held = doca_ec_task_recover_as_task(task);
    } else {
        doca_ec_task_update* task = nullptr;
        ok(doca_ec_matrix_create_update(ec_, matrix.get(), &indices[1], 1, &made));
        ok(doca_ec_task_update_allocate_init(ec_, made, source_, destination_, done, &task));
        held = doca_ec_task_update_as_task(task);
    }
    if (made != matrix.get()) matrix.reset(made, doca_ec_matrix_destroy);

    return [this, job, &stripes, matrix, task = std::shared_ptr<doca_task>(held, doca_task_free)](size_t count) {
        for (; count > 0; --count) {
            uint8_t* stripe = stripes.next(job.stripe_size());
            ok(doca_buf_set_data(source_, stripe, job.inputs() * job.block));
            ok(doca_buf_set_data(destination_, stripe + job.output_offset(), 0));
            done_ = false;
            ok(doca_task_submit(task.get()));
            while (!done_) doca_pe_progress(engine_);
            ok(doca_task_get_status(task.get()));
        }
    };
}

}  // namespace softdpu::bench
