// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/mesh.hpp"

#include <algorithm>

#include "runtime/link/progress/poller.hpp"
#include "services/urom/ops/plugin/failure.hpp"

namespace softdpu::urom::ops {

Mesh::Mesh(Fabric& fabric, const Join& join, std::vector<std::shared_ptr<Endpoint>> endpoints)
    : fabric_(fabric), join_(join), peers_(join.size) {
    const Card& own = fabric.card();
    for (uint32_t rank = 0; rank < size(); ++rank) {
        const Card& card = endpoints[rank]->card;
        if (card.network != own.network && (card.loopback_only != 0 || own.loopback_only != 0)) {
            throw Failure(DOCA_ERROR_NOT_CONNECTED,
                          "rank {} is on another machine, and workers keep to loopback unless UCX_NET_DEVICES is set "
                          "for both daemons",
                          rank);
        }
        exposed_ &= card.exposed;
        peers_[rank].endpoint = std::move(endpoints[rank]);
    }
}

bool Mesh::is_for_me(const Header& header) const {
    return header.group == join_.group && header.to == rank() && header.from < size();
}

bool Mesh::shares_memory_with(uint32_t rank) const {
    return fabric_.card().node != 0 && peers_[rank].endpoint->card.node == fabric_.card().node;
}

void Mesh::disagree(uint32_t other) const {
    throw Failure(DOCA_ERROR_INVALID_VALUE,
                  "ranks {} and {} differ in the kind, size, type, operator or root of the group's collective {}",
                  std::min(rank(), other), std::max(rank(), other), position.number());
}

void Mesh::lose(uint32_t rank, ucs_status_t why) const {
    if (peers_[rank].left) throw Failure(DOCA_ERROR_IO_FAILED, "rank {} has left the group", rank);
    if (!peers_[rank].has_spoken) {  // A rank says goodbye only to those that it has met.
        throw Failure(DOCA_ERROR_IO_FAILED, "rank {} has left the group, or its worker is lost: {}", rank,
                      ucs_status_string(why));
    }
    throw Failure(DOCA_ERROR_IO_FAILED, "the worker of rank {} is lost: {}", rank, ucs_status_string(why));
}

void Mesh::expect(uint32_t rank) {
    Peer& peer = peers_[rank];
    if (peer.left || peer.status() != UCS_OK) lose(rank, peer.status());
    peer.expected = watches_ = true;
}

Flight Mesh::post(uint32_t to, Header header, Slot slot, size_t size) {
    header.from = rank();
    header.to = to;
    header.group = join_.group;
    header.position = position;
    peers_[to].met = true;
    return fabric_.send(*peers_[to].endpoint, header, std::move(slot), size);
}

void Mesh::send(uint32_t to, const Header& header, Slot slot, size_t size) {
    expect(to);
    bytes_sent_ += size;
    Flight flight = post(to, header, std::move(slot), size);
    if (flight->status != UCS_OK) sending_.push_back(std::move(flight));
}

bool Mesh::has_sent(Topic topic) const {
    return std::ranges::none_of(sending_, [&](const Flight& flight) { return flight->header.topic == topic; });
}

void Mesh::tell(uint32_t to, Topic topic) {
    if (!peers_[to].left) post(to, {.topic = topic});
}

bool Mesh::has_fetched(const Flight& flight) {
    if (flight->status == UCS_OK) return true;
    if (flight->status != UCS_INPROGRESS) lose(flight->header.from, flight->status);
    // Its sender may have said goodbye already, if the last of the data is on another connection.
    peers_[flight->header.from].expected = watches_ = true;
    const ucs_status_t link = peers_[flight->header.from].status();
    if (link != UCS_OK) lose(flight->header.from, link);
    return false;
}

void Mesh::hear(const Message& message) {
    const Header& header = message.header;
    Peer& peer = peers_[header.from];
    peer.met = peer.has_spoken = peer.heard = true;
    if (header.topic == Topic::kPing) tell(header.from, Topic::kPong);
    if (header.topic == Topic::kGoodbye) post(header.from, {.topic = Topic::kHeard});
    if (header.topic == Topic::kGoodbye || header.topic == Topic::kAbsent) peer.left = true;
    if (header.topic == Topic::kHeard) peer.owes_answer = false;
    if (header.topic <= Topic::kPong) peer.position = header.position;
}

void Mesh::progress() {
    std::erase_if(sending_,
                  [this](const Flight& flight) { return flight->status == UCS_OK || peers_[flight->header.to].left; });
    for (const Flight& flight : sending_) {
        if (flight->status != UCS_INPROGRESS) lose(flight->header.to, flight->status);
        expect(flight->header.to);
    }
    if (watches_ && link::coarse_milliseconds() >= next_tick_) tick();
}

// Ticks are counted, not timed, so that a worker that was itself held up does not blame the others.
void Mesh::tick() {
    next_tick_ = link::coarse_milliseconds() + kTickMilliseconds * 9 / 10;
    watches_ = false;
    for (uint32_t rank = 0; rank < size(); ++rank) {
        Peer& peer = peers_[rank];
        const bool expected = std::exchange(peer.expected, false);
        watches_ |= expected;
        if (std::exchange(peer.heard, false) || peer.status() != UCS_OK) {
            peer.silent_ticks = 0;
        } else if (expected || peer.silent_ticks > 0) {
            watches_ = true;
            Fabric::notice_death(*peer.endpoint);
            if (peer.silent_ticks++ == 0) post(rank, {.topic = Topic::kPing});
            if (uint64_t{peer.silent_ticks} * kTickMilliseconds > uint64_t{join_.timeout_ms} + kTickMilliseconds) {
                peer.timed_out = true;
            }
        }
    }
}

void Mesh::abort(uint32_t to, Status status, std::string_view why) {
    if (to == rank() || peers_[to].left) return;
    const Slot words = std::make_shared<uint8_t[]>(why.size());
    std::ranges::copy(why, words.get());
    post(to, {.topic = Topic::kAbort, .status = static_cast<uint32_t>(status)}, words, why.size());
}

void Mesh::abort_all(Status status, std::string_view why) {
    for (uint32_t to = 0; to < size(); ++to) abort(to, status, why);
}

void Mesh::say_goodbye() {
    for (uint32_t to = 0; to < size(); ++to) {
        peers_[to].owes_answer = peers_[to].met && to != rank();
        if (peers_[to].owes_answer) tell(to, Topic::kGoodbye);
    }
}

bool Mesh::has_left() {
    bool answered = true;
    for (Peer& peer : peers_) {
        if (!peer.owes_answer || peer.left || peer.status() != UCS_OK) continue;
        peer.expected = watches_ = true;
        answered = false;
    }
    return answered;
}

void Mesh::turn_away(Fabric& fabric, const Header& header) {
    Endpoint* sender = fabric.find(header.worker);
    if (sender == nullptr || header.topic > Topic::kGoodbye) return;
    fabric.send(*sender, {.topic = Topic::kAbsent, .from = header.to, .to = header.from, .group = header.group});
}

}  // namespace softdpu::urom::ops
