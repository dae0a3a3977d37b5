// SPDX-License-Identifier: Apache-2.0
#include <dlfcn.h>
#include <isa-l.h>

#include "libs/ec/contenders.hpp"

namespace softdpu::bench {
namespace {

/// ISA-L declares only some of its kernels in its header.
template <class Function>
Function* variant(Function* automatic, const std::string& name, const std::string& suffix) {
    if (suffix.empty()) return automatic;
    void* found = ::dlsym(RTLD_DEFAULT, (name + suffix).c_str());
    if (found == nullptr) throw std::runtime_error("this ISA-L has no " + name + suffix);
    return reinterpret_cast<Function*>(found);
}

/// ISA-L's own xor_gen stores past the cache, which would slow its update several times over.
#if defined(__x86_64__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void difference(const uint8_t* a, const uint8_t* b, uint8_t* __restrict out, size_t length) {
    for (size_t i = 0; i < length; ++i) out[i] = a[i] ^ b[i];
}

std::vector<uint8_t> coefficients(const Job& job) {
    const int k = static_cast<int>(job.k);
    std::vector<uint8_t> matrix((job.k + job.m) * job.k);
    gf_gen_cauchy1_matrix(matrix.data(), static_cast<int>(job.k + job.m), k);
    if (job.operation != Operation::kRecover) return {&matrix[job.k * job.k], matrix.data() + matrix.size()};
    std::vector<uint8_t> inverse(job.k * job.k);
    gf_invert_matrix(&matrix[job.m * job.k], inverse.data(), k);
    return inverse;
}

}  // namespace

std::string isal_version() {
    return fmt::format("{}.{}.{}", ISAL_MAJOR_VERSION, ISAL_MINOR_VERSION, ISAL_PATCH_VERSION);
}

Contender isal(const Job& job, Stripes& stripes, const std::string& kernel) {
    std::string suffix = kernel == "auto" ? "" : kernel == "scalar" ? "_base" : "_" + kernel;
    std::ranges::replace(suffix, '-', '_');
    const char* table_suffix = suffix.empty() ? "" : suffix.ends_with("gfni") ? "_gfni" : "_base";
    const auto encode = variant(ec_encode_data, "ec_encode_data", suffix);
    const auto update = variant(ec_encode_data_update, "ec_encode_data_update", suffix);
    const auto k = static_cast<int>(job.k);
    const auto m = static_cast<int>(job.m);
    const auto length = static_cast<int>(job.block);
    std::vector<uint8_t> tables(32 * job.k * job.m);
    variant(ec_init_tables, "ec_init_tables", table_suffix)(k, m, coefficients(job).data(), tables.data());

    return [=, &stripes, scratch = std::vector<uint8_t>(job.block + 64)](size_t count) mutable {
        uint8_t* delta = scratch.data() + -reinterpret_cast<uintptr_t>(scratch.data()) % 64;
        uint8_t* blocks[256];
        for (; count > 0; --count) {
            uint8_t* stripe = stripes.next(job.stripe_size());
            const size_t total = job.operation == Operation::kUpdate ? 2 + job.m : job.k + job.m;
            for (size_t i = 0; i < total; ++i) blocks[i] = stripe + i * job.block;
            if (job.operation == Operation::kUpdate) {
                difference(stripe, stripe + job.block, delta, job.block);
                update(length, k, m, 1, tables.data(), delta, blocks + 2);
            } else {
                encode(length, k, m, tables.data(), blocks, blocks + k);
            }
        }
    };
}

}  // namespace softdpu::bench
