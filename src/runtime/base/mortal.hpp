// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

namespace softdpu {

/// A base for objects that a program may destroy while others still point to them. Those keep a lifeline, and look at
/// it before following the pointer.
class Mortal {
public:
    using Lifeline = std::weak_ptr<const char>;
    Lifeline lifeline() const { return life_; }

private:
    std::shared_ptr<const char> life_ = std::make_shared<char>();
};

}  // namespace softdpu
