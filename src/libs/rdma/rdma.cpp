// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/rdma.hpp"

namespace softdpu::rdma {
namespace {

/// A program with more requests than this in flight is streaming, and will soon submit another or call for progress.
constexpr uint32_t kStreamingDepth = 8;
/// A program that did neither has lost milliseconds. This many requests without holding take longer than that.
constexpr uint32_t kHoldBackoff = 8192;
/// Callbacks go first, since they post the receives and requests that the next poll can then handle together.
constexpr uint32_t kMaxSkippedPolls = 64;

}  // namespace

Rdma::Rdma(Device& device) : Context(device) {
    tasks().has_device_depth = false;
    properties.send_queue_size = properties.recv_queue_size = static_cast<uint32_t>(device[Cap::kRdmaMaxQueueSize]);
}

Status Rdma::create(Device& device, doca_rdma*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kRdma));
    made = new Rdma(device);
    return DOCA_SUCCESS;
}

Status Rdma::reserve_queue_slot(bool receives) {
    uint32_t& queued = queued_[receives ? 1 : 0];
    if (queued == (receives ? properties.recv_queue_size : properties.send_queue_size)) {
        return full_(DOCA_ERROR_FULL, "the queue has its {} tasks; call doca_pe_progress{}", queued,
                     receives ? "" : ", or see doca_rdma_set_send_queue_size");
    }
    ++queued;
    return DOCA_SUCCESS;
}

void Rdma::post(RdmaWorkRequest& wr) {
    std::ignore = with_hca([&](SoftHca& hca) {
        progress_.assert_held();
        if (hold_backoff_ > 0) --hold_backoff_;
        hca.post(wr, queued_[0] > kStreamingDepth && hold_backoff_ == 0);
        return DOCA_SUCCESS;
    });
}

void Rdma::drain_completions() {
    while (!hca_.completions.empty()) hca_.completions.pop().complete();
}

/// Closes the HCA before the task queue is cancelled, so that the work requests that have completed keep their results.
void Rdma::before_stop() {
    progress_.stop();
    const MutexLock lock(progress_);
    hca_.ring_doorbells();
    hca_.close();
    drain_completions();
    stop_deferred_ = engine()->in_callback();
}

void Rdma::shut_down() {
    progress_.stop();
    const MutexLock lock(progress_);
    hca_.close();
    hca_.completions = {};
}

bool Rdma::poll() {
    if (!running()) return std::exchange(stop_deferred_, false);
    if (tasks().has_work() && ++skipped_polls_ < kMaxSkippedPolls) return false;
    skipped_polls_ = 0;
    SoftHca::CmEvent event{};
    {
        const MutexLock lock(progress_);
        progress_.program_polls();
        const bool worked = hca_.advance() || !hca_.completions.empty();
        drain_completions();
        // A connection's task callbacks must come before the event that reports its end.
        if (hca_.events.empty() || tasks().has_work()) return worked;
        event = hca_.events.front();
        hca_.events.pop_front();
    }
    call_back(event);
    return true;
}

bool Rdma::arm_events() {
    if (!running()) return stop_deferred_;
    const MutexLock lock(progress_);
    if (hca_.has_reports() || hca_.has_deferred_work()) return true;
    progress_.program_sleeps();
    return false;
}

bool Rdma::advance() {
    progress_.assert_held();
    if (hca_.ring_doorbells()) hold_backoff_ = kHoldBackoff;
    const bool worked = hca_.advance();
    if (hca_.has_reports()) wake();
    return worked;
}

link::Deadline Rdma::next_deadline() const {
    progress_.assert_held();
    return hca_.next_deadline();
}

void Rdma::call_back(const SoftHca::CmEvent& event) {
    QueuePair& connection = *event.connection;
    if (event.kind == SoftHca::CmEvent::kRequest) return properties.on_request(&connection, user_data);
    auto callback =
        event.kind == SoftHca::CmEvent::kEstablished ? properties.on_established : properties.on_disconnection;
    if (event.kind == SoftHca::CmEvent::kFailed) callback = properties.on_failure;
    callback(&connection, connection.user_data, user_data);
}

}  // namespace softdpu::rdma
