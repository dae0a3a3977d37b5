// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/member.hpp"

#include "runtime/base/log.hpp"
#include "services/urom/ops/plugin/collectives.hpp"

namespace softdpu::urom::ops {

Member::Member(Mesh mesh, Buffers buffers, Answer answer)
    : mesh_(std::move(mesh)),
      buffers_(std::move(buffers)),
      answer_(std::move(answer)),
      work_(std::in_place, mesh_, buffers_) {}

void Member::submit(uint64_t context, const Operation& operation) {
    if (failure_) throw Failure(*failure_);
    if (leaving_) throw Failure(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    if ((mesh_.exposed() & bit_of(operation.kind)) == 0) {
        throw Failure(DOCA_ERROR_NOT_SUPPORTED, "a daemon of this group does not expose it (see doca_urom_daemon --{})",
                      is_collective(operation.kind) ? "collectives" : "operations");
    }
    if (operation.rank >= mesh_.size()) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "there is no rank {} in a group of {}", operation.rank, mesh_.size());
    }
    if (is_collective(operation.kind)) {
        check_collective(operation, mesh_.rank(), mesh_.size(), buffers_);
    } else if (operation.kind != Kind::kFence) {
        work_->one_sided.check(operation);
    }
    queued_.push_back({context, operation});
}

softdpu_urom_counters Member::counters() const {
    if (failure_) throw Failure(*failure_);
    if (leaving_) throw Failure(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    return {work_->exchange.steps(), mesh_.bytes_sent(),
            work_->exchange.staging_bytes() + work_->one_sided.staging_bytes()};
}

void Member::leave(uint64_t context) {
    if (leaving_) throw Failure(DOCA_ERROR_BAD_STATE, "the rank is leaving its group");
    if (!queued_.empty() || !begun_.empty()) {
        give_up({DOCA_ERROR_IO_FAILED, "rank {} left the group with operations in flight", mesh_.rank()}, true);
    }
    leaving_ = context;
    work_.reset();
    if (!failure_) mesh_.say_goodbye();
}

void Member::host_gone() {
    if (!leaving_) give_up({DOCA_ERROR_IO_FAILED, "the host of rank {} has gone", mesh_.rank()}, true);
}

void Member::worker_ends() {
    if (leaving_) return;
    give_up({DOCA_ERROR_IO_FAILED, "the worker of rank {} was told to end, as happens when its daemon or its host ends",
             mesh_.rank()},
            true);
}

template <class Body>
void Member::guarded(Body&& body) {
    try {
        body();
    } catch (const Failure& failure) {
        give_up(failure, true);
    } catch (const std::bad_alloc&) {
        give_up({DOCA_ERROR_IO_FAILED, "the worker of rank {} is out of memory", mesh_.rank()}, true);
    }
}

void Member::give_up(const Failure& failure, bool tell_others) {
    if (failure_) return;
    failure_ = failure;
    cause_ = failure.what();
    if (failure.status() == DOCA_ERROR_INVALID_VALUE && latest_collective_) {
        failure_ = Failure(failure.status(), "{}; collective {} of rank {} is: {}", cause_, mesh_.position.number(),
                           mesh_.rank(), describe_collective(*latest_collective_));
    }
    const std::string_view why = failure_->what();
    fail(failure.status(), "the group of rank {} has failed: {}", mesh_.rank(), why);
    work_.reset();
    if (tell_others) mesh_.abort_all(failure.status(), cause_);
    answer_finished_jobs();
    begun_.splice(begun_.end(), queued_);
    for (const Job& job : begun_) {
        answer_(job.context, failure.status(), {reinterpret_cast<const uint8_t*>(why.data()), why.size()});
    }
    begun_.clear();
}

void Member::deliver(Message message) {
    const Header header = message.header;
    if (failure_ && header.topic <= Topic::kPing) {
        return mesh_.abort(header.from, failure_->status(), cause_);
    }
    mesh_.hear(message);
    if (!work_) return;
    if (header.topic == Topic::kAbort) {
        const std::string_view why(reinterpret_cast<const char*>(message.data.get()), message.data ? message.size : 0);
        const bool differs = header.status == DOCA_ERROR_INVALID_VALUE;
        return give_up({differs ? DOCA_ERROR_INVALID_VALUE : DOCA_ERROR_IO_FAILED, "{}", why}, false);
    }
    if (header.topic > Topic::kPong) return;
    guarded([&] {
        const Position& own = mesh_.position;
        if (header.position.number() == own.number() && header.position.signature != own.signature) {
            mesh_.disagree(header.from);
        }
        if (header.topic <= Topic::kCredit) return work_->exchange.deliver(std::move(message));
        if (header.topic <= Topic::kReply) return work_->one_sided.deliver(std::move(message));
    });
}

bool Member::progress() {
    bool moved = false;
    if (!failure_) {
        guarded([&] {
            mesh_.progress();
            if (!work_) return;
            moved = begin_jobs();
            moved |= work_->one_sided.progress();
            moved |= advance_collective();
            if (moved) answer_finished_jobs();
        });
    }
    if (leaving_ && !has_left_ && (failure_ || mesh_.has_left())) {
        has_left_ = true;
        answer_(*leaving_, DOCA_SUCCESS, {});
    }
    return moved;
}

bool Member::begin_jobs() {
    bool moved = false;
    for (; !queued_.empty(); moved = true) {
        Job& job = queued_.front();
        if (job.operation.kind == Kind::kFence && !begun_.empty()) break;
        begun_.splice(begun_.end(), queued_, queued_.begin());
        if (job.operation.kind == Kind::kFence) {
            job.done = true;
        } else if (is_collective(job.operation.kind)) {
            work_->collectives.push_back(&job);
        } else {
            work_->one_sided.begin(job);
        }
    }
    return moved;
}

bool Member::advance_collective() {
    Work& work = *work_;
    if (work.collectives.empty()) return false;
    Job& job = *work.collectives.front();
    if (!work.running) {
        mesh_.position = {mesh_.position.stage + 1, signature_of(job.operation)};
        latest_collective_ = job.operation;
        work.running.emplace(run_collective(work.exchange, job.operation));
    }
    const bool moved = work.running->advance(8);
    if (!work.exchange.has_sent_all() || !work.running->done()) return moved;
    ++mesh_.position.stage;
    work.running.reset();
    work.collectives.pop_front();
    job.done = true;
    return true;
}

void Member::answer_finished_jobs() {
    begun_.remove_if([this](const Job& job) {
        if (!job.done) return false;
        answer_(job.context, DOCA_SUCCESS,
                is_atomic(job.operation.kind) ? link::bytes_of(job.old_value) : link::Bytes());
        return true;
    });
}

}  // namespace softdpu::urom::ops
