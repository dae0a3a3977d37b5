// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/rdma/soft_hca.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/link/progress/async_progress.hpp"

struct doca_rdma : softdpu::Handle<doca_rdma, softdpu::rdma::Rdma> {};

namespace softdpu::rdma {

/// The RDMA context. It passes tasks to its HCA, and runs the program's callbacks.
class Rdma final : public Context, public doca_rdma, link::AsyncProgress::Client {
public:
    static Status create(Device& device, doca_rdma*& made);
    static Rdma& of(const QueuePair& connection) { return static_cast<Rdma&>(connection.hca().context()); }

    /// Runs `body(hca)` under the lock, if the context is running.
    template <class Body>
    Status with_hca(Body&& body) {
        SOFTDPU_TRY(check_running());
        const MutexLock lock(progress_);
        progress_.program_polls();
        const Status status = body(hca_);
        hca_.has_reports() ? schedule() : activate();
        return status;
    }

    // For the tasks.
    Status reserve_queue_slot(bool receives);
    void release_queue_slot(bool receives) { --queued_[receives ? 1 : 0]; }
    void post(RdmaWorkRequest& wr);
    /// Closes the HCA, and drops its work requests without completing them.
    void shut_down();

    RdmaProperties properties;

#define SOFTDPU_RDMA_POOL(type, op) \
    TaskPool<TypedWorkRequest<WrOpcode::op, doca_rdma_task_##type>, doca_rdma_task_##type> type##_pool{*this};
    SOFTDPU_RDMA_TASKS(SOFTDPU_RDMA_POOL)
#undef SOFTDPU_RDMA_POOL

private:
    explicit Rdma(Device& device);

    bool needs_tasks() const override { return false; }
    Status on_start() override { return progress_.start(), DOCA_SUCCESS; }
    void before_stop() override;
    void on_stop() override { shut_down(); }
    bool poll() override;
    bool arm_events() override;
    bool drained() const override { return !stop_deferred_; }

    bool advance() override;
    link::Deadline next_deadline() const override;

    void drain_completions() SOFTDPU_REQUIRES(progress_);
    void call_back(const SoftHca::CmEvent& event);

    std::array<uint32_t, 2> queued_{};
    /// As on a card, a stop from inside a callback finishes in a later step.
    bool stop_deferred_ = false;
    uint32_t skipped_polls_ = 0;
    /// How many more requests begin at once, because the program has left some to the thread.
    uint32_t hold_backoff_ SOFTDPU_GUARDED_BY(progress_) = 0;
    FailOnce full_;
    link::Poller poller_;
    SoftHca hca_ SOFTDPU_GUARDED_BY(progress_){*this, properties, poller_};
    link::AsyncProgress progress_{"softdpu-rdma", poller_, *this};
};

}  // namespace softdpu::rdma
