// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/library.hpp"

#include "libs/flow/inspect/inspector.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::flow {
namespace {

bool forwards_to(const Pipe& from, const Pipe& to) {
    bool found = from.miss().target == &to;
    if (found || from.common_forward != nullptr) return found || from.common_forward->target == &to;
    for (size_t queue = 0; queue < from.port().queue_count(); ++queue)
        found |= from.port().queue(queue).find_waiting_forward(to) == &from;
    from.for_each_entry([&](const Entry& entry) { found |= entry.actions.load()->forward.target == &to; });
    return found;
}

}  // namespace

FlowLibrary* const FlowLibrary::instance_ = new FlowLibrary;  // NOLINT(cert-err58-cpp)

Status FlowLibrary::fail_inherited() {
    diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used its parent's Flow");
    return fail(DOCA_ERROR_BAD_STATE, "Flow is the parent process's; fork before doca_flow_init, or exec");
}

Status FlowLibrary::fail_caller() {
    return inherited_ ? fail_inherited() : fail(DOCA_ERROR_IN_USE, "a sink must not call Flow");
}

Status FlowLibrary::check_ready() const {
    return is_ready_ ? DOCA_SUCCESS : fail(DOCA_ERROR_BAD_STATE, "Flow is not initialised; call doca_flow_init");
}

Status FlowLibrary::init(LibrarySpec spec) {
    if (is_ready_) return fail(DOCA_ERROR_BAD_STATE, "Flow is initialised already");
    if (spec.queues == 0 || spec.queues > kMaxQueues)
        return fail(DOCA_ERROR_INVALID_VALUE, "pipe_queues is {}; it must be from 1 to {}", spec.queues, kMaxQueues);
    if (spec.queue_depth == 0 || spec.queue_depth > kMaxQueueDepth) {
        return fail(DOCA_ERROR_INVALID_VALUE, "queue_depth is {}; it must be from 1 to {}", spec.queue_depth,
                    kMaxQueueDepth);
    }
    if (!spec.resources_by_port)
        pool_ = std::make_shared<ResourcePool>(spec.allowed, &spec.shared, spec.rss_key, spec.queues);
    spec_ = std::move(spec);
    is_ready_ = true;
    netdev::Nic::expect_steering(true);
    inspector_ = Inspector::start();
    return DOCA_SUCCESS;
}

void FlowLibrary::destroy(Lock& lock) {
    // A port that read on would forward to those that have stopped, and lose what another process could have had.
    std::vector<netdev::Nic*> nics;
    nics.reserve(running_.size());
    for (const Port* port : running_) nics.push_back(&port->nic);
    lock.unlock();
    for (netdev::Nic* nic : nics) nic->give_way();
    lock.lock();
    while (!running_.empty()) {
        const auto last = std::ranges::max_element(running_, {}, &Port::id);
        stop_port(lock, *ports_.at((*last)->id));
    }
    std::shared_ptr<Inspector> inspector = std::move(inspector_);
    lock.unlock();
    inspector.reset();
    lock.lock();
    netdev::Nic::expect_steering(false);
    is_ready_ = false;
    pool_.reset();
}

Status FlowLibrary::start_tracking(const TrackingSpec& tracking) {
    SOFTDPU_TRY(check_ready());
    if (spec_.tracking.queues != 0) return fail(DOCA_ERROR_BAD_STATE, "connection tracking is initialised already");
    if (!ports_.empty())
        return fail(DOCA_ERROR_BAD_STATE, "port {} is started; initialise connection tracking first",
                    ports_.begin()->first);
    if (tracking.queues == 0 || tracking.queues > kMaxQueues)
        return fail(DOCA_ERROR_INVALID_VALUE, "it has {} queues; it needs from 1 to {}", tracking.queues, kMaxQueues);
    if (constexpr uint32_t kMost = Pipe::kMaxEntries / kDirections;
        tracking.connections == 0 || tracking.connections > kMost)
        return fail(DOCA_ERROR_INVALID_VALUE, "it has room for {} connections; it needs from 1 to {}",
                    tracking.connections, kMost);
    spec_.tracking = tracking;
    return DOCA_SUCCESS;
}

void FlowLibrary::stop_tracking(Lock& lock) {
    std::vector<Ref<Pipe>> pipes;
    for (const auto& [id, port] : ports_) {
        port->forget_connection_forwards();
        if (Pipe* pipe = port->tracking_pipe()) pipes.emplace_back(pipe);
    }
    spec_.tracking = {};
    close_pipes(lock, pipes);
}

std::string FlowLibrary::describe_representors(const PciFunction& function) const {
    std::string text;
    for (const auto& [id, port] : ports_) {
        if (port->is_representor() && &port->device == &function) append_item(text, describe(*port));
    }
    return text;
}

Status FlowLibrary::complete_port_spec(PortSpec& spec) const {
    const PciFunction* function = spec.device;
    if (spec.representor != nullptr) {
        function = spec.representor;
        spec.device = &spec.representor->parent;
    }
    SOFTDPU_TRY(function->check_open());
    for (const auto& [id, other] : ports_) {
        if (id == spec.id || &other->nic.function == function)
            return fail(DOCA_ERROR_ALREADY_EXIST, "port {} is started already, on the device {}", id,
                        other->nic.name());
        if (&other->nic.function == spec.device) spec.proxy = other.get();
    }
    const PciIdentity& identity = function->identity();
    if (spec_.mode == Mode::kVnf) {
        if (spec.representor == nullptr) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is a representor, which needs the mode switch", identity.iface_name);
    }
    if (spec.representor == nullptr && identity.type != DOCA_PCI_FUNC_TYPE_PF)
        return fail(DOCA_ERROR_INVALID_VALUE, "{} is not a physical function, and only those have a switch",
                    identity.ibdev_name);
    if (const std::string left = describe_representors(*function); !left.empty())
        return fail(DOCA_ERROR_IN_USE, "representors of the last switch on {} are still started; first stop {}",
                    identity.address.text(), left);
    if (spec.representor == nullptr || spec.proxy != nullptr) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the switch of {} is not started; start a port on the device {} first",
                identity.iface_name, spec.device->identity().address.text());
}

Status FlowLibrary::start_port(Lock& lock, Port& port) {
    const Ref<Port> kept(&port);
    const auto notify = spec_.on_port;
    ports_[port.id] = kept;
    lock.unlock();
    Status status = port.start();
    if (status == DOCA_SUCCESS && notify) {
        status = notify(port, true);
        if (status != DOCA_SUCCESS) port.nic.stop_steering();
    }
    lock.lock();
    status == DOCA_SUCCESS ? static_cast<void>(running_.insert(&port)) : remove_port(lock, port);
    return status;
}

void FlowLibrary::stop_port(Lock& lock, Port& port) {
    if (running_.erase(&port) == 0) return;
    const Ref<Port> kept(&port);
    const auto notify = spec_.on_port;
    lock.unlock();
    port.nic.stop_steering();
    if (notify) std::ignore = notify(port, false);
    lock.lock();
    remove_port(lock, port);
}

void FlowLibrary::remove_port(Lock& lock, Port& port) {
    ports_.erase(port.id);
    for (const auto& [id, other] : ports_) other->pairs.erase(port.id);
    port.stop();
    flush_port(lock, port);
}

void FlowLibrary::flush_port(Lock& lock, Port& port) {
    port.forget_connection_forwards();
    close_pipes(lock, {port.pipes().begin(), port.pipes().end()});
}

void FlowLibrary::close_pipes(Lock& lock, const std::vector<Ref<Pipe>>& pipes) {
    // The root goes first, so that no packet sets out for a pipe that is gone.
    for (const bool is_root : {true, false}) {
        for (const Ref<Pipe>& pipe : pipes) {
            if (pipe->spec.is_root == is_root) pipe->port().close_pipe(pipes_.extract(pipe->handle()).mapped());
        }
    }
    note_change();
    const auto notify = spec_.on_pipe;
    if (!notify) return;
    lock.unlock();
    for (const Ref<Pipe>& pipe : pipes) notify(*pipe, PipeEvent::kDestroyed);
    lock.lock();
}

void FlowLibrary::add_pipe(Pipe& pipe) {
    pipes_.emplace(pipe.handle(), pipe.port().adopt(pipe));
    note_change();
}

void FlowLibrary::free_retired() {
    for (const auto& [id, port] : ports_) {
        for (size_t queue = 0; queue < port->all_queues(); ++queue) port->queue(queue).free_retired();
    }
}

Status FlowLibrary::check_unreferenced(const Pipe& pipe) {
    // Each forward to a pipe holds a reference. If only its port does, the other pipes' entries need no search.
    if (pipe.references() > 1) free_retired();
    if (pipe.references() == 1) return DOCA_SUCCESS;
    for (const auto& [handle, place] : pipes_) {
        const Pipe& other = **place;
        if (&other == &pipe || !forwards_to(other, pipe)) continue;
        return fail(DOCA_ERROR_IN_USE, "{} was not destroyed, because the fwd or fwd_miss of {} leads to it",
                    pipe.title, other.title);
    }
    for (const auto& [id, port] : ports_) {
        if (!port->offers_connections(pipe)) continue;
        return fail(DOCA_ERROR_IN_USE,
                    "{} was not destroyed, because the connections of port {} may be forwarded to it, by their pipe's "
                    "fwd or doca_flow_ct_fwd_register",
                    pipe.title, id);
    }
    return DOCA_SUCCESS;
}

Status FlowLibrary::destroy_pipe(Lock& lock, Pipe& pipe) {
    // NVIDIA's documentation has a program destroy this pipe first, while the root still leads to it.
    if (pipe.spec.kind != PipeKind::kTracking) SOFTDPU_TRY(check_unreferenced(pipe));
    close_pipes(lock, {Ref(&pipe)});
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow
