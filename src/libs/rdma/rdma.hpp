// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/rdma/adapter.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"
#include "runtime/link/progress/async_progress.hpp"

struct doca_rdma : softdpu::Handle<doca_rdma, softdpu::rdma::Rdma> {};

namespace softdpu::rdma {

/// The RDMA context: the program's side of the adapter.
class Rdma final : public Context, public doca_rdma, link::AsyncProgress::Client {
public:
    static Status create(Device& device, doca_rdma*& made);
    static Rdma& of(const Connection& connection) { return static_cast<Rdma&>(connection.adapter().context()); }

    /// Runs `body(adapter)` under the lock, if the context is running.
    template <class Body>
    Status with_adapter(Body&& body) {
        SOFTDPU_TRY(check_running());
        const MutexLock lock(progress_);
        progress_.program_polls();
        const Status status = body(adapter_);
        if (adapter_.has_news()) wake();
        return status;
    }

    // For the tasks.
    Status take_place(bool receives);
    void free_place(bool receives) { --queued_[receives ? 1 : 0]; }
    void post(Work& work);
    /// Closes the adapter, and forgets its tasks.
    void shut_down();

    Properties properties;

#define SOFTDPU_RDMA_POOL(type, op) \
    TaskPool<Typed<Op::op, doca_rdma_task_##type>, doca_rdma_task_##type> type##_pool{*this};
    SOFTDPU_RDMA_TASKS(SOFTDPU_RDMA_POOL)
#undef SOFTDPU_RDMA_POOL

private:
    explicit Rdma(Device& device);

    bool needs_tasks() const override { return false; }
    Status on_start() override { return progress_.start(), DOCA_SUCCESS; }
    Status check_stoppable() override;
    void on_stop() override { shut_down(); }
    bool poll() override;
    bool arm_events() override;
    bool drained() const override { return !stop_lingers_; }

    bool advance() override;
    link::Deadline next_deadline() const override;

    void complete_finished() SOFTDPU_REQUIRES(progress_);
    void call_back(const Adapter::Event& event);

    std::array<uint32_t, 2> queued_{};
    /// As on a card, a stop from a callback ends in a later step.
    bool stop_lingers_ = false;
    FailOnce full_;
    link::Poller poller_;
    Adapter adapter_ SOFTDPU_GUARDED_BY(progress_){*this, properties, poller_};
    link::AsyncProgress progress_{"softdpu-rdma", poller_, *this};
};

}  // namespace softdpu::rdma
