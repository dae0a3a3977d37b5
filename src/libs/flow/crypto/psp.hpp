// SPDX-License-Identifier: Apache-2.0
// The PSP security protocol. A receiver hands out pairs of an SPI and a key, and senders encrypt with them.
#pragma once

#include "libs/flow/crypto/cipher.hpp"
#include "libs/flow/sync/ref.hpp"
#include "runtime/base/rcu.hpp"

namespace softdpu::flow {

/// Thread-safe once configured.
class PspSender {
public:
    Status configure(const CipherKey& key);
    /// The packet has its PSP header, and room for the ICV.
    EditResult encrypt(Packet& packet) const;

private:
    std::unique_ptr<GcmCipher> cipher_;
    uint8_t key_size_ = 0;
    /// From a random start, so that none repeats when a key is configured again.
    mutable std::atomic<uint64_t> next_iv_{0};
};

/// The keys that a port has handed out. A card derives them from a master key that nobody sees, so random keys serve
/// as well, and spare each packet the derivation. `decrypt` needs an RCU read-side section, and the rest the rule lock
/// exclusively.
class PspReceiver final : public RefCounted {
public:
    /// Between two rotations.
    static constexpr uint32_t kMaxKeys = (1U << 24) - 1;

    struct Pair {
        uint32_t spi = 0;
        CipherKey key;
    };

    PspReceiver();
    ~PspReceiver() override;

    /// Fills in each SPI, and each key by its size. FULL past kMaxKeys.
    Status generate(std::span<Pair> pairs);
    /// Ends the keys from before the last rotation.
    void rotate();
    /// Leaves the header and the ICV in place.
    EditResult decrypt(Packet& packet) const;

private:
    struct Generation;

    /// Returns whether the packet is authentic.
    bool open(Packet& packet) const;

    /// An SPI's highest bit says which. Null until it has a key.
    RcuPointer<Generation> generations_[2];
    uint32_t current_ = 0;
};

}  // namespace softdpu::flow
