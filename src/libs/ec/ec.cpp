// SPDX-License-Identifier: Apache-2.0
#include "libs/ec/ec.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "libs/ec/plan/planner.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::ec {
namespace {

using Purpose = Matrix::Purpose;

Status choose_kernel(const Kernel*& chosen) {
    std::string name;
    SOFTDPU_TRY(settings::kEcKernel.read(name));
    std::string usable = "auto";
    for (const Kernel* kernel : kernels()) {
        if (!kernel->supported()) continue;
        if (name == "auto" || name == kernel->name) {
            chosen = kernel;
            return DOCA_SUCCESS;
        }
        append_item(usable, kernel->name);
    }
    return fail(DOCA_ERROR_NOT_SUPPORTED, "SOFTDPU_EC_KERNEL is {}, which this CPU or this build lacks; use one of {}",
                quote(name), usable);
}

/// Checks a list of at most `most` block indices, each below `limit`.
Status check_indices(std::span<const uint32_t> indices, std::string_view what, size_t most, size_t limit) {
    if (indices.empty() || indices.size() > most) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of {} blocks is {}; it must be from 1 to {}", what,
                    indices.size(), most);
    }
    for (size_t i = 0; i < indices.size(); ++i) {
        if (indices[i] >= limit)
            return fail(DOCA_ERROR_INVALID_VALUE, "the {} index {} is out of range; the last is {}", what, indices[i],
                        limit - 1);
        if (i > 0 && indices[i] <= indices[i - 1]) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the {} index {} follows {}; indices must ascend, without repeats",
                        what, indices[i], indices[i - 1]);
        }
    }
    return DOCA_SUCCESS;
}

}  // namespace

Cap any_task(const Device& device) {
    for (const Cap task : {Cap::kEcRecover, Cap::kEcUpdate, Cap::kEcGaloisMul}) {
        if (device[task] != 0) return task;
    }
    return Cap::kEcCreate;
}

Status Ec::create(Device& device, doca_ec*& ec) {
    SOFTDPU_TRY(device.check_open());
    SOFTDPU_TRY(device.require(any_task(device)));
    const Kernel* kernel = nullptr;
    SOFTDPU_TRY(choose_kernel(kernel));
    debug("erasure coding uses the {} kernel", kernel->name);
    ec = new Ec(device, *kernel);
    return DOCA_SUCCESS;
}

Status Ec::on_start() {
    if (own_memory_ == nullptr) own_memory_ = std::make_unique<TaskMemory>();
    // The program's thread may run a part as well.
    if (tasks().threads() > 0) shared_memory_.reserve(tasks().threads() + 1);
    return DOCA_SUCCESS;
}

Status Ec::check_shape(size_t k, size_t m) const {
    if (k == 0 || m == 0)
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "there are {} data and {} redundancy blocks; each number must be at least 1", k, m);
    SOFTDPU_TRY(device().check_limit(Cap::kEcMaxDataBlocks, "the number of data blocks", k));
    SOFTDPU_TRY(device().check_limit(Cap::kEcMaxParityBlocks, "the number of redundancy blocks", m));
    if (k + m > kFieldSize)
        return fail(DOCA_ERROR_INVALID_VALUE, "there are {} blocks in all; the limit is {}, the size of the field",
                    k + m, kFieldSize);
    return device().check_limit(Cap::kEcMaxListLen, "the number of data and redundancy blocks together", k + m);
}

Status Ec::make_matrix(uint32_t type, size_t k, size_t m, doca_ec_matrix*& matrix) const {
    const bool is_cauchy = type == DOCA_EC_MATRIX_TYPE_CAUCHY;
    if (!is_cauchy && type != DOCA_EC_MATRIX_TYPE_VANDERMONDE) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the matrix type is {}; use 1 (Cauchy) or 2 (Vandermonde)", type);
    }
    SOFTDPU_TRY(device().require(is_cauchy ? Cap::kEcCauchy : Cap::kEcVandermonde));
    SOFTDPU_TRY(check_shape(k, m));
    const Code code(is_cauchy ? cauchy(k, m) : vandermonde(k, m));
    matrix = new Matrix(*this, Purpose::kCoding, plan_encoding(kernel_, code), {}, code);
    if (const auto lost = is_cauchy ? std::vector<uint32_t>{} : fatal_vandermonde_loss(k, m); !lost.empty()) {
        diag::report(
            diag::Rule::kUnrecoverableLosses, {handle_of<doca_ec_matrix>(matrix)},
            "a {}+{} Vandermonde code does not survive every loss of {} blocks: without the blocks {} its data is gone",
            k, m, m, fmt::format("{}", fmt::join(lost, ",")));
    }
    return DOCA_SUCCESS;
}

Status Ec::make_raw_matrix(const uint8_t* data, size_t k, size_t m, doca_ec_matrix*& matrix) const {
    SOFTDPU_TRY(check_shape(k, m));
    const Code code(from_raw(data, k, m));
    std::vector<uint32_t> all(k);
    std::iota(all.begin(), all.end(), 0);
    matrix = new Matrix(*this, Purpose::kRaw, plan_encoding(kernel_, code), plan_update(kernel_, code, all), code);
    return DOCA_SUCCESS;
}

Status Ec::make_recover_matrix(const Matrix& coding, std::span<const uint32_t> missing, doca_ec_matrix*& matrix) const {
    SOFTDPU_TRY(coding.check_purpose(Purpose::kCoding));
    const Code& code = coding.code();
    SOFTDPU_TRY(check_indices(missing, "missing", code.m(), code.k() + code.m()));
    auto plan = plan_recovery(kernel_, code, missing);
    if (!plan) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "this {}+{} matrix is singular without the blocks {}; a Cauchy matrix recovers from any {} losses",
                    code.k(), code.m(), fmt::join(missing, ","), code.m());
    }
    matrix = new Matrix(*this, Purpose::kRecover, std::move(*plan));
    return DOCA_SUCCESS;
}

Status Ec::make_update_matrix(const Matrix& coding, std::span<const uint32_t> changed, doca_ec_matrix*& matrix) const {
    SOFTDPU_TRY(coding.check_purpose(Purpose::kCoding));
    const Code& code = coding.code();
    SOFTDPU_TRY(check_indices(changed, "changed", code.k(), code.k()));
    matrix = new Matrix(*this, Purpose::kUpdate, plan_partial_encoding(kernel_, code, changed),
                        plan_update(kernel_, code, changed));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::ec
