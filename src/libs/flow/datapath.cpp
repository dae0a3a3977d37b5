// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/datapath.hpp"

#include <fmt/format.h>

#include "libs/flow/forward.hpp"
#include "libs/flow/library.hpp"
#include "runtime/base/per_thread.hpp"

namespace softdpu::flow {

std::atomic<Tracer*> current_tracer{nullptr};

namespace {

void bump(std::atomic<uint64_t>& counter, uint64_t amount = 1) { counter.fetch_add(amount, std::memory_order_relaxed); }

/// Formats a packet's length, addresses, ports and tunnel ids for a trace.
std::string summary_of(const Packet& packet) {
    std::string text = fmt::format("{} bytes", packet.length);
    for (const Field& field : all_fields()) {
        const HeaderId header = field.slice.header;
        const bool names_flow = field.print == Field::Print::kIp || field.name.ends_with("_port") ||
                                field.name.ends_with("vni") || field.name.ends_with("tci") ||
                                field.name.ends_with("teid") || field.name.ends_with("next_proto") ||
                                field.name.ends_with("ttl") || field.name.ends_with("hop_limit");
        const bool is_alias = header == kPorts || header == in_layer(kPorts, 1) || field.subtypes != UINT32_MAX;
        const bool is_shown = names_flow ? !is_alias : packet.layers[0].end == 0 && header <= kEthType;
        if (header < kMeta && packet.has(header) && is_shown)
            text += fmt::format(" {}={}", field.name, field.text(packet.read(field.slice)));
    }
    return text;
}

/// A packet, and its state on the way through the pipes.
struct PacketContext : Packet {
    static constexpr uint8_t kNoExit = Port::kExits;

    Port* port = nullptr;
    /// The next pipe, or null once the packet is dropped or has an exit.
    Pipe* pipe = nullptr;
    uint32_t argument = 0;
    uint32_t hash = 0;
    uint16_t queue = 0;
    uint8_t hops = 0;
    uint8_t exit = kNoExit;
    bool egress = false;
    bool from_program = false;
};

/// A batch of packets that pass the pipes together. A flooding pipe sends its clones one by one through `clones_`.
class Burst {
public:
    explicit Burst(size_t clone_depth = kMaxFloods)
        : buffers_(std::make_unique_for_overwrite<uint8_t[]>(kBurst * kBufferSize)) {
        for (size_t i = 0; i < kBurst; ++i) packets_[i].buffer = &buffers_[i * kBufferSize];
        if (clone_depth > 0) clones_ = std::make_unique<Burst>(clone_depth - 1);
    }

    template <class Frame>
    void run(Port& port, bool from_program, std::span<const Frame> packets) {
        tracer_ = current_tracer;
        count_ = packets.size();
        for (const Frame& packet : packets) __builtin_prefetch(packet.data);
        bump(from_program ? port.counters.transmitted : port.counters.received, count_);
        for (size_t i = 0; i < count_; ++i) receive(packets_[i], port, from_program, packets[i]);
        process();
    }

private:
    /// Avoids a multiple of a large power of two, which would map all frames to a few cache sets.
    static constexpr size_t kBufferSize = kHeadroom + kMaxFrame + 64;

    template <class... Args>
    void trace(const PacketContext& packet, fmt::format_string<Args...> format, Args&&... args) {
        if (tracer_ != nullptr) [[unlikely]]
            traces_[&packet - packets_] += fmt::format(format, std::forward<Args>(args)...);
    }

    void receive(PacketContext& packet, Port& port, bool from_program, const auto& given) {
        packet.data = given.data;
        packet.length = given.length;
        packet.in_buffer = false;
        packet.hops = 0;
        packet.port = &port;
        packet.from_program = from_program;
        packet.exit = PacketContext::kNoExit;
        trace(packet, "port {} {} ", port.id, from_program ? "transmits" : "receives");
        if (given.length < kEthLength || given.length > kMaxFrame || given.data == nullptr) [[unlikely]] {
            trace(packet, "{} bytes\n", given.length);
            port.nic.drops.count(netdev::Drop::kBadSize, 1);
            return drop(packet, port.counters.bad_size, "bad size");
        }
        std::memset(packet.metadata, 0, sizeof(packet.metadata));
        store32(packet.metadata_bytes(kMeta), given.meta);
        store16(packet.metadata_bytes(kParsed) + kPortId, port.id);
        const bool valid = packet.parse();
        if (!valid) bump(port.counters.malformed);
        if (tracer_ != nullptr) [[unlikely]]
            trace(packet, "{}{}\n", summary_of(packet), valid ? "" : " (malformed)");
        enter_domain(packet, port, from_program);
    }

    void enter_domain(PacketContext& packet, Port& port, bool egress) {
        packet.port = &port;
        packet.egress = egress;
        packet.argument = 0;
        packet.pipe = port.root(egress);
        if (packet.pipe != nullptr) return;
        trace(packet, "  no root pipe\n");
        apply_forward(packet, {});
    }

    void drop(PacketContext& packet, std::atomic<uint64_t>& counter, const char* reason) {
        bump(counter);
        packet.pipe = nullptr;
        trace(packet, "  dropped: {}\n", reason);
    }

    void output(PacketContext& packet, softdpu_flow_exit exit) {
        packet.pipe = nullptr;
        packet.exit = exit;
    }

    void output_to_wire(PacketContext& packet) {
        // As on a card, what the program sends to the port's own address comes back in.
        const auto& own = packet.port->mac_address;
        if (!packet.from_program || std::memcmp(packet.data, own.data(), own.size()) != 0)
            return output(packet, SOFTDPU_FLOW_EXIT_WIRE);
        packet.from_program = false;
        trace(packet, "  back into port {}, whose address it has\n", packet.port->id);
        enter_domain(packet, *packet.port, false);
    }

    /// Inlines the commonest case: a forward to a port that has no egress pipes.
    [[gnu::always_inline]] void apply_forward(PacketContext& packet, const Forward& forward) {
        if (forward.kind != Forward::Kind::kPort || packet.from_program || forward.port().root(true) != nullptr)
            return apply_forward_slow(packet, forward);
        packet.port = &forward.port();
        output(packet, SOFTDPU_FLOW_EXIT_WIRE);
    }

    void apply_forward_slow(PacketContext& packet, const Forward& forward) {
        switch (forward.kind) {
            case Forward::Kind::kPipe:
                packet.pipe = &forward.pipe();
                packet.argument = forward.argument;
                return;
            case Forward::Kind::kPort:
                packet.port = &forward.port();
                if (!packet.egress && packet.port->root(true) != nullptr)
                    return enter_domain(packet, forward.port(), true);
                return output_to_wire(packet);
            case Forward::Kind::kRss: {
                const Rss& rss = forward.rss();
                packet.hash = rss.hash(packet);
                packet.queue = rss.queue_for(packet.hash);
                return output(packet, SOFTDPU_FLOW_EXIT_QUEUES);
            }
            case Forward::Kind::kKernel:
                return output(packet, SOFTDPU_FLOW_EXIT_KERNEL);
            case Forward::Kind::kDrop:
                return drop(packet, packet.port->counters.dropped, "by a rule");
            case Forward::Kind::kDefault:
                if (packet.egress) return output_to_wire(packet);
                packet.port->default_misses.add(packet.length);
                return apply_forward(packet, packet.port->default_miss());
        }
    }

    void miss(PacketContext& packet, Pipe& pipe) {
        pipe.misses.add(packet.length);
        const Forward& forward = pipe.miss().forward;
        if (tracer_ != nullptr) [[unlikely]]
            trace(packet, "  {}: miss -> {}\n", pipe.title(), describe_forward(forward));
        apply_forward(packet, forward);
    }

    [[gnu::always_inline]] void hit(PacketContext& packet, FlowEntry& entry) {
        entry.hits.add(packet.length);
        if (entry.aging_seconds.load(std::memory_order_relaxed) != 0)
            entry.used_at.store(aging_clock(), std::memory_order_relaxed);
        const ActionList& action_list = *entry.action_list.load();
        if (action_list.actions.empty() && tracer_ == nullptr) return apply_forward(packet, action_list.forward);
        execute_actions(packet, entry, action_list);
    }

    void execute_actions(PacketContext& packet, FlowEntry& entry, const ActionList& action_list) {
        const uint32_t counted = packet.length;
        if (tracer_ != nullptr) [[unlikely]] {
            trace(packet, "  {}: entry {} [{}]", entry.pipe.title(), entry.number, entry.pipe.describe_match(&entry));
            for (const Action& action : action_list.actions) trace(packet, "; {}", action.describe());
            trace(packet, " -> {}\n", describe_forward(action_list.forward));
        }
        for (const Action& action : action_list.actions) {
            if (action.kind == Action::Kind::kRecount) bump(entry.hits.bytes, uint64_t{packet.length} - counted);
            const EditResult outcome = action.apply(packet);
            if (outcome == EditResult::kTooBig)
                return drop(packet, packet.port->counters.bad_size, "an action made it too big");
            if (outcome == EditResult::kMissingHeader)
                return drop(packet, packet.port->counters.dropped, "it lacks the headers that an action needs");
        }
        apply_forward(packet, action_list.forward);
    }

    void flood(PacketContext& packet, Pipe& pipe) {
        if (clones_ == nullptr) return drop(packet, packet.port->counters.looped, "too many flooding pipes");
        uint32_t own_budget = kMaxClones;
        uint32_t& budget = clones_left_ != nullptr ? *clones_left_ : own_budget;
        clones_->clones_left_ = &budget;
        bool any = false;
        for (size_t i = 0; i < pipe.capacity(); ++i) {
            FlowEntry* entry = pipe.at(i);
            if (entry == nullptr) continue;
            if (budget == 0) return drop(packet, packet.port->counters.looped, "too many copies");
            --budget;
            any = true;
            PacketContext& clone = clones_->packets_[0];
            uint8_t* buffer = clone.buffer;
            clone = packet;
            clone.buffer = buffer;
            clone.in_buffer = false;
            clones_->count_ = 1;
            clones_->tracer_ = tracer_;
            if (tracer_ != nullptr) clones_->traces_[0] = traces_[&packet - packets_];
            clones_->hit(clone, *entry);
            clones_->process();
        }
        if (!any) return miss(packet, pipe);
        packet.pipe = nullptr;
        traces_[&packet - packets_].clear();
    }

    void run_pipe(Pipe& pipe, std::span<Packet* const> group) {
        FlowEntry* found[kBurst];
        bump(pipe.arrivals, group.size());
        const bool indexed = pipe.is_indexed();
        if (!indexed) pipe.search(group, found);
        for (size_t i = 0; i < group.size(); ++i) {
            auto& packet = static_cast<PacketContext&>(*group[i]);
            packet.port = &pipe.port();
            packet.egress = pipe.egress();
            if (indexed && pipe.type() == DOCA_FLOW_PIPE_HASH &&
                pipe.algorithm_for(packet.argument) == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING) {
                flood(packet, pipe);
            } else if (FlowEntry* entry = indexed ? pipe.pick(packet, packet.argument) : found[i]) {
                hit(packet, *entry);
            } else {
                miss(packet, pipe);
            }
            if (packet.pipe != nullptr && ++packet.hops >= kMaxHops)
                drop(packet, packet.port->counters.looped, "a forwarding loop");
        }
    }

    void process() {
        for (size_t first = 0; first < count_;) {
            Pipe* pipe = packets_[first].pipe;
            if (pipe == nullptr) {
                ++first;
                continue;
            }
            Packet* group[kBurst];
            size_t size = 0;
            for (size_t i = first; i < count_; ++i) {
                if (packets_[i].pipe == pipe) group[size++] = &packets_[i];
            }
            run_pipe(*pipe, {group, size});
        }
        if (tracer_ != nullptr) [[unlikely]]
            emit_traces();
        for (size_t first = 0; first < count_; ++first) {
            if (packets_[first].exit != PacketContext::kNoExit) deliver(first);
        }
    }

    /// Passes to the sink all packets from `first` on that have the same port and exit as `first`.
    void deliver(size_t first) {
        Port& port = *packets_[first].port;
        const uint8_t exit = packets_[first].exit;
        softdpu_flow_packet packets[kBurst];
        size_t size = 0;
        for (PacketContext& packet : std::span(packets_ + first, count_ - first)) {
            if (packet.exit != exit || packet.port != &port) continue;
            packet.exit = PacketContext::kNoExit;
            packets[size++] = {packet.data, packet.length, load32(packet.bytes(kMeta)), packet.hash, packet.queue};
        }
        const Port::Sink* sink = port.sinks[exit].get();
        netdev::Frame frames[kBurst];
        for (size_t i = 0; sink == nullptr && i < size; ++i)
            frames[i] = {packets[i].data, packets[i].length, packets[i].meta, packets[i].hash, packets[i].queue};
        const size_t taken = sink != nullptr ? std::min(sink->take(sink->cookie, packets, size), size)
                                             : port.nic.output(static_cast<netdev::Exit>(exit), {frames, size});
        if (taken > 0) bump(port.counters.sent[exit], taken);
        if (taken < size) bump(port.counters.lost[exit], size - taken);
    }

    void emit_traces() {
        for (size_t i = 0; i < count_; ++i) {
            const PacketContext& packet = packets_[i];
            if (packet.exit != PacketContext::kNoExit) {
                const std::string exits[] = {"the wire", fmt::format("queue {}", packet.queue), "the kernel"};
                trace(packet, "  to {} of port {}: {}\n", exits[packet.exit], packet.port->id, summary_of(packet));
            }
            if (!traces_[i].empty()) tracer_->record(std::exchange(traces_[i], {}));
        }
    }

    PacketContext packets_[kBurst];
    size_t count_ = 0;
    Tracer* tracer_ = nullptr;
    std::unique_ptr<uint8_t[]> buffers_;
    std::unique_ptr<Burst> clones_;
    uint32_t* clones_left_ = nullptr;  ///< For a burst of clones: how many more the original may have.
    std::string traces_[kBurst];
};

}  // namespace

void Port::receive(std::span<const netdev::Frame> frames) { PerThread<Burst>::get().run(*this, false, frames); }

void Port::transmit(std::span<const netdev::Frame> frames) { PerThread<Burst>::get().run(*this, true, frames); }

netdev::Steering::RuleState Port::rule_state() const {
    return {FlowLibrary::get().rule_changes(), root(false) != nullptr};
}

Status run_packets(Port& port, bool from_program, std::span<const softdpu_flow_packet> packets) {
    SOFTDPU_TRY(FlowLibrary::check_caller());
    Burst& burst = PerThread<Burst>::get();
    for (size_t at = 0; at < packets.size(); at += kBurst) {
        const RcuReadGuard guard;
        burst.run(port, from_program, packets.subspan(at, std::min(kBurst, packets.size() - at)));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
