// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/service.hpp"

#include <bit>
#include "runtime/diag/finding.hpp"

namespace softdpu::urom {

Status check_power_of_two(std::string_view what, uint32_t count, uint64_t most) {
    if (std::has_single_bit(count) && count <= most) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}; it must be a power of two, up to {}", what, count, most);
}

Status release(Task& task) {
    if (task.context().inherited()) return DOCA_SUCCESS;
    if (task.in_flight()) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_task>(&task)}, "the {} task was released in flight",
                     task.kind().name);
        return fail(DOCA_ERROR_NOT_PERMITTED, "the {} task is in flight; wait for its callback", task.kind().name);
    }
    SOFTDPU_TRY(task.check_held());
    task.free();
    return DOCA_SUCCESS;
}

Status GroupQueryTask::on_submit() {
    return callback != nullptr ? DOCA_SUCCESS : fail(DOCA_ERROR_INVALID_VALUE, "the task has no callback; set one");
}

Status GroupQueryTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    ids.clear();
    return static_cast<UromService&>(context()).send_query(*this);
}

UromService::UromService() {
    const auto dispatch = [](doca_urom_service_get_workers_by_gid_task* task, doca_data own, doca_data context) {
        self(task).callback(task, own, context);
    };
    std::ignore = group_tasks_.configure(dispatch, dispatch, kGroupTasks);
}

Status UromService::set_dev(Device& device) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(device.check_open());
    set_device(device);
    return DOCA_SUCCESS;
}

Status UromService::set_max_workers(uint32_t count) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(check_power_of_two("the number of workers", count, uint64_t{1} << 31));
    max_workers_ = count;
    return DOCA_SUCCESS;
}

Status UromService::set_max_message(size_t size) {
    SOFTDPU_TRY(check_idle());
    if (size < kMinMessageSize || size > kMaxMessageSize) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message size is {}; it must be from {} to {}", size, kMinMessageSize,
                    kMaxMessageSize);
    }
    max_message_ = size;
    return DOCA_SUCCESS;
}

Status UromService::get_plugins(const doca_urom_service_plugin_info*& plugins, size_t& count) const {
    SOFTDPU_TRY(check_running());
    if (params_->plugins.empty()) return fail(DOCA_ERROR_NOT_FOUND, "the service has no plugins; see UROM_PLUGIN_PATH");
    plugins = params_->plugins.data();
    count = params_->plugins.size();
    return DOCA_SUCCESS;
}

Status UromService::get_cpuset(doca_cpu_set_t& cpus) const {
    SOFTDPU_TRY(check_running());
    cpus = {};
    const auto count = static_cast<int>(std::min<uint64_t>(params_->cpu_count, UCS_CPU_SETSIZE));
    for (int cpu = 0; cpu < count; ++cpu) DOCA_CPU_SET(cpu, &cpus);
    return DOCA_SUCCESS;
}

Status UromService::allocate(uint32_t group, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
                             doca_urom_service_get_workers_by_gid_task*& task) {
    return group_tasks_.allocate(nullptr, nullptr, {}, task, [&](GroupQueryTask& made) {
        made.group = group;
        made.callback = callback;
        made.ids.clear();
    });
}

Status UromService::send_query(GroupQueryTask& task) {
    if (daemon_->send(message(MessageType::kGroupQuery, task.group)) != DOCA_SUCCESS) return DOCA_ERROR_IO_FAILED;
    if (queries_.empty()) timer_.set(DaemonClient::kReplyTimeout);
    queries_.push_back(&task);
    return DOCA_ERROR_IN_PROGRESS;
}

Status UromService::on_start() {
    if (!has_device()) return fail(DOCA_ERROR_BAD_STATE, "the service has no device; call doca_urom_service_set_dev");
    SOFTDPU_TRY(device().require(Cap::kUromService));
    if (const uint64_t limit = device()[Cap::kUromMaxMsgSize]; max_message_ > limit) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message size is {}; the device's limit is {}", max_message_, limit);
    }
    SOFTDPU_TRY(timer_.open(*this));
    auto daemon = std::make_unique<DaemonClient>();
    auto params = std::make_shared<ServiceParams>();
    SOFTDPU_TRY(daemon->open(device(), max_workers_, max_message_, *params));
    SOFTDPU_TRY(watch(daemon->fd()));
    daemon_ = std::move(daemon);
    params_ = std::move(params);
    shared_params_->set(params_);
    return DOCA_SUCCESS;
}

void UromService::on_stop() {
    shared_params_->set(nullptr);
    queries_.clear();
    timer_.clear();
    engine()->unwatch(daemon_->fd());
    daemon_.reset();
}

void UromService::handle_reply(std::string_view message) {
    MessageReader reader(message);
    reader.expect(MessageType::kGroupReply);
    if (queries_.empty()) throw_unexpected_message();
    GroupQueryTask& task = *queries_.front();
    while (!reader.empty()) task.ids.push_back(reader.number());
    queries_.pop_front();
    queries_.empty() ? timer_.clear() : timer_.set(DaemonClient::kReplyTimeout);
    tasks().complete(task, DOCA_SUCCESS);
}

bool UromService::poll() {
    if (!running()) return false;
    try {
        if (const auto message = daemon_->take()) {
            handle_reply(*message);
        } else if (daemon_->lost()) {
            throw Error(DOCA_ERROR_IO_FAILED, "it has gone");
        } else if (timer_.expired()) {
            throw Error(DOCA_ERROR_IO_FAILED, "it did not answer in {} s", DaemonClient::kReplyTimeout.count());
        } else {
            return false;
        }
    } catch (const Error& error) {
        log_error(DOCA_ERROR_IO_FAILED, "lost the UROM service: {}", error.what());
        stop_after_failure();
    }
    // Programs expect the first progress after a submission to run the task's callback.
    return tasks().step();
}

bool UromService::arm_events() {
    if (!running()) return false;
    daemon_->arm();
    return daemon_->lost() || timer_.expired();
}

}  // namespace softdpu::urom
