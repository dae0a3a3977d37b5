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

Status GroupTask::depart() {
    return callback != nullptr ? DOCA_SUCCESS : fail(DOCA_ERROR_INVALID_VALUE, "the task has no callback; set one");
}

Status GroupTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    ids.clear();
    return static_cast<Service&>(context()).ask(*this);
}

Service::Service() {
    const auto call_back = [](doca_urom_service_get_workers_by_gid_task* task, doca_data own, doca_data context) {
        self(task).callback(task, own, context);
    };
    group_tasks_.configure(call_back, call_back, kGroupTasks);
}

Status Service::set_dev(Device& device) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(device.check_open());
    set_device(device);
    return DOCA_SUCCESS;
}

Status Service::set_max_workers(uint32_t count) {
    SOFTDPU_TRY(check_idle());
    SOFTDPU_TRY(check_power_of_two("the number of workers", count, uint64_t{1} << 31));
    max_workers_ = count;
    return DOCA_SUCCESS;
}

Status Service::set_max_message(size_t size) {
    SOFTDPU_TRY(check_idle());
    if (size < kSmallestMessage || size > kLargestMessage) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the message size is {}; it must be from {} to {}", size,
                    kSmallestMessage, kLargestMessage);
    }
    max_message_ = size;
    return DOCA_SUCCESS;
}

Status Service::get_plugins(const doca_urom_service_plugin_info*& plugins, size_t& count) const {
    SOFTDPU_TRY(check_running());
    if (terms_->plugins.empty()) return fail(DOCA_ERROR_NOT_FOUND, "the service has no plugins; see UROM_PLUGIN_PATH");
    plugins = terms_->plugins.data();
    count = terms_->plugins.size();
    return DOCA_SUCCESS;
}

Status Service::get_cpuset(doca_cpu_set_t& cpus) const {
    SOFTDPU_TRY(check_running());
    cpus = {};
    const auto count = static_cast<int>(std::min<uint64_t>(terms_->cpu_count, UCS_CPU_SETSIZE));
    for (int cpu = 0; cpu < count; ++cpu) DOCA_CPU_SET(cpu, &cpus);
    return DOCA_SUCCESS;
}

Status Service::allocate(uint32_t group, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
                         doca_urom_service_get_workers_by_gid_task*& task) {
    return group_tasks_.allocate(nullptr, nullptr, {}, task, [&](GroupTask& made) {
        made.group = group;
        made.callback = callback;
        made.ids.clear();
    });
}

Status Service::ask(GroupTask& task) {
    if (pairing_->send(message(Kind::kAskGroup, task.group)) != DOCA_SUCCESS) return DOCA_ERROR_IO_FAILED;
    if (asked_.empty()) alarm_.set(Pairing::kPatience);
    asked_.push_back(&task);
    return DOCA_ERROR_IN_PROGRESS;
}

Status Service::on_start() {
    if (!has_device()) return fail(DOCA_ERROR_BAD_STATE, "the service has no device; call doca_urom_service_set_dev");
    SOFTDPU_TRY(alarm_.open(*engine()));
    auto pairing = std::make_unique<Pairing>();
    auto terms = std::make_shared<Terms>();
    SOFTDPU_TRY(pairing->open(device(), max_workers_, max_message_, *terms));
    SOFTDPU_TRY(engine()->watch(pairing->fd()));
    pairing_ = std::move(pairing);
    terms_ = std::move(terms);
    noticeboard_->set(terms_);
    return DOCA_SUCCESS;
}

void Service::on_stop() {
    noticeboard_->set(nullptr);
    asked_.clear();
    alarm_.clear();
    engine()->unwatch(pairing_->fd());
    pairing_.reset();
}

void Service::answer(std::string_view message) {
    MessageReader reader(message);
    reader.expect(Kind::kGroup);
    if (asked_.empty()) throw_out_of_turn();
    GroupTask& task = *asked_.front();
    while (!reader.empty()) task.ids.push_back(reader.number());
    asked_.pop_front();
    asked_.empty() ? alarm_.clear() : alarm_.set(Pairing::kPatience);
    tasks().complete(task, DOCA_SUCCESS);
}

bool Service::poll() {
    if (!running()) return false;
    try {
        if (const auto message = pairing_->take()) {
            answer(*message);
        } else if (pairing_->lost()) {
            throw Error(DOCA_ERROR_IO_FAILED, "it has gone");
        } else if (alarm_.due()) {
            throw Error(DOCA_ERROR_IO_FAILED, "it did not answer in {} s", Pairing::kPatience.count());
        } else {
            return false;
        }
    } catch (const Error& error) {
        fail(DOCA_ERROR_IO_FAILED, "lost the UROM service: {}", error.what());
        stop_after_failure();
    }
    // Programs take the first progress after a submission for the task's callback.
    return tasks().step();
}

bool Service::arm_events() {
    if (!running()) return false;
    pairing_->arm();
    return pairing_->lost() || alarm_.due();
}

}  // namespace softdpu::urom
