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

Status forward_to_pipe(const doca_flow_fwd& fwd, const Pipe& from, Forward& forward) {
    if (fwd.next_pipe == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "fwd's pipe is null");
    SOFTDPU_TRY(FlowLibrary::get().check_pipe(fwd.next_pipe));
    Pipe& to = self(fwd.next_pipe);
    SOFTDPU_TRY(check_reach(from.port(), to.port()));
    if (!to.egress() && (from.egress() || &to.port() != &from.port())) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "fwd leads to {}, which only the ingress pipes of its own port, {}, can reach", to.title(),
                    to.port().id);
    }
    const bool by_index = fwd.type == DOCA_FLOW_FWD_ORDERED_LIST_PIPE;
    const bool by_hash = fwd.type == DOCA_FLOW_FWD_HASH_PIPE;
    if (by_index != (to.type() == DOCA_FLOW_PIPE_ORDERED_LIST) || (by_hash && to.type() != DOCA_FLOW_PIPE_HASH)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.type is {}, which does not suit the type of {}", number_of(fwd.type),
                    to.title());
    }
    forward = {Forward::Kind::kPipe, by_index || by_hash ? fwd.ordered_list_pipe.idx : 0, to.shared_from_this()};
    if (by_index && forward.argument >= to.capacity()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.ordered_list_pipe.idx is {}, and {} has {} entries",
                    forward.argument, to.title(), to.capacity());
    }
    if (by_hash && forward.argument != 0 &&
        (!std::has_single_bit(forward.argument) || (forward.argument & to.algorithms()) == 0)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.hash_pipe.algorithm is {:#x}, and {} has {:#x}", forward.argument,
                    to.title(), to.algorithms());
    }
    return DOCA_SUCCESS;
}

Status forward_to_rss(const doca_flow_fwd& fwd, ResourcePool& pool, Forward& forward) {
    std::shared_ptr<FlowResource> resource;
    if (number_of(fwd.rss_type) == DOCA_FLOW_RESOURCE_TYPE_SHARED) {
        SOFTDPU_TRY(pool.find(DOCA_FLOW_SHARED_RESOURCE_RSS, fwd.shared_rss_id, resource));
    } else {
        resource = std::make_shared<FlowResource>();
        SOFTDPU_TRY(resource->set_rss(fwd.rss, pool.rss_key()));
    }
    forward = {Forward::Kind::kRss, 0, resource};
    return DOCA_SUCCESS;
}

}  // namespace

bool is_changeable_forward(const doca_flow_fwd* fwd) {
    switch (fwd != nullptr ? number_of(fwd->type) : 0) {
        case DOCA_FLOW_FWD_NONE:
        case DOCA_FLOW_FWD_CHANGEABLE:
            return true;
        case DOCA_FLOW_FWD_PORT:
            return fwd->port_id == UINT16_MAX;
        case DOCA_FLOW_FWD_RSS:
            return number_of(fwd->rss_type) == DOCA_FLOW_RESOURCE_TYPE_SHARED ? fwd->shared_rss_id == UINT32_MAX
                                                                              : fwd->rss.nr_queues == -1;
        case DOCA_FLOW_FWD_PIPE:
            return fwd->next_pipe == nullptr;
        case DOCA_FLOW_FWD_ORDERED_LIST_PIPE:
        case DOCA_FLOW_FWD_HASH_PIPE:
            return fwd->next_pipe == nullptr || fwd->ordered_list_pipe.idx == UINT32_MAX;
        default:
            return false;
    }
}

Status make_forward(const doca_flow_fwd* fwd, const Pipe& from, Forward& forward) {
    const uint32_t type = fwd != nullptr ? number_of(fwd->type) : 0;
    switch (type) {
        case DOCA_FLOW_FWD_NONE:
            forward = {};
            return DOCA_SUCCESS;
        case DOCA_FLOW_FWD_DROP:
            forward = {Forward::Kind::kDrop};
            return DOCA_SUCCESS;
        case DOCA_FLOW_FWD_TARGET:
            forward = {Forward::Kind::kKernel};
            return fwd->target != nullptr
                       ? DOCA_SUCCESS
                       : fail(DOCA_ERROR_INVALID_VALUE, "fwd.target is null; see doca_flow_get_target");
        case DOCA_FLOW_FWD_PORT: {
            const std::shared_ptr<Port> port = FlowLibrary::get().find_port(fwd->port_id);
            if (!port)
                return fail(DOCA_ERROR_INVALID_VALUE, "fwd.port_id is {}, and no such port is started", fwd->port_id);
            forward = {Forward::Kind::kPort, 0, port};
            return check_reach(from.port(), *port);
        }
        case DOCA_FLOW_FWD_RSS:
            return forward_to_rss(*fwd, from.port().pool(), forward);
        case DOCA_FLOW_FWD_PIPE:
        case DOCA_FLOW_FWD_ORDERED_LIST_PIPE:
        case DOCA_FLOW_FWD_HASH_PIPE:
            return forward_to_pipe(*fwd, from, forward);
        default:
            return fail(DOCA_ERROR_INVALID_VALUE, "fwd.type is {}, which names no place", type);
    }
}

std::string describe_forward(const Forward& forward) {
    switch (forward.kind) {
        case Forward::Kind::kDrop:
            return "drop";
        case Forward::Kind::kKernel:
            return "kernel";
        case Forward::Kind::kPort:
            return fmt::format("port {}", forward.port().id);
        case Forward::Kind::kPipe:
            return forward.pipe().title();
        case Forward::Kind::kRss:
            return fmt::format("queues {}", fmt::join(forward.rss().queues(), ","));
        default:
            return "default";
    }
}

}  // namespace softdpu::flow
