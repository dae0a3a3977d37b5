// SPDX-License-Identifier: Apache-2.0
// The daemon's child, which alone runs plugins' code:
//
//     softdpu-urom-worker PARENT LOG_LEVEL SDK_LOG_LEVEL probe PATH
//     softdpu-urom-worker PARENT LOG_LEVEL SDK_LOG_LEVEL serve ID GROUP QUEUE_DEPTH PATH:PLUGIN_ID...
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/directory.hpp"
#include "services/urom/counters.hpp"
#include "services/urom/process_setup.hpp"
#include "services/urom/worker/dispatcher.hpp"
#include "services/urom/worker/domain_registry.hpp"

namespace softdpu::urom {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Drives the dispatcher until SIGTERM, sleeps when idle, and publishes its counters for `softdpu status`.
class WorkerLoop {
public:
    WorkerLoop(std::list<LoadedPlugin>& plugins, CommandDispatcher& dispatcher, const CommandMeter& meter,
               const link::Directory& directory, link::Json status)
        : plugins_(plugins),
          dispatcher_(dispatcher),
          meter_(meter),
          status_(std::move(status)),
          record_(directory, refresh_status()) {}

    void run(const FileDescriptor& signals) {
        Clock::time_point busy_at = Clock::now();
        for (Clock::time_point checked_at = busy_at;;) {
            const bool busy = dispatcher_.step();
            const Clock::time_point now = Clock::now();
            if (busy) busy_at = now;
            const bool slept = now - busy_at > kSpin && sleep(signals, now - busy_at);
            if (!busy && !slept) ::sched_yield();
            if (now - checked_at >= kStatusInterval) {
                checked_at = now;
                if (changed()) publish();
            } else if (!slept) {
                continue;  // Looking for a signal costs a system call, so it waits for a sleep or a status check.
            }
            if (take_signal(signals) != 0) break;
        }
        dispatcher_.poller().arm();  // So that the next turn looks at every connection.
        for (const auto end = Clock::now() + kLastTurns; dispatcher_.step() && Clock::now() < end;) {
        }
    }

private:
    /// How long to spin before sleeping: a few times the cost of a sleep and a wake-up.
    static constexpr auto kSpin = 50us;
    static constexpr auto kStatusInterval = 100ms;
    /// How long a worker may go on after SIGTERM, to read what its hosts sent before they left.
    static constexpr auto kLastTurns = 50ms;

    using Revision = std::array<uint64_t, 3>;
    Revision revision() const { return {meter_.revision(), dispatcher_.hosts(), DomainRegistry::instance().size()}; }
    bool changed() const { return published_ != revision(); }

    const link::Json& refresh_status() {
        published_ = revision();
        const ServiceCounters counters = ServiceCounters::read(meter_.page());
        status_.update({{"hosts", dispatcher_.hosts()},
                        {"domains", DomainRegistry::instance().size()},
                        {"queued", counters.queued},
                        {"queue_high_water", counters.queue_high_water},
                        {"refused_submissions", counters.refused_submissions},
                        {"commands", counters.commands},
                        {"completed", counters.completed},
                        {"failed", counters.failed},
                        {"bytes", counters.bytes}});
        return status_;
    }

    void publish() {
        record_.update(refresh_status());
        ::eventfd_write(kCountersChangedFd, 1);
    }

    /// Returns false if there is work already.
    bool sleep(const FileDescriptor& signals, Clock::duration idle) {
        Clock::duration timeout = changed() ? Clock::duration(kStatusInterval) : 1h;
        fds_.assign({{signals.get(), POLLIN, 0}, {dispatcher_.poller().fd(), POLLIN, 0}});
        for (LoadedPlugin& plugin : plugins_) {
            if (plugin.cut_off) continue;
            int fd = -1;
            int milliseconds = -1;
            if (plugin.arm == nullptr) {
                // This plugin cannot signal its events, so poll it, backing off as the worker stays idle.
                timeout = std::min({timeout, idle / 16, Clock::duration(meter_.queued() > 0 ? 1ms : 10ms)});
            } else if (plugin.arm(&plugin, &fd, &milliseconds) == DOCA_ERROR_AGAIN) {
                return false;
            }
            if (fd >= 0) fds_.push_back({fd, POLLIN, 0});
            if (milliseconds >= 0) timeout = std::min<Clock::duration>(timeout, 1ms * milliseconds);
        }
        if (dispatcher_.poller().arm()) return false;
        const timespec time{timeout / 1s, (timeout % 1s) / 1ns};
        ::ppoll(fds_.data(), fds_.size(), &time, nullptr);
        return true;
    }

    std::list<LoadedPlugin>& plugins_;
    CommandDispatcher& dispatcher_;
    const CommandMeter& meter_;
    Revision published_{};
    link::Json status_;
    link::StatusRecord record_;
    std::vector<pollfd> fds_;
};

uint64_t parse_number(std::string_view arg) {
    const auto number = parse_unsigned(arg);
    if (!number) throw Error(DOCA_ERROR_INVALID_VALUE, "only doca_urom_daemon runs this program");
    return *number;
}

void report(FileDescriptor& pipe, const std::string& message) {
    write_all(pipe.get(), message);
    pipe.reset();
}

void serve(std::span<const std::string> args, FileDescriptor& pipe) {
    const FileDescriptor signals = catch_signals({SIGTERM});
    const CounterPage::Mapping page = CounterPage::map(FileDescriptor(kCountersFd));
    ::fcntl(kCountersChangedFd, F_SETFD, FD_CLOEXEC);
    std::list<LoadedPlugin> plugins;
    std::string names;
    for (const std::string& arg : args.subspan(3)) {
        const size_t colon = arg.rfind(':');
        LoadedPlugin& plugin = plugins.emplace_back(arg.substr(0, colon), parse_number(arg.substr(colon + 1)));
        plugin.domain_iface = DomainRegistry::lookups();
        plugin.open();
        append_item(names, plugin.name);
    }

    const std::string address = link::unique_name("urom");
    std::unique_ptr<link::Listener> listener;
    link::Directory* directory = nullptr;
    if (link::Directory::current(directory) != DOCA_SUCCESS ||
        link::Listener::listen(address, listener) != DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_IO_FAILED, "it cannot listen; see the daemon's log");
    }
    link::Json status{{"kind", "urom-worker"}, {"id", parse_number(args[0])}};
    if (const uint64_t group = parse_number(args[1]); group != kNoGroup) status["gid"] = group;
    status.update({{"plugins", names}, {"queue_depth", parse_number(args[2])}});
    CommandMeter meter(*page);
    CommandDispatcher dispatcher(parse_number(args[0]), plugins, std::move(listener), meter);
    WorkerLoop loop(plugins, dispatcher, meter, *directory, std::move(status));
    report(pipe, message(MessageType::kReady, address));
    loop.run(signals);
}

int run(std::vector<std::string> args) {
    args.resize(std::max<size_t>(args.size(), 6));  // The top of this file shows the arguments.
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (parse_number(args[1]) != static_cast<uint64_t>(::getppid())) return 1;
    FileDescriptor pipe(kReportFd);
    ::fcntl(pipe.get(), F_SETFD, FD_CLOEXEC);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // Otherwise a crash would lose what the plugin printed.
    start_logs(static_cast<uint32_t>(parse_number(args[2])), static_cast<uint32_t>(parse_number(args[3])));
    const CallScope scope("UROM worker");
    try {
        if (args[4] == "serve" && args.size() > 8) {
            serve(std::span(args).subspan(5), pipe);
        } else {
            report(pipe, message(MessageType::kReady, LoadedPlugin(args[5], 0).version));
        }
    } catch (const Error& error) {
        if (!pipe) throw;  // The daemon reads only one report.
        report(pipe, refusal(error.status(), std::string_view(error.what()).substr(0, 1024)));
    }
    return 0;
}

}  // namespace
}  // namespace softdpu::urom

int main(int argc, char** argv) try {
    return softdpu::urom::run({argv, argv + argc});
} catch (const std::exception& error) {
    fmt::print(stderr, "softdpu-urom-worker: {}\n", error.what());
    return 1;
}
