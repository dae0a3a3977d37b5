// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/crypto/psp.hpp"

#include <sys/random.h>

#include <chrono>

#include "libs/flow/crypto/envelope.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::flow {
namespace {

/// Whether the packet has room for its ICV behind its PSP header.
bool has_psp_icv(const Packet& packet) {
    return packet.at[kPsp] + psp_length(packet.bytes(kPsp)) + kPspIcvSize <= packet.layers[0].end;
}

template <class Transform>
bool transform_psp(GcmCipher& cipher, Packet& packet, Transform&& run) {
    uint8_t* frame = make_writable(packet);
    uint8_t* psp = frame + packet.at[kPsp];
    uint8_t* icv = frame + packet.layers[0].end - kPspIcvSize;
    // Versions 2 and 3 only authenticate.
    const bool is_clear = (psp[3] >> 2 & 15) >= 2;
    uint8_t* text = is_clear ? icv : psp + std::min<ptrdiff_t>(size_of(kPsp) + (psp[2] & 63U) * 4, icv - psp);
    Nonce nonce;
    std::copy_n(psp + 4, nonce.size(), nonce.begin());
    return run(cipher, nonce, std::span(psp, text), Sealed{{text, icv}, kPspIcvSize});
}

/// The parser looks behind PSP's header, and must now do so again.
EditResult finish_psp(Packet& packet) {
    finish_cipher(packet);
    packet.present = 0;
    return EditResult::kDone;
}

}  // namespace

Status PspSender::configure(const CipherKey& key) {
    // PSP's IV is a time in picoseconds, so it does not repeat when a key is configured again.
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    next_iv_ = static_cast<uint64_t>(now.count()) * 1000;
    return make_cipher(key, cipher_);
}

EditResult PspSender::encrypt(Packet& packet) const {
    if (!has_whole(packet, kPsp) || !has_psp_icv(packet)) return EditResult::kMissingHeader;
    store64(make_writable(packet) + packet.at[kPsp] + 8, next_iv_.fetch_add(1, std::memory_order_relaxed));
    if (!transform_psp(*cipher_, packet, seal)) return EditResult::kCannotEncrypt;
    return finish_psp(packet);
}

struct PspReceiver::Generation {
    static constexpr uint32_t kPage = 4096;

    struct Slot {
        ~Slot() { delete cipher.load(); }

        CipherKey key;
        /// It takes 30 times the key's memory, so it is made for the first packet.
        std::atomic<GcmCipher*> cipher{nullptr};
    };

    Slot& operator[](uint32_t index) const { return pages[index / kPage][index % kPage]; }

    /// Indexes run from 1 to this.
    std::atomic<uint32_t> count{0};
    std::unique_ptr<Slot[]> pages[kMaxKeys / kPage + 1];
};

PspReceiver::PspReceiver() = default;
PspReceiver::~PspReceiver() = default;

Status PspReceiver::generate(std::span<Pair> pairs) {
    if (generations_[current_].get() == nullptr) generations_[current_].replace(new Generation);
    Generation& generation = *generations_[current_].get();
    if (pairs.size() > kMaxKeys - generation.count) {
        return fail(DOCA_ERROR_FULL, "a master key gives {} keys; call doca_flow_crypto_psp_master_key_rotate",
                    kMaxKeys);
    }
    for (Pair& pair : pairs) {
        if (::getentropy(pair.key.bytes, pair.key.size) != 0)
            return fail(DOCA_ERROR_DRIVER, "the kernel gives no random numbers");
        const uint32_t index = generation.count + 1;
        auto& page = generation.pages[index / Generation::kPage];
        if (page == nullptr) page = std::make_unique<Generation::Slot[]>(Generation::kPage);
        generation[index].key = pair.key;
        generation.count = index;
        pair.spi = current_ << 31 | index;
    }
    return DOCA_SUCCESS;
}

void PspReceiver::rotate() {
    current_ = 1 - current_;
    generations_[current_].replace(nullptr);
}

GcmCipher* PspReceiver::cipher_for(uint32_t spi) const {
    const Generation* generation = generations_[spi >> 31].get();
    const uint32_t index = spi & INT32_MAX;
    if (generation == nullptr || index == 0 || index > generation->count) return nullptr;
    Generation::Slot& slot = (*generation)[index];
    GcmCipher* cipher = slot.cipher;
    std::unique_ptr<GcmCipher> made;
    if (cipher != nullptr || make_cipher(slot.key, made) != DOCA_SUCCESS) return cipher;
    return slot.cipher.compare_exchange_strong(cipher, made.get()) ? made.release() : cipher;
}

EditResult PspReceiver::decrypt(Packet& packet) const {
    if (!has_whole(packet, kPsp)) return EditResult::kMissingHeader;
    if (!has_psp_icv(packet)) return raise_syndrome(packet, kPspSyndrome, kBadTrailer);
    GcmCipher* cipher = cipher_for(load32(packet.bytes(kPsp) + 4));
    bool is_authentic = cipher != nullptr && transform_psp(*cipher, packet, unseal);
    // NVIDIA's gateway sets the bit that asks for a sample after it has encrypted.
    if (constexpr uint8_t kSample = 0x80;
        !is_authentic && cipher != nullptr && (packet.bytes(kPsp)[3] & kSample) != 0) {
        uint8_t& flags = make_writable(packet)[packet.at[kPsp] + 3];
        flags ^= kSample;
        is_authentic = transform_psp(*cipher, packet, unseal);
        flags ^= kSample;
    }
    if (!is_authentic) return raise_syndrome(packet, kPspSyndrome, kWrongIcv);
    return finish_psp(packet);
}

}  // namespace softdpu::flow
