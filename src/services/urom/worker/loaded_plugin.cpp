// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/loaded_plugin.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "libs/urom/protocol/message.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::urom {
namespace {

template <class Function>
void find_function(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
}

}  // namespace

LoadedPlugin::LoadedPlugin(const std::string& path, uint64_t plugin_id)
    : urom_worker_ctx{}, name(std::filesystem::path(path).stem()), id(plugin_id) {
    // RTLD_LOCAL, because plugins may define functions of the same name. RTLD_LAZY, because a plugin often shares
    // sources with its host half, and so refers to functions that it never calls.
    void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) throw Error(DOCA_ERROR_NOT_SUPPORTED, "{}", ::dlerror());
    Status (*get_iface)(urom_plugin_iface*) = nullptr;
    Status (*get_version)(uint64_t*) = nullptr;
    find_function(library, "urom_plugin_get_iface", get_iface);
    find_function(library, "urom_plugin_get_version", get_version);
    find_function(library, "softdpu_urom_plugin_arm", arm);
    find_function(library, "softdpu_urom_plugin_host_gone", host_gone);
    find_function(library, "softdpu_urom_plugin_describe", describe);
    find_function(library, "softdpu_urom_plugin_fabric_down", fabric_down);
    if (get_iface == nullptr || get_version == nullptr) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "it lacks urom_plugin_get_{}",
                    get_iface == nullptr ? "iface" : "version");
    }
    if (get_version(&version) != DOCA_SUCCESS || get_iface(&iface) != DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "its urom_plugin_get_iface or urom_plugin_get_version failed");
    }
    if (iface.open == nullptr || iface.close == nullptr || iface.worker_cmd == nullptr || iface.progress == nullptr ||
        iface.notif_pack == nullptr) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "its interface lacks open, close, worker_cmd, progress or notif_pack");
    }
}

LoadedPlugin::~LoadedPlugin() {
    if (open_) iface.close(this);
}

void LoadedPlugin::open() {
    const Status status = iface.open(this);
    open_ = status == DOCA_SUCCESS;
    if (!open_) throw Error(status, "the plugin {} failed to open", quote(name));
}

std::string LoadedPlugin::address() {
    if (iface.addr == nullptr) return {};
    // Plugins expect to be asked for the size first.
    std::string bytes;
    size_t length = 0;
    Status status = iface.addr(this, bytes.data(), &length);
    if (status == DOCA_ERROR_INVALID_VALUE && length <= kMaxMessageSize) {
        bytes.resize(length);
        status = iface.addr(this, bytes.data(), &length);
    }
    if (status != DOCA_SUCCESS || length > bytes.size()) {
        throw Error(status != DOCA_SUCCESS ? status : DOCA_ERROR_UNEXPECTED,
                    "the plugin {} gave no address of at most {} bytes", quote(name), kMaxMessageSize);
    }
    bytes.resize(length);
    return bytes;
}

}  // namespace softdpu::urom
