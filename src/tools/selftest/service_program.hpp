// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "runtime/base/file_descriptor.hpp"

namespace softdpu::tool {

/// One of the installation's daemons, run for a self-test. It ends with this object, or with this process.
class ServiceProgram {
public:
    /// `command` begins with a name in bin/. It does not inherit the variables named in `hidden`.
    explicit ServiceProgram(std::vector<std::string> command, const std::vector<std::string>& hidden = {});
    ServiceProgram(const ServiceProgram&) = delete;
    ServiceProgram& operator=(const ServiceProgram&) = delete;
    ~ServiceProgram();

    /// The first line of its standard output, or nothing if that does not come in 20 seconds.
    std::string first_line() const;

private:
    pid_t pid_ = 0;
    FileDescriptor output_;
};

}  // namespace softdpu::tool
