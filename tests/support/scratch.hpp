// SPDX-License-Identifier: Apache-2.0
// Things that last for one test.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace softdpu::test {

class ScopedVariable {
public:
    ScopedVariable(const char* name, const std::string& value);
    ScopedVariable(const ScopedVariable&) = delete;
    ScopedVariable& operator=(const ScopedVariable&) = delete;
    ~ScopedVariable();

private:
    const char* name_;
    std::optional<std::string> old_;
};

class ScratchFolder {
public:
    ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    const std::filesystem::path& path() const { return path_; }
    /// Returns the file's path.
    std::string write(const std::string& name, std::string_view content) const;

private:
    std::filesystem::path path_;
};

}  // namespace softdpu::test
