// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/one_sided.hpp"

#include "runtime/base/log.hpp"
#include "services/urom/ops/plugin/failure.hpp"

namespace softdpu::urom::ops {
namespace {

/// After this many bytes the worker attends to everything else. That includes waking its host, which costs as much as
/// copying 300 KiB.
constexpr size_t kDirectTurn = size_t{8} << 20;

Place far_end(const Operation& operation) { return operation.kind == Kind::kGet ? operation.source : operation.target; }

}  // namespace

OneSided::OneSided(Mesh& mesh, Buffers& buffers) : mesh_(mesh), buffers_(buffers) {
    for (uint32_t lane = 0; lane < kOriginLanes; ++lane) lanes_.push_back(originate(lane));
    for (uint32_t lane = 0; lane < kTargetLanes; ++lane) lanes_.push_back(serve());
}

void OneSided::check(const Operation& operation) const {
    buffers_.check_remote(operation.kind, operation.rank, far_end(operation), operation.count);
    if (operation.count == 0) return;
    if (operation.kind == Kind::kPut) {
        buffers_.check("source", mesh_.rank(), operation.source, operation.count, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY);
    } else if (operation.kind == Kind::kGet) {
        buffers_.check("target", mesh_.rank(), operation.target, operation.count, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE);
    } else if (operation.count == 4) {
        for (const uint64_t value : {operation.operand, operation.expected}) {
            if (value <= UINT32_MAX || value >= static_cast<uint64_t>(INT32_MIN)) continue;
            throw Failure(DOCA_ERROR_INVALID_VALUE, "the value {:#x} does not fit a word of 4 bytes", value);
        }
    }
    if (operation.rank != mesh_.rank() || is_atomic(operation.kind)) return;
    // The pieces are copied in any order.
    const auto [low, high] = std::minmax(operation.source.offset, operation.target.offset);
    if (operation.source.buffer == operation.target.buffer && low != high && high - low < operation.count) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "the source overlaps the target: {} bytes at offsets {} and {}",
                      operation.count, operation.source.offset, operation.target.offset);
    }
}

void OneSided::begin(Job& job) {
    const Operation& operation = job.operation;
    job.done = operation.count == 0;
    if (job.done) return;
    uint8_t* remote =
        mesh_.shares_memory_with(operation.rank) ? buffers_.mapped(operation.rank, far_end(operation)) : nullptr;
    remote != nullptr ? direct_.push_back({&job, remote}) : waiting_.push_back(&job);
}

void OneSided::deliver(Message message) {
    if (message.header.topic == Topic::kRequest) return requests_.push_back(std::move(message));
    if (message.header.lane < kOriginLanes) replies_[message.header.lane] = std::move(message);
}

bool OneSided::progress() {
    bool moved = !direct_.empty();
    for (size_t copied = 0; copied < kDirectTurn && !direct_.empty();) {
        const auto [job, remote] = direct_.front();
        copied += copy_directly(*job, remote);
        if (job->done) direct_.pop_front();
    }
    for (Routine& lane : lanes_) moved |= lane.advance(3);
    return moved;
}

size_t OneSided::copy_directly(Job& job, uint8_t* remote) {
    const Operation& operation = job.operation;
    mesh_.expect(operation.rank);  // The mapping would outlive its owner.
    const size_t bytes = std::min(kDirectTurn, operation.count - job.ended);
    if (operation.kind == Kind::kPut) {
        buffers_.read(operation.source + job.ended, remote + job.ended, bytes);
    } else if (operation.kind == Kind::kGet) {
        buffers_.write(remote + job.ended, operation.target + job.ended, bytes);
    } else {
        job.old_value = buffers_.atomic(operation.kind, operation.rank, operation.target, bytes, operation.operand,
                                        operation.expected);
    }
    job.ended += bytes;
    job.done = job.ended == operation.count;
    return bytes;
}

Until<Slot> OneSided::slot_for_piece() {
    return until([this] { return waiting_.empty() ? nullptr : for_origin_.take(); });
}

Until<Slot> OneSided::slot_for_request() {
    return until([this] { return requests_.empty() ? nullptr : for_target_.take(); });
}

Until<bool> OneSided::replied(uint32_t lane, uint32_t rank) {
    return until([=, this] {
        if (!replies_[lane]) mesh_.expect(rank);
        return replies_[lane].has_value();
    });
}

Routine OneSided::originate(uint32_t lane) {
    for (;;) {
        const Slot slot = co_await slot_for_piece();
        Job& job = *waiting_.front();
        const Operation& operation = job.operation;
        const size_t offset = job.begun;
        const size_t bytes = std::min(kSegment, operation.count - offset);
        job.begun += bytes;
        if (job.begun == operation.count) waiting_.pop_front();

        const bool puts = operation.kind == Kind::kPut;
        const bool gets = operation.kind == Kind::kGet;
        if (puts) buffers_.read(operation.source + offset, slot.get(), bytes);
        mesh_.send(operation.rank,
                   {.topic = Topic::kRequest,
                    .kind = operation.kind,
                    .lane = lane,
                    .place = far_end(operation) + offset,
                    .length = bytes,
                    .operand = operation.operand,
                    .expected = operation.expected},
                   puts ? slot : nullptr, puts ? bytes : 0);
        co_await replied(lane, operation.rank);

        Message reply = *std::exchange(replies_[lane], std::nullopt);
        if (reply.header.status != DOCA_SUCCESS || reply.size != (gets ? bytes : 0)) {
            throw Failure(DOCA_ERROR_IO_FAILED, "the worker of rank {} refused a {} that its domain allows",
                          operation.rank, name_of(operation.kind));
        }
        job.old_value = reply.header.operand;
        if (gets) {
            const Slot data = reply.data ? reply.data : slot;
            if (!reply.data) {
                const Flight flight = mesh_.fetch(std::move(reply), slot);
                co_await mesh_.fetched(flight);
            }
            buffers_.write(data.get(), operation.target + offset, bytes);
        }
        job.ended += bytes;
        job.done = job.ended == operation.count;
    }
}

// The origin's worker has checked all this, but another daemon runs that one.
Status OneSided::admit(const Message& request) const {
    const Header& header = request.header;
    try {
        if (!is_operation(header.kind) || (mesh_.exposed() & bit_of(header.kind)) == 0 || header.length == 0 ||
            header.length > kSegment || request.size != (header.kind == Kind::kPut ? header.length : 0)) {
            throw Failure(DOCA_ERROR_INVALID_VALUE, "it is malformed, or not exposed");
        }
        buffers_.check_remote(header.kind, mesh_.rank(), header.place, header.length);
    } catch (const Failure& failure) {
        return fail(failure.status(), "refused a request of rank {}: {}", header.from, failure.what());
    }
    return DOCA_SUCCESS;
}

Routine OneSided::serve() {
    for (;;) {
        const Slot slot = co_await slot_for_request();
        Message request = std::move(requests_.front());
        requests_.pop_front();
        const Header asked = request.header;
        Header reply{.topic = Topic::kReply, .status = static_cast<uint32_t>(admit(request)), .lane = asked.lane};
        if (reply.status != DOCA_SUCCESS) {
            mesh_.send(asked.from, reply);
        } else if (asked.kind == Kind::kPut) {
            const Slot data = request.data ? request.data : slot;
            if (!request.data) {
                const Flight flight = mesh_.fetch(std::move(request), slot);
                co_await mesh_.fetched(flight);
            }
            buffers_.write(data.get(), asked.place, asked.length);
            mesh_.send(asked.from, reply);
        } else if (asked.kind == Kind::kGet) {
            buffers_.read(asked.place, slot.get(), asked.length);
            mesh_.send(asked.from, reply, slot, asked.length);
        } else {
            reply.operand =
                buffers_.atomic(asked.kind, mesh_.rank(), asked.place, asked.length, asked.operand, asked.expected);
            mesh_.send(asked.from, reply);
        }
    }
}

}  // namespace softdpu::urom::ops
