// SPDX-License-Identifier: Apache-2.0
// The plugin interface that the worker process calls.
#include <softdpu/urom_plugin.h>

#include "runtime/base/api.hpp"
#include "services/urom/ops/plugin/plugin.hpp"

namespace softdpu::urom::ops {
namespace {

OpsPlugin& plugin_of(urom_worker_ctx* ctx) { return *static_cast<OpsPlugin*>(ctx->plugin_ctx); }

Status plugin_open(urom_worker_ctx* ctx) {
    return api(NON_NULL(ctx), [&] { ctx->plugin_ctx = new OpsPlugin(*ctx); });
}

void plugin_close(urom_worker_ctx* ctx) { delete static_cast<OpsPlugin*>(std::exchange(ctx->plugin_ctx, nullptr)); }

Status plugin_address(urom_worker_ctx* ctx, void* address, size_t* length) {
    const std::vector<uint8_t>& own = plugin_of(ctx).address();
    if (std::exchange(*length, own.size()) < own.size()) return DOCA_ERROR_INVALID_VALUE;
    std::memcpy(address, own.data(), own.size());
    return DOCA_SUCCESS;
}

Status plugin_command(urom_worker_ctx* ctx, ucs_list_link_t* commands) {
    return api(NON_NULL(ctx, commands), [&] {
        while (ucs_list_is_empty(commands) == 0) {
            const std::unique_ptr<urom_worker_cmd_desc, void (*)(void*)> item(
                reinterpret_cast<urom_worker_cmd_desc*>(commands->next), std::free);
            ucs_list_del(&item->entry);
            plugin_of(ctx).command(item->dest_id, item->worker_cmd);
        }
    });
}

Status plugin_progress(urom_worker_ctx* ctx, ucs_list_link_t* notifications) {
    return api(NON_NULL(ctx, notifications), [&] {
        plugin_of(ctx).progress();
        return plugin_of(ctx).take_replies(*notifications) ? DOCA_SUCCESS : DOCA_ERROR_EMPTY;
    });
}

/// Truncates an error message that does not fit.
Status plugin_pack(urom_worker_notify* notification, size_t* length, void* packed) {
    if (*length < sizeof(*notification)) return DOCA_ERROR_INVALID_VALUE;
    notification->len = std::min(notification->len, *length - sizeof(*notification));
    *length = sizeof(*notification) + notification->len;
    std::memcpy(packed, notification, *length);
    return DOCA_SUCCESS;
}

}  // namespace
}  // namespace softdpu::urom::ops

using namespace softdpu;
using namespace softdpu::urom::ops;

extern "C" {

doca_error_t urom_plugin_get_iface(urom_plugin_iface* iface) {
    return api(NON_NULL(iface), [&] {
        *iface = {DOCA_VERSION_EXACT, plugin_open,     plugin_close, plugin_address,
                  plugin_command,     plugin_progress, plugin_pack};
    });
}

doca_error_t urom_plugin_get_version(uint64_t* version) {
    return api(NON_NULL(version), [&] { *version = kPluginVersion; });
}

doca_error_t softdpu_urom_plugin_arm(urom_worker_ctx* ctx, int* fd, int* milliseconds) {
    return api(NON_NULL(ctx, fd, milliseconds), [&] { return plugin_of(ctx).arm(*fd, *milliseconds); });
}

void softdpu_urom_plugin_host_gone(urom_worker_ctx* ctx, uint64_t dest_id) {
    api_void(NON_NULL(ctx), [&] { plugin_of(ctx).host_gone(dest_id); });
}

void softdpu_urom_plugin_describe(const void* command, size_t length, const char** operation, uint64_t* bytes) {
    OpCommand described;
    if (length < sizeof(described)) return;
    std::memcpy(&described, command, sizeof(described));
    if (!is_operation(described.opcode)) return;
    *operation = name_of(described.opcode).data();
    *bytes = described.count * (is_collective(described.opcode) ? element_size(described.type) : 1);
}

void softdpu_urom_plugin_fabric_down(urom_worker_ctx* ctx) {
    api_void(NON_NULL(ctx), [&] { plugin_of(ctx).cut_fabric(); });
}
}
