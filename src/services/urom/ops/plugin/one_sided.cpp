// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/one_sided.hpp"

#include "runtime/base/log.hpp"

namespace softdpu::urom::ops {
namespace {

/// The most bytes to copy directly in one `progress`. The worker then serves everything else, and wakes its host, which
/// costs as much as copying 300 KiB.
constexpr size_t kDirectCopyBudget = size_t{8} << 20;

BufferLocation remote_side(const OpCommand& operation) {
    return operation.opcode == Opcode::kGet ? operation.source : operation.target;
}

}  // namespace

RmaEngine::RmaEngine(Communicator& comm, GroupBuffers& buffers) : comm_(comm), buffers_(buffers) {
    for (uint32_t lane = 0; lane < kOriginLanes; ++lane) lanes_.push_back(origin_lane(lane));
    for (uint32_t lane = 0; lane < kTargetLanes; ++lane) lanes_.push_back(target_lane());
}

void RmaEngine::check(const OpCommand& operation) const {
    buffers_.check_remote(operation.opcode, operation.rank, remote_side(operation), operation.count);
    if (operation.count == 0) return;
    if (operation.opcode == Opcode::kPut) {
        buffers_.check("source", comm_.rank(), operation.source, operation.count, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY);
    } else if (operation.opcode == Opcode::kGet) {
        buffers_.check("target", comm_.rank(), operation.target, operation.count, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    } else if (operation.count == 4) {
        for (const uint64_t value : {operation.operand, operation.expected}) {
            if (value <= UINT32_MAX || value >= static_cast<uint64_t>(INT32_MIN)) continue;
            throw Error(DOCA_ERROR_INVALID_VALUE, "the value {:#x} does not fit a word of 4 bytes", value);
        }
    }
    if (operation.rank != comm_.rank() || is_atomic(operation.opcode)) return;
    // Fragments are copied in any order, so an overlap is an error.
    const auto [low, high] = std::minmax(operation.source.offset, operation.target.offset);
    if (operation.source.buffer == operation.target.buffer && low != high && high - low < operation.count) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the source overlaps the target: {} bytes at offsets {} and {}",
                    operation.count, operation.source.offset, operation.target.offset);
    }
}

void RmaEngine::begin(PendingOp& pending) {
    const OpCommand& operation = pending.operation;
    pending.done = operation.count == 0;
    if (pending.done) return;
    uint8_t* remote =
        comm_.shares_memory_with(operation.rank) ? buffers_.mapped(operation.rank, remote_side(operation)) : nullptr;
    remote != nullptr ? direct_.push_back({&pending, remote}) : waiting_.push_back(&pending);
}

void RmaEngine::deliver(AmMessage message) {
    if (message.header.type == AmType::kRequest) return requests_.push_back(std::move(message));
    if (message.header.lane < kOriginLanes) replies_[message.header.lane] = std::move(message);
}

bool RmaEngine::progress() {
    bool progressed = !direct_.empty();
    for (size_t copied = 0; copied < kDirectCopyBudget && !direct_.empty();) {
        const auto [pending, remote] = direct_.front();
        copied += copy_directly(*pending, remote);
        if (pending->done) direct_.pop_front();
    }
    for (Coroutine& lane : lanes_) progressed |= lane.advance(3);
    return progressed;
}

size_t RmaEngine::copy_directly(PendingOp& pending, uint8_t* remote) {
    const OpCommand& operation = pending.operation;
    comm_.expect(operation.rank);  // The mapping stays valid after its owner dies, so check the owner.
    const size_t bytes = std::min(kDirectCopyBudget, operation.count - pending.bytes_done);
    if (operation.opcode == Opcode::kPut) {
        buffers_.read(operation.source + pending.bytes_done, remote + pending.bytes_done, bytes);
    } else if (operation.opcode == Opcode::kGet) {
        buffers_.write(remote + pending.bytes_done, operation.target + pending.bytes_done, bytes);
    } else {
        pending.old_value = buffers_.atomic(operation.opcode, operation.rank, operation.target, bytes,
                                            operation.operand, operation.expected);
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

Coroutine RmaEngine::origin_lane(uint32_t lane) {
    for (;;) {
        const Slot slot = co_await slot_for_fragment();
        PendingOp& pending = *waiting_.front();
        const OpCommand& operation = pending.operation;
        const size_t offset = pending.bytes_issued;
        const size_t bytes = std::min(kSegmentSize, operation.count - offset);
        pending.bytes_issued += bytes;
        if (pending.bytes_issued == operation.count) waiting_.pop_front();

        const bool puts = operation.opcode == Opcode::kPut;
        const bool gets = operation.opcode == Opcode::kGet;
        if (puts) buffers_.read(operation.source + offset, slot.get(), bytes);
        comm_.send(operation.rank,
                   {.type = AmType::kRequest,
                    .opcode = operation.opcode,
                    .lane = lane,
                    .location = remote_side(operation) + offset,
                    .length = bytes,
                    .operand = operation.operand,
                    .expected = operation.expected},
                   puts ? slot : nullptr, puts ? bytes : 0);
        co_await replied(lane, operation.rank);

        AmMessage reply = *std::exchange(replies_[lane], std::nullopt);
        if (reply.header.status != DOCA_SUCCESS || reply.size != (gets ? bytes : 0)) {
            throw Error(DOCA_ERROR_IO_FAILED, "the worker of rank {} refused a {} that its domain allows",
                        operation.rank, name_of(operation.opcode));
        }
        pending.old_value = reply.header.operand;
        if (gets) {
            const Slot data = reply.data ? reply.data : slot;
            if (!reply.data) {
                const TransferRef transfer = comm_.fetch(std::move(reply), slot);
                co_await comm_.fetched(transfer);
            }
            buffers_.write(data.get(), operation.target + offset, bytes);
        }
        pending.bytes_done += bytes;
        pending.done = pending.bytes_done == operation.count;
    }
}

// The origin's worker has made these checks too, but it runs under another daemon.
Status RmaEngine::validate_request(const AmMessage& request) const {
    const AmHeader& header = request.header;
    try {
        if (!is_operation(header.opcode) || (comm_.exposed() & bit_of(header.opcode)) == 0 || header.length == 0 ||
            header.length > kSegmentSize || request.size != (header.opcode == Opcode::kPut ? header.length : 0)) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "it is malformed, or not exposed");
        }
        buffers_.check_remote(header.opcode, comm_.rank(), header.location, header.length);
    } catch (const Error& failure) {
        return fail(failure.status(), "refused a request of rank {}: {}", header.from, failure.what());
    }
    return DOCA_SUCCESS;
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
        } else if (header.opcode == Opcode::kPut) {
            const Slot data = request.data ? request.data : slot;
            if (!request.data) {
                const TransferRef transfer = comm_.fetch(std::move(request), slot);
                co_await comm_.fetched(transfer);
            }
            buffers_.write(data.get(), header.location, header.length);
            comm_.send(header.from, reply);
        } else if (header.opcode == Opcode::kGet) {
            buffers_.read(header.location, slot.get(), header.length);
            comm_.send(header.from, reply, slot, header.length);
        } else {
            reply.operand = buffers_.atomic(header.opcode, comm_.rank(), header.location, header.length, header.operand,
                                            header.expected);
            comm_.send(header.from, reply);
        }
    }
}

}  // namespace softdpu::urom::ops
