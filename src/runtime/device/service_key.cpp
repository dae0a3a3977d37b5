// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/service_key.hpp"

namespace softdpu {
namespace {

std::string key_of(const PciIdentity& function) {
    return function.type == DOCA_PCI_FUNC_TYPE_PF ? std::to_string(function.port) : function.link;
}

}  // namespace

Status check_has_function(const Representor& representor) {
    if (!representor.is_uplink()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the representor {} leads to a wire; a service needs that of a function",
                representor.identity().iface_name);
}

std::string service_key(const Representor& representor) { return key_of(representor.identity()); }

std::vector<std::string> service_keys(const Device& device) {
    const PciIdentity& own = device.identity();
    if (own.type == DOCA_PCI_FUNC_TYPE_SF) return {key_of(own), std::to_string(own.port)};
    return {key_of(own)};
}

}  // namespace softdpu
