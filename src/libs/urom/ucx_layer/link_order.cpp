// SPDX-License-Identifier: Apache-2.0
// Warns at start-up if a program needs the layer but has loaded it after libucp, where nothing calls it.
#include <dlfcn.h>
#include <link.h>

#include <string_view>

#include "runtime/base/log.hpp"

namespace softdpu::ucx_layer {
namespace {

/// A loaded object's dynamic string table: the NUL-terminated names that it defines or imports.
std::string_view symbol_names(const link_map& object) {
    uintptr_t address = 0;
    size_t size = 0;
    for (const ElfW(Dyn)* entry = object.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_STRTAB) address = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
    if (address < object.l_addr) address += object.l_addr;  // A read-only dynamic section is not relocated.
    return {reinterpret_cast<const char*>(address), size};
}

const link_map* object_at(const void* address) {
    Dl_info unused{};
    link_map* object = nullptr;
    return ::dladdr1(address, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 ? object : nullptr;
}

[[gnu::constructor]] void check_link_order() {
    const link_map* layer = object_at(reinterpret_cast<const void*>(&check_link_order));
    const link_map* first = object_at(::dlsym(RTLD_DEFAULT, "ucp_init_version"));
    if (layer == nullptr || first == nullptr || first == layer) return;

    static constexpr char kExport[] = "ucp_memh_pack";
    const link_map* object = layer;
    while (object->l_prev != nullptr) object = object->l_prev;
    for (; object != nullptr; object = object->l_next) {
        if (object == layer || object == first) continue;
        if (symbol_names(*object).find({kExport, sizeof(kExport)}) == std::string_view::npos) continue;
        warn(
            "{} exports UCP memory handles, which cannot work without a card because {} comes before softdpu's UCX "
            "layer: link doca-urom in front of ucx, start the program with `softdpu run`, or set LD_PRELOAD={}",
            object->l_name[0] != '\0' ? object->l_name : "this program", first->l_name, layer->l_name);
        return;
    }
}

}  // namespace
}  // namespace softdpu::ucx_layer
