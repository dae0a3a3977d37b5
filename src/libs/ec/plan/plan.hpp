// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <vector>

#include "libs/ec/kernels/galois.hpp"
#include "libs/ec/kernels/kernel.hpp"

namespace softdpu::ec {

/// The most inputs and outputs of one plan together. An update has two inputs for each data block, and an input and an
/// output for each parity.
inline constexpr size_t kMaxBlocks = 2 * kFieldSize;
/// A recovery needs the most: a syndrome, an FFT coefficient and a partial sum for each parity.
inline constexpr size_t kMaxScratchStrips = 3 * kFieldSize;
inline constexpr size_t kMaxSlots = kMaxBlocks + 1 + kMaxScratchStrips;

/// A kernel's loop with its operands, and what the schedule must know about them.
struct PlannedStep {
    Loop loop;
    uint32_t size;          ///< In bytes, with the factors.
    uint32_t cost;          ///< For each vector, in the units of ArithmeticCosts.
    uint8_t lanes;          ///< Above 1 if the operands are FFT coefficients, which are that many strips long.
    bool reads_new_inputs;  ///< Whether it is the first step to read some of the plan's inputs.
    bool writes_outputs;
    Step step;

    const PlannedStep* next() const {
        return reinterpret_cast<const PlannedStep*>(reinterpret_cast<const uint8_t*>(this) + size);
    }
};

/// A linear map from input blocks to output blocks, as a list of steps for one kernel. The steps compute one strip of
/// the outputs from the same strip of the inputs. Threads may share a plan.
///
/// Its slots are the inputs, the outputs, a strip of zeros, and then strips of scratch memory, in that order.
class Plan {
public:
    const Kernel& kernel() const { return *kernel_; }
    size_t inputs() const { return inputs_; }
    size_t outputs() const { return outputs_; }
    size_t scratch_strips() const { return scratch_strips_; }
    /// Of all steps, for each vector of a strip.
    size_t cost() const { return cost_; }
    /// The most bytes of each block that steps should share through the cache.
    size_t longest_strip() const { return longest_strip_; }
    bool uses_fft() const { return uses_fft_; }

    const PlannedStep* begin() const { return reinterpret_cast<const PlannedStep*>(steps_.data()); }
    const PlannedStep* end() const { return reinterpret_cast<const PlannedStep*>(steps_.data() + steps_.size()); }
    bool has_one_step() const { return step_count_ == 1; }

private:
    friend class PlanBuilder;

    struct alignas(PlannedStep) Granule {
        uint8_t bytes[alignof(PlannedStep)];
    };

    Plan(const Kernel& kernel, size_t inputs, size_t outputs) : kernel_(&kernel), inputs_(inputs), outputs_(outputs) {}

    const Kernel* kernel_;
    size_t inputs_;
    size_t outputs_;
    size_t step_count_ = 0;
    size_t scratch_strips_ = 0;
    size_t cost_ = 0;
    size_t longest_strip_ = SIZE_MAX;
    bool uses_fft_ = false;
    std::vector<Granule> steps_;
};

}  // namespace softdpu::ec
