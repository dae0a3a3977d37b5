// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_urom.h>

#include "libs/urom/daemon_client.hpp"
#include "libs/urom/deadline_timer.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::urom {
class UromService;
class GroupQueryTask;
}  // namespace softdpu::urom
struct doca_urom_service : softdpu::Handle<doca_urom_service, softdpu::urom::UromService> {};
struct doca_urom_service_get_workers_by_gid_task
    : softdpu::Handle<doca_urom_service_get_workers_by_gid_task, softdpu::urom::GroupQueryTask> {};

namespace softdpu::urom {

/// INVALID_VALUE unless `count` is a power of two up to `most`.
Status check_power_of_two(std::string_view what, uint32_t count, uint64_t most);

/// Implements the doca_urom_*_task_release functions.
Status release(Task& task);

/// Publishes a running service's parameters to workers, which may run on other threads and outlive the service.
class SharedServiceParams {
public:
    void set(std::shared_ptr<const ServiceParams> params) {
        const MutexLock lock(mutex_);
        params_ = std::move(params);
    }
    /// Null unless the service runs.
    std::shared_ptr<const ServiceParams> get() const {
        const MutexLock lock(mutex_);
        return params_;
    }

private:
    /// Shared by all instances, so that it is safe across fork: a child may use an idle service.
    static inline constinit ProcessMutex mutex_;
    std::shared_ptr<const ServiceParams> params_ SOFTDPU_GUARDED_BY(mutex_);
};

class GroupQueryTask final : public Task, public doca_urom_service_get_workers_by_gid_task {
public:
    static constexpr TaskKind kKind{
        .name = "urom.workers_by_gid", .supported = Cap::kComchClient, .max_list_length = {}, .waits = true};

    uint32_t group = 0;
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback = nullptr;
    std::vector<uint64_t> ids;

private:
    Status on_submit() override;
    Status validate() override { return DOCA_SUCCESS; }
    Status execute(uint32_t part, uint32_t parts) override;
};

class UromService final : public Context, public doca_urom_service {
public:
    UromService();

    Status set_dev(Device& device);
    Status set_max_workers(uint32_t count);
    Status set_max_message(size_t size);

    Status get_plugins(const doca_urom_service_plugin_info*& plugins, size_t& count) const;
    Status get_cpuset(doca_cpu_set_t& cpus) const;
    const std::shared_ptr<SharedServiceParams>& shared_params() const { return shared_params_; }

    Status allocate(uint32_t group, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
                    doca_urom_service_get_workers_by_gid_task*& task);
    Status send_query(GroupQueryTask& task);
    /// Call this before destroying an inherited service, to release the device that its connection uses.
    void close_connection() { daemon_.reset(); }

private:
    static constexpr uint32_t kGroupTasks = 64;

    Status on_start() override;
    void on_stop() override;
    void on_inherited() override { shared_params_->set(nullptr); }
    bool poll() override;
    bool arm_events() override;
    void handle_reply(std::string_view message);

    uint32_t max_workers_ = 0;
    size_t max_message_ = 0;
    std::unique_ptr<DaemonClient> daemon_;
    std::shared_ptr<const ServiceParams> params_;
    std::shared_ptr<SharedServiceParams> shared_params_ = std::make_shared<SharedServiceParams>();
    TaskPool<GroupQueryTask, doca_urom_service_get_workers_by_gid_task> group_tasks_{*this};
    std::deque<GroupQueryTask*> queries_;
    DeadlineTimer timer_;
};

}  // namespace softdpu::urom
