// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "urom/daemon/options.hpp"

namespace softdpu::urom {

/// The plugins in the daemon's folders. A file is tried in a child process, so that no plugin can harm the daemon.
class Catalog {
public:
    static constexpr std::chrono::seconds kProbeTimeout{5};

    struct Entry {
        uint64_t id;  ///< A name keeps its id for as long as the daemon runs.
        uint64_t version;
        std::string name;
        std::string path;
    };

    explicit Catalog(const Options& options) : options_(options) {}

    /// Tries the files that are new or changed, and warns once of each that is no plugin.
    void scan();
    const std::vector<Entry>& plugins() const { return plugins_; }

private:
    struct Verdict {
        std::pair<std::filesystem::file_time_type, uintmax_t> stamp;
        std::optional<uint64_t> version;
    };

    std::vector<std::filesystem::path> list_files();
    void probe(const std::vector<std::filesystem::path>& files);
    void admit(const std::filesystem::path& file, uint64_t version);
    void warn_once(const std::string& text);

    const Options& options_;
    std::map<std::string, Verdict> verdicts_;
    std::map<std::string, uint64_t> ids_;
    std::set<std::string> warned_;
    std::vector<Entry> plugins_;
};

}  // namespace softdpu::urom
