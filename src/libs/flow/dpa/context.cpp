// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/dpa/context.hpp"

#include <bit>

#include "libs/flow/api/port.hpp"
#include "runtime/base/owned.hpp"

namespace softdpu::flow::dpa {
namespace {

Status add_queues(const doca_flow_dpa_queue_cfg& config, WorkQueues& all) {
    const uint32_t type = number_of(config.queue_type);
    if (type >= all.size()) return fail(DOCA_ERROR_NOT_SUPPORTED, "there are no queues of type {}", type);
    if (!all[type].empty()) return fail(DOCA_ERROR_INVALID_VALUE, "{} is named twice", kQueueTypeNames[type]);
    if (!std::has_single_bit(config.queue_size) || config.queue_size > WorkQueue::kMaxSize) {
        return fail(DOCA_ERROR_INVALID_VALUE, "queue_size is {}; it must be a power of two, up to {}",
                    config.queue_size, WorkQueue::kMaxSize);
    }
    if (config.num_queues == 0 || config.num_queues > DpaContext::kMaxQueues) {
        return fail(DOCA_ERROR_INVALID_VALUE, "num_queues is {}; it must be from 1 to {}", config.num_queues,
                    DpaContext::kMaxQueues);
    }
    const bool reads = type == DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_READ;
    while (all[type].size() < config.num_queues)
        all[type].push_back(std::make_unique<WorkQueue>(config.queue_size, reads));
    return DOCA_SUCCESS;
}

}  // namespace

DpaContext::~DpaContext() {
    if (port_) port_->has_dpa_queues = false;
    --process_.contexts;
}

Status DpaContext::check_idle() const {
    const auto& [pipes, resources] = exports_;
    if (pipes.empty() && resources.empty()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "the context still has {} pipes and {} resources; destroy them first", pipes.size(),
                resources.size());
}

Status DpaContext::create_queues(doca_flow_port* handle, std::span<const doca_flow_dpa_queue_cfg> configs) {
    if (queues_) return fail(DOCA_ERROR_BAD_STATE, "the context has its queues already");
    // Creating a pipe configuration checks that the port is started, and keeps the port alive meanwhile.
    doca_flow_pipe_cfg* config = nullptr;
    SOFTDPU_TRY(doca_flow_pipe_cfg_create(&config, handle));
    const Owned<doca_flow_pipe_cfg, doca_flow_pipe_cfg_destroy> hold(config);
    ApiPort& port = api_port(self(handle).proxy());
    if (&port.device != &process_.device()) {
        return fail(DOCA_ERROR_INVALID_VALUE, "port {} is on the device {}, and the DPA process on {}", port.id,
                    port.device.identity().ibdev_name, process_.device().identity().ibdev_name);
    }
    if (configs.empty()) return fail(DOCA_ERROR_INVALID_VALUE, "the count of queue configurations is 0");
    auto queues = std::make_shared<WorkQueues>();
    for (const doca_flow_dpa_queue_cfg& each : configs) SOFTDPU_TRY(add_queues(each, *queues));
    if (port.has_dpa_queues.exchange(true))
        return fail(DOCA_ERROR_BAD_STATE, "another context has queues on port {} already", port.id);
    port_ = Ref(&port);
    queues_ = std::move(queues);
    return DOCA_SUCCESS;
}

Status DpaContext::require_queues(doca_flow_dpa_queue_type type) const {
    if (has_queues(type)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the context has no {} queues; see doca_flow_dpa_queues_create",
                kQueueTypeNames[type]);
}

Status DpaContext::prepare(doca_flow_pipe* pipe, uint32_t count, doca_flow_dpa_pipe*& prepared) {
    SOFTDPU_TRY(require_queues(DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL));
    auto made = std::make_unique<doca_flow_dpa_pipe>();
    SOFTDPU_TRY(port_->dpa_ops.prepare(*port_, pipe, count, made->shared));
    prepared = adopt(std::move(made));
    return DOCA_SUCCESS;
}

Status DpaContext::export_pipe(doca_flow_dpa_pipe* pipe) {
    SOFTDPU_TRY(check_export(pipe));
    if (pipe->address != 0) return fail(DOCA_ERROR_BAD_STATE, "{} is exported already", pipe->shared->title);
    SOFTDPU_TRY(process_.add_export({.queues = queues_, .pipe = pipe->shared}, pipe->address));
    pipe->shared->sealed = true;
    return DOCA_SUCCESS;
}

Status DpaContext::export_resource(uint32_t type, const void* resource, doca_flow_dpa_external_resource*& exported) {
    ExportedObject object{.queues = queues_};
    if (type == DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_INDEX_SELECTOR) {
        object.kind = ExportedObject::Kind::kSelectors;
        SOFTDPU_TRY(require_queues(DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE));
        SOFTDPU_TRY(port_->dpa_ops.share_selectors(*port_, resource, object.selectors));
    } else if (type == DOCA_FLOW_DPA_EXTERNAL_RESOURCE_TYPE_MEMORY) {
        object.kind = ExportedObject::Kind::kMemory;
        // Either kind of queue will do.
        if (!has_queues(DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_READ))
            SOFTDPU_TRY(require_queues(DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE));
        SOFTDPU_TRY(port_->dpa_ops.share_memory(*port_, resource, object.memory));
    } else {
        return fail(DOCA_ERROR_NOT_SUPPORTED, "resources of type {} cannot be exported", type);
    }
    auto made = std::make_unique<doca_flow_dpa_external_resource>();
    SOFTDPU_TRY(process_.add_export(std::move(object), made->address));
    exported = adopt(std::move(made));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::flow::dpa
