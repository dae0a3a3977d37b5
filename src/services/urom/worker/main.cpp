// SPDX-License-Identifier: Apache-2.0
// The daemon's child, which alone runs plugins' code:
//
//     softdpu-urom-worker PARENT LOG_LEVEL SDK_LOG_LEVEL probe PATH
//     softdpu-urom-worker PARENT LOG_LEVEL SDK_LOG_LEVEL serve ID GROUP QUEUE_DEPTH PATH:PLUGIN_ID...
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>

#include <nlohmann/json.hpp>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/node/directory.hpp"
#include "services/urom/service_side.hpp"
#include "services/urom/worker/domains.hpp"
#include "services/urom/worker/station.hpp"

namespace softdpu::urom {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Drives a station until SIGTERM, sleeps when it is idle, and shows its counters to `softdpu status`.
class Loop {
public:
    Loop(std::list<Plugin>& plugins, Station& station, const link::Directory& directory, link::Json facts)
        : plugins_(plugins), station_(station), facts_(std::move(facts)), record_(directory, described()) {}

    void run(const FileDescriptor& signals) {
        Clock::time_point busy_at = Clock::now();
        for (Clock::time_point looked_at = busy_at;;) {
            const bool busy = station_.step();
            const Clock::time_point now = Clock::now();
            if (busy) busy_at = now;
            const bool slept = now - busy_at > kSpin && sleep(signals, now - busy_at);
            if (!busy && !slept) ::sched_yield();
            if (now - looked_at >= kLookEvery) {
                looked_at = now;
                if (changed()) record_.update(described());
            } else if (!slept) {
                continue;
            }
            if (take_signal(signals) != 0) return;
        }
    }

private:
    /// About the cost of sleeping and being woken, a few times over.
    static constexpr auto kSpin = 50us;
    static constexpr auto kLookEvery = 100ms;

    bool changed() const { return shown_ != station_.counters() || shown_domains_ != Domains::instance().size(); }

    const link::Json& described() {
        shown_ = station_.counters();
        shown_domains_ = Domains::instance().size();
        facts_.update({{"hosts", shown_.hosts},
                       {"domains", shown_domains_},
                       {"queued", shown_.queued},
                       {"commands", shown_.commands},
                       {"completed", shown_.completed},
                       {"failed", shown_.failed}});
        return facts_;
    }

    /// Returns false if there is work already.
    bool sleep(const FileDescriptor& signals, Clock::duration idle) {
        Clock::duration most = changed() ? Clock::duration(kLookEvery) : 1h;
        interests_.assign({{signals.get(), POLLIN, 0}, {station_.poller().fd(), POLLIN, 0}});
        for (Plugin& plugin : plugins_) {
            int fd = -1;
            int milliseconds = -1;
            if (plugin.arm == nullptr) {
                // Such a plugin may be moving data without a sign of it, so a command in its hands keeps naps short.
                most = std::min({most, idle / 16, Clock::duration(station_.counters().queued > 0 ? 1ms : 10ms)});
            } else if (plugin.arm(&plugin, &fd, &milliseconds) == DOCA_ERROR_AGAIN) {
                return false;
            }
            if (fd >= 0) interests_.push_back({fd, POLLIN, 0});
            if (milliseconds >= 0) most = std::min<Clock::duration>(most, 1ms * milliseconds);
        }
        if (station_.poller().arm()) return false;
        const timespec time{most / 1s, (most % 1s) / 1ns};
        ::ppoll(interests_.data(), interests_.size(), &time, nullptr);
        return true;
    }

    std::list<Plugin>& plugins_;
    Station& station_;
    Station::Counters shown_;
    size_t shown_domains_ = 0;
    link::Json facts_;
    link::Record record_;
    std::vector<pollfd> interests_;
};

uint64_t number_in(std::string_view word) {
    const auto number = parse_unsigned(word);
    if (!number) throw std::invalid_argument("only doca_urom_daemon runs this program");
    return *number;
}

void report(const std::string& message) {
    write_all(kReportFd, message);
    ::close(kReportFd);
}

void serve(std::span<const std::string> words) {
    const FileDescriptor signals = catch_signals({SIGTERM});
    std::list<Plugin> plugins;
    std::string names;
    for (const std::string& word : words.subspan(3)) {
        const size_t colon = word.rfind(':');
        Plugin& plugin = plugins.emplace_back(word.substr(0, colon), number_in(word.substr(colon + 1)));
        plugin.domain_iface = Domains::lookups();
        plugin.open();
        append_item(names, plugin.name);
    }

    const std::string address = link::unique_name("urom");
    std::unique_ptr<link::Listener> listener;
    link::Directory* directory = nullptr;
    if (link::Directory::current(directory) != DOCA_SUCCESS ||
        link::Listener::listen(address, listener) != DOCA_SUCCESS) {
        throw Refusal(DOCA_ERROR_IO_FAILED, "it cannot listen; see the daemon's log");
    }
    link::Json facts{{"kind", "urom-worker"}, {"id", number_in(words[0])}};
    if (const uint64_t group = number_in(words[1]); group != kNoGroup) facts["gid"] = group;
    facts.update({{"plugins", names}, {"queue_depth", number_in(words[2])}});
    Station station(plugins, std::move(listener));
    Loop loop(plugins, station, *directory, std::move(facts));
    report(message(Kind::kReady, address));
    loop.run(signals);
}

int run(std::vector<std::string> words) {
    words.resize(std::max<size_t>(words.size(), 6));
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (number_in(words[1]) != static_cast<uint64_t>(::getppid())) return 1;
    ::fcntl(kReportFd, F_SETFD, FD_CLOEXEC);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // Or a crash loses what the plugin printed.
    start_logs(static_cast<uint32_t>(number_in(words[2])), static_cast<uint32_t>(number_in(words[3])));
    const CallScope scope("UROM worker");
    try {
        if (words[4] == "serve" && words.size() > 8) {
            serve(std::span(words).subspan(5));
        } else {
            report(message(Kind::kReady, Plugin(words[5], 0).version));
        }
    } catch (const Refusal& error) {
        report(refusal(error.status, std::string_view(error.what()).substr(0, 1024)));
    }
    return 0;
}

}  // namespace
}  // namespace softdpu::urom

int main(int argc, char** argv) {
    try {
        return softdpu::urom::run({argv, argv + argc});
    } catch (const std::exception& error) {
        fmt::print(stderr, "softdpu-urom-worker: {}\n", error.what());
        return 1;
    }
}
