// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/crew.hpp"

#include <doca_urom.h>

#include <algorithm>
#include <csignal>

#include "runtime/base/text.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {
namespace {

/// These would undo the daemon's flags, or come before the UCX layer. It is no barrier against a host, which is
/// trusted.
bool is_reserved(std::string_view variable) {
    return variable.starts_with("SOFTDPU_") || variable.starts_with("LD_PRELOAD=") || variable.starts_with("LD_AUDIT=");
}

}  // namespace

Crew::Request::Request(MessageReader& reader)
    : ticket(reader.text()),
      id(reader.number()),
      group(reader.number()),
      plugins(reader.number()),
      cpus(reader.text()) {
    while (!reader.empty()) variables.emplace_back(reader.text());
}

Status Crew::listen() {
    SOFTDPU_TRY(link::Listener::listen(kLeaseName, listener_));
    poller_.add(*listener_);
    return DOCA_SUCCESS;
}

std::vector<uint64_t> Crew::members_of(uint64_t group) const {
    std::vector<uint64_t> ids;
    for (const Process& process : processes_) {
        if (process.group == group && process.phase == Process::Phase::kServing) ids.push_back(process.id);
    }
    std::ranges::sort(ids);
    return ids;
}

Crew::Counters Crew::counters() const {
    Counters counters = counters_;
    counters.workers = processes_.size() - std::ranges::count(processes_, Process::Phase::kClosing, &Process::phase);
    return counters;
}

Crew::Process* Crew::find(uint64_t id) {
    const auto found = std::ranges::find_if(processes_, [&](const Process& process) {
        return process.id == id && process.phase != Process::Phase::kClosing;
    });
    return found != processes_.end() ? &*found : nullptr;
}

Crew::Process& Crew::find_or_start(Request& request) {
    if (Process* running = find(request.id)) {
        if (!request.variables.empty()) {
            throw Refusal(DOCA_ERROR_ALREADY_EXIST,
                          fmt::format("the worker {} runs already, so its environment cannot be set", request.id));
        }
        if ((request.plugins & ~running->plugins) != 0) {
            throw Refusal(DOCA_ERROR_NOT_SUPPORTED,
                          fmt::format("the worker {} runs already, with the plugins {:#x} and not {:#x}", request.id,
                                      running->plugins, request.plugins));
        }
        if (request.group != kNoGroup && request.group != running->group) {
            throw Refusal(DOCA_ERROR_ALREADY_EXIST, fmt::format("the worker {} runs already, and not in the group {}",
                                                                request.id, request.group));
        }
        return *running;
    }
    if (counters().workers >= options_.max_workers) {
        throw Refusal(DOCA_ERROR_FULL, fmt::format("all {} workers are in use (--max-workers)", options_.max_workers));
    }
    if (const auto bad = std::ranges::find_if(request.variables, is_reserved); bad != request.variables.end()) {
        throw Refusal(DOCA_ERROR_NOT_PERMITTED,
                      fmt::format("a host may not set {}", quote(bad->substr(0, bad->find('=')))));
    }
    if (request.id == DOCA_UROM_WORKER_ID_ANY) {
        while (find(next_id_) != nullptr) ++next_id_;
        request.id = next_id_++;
    }
    std::vector<std::string> arguments{"serve", std::to_string(request.id), std::to_string(request.group),
                                       std::to_string(options_.queue_depth)};
    uint64_t found = 0;
    for (const Catalog::Entry& plugin : catalog_.plugins()) {
        if ((request.plugins & plugin.id) == 0) continue;
        found |= plugin.id;
        arguments.push_back(fmt::format("{}:{}", plugin.path, plugin.id));
    }
    if (found == 0 || found != request.plugins) {
        throw Refusal(DOCA_ERROR_NOT_SUPPORTED, fmt::format("the plugins {:#x} are absent", request.plugins & ~found));
    }
    Process& process = processes_.emplace_back(options_, request, arguments);
    ++counters_.started;
    note(DOCA_LOG_LEVEL_INFO, "worker {} is process {}, with the plugins {:#x}", process.id, process.child.pid(),
         found);
    return process;
}

void Crew::grant(Lease& lease, Request request) {
    const auto allowance = allowances_.find(request.ticket);
    if (allowance == allowances_.end()) throw Refusal(DOCA_ERROR_NOT_PERMITTED, "the host is not paired");
    const uint64_t held = std::ranges::count_if(
        leases_, [&](const Lease& other) { return other.ticket == request.ticket && !other.released && !other.over; });
    if (held >= allowance->second) {
        throw Refusal(DOCA_ERROR_FULL,
                      fmt::format("the host has all its {} workers (doca_urom_service_set_max_workers)", held));
    }
    Process& process = find_or_start(request);
    lease.ticket = request.ticket;
    lease.process = &process;
    if (process.phase == Process::Phase::kServing)
        lease.line.post(message(Kind::kGranted, process.id, process.address));
}

void Crew::refuse(Lease& lease, Status status, const std::string& reason) {
    note(DOCA_LOG_LEVEL_WARNING, "refused a worker to {}: {}", lease.line.channel().peer_name(), reason);
    ++counters_.refused;
    lease.line.post(refusal(status, "the UROM service refused the worker: " + reason));
    lease.over = true;
}

void Crew::dismiss(Process& process) {
    if (std::exchange(process.phase, Process::Phase::kClosing) == Process::Phase::kClosing) return;
    process.child.signal(SIGTERM);
    process.deadline = link::in(kCloseTimeout);
}

void Crew::release(Lease& lease) {
    lease.released = true;
    const bool needed = std::ranges::any_of(
        leases_, [&](const Lease& other) { return other.process == lease.process && !other.released && !other.over; });
    if (lease.process == nullptr || needed) {
        lease.over = true;
    } else if (!lease.process->child.end()) {
        dismiss(*lease.process);
    }
}

void Crew::serve(Lease& lease) {
    try {
        while (const auto news = lease.over ? std::nullopt : lease.line.take()) {
            MessageReader reader(*news);
            const Kind kind = reader.kind();
            if (kind == Kind::kRelease) {
                release(lease);
            } else if (kind == Kind::kLease && lease.process == nullptr) {
                grant(lease, Request(reader));
            } else {
                throw_out_of_turn();
            }
        }
        if (!lease.line.ended()) return;
    } catch (const Refusal& error) {
        refuse(lease, error.status, error.what());
    } catch (const std::runtime_error& error) {
        refuse(lease, DOCA_ERROR_IO_FAILED, error.what());
    }
    release(lease);
    lease.over = true;
}

void Crew::abandon(Process& process, Status status, std::string_view reason) {
    for (Lease& lease : leases_) {
        if (lease.process == &process && !lease.over) refuse(lease, status, std::string(reason));
    }
    dismiss(process);
}

void Crew::hear(Process& process, MessageReader report) {
    if (report.kind() != Kind::kReady) {
        const Status status = report.status();
        return abandon(process, status, report.text());
    }
    process.address = report.text();
    process.phase = Process::Phase::kServing;
    process.deadline = link::Deadline::max();
    for (Lease& lease : leases_) {
        if (lease.process == &process) lease.line.post(message(Kind::kGranted, process.id, process.address));
    }
}

bool Crew::watch(Process& process) {
    const auto& end = process.child.end();
    try {
        const auto report = process.child.report();
        if (report && process.phase == Process::Phase::kOpening) hear(process, MessageReader(*report));
    } catch (const Error&) {
        abandon(process, DOCA_ERROR_IO_FAILED, "a plugin wrote to a descriptor that is not its own");
    }
    if (!end && RunClock::now() >= process.deadline) {
        if (process.phase == Process::Phase::kOpening) {
            abandon(process, DOCA_ERROR_TIME_OUT,
                    fmt::format("its plugins did not open in {} s", kOpenTimeout.count()));
        } else {
            note(DOCA_LOG_LEVEL_WARNING, "worker {} did not close in {} s", process.id, kCloseTimeout.count());
            process.child.signal(SIGKILL);
            process.deadline = link::Deadline::max();
        }
    }
    if (!end) return false;

    // A host may see a crash, and release its lease, before the daemon can reap the process.
    const bool crashed = process.phase != Process::Phase::kClosing || process.child.faulted();
    if (crashed && process.phase == Process::Phase::kOpening)
        abandon(process, DOCA_ERROR_IO_FAILED, "its process " + *end);
    counters_.crashed += crashed ? 1 : 0;
    note(crashed ? DOCA_LOG_LEVEL_ERROR : DOCA_LOG_LEVEL_INFO, "worker {} {}", process.id, *end);
    for (Lease& lease : leases_) {
        if (lease.process != &process) continue;
        if (crashed && !lease.over) lease.line.post(message(Kind::kEnded, *end));
        lease.process = nullptr;
        lease.over = true;
    }
    return true;
}

void Crew::step() {
    poller_.refresh();
    while (auto channel = listener_ ? listener_->accept() : nullptr) leases_.emplace_back(std::move(channel), poller_);
    for (Lease& lease : leases_) serve(lease);
    processes_.remove_if([&](Process& process) { return watch(process); });
    leases_.remove_if([](const Lease& lease) { return lease.over; });
}

link::Deadline Crew::arm(std::vector<pollfd>& interests) {
    interests.push_back({poller_.fd(), POLLIN, 0});
    link::Deadline first = poller_.arm() ? link::in({}) : link::Deadline::max();
    for (const Process& process : processes_) {
        first = std::min(first, process.deadline);
        if (process.child.report_fd() >= 0) interests.push_back({process.child.report_fd(), POLLIN, 0});
    }
    return first;
}

void Crew::close() {
    listener_.reset();
    leases_.clear();
    for (Process& process : processes_) dismiss(process);
}

}  // namespace softdpu::urom
