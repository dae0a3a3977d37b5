// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/receive_queue.hpp"

namespace softdpu::rdma {

void ReceiveQueue::post(RdmaWorkRequest& receive) {
    receives_.push(receive);
    ++posted_;
}

RdmaWorkRequest* ReceiveQueue::take_any() {
    if (posted_ == 0) return nullptr;
    --posted_;
    return &receives_.pop();
}

RdmaWorkRequest* ReceiveQueue::take(Waiter& waiter) {
    drop_promise(waiter);
    if (posted_ > promised_) return leave(waiter), take_any();
    if (!std::exchange(waiter.in_line, true)) line_.push(waiter);
    return nullptr;
}

void ReceiveQueue::leave(Waiter& waiter) {
    drop_promise(waiter);
    if (std::exchange(waiter.in_line, false)) line_.remove(waiter);
}

QueuePair& ReceiveQueue::next_in_line() {
    Waiter& waiter = line_.pop();
    waiter.in_line = false;
    return waiter.owner;
}

link::Deadline ReceiveQueue::promise(Waiter& waiter) {
    constexpr std::chrono::milliseconds kRound{2};
    waiter.promised_in = round_;
    ++promised_;
    if (round_ends_ == link::Deadline::max()) round_ends_ = link::deadline_after(kRound);
    return round_ends_;
}

void ReceiveQueue::drop_promise(Waiter& waiter) {
    if (std::exchange(waiter.promised_in, 0) == round_) --promised_;
}

link::Deadline ReceiveQueue::check_timeout(link::Deadline now) {
    if (now < round_ends_) return round_ends_;
    ++round_;
    promised_ = 0;
    return round_ends_ = link::Deadline::max();
}

}  // namespace softdpu::rdma
