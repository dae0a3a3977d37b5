// SPDX-License-Identifier: Apache-2.0
// The datapath, which runs bursts of packets through the pipes. Packets that go the same way stay together as a batch,
// so that most decisions, and all shared counters, cost once for a batch.
#pragma once

#include <fmt/format.h>

#include "libs/flow/engine/port.hpp"
#include "libs/flow/engine/trace.hpp"

namespace softdpu::flow {

inline constexpr uint32_t kMaxHops = 64;
/// The deepest nesting of flooding pipes.
inline constexpr size_t kMaxFloods = 3;
/// The most clones of one packet, over all flooding pipes.
inline constexpr uint32_t kMaxClones = 4096;

/// The packets that one thread has in the pipes. A flooding pipe sends its clones one by one through `clones_`.
class Burst {
public:
    explicit Burst(size_t clone_depth = kMaxFloods);

    /// Takes at most kBurst frames from the wire, or with `from_program` into the egress domain. The caller is in an
    /// RCU read-side section.
    void run(Port& port, bool from_program, std::span<const netdev::Frame> frames);

private:
    using Batch = std::span<Packet* const>;

    /// A packet, and where it leaves.
    struct alignas(kCacheLine) Slot : Packet {
        /// Null unless it has an exit.
        Port* port = nullptr;
        uint32_t hash = 0;
        uint16_t queue = 0;
        Exit exit = Exit::kWire;
    };

    /// Where a batch is.
    struct Place {
        Port* port;
        Domain domain;
        /// Whether a packet for the port's own address comes back in.
        bool may_loop_back;
        uint8_t hops;
    };

    struct Flood {
        Pipe* pipe;
        const HashTable* table;
        Place place;
    };

    template <class... Args>
    void trace(Batch batch, fmt::format_string<Args...> format, Args&&... args) {
        if (tracer_ != nullptr) [[unlikely]]
            append_trace(batch, fmt::format(format, std::forward<Args>(args)...));
    }
    void append_trace(Batch batch, const std::string& text);
    std::string& trace_of(const Packet& packet) { return traces_[static_cast<const Slot*>(&packet) - slots_]; }
    /// How many frames the packets are on a wire.
    uint64_t frames_in(Batch batch) const;

    [[gnu::noinline]] bool parse_unusual(Packet* packet, Port& port, bool from_program);
    /// Parses the packets again whose headers an action has moved. One that leaves at once is spared that.
    void refresh(Batch batch) const;
    /// Parses those packets again that were parsed by another graph.
    void use_graph(Batch batch, const ParseGraph* graph);
    /// Outside the expert mode, a packet's metadata may name the representor that it is for.
    void send_into_switch(Batch batch, Place place);
    void enter_domain(Batch batch, Place place);
    void forward(Batch batch, const Forward& forward, Place place);
    void send_to_wire(Batch batch, Place place);
    void drop(Batch batch, Port& port, netdev::Drop cause, std::string_view where, const char* reason);
    void run_pipe(Batch batch, Pipe& pipe, Place place);
    void miss(Batch batch, Pipe& pipe, Place place);
    void hit(Batch batch, Entry* const* entries, Pipe& pipe, const Table& table, Place place);
    /// Runs the entries' actions, and returns how many packets are left. `forwards` gets theirs.
    size_t act(Batch batch, Entry* const* entries, Pipe& pipe, const Table& table, Place place, Packet** left,
               const Forward** forwards);
    /// For a packet whose actions have stopped short.
    void reject(Packet* packet, EditResult result, ActionSpec::Kind action, Pipe& pipe, Place place);
    void flood(Packet* packet, Flood where);
    void deliver();
    /// Sends those of these slots that have an exit, each exit's together.
    void send_out(size_t begin, size_t end);

    Slot slots_[kBurst];
    netdev::Frame leaving_[kBurst];
    size_t count_ = 0;
    bool has_offloads_ = false;
    bool has_unparsed_ = false;
    bool has_custom_graph_ = false;
    Port* source_ = nullptr;
    Tracer* tracer_ = nullptr;
    std::unique_ptr<uint8_t[]> buffers_;
    std::unique_ptr<Burst> clones_;
    uint32_t* clones_left_ = nullptr;  ///< For a burst of clones: how many more the original may have.
    /// A bit for each slot that has reached a flooding pipe.
    uint32_t waiting_floods_ = 0;
    static_assert(kBurst <= 32);
    Flood floods_[kBurst]{};
    std::string traces_[kBurst];
};

}  // namespace softdpu::flow
