// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/reader.hpp"

#include <poll.h>
#include <sched.h>

#include <algorithm>

#include "runtime/base/api.hpp"
#include "runtime/netdev/pending_offload.hpp"
#include "runtime/netdev/replay_gate.hpp"

namespace softdpu::netdev {
namespace {

using namespace std::chrono_literals;

constexpr auto kReviewPeriod = 50ms;
/// How long a replay waits before it tells what for.
constexpr auto kLongWait = 2s;

}  // namespace

NetdevReader::NetdevReader(Netdev& netdev, Exit side, const ReplaySetting& replay)
    : netdev_(netdev), side_(side), replay_(replay) {
    thread_.start("softdpu-wire", [this] { api_void({"SOFTDPU_PORTS", "", 0}, [this] { run(); }); });
}

void NetdevReader::run() {
    // A DPDK program starts its ports from a thread that is pinned to a CPU, on which it then polls without rest.
    unpin_thread();
    while (owner_ == nullptr) {
        if (!sleep(100us) && owner_ == nullptr) return;
    }
    park();
    netdev_.read(*this);
    flush();
    backlog_.abandon();
    if (!is_paused_) count_dropped(Drop::kKernelOverflow, netdev_.take_kernel_drops());
    is_parked_ = true;
}

bool NetdevReader::pause() {
    if (is_paused_.exchange(true)) return is_parked_;
    thread_.wake();
    for (const auto deadline = RunClock::now() + 1s; RunClock::now() < deadline; ::usleep(50)) {
        if (is_parked_) return true;
    }
    warn(
        "port {} has yet to pass on frames that it has read; it gives up its wire after those, and drops them if it "
        "stops before",
        nic().drops.port_id.load());
    return false;
}

void NetdevReader::resume() {
    if (is_paused_.exchange(false)) thread_.wake();
}

void NetdevReader::park() {
    do {
        is_parked_ = true;
        while (is_paused_ && sleep(std::nullopt)) {
        }
        is_parked_ = false;
    } while (is_paused_ && !stopping());
    if (netdev_.was_shared()) netdev_.resume();
}

bool NetdevReader::goes_on() {
    while (is_paused_ && !stopping()) [[unlikely]] {
        flush();
        count_dropped(Drop::kKernelOverflow, netdev_.take_kernel_drops());
        park();
    }
    return !stopping();
}

void NetdevReader::add(const Frame& frame) {
    burst_.add(frame);
    if (burst_.full()) flush();
}

void NetdevReader::add_segments(const Segmenter& segmenter) {
    for (uint32_t index = 0, count = segmenter.count(); index < count; ++index) {
        burst_.add_slot(segmenter.write(index, burst_.slot()));
        if (burst_.full()) flush();
    }
}

void NetdevReader::add_from_kernel(std::span<uint8_t> frame, VirtioHeader& header) {
    const PendingOffload pending = examine_kernel_frame(frame, header);
    if (pending.segmenter) return add_segments(*pending.segmenter);
    if (pending.kind == PendingOffload::Kind::kImpossible) return count_dropped(Drop::kBadOffload, 1);
    add({.data = frame.data(),
         .length = static_cast<uint32_t>(frame.size()),
         .headroom = kHeadroom,
         .offload = pending.kind == PendingOffload::Kind::kDeferrable ? &header : nullptr});
}

void NetdevReader::add_captured(std::span<uint8_t> frame) {
    const PendingOffload pending = examine_captured_frame(frame, replay_.mtu);
    if (pending.segmenter) return add_segments(*pending.segmenter);
    if (pending.kind == PendingOffload::Kind::kImpossible && !std::exchange(has_told_of_datagram_, true)) {
        warn(
            "the capture for port {} has UDP datagrams over the MTU of {}, which may have been several on the wire; "
            "give the true MTU with +mtu, or capture after `ethtool -K NAME tx-udp-segmentation off gro off`",
            nic().drops.port_id.load(), replay_.mtu);
    }
    burst_.add_copy(frame);
    if (burst_.full()) flush();
}

/// What the kernel sends takes the way of the program's own frames.
void NetdevReader::flush() {
    const std::span frames = burst_.take();
    if (frames.empty()) return;
    const size_t segments = segments_in(frames);
    bool has_run = false;
    thread_.run_unless_exiting([&] {
        if (is_paused_ && stopping()) return;
        side_ == Exit::kWire ? nic().receive(frames) : nic().transmit(frames);
        has_run = true;
    });
    if (!has_run) count_dropped(Drop::kPortStopped, segments);
    if (!backlog_.empty()) drain_backlog();
    frames_since_review_ += segments;
    review_traffic();
}

void NetdevReader::set_lossless(bool is_lossless) {
    if (is_lossless == Nic::can_wait()) return;
    flush();
    Backlog::current = is_lossless ? &backlog_ : nullptr;
}

// Nothing signals room in a queue, so this looks again, ever less often while nothing moves. A pause waits for it, or
// the next reader's frames would overtake these.
void NetdevReader::drain_backlog() {
    auto moved_at = RunClock::now();
    while (!backlog_.empty()) {
        const RunClock::duration stall = RunClock::now() - moved_at;
        if (stall >= kLongWait && !std::exchange(has_told_of_stall_, true))
            warn("the replay into port {} waits for {}", nic().drops.port_id.load(), backlog_.obstacle());
        const bool runs = sleep(std::clamp<RunClock::duration>(stall / 4, 10us, 10ms));
        thread_.run_unless_exiting([&] {
            if (backlog_.retry()) moved_at = RunClock::now();
        });
        if (!runs) backlog_.abandon();
    }
}

// A thread that each frame wakes takes the CPU from the sender, and so moves one frame at a time. Under SCHED_BATCH it
// waits its turn and finds a batch. That costs latency, so it is only for heavy traffic.
void NetdevReader::review_traffic() {
    constexpr uint64_t kHeavyTraffic = 2000;
    const auto now = RunClock::now();
    if (now - reviewed_at_ < kReviewPeriod) return;
    reviewed_at_ = now;
    count_dropped(Drop::kKernelOverflow, netdev_.take_kernel_drops());
    const bool is_heavy = std::exchange(frames_since_review_, 0) >= kHeavyTraffic && !Nic::can_wait();
    if (is_heavy == is_batching_ || ::sched_getscheduler(0) != (is_batching_ ? SCHED_BATCH : SCHED_OTHER)) return;
    const sched_param no_priority{};
    if (::sched_setscheduler(0, is_heavy ? SCHED_BATCH : SCHED_OTHER, &no_priority) == 0) is_batching_ = is_heavy;
}

bool NetdevReader::sleep(std::optional<RunClock::duration> time, int fd) const {
    const std::lldiv_t parts = std::lldiv(time.value_or(0s).count(), std::nano::den);
    const timespec limit{parts.quot, parts.rem};
    pollfd waits[] = {{thread_.wakeup_fd(), POLLIN, 0}, {fd, POLLIN, 0}};
    if (!stopping()) ::ppoll(waits, std::size(waits), time ? &limit : nullptr, nullptr);
    if (eventfd_t wakes = 0; waits[0].revents != 0) ::eventfd_read(thread_.wakeup_fd(), &wakes);
    return !stopping();
}

bool NetdevReader::wait(std::optional<RunClock::duration> time, int fd) {
    if (!is_paused_) sleep(time, fd);
    return goes_on();
}

bool NetdevReader::await_input(int fd) {
    flush();
    review_traffic();
    // The end of a spell of traffic needs a review as well, and after that the thread sleeps for good.
    return wait(frames_since_review_ > 0 || is_batching_ ? std::optional(kReviewPeriod) : std::nullopt, fd);
}

bool NetdevReader::await_time(RunClock::time_point time) {
    while (RunClock::now() < time) {
        flush();
        if (!wait(std::clamp<RunClock::duration>(time - RunClock::now(), 0s, RunClock::kLongestSleep))) return false;
    }
    return true;
}

bool NetdevReader::await_readiness() {
    ReplayGate gate(replay_, side_);
    auto warning_due = RunClock::now() + replay_.quiet + kLongWait;
    while (true) {
        const std::optional<std::string> obstacle = gate.obstacle(nic().activity());
        if (!obstacle) return true;
        const bool runs = wait(5ms);
        if (!runs || RunClock::now() >= warning_due) {
            warn("the replay into port {} {} for {}; see +quiet and +start in SOFTDPU_PORTS",
                 nic().drops.port_id.load(), runs ? "waits" : "has not begun, and was waiting", *obstacle);
            warning_due = RunClock::time_point::max();
        }
        if (!runs) return false;
    }
}

}  // namespace softdpu::netdev
