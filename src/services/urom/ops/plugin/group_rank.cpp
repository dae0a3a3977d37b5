// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/group_rank.hpp"

#include "runtime/base/log.hpp"
#include "runtime/base/wire.hpp"
#include "services/urom/ops/plugin/collectives.hpp"

namespace softdpu::urom::ops {

GroupRank::GroupRank(Communicator comm, GroupBuffers buffers, ReplyFunction reply)
    : comm_(std::move(comm)),
      buffers_(std::move(buffers)),
      reply_(std::move(reply)),
      engines_(std::in_place, comm_, buffers_) {}

void GroupRank::submit(uint64_t context, const OpCommand& operation) {
    if (failure_) throw Error(*failure_);
    if (leaving_) throw Error(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    if ((comm_.exposed() & bit_of(operation.opcode)) == 0) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "a daemon of this group does not expose it (see doca_urom_daemon --{})",
                    is_collective(operation.opcode) ? "collectives" : "operations");
    }
    if (operation.rank >= comm_.size()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no rank {} in a group of {}", operation.rank, comm_.size());
    }
    if (is_collective(operation.opcode)) {
        check_collective(operation, comm_.rank(), comm_.size(), buffers_);
    } else if (operation.opcode != Opcode::kFence) {
        engines_->rma.check(operation);
    }
    queued_.push_back({context, operation});
}

softdpu_urom_counters GroupRank::counters() const {
    if (failure_) throw Error(*failure_);
    if (leaving_) throw Error(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    return {engines_->exchange.steps(), comm_.bytes_sent(),
            engines_->exchange.staging_bytes() + engines_->rma.staging_bytes()};
}

void GroupRank::leave(uint64_t context) {
    if (leaving_) throw Error(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    if (!queued_.empty() || !active_.empty()) {
        abort_group({DOCA_ERROR_IO_FAILED, "rank {} left the group with operations in flight", comm_.rank()},
                    /*notify_peers=*/true);
    }
    leaving_ = context;
    engines_.reset();
    if (!failure_) comm_.begin_leave();
}

void GroupRank::host_gone() {
    if (!leaving_)
        abort_group({DOCA_ERROR_IO_FAILED, "the host of rank {} has gone", comm_.rank()}, /*notify_peers=*/true);
}

void GroupRank::worker_stopping() {
    if (leaving_) return;
    abort_group({DOCA_ERROR_IO_FAILED,
                 "the worker of rank {} was told to end, as happens when its daemon or its host ends", comm_.rank()},
                true);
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
        failure_ = Error(failure.status(), "{}; collective {} of rank {} is: {}", cause_, comm_.sequence.number(),
                         comm_.rank(), describe_collective(*latest_collective_));
    }
    const std::string_view why = failure_->what();
    log_error(failure.status(), "the group of rank {} has failed: {}", comm_.rank(), why);
    engines_.reset();
    for (uint32_t to = 0; notify_peers && to < comm_.size(); ++to) comm_.abort(to, failure.status(), cause_);
    reply_to_finished();
    active_.splice(active_.end(), queued_);
    for (const PendingOp& pending : active_) reply_(pending.context, failure.status(), as_bytes(why));
    active_.clear();
}

void GroupRank::deliver(AmMessage message) {
    const AmHeader header = message.header;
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

bool GroupRank::start_ops() {
    bool progressed = false;
    for (; !queued_.empty(); progressed = true) {
        PendingOp& pending = queued_.front();
        if (pending.operation.opcode == Opcode::kFence && !active_.empty()) break;
        active_.splice(active_.end(), queued_, queued_.begin());
        if (pending.operation.opcode == Opcode::kFence) {
            pending.done = true;
        } else if (is_collective(pending.operation.opcode)) {
            engines_->collectives.push_back(&pending);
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
    if (!engines.running) {
        comm_.sequence = {comm_.sequence.stage + 1, signature_of(pending.operation)};
        latest_collective_ = pending.operation;
        engines.running.emplace(run_collective(engines.exchange, pending.operation));
    }
    constexpr int kMaxStepsPerProgress = 8;
    const bool progressed = engines.running->advance(kMaxStepsPerProgress);
    if (!engines.exchange.has_sent_all() || !engines.running->done()) return progressed;
    ++comm_.sequence.stage;
    engines.running.reset();
    engines.collectives.pop_front();
    pending.done = true;
    return true;
}

void GroupRank::reply_to_finished() {
    active_.remove_if([this](const PendingOp& pending) {
        if (!pending.done) return false;
        reply_(pending.context, DOCA_SUCCESS,
               is_atomic(pending.operation.opcode) ? link::bytes_of(pending.old_value) : link::Bytes());
        return true;
    });
}

}  // namespace softdpu::urom::ops
