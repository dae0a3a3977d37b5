// SPDX-License-Identifier: Apache-2.0
// The ids by which clients name ports, pipes and entries.
#pragma once

#include <doca_flow.h>

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace softdpu::flow_server {

/// The tunnel settings that DOCA 2.5 gives only in a pipe's actions. 3.3 needs them in the mask and in each entry too.
struct ActionShape {
    bool decap = false;
    bool decap_is_l2 = false;
    bool encap = false;
    bool encap_is_l2 = false;
};

struct PortRecord {
    doca_flow_port* port = nullptr;
    doca_dev* device = nullptr;
    uint16_t private_size = 0;
    doca_flow_parser* geneve_parser = nullptr;
    /// For each queue, control entries that wait to be reported. The library completes those as they are added.
    std::map<uint32_t, std::deque<uint64_t>> unreported;
};

struct PipeRecord {
    doca_flow_pipe* pipe = nullptr;
    uint64_t port_id = 0;
    /// Indexed by set of actions, with one shape each; or by ordered list, with a shape for each element of actions.
    std::vector<std::vector<ActionShape>> shapes;
    bool matches_color = false;
    /// Red is 0 in 3.3, where a pipe takes 0 for "ignored". A pipe's fixed colour is therefore put in each entry.
    std::optional<doca_flow_meter_color> fixed_color;
    std::unordered_set<uint64_t> entries;
};

struct EntryRecord {
    doca_flow_pipe_entry* entry = nullptr;
    uint64_t pipe_id = 0;
};

/// Looking up an unknown id throws Error with DOCA_ERROR_NOT_FOUND.
class IdTable {
public:
    IdTable();

    /// An id is never reused, and is unlikely to equal one from an earlier run of the server.
    uint64_t new_id() { return ++last_id_; }

    PortRecord& port(uint64_t id);
    PipeRecord& pipe(uint64_t id);
    EntryRecord& entry(uint64_t id);

    void add_entry(uint64_t id, EntryRecord record);
    void erase_entry(uint64_t id);
    /// Also erases the pipe's entries.
    void erase_pipe(uint64_t id);
    void erase_pipes_of(uint64_t port_id);
    /// Also erases the port's pipes, and closes its device.
    void erase_port(uint64_t id);

    std::map<uint64_t, PortRecord> ports;
    std::map<uint64_t, PipeRecord> pipes;

private:
    uint64_t last_id_;
    std::unordered_map<uint64_t, EntryRecord> entries_;
};

}  // namespace softdpu::flow_server
