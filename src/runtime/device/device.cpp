// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/device.hpp"

#include "runtime/base/text.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu {
namespace {

/// With the checks on, the C boundary has already reported the stale handle, in more detail.
void report_closed(const void* handle, const PciIdentity& identity) {
    if (!diag::checking())
        diag::report(diag::Rule::kStaleHandle, {handle}, "the device {} was used after it was closed",
                     identity.address.text());
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
    const std::string full = (text.size() == 7 ? "0000:" : "") + std::string(text);
    if (full.size() != 12 || full[4] != ':' || full[7] != ':' || full[10] != '.') return std::nullopt;
    const auto field = [&](size_t at, size_t length) { return parse_unsigned(full.substr(at, length), 16); };
    const auto domain = field(0, 4);
    const auto bus = field(5, 2);
    const auto device = field(8, 2);
    const auto function = field(11, 1);
    if (!domain || !bus || !device || !function) return std::nullopt;
    return PciAddress{static_cast<uint16_t>(*domain), static_cast<uint8_t>(*bus), static_cast<uint8_t>(*device),
                      static_cast<uint8_t>(*function)};
}

std::string PciAddress::text() const { return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function); }

Status PciFunction::check_open() const {
    if (opens_ > 0) return DOCA_SUCCESS;
    report_closed(handle_, identity_);
    return fail(DOCA_ERROR_INVALID_VALUE, "the device {} is closed", identity_.address.text());
}

void PciFunction::open() {
    if (++opens_ == 1 && diag::checking()) diag::note_acquired(handle_);
}

Status PciFunction::close() {
    uint32_t opens = opens_;
    do {
        if (opens == 0) {
            report_closed(handle_, identity_);
            return fail(DOCA_ERROR_INVALID_VALUE, "the device {} is already closed", identity_.address.text());
        }
        if (const uint32_t users = users_; opens == 1 && users > 0) {
            return fail(DOCA_ERROR_IN_USE, "{} mmaps or contexts still use the device {}; destroy them first", users,
                        identity_.address.text());
        }
    } while (!opens_.compare_exchange_weak(opens, opens - 1));
    if (opens == 1 && diag::checking()) diag::note_released(handle_, "closed");
    return DOCA_SUCCESS;
}

Status Device::require(Cap cap) const {
    if (profile_[cap] != 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_SUPPORTED, "the profile {} lacks {}.{}; SOFTDPU_PROFILE=generic has it",
                quote(profile_.name), info(cap).section, info(cap).name);
}

Status Device::over_limit(Cap cap, std::string_view what, uint64_t value) const {
    return fail(DOCA_ERROR_INVALID_VALUE, "{} is {}; the limit is {} ({}.{} of the profile {})", what, value,
                profile_[cap], info(cap).section, info(cap).name, quote(profile_.name));
}

bool Device::has_representors() const {
    return profile_[Cap::kRepresentors] != 0 && identity().side == Side::kDpu &&
           identity().type == DOCA_PCI_FUNC_TYPE_PF;
}

std::string Representor::vuid() const {
    const PciIdentity& own = identity();
    if (own.type == DOCA_PCI_FUNC_TYPE_PF) return own.vuid();
    return fmt::format("{}{}{}", parent.identity().vuid(), own.type == DOCA_PCI_FUNC_TYPE_VF ? "VF" : "SF", own.index);
}

}  // namespace softdpu
