// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/watchdog.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/base/thread.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::diag {
namespace {

constexpr uint32_t kTicksPerSecond = 10;

constinit IntrusiveQueue<Watchdog> armed_watchdogs SOFTDPU_GUARDED_BY(shared_mutex);
constinit std::atomic<uint32_t> ticks{0};
constinit bool thread_running SOFTDPU_GUARDED_BY(shared_mutex) = false;

}  // namespace

uint32_t Watchdog::now() { return ticks.load(std::memory_order_relaxed); }

void Watchdog::arm(const Spec& spec) {
    if (!checking(spec.rule)) return disarm();
    const auto held = lock();
    spec_ = spec;
    since_ = now();
    if (!armed_.load(std::memory_order_relaxed)) armed_watchdogs.push(*this);
    armed_.store(true, std::memory_order_relaxed);
    if (options.patience_seconds > 0 && !std::exchange(thread_running, true))
        start_thread("softdpu-check", watch).detach();
}

void Watchdog::disarm() {
    if (!armed_.load(std::memory_order_acquire)) return;
    const auto held = lock();
    if (!armed_.load(std::memory_order_relaxed)) return;
    armed_watchdogs.remove(*this);
    armed_.store(false, std::memory_order_release);
}

/// Disarms last, since the owner may then destroy the watchdog without the lock.
void Watchdog::report(CallSite site) {
    report_at(site, spec_.rule, fmt::format(fmt::runtime(spec_.format), spec_.subject), spec_.objects);
    disarm();
}

void Watchdog::expire_now() {
    if (!armed_) return;
    const auto held = lock();
    if (armed_) report(call_site());
}

void Watchdog::watch() {
    // The thread ends when nothing is armed, so that it does not keep alive a process whose own threads have ended.
    for (bool running = true; running;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1000 / kTicksPerSecond));
        const uint32_t tick = ++ticks;
        const auto held = lock();
        for (Watchdog* next = armed_watchdogs.front(); next != nullptr;) {
            Watchdog& watchdog = *std::exchange(next, IntrusiveQueue<Watchdog>::after(*next));
            const uint32_t since =
                std::max(watchdog.since_, watchdog.spec_.heartbeat != nullptr ? watchdog.spec_.heartbeat->load() : 0);
            if (since < tick && tick - since > options.patience_seconds * kTicksPerSecond)
                watchdog.report(watchdog.spec_.site);
        }
        running = thread_running = !armed_watchdogs.empty();
    }
}

void Watchdog::report_all() {
    const auto held = lock();
    while (Watchdog* watchdog = armed_watchdogs.front()) watchdog->report(watchdog->spec_.site);
}

void Watchdog::disarm_all() {
    const auto held = lock();
    thread_running = false;
    while (Watchdog* watchdog = armed_watchdogs.front()) watchdog->disarm();
}

}  // namespace softdpu::diag
