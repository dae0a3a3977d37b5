// SPDX-License-Identifier: Apache-2.0
#include "libs/aes_gcm/aes_gcm.hpp"

#include <fmt/ranges.h>

#include <climits>

#include "libs/aes_gcm/iv_history.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::aes_gcm {

Status AesGcm::create(Device& device, doca_aes_gcm*& aes_gcm) {
    SOFTDPU_TRY(device.check_open());
    if (device[Cap::kAesGcmDecrypt] == 0) SOFTDPU_TRY(device.require(Cap::kAesGcmEncrypt));
    bool fast = false;
    SOFTDPU_TRY(settings::allows_fast_codecs(fast));
    aes_gcm = new AesGcm(device, fast);
    return DOCA_SUCCESS;
}

Status AesGcm::destroy_unless_keys_exist() {
    SOFTDPU_TRY(check_idle());
    if (const uint32_t keys = keys_; keys > 0)
        return fail(DOCA_ERROR_IN_USE, "the context has {} keys; call doca_aes_gcm_key_destroy on each", keys);
    return destroy();
}

static_assert(info(Cap::kAesGcmMaxBufSize).maximum <= INT_MAX);

void CipherTask::set_key(GcmKey* key) {
    key_ = key;
    key_ref_ = key != nullptr ? key->weak_ref() : SupportsWeakRef::WeakRef();
}

void CipherTask::set_iv(const uint8_t* iv, uint32_t length) {
    std::array<uint8_t, kMaxIvLength> copy{};  // `iv` may be the task's own.
    has_iv_ = length == 0 || (iv != nullptr && length <= kMaxIvLength);
    if (has_iv_) std::copy_n(iv, length, copy.begin());
    iv_ = copy;
    iv_length_ = length;
}

Status CipherTask::check_parameters() const {
    if (key() == nullptr)
        return fail(DOCA_ERROR_INVALID_VALUE, "the key {}", key_ == nullptr ? "is null" : "was destroyed");
    if (iv_length_ > kMaxIvLength)
        return fail(DOCA_ERROR_INVALID_VALUE, "the IV has {} bytes; the limit is {}", iv_length_, kMaxIvLength);
    if (!has_iv_) return fail(DOCA_ERROR_INVALID_VALUE, "the IV is null, and its length is {}", iv_length_);
    if (tag_size != 12 && tag_size != 16)
        return fail(DOCA_ERROR_INVALID_VALUE, "the tag size is {}; it must be 12 or 16 bytes", tag_size);
    return DOCA_SUCCESS;
}

Status CipherTask::validate() {
    size_t room = 0;
    SOFTDPU_TRY(check_parameters());
    SOFTDPU_TRY(check_source(length_));
    SOFTDPU_TRY(check_destination(room));
    SOFTDPU_TRY(context().device().check_limit(Cap::kAesGcmMaxBufSize, "the length of the source's data", length_));
    if (const size_t least = size_t{aad_size} + (encrypts() ? 0 : tag_size); length_ < least) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the source has {} bytes of data; it needs {} for the AAD{}", length_,
                    least, encrypts() ? "" : " and the tag");
    }
    const size_t needed = encrypts() ? length_ + tag_size : length_ - tag_size;
    if (room < needed) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the destination has room for {} bytes after its data; the output has {}",
                    room, needed);
    }
    output_length_ = needed;
    return DOCA_SUCCESS;
}

Status CipherTask::on_submit() {
    if (GcmKey* used = key()) used->pin();
    return DOCA_SUCCESS;
}

void CipherTask::check_iv_is_new(GcmKey& used, uint16_t tag_start) const {
    if (!record_iv(used.digest(), iv_, used_iv_length(), tag_start) || !used.claim_iv_report()) return;
    diag::report(diag::Rule::kIvReused, {handle_of<doca_task>(this), handle_of<doca_aes_gcm_key>(&used)},
                 "two messages were encrypted under one key with {}, which gives away their XOR and allows forgeries",
                 iv_length_ == 0 ? "an empty IV"
                                 : fmt::format("the IV {:02x}", fmt::join(std::span(iv_).first(iv_length_), "")));
}

void CipherTask::on_completion() {
    const auto tag_start = std::exchange(tag_start_, std::nullopt);
    GcmKey* used = key();
    if (used == nullptr) return;
    if (tag_start && diag::checking(diag::Rule::kIvReused)) check_iv_is_new(*used, *tag_start);
    used->unpin();
}

Status CipherTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    FlatOperands operands(static_cast<AesGcm&>(context()).stages, FlatOperands::Content::kSecret);
    SOFTDPU_TRY(operands.open(*source, length_, *destination, output_length_));
    const auto input = operands.input();
    const auto output = operands.output();
    const GcmParameters parameters{.iv = {iv_.data(), used_iv_length()}, .aad = input.first(aad_size)};
    const auto text = input.subspan(aad_size, std::min(input.size(), output.size()) - aad_size);
    uint8_t* to = output.data() + aad_size;
    SOFTDPU_TRY(encrypts() ? key_->encrypt(parameters, text, to, output.last(tag_size))
                           : key_->decrypt(parameters, text, to, input.last(tag_size)));
    if (encrypts()) tag_start_ = static_cast<uint16_t>(to[text.size()] << 8 | to[text.size() + 1]);
    std::ranges::copy(parameters.aad, output.begin());
    return operands.commit(output.size());
}

}  // namespace softdpu::aes_gcm
