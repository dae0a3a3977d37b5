// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/key.hpp"

#include "libs/urom/ucx_layer/memory.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/link/memory/exporter_session.hpp"

namespace softdpu::ucx_layer {
namespace {

ucs_status_t publish_key(link::Bytes native, PackedKey key, void** packed, size_t* size) {
    SOFTDPU_UCS_TRY(ucs_status_of(link::NodeRoute::own(key.route)));
    auto bytes = pack_key(native, key);
    if (!bytes) return ucs_fail(UCS_ERR_UNSUPPORTED, "this version of UCX packs remote keys in an unknown format");
    return publish_packed(std::move(*bytes), packed, size);
}

/// For a key that UCX can serve too. Opening its descriptor would log a failure as an error.
bool link_reaches(const PackedKey& key, std::shared_ptr<link::ExporterSession>& session) {
    link::NodeRoute route = key.route;
    std::string key_file;
    if (settings::kKeyFile.read(key_file) == DOCA_SUCCESS && key_file.empty()) route.gateway.clear();
    const Status status = link::ExporterSession::find(key.remote, &route, session);
    if (status == DOCA_ERROR_NOT_FOUND) {
        debug("the link does not lead to the key's process, so UCX's own transports will carry its operations");
    } else if (status != DOCA_SUCCESS) {
        warn("the key's node cannot be reached, so UCX's own transports will carry its operations");
    }
    return status == DOCA_SUCCESS;
}

/// For a key of an imported handle, which only the link can serve.
ucs_status_t connect_to_host(const PackedKey& key, std::shared_ptr<link::ExporterSession>& session) {
    const Status status = link::ExporterSession::find(key.remote, &key.route, session);
    if (status == DOCA_ERROR_NOT_FOUND) {
        return ucs_fail(UCS_ERR_UNREACHABLE, "the host whose memory handle this key was packed from has gone{}",
                        key.route.gateway.empty() ? ", or is on another machine that runs no `softdpu node`" : "");
    }
    return status == DOCA_SUCCESS ? UCS_OK : UCS_ERR_UNREACHABLE;
}

}  // namespace

ucs_status_t pack_rkey(ucp_context_h context, ucp_mem_h handle, void** packed, size_t* size) {
    if (const auto imported = HandleMap<ImportedMemory>::find(handle)) {
        return publish_key({}, {imported->packed.remote, std::nullopt, {}}, packed, size);
    }
    const auto settings = HandleMap<ContextParams>::find(context);
    const auto memory = settings != nullptr && settings->wants_export ? HandleMap<LocalMemory>::find(handle) : nullptr;
    if (memory == nullptr) return REAL(ucp_rkey_pack)(context, native_handle(handle), packed, size);

    PackedKey key{{}, memory->bounds(LocalMemory::kRemote), {}};
    SOFTDPU_UCS_TRY(memory->describe(LocalMemory::kRemote, key.remote));
    void* native = nullptr;
    size_t native_size = 0;
    SOFTDPU_UCS_TRY(REAL(ucp_rkey_pack)(context, native_handle(handle), &native, &native_size));
    const std::unique_ptr<void, void (*)(void*)> guard(native, REAL(ucp_rkey_buffer_release));
    return publish_key({static_cast<const uint8_t*>(native), native_size}, key, packed, size);
}

ucs_status_t unpack_rkey(ucp_ep_h endpoint, const void* packed, ucp_rkey_h* key) {
    if (!has_layer_section(packed)) return REAL(ucp_ep_rkey_unpack)(endpoint, packed, key);
    PackedKey ours;
    SOFTDPU_UCS_TRY(unpack_key(packed, ours));
    const auto record = std::make_shared<LayerKey>(LayerKey{WorkerState::of(endpoint), ours.remote, {}, {}});
    if (record->worker == nullptr) return WorkerState::fail_unknown_worker();

    std::shared_ptr<link::ExporterSession> session;
    if (ours.in_packer && !link_reaches(ours, session)) {
        record->bounds = *ours.in_packer;
    } else {
        if (!ours.in_packer) SOFTDPU_UCS_TRY(connect_to_host(ours, session));
        SOFTDPU_UCS_TRY(record->region.emplace().open(ours.remote, &ours.route));
        record->bounds = record->region->bounds();
    }
    SOFTDPU_UCS_TRY(REAL(ucp_ep_rkey_unpack)(endpoint, packed, key));
    Emulation::begin();
    HandleMap<LayerKey>::put(*key, record);
    if (record->region) record->worker->record_direct(endpoint, std::move(session));
    return UCS_OK;
}

}  // namespace softdpu::ucx_layer
