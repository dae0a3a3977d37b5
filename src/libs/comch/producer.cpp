// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/producer.hpp"

#include "libs/comch/station.hpp"
#include "runtime/core/memory/buf_cursor.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::comch {
namespace {

/// Small enough that the consumer copies one piece out while the producer copies the next in.
constexpr size_t kPieceSize = 32768;

Status fail_consumer_gone(uint32_t id) { return fail(DOCA_ERROR_CONNECTION_RESET, "consumer {} has gone", id); }

Status fail_too_long(const ProduceTask& task, size_t length, uint64_t room) {
    diag::report(diag::Rule::kMessageTooLong, {handle_of<doca_task>(&task)},
                 "a producer sent {} bytes to a receive with room for {}", length, room);
    return fail(DOCA_ERROR_IO_FAILED, "the buffer has {} bytes; the receive that consumer {} posted has room for {}",
                length, task.consumer_id, room);
}

}  // namespace

Status ProduceTask::validate() {
    const Device& device = context().device();
    length_ = 0;
    if (source != nullptr) SOFTDPU_TRY(check_source(length_));
    SOFTDPU_TRY(device.check_limit(Cap::kComchMaxBufSize, "the length of the data", length_));
    if (immediate == nullptr && immediate_length > 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the immediate data is null, and its length is {}", immediate_length);
    return device.check_limit(Cap::kComchMaxImmDataLen, "the length of the immediate data", immediate_length);
}

Status ProduceTask::depart() {
    auto& producer = static_cast<Producer&>(context());
    SOFTDPU_TRY(check());
    SOFTDPU_TRY(producer.admit(*this));
    const FrameHeader header{.type = doubtful_ ? FrameType::kDoubtfulPiece : FrameType::kFirstPiece,
                             .immediate = static_cast<uint8_t>(immediate_length),
                             .id = producer.id(),
                             .amount = length_};
    std::memcpy(head_.data(), &header, sizeof(header));
    std::copy_n(immediate, immediate_length, head_.data() + sizeof(header));
    return DOCA_SUCCESS;
}

Status ProduceTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    if (!route_->usable()) return fail_consumer_gone(consumer_id);
    route_->carry(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

Status ProduceTask::check_unchanged() {
    SOFTDPU_TRY(check());
    uint64_t submitted = 0;
    std::memcpy(&submitted, head_.data() + offsetof(FrameHeader, amount), sizeof(submitted));
    if (length_ == submitted) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the length of the data changed from {} to {} while the task was in flight",
                submitted, length_);
}

void ProduceTask::arrive() { route_->dismiss(*this); }

Route::Route(Context& producer, uint32_t consumer_id, std::shared_ptr<RemoteConsumer> consumer, Lane lane)
    : producer_(producer), consumer_id_(consumer_id), consumer_(std::move(consumer)), lane_(std::move(lane)) {
    lane_.channel->owner = this;
}

void Route::prefer_spare(link::Poller& poller) {
    if (accepted_) return;
    accepted_ = lane_.channel->status() != DOCA_ERROR_CONNECTION_INPROGRESS;
    if (!accepted_ && consumer_->take_spare(lane_)) {
        lane_.channel->owner = this;
        poller.add(*lane_.channel);
    }
    link::Poller::rouse(*lane_.channel);
}

Status Route::admit(ProduceTask& task) {
    if (task.immediate_length > consumer_->most_immediate()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the immediate data has {} bytes; consumer {} takes at most {}",
                    task.immediate_length, consumer_id_, consumer_->most_immediate());
    }
    if (!consumer_->take_credit()) {
        // Programs retry without calling progress, and the consumer may post no more until it has the earlier buffers.
        serve();
        if (!usable()) return fail_consumer_gone(consumer_id_);
        if (!consumer_->take_credit()) return DOCA_ERROR_AGAIN;
    }
    task.route_ = this;
    task.begun_ = false;
    task.sent_ = task.question_ = 0;
    task.room_ = consumer_->least_room();
    task.doubtful_ = task.length_ > task.room_;
    ++tasks_;
    return DOCA_SUCCESS;
}

void Route::carry(ProduceTask& task) {
    unsent_.push(task);
    push_out();
}

void Route::dismiss(ProduceTask& task) {
    if (!task.begun_) consumer_->return_credit();
    --tasks_;
}

Status Route::send_cancel() {
    if (lane_.cancel_due) SOFTDPU_TRY(send_frame(*lane_.channel, {.type = FrameType::kCancel}));
    lane_.cancel_due = false;
    return DOCA_SUCCESS;
}

Status Route::send_pieces(ProduceTask& task) {
    const SubjectScope access(task.kind());
    while (!task.begun_ || task.sent_ < task.length_) {
        link::Bytes piece;
        if (task.length_ > 0) {
            const Reader reader(*task.source, task.sent_);
            piece = {reader.address(), std::min(reader.contiguous(), kPieceSize)};
        }
        const link::Bytes head(task.head_.data(), sizeof(FrameHeader) + task.immediate_length);
        SOFTDPU_TRY(task.begun_ ? send_frame(*lane_.channel, {.type = FrameType::kNextPiece}, piece)
                                : lane_.channel->send(head, piece));
        if (!std::exchange(task.begun_, true) && task.doubtful_) task.question_ = ++lane_.asked;
        task.sent_ += piece.size();
        mid_buffer_ = task.sent_ < task.length_;
    }
    return DOCA_SUCCESS;
}

/// Returns whether any task ended.
bool Route::push_out() {
    bool ended_any = false;
    const bool waited = !unflushed_.empty();
    Status sent = send_cancel();
    while (sent == DOCA_SUCCESS && !unsent_.empty()) {
        ProduceTask& task = *unsent_.front();
        if (const Status valid = task.check_unchanged(); valid != DOCA_SUCCESS) {
            lane_.cancel_due = std::exchange(mid_buffer_, false);
            producer_.tasks().complete(unsent_.pop(), valid);
            ended_any = true;
            sent = send_cancel();
        } else if (sent = send_pieces(task); sent == DOCA_SUCCESS) {
            unflushed_.push(unsent_.pop());
        }
    }
    const bool flushed = lane_.channel->flush();
    if ((sent != DOCA_SUCCESS && sent != DOCA_ERROR_AGAIN) || (waited && lane_.channel->peer_gone())) {
        close();
        return true;
    }
    return (flushed && end_flushed()) || ended_any;
}

bool Route::end_flushed() {
    bool ended_any = false;
    for (; !unflushed_.empty() && !unflushed_.front()->doubtful_; ended_any = true) {
        ProduceTask& task = unflushed_.pop();
        producer_.tasks().complete(
            task, task.length_ <= task.room_ ? DOCA_SUCCESS : fail_too_long(task, task.length_, task.room_));
    }
    return ended_any;
}

void Route::take_room(uint64_t room) {
    ++lane_.answered;
    // No task has the number if its producer has stopped, or it was given up half-way.
    for (ProduceTask* task : {unflushed_.front(), unsent_.front()}) {
        while (task != nullptr && task->question_ != lane_.answered) task = IntrusiveQueue<ProduceTask>::after(*task);
        if (task == nullptr) continue;
        task->doubtful_ = false;
        task->room_ = room;
    }
    // The consumer may leave as soon as it has answered.
    if (!lane_.channel->peer_gone() ? lane_.channel->flush()
                                    : !unflushed_.empty() && unflushed_.front()->question_ != 0)
        end_flushed();
}

Status Route::read_credit() {
    link::Channel& channel = *lane_.channel;
    while (const auto bytes = channel.peek()) {
        Frame frame;
        SOFTDPU_TRY(read_frame(channel, *bytes, frame));
        if (frame.type != FrameType::kCredit && frame.type != FrameType::kRoom) return refuse_frame(channel, frame);
        channel.pop();
        frame.type == FrameType::kCredit ? consumer_->note_posted(frame.amount, frame.id - 1) : take_room(frame.amount);
    }
    return channel.has_ended() ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS;
}

bool Route::serve() {
    if (read_credit() == DOCA_SUCCESS) return push_out();
    close();
    return true;
}

void Route::close() {
    if (!unflushed_.empty() || !unsent_.empty()) fail_consumer_gone(consumer_id_);
    for (auto* queue : {&unflushed_, &unsent_}) {
        while (!queue->empty()) producer_.tasks().complete(queue->pop(), DOCA_ERROR_CONNECTION_RESET);
    }
    lane_ = {};
}

void Route::release() {
    unsent_ = unflushed_ = {};
    if (!lane_.channel) return;
    lane_.cancel_due |= std::exchange(mid_buffer_, false);
    send_cancel();
    lane_.channel->flush();
    consumer_->return_lane(std::exchange(lane_, {}));
}

Status Producer::create(Connection& connection, doca_comch_producer*& producer) {
    std::optional<Membership> session;
    SOFTDPU_TRY(connection.join(Role::kProducer, session));
    producer = new Producer(connection.station().device(), std::move(*session));
    return DOCA_SUCCESS;
}

Status Producer::admit(ProduceTask& task) {
    const auto found = std::ranges::find_if(
        routes_, [&](const auto& route) { return route->consumer_id() == task.consumer_id && route->usable(); });
    Route* route = found != routes_.end() ? found->get() : nullptr;
    if (route == nullptr) SOFTDPU_TRY(open_route(task.consumer_id, route));
    route->prefer_spare(poller_);
    const Status status = route->admit(task);
    if (status == DOCA_ERROR_AGAIN) poller_.refresh();  // A program that only retries must learn of its peer's death.
    return status;
}

Status Producer::open_route(uint32_t consumer_id, Route*& route) {
    std::erase_if(routes_, [](const auto& old) { return !old->usable() && !old->has_tasks(); });
    auto consumer = session_->find_remote(consumer_id);
    if (!consumer) {
        if (session_->ended()) return fail(DOCA_ERROR_CONNECTION_RESET, "the connection has ended");
        return fail(DOCA_ERROR_NOT_FOUND, "the other end has no running consumer with the id {}", consumer_id);
    }
    Lane lane;
    const Status status = consumer->take_lane(lane);
    if (status != DOCA_SUCCESS) return status == DOCA_ERROR_NOT_FOUND ? fail_consumer_gone(consumer_id) : status;
    poller_.add(*lane.channel);
    route =
        routes_.emplace_back(std::make_unique<Route>(*this, consumer_id, std::move(consumer), std::move(lane))).get();
    wake();  // An engine that is armed has not armed this lane.
    return DOCA_SUCCESS;
}

Status Producer::on_start() {
    SOFTDPU_TRY(session_->attach(*this));
    const Status status = engine()->watch(poller_.fd());
    if (status != DOCA_SUCCESS) session_->detach(*this);
    return status;
}

Status Producer::check_stoppable() {
    for (const auto& route : routes_) {
        if (route->usable()) route->serve();
    }
    return DOCA_SUCCESS;
}

void Producer::on_stop() {
    for (const auto& route : routes_) route->release();
    session_->detach(*this);
    engine()->unwatch(poller_.fd());
}

bool Producer::poll() {
    if (!running()) return false;
    if (session_->ended()) {
        stop_after_failure();
        return true;
    }
    for (size_t n = poller_.refresh(); n > 0; --n) {
        const link::Endpoint* endpoint = poller_.next();
        if (endpoint != nullptr && static_cast<Route*>(endpoint->owner)->serve()) return true;
    }
    return false;
}

}  // namespace softdpu::comch
