// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/plugin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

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

Plugin::Plugin(const std::string& path, uint64_t plugin_id)
    : urom_worker_ctx{}, name(std::filesystem::path(path).stem()), id(plugin_id) {
    // Local, since plugins may have functions of the same name. Lazy, as they are often built from the same sources as
    // their host halves, with calls that they never make.
    void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) throw Refusal(DOCA_ERROR_NOT_SUPPORTED, ::dlerror());
    Status (*get_iface)(urom_plugin_iface*) = nullptr;
    Status (*get_version)(uint64_t*) = nullptr;
    find_function(library, "urom_plugin_get_iface", get_iface);
    find_function(library, "urom_plugin_get_version", get_version);
    find_function(library, "softdpu_urom_plugin_arm", arm);
    find_function(library, "softdpu_urom_plugin_host_gone", host_gone);
    if (get_iface == nullptr || get_version == nullptr) {
        throw Refusal(DOCA_ERROR_NOT_SUPPORTED,
                      get_iface == nullptr ? "it lacks urom_plugin_get_iface" : "it lacks urom_plugin_get_version");
    }
    if (get_version(&version) != DOCA_SUCCESS || get_iface(&iface) != DOCA_SUCCESS) {
        throw Refusal(DOCA_ERROR_NOT_SUPPORTED, "its urom_plugin_get_iface or urom_plugin_get_version failed");
    }
    if (iface.open == nullptr || iface.close == nullptr || iface.worker_cmd == nullptr || iface.progress == nullptr ||
        iface.notif_pack == nullptr) {
        throw Refusal(DOCA_ERROR_NOT_SUPPORTED, "its interface lacks open, close, worker_cmd, progress or notif_pack");
    }
}

Plugin::~Plugin() {
    if (open_) iface.close(this);
}

void Plugin::open() {
    const Status status = iface.open(this);
    open_ = status == DOCA_SUCCESS;
    if (!open_) throw Refusal(status, fmt::format("the plugin {} failed to open", quote(name)));
}

std::string Plugin::address() {
    if (iface.addr == nullptr) return {};
    // Plugins expect to be asked for the size first.
    std::string bytes;
    size_t length = 0;
    Status status = iface.addr(this, bytes.data(), &length);
    if (status == DOCA_ERROR_INVALID_VALUE && length <= kLargestMessage) {
        bytes.resize(length);
        status = iface.addr(this, bytes.data(), &length);
    }
    if (status != DOCA_SUCCESS || length > bytes.size()) {
        throw Refusal(status != DOCA_SUCCESS ? status : DOCA_ERROR_UNEXPECTED,
                      fmt::format("the plugin {} gave no address of at most {} bytes", quote(name), kLargestMessage));
    }
    bytes.resize(length);
    return bytes;
}

}  // namespace softdpu::urom
