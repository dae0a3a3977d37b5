// SPDX-License-Identifier: Apache-2.0
// The entry points for ports.
#include <numeric>

#include "libs/flow/api/external.hpp"
#include "libs/flow/api/guard.hpp"
#include "libs/flow/api/lower/resources.hpp"
#include "libs/flow/table/card_hash.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

Status lower_state(const doca_flow_port_operation_state& state, netdev::OperationState& lowered) {
    using enum netdev::OperationState;
    constexpr netdev::OperationState kStates[] = {kActive, kReadyToSwap, kStandby, kUnconnected};
    SOFTDPU_TRY(check_enum("the state", state, DOCA_FLOW_PORT_OPERATION_STATE_UNCONNECTED));
    lowered = kStates[state];
    return DOCA_SUCCESS;
}

}  // namespace

bool ApiPort::offers_connections(const Pipe& target) const {
    const auto* pipe = static_cast<const ApiPipe*>(tracking_pipe());
    return (pipe != nullptr && pipe->tracking->forwards_to(target)) ||
           std::ranges::any_of(connection_forwards, [&](const auto& each) { return each.target.get() == &target; });
}

doca_error_t doca_flow_port_cfg_create(doca_flow_port_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new PortConfig; });
}

doca_error_t doca_flow_port_cfg_destroy(doca_flow_port_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

FLOW_SETTER_SHIM(doca_flow_port_cfg, port_id, uint16_t, id)
FLOW_SETTER_SHIM(doca_flow_port_cfg, priv_data_size, uint16_t, private_size)
FLOW_SETTER_SHIM(doca_flow_port_cfg, actions_mem_size, uint32_t, spec.action_memory)

doca_error_t doca_flow_port_cfg_set_dev(doca_flow_port_cfg* cfg, doca_dev* dev) {
    return api(NON_NULL(cfg), [&] { self(cfg).spec.device = dev != nullptr ? &self(dev) : nullptr; });
}

doca_error_t doca_flow_port_cfg_set_nr_resources(doca_flow_port_cfg* cfg, doca_flow_resource resource, uint32_t count) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the resource", resource, DOCA_FLOW_RESOURCE_IPSEC_SA));
        self(cfg).spec.allowed[resource] = count;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_port_cfg_set_devargs(doca_flow_port_cfg* cfg, const char* devargs) {
    return api(NON_NULL(cfg, devargs), [] {});
}

doca_error_t doca_flow_port_cfg_set_service_threads_core(doca_flow_port_cfg* cfg, uint32_t /*core*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_port_cfg_set_service_threads_cycle(doca_flow_port_cfg* cfg, uint32_t /*milliseconds*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_port_cfg_set_dev_rep(doca_flow_port_cfg* cfg, doca_dev_rep* representor) {
    return api(NON_NULL(cfg),
               [&] { self(cfg).spec.representor = representor != nullptr ? &self(representor) : nullptr; });
}

doca_error_t doca_flow_port_cfg_set_operation_state(doca_flow_port_cfg* cfg, doca_flow_port_operation_state state) {
    return api(NON_NULL(cfg), [&] {
        netdev::OperationState lowered{};
        SOFTDPU_TRY(lower_state(state, lowered));
        self(cfg).spec.state = lowered;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_port_operation_state_modify(doca_flow_port* port, doca_flow_port_operation_state state) {
    return locked(NON_NULL(port), [&](Lock& lock) {
        netdev::OperationState lowered{};
        ApiPort* owner = nullptr;
        SOFTDPU_TRY(find_owner(port, owner));
        SOFTDPU_TRY(lower_state(state, lowered));
        netdev::Nic& nic = owner->nic;
        lock.unlock();
        return nic.set_operation_state(lowered);
    });
}

doca_flow_port* doca_flow_port_switch_get(const doca_flow_port* port) {
    ApiPort* found = nullptr;
    // Callbacks and the threads of queues ask for it all the time, so this must not stop them.
    std::ignore = shared(NON_NULL(), [&](QueueLock& /*lock*/) {
        const auto& ports = FlowLibrary::get().ports();
        if (ports.empty() || FlowLibrary::get().spec().mode == Mode::kVnf)
            return fail(DOCA_ERROR_BAD_STATE, "there is no switch; that needs the mode switch, and a started port");
        return find_owner(port != nullptr ? port : &api_port(*ports.begin()->second), found);
    });
    return found;
}

doca_error_t doca_flow_port_start(const doca_flow_port_cfg* cfg, doca_flow_port** port) {
    return locked(NON_NULL(cfg, port), [&](Lock& lock) {
        FlowLibrary& library = FlowLibrary::get();
        SOFTDPU_TRY(library.check_ready());
        const PortConfig& config = self(cfg);
        if (!config.id || (config.spec.device == nullptr && config.spec.representor == nullptr))
            return fail(DOCA_ERROR_INVALID_VALUE,
                        "a port needs doca_flow_port_cfg_set_port_id and doca_flow_port_cfg_set_dev, or _set_dev_rep");
        PortSpec spec = config.spec;
        spec.id = *config.id;
        SOFTDPU_TRY(library.complete_port_spec(spec));
        const Ref made(new ApiPort(spec, library.spec(), library.pool(), kDpaOps));
        made->private_data.resize(config.private_size);
        made->offloads_sequence_numbers = config.offloads_sequence_numbers;
        SOFTDPU_TRY(library.start_port(lock, *made));
        *port = made.get();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_port_stop(doca_flow_port* port) {
    return cleaning_up(NON_NULL(port), [&](Lock& lock) {
        SOFTDPU_TRY(check_port(port));
        if (const std::string left = FlowLibrary::get().describe_representors(self(port).nic.function); !left.empty())
            warn("port {} stops before its representors, which are left without a switch: {}", self(port).id, left);
        return FlowLibrary::get().stop_port(lock, self(port)), DOCA_SUCCESS;
    });
}

// Here a representor does not stand for its switch: programs flush each port that they stop, also while others run on.
void doca_flow_port_pipes_flush(doca_flow_port* port) {
    std::ignore = cleaning_up(NON_NULL(port), [&](Lock& lock) {
        SOFTDPU_TRY(check_port(port));
        return FlowLibrary::get().flush_port(lock, self(port)), DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_port_pair(doca_flow_port* port, doca_flow_port* other) {
    return with_port(NON_NULL(port, other), port, [&](Port& own) {
        SOFTDPU_TRY(check_port(other));
        if (port == other) return fail(DOCA_ERROR_INVALID_VALUE, "port {} cannot be paired with itself", own.id);
        own.pairs.insert(self(other).id);
        return DOCA_SUCCESS;
    });
}

uint8_t* doca_flow_port_priv_data(doca_flow_port* port) {
    return api_value(NON_NULL(port), [&] { return self(port).private_data.data(); });
}

doca_error_t doca_flow_port_update_default_miss(doca_flow_port* port, doca_flow_port_default_miss_type type,
                                                bool count) {
    return with_port(NON_NULL(port), port, [&](ApiPort& own) {
        SOFTDPU_TRY(check_enum("the type", type, DOCA_FLOW_PORT_DEFAULT_MISS_DROP));
        Forward forward{type == DOCA_FLOW_PORT_DEFAULT_MISS_DROP ? Forward::Kind::kDrop : Forward::Kind::kKernel};
        const Ref rss(new RssResource);
        if (type == DOCA_FLOW_PORT_DEFAULT_MISS_RSS) {
            std::vector<uint16_t> queues(own.queue_count());
            std::iota(queues.begin(), queues.end(), 0);
            SOFTDPU_TRY(configure_rss(*rss, {DOCA_FLOW_RSS_AUTO, 0, queues.data(), static_cast<int>(queues.size()), {}},
                                      own.pool()));
            forward = {Forward::Kind::kRss, 0, rss.get()};
        }
        if (count && !std::exchange(own.counts_default_misses, true)) own.default_misses.reset();
        own.set_default_miss(forward);
        FlowLibrary::note_change();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_port_query_default_miss(doca_flow_port* port, doca_flow_resource_query* result) {
    return with_port(NON_NULL(port, result), port, [&](const ApiPort& own) {
        if (own.counts_default_misses) return fill_query(own.default_misses.read(), *result), DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "port {} does not count its misses; see doca_flow_port_update_default_miss", own.id);
    });
}

doca_error_t doca_flow_port_calc_entropy(doca_flow_port* port, doca_flow_entropy_format* header, uint16_t* entropy) {
    return shared(NON_NULL(port, header, entropy), [&](QueueLock& /*lock*/) {
        SOFTDPU_TRY(check_port(port));
        EntropyInput flow{};
        if (number_of(header->l3_type) == DOCA_FLOW_L3_TYPE_IP4) {
            std::memcpy(&flow.destination[12], &header->ip4.dst_ip, 4);
            std::memcpy(&flow.source[12], &header->ip4.src_ip, 4);
            flow.protocol = header->ip4.next_proto;
        } else if (number_of(header->l3_type) == DOCA_FLOW_L3_TYPE_IP6) {
            std::memcpy(flow.destination, header->ip6.dst_ip, 16);
            std::memcpy(flow.source, header->ip6.src_ip, 16);
            flow.protocol = header->ip6.next_proto;
        } else {
            return fail(DOCA_ERROR_INVALID_VALUE, "l3_type is {}; it must be IP4 or IP6", number_of(header->l3_type));
        }
        if (header->is_transport) {
            std::memcpy(flow.destination_port, &header->transport.dst_port, 2);
            std::memcpy(flow.source_port, &header->transport.src_port, 2);
        }
        *entropy = htobe16(entropy_of(flow));
        return DOCA_SUCCESS;
    });
}
