// SPDX-License-Identifier: Apache-2.0
// The ids by which clients name ports, pipes and entries.
#pragma once

#include <doca_flow.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "doca_flow.pb.h"

namespace softdpu::flow_server {

struct MirrorRoute;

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
    doca_dev_rep* representor = nullptr;
    uint16_t private_size = 0;
    doca_flow_parser* geneve_parser = nullptr;
    /// For each queue, the entries whose operations the library has completed, and the client has not yet asked for.
    std::map<uint32_t, std::deque<uint64_t>> unreported;
};

struct PipeRecord {
    doca_flow_pipe* pipe = nullptr;
    /// In a switch, that of the physical function.
    uint64_t port_id = 0;
    doca_flow_pipe_type type{};
    doca_flow_pipe_domain domain{};
    /// Indexed by set of actions, with one shape each; or by ordered list, with a shape for each element of actions.
    std::vector<std::vector<ActionShape>> shapes;
    bool matches_color = false;
    /// Red is 0 in 3.3, where a pipe takes 0 for "ignored". A pipe's fixed colour is therefore put in each entry.
    std::optional<doca_flow_meter_color> fixed_color;
    /// 0 for none, or all ones if entries name it. With a mirror, the server puts `forward` in each entry.
    uint32_t mirror_id = 0;
    DocaFlowFwd forward;
    std::unordered_set<uint64_t> entries;
};

struct EntryRecord {
    doca_flow_pipe_entry* entry = nullptr;
    uint64_t pipe_id = 0;
    /// Only in a pipe with mirrors.
    std::shared_ptr<MirrorRoute> route{};
    /// Set if the entry is a connection.
    std::optional<uint16_t> connection_queue{};
};

/// Looking up an unknown id throws Error with DOCA_ERROR_NOT_FOUND.
class IdTable {
public:
    IdTable();

    /// An id is never reused, and is unlikely to equal one from an earlier run of the server.
    uint64_t new_id() { return ++last_id_; }

    PortRecord& port(uint64_t id);
    /// The port that has the pipes and queues of the port `id`: for a representor its switch's, and otherwise itself.
    uint64_t owner_of(uint64_t id);
    uint64_t id_of(const doca_flow_port* port) const;
    PipeRecord& pipe(uint64_t id);
    EntryRecord& entry(uint64_t id);
    /// Also throws if the entry is in another pipe.
    EntryRecord& entry_in(uint64_t pipe_id, uint64_t id);

    void add_entry(uint64_t id, EntryRecord record);
    void erase_entry(uint64_t id);
    /// Also erases the pipe's entries.
    void erase_pipe(uint64_t id);
    void erase_pipes_of(uint64_t port_id);
    /// Also erases the port's pipes, and closes its device and representor.
    void erase_port(uint64_t id);

    std::map<uint64_t, PortRecord> ports;
    std::map<uint64_t, PipeRecord> pipes;
    /// A port id may name another port once this has grown.
    uint64_t erased_ports = 0;

private:
    uint64_t last_id_;
    std::unordered_map<uint64_t, EntryRecord> entries_;
};

}  // namespace softdpu::flow_server
