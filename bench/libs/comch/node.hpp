// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>

#include "process.hpp"

namespace softdpu::bench {

/// `softdpu node` on loopback, serving this process's node directory. Sets `SOFTDPU_KEY_FILE` to a new key.
class Node {
public:
    Node();

    /// For `SOFTDPU_NODE`.
    const std::string& address() const { return address_; }

private:
    std::optional<Child> process_;
    std::string address_;
};

}  // namespace softdpu::bench
