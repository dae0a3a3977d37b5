// SPDX-License-Identifier: Apache-2.0
#include <elf.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "tools/guard/changed_calls.hpp"
#include "tools/softdpu/commands.hpp"
#include "tools/softdpu/sdk/elf_file.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {
namespace {

constexpr const char* kImplemented = "implemented";
constexpr const char* kNotSupported = "not_supported";
constexpr const char* kMissing = "missing";
constexpr const char* kChanged = "changed";

/// This installation's DOCA libraries, and the functions that they export.
class InstalledLibraries {
public:
    InstalledLibraries() {
        const std::filesystem::path folder = installation_prefix() / "lib";
        // The folder may be shared with other software; each library of ours has a list here.
        for (const auto& list : std::filesystem::directory_iterator(folder / "softdpu/absent")) {
            const std::string library = list.path().stem();
            const DocaLinkage linkage = read_doca_linkage(folder / library);
            machine_ = linkage.machine;
            libraries_.insert(library);
            for (const ElfSymbol& symbol : linkage.exports) versions_[symbol.name].insert(symbol.version);
            std::ifstream names(list.path());
            for (std::string name; names >> name;) absent_.insert(name);
        }
    }

    uint16_t machine() const { return machine_; }
    const char* state_of(const std::string& library) const {
        return libraries_.contains(library) ? kImplemented : kMissing;
    }
    const char* state_of(const ElfSymbol& symbol) const {
        const auto found = versions_.find(symbol.name);
        if (found == versions_.end()) return kMissing;
        if (!symbol.version.empty() && !found->second.contains(symbol.version)) return kMissing;
        return absent_.contains(symbol.name) ? kNotSupported : kImplemented;
    }

private:
    uint16_t machine_ = 0;
    std::set<std::string> libraries_;
    std::map<std::string, std::set<std::string>> versions_;
    std::set<std::string> absent_;
};

std::string machine_name(uint16_t machine) {
    if (machine == EM_X86_64) return "x86-64";
    return machine == EM_AARCH64 ? "aarch64" : fmt::format("ELF machine {}", machine);
}

bool can_load(const DocaLinkage& needs, const InstalledLibraries& installed) {
    const auto is_missing = [&](const auto& item) { return std::string_view(installed.state_of(item)) == kMissing; };
    return needs.machine == installed.machine() && std::ranges::none_of(needs.libraries, is_missing) &&
           std::ranges::none_of(needs.imports, [&](const ElfSymbol& s) { return !s.weak && is_missing(s); });
}

const char* state_of(const ElfSymbol& symbol, const DocaLinkage& needs, const InstalledLibraries& installed) {
    const char* state = installed.state_of(symbol);
    return std::string_view(state) == kImplemented && changed_call(needs, symbol.name) ? kChanged : state;
}

void print_compat_json(const std::string& binary, const DocaLinkage& needs, const InstalledLibraries& installed) {
    using Json = nlohmann::ordered_json;
    Json report = {{"binary", binary},
                   {"machine", machine_name(needs.machine)},
                   {"native", needs.machine == installed.machine()},
                   {"loads", can_load(needs, installed)},
                   {"libraries", Json::array()},
                   {"functions", Json::array()}};
    for (const std::string& name : needs.libraries) {
        report["libraries"].push_back({{"name", name}, {"state", installed.state_of(name)}});
    }
    for (const ElfSymbol& s : needs.imports) {
        report["functions"].push_back(
            {{"name", s.name}, {"version", s.version}, {"weak", s.weak}, {"state", state_of(s, needs, installed)}});
    }
    fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

/// A name from the file, which is quoted if it could pass for something else.
std::string printable(const std::string& name) {
    return std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; }) ? name : quote(name);
}

void print_compat_text(const std::string& binary, const DocaLinkage& needs, const InstalledLibraries& installed) {
    for (const std::string& name : needs.libraries)
        fmt::print("{:<14} {}\n", installed.state_of(name), printable(name));
    std::string counts;
    for (const std::string_view state : {kImplemented, kNotSupported, kMissing, kChanged}) {
        size_t count = 0;
        for (const ElfSymbol& s : needs.imports) {
            if (state_of(s, needs, installed) != state) continue;
            fmt::print("{:<14} {}{}\n", state, printable(s.version.empty() ? s.name : s.name + "@" + s.version),
                       s.weak ? " (weak)" : "");
            ++count;
        }
        if (count > 0 || state != kChanged) append_item(counts, fmt::format("{} {}", count, state));
    }
    if (needs.imports.empty()) {
        fmt::print("{} imports no DOCA function. If it linked DOCA statically, build it again.\n", quote(binary));
    } else {
        fmt::print("{} imports {} DOCA functions: {}.\n", quote(binary), needs.imports.size(), counts);
    }
    for (const ElfSymbol& s : needs.imports) {
        if (const auto change = changed_call(needs, s.name))
            fmt::print("Warning: {}.\n", describe_change(s.name, *change));
    }
    if (needs.machine != installed.machine()) {
        fmt::print("It is for {}, and this softdpu is for {}.\n", machine_name(needs.machine),
                   machine_name(installed.machine()));
    }
    if (!can_load(needs, installed)) fmt::print("It cannot load.\n");
}

}  // namespace

int run_compat(const std::string& binary, bool as_json) {
    DocaLinkage needs;
    try {
        needs = read_doca_linkage(binary);
    } catch (const Error& error) {
        fmt::print(stderr, "softdpu: cannot read {}: {}\n", quote(binary), error.what());
        return 2;
    }
    const InstalledLibraries installed;
    (as_json ? print_compat_json : print_compat_text)(binary, needs, installed);
    const auto has_changed = [&](const ElfSymbol& s) { return changed_call(needs, s.name).has_value(); };
    return can_load(needs, installed) && std::ranges::none_of(needs.imports, has_changed) ? 0 : 1;
}

}  // namespace softdpu::tool
