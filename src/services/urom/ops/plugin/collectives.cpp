// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/collectives.hpp"

#include <bit>
#include <cstring>

#include "runtime/link/node/hash.hpp"
#include "services/urom/ops/plugin/arithmetic.hpp"
#include "services/urom/ops/plugin/failure.hpp"

namespace softdpu::urom::ops {
namespace {

/// Up to this size, an allreduce's time goes to its steps rather than its bytes.
constexpr size_t kDoublingLimit = size_t{32} << 10;

struct Call {
    Place source;
    Place target;
    size_t bytes;  ///< Of one rank's share.
    uint32_t root;
    Arithmetic arithmetic;

    size_t segment_at(size_t offset) const { return std::min(kSegment, bytes - offset); }
};

size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }

/// A chain if there are enough segments to fill it, since then no rank sends any twice. Otherwise a binomial tree.
struct Tree {
    Tree(const Exchange& exchange, const Call& call) {
        const uint32_t size = exchange.size();
        const uint32_t own = (exchange.rank() + size - call.root) % size;
        const auto rank_at = [&](uint32_t distance) { return (call.root + distance) % size; };
        const bool chain = call.bytes / kSegment >= size;
        if (own != 0) parent = rank_at(chain ? own - 1 : own & (own - 1));
        for (uint32_t bit = chain ? 1 : std::bit_floor(size); bit != 0; bit /= 2) {
            if ((chain || own % (2 * bit) == 0) && own + bit < size) children.push_back(rank_at(own + bit));
        }
    }

    std::optional<uint32_t> parent;
    std::vector<uint32_t> children;  ///< The one with the largest subtree is first.
};

Routine dissemination_barrier(Exchange& exchange) {
    const uint32_t size = exchange.size();
    for (uint32_t distance = 1; distance < size; distance *= 2) {
        exchange.send((exchange.rank() + distance) % size, nullptr, 0);
        co_await exchange.receive((exchange.rank() + size - distance) % size, 0);
    }
}

Routine tree_broadcast(Exchange& exchange, Call call) {
    const Tree tree(exchange, call);
    for (size_t offset = 0; offset < call.bytes; offset += kSegment) {
        const size_t bytes = call.segment_at(offset);
        Slot slot;
        if (tree.parent) {
            slot = co_await exchange.receive(*tree.parent, bytes, !tree.children.empty());
        } else {
            slot = co_await exchange.take();
            exchange.load(call.source + offset, slot, bytes);
        }
        for (const uint32_t child : tree.children) exchange.send(child, slot, bytes);
        if (tree.parent) exchange.store(slot, call.target + offset, bytes);
    }
}

Routine tree_reduce(Exchange& exchange, Call call) {
    const Tree tree(exchange, call);
    for (size_t offset = 0; offset < call.bytes; offset += kSegment) {
        const size_t bytes = call.segment_at(offset);
        const Slot sum = co_await exchange.take();
        exchange.load(call.source + offset, sum, bytes);
        for (size_t i = tree.children.size(); i-- > 0;) {
            const Slot part = co_await exchange.borrow(tree.children[i], bytes);
            call.arithmetic.combine(sum.get(), part.get(), bytes);
        }
        tree.parent ? exchange.send(*tree.parent, sum, bytes) : exchange.store(sum, call.target + offset, bytes);
    }
}

/// Recursive doubling among a power of two of the ranks. Each of the others has a partner that stands in for it.
Routine doubling_allreduce(Exchange& exchange, Call call) {
    const uint32_t rank = exchange.rank();
    const uint32_t core = std::bit_floor(exchange.size());
    const bool has_partner = (rank ^ core) < exchange.size();
    Slot sum = co_await exchange.take();
    exchange.load(call.source, sum, call.bytes);
    if (rank >= core) {
        exchange.send(rank ^ core, std::move(sum), call.bytes);
        sum = co_await exchange.receive(rank ^ core, call.bytes);
        exchange.store(sum, call.target, call.bytes);
        co_return;
    }
    if (has_partner) {
        const Slot part = co_await exchange.borrow(rank ^ core, call.bytes);
        call.arithmetic.combine(sum.get(), part.get(), call.bytes);
    }
    for (uint32_t bit = 1; bit < core; bit *= 2) {
        exchange.send(rank ^ bit, sum, call.bytes);
        Slot lower = co_await exchange.receive(rank ^ bit, call.bytes);
        // Both ranks put the operands in the same order, so that they get the same bits even from NaNs.
        if ((rank & bit) == 0) {
            const Slot copy = co_await exchange.take();
            std::memcpy(copy.get(), sum.get(), call.bytes);
            sum = std::exchange(lower, copy);
        }
        call.arithmetic.combine(lower.get(), sum.get(), call.bytes);
        sum = std::move(lower);
    }
    if (has_partner) exchange.send(rank ^ core, sum, call.bytes);
    exchange.store(sum, call.target, call.bytes);
}

/// Block by block, each rank starts up to kAhead segments round the ring. A segment collects every rank's part on its
/// first lap, and delivers the result on its second.
Routine ring_allreduce(Exchange& exchange, Call call) {
    const uint32_t size = exchange.size();
    const uint32_t rank = exchange.rank();
    const size_t element = call.arithmetic.element;
    const size_t block = size * kAhead * kSegment;
    for (size_t base = 0; base < call.bytes; base += block) {
        const size_t count = std::min(block, call.bytes - base) / element;
        const size_t lanes = divide_up(count * element, size * kSegment);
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
                    exchange.load(call.source + offset, slot, bytes);
                } else {
                    slot = co_await exchange.receive((rank + size - 1) % size, bytes, passes_on);
                }
                if (step > 0 && step < size) {
                    const Slot part = co_await exchange.borrow((rank + size - 1) % size, bytes);
                    call.arithmetic.combine(slot.get(), part.get(), bytes);
                }
                if (passes_on) exchange.send((rank + 1) % size, slot, bytes);
                if (step >= size - 1) exchange.store(slot, call.target + offset, bytes);
            }
        }
    }
}

Routine ring_allgather(Exchange& exchange, Call call) {
    const uint32_t size = exchange.size();
    const uint32_t rank = exchange.rank();
    for (size_t base = 0; base < call.bytes; base += kAhead * kSegment) {
        const size_t end = std::min(call.bytes, base + kAhead * kSegment);
        for (uint32_t step = 0; step < size; ++step) {
            for (size_t offset = base; offset < end; offset += kSegment) {
                const size_t bytes = call.segment_at(offset);
                Slot slot;
                if (step == 0) {
                    slot = co_await exchange.take();
                    exchange.load(call.source + offset, slot, bytes);
                } else {
                    slot = co_await exchange.receive((rank + size - 1) % size, bytes, step < size - 1);
                }
                if (step < size - 1) exchange.send((rank + 1) % size, slot, bytes);
                exchange.store(slot, call.target + (rank + size - step) % size * call.bytes + offset, bytes);
            }
        }
    }
}

/// In each round the ranks pair off and swap shares. A segment leaves before its place is written, so this works in
/// place.
Routine pairwise_alltoall(Exchange& exchange, Call call) {
    const uint32_t size = exchange.size();
    for (uint32_t round = 0; round < size; ++round) {
        const uint32_t partner = (round + size - exchange.rank()) % size;
        const bool alone = partner == exchange.rank();
        const Place source = call.source + partner * call.bytes;
        const Place target = call.target + partner * call.bytes;
        for (size_t base = 0; base < call.bytes; base += kAhead * kSegment) {
            const size_t end = std::min(call.bytes, base + kAhead * kSegment);
            for (size_t offset = base; offset < end; offset += kSegment) {
                const size_t bytes = call.segment_at(offset);
                const Slot slot = co_await exchange.take();
                exchange.load(source + offset, slot, bytes);
                alone ? exchange.store(slot, target + offset, bytes) : exchange.send(partner, slot, bytes);
            }
            for (size_t offset = base; offset < end && !alone; offset += kSegment) {
                const Slot slot = co_await exchange.borrow(partner, call.segment_at(offset));
                exchange.store(slot, target + offset, call.segment_at(offset));
            }
        }
    }
}

}  // namespace

void check_collective(const Operation& operation, uint32_t rank, uint32_t size, const Buffers& buffers) {
    const Kind kind = operation.kind;
    const size_t element = arithmetic_for(operation.type, operation.op).element;
    if (operation.count > SIZE_MAX / element / size) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the count, {}, is too large for any buffer", operation.count);
    }
    const size_t share = operation.count * element;
    const bool is_root = rank == operation.rank;
    size_t sent = kind == Kind::kAlltoall ? share * size : share;
    size_t received = kind == Kind::kAlltoall || kind == Kind::kAllgather ? share * size : share;
    if (kind == Kind::kBroadcast) (is_root ? received : sent) = 0;
    if (kind == Kind::kReduce && !is_root) received = 0;

    const Place& source = operation.source;
    const Place& target = operation.target;
    if (sent != 0) buffers.check("data to send", rank, source, sent, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY);
    if (received != 0) buffers.check("room to receive", rank, target, received, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    if (sent == 0 || received == 0 || source.buffer != target.buffer) return;
    const bool in_place = source.offset == target.offset + (kind == Kind::kAllgather ? rank * share : 0);
    if (!in_place && source.offset < target.offset + received && target.offset < source.offset + sent) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the data to send overlaps the room to receive, and is not in place");
    }
}

uint64_t signature_of(const Operation& operation) {
    const uint64_t words[] = {bit_of(operation.kind), operation.rank, operation.type, operation.op, operation.count};
    return link::hash_of(link::bytes_of(words));
}

std::string describe_collective(const Operation& operation) {
    const Kind kind = operation.kind;
    std::string words(name_of(kind));
    if (kind == Kind::kReduce || kind == Kind::kAllreduce) {
        words +=
            fmt::format(" of {} {} with {}", operation.count, kTypeNames[operation.type], kOperatorNames[operation.op]);
    } else if (kind != Kind::kBarrier) {
        words += fmt::format(" of {} bytes", operation.count);
    }
    if (kind == Kind::kReduce || kind == Kind::kBroadcast) words += fmt::format(", root {}", operation.rank);
    return words;
}

Routine run_collective(Exchange& exchange, const Operation& operation) {
    const Arithmetic arithmetic = arithmetic_for(operation.type, operation.op);
    const Call call{operation.source, operation.target, operation.count * arithmetic.element, operation.rank,
                    arithmetic};
    // An empty collective has messages too, or its rank would not notice that another's count differs.
    if (operation.kind == Kind::kBarrier || call.bytes == 0) return dissemination_barrier(exchange);
    switch (operation.kind) {
        case Kind::kBroadcast:
            return tree_broadcast(exchange, call);
        case Kind::kReduce:
            return tree_reduce(exchange, call);
        case Kind::kAllreduce:
            return call.bytes <= kDoublingLimit ? doubling_allreduce(exchange, call) : ring_allreduce(exchange, call);
        case Kind::kAllgather:
            return ring_allgather(exchange, call);
        default:
            return pairwise_alltoall(exchange, call);
    }
}

}  // namespace softdpu::urom::ops
