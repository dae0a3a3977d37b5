// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/command_task.hpp"
#include "libs/urom/deadline_timer.hpp"
#include "libs/urom/protocol/connection.hpp"
#include "libs/urom/queue_reporter.hpp"
#include "libs/urom/service.hpp"

struct doca_urom_worker : softdpu::Handle<doca_urom_worker, softdpu::urom::UromWorker> {};

namespace softdpu::urom {

/// A worker context: the host's side of one worker process. It has two connections. The lease goes to the daemon and
/// keeps the process alive; the other goes to the process and carries commands.
class UromWorker final : public Context, public doca_urom_worker {
public:
    /// Longer than the daemon gives a process to open its plugins.
    static constexpr std::chrono::seconds kStartTimeout{30};
    static constexpr std::chrono::seconds kStopTimeout{10};
    static constexpr size_t kMaxEnvironment = 32768;

    UromWorker();

    Status set_service(const UromService& service);
    Status set_plugins(uint64_t plugins);
    Status set_id(uint64_t id);
    Status set_group(uint32_t group);
    Status set_max_tasks(uint32_t count);
    Status set_cpus(const doca_cpu_set_t& cpus);
    Status set_environment(std::span<char* const> variables);

    uint64_t id() const { return id_; }
    Status get_group(uint32_t& group) const;
    uint64_t plugins() const { return plugins_; }
    /// Whether the worker runs, or did before it was stopped or lost.
    bool has_run() const { return !address_.empty() && state() != DOCA_CTX_STATE_STARTING; }
    /// UromDomain uses these while the worker runs.
    const std::string& address() const { return address_; }
    const std::string& ticket() const { return params_->ticket; }

    Status allocate(uint64_t plugin, doca_urom_worker_cmd_task*& task);
    Status count_refusal();
    // CommandTask uses these.
    Status check_queue_space();
    void send(CommandTask& command);

private:
    Status check_config(const ServiceParams& params) const;
    Status on_start() override;
    void on_stop() override;
    bool drained() const override { return lease_ == nullptr; }
    void on_idle() override;
    bool poll() override;
    bool arm_events() override;

    /// Each returns whether there is an event to report to the program.
    bool serve();
    bool serve_lease();
    bool serve_process();
    bool handle_notification(MessageReader notification);
    bool time_out();
    void send_unsent();

    std::shared_ptr<SharedServiceParams> shared_params_;
    uint64_t plugins_ = 0;
    uint64_t wanted_id_ = DOCA_UROM_WORKER_ID_ANY;
    uint64_t id_ = DOCA_UROM_WORKER_ID_ANY;
    uint64_t group_ = kNoGroup;
    uint32_t max_tasks_ = 0;
    std::string cpus_;
    std::vector<std::string> environment_;

    std::shared_ptr<const ServiceParams> params_;
    std::string address_;
    link::Poller poller_;
    std::unique_ptr<MessageConnection> lease_;
    std::unique_ptr<MessageConnection> process_;
    DeadlineTimer timer_;

    TaskPool<CommandTask, doca_urom_worker_cmd_task> commands_{*this};
    std::optional<CommandStore> store_;
    uint64_t submissions_ = 0;
    IntrusiveQueue<CommandTask> unsent_;
    FailOnce full_;
    QueueReporter reporter_;
    bool fabric_is_cut_ = false;
};

}  // namespace softdpu::urom
