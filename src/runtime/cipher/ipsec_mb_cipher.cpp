// SPDX-License-Identifier: Apache-2.0
#include <intel-ipsec-mb.h>
#include <openssl/crypto.h>

#include <cstring>
#include <optional>

#include "runtime/base/mutex.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/cipher/gcm_cipher.hpp"

namespace softdpu {
namespace {

/// The library's functions for one key size on this CPU. They keep no state of their own.
struct GcmFunctions {
    struct OneWay {
        aes_gcm_enc_dec_t whole;  ///< Only for an IV of 12 bytes.
        aes_gcm_enc_dec_update_t update;
        aes_gcm_enc_dec_finalize_t finalize;
    };
    aes_gcm_pre_t expand_key;
    aes_gcm_init_var_iv_t begin;
    OneWay encrypt;
    OneWay decrypt;
};

/// All null if the CPU has no AES instructions.
struct CpuFunctions {
    GcmFunctions aes128;
    GcmFunctions aes256;
};

CpuFunctions choose_functions() {
    const Owned<IMB_MGR, free_mb_mgr> manager(alloc_mb_mgr(0));
    IMB_ARCH architecture = IMB_ARCH_NONE;
    if (manager != nullptr) init_mb_mgr_auto(manager.get(), &architecture);
    if (architecture < IMB_ARCH_SSE || imb_get_errno(manager.get()) != 0) return {};
    const IMB_MGR& all = *manager;
    return {{all.gcm128_pre,
             all.gcm128_init_var_iv,
             {all.gcm128_enc, all.gcm128_enc_update, all.gcm128_enc_finalize},
             {all.gcm128_dec, all.gcm128_dec_update, all.gcm128_dec_finalize}},
            {all.gcm256_pre,
             all.gcm256_init_var_iv,
             {all.gcm256_enc, all.gcm256_enc_update, all.gcm256_enc_finalize},
             {all.gcm256_dec, all.gcm256_dec_update, all.gcm256_dec_finalize}}};
}

/// Chooses once, since that takes half a millisecond.
GcmFunctions functions_for(size_t key_size) {
    static constinit ProcessMutex mutex;
    static constinit std::optional<CpuFunctions> chosen;
    const MutexLock lock(mutex);
    if (!chosen) chosen = choose_functions();
    return key_size == IMB_KEY_128_BYTES ? chosen->aes128 : chosen->aes256;
}

class IpsecMbCipher final : public GcmCipher {
public:
    IpsecMbCipher(const GcmFunctions& functions, const uint8_t* key) : functions_(functions) {
        functions_.expand_key(key, &schedule_);
    }
    ~IpsecMbCipher() override { ::explicit_bzero(&schedule_, sizeof(schedule_)); }

    Status encrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<uint8_t> tag) override {
        run(functions_.encrypt, parameters, from, to, tag);
        return DOCA_SUCCESS;
    }

    Status decrypt(const GcmParameters& parameters, std::span<const uint8_t> from, uint8_t* to,
                   std::span<const uint8_t> tag, bool& authentic) override {
        uint8_t right_tag[kMaxTagSize];
        run(functions_.decrypt, parameters, from, to, {right_tag, tag.size()});
        authentic = CRYPTO_memcmp(right_tag, tag.data(), tag.size()) == 0;
        ::explicit_bzero(right_tag, sizeof(right_tag));
        return DOCA_SUCCESS;
    }

private:
    void run(const GcmFunctions::OneWay& way, const GcmParameters& parameters, std::span<const uint8_t> from,
             uint8_t* to, std::span<uint8_t> tag) const {
        const auto& [iv, aad] = parameters;
        gcm_context_data state;
        if (iv.size() == IMB_GCM_IV_DATA_LEN) {
            way.whole(&schedule_, &state, to, from.data(), from.size(), iv.data(), aad.data(), aad.size(), tag.data(),
                      tag.size());
        } else {
            functions_.begin(&schedule_, &state, iv.data(), iv.size(), aad.data(), aad.size());
            way.update(&schedule_, &state, to, from.data(), from.size());
            way.finalize(&schedule_, &state, tag.data(), tag.size());
        }
        ::explicit_bzero(&state, sizeof(state));
    }

    alignas(64) gcm_key_data schedule_{};
    GcmFunctions functions_;
};

}  // namespace

std::unique_ptr<GcmCipher> make_ipsec_mb_cipher(std::span<const uint8_t> key) {
    const GcmFunctions functions = functions_for(key.size());
    return functions.expand_key != nullptr ? std::make_unique<IpsecMbCipher>(functions, key.data()) : nullptr;
}

}  // namespace softdpu
