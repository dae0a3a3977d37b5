// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

namespace softdpu {

/// A base for objects that a program may destroy while others still point to them. Each of those keeps a weak
/// reference, and tests `expired()` before it follows the pointer.
class SupportsWeakRef {
public:
    using WeakRef = std::weak_ptr<const char>;
    WeakRef weak_ref() const { return life_; }

private:
    std::shared_ptr<const char> life_ = std::make_shared<char>();
};

}  // namespace softdpu
