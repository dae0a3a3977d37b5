// SPDX-License-Identifier: Apache-2.0
// Turns the library's callbacks for entries into lists of ids. An entry's context is its id, or null if no client
// knows of it.
#pragma once

#include "services/orchestrator/flow/id_table.hpp"

namespace softdpu::flow_server {

/// The most entries in one reply. It keeps the reply below a client's default size limit.
inline constexpr uint32_t kMaxReported = 200'000;

/// The library's callback.
void on_entry(doca_flow_pipe_entry* entry, uint16_t queue, doca_flow_entry_status status, doca_flow_entry_op operation,
              void* context);

/// While it lives, the callbacks append to `ids`, of which the newest kMaxReported are kept.
class CallbackScope {
public:
    explicit CallbackScope(std::deque<uint64_t>& ids);
    CallbackScope(const CallbackScope&) = delete;
    CallbackScope& operator=(const CallbackScope&) = delete;
    ~CallbackScope();
};

/// Empties a queue of the library's for the server's own use. Its operations wait in `port.unreported` for the client.
void settle(PortRecord& port, uint16_t queue);

}  // namespace softdpu::flow_server
