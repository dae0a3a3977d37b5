// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/task_probe.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "runtime/core/task/context.hpp"
#include "runtime/diag/faults.hpp"
#include "runtime/diag/options.hpp"
#include "runtime/diag/stats.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu {
namespace {

/// A seed reorders so many tasks at the front of a queue.
constexpr size_t kReorderWindow = 16;

constinit IntrusiveQueue<TaskProbe> all_probes;
constinit std::atomic<uint64_t> probes_made{0};
constinit std::atomic<uint64_t> flights_begun{0};

size_t data_length_of(const Buf* buf) {
    size_t length = 0;
    for (; buf != nullptr && buf->live(); buf = buf->next()) length += buf->data_length();
    return length;
}

bool takes_times() { return diag::options.trace || diag::options.stats; }

}  // namespace

TaskProbe::TaskProbe(TaskQueue& queue, Context& context)
    : queue_(queue),
      context_(context),
      dice_(diag::scramble(diag::scramble(diag::options.seed.value_or(0)) + ++probes_made)) {
    if (diag::checking()) checks_.emplace(context);
    const auto held = diag::lock();
    all_probes.push(*this);
}

TaskProbe::~TaskProbe() {
    const auto held = diag::lock();
    all_probes.remove(*this);
}

/// An error is that of the submit.
Status TaskProbe::strike(const Task& task, Flight& flight) const {
    if (!diag::device_lost() && diag::pass("device").error != DOCA_SUCCESS) {
        const auto held = diag::lock();
        for (TaskProbe* probe = all_probes.front(); probe != nullptr; probe = probe->queue_next) probe->context_.wake();
    }
    const diag::Strike struck = diag::pass(task.kind().name);
    // A card says at once that it has no room.
    if (struck.error == DOCA_ERROR_AGAIN || struck.error == DOCA_ERROR_FULL) return struck.error;
    flight.injected = diag::device_lost() ? DOCA_ERROR_DEVICE_FATAL_ERROR : struck.error;
    if (struck.delay.count() > 0) flight.not_before = diag::trace_clock() + struck.delay.count();
    return DOCA_SUCCESS;
}

void TaskProbe::draw(Flight& flight) {
    const uint64_t dice = diag::scramble(dice_++);
    flight.starts_at_flush = dice % 4 == 0;
    flight.polls_to_start = flight.starts_at_flush ? 0 : (dice >> 8) % 8;
    flight.polls_to_report = (dice >> 16) % 2 == 0 ? 0 : (dice >> 24) % 8;
}

Status TaskProbe::submit(Task& task, uint32_t flags, TaskObserver* observer) {
    SOFTDPU_TRY(queue_.check_admission(task, flags));
    if (checks_) SOFTDPU_TRY(checks_->submitting(task));
    Flight flight;
    if (diag::options.faults) SOFTDPU_TRY(strike(task, flight));
    if (takes_times()) flight.submitted_at = diag::trace_clock();
    if (flight.injected == DOCA_SUCCESS || !task.kind().acts_on_departure) SOFTDPU_TRY(task.depart());
    if (diag::options.seed) draw(flight);
    if (takes_times()) flight.bytes = task.source != nullptr ? data_length_of(task.source) : task.message_length();
    if (diag::options.trace) {
        flight.id = ++flights_begun;
        diag::trace_task(
            true, task.kind().name, flight.id, flight.submitted_at,
            fmt::format(R"("context":"{}","task":"{}")", handle_of<doca_ctx>(&context_), handle_of<doca_task>(&task)));
    }
    flights_[&task] = flight;
    queue_.stage(task, flags, observer);
    if (checks_) checks_->submitted(task, flags);
    if ((flags & DOCA_TASK_SUBMIT_FLAG_FLUSH) != 0) flush();
    return DOCA_SUCCESS;
}

void TaskProbe::flush() {
    while (!queue_.staged_.empty()) {
        Task& task = queue_.staged_.pop();
        Flight& flight = flights_[&task];
        if (checks_) checks_->flushed(task);
        const bool plain = flight.injected == DOCA_SUCCESS;
        const bool first = plain && held_.empty() && flight.not_before == 0 && flight.polls_to_start == 0;
        if (task.kind().waits) {
            // Its peer relies on the order, so only its callback may be late.
            plain ? queue_.begin_waiting(task) : queue_.end(task, flight.injected);
        } else if (!first) {
            held_.push(task);
        } else if (flight.starts_at_flush && queue_.threads_ == 0 && queue_.pending_.empty()) {
            // As on a card, a failure shows only in a progress call.
            flight.injected = queue_.execute_here(task);
            if (flight.injected != DOCA_SUCCESS) task.save_error(flight.injected);
            flight.injected == DOCA_SUCCESS ? queue_.end(task, DOCA_SUCCESS) : held_.push(task);
        } else {
            queue_.pending_.push(task);
        }
    }
    queue_.set_going();
}

void TaskProbe::cancel() {
    while (!held_.empty()) queue_.pending_.push(held_.pop());
    if (checks_) checks_->stopping();
}

bool TaskProbe::must_stop() const {
    return diag::device_lost() && (context_.running() || context_.state() == DOCA_CTX_STATE_STARTING);
}

bool TaskProbe::has_work() const { return !held_.empty() || must_stop(); }

bool TaskProbe::is_due(const Flight& flight, uint8_t& polls) const {
    if (!context_.running()) return true;
    if (polls > 0) {
        --polls;
        return false;
    }
    if (flight.not_before == 0 || diag::trace_clock() >= flight.not_before) return true;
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
        Flight& flight = flights_[&task];
        if (!is_due(flight, flight.polls_to_start) || !may_overtake(task)) continue;
        if (flight.injected == DOCA_SUCCESS) {
            held_.remove(task);
            queue_.pending_.push(task);
        } else if (queue_.pending_.empty() && queue_.running_.empty()) {
            held_.remove(task);
            return queue_.end(task, flight.injected);
        }
    }
}

bool TaskProbe::step() {
    release_held();
    if (must_stop()) {
        fail(DOCA_ERROR_DEVICE_FATAL_ERROR, "the device is lost, by SOFTDPU_FAULT, so a context stops");
        context_.stop_after_failure();
        return true;
    }
    if (queue_.in_flight_ == 0) return false;
    const bool worked = queue_.advance();
    if (queue_.finished_.empty()) return worked || queue_.lend_a_hand();
    Flight& flight = flights_[queue_.finished_.front()];
    if (!is_due(flight, flight.polls_to_report)) return false;
    deliver(queue_.finished_.pop());
    return true;
}

void TaskProbe::deliver(Task& task) {
    if (task.status_ == DOCA_ERROR_IO_FAILED && diag::device_lost()) task.status_ = DOCA_ERROR_DEVICE_FATAL_ERROR;
    const bool failed = task.status() != DOCA_SUCCESS;
    const size_t written = failed ? 0 : task.output_length_;
    if (checks_) checks_->delivering(task, written);
    if (!takes_times()) return queue_.deliver(task);

    const Flight& flight = flights_[&task];
    const char* name = task.kind().name;
    const int64_t now = diag::trace_clock();
    const size_t bytes = failed ? 0 : flight.bytes > 0 ? flight.bytes : written;
    if (diag::options.stats) diag::count_in_stats(name, failed, bytes, now - flight.submitted_at);
    if (diag::options.trace) {
        diag::trace_task(false, name, flight.id, now,
                         fmt::format(R"("status":"{}","bytes":{})", status_name(task.status()), bytes));
    }
    const int64_t called_at = diag::trace_clock();
    queue_.deliver(task);  // The callback may destroy this object.
    if (diag::options.trace) diag::trace_span("callback", fmt::format("{} callback", name), called_at, "");
}

}  // namespace softdpu
