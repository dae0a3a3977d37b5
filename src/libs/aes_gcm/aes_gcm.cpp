// SPDX-License-Identifier: Apache-2.0
#include "libs/aes_gcm/aes_gcm.hpp"

namespace softdpu::aes_gcm {

Status AesGcm::create(Device& device, doca_aes_gcm*& aes_gcm) {
    SOFTDPU_TRY(device.check_open());
    if (device[Cap::kAesGcmDecrypt] == 0) SOFTDPU_TRY(device.require(Cap::kAesGcmEncrypt));
    aes_gcm = new AesGcm(device);
    return DOCA_SUCCESS;
}

Status AesGcm::destroy_unless_keys_exist() {
    SOFTDPU_TRY(check_idle());
    if (const uint32_t keys = keys_; keys > 0)
        return fail(DOCA_ERROR_IN_USE, "the context has {} keys; call doca_aes_gcm_key_destroy on each", keys);
    return destroy();
}

}  // namespace softdpu::aes_gcm
