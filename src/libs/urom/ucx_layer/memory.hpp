// SPDX-License-Identifier: Apache-2.0
// Memory handles. Registered memory becomes an export of the link layer when it is first packed.
#pragma once

#include "libs/urom/ucx_layer/handle_map.hpp"
#include "libs/urom/ucx_layer/packed.hpp"
#include "libs/urom/ucx_layer/remote_region.hpp"
#include "runtime/base/life_cycle.hpp"

namespace softdpu::ucx_layer {

/// What one ucp_mem_map registered.
class LocalMemory {
public:
    /// Which of the mapping's rights apply.
    enum Access { kLocal, kRemote };

    LocalMemory(ucp_context_h owner, void* address, size_t length, unsigned protection)
        : context(owner), address_(address), length_(length), protection_(protection) {}

    Bounds bounds(Access access) const;
    /// Exports the range at the first call.
    ucs_status_t describe(Access access, link::ExportDescriptor& descriptor);

    ucp_context_h context;

private:
    void leak_exports();

    void* const address_;
    const size_t length_;
    const unsigned protection_;
    Mutex mutex_;
    std::unique_ptr<link::Export> exports_[2] SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{ProcessEvent::kForked, [this] { leak_exports(); }};
};

/// UCX returns one handle for all empty ranges, and 1.13 also for ranges that overlap. So that each mapping exports its
/// own range, the program gets this object's address in place of a handle that it has already.
struct HandleAlias {
    ucp_context_h context = nullptr;
    ucp_mem_h native = nullptr;
};

/// Emulates the memory handle that a card would import. The object's address serves as the ucp_mem_h.
struct ImportedMemory {
    /// The imported memory that an operation passes as its `memh`, or null.
    static std::shared_ptr<ImportedMemory> from_param(const ucp_request_param_t* param) {
        if (!HandleMap<ImportedMemory>::any() || (param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH) == 0) return nullptr;
        return HandleMap<ImportedMemory>::find(param->memh);
    }

    ucp_context_h context = nullptr;
    PackedHandle packed;
    RemoteRegion region;
};

/// The handle by which UCX knows the program's `handle`, which is not an imported one.
inline ucp_mem_h native_handle(ucp_mem_h handle) {
    const auto alias = HandleMap<HandleAlias>::find(handle);
    return alias != nullptr ? alias->native : handle;
}

ucs_status_t map_memory(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h* handle);
ucs_status_t unmap_memory(ucp_context_h context, ucp_mem_h handle);
/// Ends the exports and imports that a context still has.
void release_context_memory(ucp_context_h context);

ucs_status_t export_handle(ucp_mem_h handle, void** packed, size_t* size);
/// Hands `bytes` to the program, until `release_packed`.
ucs_status_t publish_packed(std::vector<uint8_t> bytes, void** packed, size_t* size);
/// Returns false for a buffer that is not from `publish_packed`.
bool release_packed(void* packed);

}  // namespace softdpu::ucx_layer
