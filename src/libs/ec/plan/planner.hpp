// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>

#include "libs/ec/plan/coefficients.hpp"
#include "libs/ec/plan/plan.hpp"

// Makes the cheapest plan for each thing that a code does. A code has k columns and m rows, with k + m at most 256.
// Lists of blocks ascend, and are not empty.
namespace softdpu::ec {

/// From the data blocks to the parities.
Plan plan_encoding(const Kernel& kernel, const Code& code);

/// From the `changed` data blocks to their part of the parities.
Plan plan_partial_encoding(const Kernel& kernel, const Code& code, std::span<const uint32_t> changed);

/// From old0, new0, old1, new1, ... of the `changed` data blocks and then the old parities, to the new parities. Each
/// of those may overwrite its old copy.
Plan plan_update(const Kernel& kernel, const Code& code, std::span<const uint32_t> changed);

/// From the first k blocks that are not `missing`, to those that are: at most m. Nothing if the code cannot do that.
std::optional<Plan> plan_recovery(const Kernel& kernel, const Code& code, std::span<const uint32_t> missing);

}  // namespace softdpu::ec
