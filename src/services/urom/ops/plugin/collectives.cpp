// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/collectives.hpp"

#include <bit>
#include <cstring>

#include "runtime/link/node/hash.hpp"
#include "services/urom/ops/plugin/reductions.hpp"

namespace softdpu::urom::ops {
namespace {

/// Up to this size, an allreduce is bound by latency and not by bandwidth.
constexpr size_t kDoublingLimit = size_t{32} << 10;

/// One rank's part of the local memory.
struct Part {
    uint64_t address;
    size_t bytes;

    size_t segment_at(size_t offset) const { return std::min(kSegmentSize, bytes - offset); }
};

struct CollectiveArgs {
    CollectiveArgs(const PendingOp& pending, uint32_t size)
        : source(pending.operation.source),
          target(pending.operation.target),
          reduction(reduction_for(pending.operation.type, pending.operation.op)),
          bytes(pending.operation.count * reduction.element),
          root(pending.operation.rank),
          send_parts(std::span(pending.parts).first(pending.parts.size() > size ? size : 0)),
          receive_parts(std::span(pending.parts).subspan(send_parts.size())) {}

    size_t segment_at(size_t offset) const { return std::min(kSegmentSize, bytes - offset); }
    Part sent_to(uint32_t rank) const { return part(source, send_parts, rank); }
    Part received_from(uint32_t rank) const { return part(target, receive_parts, rank); }

    uint64_t source;
    uint64_t target;
    Reduction reduction;
    size_t bytes;  ///< The size of one rank's share, unless there are parts.
    uint32_t root;
    std::span<const softdpu_urom_part> send_parts;
    std::span<const softdpu_urom_part> receive_parts;

private:
    Part part(uint64_t base, std::span<const softdpu_urom_part> parts, uint32_t rank) const {
        if (parts.empty()) return {base + rank * bytes, bytes};
        return {base + static_cast<uint64_t>(parts[rank].offset), parts[rank].length};
    }
};

size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

/// A pipelined chain if there are enough segments to fill it, as no rank then sends one twice; else a binomial tree.
struct RankTree {
    RankTree(const SegmentExchange& exchange, const CollectiveArgs& args) {
        const uint32_t size = exchange.size();
        const uint32_t own = (exchange.rank() + size - args.root) % size;
        const auto rank_at = [&](uint32_t distance) { return (args.root + distance) % size; };
        const bool chain = args.bytes / kSegmentSize >= size;
        if (own != 0) parent = rank_at(chain ? own - 1 : own & (own - 1));
        for (uint32_t bit = chain ? 1 : std::bit_floor(size); bit != 0; bit /= 2) {
            if ((chain || own % (2 * bit) == 0) && own + bit < size) children.push_back(rank_at(own + bit));
        }
    }

    std::optional<uint32_t> parent;
    std::vector<uint32_t> children;  ///< The one with the largest subtree is first.
};

Coroutine dissemination_barrier(SegmentExchange& exchange) {
    const uint32_t size = exchange.size();
    for (uint32_t distance = 1; distance < size; distance *= 2) {
        exchange.send((exchange.rank() + distance) % size, nullptr, 0);
        co_await exchange.receive((exchange.rank() + size - distance) % size, 0);
    }
}

Coroutine tree_broadcast(SegmentExchange& exchange, CollectiveArgs args) {
    const RankTree tree(exchange, args);
    for (size_t offset = 0; offset < args.bytes; offset += kSegmentSize) {
        const size_t bytes = args.segment_at(offset);
        Slot slot;
        if (tree.parent) {
            slot = co_await exchange.receive(*tree.parent, bytes, !tree.children.empty());
        } else {
            slot = co_await exchange.take();
            exchange.load(args.source + offset, slot, bytes);
        }
        for (const uint32_t child : tree.children) exchange.send(child, slot, bytes);
        if (tree.parent) exchange.store(slot, args.target + offset, bytes);
    }
}

Coroutine tree_reduce(SegmentExchange& exchange, CollectiveArgs args) {
    const RankTree tree(exchange, args);
    for (size_t offset = 0; offset < args.bytes; offset += kSegmentSize) {
        const size_t bytes = args.segment_at(offset);
        const Slot sum = co_await exchange.take();
        exchange.load(args.source + offset, sum, bytes);
        for (size_t i = tree.children.size(); i-- > 0;) {
            const Slot part = co_await exchange.borrow(tree.children[i], bytes);
            args.reduction.combine(sum.get(), part.get(), bytes);
        }
        tree.parent ? exchange.send(*tree.parent, sum, bytes) : exchange.store(sum, args.target + offset, bytes);
    }
}

/// Recursive doubling among a power of two of the ranks. Each of the others has a partner that stands in for it.
Coroutine doubling_allreduce(SegmentExchange& exchange, CollectiveArgs args) {
    const uint32_t rank = exchange.rank();
    const uint32_t core = std::bit_floor(exchange.size());
    const bool has_partner = (rank ^ core) < exchange.size();
    Slot sum = co_await exchange.take();
    exchange.load(args.source, sum, args.bytes);
    if (rank >= core) {
        exchange.send(rank ^ core, std::move(sum), args.bytes);
        sum = co_await exchange.receive(rank ^ core, args.bytes);
        exchange.store(sum, args.target, args.bytes);
        co_return;
    }
    if (has_partner) {
        const Slot part = co_await exchange.borrow(rank ^ core, args.bytes);
        args.reduction.combine(sum.get(), part.get(), args.bytes);
    }
    for (uint32_t bit = 1; bit < core; bit *= 2) {
        exchange.send(rank ^ bit, sum, args.bytes);
        Slot lower = co_await exchange.receive(rank ^ bit, args.bytes);
        // Both ranks put the operands in the same order, so that they get the same bits even from NaNs.
        if ((rank & bit) == 0) {
            const Slot copy = co_await exchange.take();
            std::memcpy(copy.get(), sum.get(), args.bytes);
            sum = std::exchange(lower, copy);
        }
        args.reduction.combine(lower.get(), sum.get(), args.bytes);
        sum = std::move(lower);
    }
    if (has_partner) exchange.send(rank ^ core, sum, args.bytes);
    exchange.store(sum, args.target, args.bytes);
}

/// Ring allreduce: in each block, every rank sends up to kPipelineDepth segments round the ring. A segment's first lap
/// is the reduce-scatter, and its second is the allgather.
Coroutine ring_allreduce(SegmentExchange& exchange, CollectiveArgs args) {
    const uint32_t size = exchange.size();
    const uint32_t rank = exchange.rank();
    const size_t element = args.reduction.element;
    const size_t block = size * kPipelineDepth * kSegmentSize;
    for (size_t base = 0; base < args.bytes; base += block) {
        const size_t count = std::min(block, args.bytes - base) / element;
        const size_t lanes = divide_up(count * element, size * kSegmentSize);
        const auto start_of = [&](size_t piece) { return base + count * piece / (size * lanes) * element; };
        for (uint32_t step = 0; step < 2 * size - 1; ++step) {
            for (size_t lane = 0; lane < lanes; ++lane) {
                const size_t piece = (rank + 2 * size - step) % size * lanes + lane;
                const size_t offset = start_of(piece);
                const size_t bytes = start_of(piece + 1) - offset;
                Slot slot;
                const bool passes_on = step < 2 * size - 2;
                if (step < size) {
                    slot = co_await exchange.take();
                    exchange.load(args.source + offset, slot, bytes);
                } else {
                    slot = co_await exchange.receive((rank + size - 1) % size, bytes, passes_on);
                }
                if (step > 0 && step < size) {
                    const Slot part = co_await exchange.borrow((rank + size - 1) % size, bytes);
                    args.reduction.combine(slot.get(), part.get(), bytes);
                }
                if (passes_on) exchange.send((rank + 1) % size, slot, bytes);
                if (step >= size - 1) exchange.store(slot, args.target + offset, bytes);
            }
        }
    }
}

constexpr size_t kStageSize = kPipelineDepth * kSegmentSize;

size_t longest_part(const CollectiveArgs& args) {
    return args.receive_parts.empty() ? args.bytes
                                      : std::ranges::max(args.receive_parts, {}, &softdpu_urom_part::length).length;
}

Coroutine ring_allgather(SegmentExchange& exchange, CollectiveArgs args) {
    const uint32_t size = exchange.size();
    const uint32_t rank = exchange.rank();
    const size_t longest = longest_part(args);
    for (size_t base = 0; base < longest; base += kStageSize) {
        for (uint32_t step = 0; step < size; ++step) {
            const Part part = args.received_from((rank + size - step) % size);
            for (size_t offset = base; offset < std::min(part.bytes, base + kStageSize); offset += kSegmentSize) {
                const size_t bytes = part.segment_at(offset);
                Slot slot;
                if (step == 0) {
                    slot = co_await exchange.take();
                    exchange.load(args.source + offset, slot, bytes);
                } else {
                    slot = co_await exchange.receive((rank + size - 1) % size, bytes, step < size - 1);
                }
                if (step < size - 1) exchange.send((rank + 1) % size, slot, bytes);
                if (step > 0 || args.source != part.address) exchange.store(slot, part.address + offset, bytes);
            }
        }
    }
}

/// In each round the ranks pair off and exchange parts. A segment is sent before its location is overwritten, so the
/// algorithm works in place.
Coroutine pairwise_alltoall(SegmentExchange& exchange, CollectiveArgs args) {
    const uint32_t size = exchange.size();
    for (uint32_t round = 0; round < size; ++round) {
        const uint32_t partner = (round + size - exchange.rank()) % size;
        const bool alone = partner == exchange.rank();
        const Part out = args.sent_to(partner);
        const Part in = args.received_from(partner);
        if (alone && out.address == in.address) continue;
        for (size_t base = 0; base < std::max(out.bytes, in.bytes); base += kStageSize) {
            for (size_t offset = base; offset < std::min(out.bytes, base + kStageSize); offset += kSegmentSize) {
                const size_t bytes = out.segment_at(offset);
                const Slot slot = co_await exchange.take();
                exchange.load(out.address + offset, slot, bytes);
                alone ? exchange.store(slot, in.address + offset, bytes)
                      : exchange.send(partner, slot, bytes, out.bytes);
            }
            const size_t end = alone ? 0 : std::min(in.bytes, base + kStageSize);
            for (size_t offset = base; offset < end; offset += kSegmentSize) {
                const Slot slot = co_await exchange.borrow(partner, in.segment_at(offset), in.bytes);
                exchange.store(slot, in.address + offset, in.segment_at(offset));
            }
        }
    }
}

/// Each rank has its own key before it tells another, so it can serve whoever has learnt the key.
Coroutine spread_keys(SegmentExchange& exchange, GroupBuffers& buffers, uint32_t index, BufferKey key) {
    const uint32_t size = exchange.size();
    const uint32_t rank = exchange.rank();
    buffers.add(rank, index, key);
    for (uint32_t step = 1; step < size; ++step) {
        Slot slot = co_await exchange.take();
        std::memcpy(slot.get(), &key, sizeof(key));
        exchange.send((rank + 1) % size, std::move(slot), sizeof(key));
        slot = co_await exchange.borrow((rank + size - 1) % size, sizeof(key));
        std::memcpy(&key, slot.get(), sizeof(key));
        buffers.add((rank + size - step) % size, index, key);
    }
}

bool overlap(Part a, Part b) {
    return a.bytes != 0 && b.bytes != 0 && a.address < b.address + b.bytes && b.address < a.address + a.bytes;
}

/// Throws if a part to receive overlaps another, or one to send.
void check_no_overlap(std::span<const Part> sent, std::vector<Part> received) {
    std::erase_if(received, [](Part part) { return part.bytes == 0; });
    std::ranges::sort(received, {}, &Part::address);
    if (std::ranges::adjacent_find(received, overlap) != received.end()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "two parts of the room to receive overlap");
    }
    for (const Part part : sent) {
        const auto after = std::ranges::lower_bound(received, part.address + part.bytes, {}, &Part::address);
        if (after == received.begin() || !overlap(part, after[-1])) continue;
        throw Error(DOCA_ERROR_INVALID_VALUE, "the data to send overlaps the room to receive, and is not in place");
    }
}

}  // namespace

void check_collective(const PendingOp& pending, uint32_t rank, uint32_t size, const HostMemory& memory) {
    const Opcode opcode = pending.operation.opcode;
    const CollectiveArgs args(pending, size);
    if (pending.operation.count > SIZE_MAX / args.reduction.element / size) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the count, {}, is too large for any buffer", pending.operation.count);
    }
    const bool is_root = rank == args.root;
    const bool gathers = opcode == Opcode::kAllgather || opcode == Opcode::kAllgatherv;
    std::vector<Part> sent{{args.source, args.bytes}};
    std::vector<Part> received{{args.target, args.bytes}};
    if (opcode == Opcode::kAlltoall) sent[0].bytes *= size;
    if (opcode == Opcode::kAlltoall || opcode == Opcode::kAllgather) received[0].bytes *= size;
    if (opcode == Opcode::kBroadcast) (is_root ? received : sent)[0].bytes = 0;
    if (opcode == Opcode::kReduce && !is_root) received[0].bytes = 0;
    if (gathers) sent[0].bytes = args.received_from(rank).bytes;
    bool in_place = args.source == (gathers ? args.received_from(rank).address : args.target);
    if (!args.receive_parts.empty()) received.clear();
    if (!args.send_parts.empty()) sent.clear();
    for (uint32_t other = 0; other < args.receive_parts.size(); ++other) received.push_back(args.received_from(other));
    for (uint32_t other = 0; other < args.send_parts.size(); ++other) {
        sent.push_back(args.sent_to(other));
        in_place &= sent[other].address == received[other].address && sent[other].bytes == received[other].bytes;
    }
    if (opcode == Opcode::kAlltoallv && sent[rank].bytes != received[rank].bytes) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the rank sends itself {} bytes, and receives {}", sent[rank].bytes,
                    received[rank].bytes);
    }

    for (const Part part : sent)
        memory.check("data to send", part.address, part.bytes, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY);
    for (const Part part : received)
        memory.check("room to receive", part.address, part.bytes, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    check_no_overlap(std::span(sent).first(in_place ? 0 : sent.size()), std::move(received));
}

uint64_t signature_of(const PendingOp& pending) {
    const OpCommand& operation = pending.operation;
    std::array<uint64_t, 7> fields{bit_of(operation.opcode), operation.rank,  operation.type, operation.op,
                                   operation.count,          operation.buffer};
    for (const softdpu_urom_part& part : pending.parts)
        fields.back() = link::hash_of(link::bytes_of(std::array{fields.back(), part.length}));
    return link::hash_of(link::bytes_of(fields));
}

std::string describe_collective(const OpCommand& operation) {
    const Opcode opcode = operation.opcode;
    std::string text(name_of(opcode));
    if (opcode == Opcode::kReduce || opcode == Opcode::kAllreduce) {
        text += fmt::format(" of {} {}", operation.count, describe_reduction(operation.type, operation.op));
    } else if (opcode != Opcode::kBarrier && is_operation(opcode)) {
        text += fmt::format(" of {} bytes", operation.count);
    }
    if (opcode == Opcode::kReduce || opcode == Opcode::kBroadcast) text += fmt::format(", root {}", operation.rank);
    return text;
}

Coroutine run_collective(SegmentExchange& exchange, GroupBuffers& buffers, const PendingOp& pending) {
    const Opcode opcode = pending.operation.opcode;
    const CollectiveArgs args(pending, exchange.size());
    if (opcode == Opcode::kAddBuffer) return spread_keys(exchange, buffers, pending.operation.buffer, pending.key);
    if (opcode == Opcode::kAlltoallv) return pairwise_alltoall(exchange, args);
    // An empty collective still sends messages, so that its rank detects another rank's differing count.
    if (opcode == Opcode::kBarrier || opcode == Opcode::kRemoveBuffer || longest_part(args) == 0)
        return dissemination_barrier(exchange);
    switch (opcode) {
        case Opcode::kBroadcast:
            return tree_broadcast(exchange, args);
        case Opcode::kReduce:
            return tree_reduce(exchange, args);
        case Opcode::kAllreduce:
            return args.bytes <= kDoublingLimit ? doubling_allreduce(exchange, args) : ring_allreduce(exchange, args);
        case Opcode::kAlltoall:
            return pairwise_alltoall(exchange, args);
        default:
            return ring_allgather(exchange, args);
    }
}

}  // namespace softdpu::urom::ops
