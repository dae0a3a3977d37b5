// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/crypto/psp.hpp"

#include "libs/flow/crypto/envelope.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::flow {
namespace {

/// Whether the packet has room for its ICV behind its PSP header.
bool has_psp_icv(const Packet& packet) {
    return packet.at[kPsp] + psp_length(packet.bytes(kPsp)) + kPspIcvSize <= packet.layers[0].end;
}

/// Versions 0 and 2 have keys of 128 bits, 1 and 3 of 256, and the last two only authenticate.
uint32_t version_of(const Packet& packet) { return packet.bytes(kPsp)[3] >> 2 & 15U; }

bool suits_key(const Packet& packet, size_t key_size) {
    return version_of(packet) < 4 && key_size == 16U << version_of(packet) % 2;
}

template <class Transform>
bool transform_psp(GcmCipher& cipher, Packet& packet, Transform&& run) {
    uint8_t* frame = make_writable(packet);
    uint8_t* psp = frame + packet.at[kPsp];
    uint8_t* icv = frame + packet.layers[0].end - kPspIcvSize;
    const bool is_clear = version_of(packet) >= 2;
    uint8_t* text = is_clear ? icv : psp + std::min<ptrdiff_t>(size_of(kPsp) + (psp[2] & 63U) * 4, icv - psp);
    Nonce nonce;
    std::copy_n(psp + 4, nonce.size(), nonce.begin());
    return run(cipher, nonce, std::span(psp, text), Sealed{{text, icv}, kPspIcvSize});
}

bool unseal_psp(GcmCipher& cipher, Packet& packet) {
    if (transform_psp(cipher, packet, unseal)) return true;
    // NVIDIA's gateway sets the bit that asks for a sample after it has encrypted.
    constexpr uint8_t kSample = 0x80;
    uint8_t& flags = make_writable(packet)[packet.at[kPsp] + 3];
    if ((flags & kSample) == 0) return false;
    flags ^= kSample;
    const bool is_authentic = transform_psp(cipher, packet, unseal);
    flags ^= kSample;
    return is_authentic;
}

/// The parser looks behind PSP's header, and must now do so again.
EditResult finish_psp(Packet& packet) {
    renew_udp_checksum(packet);
    packet.present = 0;
    return EditResult::kDone;
}

}  // namespace

Status PspSender::configure(const CipherKey& key) {
    uint64_t first_iv = 0;
    SOFTDPU_TRY(draw_random(&first_iv, sizeof(first_iv)));
    next_iv_ = first_iv;
    key_size_ = key.size;
    return make_cipher(key, cipher_);
}

EditResult PspSender::encrypt(Packet& packet) const {
    if (!has_whole_to_seal(packet, kPsp) || !has_psp_icv(packet)) return EditResult::kMissingHeader;
    if (!suits_key(packet, key_size_)) return EditResult::kCannotEncrypt;
    store64(make_writable(packet) + packet.at[kPsp] + 8, next_iv_.fetch_add(1, std::memory_order_relaxed));
    if (!transform_psp(*cipher_, packet, seal)) return EditResult::kCannotEncrypt;
    return finish_psp(packet);
}

struct PspReceiver::Generation {
    static constexpr uint32_t kPage = 4096;

    struct Slot {
        ~Slot() { delete cipher.load(); }

        CipherKey key;
        /// It takes 30 times the key's memory, so it is kept only from the first authentic packet on.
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
        SOFTDPU_TRY(draw_random(pair.key.bytes, pair.key.size));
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

bool PspReceiver::open(Packet& packet) const {
    const uint32_t spi = load32(packet.bytes(kPsp) + 4);
    const Generation* generation = generations_[spi >> 31].get();
    const uint32_t index = spi & INT32_MAX;
    if (generation == nullptr || index == 0 || index > generation->count) return false;
    Generation::Slot& slot = (*generation)[index];
    if (!suits_key(packet, slot.key.size)) return false;
    if (GcmCipher* cipher = slot.cipher) return unseal_psp(*cipher, packet);
    std::unique_ptr<GcmCipher> made;
    if (make_cipher(slot.key, made) != DOCA_SUCCESS || !unseal_psp(*made, packet)) return false;
    if (GcmCipher* none = nullptr; slot.cipher.compare_exchange_strong(none, made.get())) std::ignore = made.release();
    return true;
}

EditResult PspReceiver::decrypt(Packet& packet) const {
    if (!has_whole(packet, kPsp)) return EditResult::kMissingHeader;
    if (!has_psp_icv(packet)) return raise_syndrome(packet, kPspSyndrome, kBadTrailer);
    return open(packet) ? finish_psp(packet) : raise_syndrome(packet, kPspSyndrome, kWrongIcv);
}

}  // namespace softdpu::flow
