// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_sha.h>
#include <openssl/evp.h>

#include "libs/sha/multi_buffer.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/core/memory/flat_operands.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::sha {
class HashTask;
class PartialHashTask;
class Sha;
}  // namespace softdpu::sha

struct doca_sha_task_hash : softdpu::Handle<doca_sha_task_hash, softdpu::sha::HashTask> {};
struct doca_sha_task_partial_hash : softdpu::Handle<doca_sha_task_partial_hash, softdpu::sha::PartialHashTask> {};
struct doca_sha : softdpu::Handle<doca_sha, softdpu::sha::Sha> {};

namespace softdpu::sha {

struct ShaAlgorithm {
    const char* name;  ///< OpenSSL's name for it.
    uint32_t digest_size;
    uint32_t block_size;
};
/// Indexed by doca_sha_algorithm.
inline constexpr ShaAlgorithm kAlgorithms[] = {{"SHA-1", 20, 64}, {"SHA-256", 32, 64}, {"SHA-512", 64, 128}};

Status check_algorithm(uint32_t number);

/// Hashes one segment of a message, for both task types. A whole message is its own first and final segment.
class DigestTask : public Task {
public:
    doca_sha_algorithm algorithm = DOCA_SHA_ALGORITHM_SHA1;

protected:
    Status check_segment(bool final);
    Status digest_segment(bool first, bool final);

private:
    Owned<EVP_MD_CTX, EVP_MD_CTX_free> state_;
};

class HashTask final : public DigestTask, public doca_sha_task_hash {
public:
    static constexpr TaskKind kKind{
        .name = "sha.hash", .supported = Cap::kShaHash, .max_list_length = Cap::kShaMaxListLen, .takes_imports = true};

    void reset() {}
    /// Whether the destination and the algorithm may be set.
    Status check_between_messages() const { return check_held(); }

private:
    /// What `look_ahead`, of this task or an earlier one, has done for this submission.
    enum class HeadStart : uint8_t { kNone, kDeclined, kHashed };

    Status validate() override { return check_segment(true); }
    Status execute(uint32_t part, uint32_t parts) override;
    void on_completion() override { head_start_ = HeadStart::kNone; }

    void look_ahead(const LaneKernel* kernels, Task* next);
    /// Hashes the first of the sorted tasks together, if that gains. Returns how many it has dealt with.
    static size_t hash_first_together(const LaneKernel& kernel, std::span<HashTask* const> tasks);

    HeadStart head_start_ = HeadStart::kNone;
    std::span<const uint8_t> message_;  ///< The source's data when `digest_` was made.
    uint8_t digest_[kMaxDigestSize]{};
};

class PartialHashTask final : public DigestTask, public doca_sha_task_partial_hash {
public:
    static constexpr TaskKind kKind{.name = "sha.partial_hash",
                                    .supported = Cap::kShaPartialHash,
                                    .max_list_length = Cap::kShaMaxListLen,
                                    .takes_imports = true};

    void reset();
    Status check_between_messages() const;
    Status set_final();
    bool is_final() const { return final_; }
    bool has_result() const { return message_state_ == MessageState::kEnded; }

private:
    /// kFailed follows a segment that failed when part of it may have been hashed.
    enum class MessageState : uint8_t { kNone, kBegun, kEnded, kFailed };

    Status check_open() const;
    Status validate() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void on_completion() override;

    MessageState message_state_ = MessageState::kNone;  // Changed only by the program's thread.
    bool final_ = false;
    bool executed_ = false;
};

/// The capability to test when either task type will do: one that the device has, if it has any.
inline Cap either_task(const Device& device) {
    return device[Cap::kShaPartialHash] != 0 ? Cap::kShaPartialHash : Cap::kShaHash;
}

/// The SHA context.
class Sha final : public Context, public doca_sha {
public:
    static Status create(Device& device, doca_sha*& sha);

    /// Null if OpenSSL's configuration rules the algorithm out.
    const EVP_MD* method(doca_sha_algorithm algorithm) const { return methods_[algorithm].get(); }
    /// Null if the CPU has none, or if SOFTDPU_CODECS or OpenSSL's configuration rules them out.
    const LaneKernel* lane_kernels() const { return lane_kernels_; }

    TaskPool<HashTask, doca_sha_task_hash> hashes{*this};
    TaskPool<PartialHashTask, doca_sha_task_partial_hash> partial_hashes{*this};
    FlatOperands::StagingPool stages;

private:
    Sha(Device& device, bool fast);

    Owned<EVP_MD, EVP_MD_free> methods_[std::size(kAlgorithms)];
    const LaneKernel* lane_kernels_ = nullptr;
};

}  // namespace softdpu::sha
