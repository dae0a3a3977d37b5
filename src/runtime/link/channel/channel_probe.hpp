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

    /// Before each attempt to send. False if the connection is to break instead.
    bool may_send();
    void sent(size_t bytes);
    /// The user has the next message, perhaps not for the first time.
    void peeked(size_t bytes);
    void popped() { peeked_ = false; }

private:
    struct Way {
        const char* name;
        const char* arrow;
        uint64_t next_id;  ///< The same at both ends.
    };
    void record(Way& way, int64_t start, size_t bytes);

    std::string args_;
    Way out_{"link.send", "flow_out", 0};
    Way in_{"link.receive", "flow_in", 0};
    int64_t send_began_ = 0;
    bool passed_ = false;  // The fault point, by the message that is being sent.
    bool peeked_ = false;
};

}  // namespace softdpu::link
