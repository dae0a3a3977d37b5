// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/consumer.hpp"

#include "libs/comch/control_endpoint.hpp"
#include "runtime/core/memory/buf_cursor.hpp"
#include "runtime/link/net/socket.hpp"

namespace softdpu::comch {

void PostReceiveTask::clear() {
    producer_id_ = immediate_length_ = 0;
    length_ = received_ = 0;
    outcome_ = DOCA_SUCCESS;
}

// Does not use `check_destination`: on a card the peer does the writing, so the local permission does not count.
Status PostReceiveTask::validate() {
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
    return device().check_limit(kKind.max_list_length, "the length of the list", destination->list_length());
}

Status PostReceiveTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    auto& consumer = static_cast<Consumer&>(context());
    consumer.post(*this);
    if (!consumer.tasks().expect_more()) consumer.grant_credit();
    return DOCA_ERROR_IN_PROGRESS;
}

void PostReceiveTask::begin(const ComchFrame& frame) {
    producer_id_ = frame.id;
    immediate_length_ = frame.immediate;
    std::ranges::copy(frame.immediate_data, immediate_.begin());
    length_ = frame.amount;
}

Status PostReceiveTask::check_fit() {
    SOFTDPU_TRY(check());
    if (length_ <= room_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "producer {} sent {} bytes; the posted buffer has room for {}", producer_id_,
                length_, room_);
}

void PostReceiveTask::append(link::Bytes fragment) {
    // The program runs between fragments, and may have released the buffer.
    if (outcome_ == DOCA_SUCCESS) outcome_ = check_fit();
    if (outcome_ == DOCA_SUCCESS && !fragment.empty()) {
        const SubjectScope access(kKind);
        BufWriter(*destination, received_)
            .each_piece(fragment.size(), [&](uint8_t* address, size_t size, size_t offset) {
                std::memcpy(address, fragment.data() + offset, size);
                return true;
            });
    }
    received_ += fragment.size();
    output_length_ = received_;
}

// The default limit on immediate data, the device's maximum, is a guess.
Consumer::Consumer(Device& device, DataPathMember data_path, const Mmap& mmap)
    : Context(device),
      data_path_(std::move(data_path)),
      mmap_(&mmap),
      max_immediate_(static_cast<uint32_t>(device[Cap::kComchMaxImmDataLen])) {}

Status Consumer::create(ComchConnection& connection, const Mmap& mmap, doca_comch_consumer*& consumer) {
    Device& device = connection.endpoint().device();
    if (!mmap.has_device(device)) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap lacks the connection's device {}; see doca_mmap_add_dev",
                    device.identity().address.text());
    }
    std::optional<DataPathMember> data_path;
    SOFTDPU_TRY(connection.join(MemberRole::kConsumer, data_path));
    consumer = new Consumer(device, std::move(*data_path), mmap);
    return DOCA_SUCCESS;
}

Status Consumer::set_max_immediate(uint32_t length) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(device().check_limit(Cap::kComchMaxImmDataLen, "the length of the immediate data", length));
    max_immediate_ = length;
    return DOCA_SUCCESS;
}

Status Consumer::on_start() {
    std::string address = link::unique_name(kConsumerPrefix);
    std::unique_ptr<link::Listener> listener;
    SOFTDPU_TRY(link::Listener::listen(address, listener));
    poller_.add(*listener);
    SOFTDPU_TRY(data_path_->attach(*this));
    if (const Status status = watch(poller_.fd()); status != DOCA_SUCCESS) {
        data_path_->detach(*this);
        return status;
    }
    listener_ = std::move(listener);
    data_path_->announce(id(), max_immediate_, std::move(address));
    return DOCA_ERROR_IN_PROGRESS;
}

void Consumer::on_stop() {
    listener_.reset();
    lanes_.clear();
    posted_ = {};
    posted_total_ = framed_total_ = posted_with_min_room_ = 0;
    board_.reset();
    data_path_->withdraw(id());
    data_path_->detach(*this);
    engine()->unwatch(poller_.fd());
}

void Consumer::post(PostReceiveTask& task) {
    task.clear();
    if (posted_with_min_room_ == 0) {
        for (PostReceiveTask* other = posted_.front(); other != nullptr;
             other = IntrusiveQueue<PostReceiveTask>::after(*other))
            count_room(other->room());
    }
    count_room(task.room());
    posted_.push(task);
    ++posted_total_;
}

void Consumer::grant_credit() {
    if (board_ != nullptr && !board_->publish(posted_total_, min_room_)) return;
    framed_total_ = posted_total_;
    for (ConsumerLane& lane : lanes_) {
        send_credit(lane);
        if (board_ == nullptr && lane.board != nullptr && lane.board->chosen != 0) board_ = lane.board;
    }
}

void Consumer::count_room(uint32_t room) {
    if (posted_with_min_room_ == 0 || room < min_room_) {
        min_room_ = room;
        posted_with_min_room_ = 0;
    }
    posted_with_min_room_ += room == min_room_ ? 1 : 0;
}

PostReceiveTask& Consumer::take_posted() {
    PostReceiveTask& task = posted_.pop();
    if (posted_with_min_room_ > 0 && task.room() == min_room_) --posted_with_min_room_;
    return task;
}

/// A credit carries the running total, so if a full lane refuses one, the next makes up for it.
void Consumer::send_credit(ConsumerLane& lane) const {
    if (lane.credited < framed_total_) {
        const FrameHeader credit{.type = ComchFrameType::kCredit, .id = min_room_ + 1, .amount = posted_total_};
        if (send_frame(*lane.channel, credit) == DOCA_SUCCESS) lane.credited = posted_total_;
        lane.flush_due = true;
    }
    if (lane.flush_due) lane.flush_due = !lane.channel->flush();
}

bool Consumer::accept() {
    auto channel = listener_->accept();
    if (!channel) return false;
    if (const size_t limit = info(Cap::kComchMaxProducers).maximum; lanes_.size() >= limit) {
        log_error(DOCA_ERROR_FULL, "refused {}: consumer {} has {} producers", channel->peer_name(), id(), limit);
        return true;
    }
    poller_.add(*channel);
    ConsumerLane& lane = lanes_.emplace_back(std::move(channel));
    lane.channel->owner = &lane;
    lane.position = std::prev(lanes_.end());
    progress(lane);
    return true;
}

Status Consumer::handle_frame(ConsumerLane& lane, link::Bytes bytes) {
    const link::Channel& channel = *lane.channel;
    ComchFrame frame;
    SOFTDPU_TRY(read_frame(channel, bytes, frame));
    if (lane.receiving == nullptr) {
        if (!begins_buffer(frame.type) || posted_.empty()) return reject_frame(channel, frame);
        SOFTDPU_TRY(require_at_most(channel, "immediate length", frame.immediate, max_immediate_));
        lane.receiving = &take_posted();
        lane.receiving->begin(frame);
        if (frame.type == ComchFrameType::kRoomQuery) {
            std::ignore = post_frame(*lane.channel, {.type = ComchFrameType::kRoom, .amount = lane.receiving->room()});
            lane.flush_due = true;
        }
    } else if (frame.type == ComchFrameType::kCancel) {
        post(*std::exchange(lane.receiving, nullptr));
        grant_credit();
        return DOCA_SUCCESS;
    } else if (frame.type != ComchFrameType::kNextFragment) {
        return reject_frame(channel, frame);
    }
    PostReceiveTask& task = *lane.receiving;
    SOFTDPU_TRY(require_at_most(channel, "body length", frame.body.size(), task.missing()));
    task.append(frame.body);
    if (task.missing() == 0) tasks().complete(*std::exchange(lane.receiving, nullptr), task.outcome());
    return DOCA_SUCCESS;
}

bool Consumer::progress(ConsumerLane& lane) {
    if (!lane.open) [[unlikely]] {
        const Status status = lane.channel->status();
        if (status == DOCA_ERROR_CONNECTION_INPROGRESS) return false;
        lane.open = status == DOCA_SUCCESS;
        if (lane.open) lane.board = CreditBoard::of(*lane.channel);
        if (lane.open && !running()) {
            become_running();
            link::Poller::activate(*lane.channel);
            return true;
        }
    }
    send_credit(lane);
    const auto bytes = lane.channel->peek();
    if (!bytes && lane.channel->status() == DOCA_SUCCESS) return false;
    if (bytes && handle_frame(lane, *bytes) == DOCA_SUCCESS) {
        lane.channel->pop();
    } else {
        close(lane);
    }
    return true;
}

void Consumer::close(ConsumerLane& lane) {
    if (lane.receiving != nullptr) {
        tasks().complete(*lane.receiving,
                         fail(DOCA_ERROR_CONNECTION_RESET, "producer {} went away with {} bytes still to send",
                              lane.receiving->producer_id(), lane.receiving->missing()));
    }
    lanes_.erase(lane.position);
    if (lanes_.empty()) stop_after_failure();
}

/// Delivers what was sent before the connection ended, and then stops the consumer. The lanes close after their data,
/// but a producer that makes no progress may hold one open, so there is a time-out. It is longer across a network.
bool Consumer::drain() {
    const bool remote =
        std::ranges::any_of(lanes_, [](const ConsumerLane& lane) { return lane.channel->between_machines(); });
    const auto timeout = remote ? link::kPartitionTimeout : std::chrono::milliseconds(250);
    const auto now = RunClock::now();
    poller_.refresh();
    if (!drain_deadline_) drain_deadline_ = now + timeout;
    for (ConsumerLane& lane : lanes_) {
        if (!progress(lane)) continue;
        drain_deadline_.reset();
        return true;
    }
    if (!lanes_.empty() && now < *drain_deadline_) return false;
    stop_after_failure();
    return true;
}

bool Consumer::poll() {
    if (listener_ == nullptr) return false;
    if (data_path_->ended()) [[unlikely]]
        return drain();
    return poller_.serve_one([this](const link::Pollable& member) {
        return member.owner != nullptr ? progress(*static_cast<ConsumerLane*>(member.owner)) : accept();
    });
}

}  // namespace softdpu::comch
