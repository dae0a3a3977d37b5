// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/port.hpp"

#include <numeric>

namespace softdpu::flow {

Port::Port(const PortConfig& config, const FlowConfig& library, ResourcePool* common)
    : id(config.id.value_or(0)),
      device(*config.device),
      nic(netdev::Nic::of(device)),
      mac_address(device.identity().mac_address()),
      dpa_ops(kDpaOps),
      private_data(config.private_size),
      use_(std::in_place, device),
      pool_(common != nullptr ? common : &own_pool_) {
    own_pool_.reset(config.allowed, nullptr, library.rss_key);
    for (uint16_t number = 0; number < library.queues; ++number)
        queues_.emplace_back(number, library.queue_depth, library.on_entry);
    default_miss_.replace(new Forward{Forward::Kind::kKernel});
}

Status Port::check_queue(uint16_t number) const {
    if (number < queues_.size()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the queue is {}, and there are {}; see doca_flow_cfg_set_pipe_queues",
                number, queues_.size());
}

void Port::stop() {
    for (auto& sink : sinks) sink.replace(nullptr);
    use_.reset();
}

void Port::adopt(std::shared_ptr<Pipe> pipe, bool is_root) {
    Pipe& added = *pipes_.emplace_back(std::move(pipe));
    if (is_root) roots_[added.egress() ? 1 : 0] = &added;
}

void Port::close_pipe(Pipe& pipe) {
    if (root(pipe.egress()) == &pipe) roots_[pipe.egress() ? 1 : 0] = nullptr;
    for (EntryQueue& queue : queues_) queue.purge(pipe);
    pipe.close();
    std::erase(pipes_, pipe.shared_from_this());
}

Status Port::set_default_miss(doca_flow_port_default_miss_type type, bool count) {
    Forward forward{type == DOCA_FLOW_PORT_DEFAULT_MISS_DROP ? Forward::Kind::kDrop : Forward::Kind::kKernel};
    if (type == DOCA_FLOW_PORT_DEFAULT_MISS_RSS) {
        std::vector<uint16_t> numbers(queues_.size());
        std::iota(numbers.begin(), numbers.end(), 0);
        const auto resource = std::make_shared<FlowResource>();
        SOFTDPU_TRY(resource->set_rss({DOCA_FLOW_RSS_AUTO, 0, numbers.data(), static_cast<int>(numbers.size()), {}},
                                      pool_->rss_key()));
        forward = {Forward::Kind::kRss, 0, resource};
    }
    if (count && !std::exchange(counts_default_misses_, true)) default_misses.packets = default_misses.bytes = 0;
    default_miss_.replace(new Forward(forward));
    return DOCA_SUCCESS;
}

Status Port::query_default_miss(doca_flow_resource_query& result) const {
    if (!counts_default_misses_)
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "port {} does not count its misses; see doca_flow_port_update_default_miss", id);
    default_misses.query(result);
    return DOCA_SUCCESS;
}

softdpu_flow_port_counters Port::read_counters() const {
    const auto& [received, transmitted, malformed, bad_size, looped, dropped, sent, lost] = counters;
    softdpu_flow_port_counters now{received, transmitted, malformed, bad_size, looped, dropped, {}, {}};
    std::ranges::copy(sent, now.sent);
    std::ranges::copy(lost, now.lost);
    return now;
}

}  // namespace softdpu::flow
