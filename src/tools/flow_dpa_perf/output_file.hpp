// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <string>

namespace softdpu::dpa_perf {

/// A file that is replaced whole or not at all. A device, a FIFO or the standard output is simply written to.
class OutputFile {
public:
    /// Only checks that the file can be written. Otherwise throws kBadInput, with a message that names `flag`.
    OutputFile(const char* flag, const std::string& path);

    bool would_replace(const std::string& other) const;
    void write(std::string_view bytes) const;

private:
    std::string draft_name() const;
    bool replace(std::string_view bytes) const;

    std::string title_;
    std::filesystem::path path_;
    bool is_stream_ = false;
};

}  // namespace softdpu::dpa_perf
