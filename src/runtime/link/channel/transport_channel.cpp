// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/channel/transport_channel.hpp"

#include <poll.h>

#include <cstring>

#include "runtime/base/branch_hint.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::link {
namespace {

/// An empty vector's data may be null, which would mean no message.
Peeked peek_copy(const std::vector<uint8_t>& message) {
    static constexpr uint8_t kNothing = 0;
    return {message.empty() ? Bytes(&kNothing, 0) : Bytes(message)};
}

}  // namespace

TransportChannel::~TransportChannel() {
    leave();
    TransportChannel::finish();
    // A peer that is still setting up must see the close before it finds the transport's resources gone.
    if (state_ != DOCA_SUCCESS) ::shutdown(control_.fd(), SHUT_RDWR);
}

/// Runs in a forked child. Its copy of the endpoint still leads to the peer, and so must not be destroyed.
void TransportChannel::abandon_after_fork() {
    state_ = DOCA_ERROR_CONNECTION_RESET;
    peeked_ = false;
    if (endpoint_ != nullptr) keep_forever(endpoint_.release());
}

/// Between machines, closing may reset the connection, and so must wait for what is on its way.
void TransportChannel::finish() {
    if (gone() || state_ != DOCA_SUCCESS || std::exchange(closing_, true)) return;
    if (!bootstrap_.remote) return void(flush());
    if (const uint64_t total = sent_ + queue_.size(); !endpoint_->detects_end())
        ::send(control_.fd(), &total, sizeof(total), MSG_NOSIGNAL | MSG_DONTWAIT);
    ::shutdown(control_.fd(), SHUT_WR);
    Deadline moved_at = RunClock::now();
    for (uint64_t sent = sent_; !gone();
         await(control_.fd(), POLLRDHUP, deadline_after(std::chrono::milliseconds(1)))) {
        while (endpoint_->peek()) endpoint_->pop();
        const bool flushed = flush();
        if (std::exchange(sent, sent_) != sent_) moved_at = RunClock::now();
        const auto idle = RunClock::now() - moved_at;
        if (((flushed || idle > kLinger) && endpoint_->acknowledged()) || idle > kPartitionTimeout) return;
        read_control();
    }
}

void TransportChannel::end(Status status, std::string_view problem) {
    if (!problem.empty())
        log_error(status, "closed the connection for {} with {}: {}", quote(service_), peer_name_, problem);
    state_ = status;
    record_.reset();
    queue_.clear(false);
    peers_queue_.clear();
    set_descriptors({});
    ::shutdown(control_.fd(), SHUT_RDWR);
    if (endpoint_ == nullptr) return;
    // The endpoint stays, since the user may hold a message or the shared area.
    endpoint_->peer_gone = true;
    for (const int fd : endpoint_->descriptors()) ::shutdown(fd, SHUT_WR);
}

void TransportChannel::read_control() {
    uint8_t wake_ups[256];
    ssize_t count = sizeof(wake_ups);
    for (int reads = 0; count > 0 && reads < 1024; ++reads) {
        count = receive_descriptors(control_.socket(), wake_ups, peers_queue_);
        if (bootstrap_.remote && count == sizeof(uint64_t)) std::memcpy(&peers_total_.emplace(), wake_ups, count);
        if (count >= 0 || errno != EMFILE) continue;
        count = 1;
        log_error(DOCA_ERROR_OPERATING_SYSTEM, "what {} has queued is lost if it dies: cannot take its queue: {}",
                  peer_name_, errno_text(EMFILE));
    }
    if (count > 0 || (count < 0 && errno == EAGAIN)) return;
    endpoint_->partitioned |= count < 0 && bootstrap_.remote && errno != ECONNRESET;
    endpoint_->peer_gone = true;
}

void TransportChannel::on_ready() {
    if (state_ == DOCA_SUCCESS) read_control();
}

/// Detects a dead peer for a user who never refreshes a poller.
[[gnu::noinline]] void TransportChannel::poll_control() {
    if (std::exchange(refreshes_seen_, poller_refreshes()) != poller_refreshes()) return;
    const int64_t now = coarse_milliseconds();
    if (now - checked_at_ < 50) return;
    checked_at_ = now;
    if (!has_poller() || await(control_.fd(), POLLRDHUP, {})) read_control();
}

/// Ends an open channel once the peer has broken the protocol, or has gone and its last message was popped.
void TransportChannel::end_if_finished() {
    if (peeked_ || (!endpoint_->peer_gone && endpoint_->protocol_error == nullptr) || !drained_.empty()) return;
    if (endpoint_->protocol_error == nullptr && endpoint_->peek()) return;
    if (endpoint_->protocol_error != nullptr) return end(DOCA_ERROR_CONNECTION_ABORTED, endpoint_->protocol_error);
    read_control();
    if (endpoint_->partitioned) return end(DOCA_ERROR_TIME_OUT, "the network has been silent for too long");
    // Without a total, the peer has died, and only silence tells that nothing more is on its way.
    const auto silence = !peers_total_             ? kLinger
                         : popped_ < *peers_total_ ? kPartitionTimeout
                                                   : std::chrono::seconds(0);
    if (!endpoint_->exhausted(silence)) return;
    for (const Socket& file : std::exchange(peers_queue_, {})) SendQueue::recover(file.get(), popped_, drained_);
    drained_.empty() ? end(DOCA_ERROR_CONNECTION_RESET, "") : mark_active();
}

Status TransportChannel::status() {
    if (is_open()) {
        poll_control();
        end_if_finished();
    }
    pending_.change = false;
    seen_ = phase();
    return state_;
}

bool TransportChannel::peer_gone() {
    if (is_open()) poll_control();
    pending_.change = false;
    return seen_.gone = gone();
}

Status TransportChannel::send(Bytes head, Bytes body, bool more) {
    if (head.size() + body.size() > kMaxMessage || !is_plain() || endpoint_->peer_gone) [[unlikely]]
        return send_with_care(head, body);
    return note_send(endpoint_->send(head, body, more));
}

inline Status TransportChannel::note_send(Status status) {
    pending_ = {};
    sent_ += status == DOCA_SUCCESS ? 1 : 0;
    wants_room_ = status == DOCA_ERROR_AGAIN;
    mark_active();
    if (seldom(wants_room_)) poll_control();
    return status;
}

[[gnu::noinline]] Status TransportChannel::send_with_care(Bytes head, Bytes body) {
    if (head.size() + body.size() > kMaxMessage) [[unlikely]] {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes; the limit is {}", head.size() + body.size(),
                    kMaxMessage);
    }
    mark_active();
    pending_ = {};
    if (!is_open() || endpoint_->peer_gone || (!queue_.empty() && !push_queue())) [[unlikely]] {
        if (send_early(head, body)) return DOCA_SUCCESS;
        // Also while connecting: the user may see the channel open later in this turn, and still needs a wake-up.
        wants_room_ = true;
        return gone() ? DOCA_ERROR_CONNECTION_RESET : DOCA_ERROR_AGAIN;
    }
    return transmit(head, body);
}

/// The peer opens on this end's Ready, perhaps after this program has stopped making progress. So messages may go out
/// from Ready on, or else the peer would see an open channel that stays silent.
bool TransportChannel::send_early(Bytes head, Bytes body) {
    if (state_ != DOCA_ERROR_CONNECTION_INPROGRESS || !sent_ready_ || !queue_.empty()) return false;
    if (endpoint_->send(head, body, false) != DOCA_SUCCESS) return false;
    ++sent_;
    return true;
}

Status TransportChannel::transmit(Bytes head, Bytes body) {
    return note_send(probe_ == nullptr ? endpoint_->send(head, body, false) : transmit_probed(head, body));
}

Status TransportChannel::transmit_probed(Bytes head, Bytes body) {
    if (!probe_->may_send()) {
        end(DOCA_ERROR_CONNECTION_RESET, "");
        return state_;
    }
    SOFTDPU_TRY(endpoint_->send(head, body, false));
    probe_->sent(head.size() + body.size());
    return DOCA_SUCCESS;
}

Status TransportChannel::post(Bytes head, Bytes body) {
    const Status status = send(head, body);
    const bool sent = status == DOCA_SUCCESS;
    if (sent ? bootstrap_.remote || flush() : status != DOCA_ERROR_AGAIN) return status;
    // If this process dies, the peer must also recover a message that the transport has taken but not flushed.
    SOFTDPU_TRY(queue_.push(sent ? sent_ - 1 : sent_ + queue_.size(), head, body));
    if (sent) queue_.pop();
    share_queue();
    return DOCA_SUCCESS;
}

void TransportChannel::share_queue() {
    if (state_ == DOCA_SUCCESS && !bootstrap_.remote && !queue_is_shared_)
        queue_is_shared_ = send_descriptors(control_.socket(), bytes_of('q'), {queue_.fd()});
}

/// Returns whether the transport has taken the whole send queue.
bool TransportChannel::push_queue() {
    while (!queue_.empty() && !gone() && transmit(queue_.front(), {}) == DOCA_SUCCESS) queue_.pop();
    if (!gone()) return queue_.empty();
    queue_.clear(false);
    return false;
}

bool TransportChannel::flush() {
    pending_ = {};
    if (state_ != DOCA_SUCCESS) return queue_.empty();
    if (queue_.holds_any()) [[unlikely]] {
        if (push_queue() && endpoint_->flush()) queue_.clear(queue_is_shared_);
        if (!queue_.holds_any()) return true;
    } else if (endpoint_->peer_gone || endpoint_->flush()) {
        return true;
    }
    mark_active();
    wants_room_ = true;
    poll_control();
    return false;
}

bool TransportChannel::has_room() {
    if (state_ != DOCA_SUCCESS || endpoint_->peer_gone || (queue_.empty() && endpoint_->has_room())) return true;
    mark_active();
    wants_room_ = true;
    return false;
}

Peeked TransportChannel::peek_next() {
    pending_ = {};
    if (!is_plain() || !drained_.empty()) [[unlikely]]
        return peek_with_care();
    const Peeked message = endpoint_->peek();
    peeked_ = static_cast<bool>(message);
    return message;
}

[[gnu::noinline]] Peeked TransportChannel::peek_with_care() {
    if (queue_.holds_any()) flush();
    if (!is_open()) return {};
    const Peeked message = drained_.empty() ? endpoint_->peek() : peek_copy(drained_.front());
    peeked_ = static_cast<bool>(message);
    if (probe_ != nullptr && message) probe_->peeked(message.bytes.size());
    return message;
}

void TransportChannel::pop() {
    if (!std::exchange(peeked_, false)) return;
    mark_active();
    if (probe_ != nullptr) probe_->popped();
    if (!drained_.empty()) [[unlikely]]
        return drained_.pop_front();
    ++popped_;
    endpoint_->pop();
}

void TransportChannel::drain() {
    for (; state_ == DOCA_SUCCESS; ++popped_, endpoint_->pop()) {
        const auto message = endpoint_->peek();
        if (!message) return;
        drained_.emplace_back(message.bytes.begin(), message.bytes.end());
    }
}

bool TransportChannel::arm() {
    if (is_open()) {
        // Arm for room first, since that may receive messages.
        if (!endpoint_->peer_gone && (wants_room_ || !queue_.empty() || !endpoint_->flush())) {
            pending_.room |= endpoint_->arm_for_room();
            wants_room_ = !pending_.room;
        }
        if (!peeked_ && (!drained_.empty() || endpoint_->arm_for_message())) return true;
        // A closing peer waits until its messages are drained, though the user has yet to take the first.
        if (peeked_ && !drained_.empty() && endpoint_->arm_for_message() && endpoint_->peek()) return true;
        end_if_finished();
        if (!peeked_ && !drained_.empty()) return true;
    }
    // The phase can change in the middle of the user's turn: after the step that would act on it, and before a call
    // that asks only whether the channel has ended. So each change is reported once more, even if it was seen.
    pending_.change |= std::exchange(armed_in_, phase()) != phase();
    return pending_.room || pending_.change || seen_ != phase();
}

}  // namespace softdpu::link
