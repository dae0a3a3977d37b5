// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <string>

namespace softdpu::link {

/// Where faults, traces and statistics attach to a connection. It exists only while some diagnostic is on.
class ChannelProbe {
public:
    /// A `peer` of 0 is on another machine.
    ChannelProbe(std::string_view service, bool connects, pid_t peer);

    /// Call before each attempt to send. Returns false if an injected fault is to break the connection.
    bool may_send();
    void sent(size_t bytes);
    /// Call at each peek; a message is recorded only once.
    void peeked(size_t bytes);
    void popped() { peeked_ = false; }

private:
    struct TraceFlow {
        const char* name;
        const char* arrow;
        uint64_t next_id;  ///< The same at both ends.
    };
    void record(TraceFlow& flow, int64_t start, size_t bytes);

    std::string args_;
    TraceFlow out_{"link.send", "flow_out", 0};
    TraceFlow in_{"link.receive", "flow_in", 0};
    int64_t send_began_ = 0;
    bool passed_ = false;  // The message being sent has passed the fault point.
    bool peeked_ = false;
};

}  // namespace softdpu::link
