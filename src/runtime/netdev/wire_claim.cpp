// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/wire_claim.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/base/api.hpp"
#include "runtime/base/error.hpp"
#include "runtime/netdev/reader.hpp"

namespace softdpu::netdev {
namespace {

using namespace std::chrono_literals;
using enum OperationState;

/// How long a holder may take to answer, or to leave the door.
constexpr auto kPatience = 5s;
/// How long a port waits for a holder whose answer it can do without.
constexpr auto kBriefPatience = 250ms;
/// Nothing signals that a lock is free, and a dead process's may outlast its connections.
constexpr int kRetryMilliseconds = 2;

std::string_view name_of(OperationState state) {
    constexpr std::string_view kNames[] = {"ACTIVE", "ACTIVE_READY_TO_SWAP", "STANDBY", "no Flow port", "UNCONNECTED"};
    return kNames[static_cast<size_t>(state)];
}

template <size_t N>
void set_text(char (&to)[N], std::string_view text) {
    to[text.copy(to, N - 1)] = '\0';
}

template <size_t N>
std::string_view text_of(const char (&text)[N]) {
    return {text, ::strnlen(text, N)};
}

}  // namespace

std::string WireClaim::Holder::describe() const {
    if (!notice) return fmt::format("process {}", pid);
    return fmt::format("{} (pid {}) on {}", quote(text_of(notice->program)), pid, text_of(notice->function));
}

WireClaim::WireClaim(const link::Directory& directory, SharedWire wire, const Role& role)
    : directory_(directory), wire_(std::move(wire)) {
    std::optional<link::Directory::NameLock> door;
    lock_door(door);
    const MutexLock lock(mutex_);
    set_text(own_.program, program_invocation_short_name);
    service_ = meet_holders(wire_.sharing != SharedWire::Sharing::kInTurn || role.is_chosen);
    adopt(role);
    if (const Status status = directory_.listen(service_, listener_); status != DOCA_SUCCESS)
        throw Error(status, "cannot record who holds {}", wire_.title);
    tell_holders();
}

WireClaim::~WireClaim() {
    stop();
    directory_.unlisten(service_);
}

std::string WireClaim::service_name(uint32_t slot) const { return fmt::format("wire/{}/{}", wire_.key, slot); }

void WireClaim::lock_door(std::optional<link::Directory::NameLock>& door) const {
    if (door.emplace(directory_, "door/" + wire_.key, link::deadline_after(kPatience)).error == EAGAIN)
        throw Error(DOCA_ERROR_TIME_OUT, "a stopped process is about to take {}", wire_.title);
}

std::string WireClaim::meet_holders(bool needs_answers) {
    const link::Deadline deadline = link::deadline_after(needs_answers ? kPatience : kBriefPatience);
    std::string vacant;
    for (uint32_t slot = 0; slot < kMostHolders; ++slot) {
        Holder holder{};
        const Status status = directory_.connect(service_name(slot), holder.socket);
        if (status != DOCA_SUCCESS && status != DOCA_ERROR_NOT_FOUND)
            throw Error(status, "cannot ask who holds {}", wire_.title);
        bool is_alive = status == DOCA_SUCCESS && link::is_same_user(holder.socket, holder.pid);
        while (is_alive && !holder.notice && link::await(holder.socket.get(), POLLIN, deadline))
            is_alive = hear(holder);
        if (is_alive && !holder.notice) {
            if (needs_answers)
                throw Error(DOCA_ERROR_IN_USE, "{} is held by {}, which is stopped", wire_.title, holder.describe());
            warn("{} is also held by {}, which does not answer", wire_.title, holder.describe());
        }
        was_open_ |= is_alive || holder.notice.has_value();
        if (is_alive) holders_.push_back(std::move(holder));
        if (!is_alive && vacant.empty()) vacant = service_name(slot);
    }
    if (!vacant.empty()) return vacant;
    throw Error(DOCA_ERROR_IN_USE, "{} is held by {} processes, which is the limit; one is {}", wire_.title,
                kMostHolders, holders_[0].describe());
}

void WireClaim::adopt(const Role& role) {
    const std::string_view function = role.function->identity().name;
    const OperationState state = role.state;
    const bool may_conflict = state < kUnsteered || function != text_of(own_.function);
    const Holder* rival = nullptr;
    for (const Holder& holder : holders_) {
        if (!holder.notice || !may_conflict) continue;
        if (text_of(holder.notice->function) != function) {
            throw Error(DOCA_ERROR_IN_USE, "{} is held by {}; give {} a wire of its own in SOFTDPU_PORTS", wire_.title,
                        holder.describe(), function);
        }
        if (wire_.sharing == SharedWire::Sharing::kNever) {
            throw Error(DOCA_ERROR_IN_USE, "{} is held by {}, and an item with an input file cannot be shared",
                        wire_.title, holder.describe());
        }
        if (holder.notice->state != state || state == kUnconnected) continue;
        if ((wire_.sharing == SharedWire::Sharing::kByState || role.is_chosen) && state != kUnsteered) {
            throw Error(DOCA_ERROR_ALREADY_EXIST,
                        "{} is held by {}, which is {} too; processes that share it need "
                        "different operation states",
                        wire_.title, holder.describe(), name_of(state));
        }
        rival = &holder;
    }
    if (rival != nullptr && !std::exchange(has_told_of_rival_, true))
        warn("{} is also held by {}, and only one process at a time gets its frames", wire_.title, rival->describe());

    set_text(own_.function, function);
    own_.state = state;
    for (Holder& holder : holders_) holder.lacks_notice = true;
    const link::Json fields{{"kind", "service"}, {"name", service_}, {"device", function}, {"state", name_of(state)}};
    record_ ? record_->update(fields) : static_cast<void>(record_.emplace(directory_, fields));
}

void WireClaim::start(Netdev* netdev, NetdevReader* reader) {
    const MutexLock lock(mutex_);
    netdev_ = netdev;
    reader_ = reader;
    is_started_ = true;
    waits_.reserve(2 + kMostHolders);  // The thread may begin when packets run, which is no time to allocate.
    thread_.start("softdpu-claim", [this] { api_void({"SOFTDPU_PORTS", "", 0}, [this] { run(); }); });
}

void WireClaim::stop() {
    thread_.stop();
    const MutexLock lock(mutex_);
    if (std::exchange(is_started_, false) && netdev_ != nullptr) {
        std::erase_if(holders_, [&](Holder& holder) SOFTDPU_REQUIRES(mutex_) { return !hear(holder); });
        netdev_->set_shared(!holders_.empty());
    }
}

void WireClaim::change(const Role& role) {
    std::optional<link::Directory::NameLock> door;
    MutexLock lock(mutex_);
    const bool is_same_function = role.function->identity().name == text_of(own_.function);
    if (is_same_function && role.state == own_.state) return;
    if (!is_same_function || role.state < kUnsteered) {
        // A newcomer at the door waits for this holder's thread.
        lock.unlock();
        lock_door(door);
        lock.lock();
    }
    thread_.wake();
    hear_holders();
    adopt(role);
    settle();
}

void WireClaim::await_turn() {
    for (const link::Deadline deadline = link::deadline_after(1s); RunClock::now() < deadline; ::usleep(100)) {
        const MutexLock lock(mutex_);
        const auto is_silent = [](const Holder& holder) { return !holder.notice; };
        if (settle() || turn_ || std::ranges::any_of(holders_, is_silent)) return;
    }
    warn("the process that reads {} has yet to give it up", wire_.title);
}

void WireClaim::run() {
    unpin_thread();
    while (!thread_.stopping()) {
        MutexLock lock(mutex_);
        hear_holders();
        const bool is_settled = settle();
        waits_ = {{thread_.wakeup_fd(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
        for (const Holder& holder : holders_)
            waits_.push_back(
                {holder.socket.get(), static_cast<short>(POLLIN | (holder.lacks_notice ? POLLOUT : 0)), 0});
        lock.unlock();
        ::poll(waits_.data(), waits_.size(), is_settled ? -1 : kRetryMilliseconds);
        eventfd_t wakes = 0;
        ::eventfd_read(thread_.wakeup_fd(), &wakes);
    }
}

void WireClaim::hear_holders() {
    while (link::Socket socket = link::accept_from(listener_)) {
        if (pid_t pid = 0; link::is_same_user(socket, pid))
            holders_.push_back({std::move(socket), pid, {}, true, true});
    }
    if (errno == EMFILE || errno == ENFILE) ::usleep(kRetryMilliseconds * 1000);  // The listener stays readable.
    std::erase_if(holders_, [&](Holder& holder) SOFTDPU_REQUIRES(mutex_) { return !hear(holder); });
}

bool WireClaim::hear(Holder& holder) {
    while (true) {
        Notice notice;
        std::vector<link::Socket> passed;
        const ssize_t size =
            link::receive_descriptors(holder.socket, {reinterpret_cast<uint8_t*>(&notice), sizeof(notice)}, passed);
        if (size < 0 && errno == EAGAIN) return true;
        if (size < 0 && errno == EMFILE && !is_started_) throw system_failure("taking over " + wire_.title);
        if (size <= 0) return false;
        if (size != sizeof(notice) || notice.version != Notice::kVersion || notice.state > kUnconnected) {
            if (listener_) return false;
            throw Error(DOCA_ERROR_UNSUPPORTED_VERSION, "{} is held by {}, which runs another version of softdpu",
                        wire_.title, holder.describe());
        }
        holder.notice = notice;
        if (!passed.empty() && !listener_) descriptor_ = std::move(passed[0]);
    }
}

void WireClaim::tell_holders() {
    const std::span bytes(reinterpret_cast<const uint8_t*>(&own_), sizeof(own_));
    const int descriptor = netdev_ != nullptr ? netdev_->descriptor() : -1;
    for (Holder& holder : holders_) {
        if (!holder.lacks_notice) continue;
        const bool is_sent = holder.lacks_descriptor && descriptor >= 0
                                 ? link::send_descriptors(holder.socket, bytes, {descriptor})
                                 : ::send(holder.socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
        if (is_sent) holder.lacks_notice = holder.lacks_descriptor = false;
    }
}

bool WireClaim::settle() {
    bool wins = own_.state != kUnconnected;
    for (const Holder& holder : holders_) {
        if (!holder.notice) continue;
        const bool keeps_turn = holder.notice->state == own_.state && holder.notice->has_turn != 0 && !turn_;
        wins &= holder.notice->state >= own_.state && !keeps_turn;
    }
    if (netdev_ != nullptr) netdev_->set_shared(!holders_.empty());
    if (!wins && turn_ && (reader_ == nullptr || reader_->pause())) turn_.reset();
    if (wins && !turn_ && turn_.emplace(directory_, "turn/" + wire_.key, link::Deadline()).error == EAGAIN)
        turn_.reset();
    if (wins && turn_ && reader_ != nullptr) reader_->resume();

    const uint8_t has_turn = turn_ ? 1 : 0;
    if (std::exchange(own_.has_turn, has_turn) != has_turn) {
        for (Holder& holder : holders_) holder.lacks_notice = true;
    }
    tell_holders();
    return wins == turn_.has_value();
}

/// An exit drops what a reader takes from then on, which another holder could have had.
void WireClaim::give_way_at_exit() {
    if (origin_.inherited()) return;
    const MutexLock lock(mutex_);
    if (!is_started_ || holders_.empty() || own_.state >= kUnsteered) return;
    own_.state = kUnsteered;
    for (Holder& holder : holders_) holder.lacks_notice = true;
    settle();
}

}  // namespace softdpu::netdev
