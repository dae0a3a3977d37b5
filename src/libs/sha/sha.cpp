// SPDX-License-Identifier: Apache-2.0
#include "libs/sha/sha.hpp"

#include <openssl/provider.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "runtime/base/settings.hpp"

namespace softdpu::sha {
namespace {

Status check_openssl(bool succeeded, const ShaAlgorithm& algorithm) {
    return succeeded ? DOCA_SUCCESS : fail(DOCA_ERROR_DRIVER, "OpenSSL could not compute {}", algorithm.name);
}

/// False if OpenSSL's configuration forbids the algorithm, or assigns it to a provider such as the FIPS module.
bool may_bypass_openssl(const Owned<EVP_MD, EVP_MD_free>& method) {
    return method != nullptr &&
           OSSL_PROVIDER_get0_name(EVP_MD_get0_provider(method.get())) == std::string_view("default");
}

}  // namespace

Sha::Sha(Device& device, bool fast) : Context(device) {
    for (size_t i = 0; i < std::size(kAlgorithms); ++i)
        methods_[i].reset(EVP_MD_fetch(nullptr, kAlgorithms[i].name, nullptr));
    if (fast && std::ranges::all_of(methods_, may_bypass_openssl)) lane_kernels_ = find_lane_kernels();
}

Status Sha::create(Device& device, doca_sha*& sha) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(either_task(device)));
    bool fast = false;
    SOFTDPU_TRY(settings::allows_fast_codecs(fast));
    sha = new Sha(device, fast);
    return DOCA_SUCCESS;
}

Status check_algorithm(uint32_t number) {
    if (number < std::size(kAlgorithms)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the algorithm is {}; use 0 (SHA-1), 1 (SHA-256) or 2 (SHA-512)", number);
}

Status DigestTask::check_segment(bool final) {
    const ShaAlgorithm& chosen = kAlgorithms[algorithm];
    size_t length = 0;
    size_t room = 0;
    SOFTDPU_TRY(check_source(length));
    SOFTDPU_TRY(check_destination(room));
    SOFTDPU_TRY(context().device().check_limit(Cap::kShaMaxBufSize, "the length of the source's data", length));
    if (room < chosen.digest_size) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; a {} digest has {}", room, chosen.name,
                    chosen.digest_size);
    }
    if (!final && length % chosen.block_size != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the segment has {} bytes; unless it is the final one, it must have a multiple of {}", length,
                    chosen.block_size);
    }
    output_length_ = final ? chosen.digest_size : 0;
    return DOCA_SUCCESS;
}

Status DigestTask::digest_segment(bool first, bool final) {
    const ShaAlgorithm& chosen = kAlgorithms[algorithm];
    auto& sha = static_cast<Sha&>(context());
    if (first) {
        if (state_ == nullptr) state_.reset(EVP_MD_CTX_new());
        const EVP_MD* method = sha.method(algorithm);
        SOFTDPU_TRY(check_openssl(state_ && method != nullptr && EVP_DigestInit_ex2(state_.get(), method, nullptr) == 1,
                                  chosen));
    }
    SOFTDPU_TRY(FlatOperands(sha.stages).each_run(*source, [&](std::span<const uint8_t> run) {
        return check_openssl(EVP_DigestUpdate(state_.get(), run.data(), run.size()) == 1, chosen);
    }));
    if (!final) return DOCA_SUCCESS;
    uint8_t digest[EVP_MAX_MD_SIZE];
    SOFTDPU_TRY(check_openssl(EVP_DigestFinal_ex(state_.get(), digest, nullptr) == 1, chosen));
    return write_bytes(BufWriter(*destination), digest, chosen.digest_size);
}

void PartialHashTask::reset() {
    message_state_ = MessageState::kNone;
    final_ = false;
}

Status PartialHashTask::check_between_messages() const {
    SOFTDPU_TRY(check_held());
    if (message_state_ == MessageState::kNone) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the task has begun a message; call doca_sha_task_partial_hash_reset first");
}

Status PartialHashTask::check_open() const {
    if (message_state_ == MessageState::kNone || message_state_ == MessageState::kBegun) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "{}; call doca_sha_task_partial_hash_reset to begin another",
                message_state_ == MessageState::kEnded ? "the message has ended" : "a segment of the message was lost");
}

Status PartialHashTask::set_final() {
    SOFTDPU_TRY(check_held());
    SOFTDPU_TRY(check_open());
    final_ = true;
    return DOCA_SUCCESS;
}

Status PartialHashTask::validate() {
    SOFTDPU_TRY(check_open());
    return check_segment(final_);
}

Status PartialHashTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    executed_ = true;
    return digest_segment(message_state_ == MessageState::kNone, final_);
}

void PartialHashTask::on_completion() {
    if (!std::exchange(executed_, false)) return;
    if (status() != DOCA_SUCCESS) {
        message_state_ = MessageState::kFailed;
    } else {
        message_state_ = final_ ? MessageState::kEnded : MessageState::kBegun;
    }
}

}  // namespace softdpu::sha
