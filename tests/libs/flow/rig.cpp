// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/rig.hpp"

#include <algorithm>
#include <utility>

namespace softdpu::test::flow {
namespace {

thread_local std::vector<Departure> departed;
thread_local std::vector<Event> heard;

template <class T>
const T* or_null(const std::optional<T>& value) {
    return value ? &*value : nullptr;
}

std::vector<Actions*> pointers_to(std::vector<Actions>& sets) {
    std::vector<Actions*> pointers(sets.size());
    std::ranges::transform(sets, pointers.begin(), [](Actions& set) { return &set; });
    return pointers;
}

doca_error_t configure(doca_flow_pipe_cfg* cfg, PipeSpec& spec) {
    ok(doca_flow_pipe_cfg_set_name(cfg, spec.name));
    ok(doca_flow_pipe_cfg_set_type(cfg, spec.type));
    ok(doca_flow_pipe_cfg_set_is_root(cfg, spec.root));
    ok(doca_flow_pipe_cfg_set_nr_entries(cfg, spec.size));
    if (spec.type != DOCA_FLOW_PIPE_CONTROL) ok(doca_flow_pipe_cfg_set_match(cfg, &spec.match, or_null(spec.mask)));
    if (spec.monitor) ok(doca_flow_pipe_cfg_set_monitor(cfg, &*spec.monitor));
    if (!spec.actions.empty()) {
        doca_flow_action_descs descs{static_cast<uint8_t>(spec.descs.size()), spec.descs.data()};
        const std::vector<doca_flow_action_descs*> each(spec.actions.size(), &descs);
        const std::vector<Actions*> masks = pointers_to(spec.action_masks);
        const doca_error_t status = doca_flow_pipe_cfg_set_actions(
            cfg, pointers_to(spec.actions).data(), masks.empty() ? nullptr : masks.data(),
            spec.descs.empty() ? nullptr : each.data(), spec.actions.size());
        if (status != DOCA_SUCCESS) return status;
    }
    const doca_error_t status = doca_flow_pipe_cfg_set_domain(cfg, spec.domain);
    return status == DOCA_SUCCESS && spec.more ? spec.more(cfg) : status;
}

}  // namespace

Match match_on(doca_flow_l3_type l3, doca_flow_l4_type_ext l4) {
    auto match = zeroed<Match>();
    match.outer.l3_type = l3;
    match.outer.l4_type_ext = l4;
    return match;
}

Match match_destination(uint32_t address) {
    Match match = match_on(DOCA_FLOW_L3_TYPE_IP4);
    match.outer.ip4.dst_ip = htonl(address);
    return match;
}

Actions mark(uint32_t value) {
    auto actions = zeroed<Actions>();
    actions.meta.pkt_meta = htonl(value);
    return actions;
}

doca_flow_monitor counting() {
    auto monitor = zeroed<doca_flow_monitor>();
    monitor.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    return monitor;
}

doca_flow_fwd forward(doca_flow_fwd_type type) {
    auto fwd = zeroed<doca_flow_fwd>();
    fwd.type = type;
    return fwd;
}

doca_flow_fwd to_port(uint16_t id) {
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_PORT);
    fwd.port_id = id;
    return fwd;
}

doca_flow_fwd to_pipe(Pipe* pipe) {
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_PIPE);
    fwd.next_pipe = pipe;
    return fwd;
}

doca_flow_fwd to_kernel() {
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_TARGET);
    ok(doca_flow_get_target(DOCA_FLOW_TARGET_KERNEL, &fwd.target));
    return fwd;
}

doca_flow_fwd to_queues(std::span<uint16_t> queues, uint32_t outer_flags) {
    doca_flow_fwd fwd = forward(DOCA_FLOW_FWD_RSS);
    fwd.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    fwd.rss.outer_flags = outer_flags;
    fwd.rss.queues_array = queues.data();
    fwd.rss.nr_queues = static_cast<int>(queues.size());
    return fwd;
}

doca_flow_fwd to_program() {
    static uint16_t first[] = {0};
    return to_queues(first);
}

doca_dev_rep* open_representor(doca_dev* device, std::string_view name) {
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    doca_dev_rep* opened = nullptr;
    ok(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    for (doca_devinfo_rep* info : std::span(list, count)) {
        char own[DOCA_DEVINFO_IFACE_NAME_SIZE];
        ok(doca_devinfo_rep_get_iface_name(info, own, sizeof(own)));
        if (name == own) ok(doca_dev_rep_open(info, &opened));
    }
    ok(doca_devinfo_rep_destroy_list(list));
    return opened;
}

Rig::Rig(const RigSpec& spec) {
    doca_flow_cfg* cfg = nullptr;
    ok(doca_flow_cfg_create(&cfg));
    ok(doca_flow_cfg_set_mode_args(cfg, spec.mode_words));
    ok(doca_flow_cfg_set_pipe_queues(cfg, kQueues));
    ok(doca_flow_cfg_set_queue_depth(cfg, spec.queue_depth));
    ok(doca_flow_cfg_set_resource_mode(cfg, spec.mode));
    ok(doca_flow_cfg_set_cb_entry_process(
        cfg, [](Entry* entry, uint16_t queue, doca_flow_entry_status status, doca_flow_entry_op op, void* context) {
            heard.push_back({entry, op, context, queue, status});
        }));
    if (spec.mode == DOCA_FLOW_RESOURCE_MODE_SYSTEM) {
        ok(doca_flow_cfg_set_nr_counters(cfg, spec.counters));
        ok(doca_flow_cfg_set_nr_meters(cfg, 64));
        for (const auto type :
             {DOCA_FLOW_SHARED_RESOURCE_METER, DOCA_FLOW_SHARED_RESOURCE_COUNTER, DOCA_FLOW_SHARED_RESOURCE_RSS,
              DOCA_FLOW_SHARED_RESOURCE_ENCAP, DOCA_FLOW_SHARED_RESOURCE_DECAP}) {
            ok(doca_flow_cfg_set_nr_shared_resource(cfg, spec.shared, type));
        }
    }
    if (spec.more) ok(spec.more(cfg));
    ok(doca_flow_init(cfg));
    ok(doca_flow_cfg_destroy(cfg));
    if (spec.before_ports) spec.before_ports();
    start_port(0, spec);
    start_port(1, spec);
    if (representor != nullptr) return;
    ok(doca_flow_port_pair(ports[0], ports[1]));
    ok(doca_flow_port_pair(ports[1], ports[0]));
}

void Rig::start_port(uint16_t id, const RigSpec& spec) {
    devices[id] = open_device(id == 0 ? "03:00.0" : "03:00.1");
    doca_flow_port_cfg* cfg = nullptr;
    ok(doca_flow_port_cfg_create(&cfg));
    ok(doca_flow_port_cfg_set_port_id(cfg, id));
    if (id == 1 && std::string_view(spec.mode_words).starts_with("switch")) {
        representor = open_representor(devices[0], "pf0vf0");
        ok(doca_flow_port_cfg_set_dev_rep(cfg, representor));
    } else {
        ok(doca_flow_port_cfg_set_dev(cfg, devices[id]));
    }
    if (spec.action_memory) ok(doca_flow_port_cfg_set_actions_mem_size(cfg, *spec.action_memory));
    if (spec.mode == DOCA_FLOW_RESOURCE_MODE_PORT) {
        for (const auto type : {DOCA_FLOW_RESOURCE_METER, DOCA_FLOW_RESOURCE_COUNTER, DOCA_FLOW_RESOURCE_RSS,
                                DOCA_FLOW_RESOURCE_ENCAP, DOCA_FLOW_RESOURCE_DECAP}) {
            ok(doca_flow_port_cfg_set_nr_resources(cfg, type, spec.shared));
        }
    }
    ok(doca_flow_port_start(cfg, &ports[id]));
    ok(doca_flow_port_cfg_destroy(cfg));
    const auto record = [](void* cookie, const softdpu_flow_packet* packets, size_t count) {
        const Exit& by = *static_cast<Exit*>(cookie);
        for (const softdpu_flow_packet& packet : std::span(packets, count)) {
            departed.push_back({by.port, by.exit, Bytes(packet.data, packet.data + packet.length), packet.meta,
                                packet.hash, packet.queue});
        }
        return count;
    };
    for (const auto exit : {SOFTDPU_FLOW_EXIT_WIRE, SOFTDPU_FLOW_EXIT_QUEUES, SOFTDPU_FLOW_EXIT_KERNEL}) {
        ok(softdpu_flow_port_set_sink(ports[id], exit, record, &exits_.emplace_back(Exit{id, exit})));
    }
}

Rig::~Rig() {
    doca_flow_destroy();
    if (representor != nullptr) {
        EXPECT_EQ(doca_dev_rep_close(representor), DOCA_SUCCESS);
    }
    for (doca_dev* device : devices) EXPECT_EQ(doca_dev_close(device), DOCA_SUCCESS);
    // Tests see drops in the counters, so those alone may be in the log.
    EXPECT_THAT(take_log(), testing::Each(testing::ContainsRegex("port . (drops|has dropped) frames")));
    heard.clear();
}

doca_error_t Rig::try_pipe(PipeSpec spec, Pipe** made) {
    doca_flow_pipe_cfg* cfg = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, ports[spec.port]));
    if (spec.type == DOCA_FLOW_PIPE_CONTROL) spec.fwd.reset();
    Pipe* created = nullptr;
    doca_error_t status = configure(cfg, spec);
    if (status == DOCA_SUCCESS) status = doca_flow_pipe_create(cfg, or_null(spec.fwd), or_null(spec.miss), &created);
    ok(doca_flow_pipe_cfg_destroy(cfg));
    if (made != nullptr) *made = created;
    const std::lock_guard lock(mutex_);
    std::erase_if(types_, [&](const auto& known) { return known.first == created; });
    types_.emplace_back(created, spec.type);
    return status;
}

doca_flow_pipe_type Rig::type_of(Pipe* pipe) {
    const std::lock_guard lock(mutex_);
    return std::ranges::find(types_, pipe, &decltype(types_)::value_type::first)->second;
}

Pipe* Rig::pipe(const PipeSpec& spec, Where where) {
    Pipe* made = nullptr;
    ok(try_pipe(spec, &made), where);
    return made;
}

Pipe* Rig::rule(const PipeSpec& spec, Where where) {
    Pipe* made = pipe(spec, where);
    add(made, {}, where);
    return made;
}

Pipe* Rig::second_pipe(PipeSpec spec, Where where) {
    spec.root = false;
    Pipe* made = pipe(spec, where);
    rule({.name = "front", .fwd = to_pipe(made)}, where);
    return made;
}

doca_error_t Rig::try_add(Pipe* pipe, const EntrySpec& spec, Entry** made) {
    const Match* mask = or_null(spec.mask);
    const Actions* actions = or_null(spec.actions);
    const doca_flow_monitor* monitor = or_null(spec.monitor);
    const doca_flow_fwd* fwd = or_null(spec.fwd);
    switch (type_of(pipe)) {
        case DOCA_FLOW_PIPE_CONTROL:
            return doca_flow_pipe_control_add_entry(spec.queue, pipe, &spec.match, mask, or_null(spec.condition),
                                                    actions, nullptr, nullptr, monitor, spec.priority, fwd,
                                                    spec.context, made);
        case DOCA_FLOW_PIPE_LPM:
            return doca_flow_pipe_lpm_add_entry(spec.queue, pipe, &spec.match, mask, spec.action_index, actions,
                                                monitor, fwd, spec.flags, spec.context, made);
        case DOCA_FLOW_PIPE_ACL:
            return doca_flow_pipe_acl_add_entry(spec.queue, pipe, &spec.match, mask, spec.action_index, actions,
                                                spec.priority, fwd, spec.flags, spec.context, made);
        case DOCA_FLOW_PIPE_HASH:
            return doca_flow_pipe_hash_add_entry(spec.queue, pipe, spec.index, spec.action_index, actions, monitor, fwd,
                                                 spec.flags, spec.context, made);
        default:
            return doca_flow_pipe_basic_add_entry(spec.queue, pipe, &spec.match, spec.action_index, actions, monitor,
                                                  fwd, spec.flags, spec.context, made);
    }
}

Entry* Rig::add(Pipe* pipe, const EntrySpec& spec, Where where) {
    Entry* made = nullptr;
    ok(try_add(pipe, spec, &made), where);
    EXPECT_THAT(process(spec.queue), testing::Contains(Event{made, DOCA_FLOW_ENTRY_OP_ADD, spec.context, spec.queue}));
    return made;
}

void Rig::remove(Entry* entry) {
    ok(doca_flow_pipe_remove_entry(0, kNow, entry));
    EXPECT_THAT(process(), testing::Contains(testing::Field(&Event::op, DOCA_FLOW_ENTRY_OP_DEL)));
}

std::vector<Event> Rig::process(uint16_t queue, uint32_t most) {
    for (doca_flow_port* port : ports) {
        if (port != nullptr) ok(doca_flow_entries_process(port, queue, 0, most));
    }
    return take_events();
}

std::vector<Event> Rig::take_events() { return std::exchange(heard, {}); }

std::vector<Departure> Rig::receive(const std::vector<Bytes>& frames, int port) {
    std::vector<softdpu_flow_packet> packets(frames.size());
    std::ranges::transform(frames, packets.begin(), [](const Bytes& frame) {
        return softdpu_flow_packet{frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0};
    });
    ok(softdpu_flow_port_receive(ports[port], packets.data(), packets.size()));
    return std::exchange(departed, {});
}

std::vector<Departure> Rig::transmit(const Bytes& frame, int port, uint32_t meta) {
    const softdpu_flow_packet packet{frame.data(), static_cast<uint32_t>(frame.size()), meta, 0, 0};
    ok(softdpu_flow_port_transmit(ports[port], &packet, 1));
    return std::exchange(departed, {});
}

std::string Rig::fate(const Bytes& frame, int port) { return describe(receive({frame}, port)); }

Departure Rig::through(const Bytes& frame, Where where) {
    const std::vector<Departure> departures = receive({frame});
    if (departures.size() == 1) return departures[0];
    throw std::runtime_error("line " + std::to_string(where.line()) + ": left by " + describe(departures));
}

int64_t Rig::mark_of(const Bytes& frame) {
    const std::vector<Departure> departures = receive({frame});
    return describe(departures) == "queues 0" ? departures[0].meta : kMissed;
}

softdpu_flow_port_counters Rig::counters(int port) { return get(softdpu_flow_port_get_counters, ports[port]); }

Drops Rig::drops(int port) {
    size_t count = 0;
    ok(softdpu_flow_port_get_drops(ports[port], nullptr, &count));
    std::vector<softdpu_flow_drop> all(count);
    ok(softdpu_flow_port_get_drops(ports[port], all.data(), &count));
    Drops drops;
    for (const auto& [name, frames] : all) {
        if (frames > 0) drops[name] = frames;
    }
    return drops;
}

int64_t Rig::unaccounted() {
    uint64_t balance = 0;
    for (const int port : {0, 1}) {
        const softdpu_flow_port_counters own = counters(port);
        balance += own.received + own.transmitted - own.dropped - own.sent[0] - own.sent[1] - own.sent[2];
        for (const auto& [name, frames] : drops(port)) balance -= frames;
    }
    return static_cast<int64_t>(balance);
}

std::string describe(const std::vector<Departure>& departures) {
    std::string text;
    for (const Departure& departure : departures) {
        if (!text.empty()) text += ", ";
        text += std::array{"wire ", "queues ", "kernel "}[departure.exit] + std::to_string(departure.port);
    }
    return text.empty() ? "none" : text;
}

Count count_of(const doca_flow_resource_query& query) { return {query.counter.total_pkts, query.counter.total_bytes}; }

Count count_of(Entry* entry) { return count_of(get(doca_flow_resource_query_entry, entry)); }

Bytes packet_to(uint32_t destination) { return eth({}, ip4({.destination = destination})); }

}  // namespace softdpu::test::flow
