// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/worker.hpp"

#include "runtime/base/text.hpp"

namespace softdpu::urom {
namespace {

constexpr uint32_t kUsualTasks = 64;

Status check_variable(const char* text, size_t index) {
    if (text == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "variable {} is null", index);
    const std::string_view variable = text;
    if (variable.starts_with('=') || variable.find('=') == std::string_view::npos ||
        variable.find(' ') != std::string_view::npos) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the variable {} must be NAME=VALUE, without spaces", quote(variable));
    }
    return DOCA_SUCCESS;
}

}  // namespace

Worker::Worker() { set_max_tasks(kUsualTasks); }

Status Worker::set_service(const Service& service) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(service.check_own());
    noticeboard_ = service.noticeboard();
    return DOCA_SUCCESS;
}

Status Worker::set_plugins(uint64_t plugins) {
    SOFTDPU_TRY(check_idle());
    if (plugins == 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the plugins are 0; join ids from the service's list with |");
    plugins_ = plugins;
    return DOCA_SUCCESS;
}

Status Worker::set_id(uint64_t id) {
    SOFTDPU_TRY(check_idle());
    id_ = wanted_id_ = id;
    return DOCA_SUCCESS;
}

Status Worker::set_group(uint32_t group) {
    SOFTDPU_TRY(check_idle());
    group_ = group;
    return DOCA_SUCCESS;
}

Status Worker::get_group(uint32_t& group) const {
    if (group_ == kNoGroup) return fail(DOCA_ERROR_NOT_FOUND, "the worker has no group; see doca_urom_worker_set_gid");
    group = static_cast<uint32_t>(group_);
    return DOCA_SUCCESS;
}

Status Worker::set_max_tasks(uint32_t count) {
    SOFTDPU_TRY(check_power_of_two("the number of tasks", count, kMaxSlots));
    const auto call_back = [](doca_urom_worker_cmd_task* task, doca_data own, doca_data context) {
        self(task).callback(task, own, context);
    };
    SOFTDPU_TRY(commands_.configure(call_back, call_back, count));
    max_tasks_ = count;
    return DOCA_SUCCESS;
}

Status Worker::set_cpus(const doca_cpu_set_t& cpus) {
    SOFTDPU_TRY(check_idle());
    std::string marks;
    for (int cpu = 0; cpu < UCS_CPU_SETSIZE; ++cpu) marks += doca_cpu_is_set(cpu, &cpus) != 0 ? '1' : '0';
    marks.erase(marks.find_last_of('1') + 1);
    if (marks.empty()) return fail(DOCA_ERROR_INVALID_VALUE, "the CPU set is empty");
    cpus_ = std::move(marks);
    return DOCA_SUCCESS;
}

Status Worker::set_environment(std::span<char* const> variables) {
    SOFTDPU_TRY(check_idle());
    size_t size = 0;
    for (size_t i = 0; i < variables.size(); ++i) {
        SOFTDPU_TRY(check_variable(variables[i], i));
        size += std::strlen(variables[i]) + sizeof(uint64_t);
        if (size > kMaxEnvironment) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the variables take more than {} bytes", kMaxEnvironment);
        }
    }
    environment_.assign(variables.begin(), variables.end());
    return DOCA_SUCCESS;
}

Status Worker::check_plan(const Terms& terms) const {
    if (plugins_ == 0)
        return fail(DOCA_ERROR_BAD_STATE, "the worker has no plugins; call doca_urom_worker_set_plugins");
    uint64_t offered = 0;
    for (const auto& plugin : terms.plugins) offered |= plugin.id;
    if ((plugins_ & ~offered) != 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the worker asks for the plugins {:#x}; the service has {:#x}", plugins_,
                    offered);
    }
    if (cpus_.size() > terms.cpu_count) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the worker asks for CPU {}; the service has 0 to {}", cpus_.size() - 1,
                    terms.cpu_count - 1);
    }
    return DOCA_SUCCESS;
}

Status Worker::on_start() {
    if (!noticeboard_)
        return fail(DOCA_ERROR_BAD_STATE, "the worker has no service; call doca_urom_worker_set_service");
    auto terms = noticeboard_->get();
    if (!terms) return fail(DOCA_ERROR_BAD_STATE, "the worker's service is not RUNNING; start it first");
    SOFTDPU_TRY(check_plan(*terms));
    SOFTDPU_TRY(alarm_.open(*engine()));
    store_.emplace(max_tasks_, terms->max_message);

    std::unique_ptr<Line> lease;
    const Status status = Line::connect(kLeaseName, poller_, lease);
    if (status == DOCA_ERROR_NOT_FOUND) return fail(DOCA_ERROR_NOT_PERMITTED, "the UROM service has gone");
    SOFTDPU_TRY(status);
    std::string request = message(Kind::kLease, terms->ticket, wanted_id_, group_, plugins_, cpus_);
    for (const std::string& variable : environment_) put(request, variable);
    lease->post(request);
    SOFTDPU_TRY(engine()->watch(poller_.fd()));

    set_device(*terms->device);
    terms_ = std::move(terms);
    lease_ = std::move(lease);
    id_ = wanted_id_;
    alarm_.set(kStartTimeout);
    return DOCA_ERROR_IN_PROGRESS;
}

void Worker::on_stop() {
    first_unsent_ = nullptr;
    process_.reset();
    if (lease_ != nullptr) lease_->post(message(Kind::kRelease));
    lease_ != nullptr ? alarm_.set(kStopTimeout) : alarm_.clear();
}

void Worker::on_idle() {
    alarm_.clear();
    engine()->unwatch(poller_.fd());
}

Status Worker::allocate(uint64_t plugin, doca_urom_worker_cmd_task*& task) {
    return commands_.allocate(nullptr, nullptr, {}, task, [&](Command& command) {
        store_->equip(command);
        command.plugin = plugin;
        command.callback = nullptr;
    });
}

Status Worker::check_room() {
    if (tasks_in_flight() < terms_->queue_depth) return DOCA_SUCCESS;
    return full_(DOCA_ERROR_AGAIN,
                 "the worker's queue is full with {} commands (doca_urom_daemon --queue-depth); call doca_pe_progress",
                 terms_->queue_depth);
}

void Worker::send(Command& command) {
    command.awaited_ = ++submissions_ * kMaxSlots + command.slot_;
    command.next_unsent_ = nullptr;
    (first_unsent_ == nullptr ? first_unsent_ : last_unsent_->next_unsent_) = &command;
    last_unsent_ = &command;
    send_unsent();
}

void Worker::send_unsent() {
    for (; first_unsent_ != nullptr; first_unsent_ = first_unsent_->next_unsent_) {
        const CommandHead head{.plugin = first_unsent_->plugin, .context = first_unsent_->awaited_};
        const Buf& payload = *first_unsent_->payload.buf;
        // A channel that has ended fails its tasks when it is next served.
        if (process_->channel().send(link::bytes_of(head), {payload.data(), payload.data_length()}) != DOCA_SUCCESS) {
            return;
        }
    }
}

bool Worker::accept(MessageReader notification) {
    notification.expect(Kind::kNotification);
    Command* command = store_->find(notification.number());
    Status status = notification.status();
    const uint64_t length = notification.number();
    if (command == nullptr) return false;
    const Command::Lent& response = command->response;
    const size_t capacity = terms_->max_message - kNotifyHeader;
    if (response.intact()) {
        notification.rest().copy(reinterpret_cast<char*>(response.memory), capacity);
        response.buf->set_data(response.memory, std::min(length, capacity));
    } else {
        status = fail(DOCA_ERROR_INVALID_VALUE, "a command's response buffer was released while it was in flight");
    }
    command->awaited_ = 0;
    tasks().complete(*command, status);
    return true;
}

bool Worker::serve_process() {
    while (const auto message = process_->peek()) {
        const bool accepted = accept(MessageReader(*message));
        process_->pop();
        send_unsent();
        if (accepted) return true;
    }
    if (process_->ended()) {
        fail(DOCA_ERROR_IO_FAILED, "lost the UROM worker {}, with {} commands in flight", id_, tasks_in_flight());
        stop_after_failure();
        return true;
    }
    if (running()) {
        send_unsent();
        return false;
    }
    if (!process_->open()) return false;
    process_->flush();
    alarm_.clear();
    become_running();
    return true;
}

bool Worker::serve_lease() {
    while (const auto news = lease_->take()) {
        MessageReader reader(*news);
        const Kind kind = reader.kind();
        if (kind == Kind::kRefusal) {
            reader.refusal();
            stop_after_failure();
        } else if (kind == Kind::kEnded) {
            fail(DOCA_ERROR_IO_FAILED, "the process of the UROM worker {} {}", id_, reader.text());
        } else if (kind != Kind::kGranted || process_ != nullptr) {
            throw_out_of_turn();
        } else if (state() == DOCA_CTX_STATE_STARTING) {
            id_ = reader.number();
            address_ = reader.text();
            if (Line::connect(address_, poller_, process_) != DOCA_SUCCESS)
                throw Error(DOCA_ERROR_IO_FAILED, "its process has gone");
            process_->post(message(Kind::kAttach, terms_->ticket, terms_->max_message));
        }
    }
    if (!lease_->ended()) return false;
    lease_.reset();
    // The line to the process tells of its end in turn, after its last notifications.
    if (process_ != nullptr) return false;
    if (state() == DOCA_CTX_STATE_STARTING) throw Error(DOCA_ERROR_IO_FAILED, "the service hung up");
    alarm_.clear();
    return true;
}

bool Worker::time_out() {
    const bool starting = state() == DOCA_CTX_STATE_STARTING;
    fail(DOCA_ERROR_TIME_OUT, "the UROM service did not {} the worker in {} s", starting ? "start" : "stop",
         (starting ? kStartTimeout : kStopTimeout).count());
    lease_.reset();
    alarm_.clear();
    stop_after_failure();
    return true;
}

bool Worker::serve() {
    for (size_t n = poller_.refresh(); n > 0; --n) {
        const link::Endpoint* endpoint = poller_.next();
        if (endpoint == nullptr) break;
        if (endpoint->owner == process_.get() ? serve_process() : serve_lease()) return true;
    }
    if (!alarm_.due()) return false;
    // The time may have been the program's own, spent elsewhere.
    const auto moved = [](const std::unique_ptr<Line>& line) { return line != nullptr && line->moved(); };
    if (!moved(lease_) && !moved(process_)) return time_out();
    alarm_.set(kLastChance);
    return false;
}

bool Worker::poll() {
    const doca_ctx_states before = state();
    try {
        if (!serve()) return false;
    } catch (const Error& error) {
        fail(DOCA_ERROR_IO_FAILED, "lost the UROM worker {}: {}", id_, error.what());
        lease_.reset();
        stop_after_failure();
    }
    // Programs take the first progress after a submission for the task's callback, so no step is left over for later.
    if (before == DOCA_CTX_STATE_RUNNING && running()) return tasks().step();
    report_state();
    return true;
}

}  // namespace softdpu::urom
