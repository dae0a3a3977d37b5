// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/port.hpp"

#include "libs/flow/engine/library.hpp"

namespace softdpu::flow {
namespace {

PciFunction& function_of(const PortSpec& spec) {
    if (spec.representor != nullptr) return *spec.representor;
    return *spec.device;
}

/// A program's DPDK ports start before Flow does, and must leave a shared wire to the process that has rules for it.
[[gnu::constructor]] void announce_flow() { netdev::Nic::allow_steering(); }

}  // namespace

Port::Port(const PortSpec& spec, const LibrarySpec& library, std::shared_ptr<ResourcePool> common, const void* handle)
    : id(spec.id),
      mode(library.mode),
      device(*spec.device),
      nic(netdev::Nic::of(function_of(spec))),
      mac_address(nic.function.identity().mac_address()),
      proxy_(spec.proxy),
      first_state_(spec.state),
      pool_(proxy_   ? proxy_->pool_
            : common ? std::move(common)
                     : std::make_shared<ResourcePool>(spec.allowed, nullptr, library.rss_key, library.queues)),
      pipe_queues_(library.queues),
      use_(std::in_place, function_of(spec)) {
    for (uint16_t number = 0; number < library.queues + library.tracking.queues; ++number)
        queues_.emplace_back(new EntryQueue(number, library.queue_depth, library.on_entry, handle));
    if (spec.action_memory) action_memory.emplace().reset(*spec.action_memory / kActionMemoryOfEntry, library.queues);
    set_default_miss({Forward::Kind::kKernel});
    members_.replace(new Members);
    if (proxy_) proxy_->set_member(id, this);
}

void Port::set_member(uint16_t member_id, Port* member) {
    auto members = std::make_unique<Members>(*members_.get());
    members->erase(member_id);
    if (member != nullptr) members->emplace(member_id, member);
    members_.replace(members.release());
}

Port* Port::find_member(uint32_t member_id) {
    const Members& members = *members_.get();
    const auto found = members.find(member_id);
    return found != members.end() ? found->second : nullptr;
}

Status Port::fail_queue(uint16_t number) const {
    return fail(DOCA_ERROR_INVALID_VALUE, "the queue is {}, and there are {}; see doca_flow_cfg_set_pipe_queues",
                number, queue_count());
}

Status Port::start() { return nic.start_steering(id, *this, first_state_, proxy_ ? &proxy_->nic : nullptr); }

void Port::stop() {
    is_stopped_ = true;
    if (proxy_) proxy_->set_member(id, nullptr);
    for (auto& sink : sinks) sink.replace(nullptr);
    use_.reset();
}

Port::PipeList::iterator Port::adopt(Pipe& pipe) {
    if (pipe.spec.is_root) roots_[static_cast<size_t>(pipe.spec.domain)] = &pipe;
    if (pipe.spec.kind == PipeKind::kTracking) tracking_pipe_ = &pipe;
    return pipes_.emplace(pipes_.end(), &pipe);
}

void Port::close_pipe(PipeList::iterator place) {
    Pipe& pipe = **place;
    if (pipe.spec.is_root) roots_[static_cast<size_t>(pipe.spec.domain)] = nullptr;
    if (&pipe == tracking_pipe_) tracking_pipe_ = nullptr;
    for (const auto& queue : queues_) queue->purge(pipe);
    pipe.close();
    pipes_.erase(place);
}

netdev::Steering::RuleState Port::rule_state() const {
    return {FlowLibrary::changes(), proxy().root(Domain::kIngress) != nullptr, FlowLibrary::waiting_queues > 0};
}

}  // namespace softdpu::flow
