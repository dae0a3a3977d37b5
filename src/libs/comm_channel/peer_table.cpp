// SPDX-License-Identifier: Apache-2.0
#include "libs/comm_channel/peer_table.hpp"

#include <algorithm>
#include <bit>

#include "runtime/base/text.hpp"

namespace softdpu::comm_channel {
namespace {

/// The first byte of each message on the link. The service sends first, kAccept or kReject; the value of kAccept is the
/// version of this protocol. Only kData has a body, of at most 65535 bytes.
enum class MessageKind : uint8_t { kAccept = 1, kData = 0x80, kReject, kDisconnect };

using State = CommPeer::State;

Status post_message(const CommPeer& peer, MessageKind kind, link::Bytes body = {}) {
    return peer.channel->post(link::bytes_of(kind), body);
}

}  // namespace

Status PeerTable::listen(const std::string& name, size_t max_clients) {
    if (link::Listener::listen(name, listener_) != DOCA_SUCCESS) return DOCA_ERROR_CONNECTION_ABORTED;
    poller_.add(*listener_);
    max_clients_ = max_clients;
    return DOCA_SUCCESS;
}

Status PeerTable::connect(const std::vector<std::string>& names, doca_comm_channel_addr_t*& peer) {
    std::unique_ptr<link::Channel> channel;
    Status status = DOCA_ERROR_NOT_FOUND;
    for (const std::string& name : names) {
        if (status == DOCA_ERROR_NOT_FOUND) status = link::Channel::connect(name, channel);
    }
    if (status == DOCA_ERROR_NOT_FOUND) {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "nobody listens on {}; start the service first, on the same node",
                    quote(names[0]));
    }
    if (status != DOCA_SUCCESS) return DOCA_ERROR_CONNECTION_ABORTED;
    CommPeer& service = add(std::move(channel));
    service.exposed = true;
    peer = &service;
    return DOCA_SUCCESS;
}

CommPeer& PeerTable::add(std::unique_ptr<link::Channel> channel) {
    auto made = std::make_unique<CommPeer>(owner_);
    CommPeer& peer = *made;
    peer.channel = std::move(channel);
    peer.channel->owner = &peer;
    ready_.reserve(std::bit_ceil(peers_.size() + 1));
    poller_.add(*peer.channel);
    peers_.emplace(&peer, std::move(made));
    link::Poller::activate(*peer.channel);
    return peer;
}

CommPeer* PeerTable::find(const doca_comm_channel_addr_t* handle) const {
    const auto found = peers_.find(handle);
    return found != peers_.end() ? found->second.get() : nullptr;
}

void PeerTable::remove(CommPeer& peer) {
    set_state(peer, State::kGone);
    ready_.erase(std::remove(ready_.begin() + static_cast<ptrdiff_t>(next_ready_), ready_.end(), &peer), ready_.end());
    peers_.erase(&peer);
}

void PeerTable::disconnect(CommPeer* only) {
    std::vector<CommPeer*> leaving;
    if (only != nullptr) {
        leaving.push_back(only);
    } else {
        listener_.reset();
        for (const auto& [handle, peer] : peers_) leaving.push_back(peer.get());
    }
    for (CommPeer* peer : leaving) {
        if (peer->state == State::kConnected) std::ignore = post_message(*peer, MessageKind::kDisconnect);
        remove(*peer);
    }
}

void PeerTable::finish() {
    for (const auto& [handle, peer] : peers_) {
        if (peer->state == State::kConnected) peer->channel->finish();
    }
}

void PeerTable::set_state(CommPeer& peer, State state) {
    if (state == peer.state) return;
    changed_ |= peer.state != State::kConnecting || state != State::kGone;
    pending_ += (state == State::kPending) - (peer.state == State::kPending);
    if (peer.state == State::kPending) pending_peers_.remove(peer);
    if (state == State::kPending) pending_peers_.push(peer);
    connected_ += (state == State::kConnected) - (peer.state == State::kConnected);
    peer.accepted |= state == State::kConnected;
    peer.state = state;
    count_queued(peer);
}

/// Updates the number of queued messages. A peer on another machine could not fetch the queue after this process died,
/// so nothing is queued for such a peer, and the queue counts as full while its channel is.
void PeerTable::count_queued(CommPeer& peer) {
    size_t count = 0;
    if (peer.state == State::kConnected) {
        link::Channel& channel = *peer.channel;
        count = channel.between_machines() && !channel.has_room() ? queue_size_ : channel.queued();
    }
    queued_ += count - std::exchange(peer.queued, count);
}

void PeerTable::progress() {
    for (size_t n = poller_.refresh(); n > 0; --n) {
        link::Pollable* pollable = poller_.next();
        if (pollable == nullptr) break;
        if (pollable == listener_.get()) {
            while (auto channel = listener_->accept()) add(std::move(channel));
        } else {
            progress_peer(*static_cast<CommPeer*>(pollable->owner));
        }
    }
}

void PeerTable::progress_peer(CommPeer& peer) {
    if (is_service() && peer.state == State::kConnecting && peer.channel->status() == DOCA_SUCCESS &&
        !queue_request(peer)) {
        return remove(peer);
    }
    flush_peer(peer);
    if (peer.channel->peer_gone()) {
        set_state(peer, State::kGone);
        // A peer on another machine cannot finish closing until its data is drained.
        peer.channel->drain();
        if (peer.ready) peer.channel->peek();
    }
    if (!peer.ready) handle_control(peer);
}

/// Makes a new client pending, or rejects it and returns false if the service is full.
bool PeerTable::queue_request(CommPeer& peer) {
    if (pending_ + connected_ < max_clients_) {
        set_state(peer, State::kPending);
        return true;
    }
    std::ignore = service_full_(DOCA_ERROR_FULL, "{} is refused: the service has its limit of {} clients",
                                peer.channel->peer_name(), max_clients_);
    std::ignore = post_message(peer, MessageKind::kReject);
    peer.channel->flush();
    return false;
}

void PeerTable::accept_pending() {
    while (CommPeer* peer = pending_peers_.front()) {
        set_state(*peer, post_message(*peer, MessageKind::kAccept) == DOCA_SUCCESS ? State::kConnected : State::kGone);
        peer->channel->flush();
        link::Poller::activate(*peer->channel);
    }
}

void PeerTable::flush_peer(CommPeer& peer) {
    peer.channel->flush();
    count_queued(peer);
}

/// Handles the control messages ahead of the peer's next data. May free the peer.
void PeerTable::handle_control(CommPeer& peer) {
    while (const auto message = peer.channel->peek()) {
        const auto kind = static_cast<MessageKind>(message->empty() ? 0 : message->front());
        if (peer.accepted && kind == MessageKind::kData) return mark_ready(peer);
        if (peer.accepted && kind == MessageKind::kDisconnect) return end(peer, !is_service());
        const bool awaits_reply = !is_service() && !peer.accepted;
        if (awaits_reply && kind == MessageKind::kAccept) {
            peer.channel->pop();
            peer.accepted = true;
            if (peer.state != State::kGone) set_state(peer, State::kConnected);
            continue;
        }
        if (awaits_reply && kind == MessageKind::kReject) {
            log_error(DOCA_ERROR_CONNECTION_ABORTED, "the service in {} has its limit of clients",
                      peer.channel->peer_name());
        } else {
            log_error(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a message of kind {} out of turn; is it another version?",
                      peer.channel->peer_name(), static_cast<int>(kind));
        }
        return end(peer, true);
    }
    if (peer.channel->has_ended()) end(peer, true);
}

void PeerTable::end(CommPeer& peer, bool report) {
    if (!peer.exposed) return remove(peer);
    set_state(peer, State::kGone);
    peer.channel.reset();
    if (report) mark_ready(peer);
}

void PeerTable::mark_ready(CommPeer& peer) {
    if (ready_.size() == ready_.capacity()) {
        ready_.erase(ready_.begin(), ready_.begin() + static_cast<ptrdiff_t>(std::exchange(next_ready_, 0)));
    }
    ready_.push_back(&peer);
    peer.ready = true;
}

bool PeerTable::can_send() const {
    const bool connecting = !is_service() && !peers_.empty() && peers_.begin()->second->state == State::kConnecting;
    return !connecting && queued_ < queue_size_;
}

Status PeerTable::send(CommPeer& peer, link::Bytes message) {
    // A program that only sends must still learn that it was accepted, or that its peer has died.
    progress();
    if (peer.state == State::kConnecting) return DOCA_ERROR_AGAIN;
    Status status = DOCA_ERROR_CONNECTION_RESET;
    if (peer.state == State::kConnected) {
        if (peer.queued != 0) flush_peer(peer);
        // Other peers may have filled the queue, while this one's link has room.
        status =
            queued_ < queue_size_ || (peer.queued == 0 && (peer.channel->between_machines() || peer.channel->flush()))
                ? post_message(peer, MessageKind::kData, message)
                : queue_full_(DOCA_ERROR_AGAIN, "the send queue is full, with {} messages", queue_size_);
        flush_peer(peer);
    }
    if (status == DOCA_ERROR_CONNECTION_RESET) {
        set_state(peer, State::kGone);
        return fail(status, "the peer has gone; disconnect it");
    }
    SOFTDPU_TRY(status);
    ++peer.counters.sent_messages;
    peer.counters.sent_bytes += message.size();
    return DOCA_SUCCESS;
}

Status PeerTable::receive(void* message, size_t& length, doca_comm_channel_addr_t*& from) {
    if (next_ready_ == ready_.size()) progress();
    if (pending_ > 0) accept_pending();
    if (next_ready_ == ready_.size()) return DOCA_ERROR_AGAIN;

    CommPeer& peer = *ready_[next_ready_];
    peer.exposed = true;
    from = &peer;
    const auto framed = peer.channel != nullptr ? peer.channel->peek() : std::nullopt;
    const link::Bytes body = framed && !framed->empty() ? framed->subspan(sizeof(MessageKind)) : link::Bytes();
    const size_t room = std::exchange(length, body.size());
    if (body.size() > room) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message has {} bytes, and len gives room for {}", body.size(), room);
    }
    ++next_ready_;
    peer.ready = false;
    if (!framed) {
        end(peer, false);
        return fail(DOCA_ERROR_CONNECTION_RESET, "the peer has gone; disconnect it");
    }
    std::ranges::copy(body, static_cast<uint8_t*>(message));
    ++peer.counters.received_messages;
    peer.counters.received_bytes += body.size();
    peer.channel->pop();
    link::Poller::activate(*peer.channel);
    return DOCA_SUCCESS;
}

Status PeerTable::take_snapshot(CommPeer& peer) {
    progress();
    peer.snapshot = peer.counters;
    // The link does not count what its transport still buffers, so an unflushed channel has at least one message.
    peer.snapshot.in_flight =
        peer.state == State::kConnected && !peer.channel->flush() ? std::max<size_t>(peer.channel->queued(), 1) : 0;
    if (peer.state == State::kGone) return DOCA_ERROR_CONNECTION_ABORTED;
    return peer.state == State::kConnected ? DOCA_SUCCESS : DOCA_ERROR_CONNECTION_INPROGRESS;
}

void PeerTable::list(std::vector<doca_comm_channel_addr_t*>& connected, uint32_t& pending) {
    progress();
    connected.clear();
    for (const auto& [handle, peer] : peers_) {
        if (peer->state != State::kConnected) continue;
        peer->exposed = true;
        connected.push_back(peer.get());
    }
    pending = pending_;
    changed_ = false;
}

}  // namespace softdpu::comm_channel
