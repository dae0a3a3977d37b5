// SPDX-License-Identifier: Apache-2.0
// Two paired Flow ports whose exits are recorded, and short ways to make rules on them.
#pragma once

#include <arpa/inet.h>
#include <softdpu/flow.h>

#include <cstring>
#include <map>
#include <mutex>

#include "libs/flow/packets.hpp"
#include "support/doca.hpp"

namespace softdpu::test::flow {

/// Braces would clear only the first member of each union.
template <class T>
T zeroed() {
    T value;
    std::memset(&value, 0, sizeof value);
    return value;
}

template <class T>
void all_ones(T& field) {
    std::memset(&field, 0xFF, sizeof field);
}

template <class T, size_t N>
void assign(T& field, const std::array<uint8_t, N>& value) {
    static_assert(sizeof field == N);
    std::memcpy(&field, value.data(), N);
}

using Match = doca_flow_match;
using Actions = doca_flow_actions;
using Pipe = doca_flow_pipe;
using Entry = doca_flow_pipe_entry;

/// With these members of the outer unions chosen.
Match match_on(doca_flow_l3_type l3 = DOCA_FLOW_L3_TYPE_NONE, doca_flow_l4_type_ext l4 = DOCA_FLOW_L4_TYPE_EXT_NONE);
Match match_destination(uint32_t address);
/// Sets `pkt_meta`, which tells a test which entry a packet took.
Actions mark(uint32_t value);
doca_flow_monitor counting();

doca_flow_fwd forward(doca_flow_fwd_type type);
doca_flow_fwd to_port(uint16_t id);
doca_flow_fwd to_pipe(Pipe* pipe);
doca_flow_fwd to_kernel();
doca_flow_fwd to_queues(std::span<uint16_t> queues, uint32_t outer_flags = 0);
/// Queue 0.
doca_flow_fwd to_program();

constexpr uint32_t kPerEntry = UINT32_MAX;
constexpr uint32_t kNow = DOCA_FLOW_ENTRY_FLAGS_NO_WAIT;
constexpr uint32_t kBatched = DOCA_FLOW_ENTRY_FLAGS_WAIT_FOR_BATCH;

struct PipeSpec {
    const char* name = "subject";
    doca_flow_pipe_type type = DOCA_FLOW_PIPE_BASIC;
    doca_flow_pipe_domain domain = DOCA_FLOW_PIPE_DOMAIN_DEFAULT;
    int port = 0;
    bool root = true;
    uint32_t size = 64;
    Match match = zeroed<Match>();
    std::optional<Match> mask = {};
    std::vector<Actions> actions = {};
    std::vector<Actions> action_masks = {};
    std::vector<doca_flow_action_desc> descs = {};  ///< For each set of actions.
    std::optional<doca_flow_monitor> monitor = {};
    std::optional<doca_flow_fwd> fwd = to_program();
    std::optional<doca_flow_fwd> miss = {};
    std::function<doca_error_t(doca_flow_pipe_cfg*)> more = {};
};

/// An entry of any type of pipe. Each uses the members that its call has.
struct EntrySpec {
    Match match = zeroed<Match>();
    std::optional<Match> mask = {};
    std::optional<doca_flow_match_condition> condition = {};
    uint32_t index = 0;
    uint32_t priority = 0;
    uint8_t action_index = 0;
    std::optional<Actions> actions = {};
    std::optional<doca_flow_monitor> monitor = {};
    std::optional<doca_flow_fwd> fwd = {};
    uint16_t queue = 0;
    uint32_t flags = kNow;
    void* context = nullptr;
};

struct Departure {
    int port;
    softdpu_flow_exit exit;
    Bytes frame;
    uint32_t meta;
    uint32_t hash;
    uint16_t queue;
};

struct Event {
    Entry* entry;
    doca_flow_entry_op op;
    void* context = nullptr;
    uint16_t queue = 0;
    doca_flow_entry_status status = DOCA_FLOW_ENTRY_STATUS_SUCCESS;
    bool operator==(const Event&) const = default;
};

struct RigSpec {
    /// In a switch mode, port 1 is the representor pf0vf0 of port 0.
    const char* mode_words = "vnf,hws";
    doca_flow_resource_mode mode = DOCA_FLOW_RESOURCE_MODE_SYSTEM;
    uint32_t counters = 4096;
    uint32_t shared = 4;  ///< Of each type.
    uint32_t queue_depth = 128;
    std::optional<uint32_t> action_memory = 1U << 30;
    std::function<doca_error_t(doca_flow_cfg*)> more = {};
    std::function<void()> before_ports = {};
};

/// The causes that are not 0.
using Drops = std::map<std::string, uint64_t>;

class Rig {
public:
    explicit Rig(const RigSpec& spec = {});
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;
    ~Rig();

    doca_error_t try_pipe(PipeSpec spec, Pipe** made = nullptr);
    Pipe* pipe(const PipeSpec& spec, Where where = Where::current());
    /// A pipe with one entry, which adds nothing to it.
    Pipe* rule(const PipeSpec& spec, Where where = Where::current());
    /// Behind a root that sends everything to it.
    Pipe* second_pipe(PipeSpec spec, Where where = Where::current());

    /// Leaves the operation in its queue.
    doca_error_t try_add(Pipe* pipe, const EntrySpec& spec, Entry** made = nullptr);
    Entry* add(Pipe* pipe, const EntrySpec& spec = {}, Where where = Where::current());
    void remove(Entry* entry);
    /// Processes the queue on both ports, and gives this thread's callbacks since the last look.
    std::vector<Event> process(uint16_t queue = 0, uint32_t most = 0);
    static std::vector<Event> take_events();

    /// What leaves, in order. These may run on several threads.
    std::vector<Departure> receive(const std::vector<Bytes>& frames, int port = 0);
    std::vector<Departure> transmit(const Bytes& frame, int port = 0, uint32_t meta = 0);
    /// Such as "wire 1", "queues 0", "kernel 0", or "none".
    std::string fate(const Bytes& frame, int port = 0);
    /// Throws unless exactly one packet leaves.
    Departure through(const Bytes& frame, Where where = Where::current());
    /// The `pkt_meta` with which a packet reaches the queues, or kMissed.
    int64_t mark_of(const Bytes& frame);
    softdpu_flow_port_counters counters(int port = 0);
    Drops drops(int port = 0);
    /// The frames that came in, less those that left, that a rule dropped, or that have a named drop.
    int64_t unaccounted();

    static constexpr int64_t kMissed = -1;
    static constexpr uint16_t kQueues = 8;
    std::array<doca_dev*, 2> devices{};
    doca_dev_rep* representor = nullptr;
    std::array<doca_flow_port*, 2> ports{};

private:
    struct Exit {
        int port;
        softdpu_flow_exit exit;
    };
    void start_port(uint16_t id, const RigSpec& spec);
    doca_flow_pipe_type type_of(Pipe* pipe);

    std::deque<Exit> exits_;
    std::mutex mutex_;
    std::vector<std::pair<Pipe*, doca_flow_pipe_type>> types_;
};

doca_dev_rep* open_representor(doca_dev* device, std::string_view name);
std::string describe(const std::vector<Departure>& departures);
/// Packets and bytes.
using Count = std::pair<uint64_t, uint64_t>;
Count count_of(const doca_flow_resource_query& query);
Count count_of(Entry* entry);
/// UDP over IPv4.
Bytes packet_to(uint32_t destination);

}  // namespace softdpu::test::flow
