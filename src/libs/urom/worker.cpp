// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/worker.hpp"

#include "libs/urom/protocol/fault.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::urom {
namespace {

constexpr uint32_t kDefaultMaxTasks = 64;
/// Extends an expired deadline if a connection has made progress meanwhile.
constexpr std::chrono::seconds kGracePeriod{20};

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

UromWorker::UromWorker() { std::ignore = set_max_tasks(kDefaultMaxTasks); }

Status UromWorker::set_service(const UromService& service) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(service.check_own());
    shared_params_ = service.shared_params();
    return DOCA_SUCCESS;
}

Status UromWorker::set_plugins(uint64_t plugins) {
    SOFTDPU_TRY(check_idle());
    if (plugins == 0)
        return fail(DOCA_ERROR_INVALID_VALUE, "the plugins are 0; join ids from the service's list with |");
    plugins_ = plugins;
    return DOCA_SUCCESS;
}

Status UromWorker::set_id(uint64_t id) {
    SOFTDPU_TRY(check_idle());
    id_ = wanted_id_ = id;
    return DOCA_SUCCESS;
}

Status UromWorker::set_group(uint32_t group) {
    SOFTDPU_TRY(check_idle());
    group_ = group;
    return DOCA_SUCCESS;
}

Status UromWorker::get_group(uint32_t& group) const {
    if (group_ == kNoGroup) return fail(DOCA_ERROR_NOT_FOUND, "the worker has no group; see doca_urom_worker_set_gid");
    group = static_cast<uint32_t>(group_);
    return DOCA_SUCCESS;
}

Status UromWorker::set_max_tasks(uint32_t count) {
    SOFTDPU_TRY(check_power_of_two("the number of tasks", count, kMaxSlots));
    const auto dispatch = [](doca_urom_worker_cmd_task* task, doca_data own, doca_data context) {
        self(task).callback(task, own, context);
    };
    SOFTDPU_TRY(commands_.configure(dispatch, dispatch, count));
    max_tasks_ = count;
    return DOCA_SUCCESS;
}

Status UromWorker::set_cpus(const doca_cpu_set_t& cpus) {
    SOFTDPU_TRY(check_idle());
    std::string mask;
    for (int cpu = 0; cpu < UCS_CPU_SETSIZE; ++cpu) mask += doca_cpu_is_set(cpu, &cpus) != 0 ? '1' : '0';
    mask.erase(mask.find_last_of('1') + 1);
    if (mask.empty()) return fail(DOCA_ERROR_INVALID_VALUE, "the CPU set is empty");
    cpus_ = std::move(mask);
    return DOCA_SUCCESS;
}

Status UromWorker::set_environment(std::span<char* const> variables) {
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

Status UromWorker::check_config(const ServiceParams& params) const {
    if (plugins_ == 0)
        return fail(DOCA_ERROR_BAD_STATE, "the worker has no plugins; call doca_urom_worker_set_plugins");
    uint64_t offered = 0;
    for (const auto& plugin : params.plugins) offered |= plugin.id;
    if ((plugins_ & ~offered) != 0) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the worker asks for the plugins {:#x}; the service has {:#x}", plugins_,
                    offered);
    }
    SOFTDPU_TRY(check_power_of_two("the number of tasks", max_tasks_, (*params.device)[Cap::kUromMaxInflightTasks]));
    if (cpus_.size() > params.cpu_count) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the worker asks for CPU {}; the service has 0 to {}", cpus_.size() - 1,
                    params.cpu_count - 1);
    }
    return DOCA_SUCCESS;
}

Status UromWorker::on_start() {
    if (!shared_params_)
        return fail(DOCA_ERROR_BAD_STATE, "the worker has no service; call doca_urom_worker_set_service");
    auto params = shared_params_->get();
    if (!params) return fail(DOCA_ERROR_BAD_STATE, "the worker's service is not RUNNING; start it first");
    SOFTDPU_TRY(check_config(*params));
    SOFTDPU_TRY(timer_.open(*this));
    store_.emplace(max_tasks_, params->max_message);

    std::unique_ptr<MessageConnection> lease;
    const Status status = MessageConnection::connect(kLeaseAddress, poller_, lease);
    if (status == DOCA_ERROR_NOT_FOUND) return fail(DOCA_ERROR_NOT_PERMITTED, "the UROM service has gone");
    SOFTDPU_TRY(status);
    std::string request = message(MessageType::kLease, params->ticket, wanted_id_, group_, plugins_, cpus_);
    for (const std::string& variable : environment_) put(request, variable);
    lease->post(request);
    SOFTDPU_TRY(watch(poller_.fd()));

    set_device(*params->device);
    params_ = std::move(params);
    lease_ = std::move(lease);
    id_ = wanted_id_;
    timer_.set(kStartTimeout);
    return DOCA_ERROR_IN_PROGRESS;
}

void UromWorker::on_stop() {
    unsent_ = {};
    fabric_is_cut_ = false;
    if (process_ != nullptr) reporter_.finish(*process_);
    process_.reset();
    if (lease_ != nullptr) lease_->post(message(MessageType::kRelease));
    lease_ != nullptr ? timer_.set(kStopTimeout) : timer_.clear();
}

void UromWorker::on_idle() {
    timer_.clear();
    engine()->unwatch(poller_.fd());
}

Status UromWorker::allocate(uint64_t plugin, doca_urom_worker_cmd_task*& task) {
    return commands_.allocate(nullptr, nullptr, {}, task, [&](CommandTask& command) {
        store_->assign_slot(command);
        command.plugin = plugin;
        command.callback = nullptr;
    });
}

Status UromWorker::count_refusal() {
    SOFTDPU_TRY(check_running());
    reporter_.count_refusal(*process_);
    return DOCA_SUCCESS;
}

Status UromWorker::check_queue_space() {
    if (tasks_in_flight() < params_->queue_depth) return DOCA_SUCCESS;
    reporter_.count_refusal(*process_);
    return full_(DOCA_ERROR_AGAIN,
                 "the worker's queue is full with {} commands (doca_urom_daemon --queue-depth); call doca_pe_progress",
                 params_->queue_depth);
}

void UromWorker::send(CommandTask& command) {
    if (!fabric_is_cut_ && fault_strikes(kFabricFault)) {
        fabric_is_cut_ = true;
        process_->post(message(MessageType::kCutFabric));
    }
    reporter_.note_depth(*process_, tasks_in_flight());
    command.urom_context_ = ++submissions_ * kMaxSlots + command.slot_;
    unsent_.push(command);
    send_unsent();
}

void UromWorker::send_unsent() {
    for (; !unsent_.empty(); unsent_.pop()) {
        const CommandHead head{.plugin = unsent_.front()->plugin, .context = unsent_.front()->urom_context_};
        const Buf& payload = *unsent_.front()->payload.buf;
        // If the channel has closed, the next `serve_process` fails the tasks.
        if (process_->channel().send(link::bytes_of(head), {payload.data(), payload.data_length()}) != DOCA_SUCCESS) {
            return;
        }
    }
}

bool UromWorker::handle_notification(MessageReader notification) {
    if (const MessageType type = notification.type(); type != MessageType::kNotification) {
        if (type != MessageType::kStray) throw_unexpected_message();
        diag::report(diag::Rule::kStrayNotification, {handle_of<doca_urom_worker>(this)}, "{}", notification.text());
        return false;
    }
    CommandTask* command = store_->find(notification.number());
    Status status = notification.status();
    const uint64_t length = notification.number();
    if (command == nullptr) return false;
    const CommandTask::TaskBuf& response = command->response;
    const size_t capacity = params_->max_message - kNotifyHeaderSize;
    if (response.intact()) {
        notification.rest().copy(reinterpret_cast<char*>(response.memory), capacity);
        std::ignore = response.buf->set_data(response.memory, std::min(length, capacity));
    } else {
        status = fail(DOCA_ERROR_INVALID_VALUE, "a command's response buffer was released while it was in flight");
    }
    command->urom_context_ = 0;
    if (tasks_in_flight() <= 1) reporter_.send(*process_);  // The program may now make no call for a long time.
    tasks().complete(*command, status);
    return true;
}

bool UromWorker::serve_process() {
    while (const auto message = process_->peek()) {
        const bool accepted = handle_notification(MessageReader(*message));
        process_->pop();
        send_unsent();
        if (accepted) return true;
    }
    if (process_->ended()) {
        log_error(DOCA_ERROR_IO_FAILED, "lost the UROM worker {}, with {} commands in flight", id_, tasks_in_flight());
        stop_after_failure();
        return true;
    }
    if (running()) {
        send_unsent();
        return false;
    }
    if (!process_->is_open()) return false;
    process_->flush();
    timer_.clear();
    become_running();
    return true;
}

bool UromWorker::serve_lease() {
    while (const auto received = lease_->take()) {
        MessageReader reader(*received);
        const MessageType type = reader.type();
        if (type == MessageType::kRefusal) {
            std::ignore = reader.refusal();
            stop_after_failure();
        } else if (type == MessageType::kExited) {
            log_error(DOCA_ERROR_IO_FAILED, "the process of the UROM worker {} {}", id_, reader.text());
        } else if (type != MessageType::kGranted || process_ != nullptr) {
            throw_unexpected_message();
        } else if (state() == DOCA_CTX_STATE_STARTING) {
            id_ = reader.number();
            address_ = reader.text();
            if (MessageConnection::connect(address_, poller_, process_) != DOCA_SUCCESS)
                throw Error(DOCA_ERROR_IO_FAILED, "its process has gone");
            process_->post(message(MessageType::kAttach, params_->ticket, params_->max_message));
        }
    }
    if (!lease_->ended()) return false;
    lease_.reset();
    // The connection to the process reports the exit itself, after the last notifications.
    if (process_ != nullptr) return false;
    if (state() == DOCA_CTX_STATE_STARTING) throw Error(DOCA_ERROR_IO_FAILED, "the service hung up");
    timer_.clear();
    return true;
}

bool UromWorker::time_out() {
    const bool starting = state() == DOCA_CTX_STATE_STARTING;
    log_error(DOCA_ERROR_TIME_OUT, "the UROM service did not {} the worker in {} s", starting ? "start" : "stop",
              (starting ? kStartTimeout : kStopTimeout).count());
    lease_.reset();
    timer_.clear();
    stop_after_failure();
    return true;
}

bool UromWorker::serve() {
    for (size_t n = poller_.refresh(); n > 0; --n) {
        const link::Pollable* endpoint = poller_.next();
        if (endpoint == nullptr) break;
        if (endpoint->owner == process_.get() ? serve_process() : serve_lease()) return true;
    }
    if (!timer_.expired()) return false;
    // The program may have spent the time elsewhere, without calling progress.
    const auto active = [](const std::unique_ptr<MessageConnection>& connection) {
        return connection != nullptr && connection->take_activity();
    };
    if (!active(lease_) && !active(process_)) return time_out();
    timer_.set(kGracePeriod);
    return false;
}

bool UromWorker::arm_events() {
    if (running()) reporter_.send(*process_);
    return poller_.arm() || timer_.expired();
}

bool UromWorker::poll() {
    const doca_ctx_states before = state();
    if (before == DOCA_CTX_STATE_RUNNING) reporter_.send_if_due(*process_);
    try {
        if (!serve()) return false;
    } catch (const Error& error) {
        log_error(DOCA_ERROR_IO_FAILED, "lost the UROM worker {}: {}", id_, error.what());
        lease_.reset();
        stop_after_failure();
    }
    // Programs expect the first progress after a submission to run the task's callback, so run it now.
    if (before == DOCA_CTX_STATE_RUNNING && running()) return tasks().step();
    report_state();
    return true;
}

}  // namespace softdpu::urom
