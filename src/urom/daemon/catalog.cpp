// SPDX-License-Identifier: Apache-2.0
#include "urom/daemon/catalog.hpp"

#include <poll.h>

#include <algorithm>
#include <list>

#include "base/text.hpp"
#include "link/socket.hpp"
#include "urom/daemon/child.hpp"
#include "urom/daemon/log.hpp"

namespace softdpu::urom {
namespace {

namespace fs = std::filesystem;

constexpr size_t kProbesAtOnce = 16;

/// The plugin's version. Throws std::runtime_error with the reason why there is none.
uint64_t await_version(Child& child, link::Deadline deadline) {
    if (!link::await(child.report_fd(), POLLIN, deadline)) {
        throw std::runtime_error(fmt::format("it did not load in {} s", Catalog::kProbeTimeout.count()));
    }
    const auto report = child.report();
    if (!report) throw std::runtime_error("it ended the process that loaded it");
    Reader reader(*report);
    if (reader.kind() == Kind::kReady) return reader.number();
    reader.status();
    throw std::runtime_error(quote(reader.text()));
}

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
        if (error) warn_once(fmt::format("cannot read the plugin folder {}: {}", quote(folder), error.message()));
        std::sort(files.begin() + first, files.end());
    }
    return files;
}

void Catalog::probe(const std::vector<fs::path>& files) {
    std::list<Child> children;
    for (const fs::path& file : files) children.emplace_back(options_, std::vector<std::string>{"probe", file});
    const link::Deadline deadline = link::in(kProbeTimeout);
    auto child = children.begin();
    for (const fs::path& file : files) {
        try {
            verdicts_[file].version = await_version(*child++, deadline);
        } catch (const std::runtime_error& error) {
            note(DOCA_LOG_LEVEL_WARNING, "skipped {}, which is no plugin: {}", quote(file.string()), error.what());
        }
    }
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
    const std::vector<fs::path> files = list_files();
    std::vector<fs::path> changed;
    for (const fs::path& file : files) {
        std::error_code ignored;
        const Verdict fresh{{fs::last_write_time(file, ignored), fs::file_size(file, ignored)}, std::nullopt};
        const auto [known, is_new] = verdicts_.try_emplace(file, fresh);
        if (!is_new && known->second.stamp == fresh.stamp) continue;
        known->second = fresh;
        changed.push_back(file);
        if (changed.size() == kProbesAtOnce) probe(std::exchange(changed, {}));
    }
    probe(changed);
    plugins_.clear();
    for (const fs::path& file : files) {
        if (const auto version = verdicts_[file].version) admit(file, *version);
    }
}

}  // namespace softdpu::urom
