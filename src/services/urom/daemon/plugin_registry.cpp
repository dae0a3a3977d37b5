// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/plugin_registry.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {

namespace fs = std::filesystem;

void PluginRegistry::warn_once(const std::string& text) {
    if (warned_.insert(text).second) daemon_log(DOCA_LOG_LEVEL_WARNING, "{}", text);
}

std::vector<fs::path> PluginRegistry::list_files() {
    std::vector<fs::path> files;
    for (const std::string& folder : options_.plugin_folders) {
        const auto first = std::ssize(files);
        std::error_code error;
        for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
            std::error_code ignored;
            if (at->is_directory(ignored)) continue;
            if (at->path().extension() == ".so" && at->is_regular_file(ignored)) {
                files.push_back(at->path());
            } else {
                warn_once(fmt::format("skipped {}: a plugin is a file named NAME.so", quote(at->path().string())));
            }
        }
        if (error) {
            warn_once(fmt::format("skipped the plugin folder {}: {}{}", quote(folder), error.message(),
                                  folder.find(':') != std::string::npos ? "; semicolons separate folders" : ""));
        }
        std::sort(files.begin() + first, files.end());
    }
    return files;
}

void PluginRegistry::reject(const std::string& file, std::string_view reason) {
    warn_once(fmt::format("skipped {}, which is no plugin: {}", quote(file), reason));
    statuses_[file].state = FileStatus::ProbeState::kDone;
}

bool PluginRegistry::poll_probe(PluginProbe& probe) {
    const bool ended = probe.process.exit_reason().has_value();
    if (!ended && RunClock::now() < probe.deadline) return false;
    FileStatus& file_status = statuses_[probe.file];
    const auto report = probe.process.report();
    file_status.timed_out = !report && !ended;
    changed_ = true;
    try {
        if (file_status.timed_out) throw Error(DOCA_ERROR_TIME_OUT, "it did not load in {} s", kProbeTimeout.count());
        if (!report)
            throw Error(DOCA_ERROR_IO_FAILED, "it ended the process that loaded it, which {}",
                        *probe.process.exit_reason());
        MessageReader reader(*report);
        if (reader.type() != MessageType::kReady) {
            const Status status = reader.status();
            throw Error(status, "{}", quote(reader.text()));
        }
        file_status.version = reader.number();
        file_status.state = FileStatus::ProbeState::kDone;
    } catch (const Error& error) {
        reject(probe.file, error.what());
    }
    return true;
}

void PluginRegistry::register_plugin(const fs::path& file, uint64_t version) {
    const std::string name = file.stem();
    const auto skip = [&](std::string_view reason) {
        warn_once(fmt::format("skipped {}: {}", quote(file.string()), reason));
    };
    if (name.size() >= DOCA_UROM_PLUGIN_NAME_MAX_LEN) {
        return skip(fmt::format("a plugin's name has at most {} bytes", DOCA_UROM_PLUGIN_NAME_MAX_LEN - 1));
    }
    if (std::ranges::count(plugins_, name, &PluginInfo::name) > 0)
        return skip("an earlier folder has a plugin of that name");
    if (!ids_.contains(name)) {
        if (ids_.size() == 64) return skip("all 64 plugin ids are taken; start the daemon again");
        const uint64_t id = uint64_t{1} << ids_.size();
        ids_[name] = id;
        daemon_log(DOCA_LOG_LEVEL_INFO, "plugin {:#x} is {}, version {:#x}", id, quote(file.string()), version);
    }
    plugins_.push_back({ids_[name], version, name, file});
}

void PluginRegistry::scan() {
    files_ = list_files();
    changed_ = true;
    for (const fs::path& file : files_) {
        std::error_code ignored;
        const FileStatus fresh{{fs::last_write_time(file, ignored), fs::file_size(file, ignored)}};
        FileStatus& known = statuses_.try_emplace(file, fresh).first->second;
        if (known.state != FileStatus::ProbeState::kDone) continue;
        if (known.stamp != fresh.stamp) known = fresh;
        if (!known.version) known.state = FileStatus::ProbeState::kPending;
    }
}

bool PluginRegistry::scan_complete() const {
    return std::ranges::all_of(statuses_, [](const auto& entry) {
        return entry.second.state == FileStatus::ProbeState::kDone || entry.second.timed_out;
    });
}

void PluginRegistry::step() {
    probes_.remove_if([&](PluginProbe& probe) { return poll_probe(probe); });
    for (auto& [file, file_status] : statuses_) {
        if (file_status.state != FileStatus::ProbeState::kPending || probes_.size() == kMaxConcurrentProbes) continue;
        try {
            probes_.emplace_back(options_, file);
            file_status.state = FileStatus::ProbeState::kRunning;
        } catch (const std::runtime_error& error) {
            reject(file, error.what());
        }
    }
    // Ids are assigned in file order, whichever probe finishes first.
    if (!scan_complete() || !std::exchange(changed_, false)) return;
    plugins_.clear();
    for (const fs::path& file : files_) {
        if (const auto version = statuses_[file].version) register_plugin(file, *version);
    }
}

}  // namespace softdpu::urom
