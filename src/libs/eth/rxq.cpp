// SPDX-License-Identifier: Apache-2.0
#include "libs/eth/rxq.hpp"

#include "runtime/diag/faults.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/stats.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu::eth {
namespace {

/// The managed events' name in fault lists, statistics and traces.
constexpr const char* kManagedReceive = "eth.managed_recv";

}  // namespace

Status ReceiveTask::on_submit() { return queue().admit(1); }

void ReceiveTask::on_completion() { queue().retire(1); }

Status ReceiveTask::validate() {
    size_t room = 0;
    SOFTDPU_TRY(check_destination(room));
    if (room < netdev::kMinFrame) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the buffer has {} bytes of room behind its data, which no frame fits; see doca_buf_reset_data_len",
                    room);
    }
    return queue().check_list(*destination);
}

Status ReceiveTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    ReceiveRing& ring = queue().ring();
    ReceiveRing::Piece* piece = ring.next_pieces();
    size_t room = 0;
    for (const Buf* buf = destination; buf != nullptr; buf = buf->next()) {
        *piece++ = {buf->tail(), buf->room()};
        room += buf->room();
    }
    ring.post(static_cast<uint32_t>(std::min<size_t>(room, netdev::kMaxFrame)), this);
    return DOCA_ERROR_IN_PROGRESS;
}

void ReceiveTask::complete(const PacketInfo& packet) {
    info = packet;
    output_length_ = packet.length;
    context().tasks().complete(*this, DOCA_SUCCESS);
}

Status Rxq::create(Device& device, uint32_t burst_size, uint32_t packet_size, doca_eth_rxq*& made) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(Cap::kEthRxq));
    std::unique_ptr<Rxq> queue(new Rxq(device));
    SOFTDPU_TRY(queue->set_burst_size(burst_size));
    SOFTDPU_TRY(queue->set_packet_size(packet_size));
    made = queue.release();
    return DOCA_SUCCESS;
}

Status Rxq::check_type(uint32_t type) {
    if (type > DOCA_ETH_RXQ_TYPE_SHARED_MEMPOOL)
        return fail(DOCA_ERROR_INVALID_VALUE, "the type is {}, which is no doca_eth_rxq_type", type);
    const bool supported = type == DOCA_ETH_RXQ_TYPE_REGULAR || type == DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL;
    return supported ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED;
}

Status Rxq::set_type(uint32_t type) {
    const Status status = check_type(type);
    if (status == DOCA_ERROR_NOT_SUPPORTED) return unsupported("a cyclic queue, or one with a shared pool");
    SOFTDPU_TRY(status);
    return set(is_managed_, type == DOCA_ETH_RXQ_TYPE_MANAGED_MEMPOOL);
}

Status Rxq::set_packet_size(uint32_t size) {
    SOFTDPU_TRY(check_size(device(), Cap::kEthMaxPacketSize, "the packet size", size));
    return set(layout_.packet_size, size);
}

Status Rxq::set_headroom(uint16_t size) {
    SOFTDPU_TRY(device().check_limit(Cap::kEthMaxPacketRoom, "the headroom", size));
    return set(layout_.headroom, size);
}

Status Rxq::set_tailroom(uint16_t size) {
    SOFTDPU_TRY(device().check_limit(Cap::kEthMaxPacketRoom, "the tailroom", size));
    return set(layout_.tailroom, size);
}

Status Rxq::set_memory(const Mmap& mmap, uint32_t offset, uint32_t length) {
    SOFTDPU_TRY(check_idle());
    if (length == 0 || size_t{offset} + length > mmap.length()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} bytes at offset {} are not a part of the mmap's {}", length,
                    offset, mmap.length());
    }
    mmap_ = &mmap;
    mmap_ref_ = mmap.weak_ref();
    memory_offset_ = offset;
    memory_length_ = length;
    return DOCA_SUCCESS;
}

Status Rxq::set_handlers(const Handlers& handlers) {
    if (handlers.least > handlers.most) {
        return fail(DOCA_ERROR_INVALID_VALUE, "a batch is to have at least {} events, and at most {}", handlers.least,
                    handlers.most);
    }
    return set(handlers_, handlers);
}

Status Rxq::moderate(uint16_t microseconds, uint16_t count) {
    SOFTDPU_TRY(check_running());
    return notifier_.moderate(microseconds, count);
}

Status Rxq::check_regular() const {
    return is_managed_ ? fail(DOCA_ERROR_BAD_STATE, "the queue is managed, and has events in place of tasks")
                       : DOCA_SUCCESS;
}

Status Rxq::check_enabled(bool enabled, const char* setting) {
    if (enabled) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the queue has no {0}; call doca_eth_rxq_set_{0} before doca_ctx_start", setting);
}

Status Rxq::check_memory() const {
    if (mmap_ == nullptr)
        return fail(DOCA_ERROR_BAD_STATE, "the managed queue has no memory; call doca_eth_rxq_set_pkt_buf first");
    if (mmap_ref_.expired()) return fail(DOCA_ERROR_BAD_STATE, "the queue's mmap was destroyed");
    if (!mmap_->started()) return fail(DOCA_ERROR_BAD_STATE, "the queue's mmap is not started");
    if (mmap_->imported() != nullptr) return unsupported("receiving into an imported mmap");
    if (!mmap_->has_device(device())) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap lacks the queue's device {}; see doca_mmap_add_dev",
                    device().identity().address.text());
    }
    if (mmap_->writable()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "the queue's mmap lacks DOCA_ACCESS_FLAG_LOCAL_READ_WRITE");
}

Status Rxq::start_managed() {
    if (handlers_.on_packet == nullptr && handlers_.on_batch == nullptr)
        return fail(DOCA_ERROR_BAD_STATE, "the managed queue has no handlers; register its event or its event batch");
    SOFTDPU_TRY(check_memory());
    SOFTDPU_TRY(layout_.check());
    const uint32_t slots = layout_.slots_in(memory_length_);
    if (slots < handlers_.least) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the queue's {} bytes hold {} packets, and it needs {}; see doca_eth_rxq_estimate_packet_buf_size",
                    memory_length_, slots, handlers_.least);
    }
    ring_ = std::make_unique<ReceiveRing>(slots, 1, has_timestamp, nic_.drops, notifier_);
    mempool_ = std::make_unique<Mempool>(*this, *ring_, *mmap_, mmap_->address() + memory_offset_, slots, layout_,
                                         handlers_.on_batch != nullptr ? handlers_.most : 0);
    mmap_->add_lender();
    return DOCA_SUCCESS;
}

Status Rxq::on_start() {
    is_stopped_by_program_ = false;
    mempool_.reset();
    if (is_managed_) return start_managed();
    if (layout_.headroom != 0 || layout_.tailroom != 0)
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the queue is regular; only a managed one has headroom or tailroom");
    ring_ = std::make_unique<ReceiveRing>(std::min(burst_size_, receives.count()), list_length_, has_timestamp,
                                          nic_.drops, notifier_);
    return DOCA_SUCCESS;
}

Status Rxq::on_id(uint16_t id) {
    const Status status = nic_.attach_queue(id, *ring_);
    return status == DOCA_ERROR_ALREADY_EXIST ? DOCA_ERROR_IN_USE : status;
}

void Rxq::detach() {
    if (id_) nic_.detach_queue(*id_);
    release_id();
    notifier_.reset();
}

void Rxq::before_stop() {
    is_stopped_by_program_ = true;
    detach();
    if (!is_managed_) complete_receives();
}

void Rxq::on_stop() {
    detach();
    if (is_managed_ && !is_stopped_by_program_ && failure_ == DOCA_SUCCESS)
        failure_ = diag::device_lost() ? DOCA_ERROR_DEVICE_FATAL_ERROR : DOCA_ERROR_IO_FAILED;
    const uint32_t unreported = ring_->ready();
    if (unreported == 0) return;
    nic_.drops.count(netdev::Drop::kPortStopped, unreported, "a receive queue that the program had not emptied");
    warn(
        "a receive queue of {} stops with {} packets that it has not reported{}", device().identity().ibdev_name,
        unreported,
        is_managed_ && unreported < handlers_.least ? fmt::format(", since its batches need {}", handlers_.least) : "");
}

bool Rxq::drained() const { return !is_managed_ || (failure_ == DOCA_SUCCESS && mempool_->all_returned()); }

void Rxq::on_idle() {
    if (is_managed_) mmap_->remove_lender();
}

bool Rxq::complete_receives() {
    bool any = false;
    // A task that fails stops the queue, which cancels the others.
    for (uint32_t left = ring_->ready(); left > 0 && running(); --left, any = true) {
        const ReceiveRing::Completion done = ring_->take();
        static_cast<ReceiveTask*>(done.task)->complete(done.info);
    }
    return any;
}

/// Does for managed packets what the task engine does for a task: checks their pages, injects faults and counts.
Status Rxq::check_arrivals(uint16_t count) {
    const SubjectScope subject(kManagedReceive);
    if (Registration::has_patched_pages()) Registration::undo_patches();
    const Registration& registration = mmap_->registration();
    Status status = diag::options.faults ? diag::pass_fault_point(kManagedReceive).error : DOCA_SUCCESS;
    for (uint16_t i = 0; i < count && status == DOCA_SUCCESS; ++i) {
        const ReceiveRing::Completion packet = ring_->peek(i);
        if (registration.wants_check()) status = registration.check(packet.data, packet.info.length, true);
        if (diag::options.stats) diag::count_in_stats(kManagedReceive, status != DOCA_SUCCESS, packet.info.length, -1);
    }
    return status;
}

void Rxq::report_packets(uint16_t count) {
    if (handlers_.on_packet != nullptr) {
        const ReceiveRing::Completion packet = ring_->take();
        event_.status = DOCA_SUCCESS;
        event_.info = packet.info;
        return handlers_.on_packet(&event_, &mempool_->lend(packet.data, packet.info.length), handlers_.user_data);
    }
    doca_buf** packets = mempool_->begin_array(count);
    for (uint16_t i = 0; i < count; ++i) {
        const ReceiveRing::Completion packet = ring_->take();
        packets[i] = &mempool_->lend(packet.data, packet.info.length);
        event_batch_.timestamps[i] = packet.info.timestamp;
        event_batch_.metadata[i] = packet.info.metadata;
        event_batch_.hashes[i] = packet.info.hash;
        event_batch_.tags[i] = packet.info.tag;
        event_batch_.l3_ok[i] = packet.info.l3_ok;
        event_batch_.l4_ok[i] = packet.info.l4_ok;
    }
    handlers_.on_batch(&event_batch_, count, handlers_.user_data, DOCA_SUCCESS, packets);
}

void Rxq::report_failure() {
    event_.status = std::exchange(failure_, DOCA_SUCCESS);
    event_.info = {};
    schedule();
    if (handlers_.on_error != nullptr) return handlers_.on_error(&event_, nullptr, handlers_.user_data);
    handlers_.on_batch_error(&event_batch_, 0, handlers_.user_data, event_.status, nullptr);
}

bool Rxq::poll() {
    if (!running()) return failure_ != DOCA_SUCCESS && (report_failure(), true);
    if (id_) nic_.note_poll();
    if (!is_managed_) return complete_receives() && (tasks().step(), true);

    const auto count = static_cast<uint16_t>(std::min<uint32_t>(ring_->ready(), handlers_.most));
    if (count < handlers_.least) return false;
    if (api_observer() == nullptr && !mmap_->registration().wants_check()) [[likely]]
        return report_packets(count), true;
    failure_ = check_arrivals(count);
    if (failure_ != DOCA_SUCCESS) return stop_after_failure(), true;
    const int64_t called_at = diag::trace_clock();
    report_packets(count);
    if (diag::options.trace) {
        diag::trace_span("callback", fmt::format("{} callback", kManagedReceive), called_at,
                         fmt::format(R"("packets":{})", count));
    }
    return true;
}

bool Rxq::arm_events() {
    if (!running()) return failure_ != DOCA_SUCCESS;
    if (id_) nic_.note_poll();  // A program may sleep before its first progress call.
    notifier_.arm();
    return ring_->ready() >= (is_managed_ ? handlers_.least : 1U);
}

}  // namespace softdpu::eth
