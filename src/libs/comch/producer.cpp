// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/producer.hpp"

#include "libs/comch/control_endpoint.hpp"
#include "runtime/core/memory/buf_cursor.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::comch {
namespace {

/// No transport wants a buffer of this size cut.
constexpr size_t kUncut = 4096;

Status fail_consumer_gone(uint32_t id) { return fail(DOCA_ERROR_CONNECTION_RESET, "consumer {} has gone", id); }

[[gnu::noinline]] Status fail_too_long(const ProducerSendTask& task, size_t length, uint64_t room) {
    diag::report(diag::Rule::kMessageTooLong, {handle_of<doca_task>(&task)},
                 "a producer sent {} bytes to a receive with room for {}", length, room);
    return fail(DOCA_ERROR_IO_FAILED, "the buffer has {} bytes; the receive that consumer {} posted has room for {}",
                length, task.consumer_id, room);
}

}  // namespace

Status ProducerSendTask::validate() {
    length_ = 0;
    if (source != nullptr) SOFTDPU_TRY(check_source(length_));
    SOFTDPU_TRY(device().check_limit(Cap::kComchMaxBufSize, "the length of the data", length_));
    if (immediate == nullptr && immediate_length > 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the immediate data is null, and its length is {}", immediate_length);
    return device().check_limit(Cap::kComchMaxImmDataLen, "the length of the immediate data", immediate_length);
}

Status ProducerSendTask::on_submit() {
    auto& producer = static_cast<Producer&>(context());
    SOFTDPU_TRY(validate_at_submit([this] { return validate(); }));
    SOFTDPU_TRY(producer.admit(*this));
    const FrameHeader header{.type = awaits_room_ ? ComchFrameType::kRoomQuery : ComchFrameType::kFirstFragment,
                             .immediate = static_cast<uint8_t>(immediate_length),
                             .id = producer.id(),
                             .amount = length_};
    std::memcpy(head_.data(), &header, sizeof(header));
    std::copy_n(immediate, immediate_length, head_.data() + sizeof(header));
    return DOCA_SUCCESS;
}

Status ProducerSendTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    if (!route_->usable()) return fail_consumer_gone(consumer_id);
    static_cast<Producer&>(context()).send(*route_, *this);
    return DOCA_ERROR_IN_PROGRESS;
}

Status ProducerSendTask::check_length_kept() const {
    uint64_t submitted = 0;
    std::memcpy(&submitted, head_.data() + offsetof(FrameHeader, amount), sizeof(submitted));
    if (length_ == submitted) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the length of the data changed from {} to {} while the task was in flight",
                submitted, length_);
}

void ProducerSendTask::on_completion() { route_->release_task(*this); }

ConsumerRoute::ConsumerRoute(Context& producer, uint32_t consumer_id, std::shared_ptr<RemoteConsumer> consumer,
                             ProducerLane lane)
    : producer_(producer), consumer_id_(consumer_id), consumer_(std::move(consumer)), lane_(std::move(lane)) {
    lane_.channel->owner = this;
}

[[gnu::noinline]] void ConsumerRoute::note_opening() {
    if (lane_.open || lane_.channel->status() != DOCA_SUCCESS) return;
    lane_.open = true;
    lane_.needs_flush = lane_.channel->needs_flush();
    consumer_->offer_board(*lane_.channel);
}

void ConsumerRoute::prefer_spare(link::Poller& poller) {
    if (lane_.open) return;
    if (lane_.channel->status() == DOCA_ERROR_CONNECTION_INPROGRESS && consumer_->take_spare(lane_)) {
        lane_.channel->owner = this;
        poller.add(*lane_.channel);
    }
    link::Poller::activate(*lane_.channel);
    note_opening();
}

bool ConsumerRoute::take_credit(size_t length) {
    if (length <= consumer_->min_room() && consumer_->take_credit()) return true;
    consumer_->read_board();
    return consumer_->take_credit();
}

bool ConsumerRoute::arm_for_credit() {
    if (!starved_ || !usable()) return false;
    admitted_since_arming_ = 0;
    starved_ = !consumer_->arm_for_credit();
    return !starved_;
}

Status ConsumerRoute::admit(ProducerSendTask& task) {
    if (task.immediate_length > consumer_->max_immediate()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the immediate data has {} bytes; consumer {} takes at most {}",
                    task.immediate_length, consumer_id_, consumer_->max_immediate());
    }
    if (!take_credit(task.length_)) {
        // Programs retry without calling progress, and the consumer may post no more until it has the earlier buffers.
        progress();
        if (!usable()) return fail_consumer_gone(consumer_id_);
        if (!take_credit(task.length_)) {
            starved_ = true;
            return DOCA_ERROR_AGAIN;
        }
    }
    starved_ = false;
    if (++admitted_since_arming_ % link::WakeFlag::kStreak == 0 && consumer_->board() != nullptr)
        consumer_->board()->producers.promise();
    task.route_ = this;
    task.begun_ = false;
    task.sent_ = task.query_number_ = 0;
    task.room_ = consumer_->min_room();
    task.awaits_room_ = task.length_ > task.room_;
    ++tasks_;
    return DOCA_SUCCESS;
}

void ConsumerRoute::enqueue(ProducerSendTask& task) {
    const bool first = unsent_.empty();
    unsent_.push(task);
    send_pending(first);
}

void ConsumerRoute::release_task(ProducerSendTask& task) {
    if (!task.begun_) consumer_->return_credit();
    --tasks_;
}

Status ConsumerRoute::send_cancel() {
    if (lane_.cancel_due) SOFTDPU_TRY(send_frame(*lane_.channel, {.type = ComchFrameType::kCancel}));
    lane_.cancel_due = false;
    return DOCA_SUCCESS;
}

Status ConsumerRoute::send_fragments(ProducerSendTask& task) {
    const SubjectScope access(task.kind());
    while (!task.begun_ || task.sent_ < task.length_) {
        link::Bytes fragment;
        if (task.length_ > 0) {
            const BufReader reader(*task.source, task.sent_);
            fragment = {reader.address(), reader.contiguous()};
            if (fragment.size() > kUncut)
                fragment = fragment.first(std::min({fragment.size(), lane_.channel->fragment_size(), kMaxBody}));
        }
        const link::Bytes head(task.head_.data(), sizeof(FrameHeader) + task.immediate_length);
        SOFTDPU_TRY(task.begun_ ? send_frame_more(*lane_.channel, {.type = ComchFrameType::kNextFragment}, fragment)
                                : lane_.channel->send_more(head, fragment));
        if (!std::exchange(task.begun_, true) && task.awaits_room_) task.query_number_ = ++lane_.room_queries;
        task.sent_ += fragment.size();
        mid_buffer_ = task.sent_ < task.length_;
    }
    return DOCA_SUCCESS;
}

/// Hands the lane as much of the queue as it takes. Returns whether any task failed.
bool ConsumerRoute::send_pending(bool first_is_checked) {
    bool failed_any = false;
    Status sent = send_cancel();
    while (sent == DOCA_SUCCESS && !unsent_.empty()) {
        ProducerSendTask& task = *unsent_.front();
        Status valid = std::exchange(first_is_checked, false) ? DOCA_SUCCESS : task.check();
        if (valid == DOCA_SUCCESS) valid = task.check_length_kept();
        if (valid != DOCA_SUCCESS) {
            lane_.cancel_due = std::exchange(mid_buffer_, false);
            producer_.tasks().complete(unsent_.pop(), valid);
            failed_any = true;
            sent = send_cancel();
        } else if (sent = send_fragments(task); sent == DOCA_SUCCESS) {
            unflushed_.push(unsent_.pop());
        }
    }
    lane_failed_ |= sent != DOCA_SUCCESS && sent != DOCA_ERROR_AGAIN;
    return failed_any;
}

bool ConsumerRoute::flush() {
    if (!lane_.needs_flush && !lane_failed_ && !waits_for_flush_) return complete_flushed();
    link::Channel& channel = *lane_.channel;
    const bool flushed = channel.flush();
    if (lane_failed_ || (waits_for_flush_ ? channel.peer_gone() : !unflushed_.empty() && channel.is_broken())) {
        close();
        return true;
    }
    return flushed ? complete_flushed() : (waits_for_flush_ = !unflushed_.empty(), false);
}

bool ConsumerRoute::complete_flushed() {
    bool completed_any = false;
    for (; !unflushed_.empty() && !unflushed_.front()->awaits_room_; completed_any = true) {
        ProducerSendTask& task = unflushed_.pop();
        producer_.tasks().complete(
            task, task.length_ <= task.room_ ? DOCA_SUCCESS : fail_too_long(task, task.length_, task.room_));
    }
    waits_for_flush_ = !unflushed_.empty();
    return completed_any;
}

void ConsumerRoute::handle_room_reply(uint64_t room) {
    ++lane_.room_replies;
    // No task matches if the producer that asked has stopped, or the task was cancelled half-way.
    for (ProducerSendTask* task : {unflushed_.front(), unsent_.front()}) {
        while (task != nullptr && task->query_number_ != lane_.room_replies)
            task = IntrusiveQueue<ProducerSendTask>::after(*task);
        if (task == nullptr) continue;
        task->awaits_room_ = false;
        task->room_ = room;
    }
    // The consumer may exit as soon as it has replied, and its reply still counts.
    if (!lane_.channel->peer_gone() ? lane_.channel->flush()
                                    : !unflushed_.empty() && unflushed_.front()->query_number_ != 0)
        complete_flushed();
}

Status ConsumerRoute::read_credit() {
    link::Channel& channel = *lane_.channel;
    while (const auto bytes = channel.peek()) {
        ComchFrame frame;
        SOFTDPU_TRY(read_frame(channel, *bytes, frame));
        if (frame.type != ComchFrameType::kCredit && frame.type != ComchFrameType::kRoom)
            return reject_frame(channel, frame);
        channel.pop();
        frame.type == ComchFrameType::kCredit ? consumer_->note_posted(frame.amount, frame.id - 1)
                                              : handle_room_reply(frame.amount);
    }
    return channel.has_ended() ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS;
}

[[gnu::noinline]] bool ConsumerRoute::progress() {
    note_opening();
    if (read_credit() != DOCA_SUCCESS) return close(), true;
    const bool failed_any = send_pending(false);
    return flush() || failed_any;
}

[[gnu::noinline]] void ConsumerRoute::close() {
    if (!unflushed_.empty() || !unsent_.empty()) std::ignore = fail_consumer_gone(consumer_id_);
    for (auto* queue : {&unflushed_, &unsent_}) {
        while (!queue->empty()) producer_.tasks().complete(queue->pop(), DOCA_ERROR_CONNECTION_RESET);
    }
    lane_ = {};
}

void ConsumerRoute::release() {
    unsent_ = unflushed_ = {};
    if (!lane_.channel) return;
    lane_.cancel_due |= std::exchange(mid_buffer_, false);
    std::ignore = send_cancel();
    lane_.channel->flush();
    consumer_->return_lane(std::exchange(lane_, {}));
}

Status Producer::create(ComchConnection& connection, doca_comch_producer*& producer) {
    std::optional<DataPathMember> data_path;
    SOFTDPU_TRY(connection.join(MemberRole::kProducer, data_path));
    producer = new Producer(connection.endpoint().device(), std::move(*data_path));
    return DOCA_SUCCESS;
}

ConsumerRoute* Producer::find_route(uint32_t consumer_id) {
    for (auto at = routes_.lower_bound(consumer_id); at != routes_.end() && at->first == consumer_id; ++at) {
        if (at->second.usable()) return &at->second;
    }
    return nullptr;
}

Status Producer::admit(ProducerSendTask& task) {
    ConsumerRoute* route = find_route(task.consumer_id);
    if (route == nullptr) SOFTDPU_TRY(open_route(task.consumer_id, route));
    route->prefer_spare(poller_);
    const Status status = route->admit(task);
    if (status == DOCA_ERROR_AGAIN) {
        poller_.refresh();  // A program that only retries must learn of its peer's death.
        rearm_events();
    }
    return status;
}

void Producer::send(ConsumerRoute& route, ProducerSendTask& task) {
    if (unflushed_route_ != &route) after_flush();
    unflushed_route_ = &route;
    route.enqueue(task);
    if (!tasks().expect_more()) after_flush();
}

void Producer::after_flush() {
    if (unflushed_route_ != nullptr) std::exchange(unflushed_route_, nullptr)->flush();
}

[[gnu::noinline]] Status Producer::open_route(uint32_t consumer_id, ConsumerRoute*& route) {
    if (routes_.size() >= 2 * routes_at_sweep_) {
        std::erase_if(routes_, [](const auto& old) { return !old.second.usable() && !old.second.has_tasks(); });
        routes_at_sweep_ = routes_.size();
    }
    auto consumer = data_path_->find_remote(consumer_id);
    if (!consumer) {
        if (data_path_->ended()) return fail(DOCA_ERROR_CONNECTION_RESET, "the connection has ended");
        return fail(DOCA_ERROR_NOT_FOUND, "the other end has no running consumer with the id {}", consumer_id);
    }
    ProducerLane lane;
    const Status status = consumer->take_lane(lane);
    if (status != DOCA_SUCCESS) return status == DOCA_ERROR_NOT_FOUND ? fail_consumer_gone(consumer_id) : status;
    poller_.add(*lane.channel);
    route = &routes_
                 .emplace(std::piecewise_construct, std::tuple(consumer_id),
                          std::forward_as_tuple(*this, consumer_id, std::move(consumer), std::move(lane)))
                 ->second;
    wake();  // If the engine is already armed, it is not yet waiting on this lane.
    return DOCA_SUCCESS;
}

Status Producer::on_start() {
    SOFTDPU_TRY(data_path_->attach(*this));
    const Status status = watch(poller_.fd());
    if (status != DOCA_SUCCESS) data_path_->detach(*this);
    return status;
}

void Producer::before_stop() {
    for (auto& [id, route] : routes_) {
        if (route.usable()) route.progress();
    }
}

void Producer::on_stop() {
    for (auto& [id, route] : routes_) route.release();
    data_path_->detach(*this);
    engine()->unwatch(poller_.fd());
}

bool Producer::poll() {
    if (!running()) return false;
    if (data_path_->ended()) {
        stop_after_failure();
        return true;
    }
    return poller_.serve_one(
        [](const link::Pollable& lane) { return static_cast<ConsumerRoute*>(lane.owner)->progress(); });
}

bool Producer::arm_events() {
    if (!running()) return false;
    bool has_credit = false;
    for (auto& [id, route] : routes_) has_credit |= route.arm_for_credit();
    return has_credit || data_path_->ended() || poller_.arm();
}

}  // namespace softdpu::comch
