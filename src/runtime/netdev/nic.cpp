// SPDX-License-Identifier: Apache-2.0
// The ways of frames through a port.
#include "runtime/netdev/nic.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/log.hpp"
#include "runtime/base/per_thread.hpp"
#include "runtime/netdev/pending_offload.hpp"
#include "runtime/netdev/wiring.hpp"

namespace softdpu::netdev {
namespace {

/// Frames whose offloads this thread has finished. They have none any more, so no call that they reach needs another.
struct FinishedFrames : BurstBuffer {};

/// Passes the frames on to `run` in order and in bursts, with each offload finished for which `stays` is false. The
/// originals are not changed, since a mirror may send them elsewhere too.
template <class Stays, class Run>
void finish_offloads(std::span<const Frame> frames, DropCounters& drops, Stays&& stays, Run&& run) {
    const auto is_ready = [&](const Frame& frame) { return frame.offload == nullptr || stays(*frame.offload); };
    if (std::ranges::all_of(frames, is_ready)) [[likely]]
        return run(frames);
    BurstBuffer& burst = PerThread<FinishedFrames>::get();
    const auto pass_if_full = [&] {
        if (burst.full()) run(burst.take());
    };
    for (const Frame& frame : frames) {
        if (is_ready(frame)) {
            burst.add(frame);
        } else if (frame.offload->segmentation == 0) {
            finish_checksum(burst.add_copy({frame.data, frame.length}, frame), *frame.offload);
        } else if (const std::optional<Segmenter> segmenter = segmenter_for(frame)) {
            for (uint32_t index = 0, count = segmenter->count(); index < count; ++index) {
                burst.add_slot(segmenter->write(index, burst.slot()), frame);
                pass_if_full();
            }
        } else {
            drops.count(Drop::kBadOffload, frame.segments());
        }
        pass_if_full();
    }
    if (const std::span rest = burst.take(); !rest.empty()) run(rest);
}

bool has_bad_size(const Frame& frame) {
    const bool is_unsegmented = frame.offload != nullptr && frame.offload->segmentation != 0;
    return frame.length < kMinFrame || frame.length > (is_unsegmented ? kMaxUnsegmented : kMaxFrame);
}

}  // namespace

Status Nic::attach_queue(uint16_t number, RxQueue& queue) {
    if (number >= kMaxQueues)
        return fail(DOCA_ERROR_INVALID_VALUE, "the queue's number is {}; it must be below {}", number, kMaxQueues);
    if (RxQueue* none = nullptr; queues_[number].compare_exchange_strong(none, &queue)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_ALREADY_EXIST, "the device {} has a receive queue {} already", name(), number);
}

void Nic::detach_queue(uint16_t number) {
    if (number < kMaxQueues && queues_[number].exchange(nullptr) != nullptr) rcu_synchronize();
}

void Nic::set_default_queue(RxQueue* queue) {
    if (default_queue_.exchange(queue) != nullptr) rcu_synchronize();
}

bool Nic::can_wait() { return Backlog::current != nullptr; }

void Nic::receive(std::span<const Frame> frames) {
    steer(frames, &Steering::receive, {this, Exit::kQueues, Destination::kDefaultQueue});
}

void Nic::transmit(std::span<const Frame> frames) { steer(frames, &Steering::transmit, {this, Exit::kWire}); }

void Nic::steer(std::span<const Frame> frames, SteeringEntry entry, const Destination& unsteered) {
    while (!frames.empty()) {
        std::span burst = frames.first(std::min(kBurst, frames.size()));
        const RcuReadGuard guard;
        if (Steering* steering = steering_) {
            // The answer is kept, so that finished frames never mix with ones that `output` would have to finish.
            std::optional<bool> takes_offloads;
            const auto stays = [&](const VirtioHeader&) {
                if (!takes_offloads) takes_offloads = steering->takes_offloads();
                return *takes_offloads;
            };
            finish_offloads(burst, drops, stays, [&](std::span<const Frame> ready) { (steering->*entry)(ready); });
        } else if (has_bad_size(burst[0])) {
            burst = burst.first(1);
            drops.count(Drop::kBadSize, 1);
        } else {
            burst = {burst.begin(), std::ranges::find_if(burst, has_bad_size)};
            send(unsteered, burst);
        }
        frames = frames.subspan(burst.size());
    }
}

size_t Nic::output(Exit exit, std::span<const Frame> frames) {
    if (exit != Exit::kQueues) return send({this, exit}, frames);
    if (frames.empty()) return 0;
    if (std::ranges::all_of(frames, [&](const Frame& frame) { return frame.queue == frames[0].queue; }))
        return send({this, exit, frames[0].queue}, frames);
    size_t sent = 0;
    for (uint64_t left = (uint64_t{1} << frames.size()) - 1; left != 0;) {
        const uint16_t number = frames[std::countr_zero(left)].queue;
        Frame group[kBurst];
        size_t size = 0;
        for (size_t i = std::countr_zero(left); i < frames.size(); ++i) {
            if (frames[i].queue != number) continue;
            group[size++] = frames[i];
            left &= ~(uint64_t{1} << i);
        }
        sent += send({this, exit, number}, {group, size});
    }
    return sent;
}

Netdev* Nic::netdev_at(Exit exit) const {
    const Wiring* wiring = wiring_;
    return wiring != nullptr && exit != Exit::kQueues ? wiring->output(exit) : nullptr;
}

size_t Nic::send(const Destination& destination, std::span<const Frame> frames) {
    const auto stays = [&](const VirtioHeader& offload) {
        Netdev* netdev = netdev_at(destination.exit);
        return netdev != nullptr && !can_wait() && netdev->takes(offload);
    };
    size_t sent = 0;
    finish_offloads(frames, drops, stays, [&](std::span<const Frame> ready) { sent += offer(destination, ready); });
    return sent;
}

size_t Nic::offer(const Destination& destination, std::span<const Frame> frames) {
    Backlog* backlog = Backlog::current;
    size_t sent = 0;
    if (backlog == nullptr || !backlog->holds(destination))
        sent = destination.exit == Exit::kQueues ? deliver(destination.queue, frames) : write(destination.exit, frames);
    if (backlog != nullptr) backlog->add(destination, frames);
    return sent + frames.size();
}

size_t Nic::deliver(uint32_t number, std::span<const Frame>& frames) {
    RxQueue* queue = number == Destination::kDefaultQueue ? default_queue_.load()
                     : number < kMaxQueues                ? queues_[number].load()
                                                          : nullptr;
    if (queue == nullptr) {
        char detail[16];
        const char* end = number == Destination::kDefaultQueue ? detail : fmt::format_to(detail, "queue {}", number);
        drops.count(Drop::kNoQueue, std::exchange(frames, {}).size(), {detail, end});
        return 0;
    }
    const size_t taken = queue->deliver(frames);
    frames = frames.subspan(taken);
    if (!frames.empty() && !can_wait()) {
        drops.count(queue->shortage(), frames.size());
        queue->count_missed(std::exchange(frames, {}).size());
    }
    return taken;
}

size_t Nic::write(Exit exit, std::span<const Frame>& frames) {
    const bool is_wire = exit == Exit::kWire;
    Netdev* netdev = netdev_at(exit);
    if (netdev == nullptr) {
        drops.count(is_wire ? Drop::kNoWire : Drop::kNoKernel, segments_in(std::exchange(frames, {})));
        return 0;
    }
    const auto [taken, refused] = netdev->write(frames, can_wait());
    const size_t sent = segments_in(frames.first(taken)) - refused;
    frames = frames.subspan(taken);
    drops.count(is_wire ? Drop::kWireRefused : Drop::kKernelRefused, refused);
    if (!can_wait()) drops.count(is_wire ? Drop::kWireFull : Drop::kKernelFull, segments_in(std::exchange(frames, {})));
    return sent;
}

}  // namespace softdpu::netdev
