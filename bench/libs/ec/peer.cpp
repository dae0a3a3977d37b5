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

/// Makes recovery matrices as ISA-L's examples do: by inverting the survivors' rows of the generator.
class Decoder {
public:
    explicit Decoder(const Job& job)
        : k_(job.k),
          generator_((job.k + job.m) * job.k),
          survivors_(job.k * job.k),
          inverse_(job.k * job.k),
          rows_(job.m * job.k) {
        gf_gen_cauchy1_matrix(generator_.data(), static_cast<int>(job.k + job.m), static_cast<int>(job.k));
    }

    uint8_t* parity_rows() { return &generator_[k_ * k_]; }

    uint8_t* recovery_rows(std::span<const uint32_t> missing) {
        for (size_t block = 0, row = 0; row < k_; ++block) {
            if (!std::ranges::binary_search(missing, block))
                std::copy_n(&generator_[block * k_], k_, &survivors_[row++ * k_]);
        }
        gf_invert_matrix(survivors_.data(), inverse_.data(), static_cast<int>(k_));
        uint8_t* row = rows_.data();
        for (const uint32_t block : missing) {
            for (size_t c = 0; c < k_; ++c, ++row) {
                *row = block < k_ ? inverse_[block * k_ + c] : 0;
                for (size_t i = 0; block >= k_ && i < k_; ++i)
                    *row ^= gf_mul(generator_[block * k_ + i], inverse_[i * k_ + c]);
            }
        }
        return rows_.data();
    }

private:
    size_t k_;
    std::vector<uint8_t> generator_;
    std::vector<uint8_t> survivors_;
    std::vector<uint8_t> inverse_;
    std::vector<uint8_t> rows_;
};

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
    const auto rows = static_cast<int>(job.outputs());
    const auto length = static_cast<int>(job.block);
    const auto init_tables = variant(ec_init_tables, "ec_init_tables", table_suffix);
    Decoder decoder(job);
    std::vector<std::vector<uint8_t>> tables;
    for (const auto& pattern : job.patterns) {
        init_tables(k, rows, job.recovers() ? decoder.recovery_rows(pattern) : decoder.parity_rows(),
                    tables.emplace_back(32 * job.k * job.outputs()).data());
    }

    return [=, &stripes, turn = size_t{0}, scratch = std::vector<uint8_t>(job.block + 64)](size_t count) mutable {
        uint8_t* delta = scratch.data() + -reinterpret_cast<uintptr_t>(scratch.data()) % 64;
        const size_t stripe_size = job.stripe_size();
        const size_t total = stripe_size / job.block;
        uint8_t* blocks[258];
        for (; count > 0; --count) {
            uint8_t* stripe = stripes.next(stripe_size);
            for (size_t i = 0; i < total; ++i) blocks[i] = stripe + job.offset_of(i);
            if (job.operation == Operation::kUpdate) {
                difference(stripe, stripe + job.block, delta, job.block);
                update(length, k, rows, static_cast<int>(job.patterns[0][0]), tables[0].data(), delta, blocks + 2);
                continue;
            }
            if (job.operation == Operation::kDegradedRead) {
                init_tables(k, rows, decoder.recovery_rows(job.patterns[turn]), tables[turn].data());
            }
            encode(length, k, rows, tables[turn].data(), blocks, blocks + k);
            if (++turn == tables.size()) turn = 0;
        }
    };
}

}  // namespace softdpu::bench
