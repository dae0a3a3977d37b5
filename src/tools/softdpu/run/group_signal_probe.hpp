// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::tool {

/// Tells whether a signal was sent to this process alone or to its whole group, which siginfo does not say. The probe
/// is an idle child in the group, which has such a signal first, since the kernel signals the youngest member first. It
/// inherits the caller's signal mask, which must block the signals.
class GroupSignalProbe {
public:
    GroupSignalProbe();
    GroupSignalProbe(const GroupSignalProbe&) = delete;
    GroupSignalProbe& operator=(const GroupSignalProbe&) = delete;
    ~GroupSignalProbe();

    /// Whether the probe has received the signal since the last call for that signal.
    bool was_signalled(int number) const;

private:
    FileDescriptor socket_;
    pid_t pid_ = -1;
};

}  // namespace softdpu::tool
