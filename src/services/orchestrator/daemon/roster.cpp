// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/roster.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/mutex.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::orchestrator {
namespace {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
    throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

void check_arguments(const std::vector<std::string>& arguments) {
    size_t bytes = 0;
    for (const std::string& argument : arguments) {
        if (argument.find('\0') != std::string::npos) refuse("the argument {} holds a null byte", quote(argument));
        bytes += argument.size();
    }
    if (arguments.size() > Roster::kMaxArguments || bytes > Roster::kMaxArgumentBytes) {
        refuse("the command line is past the limits of {} arguments and {} bytes", Roster::kMaxArguments,
               Roster::kMaxArgumentBytes);
    }
}

bool is_over(const std::shared_ptr<Instance>& instance) { return instance->process().view().end.has_value(); }

/// A program holds its port only once it listens. Until then, this keeps the other listeners from giving it out.
class StartingPorts {
public:
    template <class Start>
    std::shared_ptr<Instance> reserve(const Address& address, Start start) {
        const MutexLock lock(mutex_);
        std::erase_if(starting_, [](const auto& other) { return other->is_healthy() || is_over(other); });
        for (const auto& other : starting_) {
            if (other->address.port == address.port) refuse("{} is starting at {}", other->name, other->uid);
        }
        if (const int error = address.try_bind())
            refuse("a program cannot listen on {}: {}", address.text(), errno_text(error));
        return starting_.emplace_back(start());
    }

private:
    Mutex mutex_;
    std::vector<std::shared_ptr<Instance>> starting_ SOFTDPU_GUARDED_BY(mutex_);
};

}  // namespace

const Program& Roster::find_program(std::string_view name) const {
    const auto found = std::ranges::find(config_.programs, lowercase(name), &Program::name);
    if (found != config_.programs.end()) return *found;
    std::string names;
    for (const Program& program : config_.programs) append_item(names, program.name);
    refuse("there is no program {} on this listener; it has {}", quote(name), names);
}

void Roster::check_room(const Address& address) {
    if (closed_) refuse("the daemon is stopping");
    auto ended = static_cast<size_t>(std::ranges::count_if(instances_, is_over));
    if (instances_.size() - ended >= kMaxRunning) refuse("this listener runs its limit of {} programs", kMaxRunning);
    for (const auto& other : instances_) {
        if (other->address == address && !is_over(other)) refuse("the UID {} is in use by {}", other->uid, other->name);
    }
    for (; ended > kMaxEnded; --ended) instances_.erase(std::ranges::find_if(instances_, is_over));
}

std::shared_ptr<Instance> Roster::start(std::string_view name, std::vector<std::string> arguments, uint32_t port) {
    const Program& program = find_program(name);
    if (port == 0 && program.name == "doca_flow_grpc") port = k_DocaFlow;
    if (port == 0) refuse("the program {} has no default port; give one with -p, before its name", quote(program.name));
    if (port > UINT16_MAX) refuse("the port is {}; it must be from 1 to 65535", port);
    check_arguments(arguments);
    const Address address{config_.address.host, static_cast<uint16_t>(port)};

    const MutexLock lock(mutex_);
    check_room(address);
    static auto& ports = *new StartingPorts;
    return instances_.emplace_back(ports.reserve(address, [&] {
        return std::make_shared<Instance>(program, std::move(arguments), address, config_.program_admission, options_);
    }));
}

std::shared_ptr<Instance> Roster::find(std::string_view uid) const {
    const std::string wanted = lowercase(trimmed(uid));
    const MutexLock lock(mutex_);
    const auto found =
        std::find_if(instances_.rbegin(), instances_.rend(), [&](const auto& each) { return each->uid == wanted; });
    if (found != instances_.rend()) return *found;
    refuse("no program on this listener has the UID {}; a UID is {}", quote(uid), config_.address.host + ":PORT");
}

std::deque<std::shared_ptr<Instance>> Roster::all() const {
    const MutexLock lock(mutex_);
    return instances_;
}

std::deque<std::shared_ptr<Instance>> Roster::close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    return instances_;
}

}  // namespace softdpu::orchestrator
