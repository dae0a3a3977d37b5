// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/forward.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "libs/flow/library.hpp"
#include "libs/flow/pipe.hpp"

namespace softdpu::flow {
namespace {

Status check_reach(const Port& from, const Port& to) {
    if (&from == &to || from.pairs.contains(to.id)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE,
                "fwd leads from port {} to port {}, and doca_flow_port_pair has not paired them that way", from.id,
                to.id);
}

Status fate_to_pipe(const doca_flow_fwd& forward, const Pipe& from, Fate& fate) {
    if (forward.next_pipe == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "fwd's pipe is null");
    SOFTDPU_TRY(Library::get().check_pipe(forward.next_pipe));
    Pipe& to = self(forward.next_pipe);
    SOFTDPU_TRY(check_reach(from.port(), to.port()));
    if (!to.egress() && (from.egress() || &to.port() != &from.port())) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "fwd leads to {}, which only the ingress pipes of its own port, {}, can reach", to.title(),
                    to.port().id);
    }
    const bool by_index = forward.type == DOCA_FLOW_FWD_ORDERED_LIST_PIPE;
    const bool by_hash = forward.type == DOCA_FLOW_FWD_HASH_PIPE;
    if (by_index != (to.type() == DOCA_FLOW_PIPE_ORDERED_LIST) || (by_hash && to.type() != DOCA_FLOW_PIPE_HASH)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.type is {}, which does not suit the type of {}",
                    number_of(forward.type), to.title());
    }
    fate = {Fate::Kind::kPipe, by_index || by_hash ? forward.ordered_list_pipe.idx : 0, to.shared_from_this()};
    if (by_index && fate.argument >= to.capacity()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.ordered_list_pipe.idx is {}, and {} has {} entries", fate.argument,
                    to.title(), to.capacity());
    }
    if (by_hash && fate.argument != 0 &&
        (!std::has_single_bit(fate.argument) || (fate.argument & to.algorithms()) == 0)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.hash_pipe.algorithm is {:#x}, and {} has {:#x}", fate.argument,
                    to.title(), to.algorithms());
    }
    return DOCA_SUCCESS;
}

Status fate_to_queues(const doca_flow_fwd& forward, ResourcePool& pool, Fate& fate) {
    std::shared_ptr<Resource> resource;
    if (number_of(forward.rss_type) == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(pool.find(DOCA_FLOW_SHARED_RESOURCE_RSS, forward.shared_rss_id, resource));
    } else {
        auto rss = std::make_unique<Rss>();
        SOFTDPU_TRY(rss->configure(forward.rss, pool.rss_key()));
        resource = std::make_shared<Resource>();
        resource->rss.replace(rss.release());
    }
    fate = {Fate::Kind::kQueues, 0, resource};
    return DOCA_SUCCESS;
}

}  // namespace

bool is_open_forward(const doca_flow_fwd* forward) {
    switch (forward != nullptr ? number_of(forward->type) : 0) {
        case DOCA_FLOW_FWD_NONE:
        case DOCA_FLOW_FWD_CHANGEABLE:
            return true;
        case DOCA_FLOW_FWD_PORT:
            return forward->port_id == UINT16_MAX;
        case DOCA_FLOW_FWD_RSS:
            return number_of(forward->rss_type) == DOCA_FLOW_RESOURCE_TYPE_SHARED ? forward->shared_rss_id == UINT32_MAX
                                                                                  : forward->rss.nr_queues == -1;
        case DOCA_FLOW_FWD_PIPE:
            return forward->next_pipe == nullptr;
        case DOCA_FLOW_FWD_ORDERED_LIST_PIPE:
        case DOCA_FLOW_FWD_HASH_PIPE:
            return forward->next_pipe == nullptr || forward->ordered_list_pipe.idx == UINT32_MAX;
        default:
            return false;
    }
}

Status make_fate(const doca_flow_fwd* forward, const Pipe& from, Fate& fate) {
    const uint32_t type = forward != nullptr ? number_of(forward->type) : 0;
    switch (type) {
        case DOCA_FLOW_FWD_NONE:
            fate = {};
            return DOCA_SUCCESS;
        case DOCA_FLOW_FWD_DROP:
            fate = {Fate::Kind::kDrop};
            return DOCA_SUCCESS;
        case DOCA_FLOW_FWD_TARGET:
            fate = {Fate::Kind::kKernel};
            return forward->target != nullptr
                       ? DOCA_SUCCESS
                       : fail(DOCA_ERROR_INVALID_VALUE, "fwd.target is null; see doca_flow_get_target");
        case DOCA_FLOW_FWD_PORT: {
            const std::shared_ptr<Port> port = Library::get().find_port(forward->port_id);
            if (!port)
                return fail(DOCA_ERROR_INVALID_VALUE, "fwd.port_id is {}, and no such port is started",
                            forward->port_id);
            fate = {Fate::Kind::kPort, 0, port};
            return check_reach(from.port(), *port);
        }
        case DOCA_FLOW_FWD_RSS:
            return fate_to_queues(*forward, from.port().pool(), fate);
        case DOCA_FLOW_FWD_PIPE:
        case DOCA_FLOW_FWD_ORDERED_LIST_PIPE:
        case DOCA_FLOW_FWD_HASH_PIPE:
            return fate_to_pipe(*forward, from, fate);
        default:
            return fail(DOCA_ERROR_INVALID_VALUE, "fwd.type is {}, which names no place", type);
    }
}

std::string describe_fate(const Fate& fate) {
    switch (fate.kind) {
        case Fate::Kind::kDrop:
            return "drop";
        case Fate::Kind::kKernel:
            return "kernel";
        case Fate::Kind::kPort:
            return fmt::format("port {}", fate.port().id);
        case Fate::Kind::kPipe:
            return fate.pipe().title();
        case Fate::Kind::kQueues:
            return fmt::format("queues {}", fmt::join(fate.rss().queues(), ","));
        default:
            return "default";
    }
}

}  // namespace softdpu::flow
