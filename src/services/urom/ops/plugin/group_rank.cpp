// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/group_rank.hpp"

#include "runtime/base/log.hpp"
#include "runtime/base/wire.hpp"
#include "services/urom/ops/plugin/collectives.hpp"

namespace softdpu::urom::ops {

GroupRank::GroupRank(Communicator comm, GroupBuffers buffers, HostMemory& memory, const ReplyFunction& reply)
    : comm_(std::move(comm)),
      buffers_(std::move(buffers)),
      memory_(memory),
      reply_(reply),
      engines_(std::in_place, comm_, buffers_, memory_) {}

void GroupRank::submit(PendingOp pending) {
    const OpCommand& operation = pending.operation;
    if (failure_) throw Error(*failure_);
    if (leaving_) throw Error(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    if (is_operation(operation.opcode) && (comm_.exposed() & bit_of(operation.opcode)) == 0) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "a daemon of this group does not expose it (see doca_urom_daemon --{})",
                    is_collective(operation.opcode) ? "collectives" : "operations");
    }
    if (operation.rank >= comm_.size()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no rank {} in a group of {}", operation.rank, comm_.size());
    }
    if (is_collective(operation.opcode)) {
        check_collective(pending, comm_.rank(), comm_.size(), memory_);
    } else if (operation.opcode == Opcode::kLock) {
        LockEngine::check(operation.operand, operation.op);
    } else if (operation.opcode != Opcode::kFence) {
        engines_->rma.check(pending);
    }
    queued_.push_back(std::move(pending));
}

void GroupRank::count_refused(const OpCommand& operation, const Error& refusal) {
    if (!failure_ && !leaving_) queued_.push_back({.operation = operation, .failure = refusal});
}

softdpu_urom_counters GroupRank::counters() const {
    if (failure_) throw Error(*failure_);
    if (leaving_) throw Error(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    return {engines_->exchange.steps(), comm_.bytes_sent(),
            engines_->exchange.staging_bytes() + engines_->rma.staging_bytes()};
}

void GroupRank::leave(uint64_t context) {
    if (leaving_) throw Error(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    const auto is_open = [](const PendingOp& pending) { return pending.context != 0; };
    if (std::ranges::any_of(queued_, is_open) || std::ranges::any_of(active_, is_open)) {
        abort_group({DOCA_ERROR_IO_FAILED, "rank {} left the group with operations in flight", comm_.rank()},
                    /*notify_peers=*/true);
    }
    leaving_ = context;
    engines_.reset();
    queued_.clear();
    active_.clear();
    if (!failure_) comm_.begin_leave();
}

void GroupRank::abort(const Error& failure) {
    if (!leaving_) abort_group(failure, /*notify_peers=*/true);
}

template <class Body>
void GroupRank::guarded(Body&& body) {
    try {
        body();
    } catch (const Error& failure) {
        abort_group(failure, /*notify_peers=*/true);
    } catch (const std::bad_alloc&) {
        abort_group({DOCA_ERROR_IO_FAILED, "the worker of rank {} is out of memory", comm_.rank()},
                    /*notify_peers=*/true);
    }
}

void GroupRank::abort_group(const Error& failure, bool notify_peers) {
    if (failure_) return;
    failure_ = failure;
    cause_ = failure.what();
    if (failure.status() == DOCA_ERROR_INVALID_VALUE && latest_collective_) {
        failure_ =
            Error(failure.status(), "{}; collective {} of rank {} is: {}", cause_, comm_.sequence.number(),
                  comm_.rank(), latest_refusal_.empty() ? describe_collective(*latest_collective_) : latest_refusal_);
    }
    const std::string_view why = failure_->what();
    log_error(failure.status(), "the group of rank {} has failed: {}", comm_.rank(), why);
    engines_.reset();
    for (uint32_t to = 0; notify_peers && to < comm_.size(); ++to) comm_.abort(to, failure.status(), cause_);
    reply_to_finished();
    active_.splice(active_.end(), queued_);
    for (const PendingOp& pending : active_) {
        if (pending.context != 0) reply_(pending.context, failure.status(), as_bytes(why));
    }
    active_.clear();
}

void GroupRank::deliver(AmMessage message) {
    const AmHeader header = message.header;
    if (!comm_.accepts(header)) {
        if (header.type <= AmType::kLeave)
            Communicator::answer_for_absent(comm_.transport(), header, AmType::kNoSuchRank);
        return abort({DOCA_ERROR_INVALID_VALUE, "ranks {} and {} of the first group differ in the list of subgroup {}",
                      header.from_member, header.to_member, header.subgroup});
    }
    if (failure_ && (is_data(header.type) || header.type == AmType::kPing)) {
        return comm_.abort(header.from, failure_->status(), cause_);
    }
    comm_.on_message(message);
    if (!engines_) return;
    if (header.type == AmType::kAbort) {
        const std::string_view why(reinterpret_cast<const char*>(message.data.get()), message.data ? message.size : 0);
        const bool is_mismatch = header.status == DOCA_ERROR_INVALID_VALUE;
        return abort_group({is_mismatch ? DOCA_ERROR_INVALID_VALUE : DOCA_ERROR_IO_FAILED, "{}", why},
                           /*notify_peers=*/false);
    }
    if (!is_data(header.type) && header.type != AmType::kPing && header.type != AmType::kPong) return;
    guarded([&] {
        const CollectiveSeq& own = comm_.sequence;
        if (header.sequence.number() == own.number() && header.sequence.signature != own.signature) {
            comm_.fail_mismatch(header.from);
        }
        if (is_collective(header.type)) return engines_->exchange.deliver(std::move(message));
        if (is_rma(header.type)) return engines_->rma.deliver(std::move(message));
        if (is_lock(header.type)) return engines_->locks.deliver(header);
    });
}

bool GroupRank::progress() {
    bool progressed = false;
    if (!failure_) {
        guarded([&] {
            comm_.progress();
            if (!engines_) return;
            progressed = start_ops();
            progressed |= engines_->rma.progress();
            progressed |= engines_->locks.progress();
            progressed |= advance_collective();
            if (progressed) reply_to_finished();
        });
    }
    if (leaving_ && !has_left_ && (failure_ || comm_.has_left())) {
        has_left_ = true;
        reply_(*leaving_, DOCA_SUCCESS, {});
    }
    return progressed;
}

bool GroupRank::rest_if_idle() {
    if (failure_) return true;
    if (leaving_ || !queued_.empty() || !active_.empty()) return false;
    engines_->exchange.release_staging();
    engines_->rma.release_staging();
    return !comm_.needs_tick();
}

bool GroupRank::start_ops() {
    bool progressed = false;
    for (; !queued_.empty(); progressed = true) {
        PendingOp& pending = queued_.front();
        const Opcode opcode = pending.operation.opcode;
        const auto is_removal = [](const PendingOp& other) { return other.operation.opcode == Opcode::kRemoveBuffer; };
        // Nothing runs beside a removal, which unmaps what a direct copy would use.
        if (!active_.empty() && (opcode == Opcode::kFence || is_removal(pending) || is_removal(active_.front()))) break;
        active_.splice(active_.end(), queued_, queued_.begin());
        if (opcode == Opcode::kFence) {
            pending.done = true;
        } else if (is_collective(opcode)) {
            engines_->collectives.push_back(&pending);
        } else if (opcode == Opcode::kLock) {
            engines_->locks.begin(pending);
        } else {
            engines_->rma.begin(pending);
        }
    }
    return progressed;
}

bool GroupRank::advance_collective() {
    Engines& engines = *engines_;
    if (engines.collectives.empty()) return false;
    PendingOp& pending = *engines.collectives.front();
    // Only the ranks with data take part in an alltoallv, so it cannot have a number.
    const bool is_numbered = pending.failure || pending.operation.opcode != Opcode::kAlltoallv;
    if (!engines.running && is_numbered) {
        constexpr uint64_t kRefused = 1;
        comm_.sequence = {comm_.sequence.stage + 1, pending.failure ? kRefused : signature_of(pending)};
        latest_collective_ = pending.operation;
        latest_refusal_ = pending.failure ? fmt::format("refused, since {}", pending.failure->what()) : "";
    }
    if (!pending.failure) {
        if (!engines.running) engines.running.emplace(run_collective(engines.exchange, buffers_, pending));
        constexpr int kMaxStepsPerProgress = 8;
        const bool progressed = engines.running->advance(kMaxStepsPerProgress);
        if (!engines.exchange.has_sent_all() || !engines.running->done()) return progressed;
        engines.running.reset();
        if (pending.operation.opcode == Opcode::kRemoveBuffer) {
            buffers_.remove(pending.operation.buffer);
            memory_.detach(pending.operation.group, pending.operation.buffer);
        }
    }
    if (is_numbered) ++comm_.sequence.stage;
    engines.exchange.check_nothing_left_behind();
    engines.collectives.pop_front();
    pending.done = true;
    return true;
}

void GroupRank::reply_to_finished() {
    active_.remove_if([this](const PendingOp& pending) {
        if (!pending.done || pending.context == 0) return pending.done;
        if (pending.failure) {
            reply_(pending.context, pending.failure->status(), as_bytes(std::string_view(pending.failure->what())));
        } else {
            reply_(pending.context, DOCA_SUCCESS,
                   is_atomic(pending.operation.opcode) ? link::bytes_of(pending.old_value) : link::Bytes());
        }
        return true;
    });
}

}  // namespace softdpu::urom::ops
