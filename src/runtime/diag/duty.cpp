// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/duty.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/base/thread.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::diag {
namespace {

constexpr uint32_t kTicksPerSecond = 10;

constinit IntrusiveQueue<Duty> armed_watchdogs SOFTDPU_GUARDED_BY(shared_mutex);
constinit std::atomic<uint32_t> ticks{0};
constinit bool thread_running SOFTDPU_GUARDED_BY(shared_mutex) = false;

}  // namespace

uint32_t Duty::now() { return ticks.load(std::memory_order_relaxed); }

void Duty::owe(const Terms& terms) {
    if (!checking(terms.rule)) return settle();
    const auto held = lock();
    spec_ = terms;
    since_ = now();
    if (!armed_.load(std::memory_order_relaxed)) armed_watchdogs.push(*this);
    armed_.store(true, std::memory_order_relaxed);
    if (options.patience_seconds > 0 && !std::exchange(thread_running, true))
        start_thread("softdpu-check", watch).detach();
}

void Duty::settle() {
    if (!armed_.load(std::memory_order_acquire)) return;
    const auto held = lock();
    if (!armed_.load(std::memory_order_relaxed)) return;
    armed_watchdogs.remove(*this);
    armed_.store(false, std::memory_order_release);
}

/// Disarms last, since the owner may then destroy the watchdog without the lock.
void Duty::report(Place site) {
    report_at(site, spec_.rule, fmt::format(fmt::runtime(spec_.format), spec_.subject), spec_.objects);
    settle();
}

void Duty::fail_here() {
    if (!armed_) return;
    const auto held = lock();
    if (armed_) report(here());
}

void Duty::watch() {
    // The thread ends when nothing is armed, so that it does not keep alive a process whose own threads have ended.
    for (bool running = true; running;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1000 / kTicksPerSecond));
        const uint32_t tick = ++ticks;
        const auto held = lock();
        for (Duty* next = armed_watchdogs.front(); next != nullptr;) {
            Duty& duty = *std::exchange(next, IntrusiveQueue<Duty>::after(*next));
            const uint32_t since = std::max(duty.since_, duty.spec_.excuse != nullptr ? duty.spec_.excuse->load() : 0);
            if (since < tick && tick - since > options.patience_seconds * kTicksPerSecond) duty.report(duty.spec_.site);
        }
        running = thread_running = !armed_watchdogs.empty();
    }
}

void Duty::report_all() {
    const auto held = lock();
    while (Duty* duty = armed_watchdogs.front()) duty->report(duty->spec_.site);
}

void Duty::disarm_all() {
    const auto held = lock();
    thread_running = false;
    while (Duty* duty = armed_watchdogs.front()) duty->settle();
}

}  // namespace softdpu::diag
