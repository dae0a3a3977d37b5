// SPDX-License-Identifier: Apache-2.0
// How ports start and stop, and which item of SOFTDPU_PORTS each gets.
#include <map>

#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/netdev/nic.hpp"
#include "runtime/netdev/wiring.hpp"

namespace softdpu::netdev {
namespace {

constinit std::atomic<bool> steering_is_announced{false};
constinit std::atomic<uint32_t> steering_count{0};

Status read_port_setting(uint16_t port_id, PortSetting& setting) {
    std::string text;
    SOFTDPU_TRY(settings::kPorts.read(text));
    return parse_port_setting(text, port_id, setting);
}

Status open_wiring(uint16_t port_id, std::unique_ptr<Wiring>& wiring) {
    PortSetting setting;
    SOFTDPU_TRY(read_port_setting(port_id, setting));
    return Wiring::open(port_id, setting, wiring);
}

}  // namespace

constinit ProcessMutex Nic::mutex_;

std::map<const PciFunction*, Nic*>& Nic::all() {
    static auto& nics = *new std::map<const PciFunction*, Nic*>;
    return nics;
}

Nic::Nic(const PciFunction& owner)
    : function(owner), at_fork_(ProcessEvent::kForked, [this] { forget_parents_users(); }) {}

Nic& Nic::of(const PciFunction& function) {
    const MutexLock lock(mutex_);
    Nic*& nic = all()[&function];
    if (nic == nullptr) nic = new Nic(function);
    return *nic;
}

void Nic::expect_steering(bool is_expected) { steering_is_announced = is_expected; }

Nic* Nic::holder_of(uint16_t port_id) {
    for (const auto& [function, nic] : all()) {
        if (const Wiring* wiring = nic->wiring_; wiring != nullptr && wiring->port_id == port_id) return nic;
    }
    return nullptr;
}

uint16_t Nic::first_free_id() {
    uint16_t port_id = 0;
    while (holder_of(port_id) != nullptr) ++port_id;
    return port_id;
}

void Nic::connect(Wiring& wiring) {
    drops.port_id = wiring.port_id;
    wiring_ = &wiring;
    wiring.connect(*this);
}

Status Nic::start(std::optional<uint16_t> port_id) {
    const MutexLock lock(mutex_);
    if (wiring_ == nullptr) {
        std::unique_ptr<Wiring> opened;
        SOFTDPU_TRY(open_wiring(port_id && holder_of(*port_id) == nullptr ? *port_id : first_free_id(), opened));
        SOFTDPU_TRY(opened->commit());
        connect(*opened.release());
    }
    ++users_;
    return DOCA_SUCCESS;
}

void Nic::stop(const std::function<void()>& remove_queues) {
    const MutexLock lock(mutex_);
    remove_user(remove_queues);
}

void Nic::remove_user(const std::function<void()>& remove_queues) {
    if (users_ == 0) return remove_queues();
    if (--users_ > 0) return remove_queues();
    const std::unique_ptr<Wiring> wiring(wiring_.load());
    wiring->stop_reading();
    remove_queues();
    wiring_ = nullptr;
    rcu_synchronize();
    drops.summarize();
    was_polled_ = false;
    polls_ = 0;
}

// Netdevs that are open pass between ports and are not opened again, so that a TAP keeps its addresses. All that can
// fail comes before the first change.
Status Nic::start_steering(uint16_t port_id, Steering& steering) {
    const MutexLock lock(mutex_);
    if (steering_ != nullptr) return fail(DOCA_ERROR_ALREADY_EXIST, "the device {} has a port already", name());
    Nic* const holder = holder_of(port_id);
    Nic* const displaced = holder != this ? holder : nullptr;
    if (displaced != nullptr && displaced->steering_ != nullptr) {
        return fail(DOCA_ERROR_ALREADY_EXIST, "port {} is started already, on the device {}", port_id,
                    displaced->name());
    }

    PortSetting setting;
    SOFTDPU_TRY(read_port_setting(port_id, setting));
    Wiring* const held = holder != nullptr ? holder->wiring_.load() : nullptr;
    std::unique_ptr<Wiring> opened;
    std::unique_ptr<Wiring> substitute;
    if (held == nullptr || held->setting != setting) SOFTDPU_TRY(Wiring::open(port_id, setting, opened));
    if (displaced != nullptr && wiring_ == nullptr) SOFTDPU_TRY(open_wiring(first_free_id(), substitute));
    if (substitute) SOFTDPU_TRY(substitute->commit());
    SOFTDPU_TRY(opened ? opened->commit() : held->restart_replays());

    Wiring* const own = wiring_;
    const std::unique_ptr<Wiring> left_over(opened && held != nullptr ? held : holder == nullptr ? own : nullptr);
    if (left_over) left_over->stop_reading();
    if (displaced != nullptr) displaced->connect(substitute ? *substitute.release() : *own);
    {
        const RcuReadGuard guard;
        changes_at_start_ = steering.rule_state().changes;
    }
    ++steering_count;
    ++users_;
    steering_ = &steering;
    connect(opened ? *opened.release() : *held);
    if (left_over) rcu_synchronize();
    return DOCA_SUCCESS;
}

void Nic::stop_steering() {
    const MutexLock lock(mutex_);
    if (steering_ == nullptr) return;
    wiring_.load()->stop_replays();  // The rest of a file must not reach the queues past the rules.
    remove_user([] {});
    steering_ = nullptr;
    --steering_count;
    rcu_synchronize();
    drops.summarize();
}

/// The child has none of the readers, so it must not stop them. It may start the port afresh. It has one thread, and
/// needs no lock.
SOFTDPU_UNCHECKED_LOCKING void Nic::forget_parents_users() {
    if (const Wiring* wiring = wiring_.exchange(nullptr)) keep_forever(wiring);
    if (steering_.exchange(nullptr) != nullptr) --steering_count;
    for (std::atomic<RxQueue*>& queue : queues_) queue = nullptr;
    default_queue_ = nullptr;
    users_ = 0;
    drops.clear();
}

void Nic::summarize_at_exit() {
    {
        const RcuReadGuard guard;
        for (const RxQueue* queue : queues_) {
            if (queue != nullptr)
                drops.count(Drop::kPortStopped, queue->unread(), "a receive queue that the program had not emptied");
        }
    }
    drops.summarize();
}

Nic::Activity Nic::activity() {
    if (was_polled_.exchange(false)) ++polls_;
    Activity activity{.expects_steering = steering_is_announced || steering_count > 0, .polls = polls_};
    const RcuReadGuard guard;
    if (const Steering* steering = steering_) {
        activity.has_steering = true;
        activity.rules = steering->rule_state();
        activity.has_new_rules = activity.rules.changes != changes_at_start_;
    }
    // Without steering, only a default queue gets frames. Polls of other queues mean that a steering is to come.
    activity.expects_steering |= default_queue_ == nullptr && activity.polls > 0;
    return activity;
}

}  // namespace softdpu::netdev
