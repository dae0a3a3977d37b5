// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <set>

#include "runtime/link/net/socket.hpp"
#include "services/urom/daemon/worker_process.hpp"

namespace softdpu::urom {

/// The plugins in the daemon's folders. Each file is probed in a child process, so no plugin can harm the daemon.
class PluginRegistry {
public:
    static constexpr std::chrono::seconds kProbeTimeout{5};
    static constexpr size_t kMaxConcurrentProbes = 16;

    struct PluginInfo {
        uint64_t id;  ///< A name keeps its id for as long as the daemon runs.
        uint64_t version;
        std::string name;
        std::string path;
    };

    explicit PluginRegistry(const UromDaemonOptions& options) : options_(options) {}

    /// Starts probing the files that are new, changed or previously rejected. A rejected file gets one warning.
    void scan();
    /// Call this after SIGCHLD, and at `deadline`.
    void step();
    link::Deadline deadline() const { return probes_.empty() ? link::Deadline::max() : probes_.front().deadline; }
    /// Whether `plugins` is complete. A file whose probe has timed out before is not waited for again.
    bool scan_complete() const;
    const std::vector<PluginInfo>& plugins() const { return plugins_; }

private:
    struct FileStatus {
        enum class ProbeState : uint8_t { kPending, kRunning, kDone };

        std::pair<std::filesystem::file_time_type, uintmax_t> stamp;
        ProbeState state = ProbeState::kPending;
        bool timed_out = false;
        std::optional<uint64_t> version{};
    };

    struct PluginProbe {
        PluginProbe(const UromDaemonOptions& options, const std::string& path)
            : file(path), process(options, {"probe", path}) {}

        std::string file;
        WorkerProcess process;
        link::Deadline deadline = link::deadline_after(kProbeTimeout);
    };

    std::vector<std::filesystem::path> list_files();
    /// Returns whether the probe is over.
    bool poll_probe(PluginProbe& probe);
    void reject(const std::string& file, std::string_view reason);
    void register_plugin(const std::filesystem::path& file, uint64_t version);
    void warn_once(const std::string& text);

    const UromDaemonOptions& options_;
    std::vector<std::filesystem::path> files_;
    std::map<std::string, FileStatus> statuses_;
    std::list<PluginProbe> probes_;
    bool changed_ = false;
    std::map<std::string, uint64_t> ids_;
    std::set<std::string> warned_;
    std::vector<PluginInfo> plugins_;
};

}  // namespace softdpu::urom
