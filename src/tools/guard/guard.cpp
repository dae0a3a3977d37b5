// SPDX-License-Identifier: Apache-2.0
// libsoftdpu_guard.so, which `softdpu run` preloads. It ends a process in which another SDK's library would get our
// handles, or our functions would get an older release's arguments. It checks before main and after each dlopen.
#include <dlfcn.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "tools/guard/changed_calls.hpp"
#include "tools/guard/loaded_objects.hpp"

namespace softdpu::tool {
namespace {

/// The shell's status for a program that cannot run.
constexpr int kRefused = 126;

/// NVIDIA's libraries have versioned sonames, which a project's own libdoca_helpers.so seldom has. These names count as
/// NVIDIA's even without a version.
constexpr std::string_view kSdkLibraries[] = {
    "apsh",     "common", "devemu", "dpa",  "dpi", "eth",       "flow_ct",
    "gpunetio", "pcc",    "regex",  "rmax", "sta", "telemetry", "telemetry_exporter",
    "verbs"};

constinit std::atomic<uint64_t> loads_checked{0};

bool has_sdk_name(const std::string& name) {
    if (!name.starts_with("libdoca_")) return false;
    return ::fnmatch("*.so.[0-9]*", name.c_str(), 0) == 0 ||
           std::ranges::any_of(kSdkLibraries,
                               [&](std::string_view stem) { return name == fmt::format("libdoca_{}.so", stem); });
}

bool needs(const LoadedObject& object, std::string_view start) {
    return std::ranges::any_of(
        object.needed, [&](std::string_view name) { return name.substr(name.rfind('/') + 1).starts_with(start); });
}

bool is_ours(const LoadedObject& object) {
    if (needs(object, "libsoftdpu_runtime.so")) return true;
    std::error_code ignored;
    return std::filesystem::equivalent(std::filesystem::path(object.path).parent_path(), runtime_folder().parent_path(),
                                       ignored);
}

bool is_foreign(const LoadedObject& object) { return has_sdk_name(object.name) && !is_ours(object); }

/// Whether --allow names the object, with or without the ".so" and what follows.
bool is_allowed(const LoadedObject& object) {
    std::string list;
    if (settings::kAllow.read(list) != DOCA_SUCCESS) return false;
    return std::ranges::any_of(split(list, ",\n"), [&](const std::string& item) {
        const std::string name = std::filesystem::path(item).filename();
        return object.name == name || object.name.starts_with(name + ".");
    });
}

[[noreturn]] void refuse(const std::string& cause, std::string_view condition, const LoadedObject& object) {
    write_all(STDERR_FILENO, fmt::format("softdpu: refusing to run {}: {}. If {}, add --allow {}\n",
                                         quote(program_invocation_short_name), cause, condition, quote(object.name)));
    ::_exit(kRefused);
}

[[noreturn]] void refuse_library(const LoadedObject& library, const std::string& use) {
    refuse(fmt::format("{} {}, which is not softdpu's and would misread its handles", use, quote(library.path)),
           "that library gets none", library);
}

bool binds_to_ours(const std::string& function, const std::vector<LoadedObject>& objects) {
    Dl_info found{};
    const void* address = ::dlsym(RTLD_DEFAULT, function.c_str());
    if (address == nullptr || ::dladdr(address, &found) == 0) return false;
    const auto owner = std::ranges::find(objects, std::string(found.dli_fname), &LoadedObject::path);
    return owner == objects.end() || !is_foreign(*owner);
}

/// A library that is linked but never called is harmless, and DOCA 2.5's one pkg-config module links them all.
void check_foreign_library(const LoadedObject& library, const std::vector<LoadedObject>& objects) {
    const auto links_it = [&](const LoadedObject& other) { return needs(other, library.name) && !is_ours(other); };
    if (std::ranges::none_of(objects, links_it)) refuse_library(library, "it loads");
    const std::vector<ElfSymbol> exports = linkage_of(library).exports;
    for (const LoadedObject& user : objects) {
        if (has_sdk_name(user.name)) continue;
        for (const ElfSymbol& function : linkage_of(user).imports) {
            if (std::ranges::binary_search(exports, function.name, {}, &ElfSymbol::name) &&
                !binds_to_ours(function.name, objects))
                refuse_library(library, fmt::format("{} calls {} in", quote(user.name), quote(function.name)));
        }
    }
}

void check_arguments(const LoadedObject& object) {
    const DocaLinkage linkage = linkage_of(object);
    for (const ElfSymbol& function : linkage.imports) {
        if (const auto change = changed_call(linkage, function.name)) {
            refuse(fmt::format("in {}, {}", quote(object.name), describe_change(function.name, *change)),
                   fmt::format("it was built for DOCA {} or later", change->release), object);
        }
    }
}

void check_loaded_objects() {
    if (const uint64_t loads = load_count(); loads_checked.exchange(loads) == loads) return;
    const int saved_errno = errno;
    const std::vector<LoadedObject> objects = loaded_objects();
    for (const LoadedObject& object : objects) {
        if (is_foreign(object)) {
            if (!is_allowed(object)) check_foreign_library(object, objects);
        } else if (needs(object, "libdoca_") && !is_ours(object) && !is_allowed(object)) {
            check_arguments(object);
        }
    }
    errno = saved_errno;
}

constinit bool guard_started = false;

[[gnu::constructor]] void start_guard() {
    check_loaded_objects();
    guard_started = true;
}

}  // namespace
}  // namespace softdpu::tool

/// The start-up code of every shared library calls this, if it exists, before the library's constructors. A wrapper of
/// dlopen would change whose RUNPATH is searched, and LD_AUDIT leaves sanitizers no room for their thread-local
/// storage.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default"), gnu::no_sanitize_address, gnu::no_sanitize_thread]] void
__gmon_start__() noexcept {
    if (softdpu::tool::guard_started) softdpu::tool::check_loaded_objects();
}
// NOLINTEND(bugprone-reserved-identifier)
