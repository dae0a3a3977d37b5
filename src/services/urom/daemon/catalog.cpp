// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/catalog.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {
namespace {

namespace fs = std::filesystem;

constexpr size_t kProbesAtOnce = 16;

}  // namespace

void Catalog::warn_once(const std::string& text) {
    if (warned_.insert(text).second) note(DOCA_LOG_LEVEL_WARNING, "{}", text);
}

std::vector<fs::path> Catalog::list_files() {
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

void Catalog::reject(const std::string& file, std::string_view reason) {
    warn_once(fmt::format("skipped {}, which is no plugin: {}", quote(file), reason));
    verdicts_[file].trial = Verdict::Trial::kOver;
}

bool Catalog::judge(Probe& probe) {
    const bool ended = probe.child.end().has_value();
    if (!ended && RunClock::now() < probe.deadline) return false;
    Verdict& verdict = verdicts_[probe.file];
    const auto report = probe.child.report();
    verdict.slow = !report && !ended;
    changed_ = true;
    try {
        if (verdict.slow) throw std::runtime_error(fmt::format("it did not load in {} s", kProbeTimeout.count()));
        if (!report)
            throw std::runtime_error("it ended the process that loaded it, which " + probe.child.end().value_or(""));
        MessageReader reader(*report);
        if (reader.kind() != Kind::kReady) {
            reader.status();
            throw std::runtime_error(quote(reader.text()));
        }
        verdict.version = reader.number();
        verdict.trial = Verdict::Trial::kOver;
    } catch (const std::runtime_error& error) {
        reject(probe.file, error.what());
    }
    return true;
}

void Catalog::admit(const fs::path& file, uint64_t version) {
    const std::string name = file.stem();
    const auto skip = [&](std::string_view reason) {
        warn_once(fmt::format("skipped {}: {}", quote(file.string()), reason));
    };
    if (name.size() >= DOCA_UROM_PLUGIN_NAME_MAX_LEN) {
        return skip(fmt::format("a plugin's name has at most {} bytes", DOCA_UROM_PLUGIN_NAME_MAX_LEN - 1));
    }
    if (std::ranges::count(plugins_, name, &Entry::name) > 0)
        return skip("an earlier folder has a plugin of that name");
    if (!ids_.contains(name)) {
        if (ids_.size() == 64) return skip("all 64 plugin ids are taken; start the daemon again");
        const uint64_t id = uint64_t{1} << ids_.size();
        ids_[name] = id;
        note(DOCA_LOG_LEVEL_INFO, "plugin {:#x} is {}, version {:#x}", id, quote(file.string()), version);
    }
    plugins_.push_back({ids_[name], version, name, file});
}

void Catalog::scan() {
    files_ = list_files();
    changed_ = true;
    for (const fs::path& file : files_) {
        std::error_code ignored;
        const Verdict fresh{{fs::last_write_time(file, ignored), fs::file_size(file, ignored)}};
        Verdict& known = verdicts_.try_emplace(file, fresh).first->second;
        if (known.trial != Verdict::Trial::kOver) continue;
        if (known.stamp != fresh.stamp) known = fresh;
        if (!known.version) known.trial = Verdict::Trial::kDue;
    }
}

bool Catalog::settled() const {
    return std::ranges::all_of(
        verdicts_, [](const auto& entry) { return entry.second.trial == Verdict::Trial::kOver || entry.second.slow; });
}

void Catalog::step() {
    probes_.remove_if([&](Probe& probe) { return judge(probe); });
    for (auto& [file, verdict] : verdicts_) {
        if (verdict.trial != Verdict::Trial::kDue || probes_.size() == kProbesAtOnce) continue;
        try {
            probes_.emplace_back(options_, file);
            verdict.trial = Verdict::Trial::kRunning;
        } catch (const std::runtime_error& error) {
            reject(file, error.what());
        }
    }
    // Ids are given in the order of the files, and not of their probes' ends.
    if (!settled() || !std::exchange(changed_, false)) return;
    plugins_.clear();
    for (const fs::path& file : files_) {
        if (const auto version = verdicts_[file].version) admit(file, *version);
    }
}

}  // namespace softdpu::urom
