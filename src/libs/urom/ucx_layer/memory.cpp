// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/memory.hpp"

#include <map>

#include "libs/urom/ucx_layer/boundary.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::ucx_layer {
namespace {

/// What one ucp_mem_map registered.
struct MappedRange {
    uintptr_t address = 0;
    size_t length = 0;
    unsigned protection = 0;

    auto operator<=>(const MappedRange&) const = default;
};

/// The layer's record for a UCX memory handle. UCX returns one handle for all empty ranges, and 1.13 also for ranges
/// that overlap. The record then describes the latest range, and the exports of all end together.
class LocalMemory {
public:
    explicit LocalMemory(ucp_context_h owner) : context(owner) {}

    static void add(ucp_context_h context, ucp_mem_h handle, const MappedRange& mapping) {
        MutexLock refcount_lock(refcount_mutex);
        auto memory = HandleMap<LocalMemory>::find(handle);
        if (memory == nullptr) {
            memory = std::make_shared<LocalMemory>(context);
            HandleMap<LocalMemory>::put(handle, memory);
        }
        ++memory->refcount_;
        refcount_lock.unlock();  // An export may hold the next lock while it waits for its node.
        const MutexLock lock(memory->mutex_);
        memory->latest_range_ = mapping;
    }

    static void remove(ucp_mem_h handle) {
        const auto memory = HandleMap<LocalMemory>::find(handle);  // Destroys the exports outside the lock.
        const MutexLock refcount_lock(refcount_mutex);
        if (memory != nullptr && --memory->refcount_ == 0) HandleMap<LocalMemory>::take(handle);
    }

    ucs_status_t describe_local(link::ExportDescriptor& descriptor) {
        return describe(UCP_MEM_MAP_PROT_LOCAL_READ, UCP_MEM_MAP_PROT_LOCAL_WRITE, descriptor);
    }
    ucs_status_t describe_remote(link::ExportDescriptor& descriptor) {
        return describe(UCP_MEM_MAP_PROT_REMOTE_READ, UCP_MEM_MAP_PROT_REMOTE_WRITE, descriptor);
    }

    ucp_context_h context;

private:
    using Exports = std::map<MappedRange, std::unique_ptr<link::Export>>;

    /// Called in a forked child, where the exports would refer to the parent's memory.
    void leak_exports() {
        mutex_.recover();
        const MutexLock lock(mutex_);
        if (exports_ != nullptr) keep_forever(exports_.release());
    }

    ucs_status_t describe(unsigned read, unsigned write, link::ExportDescriptor& descriptor) {
        const MutexLock lock(mutex_);
        const auto [address, length, protection] = latest_range_;
        if (exports_ == nullptr) exports_ = std::make_unique<Exports>();
        auto& made = (*exports_)[{address, length, protection & (read | write)}];
        if (made == nullptr) {
            uint32_t rights = 0;
            if ((protection & read) != 0) rights |= link::kRead;
            if ((protection & write) != 0) rights |= link::kWrite;
            if (rights == (link::kRead | link::kWrite)) rights |= link::kAtomic;
            SOFTDPU_UCS_TRY(ucs_status_of(
                link::Export::create(reinterpret_cast<void*>(address), length, rights, kUcpMemoryLabel, made)));
        }
        return ucs_status_of(link::ExportDescriptor::parse(made->descriptor(), descriptor));
    }

    static inline constinit ProcessMutex refcount_mutex;
    size_t refcount_ SOFTDPU_GUARDED_BY(refcount_mutex) = 0;

    Mutex mutex_;
    MappedRange latest_range_ SOFTDPU_GUARDED_BY(mutex_);
    std::unique_ptr<Exports> exports_ SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{ProcessEvent::kForked, [this] { leak_exports(); }};
};

using PackedBuffer = std::vector<uint8_t>;

ucs_status_t publish_packed(PackedBuffer bytes, void** packed, size_t* size) {
    const auto buffer = std::make_shared<PackedBuffer>(std::move(bytes));
    HandleMap<PackedBuffer>::put(buffer->data(), buffer);
    *packed = buffer->data();
    *size = buffer->size();
    return UCS_OK;
}

ucs_status_t import_handle(ucp_context_h context, const void* packed, ucp_mem_h* handle) {
    const auto unpacked = unpack_handle(packed);
    if (!unpacked) {
        return ucs_fail(UCS_ERR_INVALID_PARAM,
                        "exported_memh_buffer is not from ucp_memh_pack in a process that has libsoftdpu_ucx_layer.so");
    }
    const auto memory = std::make_shared<ImportedMemory>(ImportedMemory{context, *unpacked, {}});
    SOFTDPU_UCS_TRY(memory->region.open(unpacked->local));
    HandleMap<ImportedMemory>::put(memory.get(), memory);
    *handle = reinterpret_cast<ucp_mem_h>(memory.get());
    return UCS_OK;
}

void record_mapping(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h handle) {
    const auto has = [&](uint64_t field) { return (params.field_mask & field) != 0; };
    ucp_mem_attr_t attr{};
    attr.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH | UCP_MEM_ATTR_FIELD_MEM_TYPE;
    if (REAL(ucp_mem_query)(handle, &attr) != UCS_OK || attr.mem_type != UCS_MEMORY_TYPE_HOST) return;
    if (!has(UCP_MEM_MAP_PARAM_FIELD_FLAGS) || (params.flags & UCP_MEM_MAP_ALLOCATE) == 0) {
        // UCX may have rounded the range outward, over the program's other data.
        attr.address = has(UCP_MEM_MAP_PARAM_FIELD_ADDRESS) ? params.address : nullptr;
        attr.length = params.length;
    }
    const unsigned protection = has(UCP_MEM_MAP_PARAM_FIELD_PROT) ? params.prot : ~0U;
    LocalMemory::add(context, handle, {reinterpret_cast<uintptr_t>(attr.address), attr.length, protection});
}

/// Connects instead of opening the descriptor, because a failed open logs an error.
bool is_on_this_node(const link::ExportDescriptor& descriptor) {
    std::unique_ptr<link::Channel> channel;
    return link::Channel::connect(descriptor.service(), channel) != DOCA_ERROR_NOT_FOUND;
}

}  // namespace

ucs_status_t map_memory(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h* handle) {
    if ((params.field_mask & UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER) != 0) {
        return import_handle(context, static_cast<const MapParams&>(params).exported_memh_buffer, handle);
    }
    SOFTDPU_UCS_TRY(REAL(ucp_mem_map)(context, &params, handle));
    record_mapping(context, params, *handle);
    return UCS_OK;
}

ucs_status_t unmap_memory(ucp_context_h context, ucp_mem_h handle) {
    if (HandleMap<ImportedMemory>::take(handle) != nullptr) return UCS_OK;
    LocalMemory::remove(handle);
    return REAL(ucp_mem_unmap)(context, handle);
}

void release_context_memory(ucp_context_h context) {
    const auto belongs = [&](const auto& memory) { return memory.context == context; };
    HandleMap<LocalMemory>::take_if(belongs);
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
    SOFTDPU_UCS_TRY(memory->describe_local(exported.local));
    SOFTDPU_UCS_TRY(memory->describe_remote(exported.remote));
    return publish_packed(pack_handle(exported), packed, size);
}

ucs_status_t pack_rkey(ucp_context_h context, ucp_mem_h handle, void** packed, size_t* size) {
    if (const auto imported = HandleMap<ImportedMemory>::find(handle)) {
        return publish_packed(pack_key({}, {imported->packed.remote, false}).value(), packed, size);
    }
    const auto settings = HandleMap<ContextParams>::find(context);
    const auto memory = settings != nullptr && settings->wants_export ? HandleMap<LocalMemory>::find(handle) : nullptr;
    if (memory == nullptr) return REAL(ucp_rkey_pack)(context, handle, packed, size);

    PackedKey key{{}, true};
    SOFTDPU_UCS_TRY(memory->describe_remote(key.remote));
    void* native = nullptr;
    size_t native_size = 0;
    SOFTDPU_UCS_TRY(REAL(ucp_rkey_pack)(context, handle, &native, &native_size));
    const std::unique_ptr<void, void (*)(void*)> guard(native, REAL(ucp_rkey_buffer_release));
    auto bytes = pack_key({static_cast<const uint8_t*>(native), native_size}, key);
    if (!bytes) return ucs_fail(UCS_ERR_UNSUPPORTED, "this version of UCX packs remote keys in an unknown format");
    return publish_packed(std::move(*bytes), packed, size);
}

bool release_packed(void* packed) { return HandleMap<PackedBuffer>::take(packed) != nullptr; }

ucs_status_t unpack_rkey(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key) {
    const auto ours = unpack_key(packed);
    if (!ours) return REAL(ucp_ep_rkey_unpack)(endpoint, packed, key);
    link::ExportDescriptor descriptor;
    SOFTDPU_UCS_TRY(ucs_status_of(link::ExportDescriptor::parse(link::bytes_of(ours->remote), descriptor)));
    if (!is_on_this_node(descriptor)) {
        if (!ours->local_to_packer) {
            return ucs_fail(UCS_ERR_UNREACHABLE,
                            "the key was packed from an imported memory handle, which only its own node can reach, and "
                            "its host has gone or is on another node (SOFTDPU_DIR, SOFTDPU_NODE)");
        }
        debug("the key's process is not on this node, so UCX's own transports will carry its operations");
        return REAL(ucp_ep_rkey_unpack)(endpoint, packed, key);
    }

    const auto direct = std::make_shared<DirectRkey>(DirectRkey{WorkerState::of(endpoint), {}});
    if (direct->worker == nullptr) return WorkerState::fail_unknown_worker();
    SOFTDPU_UCS_TRY(direct->region.open(descriptor));
    SOFTDPU_UCS_TRY(REAL(ucp_ep_rkey_unpack)(endpoint, packed, key));
    HandleMap<DirectRkey>::put(*key, direct);
    direct->worker->record_direct(endpoint, UCS_OK);
    return UCS_OK;
}

}  // namespace softdpu::ucx_layer
