// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace softdpu {

/// Runs the added steps in reverse order when it is destroyed. As a member, it also cleans up after an owner whose
/// constructor throws.
class CleanupStack {
public:
    CleanupStack() = default;
    CleanupStack(const CleanupStack&) = delete;
    CleanupStack& operator=(const CleanupStack&) = delete;
    ~CleanupStack() {
        for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
    }

    void add(std::function<void()> step) { steps_.push_back(std::move(step)); }

private:
    std::vector<std::function<void()>> steps_;
};

}  // namespace softdpu
