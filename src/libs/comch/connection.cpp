// SPDX-License-Identifier: Apache-2.0
#include "libs/comch/connection.hpp"

#include "libs/comch/control_endpoint.hpp"

namespace softdpu::comch {

void ControlSendTask::init(ComchConnection& connection, link::Bytes message) {
    connection_ = &connection;
    generation_ = connection.generation();
    message_ = message;
}

bool ControlSendTask::still_connected() const {
    return connection_->is_open() && connection_->generation() == generation_;
}

Status ControlSendTask::on_submit() {
    const Status status = still_connected() ? connection_->send(message_) : DOCA_ERROR_CONNECTION_RESET;
    sent_ = status == DOCA_SUCCESS;
    done_ahead_ = sent_ && !connection_->needs_flush_;
    return status == DOCA_ERROR_AGAIN ? status : DOCA_SUCCESS;
}

Status ControlSendTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    if (sent_ && still_connected()) {
        if (!connection_->flush()) return connection_->unflushed_.push(*this), DOCA_ERROR_IN_PROGRESS;
        if (!connection_->channel_->is_broken()) return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_CONNECTION_RESET, "the connection has ended");
}

void ControlSendTask::on_cancel() { connection_->unflushed_.remove(*this); }

Status ComchConnection::check_sendable(size_t length) const {
    if (!is_open()) return fail(DOCA_ERROR_NOT_CONNECTED, "the connection has ended");
    if (length <= max_message_size_) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes; the limit is {}, the max_msg_size of {} end",
                length, max_message_size_, max_message_size_ == endpoint_.max_message_size() ? "this" : "the other");
}

Status ComchConnection::update_info() {
    SOFTDPU_TRY(endpoint_.check_own());
    if (!is_open()) return is_live() ? DOCA_ERROR_CONNECTION_INPROGRESS : DOCA_ERROR_CONNECTION_ABORTED;
    snapshot_ = counters_;
    return DOCA_SUCCESS;
}

Status ComchConnection::get_counter(uint32_t counter, uint64_t& value) const {
    const uint64_t values[] = {snapshot_.sent_messages, snapshot_.sent_bytes, snapshot_.received_messages,
                               snapshot_.received_bytes};
    if (counter < 1 || counter > std::size(values))
        return fail(DOCA_ERROR_INVALID_VALUE, "the counter is {}; it must be from 1 to {}", counter, std::size(values));
    value = values[counter - 1];
    return DOCA_SUCCESS;
}

Status ComchConnection::join(MemberRole role, std::optional<DataPathMember>& member) {
    SOFTDPU_TRY(endpoint_.check_own());
    const MutexLock lock(data_path_mutex_);
    if (!data_path_) return fail(DOCA_ERROR_BAD_STATE, "the connection is not established");
    uint32_t id = 0;
    SOFTDPU_TRY(data_path_->join(role, id));
    member.emplace(data_path_, id);
    return DOCA_SUCCESS;
}

void ComchConnection::begin(std::unique_ptr<link::Channel> channel) {
    channel->owner = this;
    endpoint_.poller().add(*channel);
    link::Poller::activate(*channel);
    channel_ = std::move(channel);
    handshake_ = is_client_ ? HandshakeState::kHelloDue : HandshakeState::kAwaitingHello;
    was_open_ = flush_due_ = false;
    ++generation_;
    counters_ = snapshot_ = {};
    user_data = {};
    expired_.clear();
}

Status ComchConnection::send(link::Bytes message) {
    // A message must not overtake the notice of a consumer that started or stopped before it was submitted.
    if (data_path_->has_notices()) [[unlikely]]
        send_pending();
    const Status status = send_frame_more(*channel_, kMessageHeader, message);
    if (status == DOCA_SUCCESS) [[likely]] {
        ++counters_.sent_messages;
        counters_.sent_bytes += message.size();
    } else if (status == DOCA_ERROR_AGAIN) {
        endpoint_.poller().refresh();  // A program that only retries must still learn of its peer's death.
        endpoint_.rearm_events();
    }
    return status;
}

bool ComchConnection::flush() {
    flush_due_ = !channel_->flush();
    if (!flush_due_ && !unflushed_.empty()) [[unlikely]]
        complete_tasks(channel_->peer_gone() ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS);
    return !flush_due_;
}

[[gnu::noinline]] void ComchConnection::complete_tasks(Status status) {
    if (status != DOCA_SUCCESS && !unflushed_.empty())
        log_error(status, "the connection ended before all messages went out");
    while (!unflushed_.empty()) endpoint_.tasks().complete(unflushed_.pop(), status);
}

/// Sends the queued notices and flushes. Returns whether any task completed.
[[gnu::noinline]] bool ComchConnection::send_pending() {
    if (is_open() && data_path_->has_notices()) data_path_->send_notices(*channel_);
    const bool had_tasks = !unflushed_.empty();
    return flush() && had_tasks;
}

void ComchConnection::activate_if_notices() {
    if (is_open() && data_path_->has_notices()) link::Poller::activate(*channel_);
}

void ComchConnection::open_lane(uint32_t consumer_id) {
    OpeningLane opening{data_path_->find_remote(consumer_id), {}};
    if (opening.consumer->take_lane(opening.lane) != DOCA_SUCCESS) return;
    // Only a lane over UCX or to another machine must be polled at this end before the consumer sees it open.
    if (channel_->peer_pid() != 0 && opening.lane.channel->transport() != "ucx")
        return opening.consumer->return_lane(std::move(opening.lane));
    opening.lane.channel->owner = this;
    endpoint_.poller().add(*opening.lane.channel);
    opening_.push_back(std::move(opening));
}

void ComchConnection::progress_opening_lanes() {
    for (auto& [consumer, lane] : opening_) {
        const Status status = lane.channel->status();
        if (status == DOCA_ERROR_CONNECTION_INPROGRESS && !consumer->expired()) continue;
        ProducerLane done = std::move(lane);
        if (status == DOCA_SUCCESS) consumer->return_lane(std::move(done));
    }
    std::erase_if(opening_, [](const OpeningLane& opening) { return opening.lane.channel == nullptr; });
}

bool ComchConnection::progress() {
    if (!opening_.empty() || !is_open() || flush_due_ || data_path_->has_notices()) [[unlikely]] {
        if (const std::optional<bool> outcome = progress_chores()) return *outcome;
    }
    const auto bytes = channel_->peek();
    if (!bytes) return channel_->has_ended() && (handle_loss(), true);
    if (constexpr size_t kTypicalSize = 4096;
        is_open() && is_message(*bytes, std::min<size_t>(max_message_size_, kTypicalSize))) [[likely]] {
        deliver<kTypicalSize>(bytes->subspan(header_size(ComchFrameType::kMessage)));
    } else {
        handle_frame(*bytes);
    }
    return true;
}

/// Advances the set-up, lanes and sends. Returns what `progress` is to return, unless that may go on to read a frame.
[[gnu::noinline]] std::optional<bool> ComchConnection::progress_chores() {
    progress_opening_lanes();
    // Check this first. If the channel were seen to open later in this call, no event would follow to trigger the
    // hello.
    if (!is_open() && channel_->status() == DOCA_ERROR_CONNECTION_INPROGRESS) return false;
    if (send_hello() || send_pending()) return true;
    if (handshake_ == HandshakeState::kReplyDue && !channel_->peer_gone()) return false;
    return std::nullopt;
}

[[gnu::noinline]] void ComchConnection::handle_frame(link::Bytes bytes) {
    ComchFrame frame;
    if (read_frame(*channel_, bytes, frame) != DOCA_SUCCESS) return handle_loss();
    if (frame.type != ComchFrameType::kMessage || !is_open()) return handle_control_frame(frame);
    if (require_at_most(*channel_, "body length", frame.body.size(), max_message_size_) != DOCA_SUCCESS)
        return handle_loss();
    deliver<kMaxBody>(frame.body);
}

/// The message is copied to the stack because the callback may write to it, call progress again, or destroy the
/// endpoint.
template <size_t kRoom>
void ComchConnection::deliver(link::Bytes body) {
    alignas(std::max_align_t) uint8_t copy[kRoom + 1];
    const size_t size = body.size();
    std::memmove(copy, body.data(), size);  // For memcpy of a bounded size, GCC emits a slow `rep movs`.
    copy[size] = 0;
    channel_->pop();
    ++counters_.received_messages;
    counters_.received_bytes += size;
    endpoint_.report_message(*this, {copy, size});
}

/// Sends this end's hello, if it is due. Returns whether that opened the connection, and so made a callback.
bool ComchConnection::send_hello() {
    if (handshake_ != HandshakeState::kHelloDue && handshake_ != HandshakeState::kReplyDue) return false;
    const FrameHeader hello{.type = ComchFrameType::kHello, .amount = endpoint_.max_message_size()};
    if (send_frame(*channel_, hello) != DOCA_SUCCESS) return false;
    flush();
    if (is_client_) {
        handshake_ = HandshakeState::kAwaitingHello;
        return false;
    }
    open();
    return true;
}

void ComchConnection::open() {
    {
        const MutexLock lock(data_path_mutex_);
        data_path_ = endpoint_.make_data_path(*this);
    }
    handshake_ = HandshakeState::kOpen;
    was_open_ = true;
    needs_flush_ = channel_->needs_flush();
    endpoint_.opened(*this);
}

Status ComchConnection::handle_hello(const ComchFrame& frame) {
    if (handshake_ != HandshakeState::kAwaitingHello) return reject_frame(*channel_, frame);
    if (frame.type == ComchFrameType::kReject && is_client_) {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the server is at its limit of {} clients (comch.max_clients)",
                    frame.amount);
    }
    if (frame.type != ComchFrameType::kHello) return reject_frame(*channel_, frame);
    max_message_size_ = std::min(endpoint_.max_message_size(), static_cast<uint32_t>(frame.amount));
    if (endpoint_.has_room()) return DOCA_SUCCESS;
    const uint64_t limit = endpoint_.device()[Cap::kComchMaxClients];
    std::ignore = post_frame(*channel_, {.type = ComchFrameType::kReject, .amount = limit});
    return fail(DOCA_ERROR_FULL, "refused {}: the server is at its limit of {} clients (comch.max_clients)",
                channel_->peer_name(), limit);
}

void ComchConnection::handle_control_frame(const ComchFrame& frame) {
    const bool is_notice =
        is_open() && (frame.type == ComchFrameType::kConsumerUp || frame.type == ComchFrameType::kConsumerDown);
    if ((is_notice ? data_path_->handle_notice(*channel_, frame) : handle_hello(frame)) != DOCA_SUCCESS)
        return handle_loss();
    channel_->pop();
    if (frame.type == ComchFrameType::kConsumerUp) open_lane(frame.id);
    if (is_notice) return endpoint_.report_consumer(*this, frame.id, frame.type == ComchFrameType::kConsumerUp);
    if (is_client_) return open();
    handshake_ = HandshakeState::kReplyDue;
    send_hello();
}

void ComchConnection::close() {
    complete_tasks(DOCA_ERROR_CONNECTION_RESET);
    if (is_open()) {
        const MutexLock lock(data_path_mutex_);
        expired_ = data_path_->end();
        data_path_.reset();
    }
    opening_.clear();
    channel_.reset();
    handshake_ = HandshakeState::kClosed;
}

[[gnu::noinline]] void ComchConnection::handle_loss() {
    if (is_client_ && !is_open() && channel_->status() == DOCA_ERROR_CONNECTION_RESET)
        log_error(DOCA_ERROR_CONNECTION_ABORTED, "the server went away before it accepted the client");
    close();
    endpoint_.lost(*this);
}

std::optional<uint32_t> ComchConnection::next_expired() {
    if (expired_.empty()) return std::nullopt;
    const uint32_t id = expired_.back();
    expired_.pop_back();
    return id;
}

}  // namespace softdpu::comch
