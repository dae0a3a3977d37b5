// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/instance_table.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

void check_arguments(const std::vector<std::string>& arguments) {
    size_t bytes = 0;
    for (const std::string& argument : arguments) {
        if (argument.find('\0') != std::string::npos)
            throw Error(DOCA_ERROR_INVALID_VALUE, "the argument {} holds a null byte", quote(argument));
        bytes += argument.size();
    }
    if (arguments.size() > InstanceTable::kMaxArguments || bytes > InstanceTable::kMaxArgumentBytes) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the command line is past the limits of {} arguments and {} bytes",
                    InstanceTable::kMaxArguments, InstanceTable::kMaxArgumentBytes);
    }
}

bool has_ended(const std::shared_ptr<ProgramInstance>& instance) { return instance->process().state().end.has_value(); }

/// A program holds its port only once it listens. Until then, this class keeps the other listeners from giving it out.
class StartingPorts {
public:
    template <class Start>
    std::shared_ptr<ProgramInstance> reserve(const HostPort& address, Start start) {
        const MutexLock lock(mutex_);
        std::erase_if(starting_, [](const auto& other) { return other->is_healthy() || has_ended(other); });
        for (const auto& other : starting_) {
            if (other->address.port == address.port)
                throw Error(DOCA_ERROR_IN_USE, "{} is starting at {}", other->name, other->uid);
        }
        if (const int error = try_bind(address))
            throw Error(DOCA_ERROR_IN_USE, "a program cannot listen on {}: {}", address.text(), errno_text(error));
        return starting_.emplace_back(start());
    }

private:
    Mutex mutex_;
    std::vector<std::shared_ptr<ProgramInstance>> starting_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace

const ProgramConfig& InstanceTable::find_program(std::string_view name) const {
    const auto found = std::ranges::find(config_.programs, lowercase(name), &ProgramConfig::name);
    if (found != config_.programs.end()) return *found;
    std::string names;
    for (const ProgramConfig& program : config_.programs) append_item(names, program.name);
    throw Error(DOCA_ERROR_NOT_FOUND, "there is no program {} on this listener; it has {}", quote(name), names);
}

void InstanceTable::check_capacity(const HostPort& address) {
    if (closed_) throw Error(DOCA_ERROR_SHUTDOWN, "the daemon is stopping");
    auto ended = static_cast<size_t>(std::ranges::count_if(instances_, has_ended));
    if (instances_.size() - ended >= kMaxRunning)
        throw Error(DOCA_ERROR_FULL, "this listener runs its limit of {} programs", kMaxRunning);
    for (const auto& other : instances_) {
        if (other->address == address && !has_ended(other))
            throw Error(DOCA_ERROR_IN_USE, "the UID {} is in use by {}", other->uid, other->name);
    }
    for (; ended > kMaxEnded; --ended) instances_.erase(std::ranges::find_if(instances_, has_ended));
}

std::shared_ptr<ProgramInstance> InstanceTable::start(std::string_view name, std::vector<std::string> arguments,
                                                      uint32_t port) {
    const ProgramConfig& program = find_program(name);
    if (port == 0 && program.name == "doca_flow_grpc") port = k_DocaFlow;
    if (port == 0)
        throw Error(DOCA_ERROR_INVALID_VALUE, "the program {} has no default port; give one with -p, before its name",
                    quote(program.name));
    if (port > UINT16_MAX) throw Error(DOCA_ERROR_INVALID_VALUE, "the port is {}; it must be from 1 to 65535", port);
    check_arguments(arguments);
    const HostPort address{config_.address.host, static_cast<uint16_t>(port)};

    const MutexLock lock(mutex_);
    check_capacity(address);
    static auto& ports = *new StartingPorts;
    return instances_.emplace_back(ports.reserve(address, [&] {
        return std::make_shared<ProgramInstance>(program, std::move(arguments), address, config_.program_admission,
                                                 options_);
    }));
}

std::shared_ptr<ProgramInstance> InstanceTable::find(std::string_view uid) const {
    const std::string wanted = lowercase(trimmed(uid));
    const MutexLock lock(mutex_);
    const auto found =
        std::find_if(instances_.rbegin(), instances_.rend(), [&](const auto& each) { return each->uid == wanted; });
    if (found != instances_.rend()) return *found;
    throw Error(DOCA_ERROR_NOT_FOUND, "no program on this listener has the UID {}; a UID is {}", quote(uid),
                config_.address.host + ":PORT");
}

std::deque<std::shared_ptr<ProgramInstance>> InstanceTable::all() const {
    const MutexLock lock(mutex_);
    return instances_;
}

std::deque<std::shared_ptr<ProgramInstance>> InstanceTable::close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    return instances_;
}

}  // namespace softdpu::orchestrator
