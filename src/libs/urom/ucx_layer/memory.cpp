// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/memory.hpp"

#include <map>

#include "libs/urom/ucx_layer/boundary.hpp"
#include "libs/urom/ucx_layer/real.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/mutex.hpp"

namespace softdpu::ucx_layer {
namespace {

/// What one ucp_mem_map registered.
struct Mapping {
    uintptr_t address = 0;
    size_t length = 0;
    unsigned protection = 0;

    auto operator<=>(const Mapping&) const = default;
};

/// Lies beside a memory handle of UCX's. UCX gives one handle for all empty ranges, and 1.13 also for ranges that
/// overlap. It then stands for the latest of them, and their exports end together.
class OwnMemory {
public:
    explicit OwnMemory(ucp_context_h owner) : context(owner) {}

    static void add(ucp_context_h context, ucp_mem_h handle, const Mapping& mapping) {
        MutexLock counting(counting_mutex);
        auto memory = Handles<OwnMemory>::find(handle);
        if (memory == nullptr) {
            memory = std::make_shared<OwnMemory>(context);
            Handles<OwnMemory>::put(handle, memory);
        }
        ++memory->mappings_;
        counting.unlock();  // An export may be waiting for its node under the next lock.
        const MutexLock lock(memory->mutex_);
        memory->latest_ = mapping;
    }

    static void remove(ucp_mem_h handle) {
        const auto memory = Handles<OwnMemory>::find(handle);  // Its exports end outside the lock.
        const MutexLock counting(counting_mutex);
        if (memory != nullptr && --memory->mappings_ == 0) Handles<OwnMemory>::take(handle);
    }

    ucs_status_t describe_local(link::Descriptor& descriptor) {
        return describe(UCP_MEM_MAP_PROT_LOCAL_READ, UCP_MEM_MAP_PROT_LOCAL_WRITE, descriptor);
    }
    ucs_status_t describe_remote(link::Descriptor& descriptor) {
        return describe(UCP_MEM_MAP_PROT_REMOTE_READ, UCP_MEM_MAP_PROT_REMOTE_WRITE, descriptor);
    }

    ucp_context_h context;

private:
    using Exports = std::map<Mapping, std::unique_ptr<link::Export>>;

    /// In a forked child they would lead to the parent's memory.
    void forget_exports() {
        mutex_.recover();
        const MutexLock lock(mutex_);
        if (exports_ != nullptr) keep_forever(exports_.release());
    }

    ucs_status_t describe(unsigned read, unsigned write, link::Descriptor& descriptor) {
        const MutexLock lock(mutex_);
        const auto [address, length, protection] = latest_;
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
        return ucs_status_of(link::Descriptor::parse(made->descriptor(), descriptor));
    }

    static inline constinit ProcessMutex counting_mutex;
    size_t mappings_ SOFTDPU_GUARDED_BY(counting_mutex) = 0;

    Mutex mutex_;
    Mapping latest_ SOFTDPU_GUARDED_BY(mutex_);
    std::unique_ptr<Exports> exports_ SOFTDPU_GUARDED_BY(mutex_);
    Hook after_fork_{Moment::kForked, [this] { forget_exports(); }};
};

using PackedBuffer = std::vector<uint8_t>;

ucs_status_t hand_out(PackedBuffer bytes, void** packed, size_t* size) {
    const auto buffer = std::make_shared<PackedBuffer>(std::move(bytes));
    Handles<PackedBuffer>::put(buffer->data(), buffer);
    *packed = buffer->data();
    *size = buffer->size();
    return UCS_OK;
}

ucs_status_t import_handle(ucp_context_h context, const void* packed, ucp_mem_h* handle) {
    const auto unpacked = unpack_handle(packed);
    if (!unpacked) {
        return refuse(UCS_ERR_INVALID_PARAM,
                      "exported_memh_buffer is not from ucp_memh_pack in a process that has libsoftdpu_ucx_layer.so");
    }
    const auto memory = std::make_shared<ImportedMemory>(ImportedMemory{context, *unpacked, {}});
    SOFTDPU_UCS_TRY(memory->window.open(unpacked->local));
    Handles<ImportedMemory>::put(memory.get(), memory);
    *handle = reinterpret_cast<ucp_mem_h>(memory.get());
    return UCS_OK;
}

void remember(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h handle) {
    const auto has = [&](uint64_t field) { return (params.field_mask & field) != 0; };
    ucp_mem_attr_t facts{};
    facts.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH | UCP_MEM_ATTR_FIELD_MEM_TYPE;
    if (REAL(ucp_mem_query)(handle, &facts) != UCS_OK || facts.mem_type != UCS_MEMORY_TYPE_HOST) return;
    if (!has(UCP_MEM_MAP_PARAM_FIELD_FLAGS) || (params.flags & UCP_MEM_MAP_ALLOCATE) == 0) {
        // UCX may have rounded the range outward, over the program's other data.
        facts.address = has(UCP_MEM_MAP_PARAM_FIELD_ADDRESS) ? params.address : nullptr;
        facts.length = params.length;
    }
    const unsigned protection = has(UCP_MEM_MAP_PARAM_FIELD_PROT) ? params.prot : ~0U;
    OwnMemory::add(context, handle, {reinterpret_cast<uintptr_t>(facts.address), facts.length, protection});
}

/// Unlike opening the descriptor, this is silent.
bool is_on_this_node(const link::Descriptor& descriptor) {
    std::unique_ptr<link::Channel> channel;
    return link::Channel::connect(descriptor.service(), channel) != DOCA_ERROR_NOT_FOUND;
}

}  // namespace

ucs_status_t map_memory(ucp_context_h context, const ucp_mem_map_params_t& params, ucp_mem_h* handle) {
    if ((params.field_mask & UCP_MEM_MAP_PARAM_FIELD_EXPORTED_MEMH_BUFFER) != 0) {
        return import_handle(context, static_cast<const MapParams&>(params).exported_memh_buffer, handle);
    }
    SOFTDPU_UCS_TRY(REAL(ucp_mem_map)(context, &params, handle));
    remember(context, params, *handle);
    return UCS_OK;
}

ucs_status_t unmap_memory(ucp_context_h context, ucp_mem_h handle) {
    if (Handles<ImportedMemory>::take(handle) != nullptr) return UCS_OK;
    OwnMemory::remove(handle);
    return REAL(ucp_mem_unmap)(context, handle);
}

void forget_memory(ucp_context_h context) {
    const auto belongs = [&](const auto& memory) { return memory.context == context; };
    Handles<OwnMemory>::take_if(belongs);
    Handles<ImportedMemory>::take_if(belongs);
}

ucs_status_t export_handle(ucp_mem_h handle, void** packed, size_t* size) {
    if (const auto imported = Handles<ImportedMemory>::find(handle)) {
        return hand_out(pack_handle(imported->packed), packed, size);
    }
    const auto memory = Handles<OwnMemory>::find(handle);
    if (memory == nullptr) {
        return refuse(UCS_ERR_UNSUPPORTED,
                      "the handle is not of CPU memory that is mapped through libsoftdpu_ucx_layer.so");
    }
    PackedHandle exported;
    SOFTDPU_UCS_TRY(memory->describe_local(exported.local));
    SOFTDPU_UCS_TRY(memory->describe_remote(exported.remote));
    return hand_out(pack_handle(exported), packed, size);
}

ucs_status_t make_key(ucp_context_h context, ucp_mem_h handle, void** packed, size_t* size) {
    if (const auto imported = Handles<ImportedMemory>::find(handle)) {
        return hand_out(pack_key({}, {imported->packed.remote, false}).value(), packed, size);
    }
    const auto settings = Handles<Context>::find(context);
    const auto memory = settings != nullptr && settings->wants_card ? Handles<OwnMemory>::find(handle) : nullptr;
    if (memory == nullptr) return REAL(ucp_rkey_pack)(context, handle, packed, size);

    PackedKey key{{}, true};
    SOFTDPU_UCS_TRY(memory->describe_remote(key.remote));
    void* plain = nullptr;
    size_t plain_size = 0;
    SOFTDPU_UCS_TRY(REAL(ucp_rkey_pack)(context, handle, &plain, &plain_size));
    const std::unique_ptr<void, void (*)(void*)> owner(plain, REAL(ucp_rkey_buffer_release));
    auto bytes = pack_key({static_cast<const uint8_t*>(plain), plain_size}, key);
    if (!bytes) return refuse(UCS_ERR_UNSUPPORTED, "this version of UCX packs remote keys in an unknown format");
    return hand_out(std::move(*bytes), packed, size);
}

bool release_packed(void* packed) { return Handles<PackedBuffer>::take(packed) != nullptr; }

ucs_status_t open_key(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key) {
    const auto ours = unpack_key(packed);
    if (!ours) return REAL(ucp_ep_rkey_unpack)(endpoint, packed, key);
    link::Descriptor descriptor;
    SOFTDPU_UCS_TRY(ucs_status_of(link::Descriptor::parse(link::bytes_of(ours->remote), descriptor)));
    if (!is_on_this_node(descriptor)) {
        if (!ours->is_packers_own) {
            return refuse(UCS_ERR_UNREACHABLE,
                          "the key was packed from an imported memory handle, which only its own node can reach, and "
                          "its host has gone or is on another node (SOFTDPU_DIR, SOFTDPU_NODE)");
        }
        debug("the key's process is not on this node, so UCX's own transports will carry its operations");
        return REAL(ucp_ep_rkey_unpack)(endpoint, packed, key);
    }

    const auto direct = std::make_shared<DirectKey>(DirectKey{Worker::of(endpoint), {}});
    if (direct->worker == nullptr) return Worker::refuse_unknown();
    SOFTDPU_UCS_TRY(direct->window.open(descriptor));
    SOFTDPU_UCS_TRY(REAL(ucp_ep_rkey_unpack)(endpoint, packed, key));
    Handles<DirectKey>::put(*key, direct);
    direct->worker->note_direct(endpoint, UCS_OK);
    return UCS_OK;
}

}  // namespace softdpu::ucx_layer
