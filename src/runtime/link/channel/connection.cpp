// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/channel/connection.hpp"

#include <poll.h>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::link {

Connection::~Connection() {
    leave();
    Connection::finish();
    // A peer that is still setting up must learn of this before it misses the pipe's resources.
    if (state_ != DOCA_SUCCESS) ::shutdown(control_.fd(), SHUT_RDWR);
}

/// The child's copy of the pipe still leads to the peer.
void Connection::disown() {
    state_ = DOCA_ERROR_CONNECTION_RESET;
    peeked_ = false;
    if (pipe_ != nullptr) keep_forever(pipe_.release());
}

/// Between machines, closing may reset the connection, and so must wait for what is on its way.
void Connection::finish() {
    if (gone() || state_ != DOCA_SUCCESS || std::exchange(closing_, true)) return;
    if (!meeting_.remote) return void(flush());
    if (const uint64_t total = sent_ + queue_.size(); !pipe_->shows_its_end())
        ::send(control_.fd(), &total, sizeof(total), MSG_NOSIGNAL | MSG_DONTWAIT);
    ::shutdown(control_.fd(), SHUT_WR);
    Deadline moved_at = RunClock::now();
    for (uint64_t sent = sent_; !gone(); await(control_.fd(), POLLRDHUP, in(std::chrono::milliseconds(1)))) {
        while (pipe_->peek()) pipe_->pop();
        const bool flushed = flush();
        if (std::exchange(sent, sent_) != sent_) moved_at = RunClock::now();
        const auto idle = RunClock::now() - moved_at;
        if (((flushed || idle > kLinger) && pipe_->acknowledged()) || idle > kPartitionTimeout) return;
        read_control();
    }
}

void Connection::end(Status status, std::string_view problem) {
    if (!problem.empty())
        fail(status, "closed the connection for {} with {}: {}", quote(service_), peer_name_, problem);
    state_ = status;
    record_.reset();
    queue_.clear(false);
    peers_queue_.clear();
    set_descriptors({});
    ::shutdown(control_.fd(), SHUT_RDWR);
    if (pipe_ == nullptr) return;
    // The pipe stays, since the user may hold a message or the shared area.
    pipe_->peer_gone = true;
    for (const int fd : pipe_->descriptors()) ::shutdown(fd, SHUT_WR);
}

void Connection::read_control() {
    uint8_t bells[256];
    ssize_t count = sizeof(bells);
    for (int reads = 0; count > 0 && reads < 1024; ++reads) {
        count = receive_descriptors(control_.socket(), bells, peers_queue_);
        if (meeting_.remote && count == sizeof(uint64_t)) std::memcpy(&peers_total_.emplace(), bells, count);
        if (count >= 0 || errno != EMFILE) continue;
        count = 1;
        fail(DOCA_ERROR_OPERATING_SYSTEM, "what {} has queued is lost if it dies: cannot take its queue: {}",
             peer_name_, errno_text(EMFILE));
    }
    if (count > 0 || (count < 0 && errno == EAGAIN)) return;
    pipe_->cut_off |= count < 0 && meeting_.remote && errno != ECONNRESET;
    pipe_->peer_gone = true;
}

void Connection::fired() {
    if (state_ == DOCA_SUCCESS) read_control();
}

/// For a user who does not let the poller look.
void Connection::check_control_sometimes() {
    const int64_t now = coarse_milliseconds();
    if (now - checked_at_ < 50) return;
    checked_at_ = now;
    if (!has_poller() || await(control_.fd(), POLLRDHUP, {})) read_control();
}

/// Ends an open connection whose time has come.
void Connection::settle() {
    if (peeked_ || (!pipe_->peer_gone && pipe_->violation == nullptr) || !drained_.empty()) return;
    if (pipe_->violation == nullptr && pipe_->peek()) return;
    if (pipe_->violation != nullptr) return end(DOCA_ERROR_CONNECTION_ABORTED, pipe_->violation);
    read_control();
    if (pipe_->cut_off) return end(DOCA_ERROR_TIME_OUT, "the network has been silent for too long");
    // Without a total, the peer has died, and only silence tells that nothing more is on its way.
    const auto silence = !peers_total_ ? kLinger : taken_ < *peers_total_ ? kPartitionTimeout : std::chrono::seconds(0);
    if (!pipe_->exhausted(silence)) return;
    for (const Socket& file : std::exchange(peers_queue_, {})) SendQueue::salvage(file.get(), taken_, drained_);
    drained_.empty() ? end(DOCA_ERROR_CONNECTION_RESET, "") : touch();
}

Status Connection::status() {
    if (is_open()) {
        check_control_sometimes();
        settle();
    }
    news_.change = false;
    seen_ = phase();
    return state_;
}

bool Connection::peer_gone() {
    if (is_open()) check_control_sometimes();
    news_.change = false;
    return seen_.gone = gone();
}

Status Connection::send(Bytes head, Bytes body) {
    if (head.size() + body.size() > kMaxMessage) [[unlikely]] {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes; the limit is {}", head.size() + body.size(),
                    kMaxMessage);
    }
    touch();
    news_ = {};
    if (!is_open() || pipe_->peer_gone || (!queue_.empty() && !push_queue())) [[unlikely]] {
        if (sends_before_open(head, body)) return DOCA_SUCCESS;
        // Also while connecting: the user may see the channel open later in this same turn, and needs other news.
        refused_ = true;
        return gone() ? DOCA_ERROR_CONNECTION_RESET : DOCA_ERROR_AGAIN;
    }
    return transmit(head, body);
}

/// The peer opens on this end's Ready, perhaps after this program has stopped making progress. It must then find what
/// the program had for it, and not an open channel that stays silent.
bool Connection::sends_before_open(Bytes head, Bytes body) {
    if (state_ != DOCA_ERROR_CONNECTION_INPROGRESS || !said_ready_ || !queue_.empty()) return false;
    if (pipe_->send(head, body) != DOCA_SUCCESS) return false;
    ++sent_;
    return true;
}

inline Status Connection::transmit(Bytes head, Bytes body) {
    const Status status = probe_ == nullptr ? pipe_->send(head, body) : transmit_probed(head, body);
    sent_ += status == DOCA_SUCCESS ? 1 : 0;
    refused_ = status == DOCA_ERROR_AGAIN;
    if (refused_) check_control_sometimes();
    return status;
}

Status Connection::transmit_probed(Bytes head, Bytes body) {
    if (!probe_->may_send()) {
        end(DOCA_ERROR_CONNECTION_RESET, "");
        return state_;
    }
    SOFTDPU_TRY(pipe_->send(head, body));
    probe_->sent(head.size() + body.size());
    return DOCA_SUCCESS;
}

Status Connection::post(Bytes head, Bytes body) {
    const Status status = send(head, body);
    const bool sent = status == DOCA_SUCCESS;
    if (sent ? meeting_.remote || flush() : status != DOCA_ERROR_AGAIN) return status;
    // The peer must also find a message that the pipe has taken and not flushed.
    SOFTDPU_TRY(queue_.push(sent ? sent_ - 1 : sent_ + queue_.size(), head, body));
    if (sent) queue_.pop();
    share_queue();
    return DOCA_SUCCESS;
}

void Connection::share_queue() {
    if (state_ == DOCA_SUCCESS && !meeting_.remote && !queue_is_shared_)
        queue_is_shared_ = send_descriptors(control_.socket(), bytes_of('q'), {queue_.fd()});
}

/// Returns whether the pipe has taken all.
bool Connection::push_queue() {
    while (!queue_.empty() && !gone() && transmit(queue_.front(), {}) == DOCA_SUCCESS) {
        queue_.pop();
        touch();
    }
    if (!gone()) return queue_.empty();
    queue_.clear(false);
    return false;
}

bool Connection::flush() {
    news_ = {};
    if (state_ != DOCA_SUCCESS) return queue_.empty();
    if (queue_.holds_any()) [[unlikely]] {
        if (push_queue() && pipe_->flush()) queue_.clear(queue_is_shared_);
        if (!queue_.holds_any()) return true;
    } else if (pipe_->peer_gone || pipe_->flush()) {
        return true;
    }
    touch();
    refused_ = true;
    check_control_sometimes();
    return false;
}

bool Connection::has_room() {
    if (state_ != DOCA_SUCCESS || pipe_->peer_gone || (queue_.empty() && pipe_->has_room())) return true;
    touch();
    refused_ = true;
    return false;
}

std::optional<Bytes> Connection::peek() {
    news_ = {};
    if (queue_.holds_any()) [[unlikely]]
        flush();
    if (!is_open()) return std::nullopt;
    const auto message = drained_.empty() ? pipe_->peek() : Bytes(drained_.front());
    peeked_ = message.has_value();
    if (message && probe_ != nullptr) probe_->peeked(message->size());
    return message;
}

void Connection::pop() {
    if (!std::exchange(peeked_, false)) return;
    touch();
    if (probe_ != nullptr) probe_->popped();
    if (!drained_.empty()) [[unlikely]]
        return drained_.pop_front();
    ++taken_;
    pipe_->pop();
}

void Connection::drain() {
    for (; state_ == DOCA_SUCCESS; ++taken_, pipe_->pop()) {
        const auto message = pipe_->peek();
        if (!message) return;
        drained_.emplace_back(message->begin(), message->end());
    }
}

bool Connection::arm() {
    if (is_open()) {
        // Room is looked for first, since that may take in messages.
        if (!pipe_->peer_gone && (refused_ || !queue_.empty() || !pipe_->flush())) {
            news_.room |= pipe_->arm_for_room();
            refused_ = !news_.room;
        }
        if (!peeked_ && (!drained_.empty() || pipe_->arm_for_message())) return true;
        // A closing peer waits until its messages are drained, though the user has yet to take the first.
        if (peeked_ && !drained_.empty() && pipe_->arm_for_message() && pipe_->peek()) return true;
        settle();
        if (!peeked_ && !drained_.empty()) return true;
    }
    // A change can come in the middle of the user's turn, after the step that would act on it and before a call that
    // asks only whether the channel has ended. So each change earns another turn, though it was seen.
    news_.change |= std::exchange(armed_in_, phase()) != phase();
    return news_.room || news_.change || seen_ != phase();
}

}  // namespace softdpu::link
