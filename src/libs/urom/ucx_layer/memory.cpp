// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/memory.hpp"

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/emulation.hpp"

namespace softdpu::ucx_layer {
namespace {

using PackedBuffer = std::vector<uint8_t>;

ucs_status_t import_handle(ucp_context_h context, const void* packed, ucp_mem_h* handle) {
    const auto unpacked = unpack_handle(packed);
    if (!unpacked) {
        return ucs_fail(UCS_ERR_INVALID_PARAM,
                        "exported_memh_buffer is not from ucp_memh_pack in a process that has libsoftdpu_ucx_layer.so");
    }
    const auto memory = std::make_shared<ImportedMemory>(ImportedMemory{context, *unpacked, {}});
    SOFTDPU_UCS_TRY(memory->region.open(unpacked->local));
    Emulation::begin();
    HandleMap<ImportedMemory>::put(memory.get(), memory);
    *handle = reinterpret_cast<ucp_mem_h>(memory.get());
    return UCS_OK;
}

/// Returns the handle that the program gets.
ucp_mem_h record_mapping(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h handle) {
    const auto has = [&](uint64_t field) { return (params.field_mask & field) != 0; };
    ucp_mem_attr_t attr{};
    attr.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH | UCP_MEM_ATTR_FIELD_MEM_TYPE;
    if (REAL(ucp_mem_query)(handle, &attr) != UCS_OK || attr.mem_type != UCS_MEMORY_TYPE_HOST) return handle;
    if (!has(UCP_MEM_MAP_PARAM_FIELD_FLAGS) || (params.flags & UCP_MEM_MAP_ALLOCATE) == 0) {
        // UCX may have rounded the range outward, over the program's other data.
        attr.address = has(UCP_MEM_MAP_PARAM_FIELD_ADDRESS) ? params.address : nullptr;
        attr.length = params.length;
    }
    const unsigned protection = has(UCP_MEM_MAP_PARAM_FIELD_PROT) ? params.prot : ~0U;
    const auto memory = std::make_shared<LocalMemory>(context, attr.address, attr.length, protection);
    if (HandleMap<LocalMemory>::put_if_absent(handle, memory)) return handle;

    const auto alias = std::make_shared<HandleAlias>(HandleAlias{context, handle});
    HandleMap<HandleAlias>::put(alias.get(), alias);
    HandleMap<LocalMemory>::put(alias.get(), memory);
    return reinterpret_cast<ucp_mem_h>(alias.get());
}

}  // namespace

Bounds LocalMemory::bounds(Access access) const {
    const unsigned read = access == kLocal ? UCP_MEM_MAP_PROT_LOCAL_READ : UCP_MEM_MAP_PROT_REMOTE_READ;
    const unsigned write = access == kLocal ? UCP_MEM_MAP_PROT_LOCAL_WRITE : UCP_MEM_MAP_PROT_REMOTE_WRITE;
    uint32_t rights = 0;
    if ((protection_ & read) != 0) rights |= link::kRead;
    if ((protection_ & write) != 0) rights |= link::kWrite;
    if (rights == (link::kRead | link::kWrite)) rights |= link::kAtomic;
    return {reinterpret_cast<uintptr_t>(address_), length_, rights};
}

ucs_status_t LocalMemory::describe(Access access, link::ExportDescriptor& descriptor) {
    const MutexLock lock(mutex_);
    auto& made = exports_[access];
    if (made == nullptr) {
        const auto rights = static_cast<uint32_t>(bounds(access).rights);
        SOFTDPU_UCS_TRY(ucs_status_of(link::Export::create(address_, length_, rights, kUcpMemoryLabel, made)));
    }
    return ucs_status_of(link::ExportDescriptor::parse(made->descriptor(), descriptor));
}

/// Called in a forked child, where the exports would refer to the parent's memory.
void LocalMemory::leak_exports() {
    mutex_.recover();
    const MutexLock lock(mutex_);
    for (auto& made : exports_) {
        if (made != nullptr) keep_forever(made.release());
    }
}

ucs_status_t map_memory(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h* handle) {
    if ((params.field_mask & UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER) != 0) {
        return import_handle(context, static_cast<const MapParams&>(params).exported_memh_buffer, handle);
    }
    SOFTDPU_UCS_TRY(REAL(ucp_mem_map)(context, &params, handle));
    *handle = record_mapping(context, params, *handle);
    return UCS_OK;
}

ucs_status_t unmap_memory(ucp_context_h context, ucp_mem_h handle) {
    if (HandleMap<ImportedMemory>::take(handle) != nullptr) return UCS_OK;
    HandleMap<LocalMemory>::take(handle);
    const auto alias = HandleMap<HandleAlias>::take(handle);
    return REAL(ucp_mem_unmap)(context, alias != nullptr ? alias->native : handle);
}

void release_context_memory(ucp_context_h context) {
    const auto belongs = [&](const auto& memory) { return memory.context == context; };
    HandleMap<LocalMemory>::take_if(belongs);
    HandleMap<HandleAlias>::take_if(belongs);
    HandleMap<ImportedMemory>::take_if(belongs);
}

ucs_status_t export_handle(ucp_mem_h handle, void** packed, size_t* size) {
    if (const auto imported = HandleMap<ImportedMemory>::find(handle)) {
        return publish_packed(pack_handle(imported->packed), packed, size);
    }
    const auto memory = HandleMap<LocalMemory>::find(handle);
    if (memory == nullptr) {
        return ucs_fail(UCS_ERR_UNSUPPORTED,
                        "the handle is not of CPU memory that is mapped through libsoftdpu_ucx_layer.so");
    }
    PackedHandle exported;
    SOFTDPU_UCS_TRY(memory->describe(LocalMemory::kLocal, exported.local));
    SOFTDPU_UCS_TRY(memory->describe(LocalMemory::kRemote, exported.remote));
    return publish_packed(pack_handle(exported), packed, size);
}

ucs_status_t publish_packed(PackedBuffer bytes, void** packed, size_t* size) {
    const auto buffer = std::make_shared<PackedBuffer>(std::move(bytes));
    HandleMap<PackedBuffer>::put(buffer->data(), buffer);
    *packed = buffer->data();
    *size = buffer->size();
    return UCS_OK;
}

bool release_packed(void* packed) { return HandleMap<PackedBuffer>::take(packed) != nullptr; }

}  // namespace softdpu::ucx_layer
