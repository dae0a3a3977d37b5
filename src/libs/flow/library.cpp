// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/library.hpp"

#include "libs/flow/inspect/inspector.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

Status check_mode(std::string_view mode) {
    const std::string words = "," + lowercase(mode) + ",";
    if (words.find(",vnf,") != std::string::npos) return DOCA_SUCCESS;
    if (words.find(",switch,") != std::string::npos || words.find(",remote_vnf,") != std::string::npos) {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the mode is {}; softdpu has only vnf", quote(mode));
    }
    return fail(DOCA_ERROR_INVALID_VALUE, "the mode is {}; give doca_flow_cfg_set_mode_args one such as vnf,hws",
                quote(mode));
}

bool leads_to(const Forward& forward, const Pipe& pipe) { return forward.target.get() == &pipe; }

bool forwards_to(const Pipe& from, const Pipe& to) {
    if (leads_to(from.miss().forward, to)) return true;
    if (const Forward* forward = from.common_forward()) return leads_to(*forward, to);
    for (const EntryQueue& queue : from.port().queues()) {
        if (queue.find_pending_forward(to) == &from) return true;
    }
    for (const FlowEntry* entry = from.entries(); entry != nullptr; entry = entry->next) {
        if (leads_to(entry->action_list.load()->forward, to)) return true;
    }
    return false;
}

}  // namespace

FlowLibrary& FlowLibrary::get() {
    static FlowLibrary& library = *new FlowLibrary;
    return library;
}

/// Constructs the library at load time, so that a fork cannot interrupt the construction.
[[gnu::constructor]] static void make_library() { FlowLibrary::get(); }

void FlowLibrary::note_fork() { inherited_ |= mutex.recover() || config_.has_value(); }

Status FlowLibrary::fail_inherited() {
    diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used its parent's Flow");
    return fail(DOCA_ERROR_BAD_STATE, "Flow is the parent process's; fork before doca_flow_init, or exec");
}

Status FlowLibrary::check_caller() {
    SOFTDPU_TRY(check_own());
    return RcuReadGuard::active() ? fail(DOCA_ERROR_IN_USE, "a sink must not call Flow") : DOCA_SUCCESS;
}

Status FlowLibrary::check_ready() const {
    return config_ ? DOCA_SUCCESS : fail(DOCA_ERROR_BAD_STATE, "Flow is not initialised; call doca_flow_init");
}

Status FlowLibrary::check_port(const doca_flow_port* handle) const {
    if (std::ranges::any_of(ports_, [&](const auto& entry) { return entry.second.get() == handle; }))
        return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the port is not one that is started");
}

Status FlowLibrary::check_pipe(const doca_flow_pipe* handle) const {
    return pipes_.contains(handle) ? DOCA_SUCCESS
                                   : fail(DOCA_ERROR_INVALID_VALUE, "the pipe was destroyed, or never created");
}

std::shared_ptr<Port> FlowLibrary::find_port(uint16_t id) const {
    const auto found = ports_.find(id);
    return found != ports_.end() ? found->second : nullptr;
}

Status FlowLibrary::init(const FlowConfig& config) {
    SOFTDPU_TRY(check_caller());
    const Lock held(mutex);
    if (config_) return fail(DOCA_ERROR_BAD_STATE, "Flow is initialised already");
    SOFTDPU_TRY(check_mode(config.mode));
    if (config.queues == 0 || config.queues > kMaxQueues) {
        return fail(DOCA_ERROR_INVALID_VALUE, "pipe_queues is {}; it must be from 1 to {}", config.queues, kMaxQueues);
    }
    if (config.queue_depth == 0 || config.queue_depth > kMaxQueueDepth) {
        return fail(DOCA_ERROR_INVALID_VALUE, "queue_depth is {}; it must be from 1 to {}", config.queue_depth,
                    kMaxQueueDepth);
    }
    pool_.reset(config.allowed, &config.shared, config.rss_key);
    config_ = config;
    inspector_ = Inspector::start();
    return DOCA_SUCCESS;
}

void FlowLibrary::destroy() {
    if (inherited_ || check_caller() != DOCA_SUCCESS) return;
    Lock held(mutex);
    while (!ports_.empty()) {
        const std::shared_ptr<Port> last = ports_.rbegin()->second;
        held.unlock();
        std::ignore = stop_port(last.get());  // Fails only if another thread has stopped the port.
        held.lock();
    }
    std::shared_ptr<Inspector> inspector = std::move(inspector_);
    held.unlock();
    inspector.reset();
    held.lock();
    config_.reset();
    pool_ = {};
    retired().drain();
}

Status FlowLibrary::start_port(const PortConfig& config, doca_flow_port*& started) {
    SOFTDPU_TRY(check_caller());
    Lock held(mutex);
    SOFTDPU_TRY(check_ready());
    if (!config.id || config.device == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "a port needs doca_flow_port_cfg_set_port_id and doca_flow_port_cfg_set_dev");
    }
    SOFTDPU_TRY(config.device->check_open());
    for (const auto& [id, other] : ports_) {
        if (id != *config.id && &other->device != config.device) continue;
        return fail(DOCA_ERROR_ALREADY_EXIST, "port {} is started already, on the device {}", id,
                    other->device.identity().ibdev_name);
    }
    const FlowConfig& own = *config_;  // NOLINT(bugprone-unchecked-optional-access)
    const auto port = std::make_shared<Port>(config, own, own.resources_by_port ? nullptr : &pool_);
    ports_[port->id] = port;
    held.unlock();

    const auto notify = watcher.load();
    Status status = port->nic.start_steering(port->id, *port);
    if (status == DOCA_SUCCESS && notify != nullptr) {
        status = notify(port.get(), &port->device, true);
        if (status != DOCA_SUCCESS) port->nic.stop_steering();
    }
    held.lock();
    if (status == DOCA_SUCCESS) {
        started = port.get();
    } else {
        remove_port(held, port);
    }
    return status;
}

Status FlowLibrary::stop_port(doca_flow_port* handle) {
    if (inherited_) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_caller());
    Lock held(mutex);
    SOFTDPU_TRY(check_port(handle));
    const std::shared_ptr<Port> port = self(handle).shared_from_this();
    held.unlock();
    port->nic.stop_steering();
    if (const auto notify = watcher.load()) std::ignore = notify(handle, &port->device, false);
    held.lock();
    remove_port(held, port);
    return DOCA_SUCCESS;
}

void FlowLibrary::remove_port(Lock& lock, const std::shared_ptr<Port>& port) {
    ports_.erase(port->id);
    for (const auto& [id, other] : ports_) other->pairs.erase(port->id);
    close_pipes(lock, std::vector(port->pipes()));
    port->stop();
    retired().drain();
}

Status FlowLibrary::flush_port(doca_flow_port* handle) {
    if (inherited_) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_caller());
    Lock held(mutex);
    SOFTDPU_TRY(check_port(handle));
    close_pipes(held, std::vector(self(handle).pipes()));
    return DOCA_SUCCESS;
}

/// Clang's thread-safety analysis cannot follow a lock that is passed by reference.
SOFTDPU_UNCHECKED_LOCKING void FlowLibrary::close_pipes(Lock& lock, const std::vector<std::shared_ptr<Pipe>>& pipes) {
    for (const auto& pipe : pipes) {
        pipes_.erase(pipe.get());
        pipe->port().close_pipe(*pipe);
    }
    count_change();
    retired().drain();
    const doca_flow_pipe_process_cb callback = config_ ? config_->on_pipe : nullptr;
    if (callback == nullptr) return;
    lock.unlock();
    for (const auto& pipe : pipes)
        callback(pipe.get(), DOCA_FLOW_PIPE_STATUS_SUCCESS, DOCA_FLOW_PIPE_OP_DESTROYED, pipe->context);
    lock.lock();
}

Status FlowLibrary::create_pipe(const PipeConfig& config, const doca_flow_fwd* fwd, const doca_flow_fwd* fwd_miss,
                                doca_flow_pipe*& made) {
    SOFTDPU_TRY(check_port(config.port.get()));
    const auto pipe = std::make_shared<Pipe>(config);
    const auto scope = pipe->log_scope();
    SOFTDPU_TRY(pipe->compile(config, fwd, fwd_miss));
    pipes_.insert(pipe.get());
    config.port->adopt(pipe, config.is_root);
    count_change();
    made = pipe.get();
    return DOCA_SUCCESS;
}

Status FlowLibrary::check_unreferenced(const Pipe& pipe) const {
    // Each forward to a pipe owns it. If only its port does, the other pipes' entries need no search.
    if (pipe.weak_from_this().use_count() == 1) return DOCA_SUCCESS;
    for (const doca_flow_pipe* other : pipes_) {
        if (other == &pipe || !forwards_to(self(other), pipe)) continue;
        return fail(DOCA_ERROR_IN_USE, "{} was not destroyed, because the fwd or fwd_miss of {} leads to it",
                    pipe.title(), self(other).title());
    }
    return DOCA_SUCCESS;
}

Status FlowLibrary::destroy_pipe(doca_flow_pipe* handle) {
    if (inherited_) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_caller());
    Lock held(mutex);
    SOFTDPU_TRY(check_pipe(handle));
    SOFTDPU_TRY(check_unreferenced(self(handle)));
    close_pipes(held, {self(handle).shared_from_this()});
    return DOCA_SUCCESS;
}

Status FlowLibrary::find_pool(doca_flow_port* port, uint32_t type, ResourcePool*& pool) {
    SOFTDPU_TRY(check_ready());
    SOFTDPU_TRY(ResourcePool::check_type(type));
    if (port != nullptr) SOFTDPU_TRY(check_port(port));
    if ((config_ && config_->resources_by_port) != (port != nullptr)) {
        return fail(DOCA_ERROR_BAD_STATE, "this call is for the resource mode {}; see doca_flow_cfg_set_resource_mode",
                    port != nullptr ? "PORT" : "SYSTEM");
    }
    pool = port != nullptr ? &self(port).pool() : &pool_;
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
