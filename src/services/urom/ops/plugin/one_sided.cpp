// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/one_sided.hpp"

#include <cstring>

#include "runtime/base/log.hpp"
#include "services/urom/ops/plugin/reductions.hpp"

namespace softdpu::urom::ops {
namespace {

/// The most bytes to copy directly in one `progress`. The worker then serves everything else, and wakes its host, which
/// costs as much as copying 300 KiB.
constexpr size_t kDirectCopyBudget = size_t{8} << 20;

/// How many bytes the origin sends for `length` bytes of the target.
uint64_t bytes_to_send(Opcode opcode, uint32_t op, uint64_t length) {
    if (opcode != Opcode::kAccumulate) return opcode == Opcode::kPut ? length : 0;
    return op == SOFTDPU_UROM_NO_OP ? 0 : op == SOFTDPU_UROM_REPLACE_EQUAL ? 2 * length : length;
}

bool fetches(const OpCommand& operation) {
    return operation.opcode == Opcode::kGet || (operation.opcode == Opcode::kAccumulate && operation.target != 0);
}

void check_accumulate(uint32_t type, uint32_t op, const RemoteBlocks& blocks) {
    const size_t element = accumulation_for(type, op).element;
    if (blocks.bytes % element != 0 || blocks.length % element != 0) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "a block is no whole number of elements of {} bytes", element);
    }
    if (op == SOFTDPU_UROM_REPLACE_EQUAL && blocks.bytes != element) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "REPLACE_EQUAL takes one element, and not {}", blocks.bytes / element);
    }
}

}  // namespace

RmaEngine::RmaEngine(Communicator& comm, GroupBuffers& buffers, HostMemory& memory)
    : comm_(comm), buffers_(buffers), memory_(memory) {}

void RmaEngine::check(const PendingOp& pending) const {
    const OpCommand& operation = pending.operation;
    if (operation.opcode == Opcode::kAccumulate) check_accumulate(operation.type, operation.op, pending.blocks());
    buffers_.check(operation.opcode, operation.rank, pending.blocks());
    check_local(pending, "source", operation.source, bytes_to_send(operation.opcode, operation.op, operation.count),
                DOCA_ACCESS_FLAG_LOCAL_READ_ONLY);
    if (fetches(operation))
        check_local(pending, "target", operation.target, operation.count, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    if (!is_atomic(operation.opcode) || operation.count != 4) return;
    for (const uint64_t value : {operation.operand, operation.expected}) {
        if (value <= UINT32_MAX || value >= static_cast<uint64_t>(INT32_MIN)) continue;
        throw Error(DOCA_ERROR_INVALID_VALUE, "the value {:#x} does not fit a word of 4 bytes", value);
    }
}

void RmaEngine::check_local(const PendingOp& pending, std::string_view role, uint64_t address, uint64_t length,
                            uint32_t right) const {
    memory_.check(role, address, length, right);
    const RemoteBlocks blocks = pending.blocks();
    if (length == 0 || pending.operation.rank != comm_.rank()) return;
    // Fragments are copied in any order, so an overlap is an error.
    const uint64_t base = buffers_.address_of(comm_.rank(), blocks.buffer);
    if (blocks.length == 0 && address == base + blocks.offset) return;
    blocks.for_each_piece(0, blocks.bytes, [&](uint64_t offset, size_t /*at*/, size_t size) {
        if (address >= base + offset + size || base + offset >= address + length) return;
        throw Error(DOCA_ERROR_INVALID_VALUE, "the source overlaps the target: {} bytes at {:#x} and {:#x}", length,
                    address, base + offset);
    });
}

void RmaEngine::begin(PendingOp& pending) {
    const OpCommand& operation = pending.operation;
    pending.done = operation.count == 0;
    if (pending.done) return;
    const bool may_be_direct = operation.opcode != Opcode::kAccumulate && comm_.shares_memory_with(operation.rank);
    uint8_t* buffer = may_be_direct ? buffers_.mapped(operation.rank, operation.buffer) : nullptr;
    buffer != nullptr ? direct_.push_back({&pending, buffer}) : waiting_.push_back(&pending);
}

void RmaEngine::deliver(AmMessage message) {
    if (message.header.type == AmType::kRequest) return requests_.push_back(std::move(message));
    if (message.header.lane < kOriginLanes) replies_[message.header.lane] = std::move(message);
}

bool RmaEngine::progress() {
    bool progressed = !direct_.empty();
    for (size_t copied = 0; copied < kDirectCopyBudget && !direct_.empty();) {
        const auto [pending, buffer] = direct_.front();
        copied += copy_directly(*pending, buffer);
        if (pending->done) direct_.pop_front();
    }
    if (lanes_.empty() && (!waiting_.empty() || !requests_.empty())) {
        for (uint32_t lane = 0; lane < kOriginLanes; ++lane) lanes_.push_back(origin_lane(lane));
        for (uint32_t lane = 0; lane < kTargetLanes; ++lane) lanes_.push_back(target_lane());
    }
    for (Coroutine& lane : lanes_) progressed |= lane.advance(4);
    return progressed;
}

void RmaEngine::release_staging() {
    origin_slots_.release();
    target_slots_.release();
}

size_t RmaEngine::copy_directly(PendingOp& pending, uint8_t* buffer) {
    const OpCommand& operation = pending.operation;
    comm_.expect(operation.rank);  // The mapping stays valid after its owner dies, so check the owner.
    const RemoteBlocks blocks = pending.blocks();
    const uint64_t position = pending.bytes_done;
    const size_t bytes = std::min(blocks.length == 0 ? kDirectCopyBudget : kSegmentSize, operation.count - position);
    uint8_t* const remote = buffer + operation.offset;
    if (is_atomic(operation.opcode)) {
        pending.old_value = apply_atomic(operation.opcode, remote, bytes, operation.operand, operation.expected);
    } else if (blocks.length == 0) {
        operation.opcode == Opcode::kPut ? memory_.read(operation.source + position, remote + position, bytes)
                                         : memory_.write(remote + position, operation.target + position, bytes);
    } else {
        // One access to the host's memory serves many blocks.
        const Slot slot = comm_.arena().make_slot();
        const bool puts = operation.opcode == Opcode::kPut;
        if (puts) memory_.read(operation.source + position, slot.get(), bytes);
        blocks.for_each_piece(position, bytes, [&](uint64_t offset, size_t at, size_t size) {
            puts ? std::memcpy(buffer + offset, slot.get() + at, size)
                 : std::memcpy(slot.get() + at, buffer + offset, size);
        });
        if (!puts) memory_.write(slot.get(), operation.target + position, bytes);
    }
    pending.bytes_done += bytes;
    pending.done = pending.bytes_done == operation.count;
    return bytes;
}

Until<Slot> RmaEngine::slot_for_fragment() {
    return until([this] { return waiting_.empty() ? nullptr : origin_slots_.take(); });
}

Until<Slot> RmaEngine::slot_for_request() {
    return until([this] { return requests_.empty() ? nullptr : target_slots_.take(); });
}

Until<bool> RmaEngine::replied(uint32_t lane, uint32_t rank) {
    return until([=, this] {
        if (!replies_[lane]) comm_.expect(rank);
        return replies_[lane].has_value();
    });
}

Until<bool> RmaEngine::turn_of(uint64_t accumulate) {
    return until([=, this] { return accumulates_done_ == accumulate; });
}

Coroutine RmaEngine::origin_lane(uint32_t lane) {
    for (;;) {
        const Slot slot = co_await slot_for_fragment();
        PendingOp& pending = *waiting_.front();
        const OpCommand& operation = pending.operation;
        const size_t position = pending.bytes_issued;
        const size_t bytes = std::min(kSegmentSize, operation.count - position);
        pending.bytes_issued += bytes;
        if (pending.bytes_issued == operation.count) waiting_.pop_front();

        const size_t sent = bytes_to_send(operation.opcode, operation.op, bytes);
        if (sent != 0) memory_.read(operation.source + position, slot.get(), sent);
        comm_.send(operation.rank,
                   {.type = AmType::kRequest,
                    .opcode = operation.opcode,
                    .lane = lane,
                    .element_type = operation.type,
                    .op = operation.op,
                    .fetches = fetches(operation),
                    .blocks = pending.blocks(),
                    .position = position,
                    .length = bytes,
                    .operand = operation.operand,
                    .expected = operation.expected},
                   sent != 0 ? slot : nullptr, sent);
        co_await replied(lane, operation.rank);

        AmMessage reply = *std::exchange(replies_[lane], std::nullopt);
        if (reply.header.status != DOCA_SUCCESS || reply.size != (fetches(operation) ? bytes : 0)) {
            throw Error(DOCA_ERROR_IO_FAILED, "the worker of rank {} refused a {} that its key allows", operation.rank,
                        name_of(operation.opcode));
        }
        pending.old_value = reply.header.operand;
        if (fetches(operation)) {
            const Slot data = reply.data ? reply.data : slot;
            if (!reply.data) {
                const TransferRef transfer = comm_.fetch(std::move(reply), slot);
                co_await comm_.fetched(transfer);
            }
            memory_.write(data.get(), operation.target + position, bytes);
        }
        pending.bytes_done += bytes;
        pending.done = pending.bytes_done == operation.count;
    }
}

// The origin's worker has made these checks too, but it runs under another daemon.
Status RmaEngine::validate_request(const AmMessage& request) const {
    const AmHeader& header = request.header;
    try {
        if (header.opcode > Opcode::kAccumulate || header.opcode == Opcode::kFence ||
            (comm_.exposed() & bit_of(header.opcode)) == 0 || header.length == 0 ||
            header.position >= header.blocks.bytes || header.position % kSegmentSize != 0 ||
            header.length != std::min(kSegmentSize, header.blocks.bytes - header.position) ||
            request.size != bytes_to_send(header.opcode, header.op, header.length) ||
            (header.fetches != 0 && header.opcode != Opcode::kGet && header.opcode != Opcode::kAccumulate)) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "it is malformed, or not exposed");
        }
        if (header.opcode == Opcode::kAccumulate) check_accumulate(header.element_type, header.op, header.blocks);
        buffers_.check(header.opcode, comm_.rank(), header.blocks);
    } catch (const Error& failure) {
        return fail(failure.status(), "refused a request of rank {}: {}", header.from, failure.what());
    }
    return DOCA_SUCCESS;
}

void RmaEngine::copy_fragment(link::Direction direction, const AmHeader& request, uint8_t* fragment) {
    memory_.copy_blocks(direction, buffers_.address_of(comm_.rank(), request.blocks.buffer), request.blocks,
                        request.position, fragment, request.length);
}

/// `former` may be where the operands are.
void RmaEngine::accumulate(const AmHeader& request, const uint8_t* operands, uint8_t* former) {
    if (request.op == SOFTDPU_UROM_NO_OP) return copy_fragment(link::Direction::kRead, request, former);
    const Reduction reduction = accumulation_for(request.element_type, request.op);
    const uint64_t start = buffers_.address_of(comm_.rank(), request.blocks.buffer) + request.blocks.offset;
    if (uint8_t* in_place = memory_.mapped(start + request.position, request.length);
        in_place != nullptr && request.blocks.length == 0 && request.fetches == 0)
        return reduction.combine(in_place, operands, request.length);
    const Slot result = comm_.arena().make_slot();
    const Slot copy = comm_.arena().make_slot();
    const bool compares = request.op == SOFTDPU_UROM_REPLACE_EQUAL;
    if (request.op != SOFTDPU_UROM_REPLACE || request.fetches != 0)
        copy_fragment(link::Direction::kRead, request, result.get());
    if (request.fetches != 0 || compares) std::memcpy(copy.get(), result.get(), request.length);
    reduction.combine(result.get(), operands, request.length);
    // A comparison that fails must not undo what the target's CPU stores meanwhile.
    if (!compares || std::memcmp(copy.get(), result.get(), request.length) != 0)
        copy_fragment(link::Direction::kWrite, request, result.get());
    if (request.fetches != 0) std::memcpy(former, copy.get(), request.length);
}

Coroutine RmaEngine::target_lane() {
    for (;;) {
        const Slot slot = co_await slot_for_request();
        AmMessage request = std::move(requests_.front());
        requests_.pop_front();
        const AmHeader header = request.header;
        AmHeader reply{
            .type = AmType::kReply, .status = static_cast<uint32_t>(validate_request(request)), .lane = header.lane};
        if (reply.status != DOCA_SUCCESS) {
            comm_.send(header.from, reply);
            continue;
        }
        const uint64_t turn = header.opcode == Opcode::kAccumulate ? accumulates_begun_++ : 0;
        const Slot data = request.data ? request.data : slot;
        if (request.rendezvous) {
            const TransferRef transfer = comm_.fetch(std::move(request), slot);
            co_await comm_.fetched(transfer);
        }
        if (header.opcode == Opcode::kAccumulate) {
            co_await turn_of(turn);
            accumulate(header, data.get(), slot.get());
            ++accumulates_done_;
        } else if (is_atomic(header.opcode)) {
            const uint64_t word = buffers_.address_of(comm_.rank(), header.blocks.buffer) + header.blocks.offset;
            reply.operand = memory_.atomic(header.opcode, word, header.length, header.operand, header.expected);
        } else {
            copy_fragment(header.opcode == Opcode::kPut ? link::Direction::kWrite : link::Direction::kRead, header,
                          data.get());
        }
        header.fetches != 0 ? comm_.send(header.from, reply, slot, header.length) : comm_.send(header.from, reply);
    }
}

}  // namespace softdpu::urom::ops
