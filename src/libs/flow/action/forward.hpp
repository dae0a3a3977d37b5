// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/flow/sync/ref.hpp"

namespace softdpu::flow {

/// Where a packet goes next. Whoever stores one holds a reference to its target.
struct Forward {
    enum class Kind : uint8_t { kDefault, kDrop, kKernel, kPort, kPipe, kRss };

    /// A Port, a Pipe or an RssResource.
    template <class Target>
    Target& as() const {
        return *static_cast<Target*>(target);
    }

    Kind kind = Kind::kDefault;
    /// For kPipe: an ordered list's index, or a hash pipe's Selection.
    uint32_t argument = 0;
    RefCounted* target = nullptr;
};

/// A forward with that reference.
struct HeldForward : Forward {
    HeldForward() = default;
    explicit HeldForward(const Forward& forward) : Forward(forward), hold(forward.target) {}

    Ref<RefCounted> hold;
};

}  // namespace softdpu::flow
