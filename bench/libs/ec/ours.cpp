// SPDX-License-Identifier: Apache-2.0
#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <softdpu/erasure_coding.h>

#include <memory>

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

    const auto ended = [](auto*, doca_data in_flight, doca_data) { --*static_cast<size_t*>(in_flight.ptr); };
    ok(doca_ec_task_create_set_conf(ec_, ended, ended, kMaxDepth));
    ok(doca_ec_task_recover_set_conf(ec_, ended, ended, kMaxDepth));
    ok(doca_ec_task_update_set_conf(ec_, ended, ended, kMaxDepth));
    ok(doca_pe_create(&engine_));
    ok(doca_pe_connect_ctx(engine_, doca_ec_as_ctx(ec_)));
    ok(doca_ctx_start(doca_ec_as_ctx(ec_)));

    ok(doca_mmap_create(&mmap_));
    ok(doca_mmap_set_memrange(mmap_, memory.data(), memory.size()));
    ok(doca_mmap_add_dev(mmap_, device_));
    ok(doca_mmap_start(mmap_));
    ok(doca_buf_inventory_create(2 * kMaxDepth, &inventory_));
    ok(doca_buf_inventory_start(inventory_));
    for (size_t i = 0; i < kMaxDepth; ++i) {
        ok(doca_buf_inventory_buf_get_by_addr(inventory_, mmap_, memory.data(), memory.size(), &sources_[i]));
        ok(doca_buf_inventory_buf_get_by_addr(inventory_, mmap_, memory.data(), memory.size(), &destinations_[i]));
    }
}

Ours::~Ours() {
    for (size_t i = 0; i < kMaxDepth; ++i) {
        doca_buf_dec_refcount(sources_[i], nullptr);
        doca_buf_dec_refcount(destinations_[i], nullptr);
    }
    doca_buf_inventory_destroy(inventory_);
    doca_mmap_destroy(mmap_);
    doca_ctx_stop(doca_ec_as_ctx(ec_));
    doca_ec_destroy(ec_);
    doca_pe_destroy(engine_);
    doca_dev_close(device_);
}

std::string Ours::kernel() const { return softdpu_ec_get_kernel_name(ec_); }

/// A job's matrices and tasks.
struct Ours::Tasks {
    using Matrix = std::unique_ptr<doca_ec_matrix, decltype(&doca_ec_matrix_destroy)>;

    Tasks(Ours& owner, Job work) : ours(owner), job(std::move(work)), code(nullptr, doca_ec_matrix_destroy) {
        doca_ec_matrix* made = nullptr;
        ok(doca_ec_matrix_create(ours.ec_, DOCA_EC_MATRIX_TYPE_CAUCHY, job.k, job.m, &made));
        code.reset(made);
        for (auto& pattern : job.patterns) {
            if (job.operation != Operation::kEncode) derived.push_back(derive(pattern));
        }
        const doca_data in_flight{.ptr = &ours.in_flight_};
        for (size_t i = 0; i < job.depth; ++i) {
            const auto add = [&]<class Task>(auto allocate, doca_task* (*as_task)(Task*), const Matrix& matrix) {
                Task* task = nullptr;
                ok(allocate(ours.ec_, matrix.get(), ours.sources_[i], ours.destinations_[i], in_flight, &task));
                tasks.emplace_back(as_task(task), doca_task_free);
                return task;
            };
            if (job.recovers()) {
                recovers.push_back(add(doca_ec_task_recover_allocate_init, doca_ec_task_recover_as_task, derived[0]));
            } else if (job.operation == Operation::kUpdate) {
                add(doca_ec_task_update_allocate_init, doca_ec_task_update_as_task, derived[0]);
            } else {
                add(doca_ec_task_create_allocate_init, doca_ec_task_create_as_task, code);
            }
        }
    }

    Matrix derive(std::vector<uint32_t>& blocks) const {
        doca_ec_matrix* made = nullptr;
        const auto create = job.recovers() ? doca_ec_matrix_create_recover : doca_ec_matrix_create_update;
        ok(create(ours.ec_, code.get(), blocks.data(), blocks.size(), &made));
        return {made, doca_ec_matrix_destroy};
    }

    void run(Stripes& stripes, size_t count) {
        const size_t stripe_size = job.stripe_size();
        const size_t input_size = job.inputs() * job.block;
        const size_t output_offset = job.output_offset();
        while (count > 0) {
            size_t submitted = 0;
            for (; submitted < job.depth && count > 0; ++submitted, --count) {
                if (job.recovers()) take_next_pattern(recovers[submitted]);
                uint8_t* stripe = stripes.next(stripe_size);
                ok(doca_buf_set_data(ours.sources_[submitted], stripe, input_size));
                ok(doca_buf_set_data(ours.destinations_[submitted], stripe + output_offset, 0));
                ++ours.in_flight_;
                ok(doca_task_submit(tasks[submitted].get()));
            }
            while (ours.in_flight_ > 0) doca_pe_progress(ours.engine_);
            for (size_t i = 0; i < submitted; ++i) ok(doca_task_get_status(tasks[i].get()));
        }
    }

    void take_next_pattern(doca_ec_task_recover* task) {
        if (job.operation == Operation::kDegradedRead) derived[turn] = derive(job.patterns[turn]);
        doca_ec_task_recover_set_recover_matrix(task, derived[turn].get());
        if (++turn == derived.size()) turn = 0;
    }

    Ours& ours;
    Job job;
    Matrix code;
    std::vector<Matrix> derived;
    size_t turn = 0;
    std::vector<std::unique_ptr<doca_task, decltype(&doca_task_free)>> tasks;
    std::vector<doca_ec_task_recover*> recovers;
};

Contender Ours::contender(const Job& job, Stripes& stripes) {
    return [&stripes, tasks = std::make_shared<Tasks>(*this, job)](size_t count) { tasks->run(stripes, count); };
}

}  // namespace softdpu::bench
