// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <bitset>
#include <span>

#include "libs/ec/plan/plan.hpp"

namespace softdpu::ec {

inline constexpr Slot kNoSlot = UINT16_MAX;

/// An operand of a product. `index` selects its coefficients: it is a matrix's column, or a Cauchy code's point.
struct Column {
    Slot slot;
    uint8_t index;
};

/// A result of a product, to which `addend` is added unless it is kNoSlot.
struct Row {
    Slot slot;
    Slot addend;
    uint8_t index;
};

/// Holds up to one item for each element of the field. A degraded read makes a plan for each stripe, so planning keeps
/// off the heap.
template <class T>
class ShortList {
public:
    ShortList() {}  // NOLINT(modernize-use-equals-default): that would let `ShortList{}` zero the items.
    void push_back(const T& item) { items_[size_++] = item; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    const T* begin() const { return items_.data(); }
    const T* end() const { return items_.data() + size_; }
    const T& operator[](size_t i) const { return items_[i]; }

private:
    std::array<T, kFieldSize> items_;
    size_t size_ = 0;
};

/// Names the slots of a plan, and appends its steps.
class PlanBuilder {
public:
    PlanBuilder(const Kernel& kernel, size_t inputs, size_t outputs) : plan_(kernel, inputs, outputs) {}

    const Kernel& kernel() const { return plan_.kernel(); }
    static Slot input(size_t i) { return static_cast<Slot>(i); }
    Slot output(size_t i) const { return static_cast<Slot>(plan_.inputs() + i); }
    /// Only in a plan that has scratch strips.
    Slot zeros() const { return output(plan_.outputs()); }
    /// Returns the first of `count` new, adjacent strips.
    Slot scratch(size_t count);

    /// For steps that read the same strips: keeps these short enough to stay in the first-level cache.
    void share_strips() { plan_.longest_strip_ = 512; }

    /// Fills in the step's addends from those of `rows`, if any has one.
    void set_addends(Step& step, std::span<const Row> rows) const;
    /// A step's outputs must all be the plan's outputs, or all be scratch strips.
    void append(Loop loop, const Step& step, std::span<const uint8_t> coefficients, size_t cost, size_t lanes = 1);

    Plan finish() && { return std::move(plan_); }

private:
    Plan plan_;
    std::bitset<kMaxBlocks> inputs_read_;
};

}  // namespace softdpu::ec
