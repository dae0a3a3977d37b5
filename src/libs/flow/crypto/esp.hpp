// SPDX-License-Identifier: Apache-2.0
// ESP with AES-GCM, as in RFC 4303 and RFC 4106.
#pragma once

#include <bitset>

#include "libs/flow/crypto/cipher.hpp"
#include "libs/flow/sync/spin_lock.hpp"

namespace softdpu::flow {

struct AssociationSpec {
    CipherKey key;
    std::array<uint8_t, 4> salt{};
    uint8_t icv_size = 16;
    uint16_t window = 32;
    /// Whether sequence numbers have 64 bits.
    bool is_extended = false;
    uint64_t first_number = 1;
    /// The sequence number from which packets get kPastLifetime, or 0.
    uint32_t lifetime = 0;
};

/// Thread-safe once configured. With `numbers`, it gives packets their sequence numbers or checks them for replays;
/// otherwise the program does that.
class SecurityAssociation {
public:
    static constexpr size_t kMaxWindow = 256;

    Status configure(const AssociationSpec& spec);

    /// The packet has its ESP header, its trailer and room for the ICV. Decryption leaves those in place.
    EditResult encrypt(Packet& packet, bool numbers) const;
    EditResult decrypt(Packet& packet, bool numbers) const;

    /// Tells how far a program that keeps the sequence itself has got, which gives the numbers their high halves.
    void follow(uint64_t number) const;
    /// The highest that was sent, accepted or followed.
    uint64_t current_number() const;

private:
    /// Returns false if the number was seen before, or is too old to tell.
    bool accept(uint64_t number) const;
    uint64_t extend(uint32_t low, uint64_t near) const;
    EditResult check_lifetime(Packet& packet, uint64_t number) const;
    template <class Transform>
    bool transform(Packet& packet, uint64_t number, Transform&& run) const;

    AssociationSpec spec_;
    std::unique_ptr<GcmCipher> cipher_;
    /// IVs count up from a random start, so that none repeats when a key is configured again, or by two senders.
    uint64_t first_iv_ = 0;
    mutable std::atomic<uint64_t> sent_{0};
    mutable std::atomic<uint64_t> followed_{0};
    mutable SpinLock window_lock_;
    mutable std::atomic<uint64_t> highest_{0};
    /// Bit n is for the number that lies n below the highest.
    mutable std::bitset<kMaxWindow> seen_;
};

}  // namespace softdpu::flow
