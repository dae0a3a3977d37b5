// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

namespace softdpu {

template <auto kFree>
struct FreeWith {
    void operator()(auto* object) const { static_cast<void>(kFree(object)); }
};

/// Owns an object of a C library, which the function `kFree` releases.
template <class T, auto kFree>
using Owned = std::unique_ptr<T, FreeWith<kFree>>;

}  // namespace softdpu
