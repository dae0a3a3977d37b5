// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_probe.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "runtime/core/task/task_pool.hpp"
#include "runtime/diag/faults.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/stats.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu {
namespace {

/// A seed reorders at most this many tasks at the front of a queue.
constexpr size_t kReorderWindow = 16;

constinit IntrusiveQueue<TaskProbe> all_probes;
constinit std::atomic<uint64_t> probe_count{0};
constinit std::atomic<uint64_t> last_trace_id{0};

size_t data_length_of(const Buf* buf) {
    size_t length = 0;
    for (; buf != nullptr && buf->live(); buf = buf->next()) length += buf->data_length();
    return length;
}

bool records_times() { return diag::options.trace || diag::options.stats; }

}  // namespace

TaskProbe::TaskProbe(TaskQueue& queue, Context& context)
    : queue_(queue),
      context_(context),
      random_state_(diag::splitmix64(diag::splitmix64(diag::options.seed.value_or(0)) + ++probe_count)) {
    if (diag::checking()) checks_.emplace(context);
    const auto held = diag::lock();
    all_probes.push(*this);
}

TaskProbe::~TaskProbe() {
    const auto held = diag::lock();
    all_probes.remove(*this);
}

/// Applies SOFTDPU_FAULT to the task. An error returned fails the submit; one in `probed` fails the task later.
Status TaskProbe::inject_faults(const Task& task, ProbedTask& probed) const {
    if (!diag::device_lost() && diag::pass_fault_point("device").error != DOCA_SUCCESS) {
        const auto held = diag::lock();
        for (TaskProbe* probe = all_probes.front(); probe != nullptr; probe = probe->queue_next) {
            if (!probe->context_.inherited()) probe->context_.wake();
        }
    }
    const diag::FaultEffect fault = diag::pass_fault_point(task.kind().name);
    // A card reports a full queue at submission.
    if (fault.error == DOCA_ERROR_AGAIN || fault.error == DOCA_ERROR_FULL) return fault.error;
    probed.injected = diag::device_lost() ? DOCA_ERROR_DEVICE_FATAL_ERROR : fault.error;
    if (fault.delay.count() > 0) probed.not_before = diag::trace_clock() + fault.delay.count();
    return DOCA_SUCCESS;
}

void TaskProbe::randomize_schedule(ProbedTask& probed) {
    const uint64_t random = diag::splitmix64(random_state_++);
    probed.starts_at_flush = random % 4 == 0;
    probed.polls_to_start = probed.starts_at_flush ? 0 : (random >> 8) % 8;
    probed.polls_to_report = (random >> 16) % 2 == 0 ? 0 : (random >> 24) % 8;
}

Status TaskProbe::submit(Task& task, uint32_t flags, TaskObserver* observer) {
    SOFTDPU_TRY(queue_.check_admission(task, flags));
    if (checks_) SOFTDPU_TRY(checks_->submitting(task));
    ProbedTask probed;
    if (diag::options.faults) SOFTDPU_TRY(inject_faults(task, probed));
    if (records_times()) probed.submitted_at = diag::trace_clock();
    if (probed.injected == DOCA_SUCCESS || !task.kind().acts_on_submit) SOFTDPU_TRY(task.accept());
    if (diag::options.seed) randomize_schedule(probed);
    if (records_times()) {
        probed.bytes = task.source != nullptr ? data_length_of(task.source) : task.message_length();
        for (const doca_buf* buf : task.batch_sources()) probed.bytes += data_length_of(self_or_null(buf));
    }
    if (diag::options.trace) {
        probed.id = ++last_trace_id;
        diag::trace_task(
            true, task.kind().name, probed.id, probed.submitted_at,
            fmt::format(R"("context":"{}","task":"{}")", handle_of<doca_ctx>(&context_), handle_of<doca_task>(&task)));
    }
    probed_[&task] = probed;
    queue_.admit(task, flags, observer);
    queue_.staged_.push(task);
    if (checks_) checks_->submitted(task, flags);
    if ((flags & DOCA_TASK_SUBMIT_FLAG_FLUSH) != 0) flush();
    return DOCA_SUCCESS;
}

void TaskProbe::flush() {
    while (!queue_.staged_.empty()) {
        Task& task = queue_.staged_.pop();
        ProbedTask& probed = probed_[&task];
        if (checks_) checks_->flushed(task);
        const bool plain = probed.injected == DOCA_SUCCESS;
        if (!plain) {
            const SubjectScope subject(task.kind());
            task.save_error(fail_quietly(probed.injected, "SOFTDPU_FAULT injected this error"));
        }
        const bool first = plain && held_.empty() && probed.not_before == 0 && probed.polls_to_start == 0;
        if (task.kind().waits) {
            // The peer relies on the order of these tasks, so only the callback may be delayed.
            plain ? queue_.begin_waiting(task) : queue_.end(task, probed.injected);
        } else if (!first) {
            held_.push(task);
        } else if (probed.starts_at_flush && queue_.threads_ == 0 && queue_.pending_.empty()) {
            // As on a card, a failure shows only in a progress call.
            probed.injected = queue_.execute_here(task);
            if (probed.injected != DOCA_SUCCESS) task.save_error(probed.injected);
            probed.injected == DOCA_SUCCESS ? queue_.end(task, DOCA_SUCCESS) : held_.push(task);
        } else {
            queue_.pending_.push(task);
        }
    }
    queue_.start_pending();
}

void TaskProbe::cancel() {
    while (!held_.empty()) queue_.pending_.push(held_.pop());
    if (checks_) checks_->stopping();
}

bool TaskProbe::must_stop() const {
    return diag::device_lost() && (context_.running() || context_.state() == DOCA_CTX_STATE_STARTING);
}

bool TaskProbe::has_work() const { return !held_.empty() || must_stop(); }

bool TaskProbe::is_due(const ProbedTask& probed, uint8_t& polls) const {
    if (!context_.running()) return true;
    if (polls > 0) {
        --polls;
        return false;
    }
    if (probed.not_before == 0 || diag::trace_clock() >= probed.not_before) return true;
    ::sched_yield();
    return false;
}

/// Tasks keep their order if one appends to a buffer of the other, or if the earlier one's report needs a later task.
bool TaskProbe::may_overtake(const Task& task) const {
    for (const Task* earlier = held_.front(); earlier != &task; earlier = earlier->queue_next) {
        const auto writes_to = [](const Task& writer, const Task& other) {
            return writer.destination != nullptr &&
                   (writer.destination == other.source || writer.destination == other.destination);
        };
        if (earlier->report_later_ || writes_to(*earlier, task) || writes_to(task, *earlier)) return false;
    }
    return true;
}

void TaskProbe::release_held() {
    Task* next = held_.front();
    for (size_t left = diag::options.seed && !queue_.keeps_order ? kReorderWindow : 1; left > 0 && next != nullptr;
         --left) {
        Task& task = *std::exchange(next, next->queue_next);
        ProbedTask& probed = probed_[&task];
        if (!is_due(probed, probed.polls_to_start) || !may_overtake(task)) continue;
        if (probed.injected == DOCA_SUCCESS) {
            held_.remove(task);
            queue_.pending_.push(task);
        } else if (queue_.pending_.empty() && queue_.running_.empty()) {
            held_.remove(task);
            return queue_.end(task, probed.injected);
        }
    }
}

bool TaskProbe::step() {
    release_held();
    if (must_stop()) {
        log_error(DOCA_ERROR_DEVICE_FATAL_ERROR, "the device is lost, by SOFTDPU_FAULT, so a context stops");
        context_.stop_after_failure();
        return true;
    }
    if (queue_.in_flight_ == 0) return false;
    const bool worked = queue_.advance();
    if (queue_.finished_.empty()) return worked || queue_.help_engine_threads();
    ProbedTask& probed = probed_[queue_.finished_.front()];
    if (!is_due(probed, probed.polls_to_report)) return false;
    deliver(queue_.pop_finished());
    return true;
}

void TaskProbe::deliver(Task& task) {
    if (task.status_ == DOCA_ERROR_IO_FAILED && diag::device_lost()) task.status_ = DOCA_ERROR_DEVICE_FATAL_ERROR;
    const bool failed = task.status() != DOCA_SUCCESS;
    const size_t written = failed ? 0 : task.output_length_;
    if (checks_) checks_->delivering(task, written);
    if (!records_times()) return queue_.deliver(task);

    const ProbedTask& probed = probed_[&task];
    const char* name = task.kind().name;
    const int64_t now = diag::trace_clock();
    const size_t bytes = failed ? 0 : probed.bytes > 0 ? probed.bytes : written;
    if (diag::options.stats) diag::count_in_stats(name, failed, bytes, now - probed.submitted_at);
    if (diag::options.trace) {
        diag::trace_task(false, name, probed.id, now,
                         fmt::format(R"("status":"{}","bytes":{})", status_name(task.status()), bytes));
    }
    const int64_t called_at = diag::trace_clock();
    queue_.deliver(task);  // The callback may destroy this object.
    if (diag::options.trace) diag::trace_span("callback", fmt::format("{} callback", name), called_at, "");
}

}  // namespace softdpu
