// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/exchange.hpp"

namespace softdpu::urom::ops {

void SegmentExchange::send(uint32_t to, Slot slot, size_t bytes, uint64_t whole) {
    deferred_.push_back({to, std::move(slot), bytes, whole});
    send_deferred();
}

void SegmentExchange::send_deferred() {
    std::erase_if(deferred_, [this](DeferredSend& deferred) {
        PeerQueue& peer = peers_[deferred.to];
        if (peer.uncredited == kWindow) return false;
        ++peer.uncredited;
        ++steps_;
        comm_.send(deferred.to, {.type = AmType::kCollectiveData, .length = deferred.whole}, std::move(deferred.slot),
                   deferred.bytes);
        return true;
    });
}

bool SegmentExchange::has_sent_all() {
    for (const DeferredSend& deferred : deferred_) comm_.expect(deferred.to);
    return deferred_.empty() && comm_.has_sent(AmType::kCollectiveData);
}

void SegmentExchange::deliver(AmMessage message) {
    PeerQueue& peer = peers_[message.header.from];
    if (message.header.type == AmType::kCollectiveData) {
        if (message.header.sequence.stage < comm_.sequence.stage) comm_.fail_mismatch(message.header.from);
        return peer.inbox.push_back(std::move(message));
    }
    peer.uncredited -= kWindow / 2;
    send_deferred();
}

void SegmentExchange::check_nothing_left_behind() const {
    for (uint32_t from = 0; from < size(); ++from) {
        const std::list<AmMessage>& inbox = peers_[from].inbox;
        if (!inbox.empty() && inbox.front().header.sequence.stage < comm_.sequence.stage) comm_.fail_mismatch(from);
    }
}

Slot SegmentExchange::try_receive(uint32_t from, size_t bytes, bool to_keep, uint64_t whole) {
    if (fetch_ == nullptr) {
        PeerQueue& peer = peers_[from];
        if (peer.inbox.empty()) {
            if (comm_.sequence_of(from).stage > comm_.sequence.stage) comm_.fail_mismatch(from);
            comm_.expect(from);
            return nullptr;
        }
        AmMessage& next = peer.inbox.front();
        if (next.header.sequence != comm_.sequence || next.size != bytes || next.header.length != whole)
            comm_.fail_mismatch(from);
        const bool borrows = !to_keep && next.data != nullptr;
        filling_ = borrows ? next.data : staging_.take();
        if (filling_ == nullptr) return nullptr;
        if (!borrows) fetch_ = comm_.fetch(std::move(next), filling_);
        peer.inbox.pop_front();
        peer.consumed = (peer.consumed + 1) % (kWindow / 2);
        if (peer.consumed == 0) comm_.send_control(from, AmType::kCredit);
    }
    if (fetch_ != nullptr && !comm_.has_fetched(fetch_)) return nullptr;
    fetch_ = nullptr;
    return std::move(filling_);
}

}  // namespace softdpu::urom::ops
