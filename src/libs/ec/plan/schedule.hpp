// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/ec/plan/cache_model.hpp"
#include "libs/ec/plan/plan.hpp"

// Runs a plan over whole blocks: cuts them into strips, and decides how each step treats the cache.
namespace softdpu::ec {

/// The memory in which one thread runs plans.
struct Workspace {
    static constexpr size_t kScratchBytes = kMaxScratchStrips * 2 * kCacheLine;

    Workspace() {}  // NOLINT(modernize-use-equals-default): that would zero the scratch, and so touch every page.

    CacheModel cache;
    /// The caller puts the addresses of the inputs and then the outputs here. A run leaves them undefined.
    uint8_t* slots[kMaxSlots];
    alignas(kCacheLine) uint8_t scratch[kScratchBytes];
};

/// For shorter blocks, aligning them and consulting the cache model cost more than they save.
inline constexpr size_t kMinScheduledLength = 1024;

void run_in_strips(const Plan& plan, Workspace& workspace, size_t length, ptrdiff_t to_next_inputs);

/// Blocks may have any length and alignment, and no byte outside them is touched. Outputs overlap neither each other
/// nor an input, except as the plan allows. If another run will follow on blocks that are laid out alike,
/// `to_next_inputs` is the distance to those; otherwise it is 0. Allocates nothing.
inline void run_plan(const Plan& plan, Workspace& workspace, size_t length, ptrdiff_t to_next_inputs = 0) {
    if (length >= kMinScheduledLength || !plan.has_one_step())
        return run_in_strips(plan, workspace, length, to_next_inputs);
    plan.begin()->loop(plan.begin()->step, workspace.slots, length, {to_next_inputs, Stores::kPlain}, nullptr);
}

}  // namespace softdpu::ec
