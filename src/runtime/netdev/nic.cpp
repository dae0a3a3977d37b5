// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/nic.hpp"

#include <algorithm>
#include <map>

#include "runtime/base/settings.hpp"
#include "runtime/netdev/binding.hpp"

namespace softdpu::netdev {
namespace {

constinit ProcessMutex nics_mutex;

std::map<const Device*, Nic*>& all_nics() SOFTDPU_REQUIRES(nics_mutex) {
    static auto& nics = *new std::map<const Device*, Nic*>;
    return nics;
}

template <class Run>
void for_each_burst(std::span<const Frame> frames, Run&& run) {
    for (size_t at = 0; at < frames.size(); at += kBurst) {
        const RcuReadGuard guard;
        run(frames.subspan(at, std::min(kBurst, frames.size() - at)));
    }
}

}  // namespace

struct Nic::Wiring {
    Wiring(Nic& nic, std::chrono::milliseconds quiet)
        : kernel(nic, Exit::kKernel, quiet), wire(nic, Exit::kWire, quiet) {}

    NetdevBinding kernel;
    NetdevBinding wire;
};

Nic& Nic::of(Device& device) {
    const MutexLock lock(nics_mutex);
    Nic*& nic = all_nics()[&device];
    if (nic == nullptr) nic = new Nic(device);
    return *nic;
}

Status Nic::add_user(uint16_t port_id, bool replaces) {
    if (wiring_ == nullptr || (replaces && port_id != drops.port_id)) {
        std::string text;
        PortSetting setting;
        SOFTDPU_TRY(settings::kPorts.read(text));
        SOFTDPU_TRY(parse_port_setting(text, port_id, setting));
        close_netdevs();
        drops.port_id = port_id;
        auto wiring = std::make_unique<Wiring>(*this, setting.quiet);
        SOFTDPU_TRY(wiring->kernel.open(setting.kernel));
        SOFTDPU_TRY(wiring->wire.open(setting.wire));
        Wiring& opened = *wiring;
        wiring_ = wiring.release();
        opened.kernel.start_reading();
        opened.wire.start_reading();
    }
    ++users_;
    return DOCA_SUCCESS;
}

void Nic::close_netdevs() {
    const std::unique_ptr<Wiring> wiring(wiring_.load());
    if (!wiring) return;
    wiring->wire.stop_reading();
    wiring->kernel.stop_reading();
    wiring_ = nullptr;
    rcu_synchronize();
}

void Nic::remove_user() {
    if (--users_ > 0) return;
    close_netdevs();
    drops.summarize();
    was_polled_ = false;
}

Status Nic::start(std::optional<uint16_t> port_id) {
    if (!port_id) {
        const MutexLock lock(nics_mutex);
        const auto has_it = [&](const auto& entry) {
            return entry.second->wiring_ != nullptr && entry.second->drops.port_id == port_id;
        };
        for (port_id = 0; std::ranges::any_of(all_nics(), has_it);) ++*port_id;
    }
    const MutexLock lock(mutex_);
    return add_user(*port_id, false);
}

void Nic::stop() {
    const MutexLock lock(mutex_);
    remove_user();
}

Status Nic::start_steering(uint16_t port_id, Steering& steering) {
    const MutexLock lock(mutex_);
    if (steering_ != nullptr)
        return fail(DOCA_ERROR_ALREADY_EXIST, "the device {} has a port already", device.identity().ibdev_name);
    steering_ = &steering;
    const Status status =
        api({current_call, "", 0}, [&]() SOFTDPU_REQUIRES(mutex_) { return add_user(port_id, true); });
    if (status == DOCA_SUCCESS) return status;
    steering_ = nullptr;
    rcu_synchronize();
    return status;
}

void Nic::stop_steering() {
    const MutexLock lock(mutex_);
    remove_user();
    steering_ = nullptr;
    rcu_synchronize();
    drops.summarize();
}

Status Nic::attach_queue(uint16_t number, RxQueue& queue) {
    if (number >= kMaxQueues)
        return fail(DOCA_ERROR_INVALID_VALUE, "the queue's number is {}; it must be below {}", number, kMaxQueues);
    if (RxQueue* none = nullptr; queues_[number].compare_exchange_strong(none, &queue)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_ALREADY_EXIST, "the device {} has a receive queue {} already", device.identity().ibdev_name,
                number);
}

void Nic::detach_queue(uint16_t number) {
    queues_[number] = nullptr;
    rcu_synchronize();
}

void Nic::set_default_queue(RxQueue* queue) {
    if (default_queue_.exchange(queue) != nullptr) rcu_synchronize();
}

Steering::RuleState Nic::rule_state() const {
    const RcuReadGuard guard;
    const Steering* steering = steering_;
    return steering != nullptr ? steering->rule_state() : Steering::RuleState();
}

void Nic::receive(std::span<const Frame> frames) {
    for_each_burst(frames, [&](std::span<const Frame> burst) {
        if (Steering* steering = steering_) return steering->receive(burst);
        deliver(default_queue_, burst);
    });
}

void Nic::transmit(std::span<const Frame> frames) {
    for_each_burst(frames, [&](std::span<const Frame> burst) {
        if (Steering* steering = steering_) return steering->transmit(burst);
        output(Exit::kWire, burst);
    });
}

size_t Nic::deliver(RxQueue* queue, std::span<const Frame> frames) {
    const size_t taken = queue != nullptr ? queue->deliver(frames) : 0;
    drops.count(queue != nullptr ? Drop::kQueueFull : Drop::kNoQueue, frames.size() - taken);
    if (queue != nullptr && taken < frames.size()) queue->count_missed(frames.size() - taken);
    return taken;
}

size_t Nic::output(Exit exit, std::span<const Frame> frames) {
    if (exit != Exit::kQueues) {
        Wiring* wiring = wiring_;
        if (wiring != nullptr) return (exit == Exit::kWire ? wiring->wire : wiring->kernel).write(frames);
        drops.count(exit == Exit::kWire ? Drop::kNoWire : Drop::kNoKernel, frames.size());
        return 0;
    }
    size_t taken = 0;
    for (uint64_t left = (uint64_t{1} << frames.size()) - 1; left != 0;) {
        const uint16_t number = frames[std::countr_zero(left)].queue;
        Frame group[kBurst];
        size_t size = 0;
        for (size_t i = std::countr_zero(left); i < frames.size(); ++i) {
            if (frames[i].queue != number) continue;
            group[size++] = frames[i];
            left &= ~(uint64_t{1} << i);
        }
        taken += deliver(number < kMaxQueues ? queues_[number].load() : nullptr, {group, size});
    }
    return taken;
}

}  // namespace softdpu::netdev
