// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/completions.hpp"

#include "services/orchestrator/flow/checks.hpp"

namespace softdpu::flow_server {
namespace {

/// The callback's one context is the entry's. The translator's mutex guards this.
std::deque<uint64_t>* called_back = nullptr;

}  // namespace

void on_entry(doca_flow_pipe_entry*, uint16_t, doca_flow_entry_status, doca_flow_entry_op, void* context) {
    if (called_back == nullptr || context == nullptr) return;
    if (called_back->size() == kMaxReported) called_back->pop_front();  // A client may never ask for them.
    called_back->push_back(reinterpret_cast<uint64_t>(context));
}

CallbackScope::CallbackScope(std::deque<uint64_t>& ids) { called_back = &ids; }
CallbackScope::~CallbackScope() { called_back = nullptr; }

void settle(PortRecord& port, uint16_t queue) {
    const CallbackScope scope(port.unreported[queue]);
    check(doca_flow_entries_process(port.port, queue, 0, 0));
}

}  // namespace softdpu::flow_server
