// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/rdma.hpp"

namespace softdpu::rdma {

Rdma::Rdma(Device& device) : Context(device) {
    properties.send_queue_size = properties.recv_queue_size = static_cast<uint32_t>(device[Cap::kRdmaMaxQueueSize]);
}

Status Rdma::create(Device& device, doca_rdma*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kRdma));
    made = new Rdma(device);
    return DOCA_SUCCESS;
}

Status Rdma::take_place(bool receives) {
    uint32_t& queued = queued_[receives ? 1 : 0];
    if (queued == (receives ? properties.recv_queue_size : properties.send_queue_size)) {
        return full_(DOCA_ERROR_FULL, "the queue has its {} tasks; call doca_pe_progress{}", queued,
                     receives ? "" : ", or see doca_rdma_set_send_queue_size");
    }
    ++queued;
    return DOCA_SUCCESS;
}

void Rdma::post(Work& work) {
    with_adapter([&](Adapter& adapter) { return adapter.post(work), DOCA_SUCCESS; });
}

void Rdma::complete_finished() {
    while (!adapter_.finished.empty()) adapter_.finished.pop().complete();
}

/// Tasks that the adapter has finished keep their results, where the engine would flush them.
Status Rdma::check_stoppable() {
    progress_.stop();
    const MutexLock lock(progress_);
    adapter_.close();
    complete_finished();
    stop_lingers_ = engine()->in_callback();
    return DOCA_SUCCESS;
}

void Rdma::shut_down() {
    progress_.stop();
    const MutexLock lock(progress_);
    adapter_.close();
    adapter_.finished = {};
}

bool Rdma::poll() {
    if (!running()) return std::exchange(stop_lingers_, false);
    Adapter::Event event{};
    {
        const MutexLock lock(progress_);
        progress_.program_polls();
        const bool worked = adapter_.advance() || !adapter_.finished.empty();
        complete_finished();
        // The program hears of a connection's tasks before it hears of its end.
        if (adapter_.events.empty() || tasks().has_work()) return worked;
        event = adapter_.events.front();
        adapter_.events.pop_front();
    }
    call_back(event);
    return true;
}

bool Rdma::arm_events() {
    if (!running()) return stop_lingers_;
    const MutexLock lock(progress_);
    if (adapter_.has_news()) return true;
    progress_.program_sleeps();
    return false;
}

bool Rdma::advance() {
    progress_.assert_held();
    const bool worked = adapter_.advance();
    if (adapter_.has_news()) wake();
    return worked;
}

link::Deadline Rdma::next_deadline() const {
    progress_.assert_held();
    return adapter_.next_deadline();
}

void Rdma::call_back(const Adapter::Event& event) {
    Connection& connection = *event.connection;
    if (event.kind == Adapter::Event::kRequest) return properties.on_request(&connection, user_data);
    auto callback =
        event.kind == Adapter::Event::kEstablished ? properties.on_established : properties.on_disconnection;
    if (event.kind == Adapter::Event::kFailed) callback = properties.on_failure;
    callback(&connection, connection.user_data, user_data);
}

}  // namespace softdpu::rdma
