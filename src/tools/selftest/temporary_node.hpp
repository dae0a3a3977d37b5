// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdlib>
#include <filesystem>

#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

/// Points this process and its children at a new node, so that a test neither needs nor disturbs the user's.
class TemporaryNode {
public:
    TemporaryNode(const char* transport, const char* side)
        : folder_(std::filesystem::temp_directory_path() / "softdpu-XXXXXX") {
        expect(::mkdtemp(folder_.data()) != nullptr, "cannot make a temporary folder");
        set("SOFTDPU_DIR", folder_);
        set("SOFTDPU_TRANSPORT", transport);
        set("SOFTDPU_SIDE", side);
        set("SOFTDPU_NODE", "");
        set("SOFTDPU_KEY_FILE", "");
    }
    TemporaryNode(const TemporaryNode&) = delete;
    TemporaryNode& operator=(const TemporaryNode&) = delete;
    ~TemporaryNode() {
        for (const auto& [name, value] : earlier_) ::setenv(name, value.c_str(), 1);
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    const std::string& folder() const { return folder_; }

private:
    void set(const char* name, const std::string& value) {
        const char* old = std::getenv(name);
        earlier_.emplace_back(name, old != nullptr ? old : "");
        ::setenv(name, value.c_str(), 1);
    }

    std::string folder_;
    std::vector<std::pair<const char*, std::string>> earlier_;
};

}  // namespace softdpu::tool
