// SPDX-License-Identifier: Apache-2.0
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "runtime/base/text.hpp"
#include "tools/softdpu/commands.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {
namespace {

constexpr const char* kLinkNotice = "README.softdpu";

/// Each pair is a path in the SDK's folder, and the folder of ours that it links to.
constexpr std::pair<const char*, const char*> kSdkLinks[] = {
    {"include", "include"},
    {"tools", "bin"},
    {"lib64", "lib"},
#ifdef __aarch64__
    {"lib/aarch64-linux-gnu", "lib"},
#else
    {"lib/x86_64-linux-gnu", "lib"},
#endif
};

bool has_only_our_links(const std::filesystem::path& folder) {
    if (is_symlink(folder) || !is_directory(folder)) return false;
    if (!exists(folder / kLinkNotice)) return is_empty(folder);
    const auto is_ours = [&](const std::filesystem::directory_entry& entry) {
        const std::string name = entry.path().lexically_relative(folder);
        if (!entry.is_symlink()) return name == kLinkNotice || (name == "lib" && entry.is_directory());
        return std::ranges::any_of(kSdkLinks, [&](const auto& link) { return name == link.first; });
    };
    return std::ranges::all_of(std::filesystem::recursive_directory_iterator(folder), is_ours);
}

}  // namespace

int link_as_sdk(const std::filesystem::path& folder, bool remove) try {
    if (exists(symlink_status(folder))) {
        if (!has_only_our_links(folder)) {
            fmt::print(stderr,
                       "softdpu: {} has files that softdpu did not put there, perhaps a DOCA SDK; it is unchanged\n",
                       quote(folder.native()));
            return 1;
        }
        remove_all(folder);
    }
    if (remove) return 0;
    create_directories(folder / "lib");
    std::ofstream(folder / kLinkNotice) << "These are links to softdpu, not NVIDIA's SDK. Before installing that, run: "
                                           "softdpu sdk-link --remove\n";
    for (const auto& [theirs, ours] : kSdkLinks)
        create_directory_symlink(installation_prefix() / ours, folder / theirs);
    fmt::print(
        "{} now leads to softdpu. Programs built there still need `softdpu run` or `softdpu env` to start.\n"
        "Undo this with --remove before installing NVIDIA's SDK.\n",
        quote(folder.native()));
    return 0;
} catch (const std::filesystem::filesystem_error& error) {
    fmt::print(stderr, "softdpu: cannot change {}: {}{}\n", quote(folder.native()), error.code().message(),
               error.code() == std::errc::permission_denied ? "; try with sudo" : "");
    return 1;
}

}  // namespace softdpu::tool
