// SPDX-License-Identifier: Apache-2.0
// How ports start and stop, which item of SOFTDPU_PORTS each gets, and in which operation state.
#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/netdev/nic.hpp"
#include "runtime/netdev/wiring.hpp"

namespace softdpu::netdev {
namespace {

constinit std::atomic<bool> steering_is_announced{false};
constinit std::atomic<uint32_t> steering_count{0};
constinit std::atomic<OperationState> state_without_steering{OperationState::kActive};

Role unsteered_role(const Nic& nic) { return {&nic.function, state_without_steering}; }

/// The netdevs that a port is to get.
struct Rewiring {
    /// Takes one of `open` if that has the port's item, so that a TAP keeps its addresses.
    Status prepare(std::vector<Wiring*>& open) {
        PortSetting setting;
        SOFTDPU_TRY(read_port_setting(nic->function, port_id, setting));
        const auto found = std::ranges::find(open, setting, &Wiring::setting);
        if (found == open.end()) return Wiring::open(setting, role, opened);
        reused = *found;
        open.erase(found);
        return DOCA_SUCCESS;
    }
    Wiring& take() { return opened ? *opened.release() : *reused; }

    Nic* nic;
    uint16_t port_id;
    Role role;
    std::unique_ptr<Wiring> opened{};
    Wiring* reused = nullptr;
};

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

void Nic::allow_steering() { state_without_steering = OperationState::kUnsteered; }

Nic* Nic::holder_of(uint16_t port_id) {
    for (const auto& [function, nic] : all()) {
        if (nic->wiring_ != nullptr && nic->drops.port_id == port_id) return nic;
    }
    return nullptr;
}

uint16_t Nic::first_free_id() {
    uint16_t port_id = 0;
    while (holder_of(port_id) != nullptr) ++port_id;
    return port_id;
}

void Nic::connect(Wiring& wiring, uint16_t port_id) {
    drops.port_id = port_id;
    wiring_ = &wiring;
    wiring.connect(*this);
}

Status Nic::start(std::optional<uint16_t> port_id) {
    const MutexLock lock(mutex_);
    if (wiring_ == nullptr) {
        Rewiring own{this, port_id && holder_of(*port_id) == nullptr ? *port_id : first_free_id(),
                     unsteered_role(*this)};
        std::vector<Wiring*> none;
        SOFTDPU_TRY(own.prepare(none));
        SOFTDPU_TRY(own.opened->commit());
        connect(own.take(), own.port_id);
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

Status Nic::start_steering(uint16_t port_id, Steering& steering, std::optional<OperationState> state, Nic* leader) {
    const MutexLock lock(mutex_);
    if (steering_ != nullptr) return fail(DOCA_ERROR_ALREADY_EXIST, "the device {} has a port already", name());
    if (const Nic* holder = holder_of(port_id); holder != nullptr && holder->steering_ != nullptr)
        return fail(DOCA_ERROR_ALREADY_EXIST, "port {} is started already, on the device {}", port_id, holder->name());
    if (state && leader == nullptr) SOFTDPU_TRY(claim_state(*state));
    leader_ = leader;
    state_ = leader != nullptr ? leader->state_ : state.value_or(OperationState::kActive);
    const Status status =
        rewire(port_id, {&function, state_, (leader != nullptr ? leader : this)->state_claim_ != nullptr}, steering);
    if (status != DOCA_SUCCESS) state_claim_.reset();
    return status;
}

// All that can fail comes before the first change.
Status Nic::rewire(uint16_t port_id, const Role& role, Steering& steering) {
    std::vector<Rewiring> changes;
    std::vector<Wiring*> open;
    changes.push_back({this, port_id, role});
    if (Nic* holder = holder_of(port_id); holder != nullptr && holder != this) {
        changes.push_back(
            {holder, wiring_ != nullptr ? drops.port_id.load() : first_free_id(), unsteered_role(*holder)});
        open.push_back(holder->wiring_);
    }
    if (wiring_ != nullptr) open.push_back(wiring_);
    for (Rewiring& change : changes) SOFTDPU_TRY(change.prepare(open));
    const auto commit = [&] {
        for (const Rewiring& change : changes) {
            if (change.reused != nullptr) SOFTDPU_TRY(change.reused->assign(change.role));
        }
        for (const Rewiring& change : changes) {
            if (change.opened) SOFTDPU_TRY(change.opened->commit());
        }
        return changes[0].reused != nullptr ? changes[0].reused->restart_replays() : DOCA_SUCCESS;
    };
    if (const Status status = commit(); status != DOCA_SUCCESS) {
        for (const Rewiring& change : changes) {
            if (Wiring* own = change.nic->wiring_) std::ignore = own->assign(unsteered_role(*change.nic));
        }
        return status;
    }

    const std::vector<std::unique_ptr<Wiring>> left_over(open.begin(), open.end());
    for (const auto& wiring : left_over) wiring->stop_reading();
    if (changes.size() > 1) changes[1].nic->connect(changes[1].take(), changes[1].port_id);
    {
        const RcuReadGuard guard;
        changes_at_start_ = steering.rule_state().changes;
    }
    ++steering_count;
    ++users_;
    steering_ = &steering;
    connect(changes[0].take(), port_id);
    if (!left_over.empty()) rcu_synchronize();
    return DOCA_SUCCESS;
}

void Nic::stop_steering() {
    const MutexLock lock(mutex_);
    if (steering_ == nullptr) return;
    wiring_.load()->stop_replays();  // The rest of a file must not reach the queues past the rules.
    if (users_ > 1) step_down();
    remove_user([] {});
    state_claim_.reset();
    steering_ = nullptr;
    --steering_count;
    rcu_synchronize();
    if (Wiring* wiring = wiring_) wiring->connect(*this);
    drops.summarize();
}

void Nic::step_down() { std::ignore = wiring_.load()->assign({&function, OperationState::kUnsteered}); }

void Nic::give_way() {
    const MutexLock lock(mutex_);
    if (steering_ != nullptr && state_ != OperationState::kUnconnected) step_down();
}

Status Nic::claim_state(OperationState state) try {
    if (state_claim_) return state_claim_->change({&function, state}), DOCA_SUCCESS;
    link::Directory* directory = nullptr;
    SOFTDPU_TRY(link::Directory::current(directory));
    state_claim_ = std::make_unique<WireClaim>(*directory, SharedWire::of(function), Role{&function, state});
    state_claim_->start(nullptr, nullptr);
    return DOCA_SUCCESS;
} catch (const Error& error) {
    return fail(error.status(), "{}", error.what());
}

Status Nic::spread_state(OperationState state) {
    std::vector<Nic*> ports;
    for (const auto& [owner, nic] : all()) {
        if (nic->steering_ != nullptr && (nic == this || nic->leader_ == this)) ports.push_back(nic);
    }
    for (const Nic* nic : ports)
        SOFTDPU_TRY(nic->wiring_.load()->assign({&nic->function, state, state_claim_ != nullptr}));
    for (Nic* nic : ports) {
        nic->state_ = state;
        nic->wiring_.load()->connect(*nic);
    }
    return DOCA_SUCCESS;
}

Status Nic::set_operation_state(OperationState state) {
    const MutexLock lock(mutex_);
    if (steering_ == nullptr) return fail(DOCA_ERROR_BAD_STATE, "the port of the device {} has stopped", name());
    const bool was_chosen = state_claim_ != nullptr;
    SOFTDPU_TRY(claim_state(state));
    const Status status = spread_state(state);
    if (status == DOCA_SUCCESS) return status;
    if (was_chosen) {
        std::ignore = claim_state(state_);
    } else {
        state_claim_.reset();
    }
    std::ignore = spread_state(state_);
    return status;
}

/// The child has none of the readers, so it must not stop them. It may start the port afresh. It has one thread, and
/// needs no lock.
SOFTDPU_UNCHECKED_LOCKING void Nic::forget_parents_users() {
    if (const Wiring* wiring = wiring_.exchange(nullptr)) keep_forever(wiring);
    if (state_claim_) keep_forever(state_claim_.release());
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
