// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/communicator.hpp"

#include <algorithm>

#include "runtime/link/progress/poller.hpp"

namespace softdpu::urom::ops {

Communicator::Communicator(AmTransport& transport, const Membership& membership,
                           std::span<const std::shared_ptr<AmEndpoint>> endpoints)
    : transport_(transport), join_(membership.join), subgroup_(membership.subgroup), peers_(join_.size) {
    const WorkerAttrs& own = transport.attrs();
    for (uint32_t rank = 0; rank < size(); ++rank) {
        peers_[rank].member = membership.members[rank];
        peers_[rank].endpoint = endpoints[peers_[rank].member];
        const WorkerAttrs& attrs = peers_[rank].endpoint->attrs;
        if (attrs.network != own.network && (attrs.loopback_only != 0 || own.loopback_only != 0)) {
            throw Error(DOCA_ERROR_NOT_CONNECTED,
                        "rank {} is on another machine, and workers keep to loopback unless UCX_NET_DEVICES is set "
                        "for both daemons",
                        rank);
        }
        exposed_ &= attrs.exposed;
    }
}

bool Communicator::accepts(const AmHeader& header) const {
    return header.to == rank() && header.from < size() && peers_[header.from].member == header.from_member;
}

bool Communicator::shares_memory_with(uint32_t rank) const {
    const WorkerAttrs& other = peers_[rank].endpoint->attrs;
    return other.node != 0 && other.node == transport_.attrs().node && !transport_.is_cut_off_from(other.worker);
}

void Communicator::fail_mismatch(uint32_t other) const {
    throw Error(DOCA_ERROR_INVALID_VALUE,
                "ranks {} and {} differ in the kind, size, type, operator or root of the group's collective {}, or "
                "only one of them refused it",
                std::min(rank(), other), std::max(rank(), other), sequence.number());
}

void Communicator::fail_peer(uint32_t rank, ucs_status_t why) const {
    if (peers_[rank].left) throw Error(DOCA_ERROR_IO_FAILED, "rank {} has left the group", rank);
    if (!peers_[rank].ever_received) {  // A rank sends kLeave only to the ranks that it has contacted.
        throw Error(DOCA_ERROR_IO_FAILED, "rank {} has left the group, or its worker is lost: {}", rank,
                    ucs_status_string(why));
    }
    throw Error(DOCA_ERROR_IO_FAILED, "the worker of rank {} is lost: {}", rank, ucs_status_string(why));
}

void Communicator::expect(uint32_t rank) {
    PeerRank& peer = peers_[rank];
    if (peer.left || peer.status() != UCS_OK) fail_peer(rank, peer.status());
    peer.expected = needs_tick_ = true;
}

TransferRef Communicator::post(uint32_t to, AmHeader header, Slot slot, size_t size) {
    header.from = rank();
    header.to = to;
    header.group = join_.group;
    header.subgroup = subgroup_;
    header.from_member = peers_[rank()].member;
    header.to_member = peers_[to].member;
    header.sequence = sequence;
    peers_[to].contacted = true;
    return transport_.send(*peers_[to].endpoint, header, std::move(slot), size);
}

void Communicator::send(uint32_t to, const AmHeader& header, Slot slot, size_t size) {
    expect(to);
    bytes_sent_ += size;
    TransferRef transfer = post(to, header, std::move(slot), size);
    if (transfer->status != UCS_OK) sending_.push_back(std::move(transfer));
}

bool Communicator::has_sent(AmType type) const {
    return std::ranges::none_of(sending_, [&](const TransferRef& transfer) { return transfer->header.type == type; });
}

void Communicator::send_control(uint32_t to, AmType type) {
    if (!peers_[to].left) post(to, {.type = type});
}

bool Communicator::has_fetched(const TransferRef& transfer) {
    if (transfer->status == UCS_OK) return true;
    if (transfer->status != UCS_INPROGRESS) fail_peer(transfer->header.from, transfer->status);
    // The sender's kLeave may have arrived already, if the rest of the data travels on another connection.
    peers_[transfer->header.from].expected = needs_tick_ = true;
    const ucs_status_t link = peers_[transfer->header.from].status();
    if (link != UCS_OK) fail_peer(transfer->header.from, link);
    return false;
}

void Communicator::on_message(const AmMessage& message) {
    const AmHeader& header = message.header;
    PeerRank& peer = peers_[header.from];
    peer.contacted = peer.ever_received = peer.received = true;
    if (header.type == AmType::kPing) send_control(header.from, AmType::kPong);
    if (header.type == AmType::kLeave) post(header.from, {.type = AmType::kLeaveAck});
    if (header.type == AmType::kLeave || header.type == AmType::kNoSuchRank) peer.left = true;
    if (header.type == AmType::kLeaveAck) peer.leave_ack_pending = false;
    if (header.type <= AmType::kPong) peer.sequence = header.sequence;
}

void Communicator::progress() {
    std::erase_if(sending_, [this](const TransferRef& transfer) {
        return transfer->status == UCS_OK || peers_[transfer->header.to].left;
    });
    for (const TransferRef& transfer : sending_) {
        if (transfer->status != UCS_INPROGRESS) fail_peer(transfer->header.to, transfer->status);
        expect(transfer->header.to);
    }
    if (needs_tick_ && link::coarse_milliseconds() >= next_tick_) tick();
}

// Counts ticks instead of measuring time, so that a worker that was itself stalled does not blame the others.
void Communicator::tick() {
    next_tick_ = link::coarse_milliseconds() + kTickMilliseconds * 9 / 10;
    needs_tick_ = false;
    for (uint32_t rank = 0; rank < size(); ++rank) {
        PeerRank& peer = peers_[rank];
        const bool expected = std::exchange(peer.expected, false);
        needs_tick_ |= expected;
        if (std::exchange(peer.received, false) || peer.status() != UCS_OK) {
            peer.silent_ticks = 0;
        } else if (expected || peer.silent_ticks > 0) {
            needs_tick_ = true;
            AmTransport::check_peer_alive(*peer.endpoint);
            if (peer.silent_ticks++ == 0) post(rank, {.type = AmType::kPing});
            if (uint64_t{peer.silent_ticks} * kTickMilliseconds > uint64_t{join_.timeout_ms} + kTickMilliseconds) {
                peer.timed_out = true;
            }
        }
    }
}

void Communicator::abort(uint32_t to, Status status, std::string_view why) {
    if (to == rank() || peers_[to].left) return;
    const Slot text = std::make_shared<uint8_t[]>(why.size());
    std::ranges::copy(why, text.get());
    post(to, {.type = AmType::kAbort, .status = static_cast<uint32_t>(status)}, text, why.size());
}

void Communicator::begin_leave() {
    for (uint32_t to = 0; to < size(); ++to) {
        peers_[to].leave_ack_pending = peers_[to].contacted && to != rank();
        if (peers_[to].leave_ack_pending) send_control(to, AmType::kLeave);
    }
}

bool Communicator::has_left() {
    bool answered = true;
    for (PeerRank& peer : peers_) {
        if (!peer.leave_ack_pending || peer.left || peer.status() != UCS_OK) continue;
        peer.expected = needs_tick_ = true;
        answered = false;
    }
    return answered;
}

void Communicator::answer_for_absent(AmTransport& transport, const AmHeader& header, AmType answer) {
    AmEndpoint* sender = transport.find(header.worker);
    if (sender == nullptr) return;
    transport.send(*sender, {.type = answer,
                             .from = header.to,
                             .to = header.from,
                             .group = header.group,
                             .subgroup = header.subgroup,
                             .from_member = header.to_member,
                             .to_member = header.from_member});
}

}  // namespace softdpu::urom::ops
