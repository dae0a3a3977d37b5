// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>

#include "libs/flow/datapath.hpp"
#include "libs/flow/service_thread.hpp"
#include "runtime/base/mpmc_ring.hpp"
#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/directory.hpp"

namespace softdpu::flow {

/// A thread that answers `softdpu flow`, and sleeps otherwise. Destroy it without the library's lock.
class Inspector final : Tracer {
public:
    /// Null if the node cannot be used, which is logged and harms nothing else.
    static std::unique_ptr<Inspector> start();
    Inspector(const Inspector&) = delete;
    Inspector& operator=(const Inspector&) = delete;
    ~Inspector();

private:
    struct Watcher {
        std::unique_ptr<link::Channel> channel;
        bool asked = false;
        bool traces = false;
        uint64_t skipped = 0;
    };

    Inspector() = default;
    void record(std::string story) override;
    void step();
    /// Returns whether the watcher has gone.
    bool serve(Watcher& watcher);
    void set_tracing(bool wanted);
    void pass_stories();

    link::Poller poller_;
    std::unique_ptr<link::Listener> listener_;
    std::optional<link::Record> record_;
    std::list<Watcher> watchers_;
    MpmcRing<std::string*, 4096> stories_;
    std::atomic<uint64_t> overflow_{0};
    ServiceThread thread_;
};

}  // namespace softdpu::flow
