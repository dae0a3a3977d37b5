// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/inspect/inspector.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <future>
#include <nlohmann/json.hpp>

#include "libs/flow/inspect/graph.hpp"
#include "libs/flow/library.hpp"
#include "libs/flow/protocol/inspect.hpp"

namespace softdpu::flow {
namespace {

constexpr size_t kPartSize = 65536;
constexpr size_t kMostUnsent = 4096;

bool post(link::Channel& channel, std::string_view text) {
    return channel.post({reinterpret_cast<const uint8_t*>(text.data()), text.size()}) == DOCA_SUCCESS;
}

std::string current_graph() {
    const Lock lock(Library::mutex);
    return describe_graph();
}

}  // namespace

std::unique_ptr<Inspector> Inspector::start() {
    std::unique_ptr<Inspector> made(new Inspector);
    const std::string name = link::unique_name("flow");
    link::Directory* directory = nullptr;
    if (link::Directory::current(directory) != DOCA_SUCCESS ||
        link::Listener::listen(name, made->listener_) != DOCA_SUCCESS) {
        warn("`softdpu flow` cannot reach this program");
        return nullptr;
    }
    made->poller_.add(*made->listener_);
    made->record_.emplace(*directory, link::Json{{"kind", kRecordKind}, {"service", name}});
    // A thread allocates as it starts, which must be over before packets come.
    const auto started = std::make_shared<std::promise<void>>();
    std::future<void> running = started->get_future();
    made->thread_.start("softdpu-inspect", [own = made.get(), started] {
        started->set_value();
        while (!own->thread_.stopping()) api(softdpu::Entry{"softdpu flow", "", 0}, [&] { own->step(); });
    });
    running.wait();
    return made;
}

Inspector::~Inspector() {
    if (!thread_.stop()) return;
    set_tracing(false);
    pass_stories();
    for (Watcher& watcher : watchers_) {
        if (watcher.traces) serve(watcher);
    }
}

void Inspector::record(std::string story) {
    auto kept = std::make_unique<std::string>(std::move(story));
    if (stories_.try_push(kept.get())) {
        static_cast<void>(kept.release());  // NOLINT(bugprone-unused-return-value): the ring has it.
        thread_.ring();
    } else {
        ++overflow_;
    }
}

void Inspector::set_tracing(bool wanted) {
    if (current_tracer.exchange(wanted ? this : nullptr) != nullptr && !wanted) await_readers();
}

void Inspector::pass_stories() {
    for (Watcher& watcher : watchers_) watcher.skipped += overflow_;
    overflow_ = 0;
    std::string* next = nullptr;
    for (size_t count = 0; count < kMostUnsent && stories_.try_pop(next); ++count) {
        const std::unique_ptr<std::string> story(next);
        for (Watcher& watcher : watchers_) {
            if (!watcher.traces || watcher.channel->queued() >= kMostUnsent) {
                ++watcher.skipped;
                continue;
            }
            const uint64_t skipped = std::exchange(watcher.skipped, 0);
            const std::string note = skipped > 0 ? fmt::format("({} packets came too fast to show)\n", skipped) : "";
            if (!post(*watcher.channel, note + story->substr(0, kPartSize))) watcher.skipped = skipped + 1;
        }
    }
}

bool Inspector::serve(Watcher& watcher) {
    link::Channel& channel = *watcher.channel;
    if (const auto request = channel.peek()) {
        const std::string word(request->begin(), request->end());
        channel.pop();
        if (std::exchange(watcher.asked, true) || (word != kGraphRequest && word != kTraceRequest)) return true;
        watcher.traces = word == kTraceRequest;
        watcher.skipped = 0;
        if (watcher.traces) {
            set_tracing(true);
        } else {
            const std::string graph = current_graph();
            for (size_t at = 0; at < graph.size(); at += kPartSize) {
                if (!post(channel, std::string_view(graph).substr(at, kPartSize))) return true;
            }
        }
        if (!post(channel, {})) return true;
    }
    channel.flush();
    return channel.has_ended();
}

void Inspector::step() {
    pollfd interests[] = {{poller_.fd(), POLLIN, 0}, {thread_.bell(), POLLIN, 0}};
    if (!poller_.arm()) ::poll(interests, std::size(interests), -1);
    eventfd_t rings = 0;
    ::eventfd_read(thread_.bell(), &rings);
    poller_.refresh();
    while (auto channel = listener_->accept()) poller_.add(*watchers_.emplace_back(std::move(channel)).channel);
    pass_stories();
    watchers_.remove_if([&](Watcher& watcher) { return serve(watcher); });
    set_tracing(std::ranges::any_of(watchers_, &Watcher::traces));
}

}  // namespace softdpu::flow
