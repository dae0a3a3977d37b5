// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::tool {

/// A signal does not say whether it was sent to one process or to its group. This idle process of the group does, since
/// the kernel signals a group's youngest member first. It inherits the mask of its maker, who must block the signals.
class Witness {
public:
    Witness();
    Witness(const Witness&) = delete;
    Witness& operator=(const Witness&) = delete;
    ~Witness();

    /// Whether it has had the signal since it was last asked about that.
    bool has_had(int number) const;

private:
    FileDescriptor line_;
    pid_t pid_ = -1;
};

}  // namespace softdpu::tool
