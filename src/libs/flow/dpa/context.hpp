// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>
#include <unordered_map>

#include "libs/flow/dpa/process.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::flow::dpa {
class DpaContext;
}
struct doca_flow_dpa_ctx : softdpu::Handle<doca_flow_dpa_ctx, softdpu::flow::dpa::DpaContext> {};

struct doca_flow_dpa_pipe {
    std::shared_ptr<softdpu::flow::PipeExport> shared;
    doca_flow_dpa_addr address = 0;  ///< 0 until the pipe is exported.
};

struct doca_flow_dpa_external_resource {
    doca_flow_dpa_addr address = 0;
};

namespace softdpu::flow::dpa {

/// The DPA work queues of one port, and the pipes and resources exported to them. Callers hold `mutex`.
class DpaContext : public doca_flow_dpa_ctx {
public:
    static constexpr uint32_t kMaxQueues = 256;

    explicit DpaContext(DpaProcess& process) : process_(process) { ++process_.contexts; }
    DpaContext(const DpaContext&) = delete;
    DpaContext& operator=(const DpaContext&) = delete;
    ~DpaContext();
    Status check_idle() const;
    const DpaProcess& process() const { return process_; }

    Status create_queues(doca_flow_port* handle, std::span<const doca_flow_dpa_queue_cfg> configs);

    Status prepare(doca_flow_pipe* pipe, uint32_t count, doca_flow_dpa_pipe*& prepared);
    Status export_pipe(doca_flow_dpa_pipe* pipe);
    Status export_resource(uint32_t type, const void* resource, doca_flow_dpa_external_resource*& exported);

    template <class Export>
    Status get_address(const Export* handle, doca_flow_dpa_addr& address) const {
        SOFTDPU_TRY(check_export(handle));
        if (handle->address == 0) return fail(DOCA_ERROR_BAD_STATE, "call doca_flow_dpa_pipe_export first");
        address = handle->address;
        return DOCA_SUCCESS;
    }

    template <class Export>
    Status destroy(const Export* handle) {
        SOFTDPU_TRY(check_export(handle));
        if (handle->address != 0) process_.remove_export(handle->address);
        std::get<Exports<Export>>(exports_).erase(handle);
        return DOCA_SUCCESS;
    }

    Mutex mutex;

private:
    template <class Export>
    using Exports = std::unordered_map<const Export*, std::unique_ptr<Export>>;

    template <class Export>
    Status check_export(const Export* handle) const {
        if (std::get<Exports<Export>>(exports_).contains(handle)) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the export was destroyed, or belongs to another context");
    }
    template <class Export>
    Export* adopt(std::unique_ptr<Export> made) {
        Export* handle = made.get();
        std::get<Exports<Export>>(exports_)[handle] = std::move(made);
        return handle;
    }
    bool has_queues(doca_flow_dpa_queue_type type) const { return queues_ && !(*queues_)[type].empty(); }
    Status require_queues(doca_flow_dpa_queue_type type) const;

    DpaProcess& process_;
    Ref<ApiPort> port_;
    std::shared_ptr<WorkQueues> queues_;
    std::tuple<Exports<doca_flow_dpa_pipe>, Exports<doca_flow_dpa_external_resource>> exports_;
};

}  // namespace softdpu::flow::dpa
