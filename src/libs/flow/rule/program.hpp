// SPDX-License-Identifier: Apache-2.0
// What happens to a packet that hits an entry.
#pragma once

#include "libs/flow/rule/field.hpp"
#include "libs/flow/rule/path.hpp"
#include "libs/flow/rule/resource.hpp"

namespace softdpu::flow {

class Pipe;
class Port;

struct Action {
    /// kRecount is where an ordered list has the entry's own counter, which is to count the length at that point.
    enum class Kind : uint8_t { kSet, kCopy, kAdd, kPop, kPush, kDecap, kEncap, kNat64, kCount, kRecount, kMeter };

    Edit apply(Packet& packet) const;
    std::string describe() const;
    Bits value_to_set() const { return cell != nullptr ? peek(*cell) : value; }

    Kind kind = Kind::kSet;
    /// kAdd works on the whole field, so that it carries; this is where the addend's lowest bit goes.
    uint8_t shift = 0;
    Slice to{};
    Slice from{};  ///< If its width is 0, `value` stands in.
    const Field* field = nullptr;
    /// For a path selector that can change, where kSet finds its value. The pipe keeps it alive.
    uint64_t* cell = nullptr;
    Bits value = 0;
    Bits mask = 0;
    std::shared_ptr<Resource> resource{};
};

struct Fate {
    enum class Kind : uint8_t { kDefault, kDrop, kKernel, kPort, kPipe, kQueues };

    Port& port() const { return *static_cast<Port*>(target.get()); }
    Pipe& pipe() const { return *static_cast<Pipe*>(target.get()); }
    const Rss& rss() const { return *static_cast<Resource*>(target.get())->rss.get(); }

    Kind kind = Kind::kDefault;
    /// For a pipe: an ordered list's index, or a hash algorithm.
    uint32_t argument = 0;
    std::shared_ptr<void> target{};
};

/// Never changed once packets can reach it.
struct Program {
    std::vector<Action> actions;
    Fate fate;
};

}  // namespace softdpu::flow
