// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/duty.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/base/thread.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::diag {
namespace {

constexpr uint32_t kRoundsPerSecond = 10;

constinit IntrusiveQueue<Duty> owed_duties SOFTDPU_GUARDED_BY(shared_mutex);
constinit std::atomic<uint32_t> rounds{0};
constinit bool watched SOFTDPU_GUARDED_BY(shared_mutex) = false;

}  // namespace

uint32_t Duty::now() { return rounds.load(std::memory_order_relaxed); }

void Duty::owe(const Terms& terms) {
    if (!checking(terms.rule)) return settle();
    const auto held = lock();
    terms_ = terms;
    since_ = now();
    if (!owed_.load(std::memory_order_relaxed)) owed_duties.push(*this);
    owed_.store(true, std::memory_order_relaxed);
    if (options.patience_seconds > 0 && !std::exchange(watched, true)) start_thread("softdpu-check", watch).detach();
}

void Duty::settle() {
    if (!owed_.load(std::memory_order_acquire)) return;
    const auto held = lock();
    if (!owed_.load(std::memory_order_relaxed)) return;
    owed_duties.remove(*this);
    owed_.store(false, std::memory_order_release);
}

/// Settling comes last, since the owner may then destroy the duty without the lock.
void Duty::report(Place place) {
    report_at(place, terms_.rule, fmt::format(fmt::runtime(terms_.format), terms_.subject), terms_.objects);
    settle();
}

void Duty::fail_here() {
    if (!owed_) return;
    const auto held = lock();
    if (owed_) report(here());
}

void Duty::watch() {
    // It ends when it has nothing to watch, so that it does not keep alive a process whose own threads have ended.
    for (bool goes_on = true; goes_on;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1000 / kRoundsPerSecond));
        const uint32_t round = ++rounds;
        const auto held = lock();
        for (Duty* next = owed_duties.front(); next != nullptr;) {
            Duty& duty = *std::exchange(next, IntrusiveQueue<Duty>::after(*next));
            const uint32_t since =
                std::max(duty.since_, duty.terms_.excuse != nullptr ? duty.terms_.excuse->load() : 0);
            if (since < round && round - since > options.patience_seconds * kRoundsPerSecond)
                duty.report(duty.terms_.place);
        }
        goes_on = watched = !owed_duties.empty();
    }
}

void Duty::report_all() {
    const auto held = lock();
    while (Duty* duty = owed_duties.front()) duty->report(duty->terms_.place);
}

void Duty::forgive_all() {
    const auto held = lock();
    watched = false;
    while (Duty* duty = owed_duties.front()) duty->settle();
}

}  // namespace softdpu::diag
