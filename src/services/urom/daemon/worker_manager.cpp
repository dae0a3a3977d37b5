// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/worker_manager.hpp"

#include <doca_urom.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <csignal>

#include "runtime/base/text.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {
namespace {

/// These variables would override the daemon's flags or preempt the UCX layer. Hosts are trusted, so this is not a
/// security boundary.
bool is_reserved(std::string_view variable) {
    return variable.starts_with("SOFTDPU_") || variable.starts_with("LD_PRELOAD=") || variable.starts_with("LD_AUDIT=");
}

}  // namespace

WorkerManager::LeaseRequest::LeaseRequest(MessageReader& reader)
    : ticket(reader.text()),
      id(reader.number()),
      group(reader.number()),
      plugins(reader.number()),
      cpus(reader.text()) {
    while (!reader.empty()) variables.emplace_back(reader.text());
}

Status WorkerManager::listen() {
    SOFTDPU_TRY(link::Listener::listen(kLeaseAddress, listener_));
    poller_.add(*listener_);
    return DOCA_SUCCESS;
}

std::vector<uint64_t> WorkerManager::members_of(uint64_t group) const {
    std::vector<uint64_t> ids;
    for (const ManagedWorker& worker : workers_) {
        if (worker.group == group && worker.phase == Phase::kServing) ids.push_back(worker.id);
    }
    std::ranges::sort(ids);
    return ids;
}

uint64_t WorkerManager::open_workers() const {
    return workers_.size() - std::ranges::count(workers_, Phase::kClosing, &ManagedWorker::phase);
}

ServiceCounters WorkerManager::counters() const {
    ServiceCounters counters = counters_;
    counters.workers = open_workers();
    for (const ManagedWorker& worker : workers_) counters.add(ServiceCounters::read(*worker.page));
    return counters;
}

WorkerManager::ManagedWorker* WorkerManager::find(uint64_t id) {
    const auto found = std::ranges::find_if(
        workers_, [&](const ManagedWorker& worker) { return worker.id == id && worker.phase != Phase::kClosing; });
    return found != workers_.end() ? &*found : nullptr;
}

WorkerManager::ManagedWorker& WorkerManager::find_or_start(LeaseRequest& request) {
    if (ManagedWorker* running = find(request.id)) {
        if (!request.variables.empty()) {
            throw Error(DOCA_ERROR_ALREADY_EXIST, "the worker {} runs already, so its environment cannot be set",
                        request.id);
        }
        if ((request.plugins & ~running->plugins) != 0) {
            throw Error(DOCA_ERROR_NOT_SUPPORTED, "the worker {} runs already, with the plugins {:#x} and not {:#x}",
                        request.id, running->plugins, request.plugins);
        }
        if (request.group != kNoGroup && request.group != running->group) {
            throw Error(DOCA_ERROR_ALREADY_EXIST, "the worker {} runs already, and not in the group {}", request.id,
                        request.group);
        }
        return *running;
    }
    if (open_workers() >= options_.max_workers) {
        throw Error(DOCA_ERROR_FULL, "all {} workers are in use (--max-workers)", options_.max_workers);
    }
    if (const auto bad = std::ranges::find_if(request.variables, is_reserved); bad != request.variables.end()) {
        throw Error(DOCA_ERROR_NOT_PERMITTED, "a host may not set {}", quote(bad->substr(0, bad->find('='))));
    }
    if (request.id == DOCA_UROM_WORKER_ID_ANY) {
        while (find(next_id_) != nullptr) ++next_id_;
        request.id = next_id_++;
    }
    std::vector<std::string> arguments{"serve", std::to_string(request.id), std::to_string(request.group),
                                       std::to_string(options_.queue_depth)};
    uint64_t found = 0;
    for (const PluginRegistry::PluginInfo& plugin : registry_.plugins()) {
        if ((request.plugins & plugin.id) == 0) continue;
        found |= plugin.id;
        arguments.push_back(fmt::format("{}:{}", plugin.path, plugin.id));
    }
    if (found == 0 || found != request.plugins) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "the plugins {:#x} are absent", request.plugins & ~found);
    }
    ManagedWorker& worker =
        workers_.emplace_back(options_, request, arguments, CounterPage::make_file(), counters_changed_.get());
    ++counters_.started;
    daemon_log(DOCA_LOG_LEVEL_INFO, "worker {} is process {}, with the plugins {:#x}", worker.id, worker.process.pid(),
               found);
    return worker;
}

void WorkerManager::grant(WorkerLease& lease, LeaseRequest request) {
    const auto quota = quotas_.find(request.ticket);
    if (quota == quotas_.end()) throw Error(DOCA_ERROR_NOT_PERMITTED, "the host is not paired");
    const uint64_t held = std::ranges::count_if(leases_, [&](const WorkerLease& other) {
        return other.ticket == request.ticket && !other.released && !other.closed;
    });
    if (held >= quota->second) {
        throw Error(DOCA_ERROR_FULL, "the host has all its {} workers (doca_urom_service_set_max_workers)", held);
    }
    ManagedWorker& worker = find_or_start(request);
    lease.ticket = request.ticket;
    lease.worker = &worker;
    if (worker.phase == Phase::kServing)
        lease.connection.post(message(MessageType::kGranted, worker.id, worker.address));
}

void WorkerManager::refuse(WorkerLease& lease, Status status, const std::string& reason) {
    daemon_log(DOCA_LOG_LEVEL_WARNING, "refused a worker to {}: {}", lease.connection.channel().peer_name(), reason);
    ++counters_.refused;
    lease.connection.post(refusal(status, "the UROM service refused the worker: " + reason));
    lease.closed = true;
}

void WorkerManager::terminate(ManagedWorker& worker) {
    if (std::exchange(worker.phase, Phase::kClosing) == Phase::kClosing) return;
    worker.process.signal(SIGTERM);
    worker.deadline = link::deadline_after(kCloseTimeout);
}

void WorkerManager::release(WorkerLease& lease) {
    lease.released = true;
    const bool needed = std::ranges::any_of(leases_, [&](const WorkerLease& other) {
        return other.worker == lease.worker && !other.released && !other.closed;
    });
    if (lease.worker == nullptr || needed) {
        lease.closed = true;
    } else if (!lease.worker->process.exit_reason()) {
        terminate(*lease.worker);
    }
}

void WorkerManager::serve(WorkerLease& lease) {
    try {
        while (const auto received = lease.closed ? std::nullopt : lease.connection.take()) {
            MessageReader reader(*received);
            const MessageType type = reader.type();
            if (type == MessageType::kRelease) {
                release(lease);
            } else if (type == MessageType::kLease && lease.worker == nullptr) {
                grant(lease, LeaseRequest(reader));
            } else {
                throw_unexpected_message();
            }
        }
        if (!lease.connection.ended()) return;
    } catch (const Error& error) {
        refuse(lease, error.status(), error.what());
    } catch (const std::runtime_error& error) {
        refuse(lease, DOCA_ERROR_IO_FAILED, error.what());
    }
    release(lease);
    lease.closed = true;
}

void WorkerManager::fail_startup(ManagedWorker& worker, Status status, std::string_view reason) {
    for (WorkerLease& lease : leases_) {
        if (lease.worker == &worker && !lease.closed) refuse(lease, status, std::string(reason));
    }
    terminate(worker);
}

void WorkerManager::handle_report(ManagedWorker& worker, MessageReader report) {
    if (report.type() != MessageType::kReady) {
        const Status status = report.status();
        return fail_startup(worker, status, report.text());
    }
    worker.address = report.text();
    worker.phase = Phase::kServing;
    worker.deadline = link::Deadline::max();
    for (WorkerLease& lease : leases_) {
        if (lease.worker == &worker) lease.connection.post(message(MessageType::kGranted, worker.id, worker.address));
    }
}

bool WorkerManager::poll_worker(ManagedWorker& worker) {
    const auto& end = worker.process.exit_reason();
    try {
        const auto report = worker.process.report();
        if (report && worker.phase == Phase::kOpening) handle_report(worker, MessageReader(*report));
    } catch (const Error&) {
        fail_startup(worker, DOCA_ERROR_IO_FAILED, "a plugin wrote to a descriptor that is not its own");
    }
    if (!end && RunClock::now() >= worker.deadline) {
        if (worker.phase == Phase::kOpening) {
            fail_startup(worker, DOCA_ERROR_TIME_OUT,
                         fmt::format("its plugins did not open in {} s", kOpenTimeout.count()));
        } else {
            daemon_log(DOCA_LOG_LEVEL_WARNING, "worker {} did not close in {} s", worker.id, kCloseTimeout.count());
            worker.process.signal(SIGKILL);
            worker.deadline = link::Deadline::max();
        }
    }
    if (!end) return false;

    // A host may see a crash, and release its lease, before the daemon can reap the process.
    const bool crashed = worker.phase != Phase::kClosing || worker.process.faulted();
    if (crashed && worker.phase == Phase::kOpening) fail_startup(worker, DOCA_ERROR_IO_FAILED, "its process " + *end);
    ServiceCounters last = ServiceCounters::read(*worker.page);
    counters_.crashed += crashed ? 1 : 0;
    daemon_log(crashed ? DOCA_LOG_LEVEL_ERROR : DOCA_LOG_LEVEL_INFO, "worker {} {}{}", worker.id, *end,
               last.queued > 0 ? fmt::format(", with {} commands unfinished", last.queued) : "");
    counters_.add(last.retire());
    for (WorkerLease& lease : leases_) {
        if (lease.worker != &worker) continue;
        if (crashed && !lease.closed) lease.connection.post(message(MessageType::kExited, *end));
        lease.worker = nullptr;
        lease.closed = true;
    }
    return true;
}

void WorkerManager::step() {
    if (eventfd_t count = 0; ::eventfd_read(counters_changed_.get(), &count) == 0)
        quiet_until_ = link::deadline_after(kCounterInterval);
    poller_.refresh();
    while (auto channel = listener_ ? listener_->accept() : nullptr) leases_.emplace_back(std::move(channel), poller_);
    for (WorkerLease& lease : leases_) serve(lease);
    workers_.remove_if([&](ManagedWorker& worker) { return poll_worker(worker); });
    leases_.remove_if([](const WorkerLease& lease) { return lease.closed; });
}

void WorkerManager::arm(EventWait& wait) {
    wait.watch(poller_.fd());
    if (poller_.arm()) wait.wake_at(RunClock::now());
    RunClock::now() < quiet_until_ ? wait.wake_at(quiet_until_) : wait.watch(counters_changed_.get());
    for (const ManagedWorker& worker : workers_) {
        wait.wake_at(worker.deadline);
        wait.watch(worker.process.report_fd());
    }
}

void WorkerManager::close() {
    listener_.reset();
    leases_.clear();
    for (ManagedWorker& worker : workers_) terminate(worker);
}

}  // namespace softdpu::urom
