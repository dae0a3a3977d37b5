// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/inspect/inspector.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <future>
#include <nlohmann/json.hpp>

#include "libs/flow/engine/library.hpp"
#include "libs/flow/protocol/inspect.hpp"
#include "runtime/base/wire.hpp"

namespace softdpu::flow {
namespace {

constexpr size_t kPartSize = 65536;
constexpr size_t kMaxUnsent = 4096;

bool post(link::Channel& channel, std::string_view text) { return channel.post(as_bytes(text)) == DOCA_SUCCESS; }

std::string current_graph() {
    const Lock lock(FlowLibrary::rule_lock);
    return describe_graph();
}

}  // namespace

std::unique_ptr<Inspector> Inspector::start() {
    std::unique_ptr<Inspector> made(new Inspector);
    const std::string name = link::unique_name("flow");
    link::Directory* directory = nullptr;
    const auto listen = [&] {
        SOFTDPU_TRY(link::Directory::current(directory));
        return link::Listener::listen(name, made->listener_);
    };
    if (attempt_quietly(listen) != DOCA_SUCCESS) {
        warn("`softdpu flow` cannot reach this program: {}", std::string(last_error()));
        return nullptr;
    }
    made->poller_.add(*made->listener_);
    made->record_.emplace(*directory, link::Json{{"kind", kRecordKind}, {"service", name}});
    // A starting thread allocates. Waiting for it here keeps that out of the time in which packets run.
    const auto started = std::make_shared<std::promise<void>>();
    std::future<void> running = started->get_future();
    made->thread_.start("softdpu-inspect", [own = made.get(), started] {
        started->set_value();
        while (!own->thread_.stopping()) api_void(ApiCall{"softdpu flow", "", 0}, [&] { own->step(); });
    });
    running.wait();
    return made;
}

Inspector::~Inspector() {
    if (!thread_.stop()) return;
    set_tracing(false);
    send_traces();
    for (InspectorClient& client : clients_) {
        if (client.wants_traces) serve(client);
    }
}

void Inspector::record(std::string trace) {
    auto kept = std::make_unique<std::string>(std::move(trace));
    if (traces_.try_push(kept.get())) {
        static_cast<void>(kept.release());  // NOLINT(bugprone-unused-return-value): the ring has it.
        thread_.wake();
    } else {
        ++overflow_;
    }
}

void Inspector::set_tracing(bool wanted) {
    if (wanted && !wire_frames_) wire_frames_.emplace();
    if (current_tracer.exchange(wanted ? this : nullptr) != nullptr && !wanted) rcu_synchronize();
    if (!wanted) wire_frames_.reset();
}

void Inspector::send_traces() {
    for (InspectorClient& client : clients_) client.skipped += overflow_;
    overflow_ = 0;
    std::string* next = nullptr;
    for (size_t count = 0; count < kMaxUnsent && traces_.try_pop(next); ++count) {
        const std::unique_ptr<std::string> trace(next);
        for (InspectorClient& client : clients_) {
            if (!client.wants_traces || client.channel->queued() >= kMaxUnsent) {
                ++client.skipped;
                continue;
            }
            const uint64_t skipped = std::exchange(client.skipped, 0);
            const std::string note = skipped > 0 ? fmt::format("({} packets came too fast to show)\n", skipped) : "";
            if (!post(*client.channel, note + trace->substr(0, kPartSize))) client.skipped = skipped + 1;
        }
    }
}

bool Inspector::serve(InspectorClient& client) {
    link::Channel& channel = *client.channel;
    if (const auto request = channel.peek()) {
        const std::string word(request->begin(), request->end());
        channel.pop();
        if (std::exchange(client.has_requested, true) || (word != kGraphRequest && word != kTraceRequest)) return true;
        client.wants_traces = word == kTraceRequest;
        client.skipped = 0;
        if (client.wants_traces) {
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
    pollfd interests[] = {{poller_.fd(), POLLIN, 0}, {thread_.wakeup_fd(), POLLIN, 0}};
    if (!poller_.arm()) ::poll(interests, std::size(interests), -1);
    eventfd_t wakeups = 0;
    ::eventfd_read(thread_.wakeup_fd(), &wakeups);
    poller_.refresh();
    while (auto channel = listener_->accept()) poller_.add(*clients_.emplace_back(std::move(channel)).channel);
    send_traces();
    clients_.remove_if([&](InspectorClient& client) { return serve(client); });
    set_tracing(std::ranges::any_of(clients_, &InspectorClient::wants_traces));
}

}  // namespace softdpu::flow
