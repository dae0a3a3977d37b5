// SPDX-License-Identifier: Apache-2.0
// The registry of external resources, and the interface between this library and the DPA provider.
#pragma once

#include <map>

#include "libs/flow/rule/path_selector.hpp"

namespace softdpu::flow {

/// The live resources of one type, by handle. Callers hold the library's lock.
template <class T>
class ExternalResources {
public:
    static ExternalResources& get() {
        static auto& all = *new ExternalResources;
        return all;
    }

    T* add(T resource) {
        auto owned = std::make_unique<T>(std::move(resource));
        T* handle = owned.get();
        all_[handle] = std::move(owned);
        return handle;
    }
    void remove(const void* handle) { all_.erase(handle); }

    /// Checks that the handle is live and, unless `port` is null, belongs to that port.
    Status check(const void* handle, const Port* port = nullptr) const {
        const auto found = all_.find(handle);
        if (found == all_.end())
            return fail(DOCA_ERROR_INVALID_VALUE, "the resource is of another type, was destroyed, or never created");
        if (port == nullptr || found->second->port.get() == port) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the resource belongs to another port");
    }

private:
    std::map<const void*, std::unique_ptr<T>> all_;
};

/// libdoca_flow exports only its C API, so the provider reaches these through a Port. Each takes the library's lock.
struct DpaOps {
    Status (*prepare)(const Port& port, doca_flow_pipe* pipe, uint32_t count, std::shared_ptr<PipeExport>& shared);
    Status (*share_selectors)(const Port& port, const void* handle, IndexSelectors& shared);
    Status (*share_memory)(const Port& port, const void* handle, ExternalMemory& shared);
};

extern const DpaOps kDpaOps;

}  // namespace softdpu::flow
