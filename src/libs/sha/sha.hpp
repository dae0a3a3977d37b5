// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/sha/task.hpp"
#include "runtime/core/memory/flat_operands.hpp"
#include "runtime/core/task/context.hpp"
#include "runtime/core/task/task_pool.hpp"

namespace softdpu::sha {
class Sha;
}
struct doca_sha : softdpu::Handle<doca_sha, softdpu::sha::Sha> {};

namespace softdpu::sha {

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

    TaskPool<HashTask, doca_sha_task_hash> hashes{*this};
    TaskPool<PartialHashTask, doca_sha_task_partial_hash> partial_hashes{*this};
    FlatOperands::StagingPool stages;

private:
    explicit Sha(Device& device);

    Owned<EVP_MD, EVP_MD_free> methods_[std::size(kAlgorithms)];
};

}  // namespace softdpu::sha
