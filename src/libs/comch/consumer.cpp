// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/consumer.hpp"

#include "libs/comch/station.hpp"
#include "runtime/core/memory/buf_cursor.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::comch {

void ReceiveTask::clear() {
    producer_id_ = immediate_length_ = 0;
    length_ = received_ = 0;
    outcome_ = DOCA_SUCCESS;
}

// Not `check_destination`: on a card it is the peer that writes, so the local permission does not count.
Status ReceiveTask::validate() {
    room_ = 0;
    if (destination == nullptr) return DOCA_SUCCESS;
    SOFTDPU_TRY(destination->check_live());
    for (const Buf* buf = destination; buf != nullptr; buf = buf->next()) {
        if (!static_cast<const Consumer&>(context()).uses(buf->mmap()))
            return fail(DOCA_ERROR_INVALID_VALUE, "the buffer is not in the mmap that the consumer was created with");
        room_ += buf->room();
    }
    if (destination->mmap().imported() != nullptr)
        return fail(DOCA_ERROR_NOT_PERMITTED, "the buffer is in an imported mmap; a consumer takes only local memory");
    if (!destination->mmap().permits(DOCA_ACCESS_FLAG_PCI_READ_WRITE))
        return fail(DOCA_ERROR_NOT_PERMITTED, "the consumer's mmap lacks DOCA_ACCESS_FLAG_PCI_READ_WRITE");
    return context().device().check_limit(kKind.max_list_length, "the length of the list", destination->list_length());
}

Status ReceiveTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    static_cast<Consumer&>(context()).post(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

void ReceiveTask::begin(const Frame& frame) {
    producer_id_ = frame.id;
    immediate_length_ = frame.immediate;
    std::ranges::copy(frame.immediate_data, immediate_.begin());
    length_ = frame.amount;
}

Status ReceiveTask::check_fit() {
    SOFTDPU_TRY(check());
    if (length_ <= room_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "producer {} sent {} bytes; the posted buffer has room for {}", producer_id_,
                length_, room_);
}

void ReceiveTask::take(link::Bytes piece) {
    // The program runs between pieces, and may have released the buffer.
    if (outcome_ == DOCA_SUCCESS) outcome_ = check_fit();
    if (outcome_ == DOCA_SUCCESS && !piece.empty()) {
        const SubjectScope access(kKind);
        Writer(*destination, received_).each_piece(piece.size(), [&](uint8_t* address, size_t size, size_t offset) {
            std::memcpy(address, piece.data() + offset, size);
            return true;
        });
    }
    received_ += piece.size();
    output_length_ = received_;
}

// That a consumer takes as much immediate data as it can, unless told otherwise, is a guess.
Consumer::Consumer(Device& device, Membership session, const Mmap& mmap)
    : Context(device),
      session_(std::move(session)),
      mmap_(&mmap),
      most_immediate_(static_cast<uint32_t>(device[Cap::kComchMaxImmDataLen])) {}

Status Consumer::create(Connection& connection, const Mmap& mmap, doca_comch_consumer*& consumer) {
    Device& device = connection.station().device();
    if (!mmap.has_device(device)) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap lacks the connection's device {}; see doca_mmap_add_dev",
                    device.identity().address.text());
    }
    std::optional<Membership> session;
    SOFTDPU_TRY(connection.join(Role::kConsumer, session));
    consumer = new Consumer(device, std::move(*session), mmap);
    return DOCA_SUCCESS;
}

Status Consumer::set_most_immediate(uint32_t length) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(device().check_limit(Cap::kComchMaxImmDataLen, "the length of the immediate data", length));
    most_immediate_ = length;
    return DOCA_SUCCESS;
}

Status Consumer::on_start() {
    std::string address = link::unique_name(kConsumerPrefix);
    std::unique_ptr<link::Listener> listener;
    SOFTDPU_TRY(link::Listener::listen(address, listener));
    poller_.add(*listener);
    SOFTDPU_TRY(session_->attach(*this));
    if (const Status status = engine()->watch(poller_.fd()); status != DOCA_SUCCESS) {
        session_->detach(*this);
        return status;
    }
    listener_ = std::move(listener);
    session_->announce(id(), most_immediate_, std::move(address));
    return DOCA_ERROR_IN_PROGRESS;
}

void Consumer::on_stop() {
    listener_.reset();
    inlets_.clear();
    posted_ = {};
    posted_total_ = posted_with_least_room_ = 0;
    session_->withdraw(id());
    session_->detach(*this);
    engine()->unwatch(poller_.fd());
}

void Consumer::post(ReceiveTask& task) {
    task.clear();
    if (posted_with_least_room_ == 0) {
        for (ReceiveTask* other = posted_.front(); other != nullptr; other = IntrusiveQueue<ReceiveTask>::after(*other))
            count_room(other->room());
    }
    count_room(task.room());
    posted_.push(task);
    ++posted_total_;
    for (Inlet& inlet : inlets_) send_credit(inlet);
}

void Consumer::count_room(uint32_t room) {
    if (posted_with_least_room_ == 0 || room < least_room_) {
        least_room_ = room;
        posted_with_least_room_ = 0;
    }
    posted_with_least_room_ += room == least_room_ ? 1 : 0;
}

ReceiveTask& Consumer::take_posted() {
    ReceiveTask& task = posted_.pop();
    if (posted_with_least_room_ > 0 && task.room() == least_room_) --posted_with_least_room_;
    return task;
}

/// A credit gives the total, so one that a full lane refuses is made up for by the next.
void Consumer::send_credit(Inlet& inlet) const {
    if (inlet.told != posted_total_ &&
        send_frame(*inlet.channel, {.type = FrameType::kCredit, .id = least_room_ + 1, .amount = posted_total_}) ==
            DOCA_SUCCESS) {
        inlet.told = posted_total_;
    }
    inlet.channel->flush();
}

bool Consumer::accept() {
    auto channel = listener_->accept();
    if (!channel) return false;
    if (const size_t limit = info(Cap::kComchMaxProducers).maximum; inlets_.size() >= limit) {
        fail(DOCA_ERROR_FULL, "refused {}: consumer {} has {} producers", channel->peer_name(), id(), limit);
        return true;
    }
    poller_.add(*channel);
    Inlet& inlet = inlets_.emplace_back(std::move(channel));
    inlet.channel->owner = &inlet;
    serve(inlet);
    return true;
}

Status Consumer::take_frame(Inlet& inlet, link::Bytes bytes) {
    const link::Channel& channel = *inlet.channel;
    Frame frame;
    SOFTDPU_TRY(read_frame(channel, bytes, frame));
    if (inlet.filling == nullptr) {
        if (!begins_buffer(frame.type) || posted_.empty()) return refuse_frame(channel, frame);
        SOFTDPU_TRY(require_at_most(channel, "immediate length", frame.immediate, most_immediate_));
        inlet.filling = &take_posted();
        inlet.filling->begin(frame);
        if (frame.type == FrameType::kDoubtfulPiece)
            post_frame(*inlet.channel, {.type = FrameType::kRoom, .amount = inlet.filling->room()});
    } else if (frame.type == FrameType::kCancel) {
        post(*std::exchange(inlet.filling, nullptr));
        return DOCA_SUCCESS;
    } else if (frame.type != FrameType::kNextPiece) {
        return refuse_frame(channel, frame);
    }
    ReceiveTask& task = *inlet.filling;
    SOFTDPU_TRY(require_at_most(channel, "body length", frame.body.size(), task.missing()));
    task.take(frame.body);
    if (task.missing() == 0) tasks().complete(*std::exchange(inlet.filling, nullptr), task.outcome());
    return DOCA_SUCCESS;
}

bool Consumer::serve(Inlet& inlet) {
    const Status status = inlet.channel->status();
    if (status == DOCA_ERROR_CONNECTION_INPROGRESS) return false;
    if (!running() && status == DOCA_SUCCESS) {
        become_running();
        link::Poller::rouse(*inlet.channel);
        return true;
    }
    send_credit(inlet);
    const auto bytes = inlet.channel->peek();
    if (!bytes && status == DOCA_SUCCESS) return false;
    if (bytes && take_frame(inlet, *bytes) == DOCA_SUCCESS) {
        inlet.channel->pop();
    } else {
        close(inlet);
    }
    return true;
}

void Consumer::close(Inlet& inlet) {
    if (inlet.filling != nullptr) {
        tasks().complete(*inlet.filling,
                         fail(DOCA_ERROR_CONNECTION_RESET, "producer {} went away with {} bytes still to send",
                              inlet.filling->producer_id(), inlet.filling->missing()));
    }
    inlets_.remove_if([&](const Inlet& other) { return &other == &inlet; });
    if (inlets_.empty()) stop_after_failure();
}

/// What was sent before the connection ended is still delivered. The lanes close behind it, unless a producer that
/// makes no progress holds one. One from another machine may also be held up by the network.
bool Consumer::drain() {
    const bool far = std::ranges::any_of(inlets_, [](const Inlet& inlet) { return inlet.channel->between_machines(); });
    const auto patience = far ? link::kPartitionTimeout : std::chrono::milliseconds(250);
    const auto now = RunClock::now();
    poller_.refresh();
    if (!give_up_at_) give_up_at_ = now + patience;
    for (Inlet& inlet : inlets_) {
        if (!serve(inlet)) continue;
        give_up_at_.reset();
        return true;
    }
    if (!inlets_.empty() && now < *give_up_at_) return false;
    stop_after_failure();
    return true;
}

bool Consumer::poll() {
    if (listener_ == nullptr) return false;
    if (session_->ended()) [[unlikely]]
        return drain();
    for (size_t n = poller_.refresh(); n > 0; --n) {
        const link::Endpoint* endpoint = poller_.next();
        if (endpoint == nullptr) break;
        if (endpoint->owner != nullptr ? serve(*static_cast<Inlet*>(endpoint->owner)) : accept()) return true;
    }
    return false;
}

}  // namespace softdpu::comch
