// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/collectives.hpp"

#include <bit>
#include <cstring>

#include "runtime/link/node/hash.hpp"

namespace softdpu::urom::ops {
namespace {

constexpr const char* kTypeNames[] = {"INT8",   "UINT8", "INT16",  "UINT16", "INT32",
                                      "UINT32", "INT64", "UINT64", "FLOAT",  "DOUBLE"};
constexpr const char* kOperatorNames[] = {"SUM", "PROD", "MIN", "MAX", "LAND", "LOR", "LXOR", "BAND", "BOR", "BXOR"};

/// into[i] = into[i] OP other[i], over `bytes` bytes. The two do not overlap, and need no alignment.
using ReduceFunction = void (*)(uint8_t* into, const uint8_t* other, size_t bytes);

struct Reduction {
    size_t element;  ///< In bytes.
    ReduceFunction combine;
};

template <uint32_t kOp, class T>
T operate(T a, T b) {
    // Unsigned arithmetic wraps where signed arithmetic would overflow.
    using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    if constexpr (kOp == SOFTDPU_UROM_SUM) return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    if constexpr (kOp == SOFTDPU_UROM_PROD) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    if constexpr (kOp == SOFTDPU_UROM_MIN) return b < a ? b : a;
    if constexpr (kOp == SOFTDPU_UROM_MAX) return b > a ? b : a;
    if constexpr (kOp == SOFTDPU_UROM_LAND) return a != 0 && b != 0;
    if constexpr (kOp == SOFTDPU_UROM_LOR) return a != 0 || b != 0;
    if constexpr (kOp == SOFTDPU_UROM_LXOR) return (a != 0) != (b != 0);
    if constexpr (kOp == SOFTDPU_UROM_BAND) return a & b;
    if constexpr (kOp == SOFTDPU_UROM_BOR) return a | b;
    if constexpr (kOp == SOFTDPU_UROM_BXOR) return a ^ b;
}

template <uint32_t kOp, class T>
void combine_all(uint8_t* __restrict into, const uint8_t* __restrict other, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof(T); ++i) {
        T a;
        T b;
        std::memcpy(&a, into + i * sizeof(T), sizeof(T));
        std::memcpy(&b, other + i * sizeof(T), sizeof(T));
        a = operate<kOp>(a, b);
        std::memcpy(into + i * sizeof(T), &a, sizeof(T));
    }
}

template <class T, uint32_t kOp = 0>
Reduction reduction_of(uint32_t op) {
    if (op == kOp) return {sizeof(T), combine_all<kOp, T>};
    if constexpr (kOp < (std::is_integral_v<T> ? SOFTDPU_UROM_BXOR : SOFTDPU_UROM_MAX)) {
        return reduction_of<T, kOp + 1>(op);
    }
    if (op > SOFTDPU_UROM_BXOR) throw Error(DOCA_ERROR_INVALID_VALUE, "operator {} is no softdpu_urom_op", op);
    throw Error(DOCA_ERROR_INVALID_VALUE, "operator {} is for integers only", kOperatorNames[op]);
}

/// Looks up a softdpu_urom_type and a softdpu_urom_op. Throws if either is unknown, or they do not go together.
Reduction reduction_for(uint32_t type, uint32_t op) {
    constexpr Reduction (*kByType[])(uint32_t) = {
        reduction_of<int8_t>,  reduction_of<uint8_t>,  reduction_of<int16_t>, reduction_of<uint16_t>,
        reduction_of<int32_t>, reduction_of<uint32_t>, reduction_of<int64_t>, reduction_of<uint64_t>,
        reduction_of<float>,   reduction_of<double>};
    if (type >= std::size(kByType)) throw Error(DOCA_ERROR_INVALID_VALUE, "type {} is no softdpu_urom_type", type);
    return kByType[type](op);
}

/// Up to this size, an allreduce is bound by latency and not by bandwidth.
constexpr size_t kDoublingLimit = size_t{32} << 10;

struct CollectiveArgs {
    BufferLocation source;
    BufferLocation target;
    size_t bytes;  ///< The size of one rank's share.
    uint32_t root;
    Reduction reduction;

    size_t segment_at(size_t offset) const { return std::min(kSegmentSize, bytes - offset); }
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

Coroutine ring_allgather(SegmentExchange& exchange, CollectiveArgs args) {
    const uint32_t size = exchange.size();
    const uint32_t rank = exchange.rank();
    for (size_t base = 0; base < args.bytes; base += kPipelineDepth * kSegmentSize) {
        const size_t end = std::min(args.bytes, base + kPipelineDepth * kSegmentSize);
        for (uint32_t step = 0; step < size; ++step) {
            for (size_t offset = base; offset < end; offset += kSegmentSize) {
                const size_t bytes = args.segment_at(offset);
                Slot slot;
                if (step == 0) {
                    slot = co_await exchange.take();
                    exchange.load(args.source + offset, slot, bytes);
                } else {
                    slot = co_await exchange.receive((rank + size - 1) % size, bytes, step < size - 1);
                }
                if (step < size - 1) exchange.send((rank + 1) % size, slot, bytes);
                exchange.store(slot, args.target + (rank + size - step) % size * args.bytes + offset, bytes);
            }
        }
    }
}

/// In each round the ranks pair off and exchange shares. A segment is sent before its location is overwritten, so the
/// algorithm works in place.
Coroutine pairwise_alltoall(SegmentExchange& exchange, CollectiveArgs args) {
    const uint32_t size = exchange.size();
    for (uint32_t round = 0; round < size; ++round) {
        const uint32_t partner = (round + size - exchange.rank()) % size;
        const bool alone = partner == exchange.rank();
        const BufferLocation source = args.source + partner * args.bytes;
        const BufferLocation target = args.target + partner * args.bytes;
        for (size_t base = 0; base < args.bytes; base += kPipelineDepth * kSegmentSize) {
            const size_t end = std::min(args.bytes, base + kPipelineDepth * kSegmentSize);
            for (size_t offset = base; offset < end; offset += kSegmentSize) {
                const size_t bytes = args.segment_at(offset);
                const Slot slot = co_await exchange.take();
                exchange.load(source + offset, slot, bytes);
                alone ? exchange.store(slot, target + offset, bytes) : exchange.send(partner, slot, bytes);
            }
            for (size_t offset = base; offset < end && !alone; offset += kSegmentSize) {
                const Slot slot = co_await exchange.borrow(partner, args.segment_at(offset));
                exchange.store(slot, target + offset, args.segment_at(offset));
            }
        }
    }
}

}  // namespace

void check_collective(const OpCommand& operation, uint32_t rank, uint32_t size, const GroupBuffers& buffers) {
    const Opcode opcode = operation.opcode;
    const size_t element = reduction_for(operation.type, operation.op).element;
    if (operation.count > SIZE_MAX / element / size) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the count, {}, is too large for any buffer", operation.count);
    }
    const size_t share = operation.count * element;
    const bool is_root = rank == operation.rank;
    size_t sent = opcode == Opcode::kAlltoall ? share * size : share;
    size_t received = opcode == Opcode::kAlltoall || opcode == Opcode::kAllgather ? share * size : share;
    if (opcode == Opcode::kBroadcast) (is_root ? received : sent) = 0;
    if (opcode == Opcode::kReduce && !is_root) received = 0;

    const BufferLocation& source = operation.source;
    const BufferLocation& target = operation.target;
    if (sent != 0) buffers.check("data to send", rank, source, sent, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY);
    if (received != 0) buffers.check("room to receive", rank, target, received, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    if (sent == 0 || received == 0 || source.buffer != target.buffer) return;
    const bool in_place = source.offset == target.offset + (opcode == Opcode::kAllgather ? rank * share : 0);
    if (!in_place && source.offset < target.offset + received && target.offset < source.offset + sent) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the data to send overlaps the room to receive, and is not in place");
    }
}

uint64_t signature_of(const OpCommand& operation) {
    const uint64_t fields[] = {bit_of(operation.opcode), operation.rank, operation.type, operation.op, operation.count};
    return link::hash_of(link::bytes_of(fields));
}

std::string describe_collective(const OpCommand& operation) {
    const Opcode opcode = operation.opcode;
    std::string text(name_of(opcode));
    if (opcode == Opcode::kReduce || opcode == Opcode::kAllreduce) {
        text +=
            fmt::format(" of {} {} with {}", operation.count, kTypeNames[operation.type], kOperatorNames[operation.op]);
    } else if (opcode != Opcode::kBarrier) {
        text += fmt::format(" of {} bytes", operation.count);
    }
    if (opcode == Opcode::kReduce || opcode == Opcode::kBroadcast) text += fmt::format(", root {}", operation.rank);
    return text;
}

Coroutine run_collective(SegmentExchange& exchange, const OpCommand& operation) {
    const Reduction reduction = reduction_for(operation.type, operation.op);
    const CollectiveArgs args{operation.source, operation.target, operation.count * reduction.element, operation.rank,
                              reduction};
    // An empty collective still sends messages, so that its rank detects another rank's differing count.
    if (operation.opcode == Opcode::kBarrier || args.bytes == 0) return dissemination_barrier(exchange);
    switch (operation.opcode) {
        case Opcode::kBroadcast:
            return tree_broadcast(exchange, args);
        case Opcode::kReduce:
            return tree_reduce(exchange, args);
        case Opcode::kAllreduce:
            return args.bytes <= kDoublingLimit ? doubling_allreduce(exchange, args) : ring_allreduce(exchange, args);
        case Opcode::kAllgather:
            return ring_allgather(exchange, args);
        default:
            return pairwise_alltoall(exchange, args);
    }
}

}  // namespace softdpu::urom::ops
