// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/base/private_descriptor.hpp"

namespace softdpu::link {

/// A memory file whose first 32-bit word is a thread's id for as long as that thread lives. The word is a robust
/// mutex's, so the kernel changes it at an exit, an exec or a kill, and others see that without a system call.
/// Never destroyed.
class Lifeline {
public:
    /// Ties the lifeline to the calling thread, at the first call. Returns the file's descriptor, or -1.
    int hold();

private:
    PrivateDescriptor file_;
};

}  // namespace softdpu::link
