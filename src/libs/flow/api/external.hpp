// SPDX-License-Identifier: Apache-2.0
// External resources, and the interface between this library and the DPA provider.
#pragma once

#include <softdpu/flow_dpa.h>

#include <map>

#include "libs/flow/api/port.hpp"
#include "libs/flow/table/path_selector.hpp"

namespace softdpu::flow {
struct ExternalMemory;
struct IndexSelectors;
}  // namespace softdpu::flow
struct doca_flow_external_resource_index_selector
    : softdpu::Handle<doca_flow_external_resource_index_selector, softdpu::flow::IndexSelectors> {};
struct doca_flow_external_resource_memory
    : softdpu::Handle<doca_flow_external_resource_memory, softdpu::flow::ExternalMemory> {};

namespace softdpu::flow {

// An index's state is the code of the operation that set it.
static_assert(kEnabled == DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_ENABLE &&
              kDisabled == DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_DISABLE);

struct IndexSelectors : doca_flow_external_resource_index_selector {
    static constexpr uint32_t kMaxCount = 4096;
    static constexpr uint32_t kIndexes = kSelectorIndexes;

    Status check_offset(uint32_t offset) const {
        if (offset < count) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the offset is {}, and there are {} selectors", offset, count);
    }
    Status check_change(uint32_t offset, uint32_t operation, uint32_t first, uint32_t last) const {
        SOFTDPU_TRY(check_offset(offset));
        if (operation > kDisabled)
            return fail(DOCA_ERROR_INVALID_VALUE, "the operation is {}, which DOCA does not define", operation);
        if (first <= last && last < kIndexes) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the indexes are {} to {}; a selector has 0 to {}", first, last,
                    kIndexes - 1);
    }

    Ref<ApiPort> port;
    uint32_t count = 0;
    SharedArray<uint8_t> states;
};

struct ExternalMemory : doca_flow_external_resource_memory {
    static constexpr uint32_t kMaxCount = 1 << 26;

    Status check_range(uint32_t offset, uint32_t words) const {
        if (words != 0 && uint64_t{offset} + words <= count) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the range is {} words at offset {}, and the memory has {}", words,
                    offset, count);
    }

    Ref<ApiPort> port;
    uint32_t count = 0;
    SharedArray<uint64_t> values;
};

/// The live resources of one type, by handle. Callers hold the rule lock.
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
    Status check(const void* handle, const ApiPort* port = nullptr) const {
        const auto found = all_.find(handle);
        if (found == all_.end())
            return fail(DOCA_ERROR_INVALID_VALUE, "the resource is of another type, was destroyed, or never created");
        if (port == nullptr || found->second->port.get() == port) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_INVALID_VALUE, "the resource belongs to another port");
    }

private:
    std::map<const void*, std::unique_ptr<T>> all_;
};

/// libdoca_flow exports only its C API, so the provider reaches these through a Port. Each takes the rule lock.
struct DpaOps {
    Status (*prepare)(const ApiPort& port, doca_flow_pipe* pipe, uint32_t count, std::shared_ptr<PipeExport>& shared);
    Status (*share_selectors)(const ApiPort& port, const void* handle, IndexSelectors& shared);
    Status (*share_memory)(const ApiPort& port, const void* handle, ExternalMemory& shared);
};

extern const DpaOps kDpaOps;

}  // namespace softdpu::flow
