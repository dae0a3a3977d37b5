// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/alarm.hpp"
#include "libs/urom/command.hpp"
#include "libs/urom/protocol/line.hpp"
#include "libs/urom/service.hpp"

struct doca_urom_worker : softdpu::Handle<doca_urom_worker, softdpu::urom::Worker> {};

namespace softdpu::urom {

/// A host's use of one worker process. It has two lines: the lease, to the daemon, which keeps the process alive, and
/// one to the process, for commands.
class Worker final : public Context, public doca_urom_worker {
public:
    /// Longer than the daemon gives a process to open its plugins.
    static constexpr std::chrono::seconds kStartTimeout{30};
    static constexpr std::chrono::seconds kStopTimeout{10};
    static constexpr size_t kMaxEnvironment = 32768;

    Worker();

    Status set_service(const Service& service);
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
    /// For a domain, while the worker runs.
    const std::string& address() const { return address_; }
    const std::string& ticket() const { return terms_->ticket; }

    Status allocate(uint64_t plugin, doca_urom_worker_cmd_task*& task);
    // For a command.
    Status check_room();
    void send(Command& command);

private:
    Status check_plan(const Terms& terms) const;
    Status on_start() override;
    void on_stop() override;
    bool drained() const override { return lease_ == nullptr; }
    void on_idle() override;
    bool poll() override;
    bool arm_events() override { return poller_.arm() || alarm_.due(); }

    /// These return whether there is something to tell the program.
    bool serve();
    bool serve_lease();
    bool serve_process();
    bool accept(MessageReader notification);
    bool time_out();
    void send_unsent();

    std::shared_ptr<Noticeboard> noticeboard_;
    uint64_t plugins_ = 0;
    uint64_t wanted_id_ = DOCA_UROM_WORKER_ID_ANY;
    uint64_t id_ = DOCA_UROM_WORKER_ID_ANY;
    uint64_t group_ = kNoGroup;
    uint32_t max_tasks_ = 0;
    std::string cpus_;
    std::vector<std::string> environment_;

    std::shared_ptr<const Terms> terms_;
    std::string address_;
    link::Poller poller_;
    std::unique_ptr<Line> lease_;
    std::unique_ptr<Line> process_;
    Alarm alarm_;

    TaskPool<Command, doca_urom_worker_cmd_task> commands_{*this};
    std::optional<CommandStore> store_;
    uint64_t submissions_ = 0;
    Command* first_unsent_ = nullptr;
    Command* last_unsent_ = nullptr;
    FailOnce full_;
};

}  // namespace softdpu::urom
