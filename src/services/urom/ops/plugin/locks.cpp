// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/locks.hpp"

namespace softdpu::urom::ops {

void LockEngine::check(uint64_t lock, uint32_t action) {
    if (lock >= SOFTDPU_UROM_LOCKS) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no lock {}; a rank has {}", lock, SOFTDPU_UROM_LOCKS);
    }
    if (action > SOFTDPU_UROM_UNLOCK) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "action {} is no softdpu_urom_lock_action", action);
    }
}

void LockEngine::begin(PendingOp& pending) {
    const OpCommand& operation = pending.operation;
    asked_[++last_ticket_] = &pending;
    comm_.send(operation.rank,
               {.type = AmType::kLockRequest, .lane = last_ticket_, .op = operation.op, .operand = operation.operand});
}

void LockEngine::deliver(const AmHeader& header) {
    if (header.type == AmType::kLockRequest) return serve(header);
    const auto asked = asked_.extract(header.lane);
    if (!asked) return;
    PendingOp& pending = *asked.mapped();
    pending.done = has_ended_one_ = true;
    if (header.status == DOCA_SUCCESS) return;
    pending.failure = Error(DOCA_ERROR_BAD_STATE, "this rank {} lock {} of rank {}",
                            pending.operation.op == SOFTDPU_UROM_UNLOCK ? "does not hold" : "already holds or awaits",
                            pending.operation.operand, header.from);
}

void LockEngine::answer(const AmHeader& request, Status status) {
    comm_.send(request.from,
               {.type = AmType::kLockReply, .status = static_cast<uint32_t>(status), .lane = request.lane});
}

// A reader may pass a waiting writer. Otherwise two readers that wait for each other's messages could deadlock.
void LockEngine::serve(const AmHeader& request) {
    check(request.operand, request.op);
    RankLock& lock = locks_[request.operand];
    if (request.op == SOFTDPU_UROM_UNLOCK) {
        answer(request, lock.holders.erase(request.from) != 0 ? DOCA_SUCCESS : DOCA_ERROR_BAD_STATE);
    } else if (lock.holders.contains(request.from) ||
               std::ranges::find(lock.waiting, request.from, &AmHeader::from) != lock.waiting.end()) {
        answer(request, DOCA_ERROR_BAD_STATE);
    } else {
        lock.waiting.push_back(request);
    }
    for (auto next = lock.waiting.begin(); next != lock.waiting.end();) {
        const bool wants_all = next->op == SOFTDPU_UROM_LOCK_EXCLUSIVE;
        if (!lock.holders.empty() && (wants_all || lock.is_exclusive)) {
            ++next;
            continue;
        }
        lock.holders.insert(next->from);
        lock.is_exclusive = wants_all;
        answer(*next, DOCA_SUCCESS);
        next = lock.waiting.erase(next);
    }
    if (lock.holders.empty()) locks_.erase(request.operand);
}

bool LockEngine::progress() {
    for (const auto& [ticket, pending] : asked_) comm_.expect(pending->operation.rank);
    for (const auto& [number, lock] : locks_) {
        if (lock.waiting.empty()) continue;
        for (const uint32_t holder : lock.holders) comm_.expect(holder);
    }
    return std::exchange(has_ended_one_, false);
}

}  // namespace softdpu::urom::ops
