// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_urom.h>

#include "libs/urom/alarm.hpp"
#include "libs/urom/pairing.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::urom {
class Service;
class GroupTask;
}  // namespace softdpu::urom
struct doca_urom_service : softdpu::Handle<doca_urom_service, softdpu::urom::Service> {};
struct doca_urom_service_get_workers_by_gid_task
    : softdpu::Handle<doca_urom_service_get_workers_by_gid_task, softdpu::urom::GroupTask> {};

namespace softdpu::urom {

/// INVALID_VALUE unless `count` is a power of two up to `most`.
Status check_power_of_two(std::string_view what, uint32_t count, uint64_t most);

/// The body of a release function.
Status release(Task& task);

/// A running service's terms, for workers on other threads, which may outlive the service.
class Noticeboard {
public:
    void set(std::shared_ptr<const Terms> terms) {
        const MutexLock lock(mutex_);
        terms_ = std::move(terms);
    }
    /// Null unless the service runs.
    std::shared_ptr<const Terms> get() const {
        const MutexLock lock(mutex_);
        return terms_;
    }

private:
    /// One for all, since a forked child may use an idle service.
    static inline constinit ProcessMutex mutex_;
    std::shared_ptr<const Terms> terms_ SOFTDPU_GUARDED_BY(mutex_);
};

class GroupTask final : public Task, public doca_urom_service_get_workers_by_gid_task {
public:
    static constexpr TaskKind kKind{
        .name = "urom.workers_by_gid", .supported = Cap::kComchClient, .max_list_length = {}, .waits = true};

    uint32_t group = 0;
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback = nullptr;
    std::vector<uint64_t> ids;

private:
    Status depart() override;
    Status validate() override { return DOCA_SUCCESS; }
    Status execute(uint32_t part, uint32_t parts) override;
};

class Service final : public Context, public doca_urom_service {
public:
    Service();

    Status set_dev(Device& device);
    Status set_max_workers(uint32_t count);
    Status set_max_message(size_t size);

    Status get_plugins(const doca_urom_service_plugin_info*& plugins, size_t& count) const;
    Status get_cpuset(doca_cpu_set_t& cpus) const;
    const std::shared_ptr<Noticeboard>& noticeboard() const { return noticeboard_; }

    Status allocate(uint32_t group, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
                    doca_urom_service_get_workers_by_gid_task*& task);
    Status ask(GroupTask& task);
    /// Before an inherited service is destroyed: lets go of the device that its connection uses.
    void drop_pairing() { pairing_.reset(); }

private:
    static constexpr uint32_t kGroupTasks = 64;

    Status on_start() override;
    void on_stop() override;
    void on_inherited() override { noticeboard_->set(nullptr); }
    bool poll() override;
    bool arm_events() override;
    void answer(std::string_view message);

    uint32_t max_workers_ = 0;
    size_t max_message_ = 0;
    std::unique_ptr<Pairing> pairing_;
    std::shared_ptr<const Terms> terms_;
    std::shared_ptr<Noticeboard> noticeboard_ = std::make_shared<Noticeboard>();
    TaskPool<GroupTask, doca_urom_service_get_workers_by_gid_task> group_tasks_{*this};
    std::deque<GroupTask*> asked_;
    Alarm alarm_;
};

}  // namespace softdpu::urom
