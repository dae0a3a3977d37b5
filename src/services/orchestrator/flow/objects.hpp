// SPDX-License-Identifier: Apache-2.0
// The numbers by which clients name ports, pipes and entries.
#pragma once

#include <doca_flow.h>

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace softdpu::flow_server {

/// What DOCA 2.5 says only in a pipe's actions, and 3.3 needs in each entry's and in the mask.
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
    /// For each set of actions, or for each ordered list, that of each element with actions.
    std::vector<std::vector<ActionShape>> shapes;
    bool matches_color = false;
    /// 3.3 cannot fix red in a pipe, since that is 0 there. So each entry is given the pipe's colour.
    std::optional<doca_flow_meter_color> fixed_color;
    std::unordered_set<uint64_t> entries;
};

struct EntryRecord {
    doca_flow_pipe_entry* entry = nullptr;
    uint64_t pipe_id = 0;
};

/// A lookup refuses a number that names nothing.
class Objects {
public:
    Objects();

    /// Never the same twice, and unlikely to be one of an earlier server's.
    uint64_t new_id() { return ++last_id_; }

    PortRecord& port(uint64_t id);
    PipeRecord& pipe(uint64_t id);
    EntryRecord& entry(uint64_t id);

    void add_entry(uint64_t id, EntryRecord record);
    void forget_entry(uint64_t id);
    /// With its entries.
    void forget_pipe(uint64_t id);
    void forget_pipes_of(uint64_t port_id);
    /// With its pipes, and closes its device.
    void forget_port(uint64_t id);

    std::map<uint64_t, PortRecord> ports;
    std::map<uint64_t, PipeRecord> pipes;

private:
    uint64_t last_id_;
    std::unordered_map<uint64_t, EntryRecord> entries_;
};

}  // namespace softdpu::flow_server
