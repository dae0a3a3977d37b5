// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/forward.hpp"

#include <bit>

#include "libs/flow/api/guard.hpp"
#include "libs/flow/api/lower/resources.hpp"

namespace softdpu::flow {
namespace {

Status forward_to_pipe(const doca_flow_fwd& fwd, const Pipe& from, Forward& forward) {
    if (fwd.next_pipe == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "fwd's pipe is null");
    SOFTDPU_TRY(check_pipe(fwd.next_pipe));
    Pipe& to = self(fwd.next_pipe);
    const bool by_index = fwd.type == DOCA_FLOW_FWD_ORDERED_LIST_PIPE;
    const bool by_hash = fwd.type == DOCA_FLOW_FWD_HASH_PIPE;
    forward = {Forward::Kind::kPipe, by_index || by_hash ? fwd.ordered_list_pipe.idx : 0, &to};
    SOFTDPU_TRY(from.check_forward(forward));
    if (by_index != (to.spec.kind == PipeKind::kOrderedList) || (by_hash && to.spec.kind != PipeKind::kHash)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.type is {}, which does not suit the type of {}", number_of(fwd.type),
                    to.title);
    }
    if (by_index && forward.argument >= to.spec.capacity) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.ordered_list_pipe.idx is {}, and {} has {} entries",
                    forward.argument, to.title, to.spec.capacity);
    }
    if (by_hash && forward.argument != 0 &&
        (!std::has_single_bit(forward.argument) || (forward.argument & to.spec.selections) == 0)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "fwd.hash_pipe.algorithm is {:#x}, and {} has {:#x}", forward.argument,
                    to.title, to.spec.selections);
    }
    return DOCA_SUCCESS;
}

Status forward_to_rss(const doca_flow_fwd& fwd, ResourcePool& pool, Forward& forward, Ref<RssResource>& made) {
    forward = {Forward::Kind::kRss};
    if (number_of(fwd.rss_type) == DOCA_FLOW_RESOURCE_TYPE_SHARED)
        return pool.find(kRssResource, fwd.shared_rss_id, forward.target);
    made = Ref(new RssResource);
    forward.target = made.get();
    return configure_rss(*made, fwd.rss, pool);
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

Status lower_forward(const doca_flow_fwd* fwd, const Pipe& from, Forward& forward, Ref<RssResource>& made) {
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
            const auto& ports = FlowLibrary::get().ports();
            const auto port = ports.find(fwd->port_id);
            if (port == ports.end())
                return fail(DOCA_ERROR_INVALID_VALUE, "fwd.port_id is {}, and no such port is started", fwd->port_id);
            forward = {Forward::Kind::kPort, 0, port->second.get()};
            return from.check_forward(forward);
        }
        case DOCA_FLOW_FWD_RSS:
            return forward_to_rss(*fwd, from.port().pool(), forward, made);
        case DOCA_FLOW_FWD_PIPE:
        case DOCA_FLOW_FWD_ORDERED_LIST_PIPE:
        case DOCA_FLOW_FWD_HASH_PIPE:
            return forward_to_pipe(*fwd, from, forward);
        default:
            return fail(DOCA_ERROR_INVALID_VALUE, "fwd.type is {}, which names no place", type);
    }
}

}  // namespace softdpu::flow
