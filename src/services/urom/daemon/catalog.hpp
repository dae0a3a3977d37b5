// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <set>

#include "runtime/link/net/socket.hpp"
#include "services/urom/daemon/child.hpp"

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

    /// Begins to try the files that are new, changed or were no plugin. Each that is none gets one warning.
    void scan();
    /// Call this after SIGCHLD, and at `deadline`.
    void step();
    link::Deadline deadline() const { return probes_.empty() ? link::Deadline::max() : probes_.front().deadline; }
    /// Whether `plugins` is complete. It does not wait again for a file that was too slow before.
    bool settled() const;
    const std::vector<Entry>& plugins() const { return plugins_; }

private:
    struct Verdict {
        enum class Trial : uint8_t { kDue, kRunning, kOver };

        std::pair<std::filesystem::file_time_type, uintmax_t> stamp;
        Trial trial = Trial::kDue;
        bool slow = false;
        std::optional<uint64_t> version{};
    };

    struct Probe {
        Probe(const Options& options, const std::string& path) : file(path), child(options, {"probe", path}) {}

        std::string file;
        Child child;
        link::Deadline deadline = link::in(kProbeTimeout);
    };

    std::vector<std::filesystem::path> list_files();
    /// Returns whether the probe is over.
    bool judge(Probe& probe);
    void reject(const std::string& file, std::string_view reason);
    void admit(const std::filesystem::path& file, uint64_t version);
    void warn_once(const std::string& text);

    const Options& options_;
    std::vector<std::filesystem::path> files_;
    std::map<std::string, Verdict> verdicts_;
    std::list<Probe> probes_;
    bool changed_ = false;
    std::map<std::string, uint64_t> ids_;
    std::set<std::string> warned_;
    std::vector<Entry> plugins_;
};

}  // namespace softdpu::urom
