// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/engine/port.hpp"

#include "libs/flow/engine/library.hpp"

namespace softdpu::flow {

Port::Port(const PortSpec& spec, const LibrarySpec& library, std::shared_ptr<ResourcePool> common, const void* handle)
    : id(spec.id),
      device(*spec.device),
      nic(netdev::Nic::of(device)),
      mac_address(device.identity().mac_address()),
      pool_(common ? std::move(common)
                   : std::make_shared<ResourcePool>(spec.allowed, nullptr, library.rss_key, library.queues)),
      use_(std::in_place, device) {
    for (uint16_t number = 0; number < library.queues; ++number)
        queues_.emplace_back(new EntryQueue(number, library.queue_depth, library.on_entry, handle));
    if (spec.action_memory) action_memory.emplace().reset(*spec.action_memory / kActionMemoryOfEntry, library.queues);
    set_default_miss({Forward::Kind::kKernel});
}

Status Port::fail_queue(uint16_t number) const {
    return fail(DOCA_ERROR_INVALID_VALUE, "the queue is {}, and there are {}; see doca_flow_cfg_set_pipe_queues",
                number, queues_.size());
}

void Port::stop() {
    is_stopped_ = true;
    for (auto& sink : sinks) sink.replace(nullptr);
    use_.reset();
}

Port::PipeList::iterator Port::adopt(Pipe& pipe) {
    if (pipe.spec.is_root) roots_[static_cast<size_t>(pipe.spec.domain)] = &pipe;
    return pipes_.emplace(pipes_.end(), &pipe);
}

void Port::close_pipe(PipeList::iterator place) {
    Pipe& pipe = **place;
    if (pipe.spec.is_root) roots_[static_cast<size_t>(pipe.spec.domain)] = nullptr;
    for (const auto& queue : queues_) queue->purge(pipe);
    pipe.close();
    pipes_.erase(place);
}

netdev::Steering::RuleState Port::rule_state() const {
    return {FlowLibrary::changes(), root(Domain::kIngress) != nullptr, FlowLibrary::waiting_queues > 0};
}

}  // namespace softdpu::flow
