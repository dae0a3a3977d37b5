// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/connection.hpp"

#include "libs/comch/station.hpp"

namespace softdpu::comch {

void SendTask::aim(Connection& connection, link::Bytes message) {
    connection_ = &connection;
    generation_ = connection.generation();
    message_ = message;
}

bool SendTask::still_connected() const { return connection_->is_open() && connection_->generation() == generation_; }

Status SendTask::depart() {
    const Status status = still_connected() ? connection_->send(message_) : DOCA_ERROR_CONNECTION_RESET;
    sent_ = status == DOCA_SUCCESS;
    return status == DOCA_ERROR_AGAIN ? status : DOCA_SUCCESS;
}

Status SendTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    if (!sent_ || !still_connected()) return fail(DOCA_ERROR_CONNECTION_RESET, "the connection has ended");
    if (connection_->flush()) return DOCA_SUCCESS;
    connection_->unflushed_.push(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

void SendTask::abandon() { connection_->unflushed_.remove(*this); }

Status Connection::check_sendable(size_t length) const {
    if (!is_open()) return fail(DOCA_ERROR_NOT_CONNECTED, "the connection has ended");
    if (length <= most_bytes_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes; the limit is {}, the max_msg_size of {} end",
                length, most_bytes_, most_bytes_ == station_.max_message_size() ? "this" : "the other");
}

Status Connection::update_info() {
    SOFTDPU_TRY(station_.check_own());
    if (!is_open()) return is_live() ? DOCA_ERROR_CONNECTION_INPROGRESS : DOCA_ERROR_CONNECTION_ABORTED;
    snapshot_ = counters_;
    return DOCA_SUCCESS;
}

Status Connection::get_counter(uint32_t counter, uint64_t& value) const {
    const uint64_t values[] = {snapshot_.sent_messages, snapshot_.sent_bytes, snapshot_.received_messages,
                               snapshot_.received_bytes};
    if (counter < 1 || counter > std::size(values))
        return fail(DOCA_ERROR_INVALID_VALUE, "the counter is {}; it must be from 1 to {}", counter, std::size(values));
    value = values[counter - 1];
    return DOCA_SUCCESS;
}

Status Connection::join(Role role, std::optional<Membership>& membership) {
    SOFTDPU_TRY(station_.check_own());
    const MutexLock lock(session_mutex_);
    if (!session_) return fail(DOCA_ERROR_BAD_STATE, "the connection is not established");
    uint32_t id = 0;
    SOFTDPU_TRY(session_->join(role, id));
    membership.emplace(session_, id);
    return DOCA_SUCCESS;
}

void Connection::begin(std::unique_ptr<link::Channel> channel, bool as_client) {
    channel->owner = this;
    station_.poller().add(*channel);
    link::Poller::rouse(*channel);
    channel_ = std::move(channel);
    phase_ = as_client ? Phase::kHelloDue : Phase::kAwaitingHello;
    is_client_ = as_client;
    was_open_ = flush_due_ = false;
    ++generation_;
    counters_ = snapshot_ = {};
    user_data = {};
    expired_.clear();
}

Status Connection::send(link::Bytes message) {
    // A message must not overtake the news of a consumer that started or stopped before it was submitted.
    if (session_->has_mail()) [[unlikely]]
        push_out();
    const Status status = send_frame(*channel_, {.type = FrameType::kMessage}, message);
    if (status == DOCA_SUCCESS) {
        ++counters_.sent_messages;
        counters_.sent_bytes += message.size();
    } else if (status == DOCA_ERROR_AGAIN) {
        station_.poller().refresh();  // A program that only retries must still learn of its peer's death.
    }
    return status;
}

bool Connection::flush() {
    flush_due_ = !channel_->flush();
    if (!flush_due_ && !unflushed_.empty()) [[unlikely]]
        end_tasks(channel_->peer_gone() ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS);
    return !flush_due_;
}

void Connection::end_tasks(Status status) {
    if (status != DOCA_SUCCESS && !unflushed_.empty())
        fail(status, "the connection ended before all messages went out");
    while (!unflushed_.empty()) station_.tasks().complete(unflushed_.pop(), status);
}

/// Returns whether any task ended.
bool Connection::push_out() {
    if (is_open() && session_->has_mail()) session_->send_mail(*channel_);
    const bool had_tasks = !unflushed_.empty();
    return flush() && had_tasks;
}

void Connection::rouse_for_mail() {
    if (is_open() && session_->has_mail()) link::Poller::rouse(*channel_);
}

void Connection::open_lane(uint32_t consumer_id) {
    Opening opening{session_->find_remote(consumer_id), {}};
    if (opening.consumer->take_lane(opening.lane) != DOCA_SUCCESS) return;
    // Only a lane over UCX or to another machine needs attention at this end before the consumer sees it open.
    if (channel_->peer_pid() != 0 && opening.lane.channel->transport() != "ucx")
        return opening.consumer->return_lane(std::move(opening.lane));
    opening.lane.channel->owner = this;
    station_.poller().add(*opening.lane.channel);
    opening_.push_back(std::move(opening));
}

void Connection::tend_lanes() {
    for (auto& [consumer, lane] : opening_) {
        const Status status = lane.channel->status();
        if (status == DOCA_ERROR_CONNECTION_INPROGRESS && !consumer->expired()) continue;
        Lane done = std::move(lane);
        if (status == DOCA_SUCCESS) consumer->return_lane(std::move(done));
    }
    std::erase_if(opening_, [](const Opening& opening) { return opening.lane.channel == nullptr; });
}

bool Connection::serve() {
    if (!opening_.empty()) [[unlikely]]
        tend_lanes();
    // Asked first: if the channel opened later in this call, and we had seen it, no news would bring us back to greet.
    if (!is_open() && channel_->status() == DOCA_ERROR_CONNECTION_INPROGRESS) [[unlikely]]
        return false;
    if (!is_open() || flush_due_ || session_->has_mail()) [[unlikely]] {
        if (greet() || push_out()) return true;
        if (phase_ == Phase::kAnswerDue && !channel_->peer_gone()) return false;
    }
    const auto bytes = channel_->peek();
    if (!bytes) {
        if (!channel_->has_ended()) return false;
        lose();
        return true;
    }
    Frame frame;
    Status status = read_frame(*channel_, *bytes, frame);
    const bool is_message = status == DOCA_SUCCESS && frame.type == FrameType::kMessage && is_open();
    if (is_message) status = require_at_most(*channel_, "body length", frame.body.size(), most_bytes_);
    if (status != DOCA_SUCCESS) {
        lose();
    } else if (!is_message) {
        take_other(frame);
    } else {
        constexpr size_t kUsual = 4096;
        frame.body.size() <= kUsual ? deliver<kUsual>(frame.body) : deliver<kMaxBody>(frame.body);
    }
    return true;
}

/// The copy is on the stack because the callback may write to it, call progress again, or destroy the station.
template <size_t kRoom>
void Connection::deliver(link::Bytes body) {
    alignas(std::max_align_t) uint8_t copy[kRoom + 1];
    const size_t size = body.size();
    std::memmove(copy, body.data(), size);  // For memcpy of a bounded size, GCC emits a slow `rep movs`.
    copy[size] = 0;
    channel_->pop();
    ++counters_.received_messages;
    counters_.received_bytes += size;
    station_.report_message(*this, {copy, size});
}

/// Sends this end's hello, if it is due. Returns whether that opened the connection, and so made a callback.
bool Connection::greet() {
    if (phase_ != Phase::kHelloDue && phase_ != Phase::kAnswerDue) return false;
    const FrameHeader hello{.type = FrameType::kHello, .amount = station_.max_message_size()};
    if (send_frame(*channel_, hello) != DOCA_SUCCESS) return false;
    flush();
    if (is_client_) {
        phase_ = Phase::kAwaitingHello;
        return false;
    }
    open();
    return true;
}

void Connection::open() {
    {
        const MutexLock lock(session_mutex_);
        session_ = station_.make_session();
    }
    phase_ = Phase::kOpen;
    was_open_ = true;
    station_.opened(*this);
}

Status Connection::take_hello(const Frame& frame) {
    if (phase_ != Phase::kAwaitingHello) return refuse_frame(*channel_, frame);
    if (frame.type == FrameType::kRefusal && is_client_) {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the server is at its limit of {} clients (comch.max_clients)",
                    frame.amount);
    }
    if (frame.type != FrameType::kHello) return refuse_frame(*channel_, frame);
    most_bytes_ = std::min(station_.max_message_size(), static_cast<uint32_t>(frame.amount));
    if (station_.has_room()) return DOCA_SUCCESS;
    const uint64_t limit = station_.device()[Cap::kComchMaxClients];
    post_frame(*channel_, {.type = FrameType::kRefusal, .amount = limit});
    return fail(DOCA_ERROR_FULL, "refused {}: the server is at its limit of {} clients (comch.max_clients)",
                channel_->peer_name(), limit);
}

void Connection::take_other(const Frame& frame) {
    const bool is_notice =
        is_open() && (frame.type == FrameType::kConsumerUp || frame.type == FrameType::kConsumerDown);
    if ((is_notice ? session_->take_notice(*channel_, frame) : take_hello(frame)) != DOCA_SUCCESS) return lose();
    channel_->pop();
    if (frame.type == FrameType::kConsumerUp) open_lane(frame.id);
    if (is_notice) return station_.report_consumer(*this, frame.id, frame.type == FrameType::kConsumerUp);
    if (is_client_) return open();
    phase_ = Phase::kAnswerDue;
    greet();
}

void Connection::close() {
    end_tasks(DOCA_ERROR_CONNECTION_RESET);
    if (is_open()) {
        const MutexLock lock(session_mutex_);
        expired_ = session_->end();
        session_.reset();
    }
    opening_.clear();
    channel_.reset();
    phase_ = Phase::kClosed;
}

void Connection::lose() {
    if (is_client_ && !is_open() && channel_->status() == DOCA_ERROR_CONNECTION_RESET)
        fail(DOCA_ERROR_CONNECTION_ABORTED, "the server went away before it accepted the client");
    close();
    station_.lost(*this);
}

std::optional<uint32_t> Connection::next_expired() {
    if (expired_.empty()) return std::nullopt;
    const uint32_t id = expired_.back();
    expired_.pop_back();
    return id;
}

}  // namespace softdpu::comch
