// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/exchange.hpp"

namespace softdpu::urom::ops {

void Exchange::send(uint32_t to, Slot slot, size_t bytes) {
    held_.push_back({to, std::move(slot), bytes});
    send_held();
}

void Exchange::send_held() {
    std::erase_if(held_, [this](Held& held) {
        Line& line = lines_[held.to];
        if (line.unconfirmed == kWindow) return false;
        ++line.unconfirmed;
        ++steps_;
        mesh_.send(held.to, {.topic = Topic::kStep}, std::move(held.slot), held.bytes);
        return true;
    });
}

bool Exchange::has_sent_all() {
    for (const Held& held : held_) mesh_.expect(held.to);
    return held_.empty() && mesh_.has_sent(Topic::kStep);
}

void Exchange::deliver(Message message) {
    Line& line = lines_[message.header.from];
    if (message.header.topic == Topic::kStep) return line.inbox.push_back(std::move(message));
    line.unconfirmed -= kWindow / 2;
    send_held();
}

Slot Exchange::try_receive(uint32_t from, size_t bytes, bool to_keep) {
    if (fetch_ == nullptr) {
        Line& line = lines_[from];
        if (line.inbox.empty()) {
            if (mesh_.position_of(from).stage > mesh_.position.stage) mesh_.disagree(from);
            mesh_.expect(from);
            return nullptr;
        }
        Message& next = line.inbox.front();
        if (next.header.position != mesh_.position || next.size != bytes) mesh_.disagree(from);
        const bool borrows = !to_keep && next.data != nullptr;
        filling_ = borrows ? next.data : staging_.take();
        if (filling_ == nullptr) return nullptr;
        if (!borrows) fetch_ = mesh_.fetch(std::move(next), filling_);
        line.inbox.pop_front();
        line.consumed = (line.consumed + 1) % (kWindow / 2);
        if (line.consumed == 0) mesh_.tell(from, Topic::kCredit);
    }
    if (fetch_ != nullptr && !mesh_.has_fetched(fetch_)) return nullptr;
    fetch_ = nullptr;
    return std::move(filling_);
}

}  // namespace softdpu::urom::ops
