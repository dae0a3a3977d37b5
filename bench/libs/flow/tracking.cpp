// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/tracking.hpp"

#include <arpa/inet.h>
#include <doca_flow_ct.h>

#include <cstring>
#include <memory>

#include "libs/flow/actions.hpp"
#include "libs/flow/cost.hpp"
#include "libs/flow/ours.hpp"
#include "libs/flow/peer_conntrack.h"

namespace softdpu::bench {
namespace {

constexpr uint32_t kNatAddress = 0xC0000201;

struct TrackingCase {
    const char* name;
    Framing framing;
    /// Source NAT, and a timeout.
    bool translates;
};

/// UDP, for which Open vSwitch has the least state to keep.
std::vector<Tuple> requests_of(size_t connections) {
    std::vector<Tuple> tuples = random_tuples(connections / kBurst * kBurst);
    for (Tuple& tuple : tuples) tuple.protocol = IPPROTO_UDP;
    return tuples;
}

std::vector<Tuple> with_replies(std::vector<Tuple> tuples, bool translates) {
    for (size_t i = 0, count = tuples.size(); i < count; ++i) {
        const Tuple own = tuples[i];
        tuples.push_back({own.destination, translates ? kNatAddress : own.source, own.destination_port, own.source_port,
                          own.protocol});
    }
    return tuples;
}

/// A program that adds a connection, with counters, for each packet that misses, and then sends that packet in again.
class TrackingProgram {
public:
    TrackingProgram(const TrackingCase& kind, size_t connections)
        : kind_(kind), forwarder_(0, Forwarder::Mode::kSwitch, [&] { start_tracking(connections); }) {
        doca_flow_actions sets[2] = {};
        for (doca_flow_actions& set : sets) {
            set.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
            set.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TRANSPORT;
        }
        sets[0].outer.ip4.src_ip = sets[1].outer.ip4.dst_ip = UINT32_MAX;
        sets[0].outer.transport.src_port = sets[1].outer.transport.dst_port = UINT16_MAX;
        doca_flow_actions* const actions[] = {&sets[0], &sets[1]};
        uint16_t queue = 0;
        doca_flow_fwd miss{};
        miss.type = DOCA_FLOW_FWD_RSS;
        miss.rss_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        miss.rss = {};
        miss.rss.queues_array = &queue;
        miss.rss.nr_queues = 1;
        miss.rss.outer_flags = DOCA_FLOW_RSS_IPV4 | DOCA_FLOW_RSS_IPV6;
        const doca_flow_fwd hit = to_port(1);

        doca_flow_pipe_cfg* cfg = nullptr;
        ok(doca_flow_pipe_cfg_create(&cfg, port()));
        ok(doca_flow_pipe_cfg_set_name(cfg, "connections"));
        ok(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CT));
        if (kind.translates) ok(doca_flow_pipe_cfg_set_actions(cfg, actions, nullptr, nullptr, 2));
        ok(doca_flow_pipe_create(cfg, &hit, &miss, &pipe_));
        ok(doca_flow_pipe_cfg_destroy(cfg));
        forwarder_.make_root(0, pipe_);
        const auto keep = [](void* program, const softdpu_flow_packet* packets, size_t count) {
            for (const softdpu_flow_packet& packet : std::span(packets, count))
                static_cast<TrackingProgram*>(program)->keep(packet);
            return count;
        };
        ok(softdpu_flow_port_set_sink(port(), SOFTDPU_FLOW_EXIT_QUEUES, keep, this));
    }

    void open_all(const Traffic& requests) {
        for (size_t first = 0; first < requests.packets().size(); first += kBurst) {
            missed_count_ = 0;
            ok(softdpu_flow_port_receive(port(), &requests.packets()[first], kBurst));
            if (missed_count_ != kBurst) throw std::runtime_error("a first packet did not miss");
            for (const softdpu_flow_packet& packet : missed_) open(packet.data);
            ok(doca_flow_ct_entries_process(port(), kQueue, 0, 0, nullptr));
            missed_count_ = 0;
            ok(softdpu_flow_port_receive(port(), missed_.data(), kBurst));
            if (missed_count_ != 0) throw std::runtime_error("a new connection was missed");
        }
    }
    Contender forwarding(const Traffic& traffic) { return forwarder_.forwarding(traffic); }
    /// The seconds that a pass over the connections takes, in which none has aged.
    double time_aging() const {
        const double start = thread_seconds_now();
        if (doca_flow_aging_handle(port(), kQueue, 0, 0) != -1) throw std::runtime_error("a connection aged");
        return thread_seconds_now() - start;
    }

private:
    static constexpr uint16_t kQueue = Forwarder::kQueues;

    doca_flow_port* port() const { return forwarder_.port(0); }

    void start_tracking(size_t connections) const {
        const auto count = static_cast<uint32_t>(connections);
        const bool is_ip6 = kind_.framing == Framing::kIp6;
        doca_flow_ct_cfg* cfg = nullptr;
        ok(doca_flow_ct_cfg_create(&cfg));
        ok(doca_flow_ct_cfg_set_queues(cfg, 1));
        ok(doca_flow_ct_cfg_set_flags(cfg, kind_.translates ? 0 : DOCA_FLOW_CT_FLAG_NO_AGING));
        ok(doca_flow_ct_cfg_set_connections(cfg, is_ip6 ? 0 : count, is_ip6 ? count : 0, 0));
        ok(doca_flow_ct_init(cfg));
        ok(doca_flow_ct_cfg_destroy(cfg));
    }

    void keep(const softdpu_flow_packet& packet) {
        std::memmove(frames_[missed_count_].data(), packet.data, packet.length);
        missed_[missed_count_] = {frames_[missed_count_].data(), packet.length, 0, 0, 0};
        ++missed_count_;
    }

    void open(const uint8_t* frame) {
        uint32_t flags = DOCA_FLOW_CT_ENTRY_FLAGS_DIR_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_DIR_REPLY |
                         DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_COUNTER_REPLY |
                         DOCA_FLOW_CT_ENTRY_FLAGS_ALLOC_ON_MISS;
        doca_flow_ct_match origin{};
        const auto read = [frame](auto& match, size_t protocol_at, size_t addresses_at) {
            constexpr size_t kSize = sizeof(match.src_ip);
            match.metadata = 0;
            match.next_proto = frame[protocol_at];
            std::memcpy(&match.src_ip, frame + addresses_at, kSize);
            std::memcpy(&match.dst_ip, frame + addresses_at + kSize, kSize);
            std::memcpy(&match.l4_port, frame + addresses_at + 2 * kSize, sizeof(match.l4_port));
        };
        if (kind_.framing == Framing::kIp6) {
            flags |= DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_ORIGIN | DOCA_FLOW_CT_ENTRY_FLAGS_IPV6_REPLY;
            read(origin.ipv6, 20, 22);
        } else {
            read(origin.ipv4, 23, 26);
        }
        if (!kind_.translates) return add(flags, origin, nullptr, nullptr, nullptr, 0);

        // As in Open vSwitch, the port stays, after a check that no connection has the same reply.
        const doca_flow_ct_match4& own = origin.ipv4;
        doca_flow_ct_match reply{};
        reply.ipv4 = {{own.l4_port.dst_port, own.l4_port.src_port}, own.dst_ip, htonl(kNatAddress), 0, own.next_proto};
        doca_flow_ct_actions out{};
        out.resource_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
        out.data = {};
        out.data.ip4 = {htonl(kNatAddress), own.src_ip};
        out.data.l4_port = {own.l4_port.src_port, own.l4_port.src_port};
        doca_flow_ct_actions back = out;
        back.data.action_idx = 1;
        add(flags | DOCA_FLOW_CT_ENTRY_FLAGS_DUP_FILTER_REPLY, origin, &reply, &out, &back, 86400);
    }

    void add(uint32_t flags, const doca_flow_ct_match& origin, const doca_flow_ct_match* reply,
             const doca_flow_ct_actions* out, const doca_flow_ct_actions* back, uint32_t timeout) {
        doca_flow_pipe_entry* entry = nullptr;
        ok(doca_flow_ct_entry_prepare(kQueue, pipe_, flags, &origin, 0, reply, 0, &entry, nullptr));
        ok(doca_flow_ct_add_entry(kQueue, pipe_, flags, &origin, reply, out, back, 0, 0, timeout, nullptr, entry));
    }

    TrackingCase kind_;
    Forwarder forwarder_;
    doca_flow_pipe* pipe_ = nullptr;
    std::array<std::array<uint8_t, 128>, kBurst> frames_{};
    std::array<softdpu_flow_packet, kBurst> missed_{};
    size_t missed_count_ = 0;
};

#ifdef SOFTDPU_HAS_CONNTRACK
class PeerTracker {
public:
    PeerTracker(const TrackingCase& kind, size_t connections)
        : tracker_(peer_tracker_create(static_cast<uint32_t>(connections), kind.framing == Framing::kIp6,
                                       kind.translates ? htonl(kNatAddress) : 0),
                   peer_tracker_destroy) {}

    void open_all(const Traffic& requests) {
        run_all(requests, true);
        if (peer_tracker_connections(tracker_.get()) != requests.packets().size())
            throw std::runtime_error("Open vSwitch lacks a connection");
    }
    Contender forwarding(const Traffic& traffic) {
        run_all(traffic, false);  // A connection is established by its first reply.
        return [this, cursor = Cursor(traffic.packets())](size_t bursts) mutable {
            size_t established = 0;
            for (size_t i = 0; i < bursts; ++i)
                established += peer_tracker_run(tracker_.get(), cursor.next(), kBurst, false);
            if (established != bursts * kBurst) {
                throw std::runtime_error(fmt::format(
                    "{} of {} packets missed in Open vSwitch, which has {} connections", bursts * kBurst - established,
                    bursts * kBurst, peer_tracker_connections(tracker_.get())));
            }
        };
    }

private:
    void run_all(const Traffic& traffic, bool commits) {
        for (size_t first = 0; first < traffic.packets().size(); first += kBurst)
            peer_tracker_run(tracker_.get(), &traffic.packets()[first], kBurst, commits);
    }

    std::unique_ptr<peer_tracker, void (*)(peer_tracker*)> tracker_;
};
#endif

/// Makes the tracker anew, and notes what it takes to open the connections.
template <class Tracker>
void reload(std::unique_ptr<Tracker>& tracker, Cost& cost, const TrackingCase& kind, const Traffic& requests) {
    tracker.reset();
    tracker = std::make_unique<Tracker>(kind, requests.packets().size());
    cost.note_loading(requests.packets().size(), resident_bytes, [&] { tracker->open_all(requests); });
}

void compare_case(const TrackingCase& kind, size_t connections) {
    const Traffic requests(requests_of(connections), kind.framing);
    const Traffic both_ways(with_replies(requests_of(connections), kind.translates), kind.framing);
    std::unique_ptr<TrackingProgram> program;
    Cost ours;
    // Open vSwitch takes half a minute to load and free ten million.
    const int loads = connections <= 2'000'000 ? 3 : 1;
#ifdef SOFTDPU_HAS_CONNTRACK
    std::unique_ptr<PeerTracker> peer;
    Cost theirs;
    for (int round = 0; round < loads; ++round) {
        reload(program, ours, kind, requests);
        reload(peer, theirs, kind, requests);
    }
    const auto seconds =
        race({program->forwarding(both_ways), peer->forwarding(both_ways)}, 15, 0.05, thread_seconds_now);
    ours.lookup_seconds = seconds[0] / kBurst;
    theirs.lookup_seconds = seconds[1] / kBurst;
    ours.print(kind.name, connections);
    theirs.print("OVS", connections);
    ours.print_ratio(theirs);
#else
    for (int round = 0; round < loads; ++round) reload(program, ours, kind, requests);
    ours.lookup_seconds = race({program->forwarding(both_ways)}, 15, 0.05, thread_seconds_now)[0] / kBurst;
    ours.print(kind.name, connections);
    fmt::print("  this build lacks Open vSwitch's library\n");
#endif
    if (kind.translates) fmt::print("  a pass of aging takes {:.1f} ms\n", 1e3 * program->time_aging());
    std::fflush(stdout);
}

}  // namespace

void compare_tracking(size_t connections) {
    for (const TrackingCase& kind : {TrackingCase{"CT", Framing::kIp4, false},
                                     {"CT NAT aging", Framing::kIp4, true},
                                     {"CT IPv6", Framing::kIp6, false}})
        compare_case(kind, connections);
}

}  // namespace softdpu::bench
