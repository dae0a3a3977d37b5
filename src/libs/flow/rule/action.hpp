// SPDX-License-Identifier: Apache-2.0
// What happens to a packet that hits an entry.
#pragma once

#include "libs/flow/rule/field.hpp"
#include "libs/flow/rule/path_selector.hpp"
#include "libs/flow/rule/resource.hpp"

namespace softdpu::flow {

class Pipe;
class Port;

struct Action {
    /// kRecount marks the entry's own counter in an ordered list, which counts the packet's length at that step.
    enum class Kind : uint8_t { kSet, kCopy, kAdd, kPop, kPush, kDecap, kEncap, kNat64, kCount, kRecount, kMeter };

    EditResult apply(Packet& packet) const;
    std::string describe() const;
    Bits value_to_set() const { return cell != nullptr ? load_acquire(*cell) : value; }

    Kind kind = Kind::kSet;
    /// kAdd operates on the whole field, so that carries propagate. The addend is shifted left by this much.
    uint8_t shift = 0;
    Slice to{};
    Slice from{};  ///< If its width is 0, `value` is the operand.
    const Field* field = nullptr;
    /// If not null, kSet reads its value from this changeable path selector. The pipe keeps it alive.
    uint64_t* cell = nullptr;
    Bits value = 0;
    Bits mask = 0;
    std::shared_ptr<FlowResource> resource{};
};

/// Where a packet goes next. It keeps the target port, pipe or RSS resource alive.
struct Forward {
    enum class Kind : uint8_t { kDefault, kDrop, kKernel, kPort, kPipe, kRss };

    Port& port() const { return *static_cast<Port*>(target.get()); }
    Pipe& pipe() const { return *static_cast<Pipe*>(target.get()); }
    const Rss& rss() const { return *static_cast<FlowResource*>(target.get())->rss.get(); }

    Kind kind = Kind::kDefault;
    /// For kPipe: an ordered list's index, or a hash algorithm.
    uint32_t argument = 0;
    std::shared_ptr<void> target{};
};

/// An entry's actions and its forward. Immutable once the datapath can reach it.
struct ActionList {
    std::vector<Action> actions;
    Forward forward;
};

}  // namespace softdpu::flow
