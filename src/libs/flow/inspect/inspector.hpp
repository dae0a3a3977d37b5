// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <string>

#include "libs/flow/engine/trace.hpp"
#include "libs/flow/engine/wire_frames.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/base/service_thread.hpp"
#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/directory.hpp"

namespace softdpu::flow {

/// Returns the graph of pipes as JSON: "nodes" with an "id" and "lines", and "edges" with "from", "to", "label" and
/// "packets". The caller holds the rule lock.
std::string describe_graph();

/// The server of `softdpu flow`. Its thread sleeps while it has no client. Destroy it without the rule lock.
class Inspector final : Tracer {
public:
    /// Logs a warning and returns null if the node cannot be used. Flow works without an inspector.
    static std::unique_ptr<Inspector> start();
    Inspector(const Inspector&) = delete;
    Inspector& operator=(const Inspector&) = delete;
    ~Inspector();

private:
    struct InspectorClient {
        std::unique_ptr<link::Channel> channel;
        bool has_requested = false;
        bool wants_traces = false;
        uint64_t skipped = 0;
    };

    Inspector() = default;
    void record(std::string trace) override;
    void step();
    /// Answers the client's request, if one is waiting. Returns whether to drop the client.
    bool serve(InspectorClient& client);
    void set_tracing(bool wanted);
    void send_traces();

    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::optional<link::StatusRecord> record_;
    std::list<InspectorClient> clients_;
    MpmcRing<std::string*, 4096> traces_;
    std::atomic<uint64_t> overflow_{0};
    std::optional<WireFrames> wire_frames_;
    ServiceThread thread_;
};

}  // namespace softdpu::flow
