// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/datapath.hpp"

#include "runtime/base/per_thread.hpp"

namespace softdpu::flow {
namespace {

using netdev::Drop;

void bump(std::atomic<uint64_t>& counter, uint64_t amount) {
    if (amount > 0) counter.fetch_add(amount, std::memory_order_relaxed);
}

Count sum_of(std::span<Packet* const> batch) {
    Count sum;
    for (const Packet* packet : batch) sum += count_of(*packet);
    return sum;
}

}  // namespace

Burst::Burst(size_t clone_depth) {
    // Only the pages that frames touch take memory. An odd number of cache lines spreads the frames over the cache.
    const bool is_clone = clone_depth < kMaxFloods;
    const size_t size = kHeadroom + (is_clone ? kMaxFrame : netdev::kMaxUnsegmented + 1) + kCacheLine;
    const size_t count = is_clone ? 1 : kBurst;
    buffers_ = std::make_unique_for_overwrite<uint8_t[]>(count * size);
    for (size_t i = 0; i < count; ++i) slots_[i].buffer = &buffers_[i * size];
    if (clone_depth > 0) clones_ = std::make_unique<Burst>(clone_depth - 1);
}

void Burst::append_trace(Batch batch, const std::string& text) {
    for (const Packet* packet : batch) trace_of(*packet) += text;
}

uint64_t Burst::frames_in(Batch batch) const { return has_offloads_ ? sum_of(batch).packets : batch.size(); }

/// Returns whether the frame has a legal size.
bool Burst::parse_unusual(Packet* packet, Port& port, bool from_program) {
    const Batch own(&packet, 1);
    const uint32_t longest = packet->offload != nullptr ? netdev::kMaxUnsegmented : kMaxFrame;
    if (tracer_ != nullptr) trace(own, "{} {} ", describe(port), from_program ? "transmits" : "receives");
    if (packet->length < kEthLength || packet->length > longest || packet->data == nullptr) {
        packet->offload = nullptr;
        trace(own, "{} bytes\n", packet->length);
        drop(own, port, Drop::kBadSize, {}, "bad size");
        return false;
    }
    has_offloads_ |= packet->offload != nullptr;
    const bool is_valid = packet->parse();
    if (!is_valid) bump(port.counters.malformed, 1);
    if (tracer_ != nullptr) trace(own, "{}{}\n", summary_of(*packet), is_valid ? "" : " (malformed)");
    return true;
}

void Burst::run(Port& port, bool from_program, std::span<const netdev::Frame> frames) {
    for (const netdev::Frame& frame : frames) __builtin_prefetch(frame.data);
    tracer_ = current_tracer;
    count_ = frames.size();
    const Domain domain = from_program ? Domain::kEgress : Domain::kIngress;
    const Pipe* root = port.proxy().root(domain);
    const ParseGraph* graph = root != nullptr ? root->spec.parse_graph.get() : nullptr;
    has_custom_graph_ = graph != nullptr;
    has_offloads_ = has_unparsed_ = false;
    const uint32_t longest_plain = tracer_ == nullptr && graph == nullptr ? kMaxFrame : 0;
    const uint32_t port_word = htobe32(uint32_t{port.id} << 16);
    Packet* batch[kBurst];
    bool all_plain = true;
    for (size_t i = 0; i < frames.size(); ++i) {
        const netdev::Frame& frame = frames[i];
        Slot& packet = slots_[i];
        packet.port = nullptr;
        packet.hash = packet.queue = 0;
        std::memset(packet.metadata, 0, Packet::kMetadataOffsets[kParsed - kMeta]);
        store32(packet.metadata_bytes(kMeta), frame.meta);
        store_word(packet.metadata_bytes(kParsed) + kPortId, port_word);
        store_word(packet.metadata_bytes(kParsed) + kIpsecSyndrome, 0);
        packet.graph = graph;
        packet.room = frame.headroom;
        packet.offload = frame.offload;
        packet.data = frame.data;
        packet.length = frame.length;
        const bool is_plain = packet.length <= longest_plain && packet.offload == nullptr && packet.data != nullptr &&
                              packet.parse_plain<true>();
        batch[i] = &packet;
        if (is_plain) [[likely]]
            continue;
        // Its headers may reach into the next cache line, which the second pass should not wait for.
        if (frame.data != nullptr && frame.length > 64) __builtin_prefetch(frame.data + 64);
        packet.present = 0;
        all_plain = false;
    }
    size_t size = all_plain ? frames.size() : 0;
    for (size_t i = 0; !all_plain && i < frames.size(); ++i) {
        if (batch[i]->present != 0 || parse_unusual(batch[i], port, from_program)) batch[size++] = batch[i];
    }
    bump(from_program ? port.counters.transmitted : port.counters.received,
         frames.size() - size + frames_in({batch, size}));
    source_ = &port;
    const bool is_vnf = port.mode == Mode::kVnf;
    const Place start{&port.proxy(), domain, from_program && is_vnf, 0};
    if (from_program && !is_vnf) {
        if (size > 0) send_into_switch({batch, size}, start);
    } else if (size > 0) {
        enter_domain({batch, size}, start);
    }
    deliver();
}

void Burst::send_into_switch(Batch batch, Place place) {
    if (source_->is_representor()) return send_to_wire(batch, {source_, place.domain, false, 0});
    if (source_->mode == Mode::kExpertSwitch) return enter_domain(batch, place);
    Packet* rest[kBurst];
    size_t count = 0;
    for (Packet* packet : batch) {
        const uint32_t meta = load32(packet->metadata_bytes(kMeta));
        if (Port* to = source_->find_member(meta)) {
            send_to_wire({&packet, 1}, {to, place.domain, false, 0});
        } else {
            rest[count++] = packet;
        }
    }
    if (count > 0) enter_domain({rest, count}, place);
}

void Burst::refresh(Batch batch) const {
    if (!has_unparsed_) return;
    for (Packet* packet : batch) packet->refresh();
}

void Burst::use_graph(Batch batch, const ParseGraph* graph) {
    has_custom_graph_ = true;
    for (Packet* packet : batch) {
        if (std::exchange(packet->graph, graph) == graph) continue;
        packet->parse();
        if (tracer_ != nullptr && graph != nullptr)
            trace({&packet, 1}, "  with custom headers: {}\n", summary_of(*packet));
    }
}

void Burst::enter_domain(Batch batch, Place place) {
    if (Pipe* root = place.port->root(place.domain)) {
        if (root->spec.kind == PipeKind::kHash) {
            for (Packet* packet : batch) packet->argument = 0;
        }
        return run_pipe(batch, *root, place);
    }
    trace(batch, "  no root pipe\n");
    forward(batch, {}, place);
}

void Burst::drop(Batch batch, Port& port, Drop cause, std::string_view where, const char* reason) {
    const uint64_t frames = sum_of(batch).packets;
    port.nic.drops.count(cause, frames, where);
    if (cause == Drop::kBadSize || cause == Drop::kTooBig) bump(port.counters.bad_size, frames);
    if (cause == Drop::kLoop) bump(port.counters.looped, frames);
    trace(batch, "  dropped: {}\n", reason);
}

void Burst::send_to_wire(Batch batch, Place place) {
    Packet* returning[kBurst];
    size_t count = 0;
    const auto& own = place.port->mac_address;
    for (Packet* packet : batch) {
        // As on a card, what the program sends to the port's own address comes back in.
        if (place.may_loop_back && std::memcmp(packet->data, own.data(), own.size()) == 0) {
            returning[count++] = packet;
        } else {
            static_cast<Slot*>(packet)->port = place.port;
            static_cast<Slot*>(packet)->exit = Exit::kWire;
        }
    }
    if (count == 0) return;
    trace({returning, count}, "  back into port {}, whose address it has\n", place.port->id);
    enter_domain({returning, count}, {place.port, Domain::kIngress, false, place.hops});
}

void Burst::forward(Batch batch, const Forward& forward, Place place) {
    switch (forward.kind) {
        case Forward::Kind::kPipe:
            return run_pipe(batch, forward.as<Pipe>(), place);
        case Forward::Kind::kPort: {
            Port& to = forward.as<Port>();
            if (to.is_stopped()) return drop(batch, *place.port, Drop::kStaleForward, {}, "its port has stopped");
            place.port = &to;
            if (place.domain == Domain::kEgress || to.mode != Mode::kVnf || to.root(Domain::kEgress) == nullptr)
                return send_to_wire(batch, place);
            place.domain = Domain::kEgress;
            return enter_domain(batch, place);
        }
        case Forward::Kind::kRss: {
            const Rss& rss = forward.as<RssResource>().get();
            refresh(batch);
            for (Packet* packet : batch) {
                auto& slot = *static_cast<Slot*>(packet);
                slot.hash = rss.hash(slot);
                slot.queue = rss.queue_for(slot.hash);
                slot.port = place.port;
                slot.exit = Exit::kQueues;
            }
            return;
        }
        case Forward::Kind::kKernel:
            for (Packet* packet : batch) {
                static_cast<Slot*>(packet)->port = source_->is_representor() ? source_ : place.port;
                static_cast<Slot*>(packet)->exit = Exit::kKernel;
            }
            return;
        case Forward::Kind::kDrop:
            bump(place.port->counters.dropped, frames_in(batch));
            return trace(batch, "  dropped: by a rule\n");
        case Forward::Kind::kDefault:
            if (place.domain == Domain::kEgress) return send_to_wire(batch, place);
            place.port->default_misses.add(sum_of(batch));
            if (source_->mode == Mode::kExpertSwitch) {
                // DPDK gives the program the tag less one.
                for (Packet* packet : batch) store_word(packet->metadata_bytes(kMeta) + kMarkOffset, source_->id + 1U);
            }
            return this->forward(batch, place.port->default_miss(), place);
    }
}

void Burst::run_pipe(Batch batch, Pipe& pipe, Place place) {
    Table* table = pipe.table();
    if (table == nullptr) return drop(batch, *place.port, Drop::kStaleForward, pipe.title, "its pipe was destroyed");
    if (place.hops++ == kMaxHops) return drop(batch, *place.port, Drop::kLoop, pipe.title, "a forwarding loop");
    place.port = &pipe.port();
    place.domain = pipe.spec.domain;
    bump(pipe.arrivals, frames_in(batch));
    if (pipe.spec.parse_graph != nullptr || has_custom_graph_) [[unlikely]]
        use_graph(batch, pipe.spec.parse_graph.get());
    refresh(batch);
    Entry* found[kBurst];
    table->lookup(batch, found);
    if (std::count(found, found + batch.size(), nullptr) == 0) return hit(batch, found, pipe, *table, place);

    const auto* hashed = pipe.spec.kind == PipeKind::kHash ? static_cast<const HashTable*>(table) : nullptr;
    Packet* hits[kBurst];
    Packet* misses[kBurst];
    size_t hit_count = 0;
    size_t miss_count = 0;
    for (size_t i = 0; i < batch.size(); ++i) {
        if (hashed != nullptr && hashed->selection_for(batch[i]->argument) == kByFlooding) {
            const size_t slot = static_cast<Slot*>(batch[i]) - slots_;
            floods_[slot] = {&pipe, hashed, place};
            waiting_floods_ |= 1U << slot;
            continue;
        }
        const size_t is_hit = found[i] != nullptr ? 1 : 0;
        hits[hit_count] = misses[miss_count] = batch[i];
        found[hit_count] = found[i];
        hit_count += is_hit;
        miss_count += 1 - is_hit;
    }
    if (hit_count > 0) hit({hits, hit_count}, found, pipe, *table, place);
    if (miss_count > 0) miss({misses, miss_count}, pipe, place);
}

void Burst::miss(Batch batch, Pipe& pipe, Place place) {
    pipe.misses.add(sum_of(batch));
    const Forward& next = pipe.miss();
    if (tracer_ != nullptr) [[unlikely]]
        trace(batch, "  {}: miss -> {}\n", pipe.title, describe(next));
    for (Packet* packet : batch) packet->argument = next.argument;
    forward(batch, next, place);
}

void Burst::hit(Batch batch, Entry* const* entries, Pipe& pipe, const Table& table, Place place) {
    if (pipe.counts) pipe.hit_counter.count(batch, entries);
    if (pipe.notes_use) {
        const uint32_t now = aging_clock();
        for (Entry* entry : std::span(entries, batch.size())) entry->used_at.store(now, std::memory_order_relaxed);
    }
    if (const ActionData* common = pipe.common_actions;
        common != nullptr && common->program->is_empty() && tracer_ == nullptr) {
        if (common->forward.kind == Forward::Kind::kPipe) {
            for (Packet* packet : batch) packet->argument = common->forward.argument;
        }
        return forward(batch, common->forward, place);
    }
    Packet* left[kBurst];
    const Forward* forwards[kBurst];
    size_t count = act(batch, entries, pipe, table, place, left, forwards);
    if (pipe.common_forward != nullptr && count > 0) return forward({left, count}, *pipe.common_forward, place);
    // The packets that go where the first does leave together, and so on.
    while (count > 0) {
        const Forward& next = *forwards[0];
        Packet* group[kBurst];
        size_t size = 0;
        for (size_t i = 0, before = std::exchange(count, 0); i < before; ++i) {
            const size_t joins = size_t{forwards[i]->target == next.target} & size_t{forwards[i]->kind == next.kind};
            group[size] = left[count] = left[i];
            forwards[count] = forwards[i];
            size += joins;
            count += 1 - joins;
        }
        forward({group, size}, next, place);
    }
}

size_t Burst::act(Batch batch, Entry* const* entries, Pipe& pipe, const Table& table, Place place, Packet** left,
                  const Forward** forwards) {
    if (pipe.has_own_resources) {
        for (const Entry* entry : std::span(entries, batch.size())) entry->actions.load()->prefetch_resources();
    }
    has_unparsed_ = true;
    ActionBatch shared;
    // NVIDIA's gateways count on this, which is the only way for a packet to miss an entry of an ordered list pipe.
    shared.stops_at_syndrome = pipe.spec.kind == PipeKind::kOrderedList && pipe.miss().kind != Forward::Kind::kDefault;
    size_t count = 0;
    for (size_t i = 0; i < batch.size(); ++i) {
        Entry& entry = *entries[i];
        const ActionData& data = pipe.common_actions != nullptr ? *pipe.common_actions : *entry.actions;
        const Batch own = batch.subspan(i, 1);
        if (tracer_ != nullptr) [[unlikely]] {
            trace(own, "  {}: entry {} [{}]{} -> {}\n", pipe.title, entry.number, table.describe(entry),
                  data.program->describe(data), describe(data.forward));
        }
        const EditResult result =
            data.program->is_empty() ? EditResult::kDone : data.program->run(*own[0], data, entry.hits, shared);
        if (tracer_ != nullptr) [[unlikely]]
            trace(own, "{}", syndromes_of(*own[0]));
        if (result == EditResult::kDone) [[likely]] {
            own[0]->argument = data.forward.argument;
            left[count] = own[0];
            forwards[count++] = &data.forward;
        } else {
            reject(own[0], result, shared.stopped_at, pipe, place);
        }
    }
    return count;
}

void Burst::reject(Packet* packet, EditResult result, ActionSpec::Kind action, Pipe& pipe, Place place) {
    const Batch own(&packet, 1);
    switch (result) {
        case EditResult::kSyndrome:
            return miss(own, pipe, place);
        case EditResult::kTooBig:
            return drop(own, pipe.port(), Drop::kTooBig, pipe.title, "an action made it too big");
        case EditResult::kNotAuthentic:
            return drop(own, pipe.port(), Drop::kNotAuthentic, pipe.title, "a crypto decap has met its syndrome");
        case EditResult::kCannotEncrypt:
            return drop(own, pipe.port(), Drop::kCannotEncrypt, pipe.title, "it could not be encrypted");
        case EditResult::kOtherIcvSize:
            return drop(own, pipe.port(), Drop::kOtherIcvSize, pipe.title, "icv_size differs from icv_len");
        default:
            return drop(own, pipe.port(), Drop::kMissingHeader, pipe.title, need_of(action));
    }
}

void Burst::flood(Packet* packet, Flood where) {
    Pipe& pipe = *where.pipe;
    const HashTable& table = *where.table;
    const Place place = where.place;
    const Batch original(&packet, 1);
    if (clones_ == nullptr) return drop(original, pipe.port(), Drop::kLoop, pipe.title, "too many flooding pipes");
    uint32_t own_budget = kMaxClones;
    uint32_t& budget = clones_left_ != nullptr ? *clones_left_ : own_budget;
    clones_->clones_left_ = &budget;
    clones_->count_ = 1;
    clones_->tracer_ = tracer_;
    clones_->source_ = source_;
    clones_->has_custom_graph_ = has_custom_graph_;
    clones_->has_unparsed_ = has_unparsed_;
    bool any = false;
    for (size_t i = 0; i < table.capacity; ++i) {
        Entry* entry = table.at(i);
        if (entry == nullptr) continue;
        if (budget == 0) return drop(original, pipe.port(), Drop::kLoop, pipe.title, "too many copies");
        --budget;
        any = true;
        Packet* clone = clones_->slots_;
        uint8_t* buffer = clone->buffer;
        clones_->slots_[0] = *static_cast<Slot*>(packet);
        clone->buffer = buffer;
        clone->room = 0;
        if (tracer_ != nullptr) clones_->traces_[0] = trace_of(*packet);
        clones_->hit({&clone, 1}, &entry, pipe, table, place);
        clones_->deliver();
    }
    if (!any) return miss(original, pipe, place);
    trace_of(*packet).clear();
}

/// Packets leave in the order in which they came. So one is flooded only once those before it have left.
void Burst::deliver() {
    size_t begin = 0;
    while (waiting_floods_ != 0) {
        const auto slot = static_cast<size_t>(std::countr_zero(waiting_floods_));
        waiting_floods_ &= waiting_floods_ - 1;
        send_out(std::exchange(begin, slot), slot);
        flood(&slots_[slot], floods_[slot]);
    }
    send_out(begin, count_);
}

void Burst::send_out(size_t begin, size_t end) {
    for (size_t i = begin; tracer_ != nullptr && i < end; ++i) {
        if (Slot& packet = slots_[i]; packet.port != nullptr) {
            packet.refresh();
            const std::string exits[] = {packet.port->is_representor() ? "the function" : "the wire",
                                         fmt::format("queue {}", packet.queue), "the kernel"};
            traces_[i] += fmt::format("  to {} of {}: {}\n", exits[static_cast<size_t>(packet.exit)],
                                      describe(*packet.port), summary_of(packet));
        }
        if (!traces_[i].empty()) tracer_->record(std::exchange(traces_[i], {}));
    }
    for (size_t first = begin, left = end - begin; left > 0 && first < end; ++first) {
        Port* port = slots_[first].port;
        if (port == nullptr) continue;
        const Exit exit = slots_[first].exit;
        size_t size = 0;
        for (Slot& packet : std::span(slots_ + first, end - first)) {
            if (packet.port != port || packet.exit != exit) continue;
            packet.port = nullptr;
            leaving_[size++] = {packet.data,
                                packet.length,
                                load32(packet.metadata_bytes(kMeta)),
                                packet.hash,
                                packet.queue,
                                0,
                                packet.offload,
                                load_word(packet.metadata_bytes(kMeta) + kMarkOffset)};
        }
        left -= size;
        uint64_t offered = has_offloads_ ? 0 : size;
        for (size_t i = 0; has_offloads_ && i < size; ++i) offered += leaving_[i].segments();
        port->send(exit, {leaving_, size}, offered);
    }
}

void Port::send(Exit exit, std::span<const netdev::Frame> frames, uint64_t segments) {
    const auto index = static_cast<size_t>(exit);
    const Sink* sink = sinks[index].get();
    const uint64_t taken =
        std::min<uint64_t>(sink != nullptr ? sink->take(frames) : nic.output(exit, frames), segments);
    constexpr Drop kRefusals[kExits] = {Drop::kWireFull, Drop::kQueueFull, Drop::kKernelFull};
    if (sink != nullptr) nic.drops.count(kRefusals[index], segments - taken, "the program's sink");
    bump(counters.sent[index], taken);
    bump(counters.lost[index], segments - taken);
}

void Port::receive(std::span<const netdev::Frame> frames) { PerThread<Burst>::get().run(*this, false, frames); }

void Port::transmit(std::span<const netdev::Frame> frames) { PerThread<Burst>::get().run(*this, true, frames); }

}  // namespace softdpu::flow
