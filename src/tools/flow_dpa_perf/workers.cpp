// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/workers.hpp"

#include <algorithm>
#include <chrono>
#include <latch>
#include <random>
#include <utility>

#include "tools/flow_dpa_perf/requests.hpp"

namespace softdpu::dpa_perf {

struct DpaWorkers::DpaWorker {
    using Clock = std::chrono::steady_clock;

    DpaWorker(const Pipeline& pipeline, uint16_t number) : workload(&pipeline.workload), requests(pipeline, number) {
        for (uint32_t i = 0; i < workload->entries_per_worker(); ++i) {
            order.push_back({static_cast<uint16_t>(number * workload->num_tables + i / workload->table_size),
                             static_cast<uint16_t>(i % workload->table_size)});
        }
        if (workload->work_policy == WorkPolicy::kRandom) std::ranges::shuffle(order, std::mt19937(number));
    }

    /// Posts and flushes one burst. `visit` counts the requests to each of its entries, including this one.
    template <EntryOperation kOperation>
    doca_error_t post(std::span<const TableSlot> burst, uint64_t visit) const {
        const RequestPoster queue = requests;  // A copy stays in registers across the calls.
        for (const TableSlot& slot : burst) {
            const uint32_t entry = queue.entry_of(slot);
            const bool flush = &slot == &burst.back();
            const doca_error_t status = kOperation == EntryOperation::kUpdate
                                            ? queue.update(slot, selector_of(entry, visit), flush)
                                            : queue.set_disabled(slot, is_disabled(entry, visit), flush);
            if (status != DOCA_SUCCESS) return status;
        }
        return DOCA_SUCCESS;
    }

    doca_error_t work() {
        const uint32_t burst_size = workload->burst_size;
        const uint32_t most_open = std::min(workload->completion_threshold - 1, workload->queue_size - burst_size);
        uint32_t open = 0;
        for (uint32_t left = workload->num_operations; left > 0;) {
            // Bursts are aligned to their size, which divides the number of entries, so no burst wraps around.
            const uint32_t count = std::min(left, burst_size - position % burst_size);
            const std::span burst(&order[position], count);
            doca_error_t status = workload->operation == EntryOperation::kUpdate
                                      ? post<EntryOperation::kUpdate>(burst, laps + 1)
                                      : post<EntryOperation::kDisableEnable>(burst, laps + 1);
            ++flushes;
            left -= count;
            open += count;
            position += count;
            if (position == order.size()) {
                position = 0;
                ++laps;
            }
            if (status == DOCA_SUCCESS && (open > most_open || left == 0)) {
                status = requests.complete(std::exchange(open, 0));
                ++polls;
            }
            if (status != DOCA_SUCCESS) return status;
        }
        return DOCA_SUCCESS;
    }

    static uint64_t kernel(void* argument) {
        DpaWorker& worker = *static_cast<DpaWorker*>(argument);
        worker.flushes = worker.polls = 0;
        worker.all_ready->arrive_and_wait();
        worker.began = Clock::now();
        const doca_error_t status = worker.work();
        worker.ended = Clock::now();
        return status;
    }

    alignas(64) const Workload* workload;  ///< No two workers share a cache line.
    RequestPoster requests;
    std::vector<TableSlot> order;
    uint32_t position = 0;
    uint64_t laps = 0;

    // The state of the current iteration.
    std::latch* all_ready = nullptr;
    Clock::time_point began;
    Clock::time_point ended;
    uint64_t flushes = 0;
    uint64_t polls = 0;
};

DpaWorkers::DpaWorkers(const Pipeline& pipeline) : pipeline_(pipeline) {
    for (uint32_t number = 0; number < pipeline.workload.num_workers; ++number)
        workers_.emplace_back(pipeline, static_cast<uint16_t>(number));
}

DpaWorkers::~DpaWorkers() = default;

Iteration DpaWorkers::iterate() {
    std::latch all_ready(std::ssize(workers_));
    std::vector<softdpu_dpa_thread*> threads(workers_.size());
    doca_error_t status = DOCA_SUCCESS;
    for (size_t i = 0; i < workers_.size(); ++i) {
        workers_[i].all_ready = &all_ready;
        if (status == DOCA_SUCCESS) {
            status = softdpu_dpa_thread_start(pipeline_.ports.process, DpaWorker::kernel, &workers_[i], &threads[i]);
        }
        if (status != DOCA_SUCCESS) all_ready.count_down();
    }
    for (softdpu_dpa_thread* thread : threads) {
        uint64_t result = DOCA_SUCCESS;
        const doca_error_t joined = thread != nullptr ? softdpu_dpa_thread_join(thread, &result) : DOCA_SUCCESS;
        if (status == DOCA_SUCCESS) status = joined != DOCA_SUCCESS ? joined : static_cast<doca_error_t>(result);
    }
    check(status);

    Iteration iteration;
    const auto began = std::ranges::min_element(workers_, {}, &DpaWorker::began)->began;
    const auto ended = std::ranges::max_element(workers_, {}, &DpaWorker::ended)->ended;
    iteration.seconds = std::chrono::duration<double>(std::max(ended - began, DpaWorker::Clock::duration(1))).count();
    for (const DpaWorker& worker : workers_) {
        iteration.operations += pipeline_.workload.num_operations;
        iteration.flushes += worker.flushes;
        iteration.polls += worker.polls;
    }
    return iteration;
}

std::vector<uint64_t> DpaWorkers::visits() const {
    std::vector<uint64_t> counts(workers_.size() * pipeline_.workload.entries_per_worker());
    for (const DpaWorker& worker : workers_) {
        for (uint32_t i = 0; i < worker.order.size(); ++i) {
            counts[worker.requests.entry_of(worker.order[i])] = worker.laps + (i < worker.position ? 1 : 0);
        }
    }
    return counts;
}

}  // namespace softdpu::dpa_perf
