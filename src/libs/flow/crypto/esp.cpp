// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/crypto/esp.hpp"

#include <mutex>

#include "libs/flow/crypto/envelope.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::flow {

Status SecurityAssociation::configure(const AssociationSpec& spec) {
    if (spec.first_number > (spec.is_extended ? uint64_t{INT64_MAX} : UINT32_MAX)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "sn_initial is {}; it may have 32 bits, or with esn_en 63",
                    spec.first_number);
    }
    SOFTDPU_TRY(make_cipher(spec.key, cipher_));
    SOFTDPU_TRY(draw_random(&first_iv_, sizeof(first_iv_)));
    spec_ = spec;
    spec_.key = {};
    // No peer accepts the number 0.
    spec_.first_number = std::max<uint64_t>(spec.first_number, 1);
    highest_ = followed_ = spec_.first_number - 1;
    seen_.set();
    return DOCA_SUCCESS;
}

uint64_t SecurityAssociation::extend(uint32_t low, uint64_t near) const {
    const int64_t nearest = static_cast<int64_t>(near + static_cast<int32_t>(low - static_cast<uint32_t>(near)));
    return spec_.is_extended && nearest > 0 ? nearest : low;
}

void SecurityAssociation::follow(uint64_t number) const {
    followed_ = number > UINT32_MAX ? number : extend(static_cast<uint32_t>(number), followed_);
}

uint64_t SecurityAssociation::current_number() const {
    const uint64_t sent =
        std::min<uint64_t>(spec_.first_number - 1 + sent_, spec_.is_extended ? UINT64_MAX : UINT32_MAX);
    return std::max({sent, highest_.load(), followed_.load()});
}

bool SecurityAssociation::accept(uint64_t number) const {
    const std::lock_guard lock(window_lock_);
    const uint64_t highest = highest_.load(std::memory_order_relaxed);
    if (number > highest) {
        seen_ <<= number - highest;
        highest_.store(number, std::memory_order_relaxed);
    }
    const uint64_t age = number > highest ? 0 : highest - number;
    if (age >= spec_.window || seen_[age]) return false;
    seen_[age] = true;
    return true;
}

EditResult SecurityAssociation::check_lifetime(Packet& packet, uint64_t number) const {
    if (spec_.lifetime == 0 || number < spec_.lifetime) return EditResult::kDone;
    return raise_syndrome(packet, kReplaySyndrome, kPastLifetime);
}

template <class Transform>
bool SecurityAssociation::transform(Packet& packet, uint64_t number, Transform&& run) const {
    uint8_t* frame = make_writable(packet);
    uint8_t* esp = frame + packet.at[kEsp];
    Nonce nonce;
    std::copy_n(esp + size_of(kEsp), 8, std::ranges::copy(spec_.salt, nonce.begin()).out);
    uint8_t aad[12];
    std::copy_n(esp, size_of(kEsp), aad);
    if (spec_.is_extended) store64(aad + 4, number);
    return run(*cipher_, nonce, std::span(aad, spec_.is_extended ? 12 : 8),
               Sealed{{esp + kEspLength, frame + packet.layers[0].end - spec_.icv_size}, spec_.icv_size});
}

EditResult SecurityAssociation::encrypt(Packet& packet, bool numbers) const {
    if (has_other_icv(packet, spec_.icv_size)) return EditResult::kOtherIcvSize;
    if (!has_whole_to_seal(packet, kEsp) || packet.at[kEsp] + kEspLength + 2U + spec_.icv_size > packet.layers[0].end)
        return EditResult::kMissingHeader;
    const uint64_t place = spec_.first_number + sent_.fetch_add(1, std::memory_order_relaxed);
    if (numbers && !spec_.is_extended && place > UINT32_MAX) return EditResult::kCannotEncrypt;
    uint8_t* esp = make_writable(packet) + packet.at[kEsp];
    const uint64_t number = numbers ? place : extend(load32(esp + 4), followed_);
    store32(esp + 4, static_cast<uint32_t>(number));
    store64(esp + size_of(kEsp), first_iv_ + place);
    if (!transform(packet, number, seal)) return EditResult::kCannotEncrypt;
    renew_udp_checksum(packet);
    return numbers ? check_lifetime(packet, number) : EditResult::kDone;
}

EditResult SecurityAssociation::decrypt(Packet& packet, bool numbers) const {
    if (!has_whole(packet, kEsp)) return EditResult::kMissingHeader;
    // While keys change, a program may try a second association.
    packet.metadata_bytes(kParsed)[kIpsecSyndrome] = 0;
    const uint32_t text = packet.at[kEsp] + kEspLength;
    if (text + 2 + spec_.icv_size > packet.layers[0].end) return raise_syndrome(packet, kIpsecSyndrome, kBadTrailer);
    const uint64_t number = extend(load32(packet.bytes(kEsp) + 4), numbers ? highest_ : followed_);
    if (!transform(packet, number, unseal)) return raise_syndrome(packet, kIpsecSyndrome, kWrongIcv);
    packet.metadata_bytes(kParsed)[kIcvSize] = spec_.icv_size;
    renew_udp_checksum(packet);
    if (const uint32_t trailer = packet.layers[0].end - spec_.icv_size - 2; packet.data[trailer] > trailer - text)
        return raise_syndrome(packet, kIpsecSyndrome, kBadTrailer);
    if (!numbers) return EditResult::kDone;
    return accept(number) ? check_lifetime(packet, number) : raise_syndrome(packet, kReplaySyndrome, kReplayed);
}

}  // namespace softdpu::flow
