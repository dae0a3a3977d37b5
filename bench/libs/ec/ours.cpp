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

Ours::Ours(std::span<uint8_t> memory, const std::string& kernel, int threads, bool imported) : memory_(memory) {
    ::setenv("SOFTDPU_PROFILE", "unlimited", 1);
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
    if (imported)
        ok(doca_mmap_set_permissions(mmap_, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE));
    ok(doca_mmap_start(mmap_));
    if (imported) {
        const void* descriptor = nullptr;
        size_t size = 0;
        exported_ = mmap_;
        ok(doca_mmap_export_pci(exported_, device_, &descriptor, &size));
        ok(doca_mmap_create_from_export(nullptr, descriptor, size, device_, &mmap_));
    }
    ok(doca_buf_inventory_create(512, &inventory_));
    ok(doca_buf_inventory_start(inventory_));
}

Ours::~Ours() {
    doca_buf_inventory_destroy(inventory_);
    doca_mmap_destroy(mmap_);
    if (exported_ != nullptr) doca_mmap_destroy(exported_);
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
            doca_buf* const source = add_list(sources, job.lists() ? job.inputs() : 1);
            doca_buf* const destination = add_list(destinations, job.lists() ? job.outputs() : 1);
            const auto add = [&]<class Task>(auto allocate, doca_task* (*as_task)(Task*), const Matrix& matrix) {
                Task* task = nullptr;
                ok(allocate(ours.ec_, matrix.get(), source, destination, in_flight, &task));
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
                if (job.lists()) {
                    renew_lists(stripe);
                } else {
                    ok(doca_buf_set_data(sources[submitted], stripe, input_size));
                    ok(doca_buf_set_data(destinations[submitted], stripe + output_offset, 0));
                }
                ++ours.in_flight_;
                ok(doca_task_submit(tasks[submitted].get()));
            }
            while (ours.in_flight_ > 0) doca_pe_progress(ours.engine_);
            for (size_t i = 0; i < submitted; ++i) ok(doca_task_get_status(tasks[i].get()));
        }
    }

    doca_buf* add_list(std::vector<doca_buf*>& buffers, size_t length) {
        for (size_t i = 0; i < length; ++i) {
            ok(doca_buf_inventory_buf_get_by_addr(ours.inventory_, ours.mmap_, ours.memory_.data(), ours.memory_.size(),
                                                  &buffers.emplace_back()));
            if (i == 0) {
                lists.emplace_back(buffers.back(), [](doca_buf* head) { doca_buf_dec_refcount(head, nullptr); });
            } else {
                ok(doca_buf_chain_list(lists.back().get(), buffers.back()));
            }
        }
        return lists.back().get();
    }

    void renew_lists(uint8_t* stripe) const {
        size_t index = 0;
        for (doca_buf* buffer : sources)
            ok(doca_buf_inventory_buf_reuse_by_data(buffer, stripe + job.offset_of(index++), job.block));
        for (doca_buf* buffer : destinations)
            ok(doca_buf_inventory_buf_reuse_by_addr(buffer, stripe + job.offset_of(index++), job.block));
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
    std::vector<std::unique_ptr<doca_buf, void (*)(doca_buf*)>> lists;
    std::vector<doca_buf*> sources;
    std::vector<doca_buf*> destinations;
    std::vector<std::unique_ptr<doca_task, decltype(&doca_task_free)>> tasks;
    std::vector<doca_ec_task_recover*> recovers;
};

Contender Ours::contender(const Job& job, Stripes& stripes) {
    return [&stripes, tasks = std::make_shared<Tasks>(*this, job)](size_t count) { tasks->run(stripes, count); };
}

}  // namespace softdpu::bench
