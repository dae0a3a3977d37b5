// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/datapath.hpp"

#include <fmt/format.h>

#include "libs/flow/forward.hpp"

namespace softdpu::flow {

std::atomic<Tracer*> current_tracer{nullptr};

namespace {

void bump(std::atomic<uint64_t>& counter, uint64_t amount = 1) { counter.fetch_add(amount, std::memory_order_relaxed); }

/// The addresses, ports and tunnel ids.
std::string summary_of(const Packet& packet) {
    std::string text = fmt::format("{} bytes", packet.length);
    for (const Field& field : all_fields()) {
        const Header header = field.slice.header;
        const bool names_flow = field.print == Field::Print::kIp || field.name.ends_with("_port") ||
                                field.name.ends_with("vni") || field.name.ends_with("tci") ||
                                field.name.ends_with("teid") || field.name.ends_with("next_proto") ||
                                field.name.ends_with("ttl") || field.name.ends_with("hop_limit");
        const bool is_alias = header == kPorts || header == in_layer(kPorts, 1) || field.flavours != UINT32_MAX;
        const bool is_shown = names_flow ? !is_alias : packet.layers[0].end == 0 && header <= kEthType;
        if (header < kMeta && packet.has(header) && is_shown)
            text += fmt::format(" {}={}", field.name, field.text(packet.read(field.slice)));
    }
    return text;
}

struct Traveller : Packet {
    static constexpr uint8_t kNoExit = Port::kExits;

    Port* port = nullptr;
    /// The next to visit, or null once the packet has its fate.
    Pipe* pipe = nullptr;
    uint32_t argument = 0;
    uint32_t hash = 0;
    uint16_t queue = 0;
    uint8_t hops = 0;
    uint8_t exit = kNoExit;
    bool egress = false;
    bool from_program = false;
};

/// The packets that go through the pipes together. A flooding pipe's copies go one at a time in the burst behind.
class Burst {
public:
    explicit Burst(size_t behind) : buffers_(std::make_unique_for_overwrite<uint8_t[]>(kBurst * kBufferSize)) {
        for (size_t i = 0; i < kBurst; ++i) travellers_[i].buffer = &buffers_[i * kBufferSize];
        if (behind > 0) behind_ = std::make_unique<Burst>(behind - 1);
    }

    void run(Port& port, bool from_program, std::span<const softdpu_flow_packet> packets) {
        tracer_ = current_tracer;
        count_ = packets.size();
        for (const softdpu_flow_packet& packet : packets) __builtin_prefetch(packet.data);
        bump(from_program ? port.counters.transmitted : port.counters.received, count_);
        for (size_t i = 0; i < count_; ++i) admit(travellers_[i], port, from_program, packets[i]);
        finish();
    }

private:
    /// Not a multiple of a large power of two, or all frames would share a few sets of the cache.
    static constexpr size_t kBufferSize = kHeadroom + kMaxFrame + 64;

    template <class... Args>
    void tell(const Traveller& packet, fmt::format_string<Args...> format, Args&&... args) {
        if (tracer_ != nullptr) [[unlikely]]
            stories_[&packet - travellers_] += fmt::format(format, std::forward<Args>(args)...);
    }

    void admit(Traveller& packet, Port& port, bool from_program, const softdpu_flow_packet& given) {
        packet.data = given.data;
        packet.length = given.length;
        packet.in_buffer = false;
        packet.hops = 0;
        packet.port = &port;
        packet.from_program = from_program;
        packet.exit = Traveller::kNoExit;
        tell(packet, "port {} {} ", port.id, from_program ? "transmits" : "receives");
        if (given.length < kEthLength || given.length > kMaxFrame || given.data == nullptr) [[unlikely]] {
            tell(packet, "{} bytes\n", given.length);
            return drop(packet, port.counters.bad_size, "bad size");
        }
        std::memset(packet.beside, 0, sizeof(packet.beside));
        store32(packet.beside_bytes(kMeta), given.meta);
        store16(packet.beside_bytes(kParsed) + kPortId, port.id);
        const bool sound = packet.parse();
        if (!sound) bump(port.counters.malformed);
        if (tracer_ != nullptr) [[unlikely]]
            tell(packet, "{}{}\n", summary_of(packet), sound ? "" : " (malformed)");
        enter(packet, port, from_program);
    }

    void enter(Traveller& packet, Port& port, bool egress) {
        packet.port = &port;
        packet.egress = egress;
        packet.argument = 0;
        packet.pipe = port.root(egress);
        if (packet.pipe != nullptr) return;
        tell(packet, "  no root pipe\n");
        follow(packet, {});
    }

    void drop(Traveller& packet, std::atomic<uint64_t>& counter, const char* reason) {
        bump(counter);
        packet.pipe = nullptr;
        tell(packet, "  dropped: {}\n", reason);
    }

    void leave(Traveller& packet, softdpu_flow_exit exit) {
        packet.pipe = nullptr;
        packet.exit = exit;
    }

    void leave_by_wire(Traveller& packet) {
        // As on a card, what the program sends to the port's own address comes back in.
        const auto& own = packet.port->mac_address;
        if (!packet.from_program || std::memcmp(packet.data, own.data(), own.size()) != 0)
            return leave(packet, SOFTDPU_FLOW_EXIT_WIRE);
        packet.from_program = false;
        tell(packet, "  back into port {}, whose address it has\n", packet.port->id);
        enter(packet, *packet.port, false);
    }

    /// The commonest fate, without a call.
    [[gnu::always_inline]] void follow(Traveller& packet, const Fate& fate) {
        if (fate.kind != Fate::Kind::kPort || packet.from_program || fate.port().root(true) != nullptr)
            return follow_any(packet, fate);
        packet.port = &fate.port();
        leave(packet, SOFTDPU_FLOW_EXIT_WIRE);
    }

    void follow_any(Traveller& packet, const Fate& fate) {
        switch (fate.kind) {
            case Fate::Kind::kPipe:
                packet.pipe = &fate.pipe();
                packet.argument = fate.argument;
                return;
            case Fate::Kind::kPort:
                packet.port = &fate.port();
                if (!packet.egress && packet.port->root(true) != nullptr) return enter(packet, fate.port(), true);
                return leave_by_wire(packet);
            case Fate::Kind::kQueues: {
                const Rss& rss = fate.rss();
                packet.hash = rss.hash(packet);
                packet.queue = rss.queue_for(packet.hash);
                return leave(packet, SOFTDPU_FLOW_EXIT_QUEUES);
            }
            case Fate::Kind::kKernel:
                return leave(packet, SOFTDPU_FLOW_EXIT_KERNEL);
            case Fate::Kind::kDrop:
                return drop(packet, packet.port->counters.dropped, "by a rule");
            case Fate::Kind::kDefault:
                if (packet.egress) return leave_by_wire(packet);
                packet.port->default_misses.add(packet.length);
                return follow(packet, packet.port->default_miss());
        }
    }

    void miss(Traveller& packet, Pipe& pipe) {
        pipe.misses.add(packet.length);
        const Fate& fate = pipe.miss().fate;
        if (tracer_ != nullptr) [[unlikely]]
            tell(packet, "  {}: miss -> {}\n", pipe.title(), describe_fate(fate));
        follow(packet, fate);
    }

    [[gnu::always_inline]] void hit(Traveller& packet, Entry& entry) {
        entry.hits.add(packet.length);
        if (entry.aging_seconds.load(std::memory_order_relaxed) != 0)
            entry.used_at.store(aging_clock(), std::memory_order_relaxed);
        const Program& program = *entry.program.load();
        if (program.actions.empty() && tracer_ == nullptr) return follow(packet, program.fate);
        perform(packet, entry, program);
    }

    void perform(Traveller& packet, Entry& entry, const Program& program) {
        const uint32_t counted = packet.length;
        if (tracer_ != nullptr) [[unlikely]] {
            tell(packet, "  {}: entry {} [{}]", entry.pipe.title(), entry.number, entry.pipe.describe_match(&entry));
            for (const Action& action : program.actions) tell(packet, "; {}", action.describe());
            tell(packet, " -> {}\n", describe_fate(program.fate));
        }
        for (const Action& action : program.actions) {
            if (action.kind == Action::Kind::kRecount) bump(entry.hits.bytes, uint64_t{packet.length} - counted);
            const Edit outcome = action.apply(packet);
            if (outcome == Edit::kTooBig)
                return drop(packet, packet.port->counters.bad_size, "an action made it too big");
            if (outcome == Edit::kUnfit)
                return drop(packet, packet.port->counters.dropped, "it lacks the headers that an action needs");
        }
        follow(packet, program.fate);
    }

    void flood(Traveller& packet, Pipe& pipe) {
        if (behind_ == nullptr) return drop(packet, packet.port->counters.looped, "too many flooding pipes");
        uint32_t own_budget = kMaxCopies;
        uint32_t& budget = copies_left_ != nullptr ? *copies_left_ : own_budget;
        behind_->copies_left_ = &budget;
        bool any = false;
        for (size_t i = 0; i < pipe.capacity(); ++i) {
            Entry* entry = pipe.at(i);
            if (entry == nullptr) continue;
            if (budget == 0) return drop(packet, packet.port->counters.looped, "too many copies");
            --budget;
            any = true;
            Traveller& copy = behind_->travellers_[0];
            uint8_t* buffer = copy.buffer;
            copy = packet;
            copy.buffer = buffer;
            copy.in_buffer = false;
            behind_->count_ = 1;
            behind_->tracer_ = tracer_;
            if (tracer_ != nullptr) behind_->stories_[0] = stories_[&packet - travellers_];
            behind_->hit(copy, *entry);
            behind_->finish();
        }
        if (!any) return miss(packet, pipe);
        packet.pipe = nullptr;
        stories_[&packet - travellers_].clear();
    }

    void visit(Pipe& pipe, std::span<Packet* const> group) {
        Entry* found[kBurst];
        bump(pipe.arrivals, group.size());
        const bool indexed = pipe.is_indexed();
        if (!indexed) pipe.search(group, found);
        for (size_t i = 0; i < group.size(); ++i) {
            auto& packet = static_cast<Traveller&>(*group[i]);
            packet.port = &pipe.port();
            packet.egress = pipe.egress();
            if (indexed && pipe.type() == DOCA_FLOW_PIPE_HASH &&
                pipe.algorithm_for(packet.argument) == DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_FLOODING) {
                flood(packet, pipe);
            } else if (Entry* entry = indexed ? pipe.pick(packet, packet.argument) : found[i]) {
                hit(packet, *entry);
            } else {
                miss(packet, pipe);
            }
            if (packet.pipe != nullptr && ++packet.hops >= kMaxHops)
                drop(packet, packet.port->counters.looped, "a forwarding loop");
        }
    }

    void finish() {
        for (size_t first = 0; first < count_;) {
            Pipe* pipe = travellers_[first].pipe;
            if (pipe == nullptr) {
                ++first;
                continue;
            }
            Packet* group[kBurst];
            size_t size = 0;
            for (size_t i = first; i < count_; ++i) {
                if (travellers_[i].pipe == pipe) group[size++] = &travellers_[i];
            }
            visit(*pipe, {group, size});
        }
        if (tracer_ != nullptr) [[unlikely]]
            end_stories();
        for (size_t first = 0; first < count_; ++first) {
            if (travellers_[first].exit != Traveller::kNoExit) deliver(first);
        }
    }

    /// Gives a sink the packets from `first` on that leave as that one does.
    void deliver(size_t first) {
        Port& port = *travellers_[first].port;
        const uint8_t exit = travellers_[first].exit;
        softdpu_flow_packet packets[kBurst];
        size_t size = 0;
        for (Traveller& packet : std::span(travellers_ + first, count_ - first)) {
            if (packet.exit != exit || packet.port != &port) continue;
            packet.exit = Traveller::kNoExit;
            packets[size++] = {packet.data, packet.length, load32(packet.bytes(kMeta)), packet.hash, packet.queue};
        }
        const Port::Sink* sink = port.sinks[exit].get();
        const size_t taken = sink != nullptr ? std::min(sink->take(sink->cookie, packets, size), size) : 0;
        if (taken > 0) bump(port.counters.sent[exit], taken);
        if (taken < size) bump(port.counters.lost[exit], size - taken);
    }

    void end_stories() {
        for (size_t i = 0; i < count_; ++i) {
            const Traveller& packet = travellers_[i];
            if (packet.exit != Traveller::kNoExit) {
                const std::string exits[] = {"the wire", fmt::format("queue {}", packet.queue), "the kernel"};
                tell(packet, "  to {} of port {}: {}{}\n", exits[packet.exit], packet.port->id, summary_of(packet),
                     packet.port->sinks[packet.exit].get() != nullptr ? "" : " (lost: nothing is attached)");
            }
            if (!stories_[i].empty()) tracer_->record(std::exchange(stories_[i], {}));
        }
    }

    Traveller travellers_[kBurst];
    size_t count_ = 0;
    Tracer* tracer_ = nullptr;
    std::unique_ptr<uint8_t[]> buffers_;
    std::unique_ptr<Burst> behind_;
    uint32_t* copies_left_ = nullptr;  ///< In a burst of copies, the budget of the packet that they came from.
    std::string stories_[kBurst];
};

}  // namespace

Status run_packets(Port& port, bool from_program, std::span<const softdpu_flow_packet> packets) {
    if (Reading::active()) return fail(DOCA_ERROR_IN_USE, "a sink must not call Flow");
    thread_local const auto kOwnBurst = std::make_unique<Burst>(kMaxFloods);
    for (size_t at = 0; at < packets.size(); at += kBurst) {
        const Reading reading;
        kOwnBurst->run(port, from_program, packets.subspan(at, std::min(kBurst, packets.size() - at)));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
