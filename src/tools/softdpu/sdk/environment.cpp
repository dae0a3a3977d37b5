// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/sdk/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/device/node.hpp"
#include "runtime/diag/options.hpp"
#include "tools/exec/program_kind.h"
#include "tools/softdpu/run/mpi_offload.hpp"
#include "tools/softdpu/run/preload.hpp"

namespace softdpu::tool {
namespace {

using Variables = std::vector<std::pair<std::string, std::string>>;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// Returns the list in the variable `name`, with `first` in front and without `unwanted`.
std::string prepended(const char* name, const std::vector<std::string>& first, const std::string& unwanted = "") {
    std::string list;
    for (const std::string& entry : first) list += (list.empty() ? "" : ":") + entry;
    const std::string old = variable(name);
    for (size_t begin = 0, end = 0; begin < old.size(); begin = end + 1) {
        end = std::min(old.find(':', begin), old.size());
        const std::string entry = old.substr(begin, end - begin);
        if (entry != unwanted && std::ranges::find(first, entry) == first.end()) list += ":" + entry;
    }
    return list;
}

/// Returns the list in the variable `name`, followed by the entries of `last` that it lacks.
std::string appended(const char* name, const std::vector<std::string>& last) {
    std::string list = variable(name);
    for (const std::string& entry : last) {
        if ((":" + list + ":").find(":" + entry + ":") == std::string::npos) list += (list.empty() ? "" : ":") + entry;
    }
    return list;
}

Status search_paths(Variables& variables) {
    const std::string prefix = installation_prefix();
    if (prefix.find_first_of(":;") != std::string::npos) {
        return fail(DOCA_ERROR_INVALID_VALUE, "softdpu is in {}; a search path cannot name a folder with ':' or ';'",
                    quote(prefix));
    }
    std::string side;
    SOFTDPU_TRY(settings::kSide.read(side));
    const std::string modules = prefix + "/lib/pkgconfig";
    const std::string dpu_modules = modules + "/dpu";
    variables = {
        {"PATH", prepended("PATH", {prefix + "/bin"})},
        {"LD_LIBRARY_PATH", prepended("LD_LIBRARY_PATH", {prefix + "/lib"})},
        {"PKG_CONFIG_PATH", side == "dpu" ? prepended("PKG_CONFIG_PATH", {dpu_modules, modules})
                                          : prepended("PKG_CONFIG_PATH", {modules}, dpu_modules)},
    };
    // Last, so that modules which the user has generated from the same .proto files stay in front.
    if (const std::string python = prefix + "/lib/softdpu/python"; ::access(python.c_str(), F_OK) == 0)
        variables.emplace_back("PYTHONPATH", appended("PYTHONPATH", {python}));
    return DOCA_SUCCESS;
}

void preload_mpi_offload() {
    const std::vector<std::string> offload = prepare_mpi_offload();
    if (!offload.empty()) ::setenv("LD_PRELOAD", appended("LD_PRELOAD", offload).c_str(), 1);
}

std::string shell_quoted(std::string_view text) {
    std::string quoted = "'";
    for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

}  // namespace

std::filesystem::path installation_prefix() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

std::filesystem::path openmp_folder() { return installation_prefix() / "lib/softdpu/openmp"; }

Status apply_settings(const SettingFlags& flags) {
    for (const auto& [setting, text] : flags) {
        std::string value;
        SOFTDPU_TRY(setting->parse(text, value));
        // Paths are made absolute, since the program may change its working directory.
        const bool is_file = setting->kind == Setting::Kind::kChoiceOrFile &&
                             std::ranges::find(setting->choices, value) == setting->choices.end();
        if (is_file || (setting->kind == Setting::Kind::kPath && !value.empty())) {
            value = std::filesystem::absolute(value);
        }
        ::setenv(setting->variable, value.c_str(), 1);
    }
    SOFTDPU_TRY(diag::start());
    Node* node = nullptr;
    return Node::current(node);
}

Status print_environment(const SettingFlags& flags) {
    Variables variables;
    SOFTDPU_TRY(search_paths(variables));
    for (const auto& [setting, text] : flags) variables.emplace_back(setting->variable, variable(setting->variable));
    for (const auto& [name, value] : variables) fmt::print("export {}={}\n", name, shell_quoted(value));
    return DOCA_SUCCESS;
}

int exec_program(const std::vector<std::string>& command) {
    ::execvp(command[0].c_str(), as_argv(command).data());
    const int error = errno;
    fmt::print(stderr, "softdpu: cannot run {}: {}\n", quote(command[0]), errno_text(error));
    return error == ENOENT ? 127 : 126;
}

int run_mpi_rank(const char* minimum, const std::vector<std::string>& command) {
    ::setenv(settings::kOffloadMpi.variable, "on", 0);
    ::setenv(settings::kOffloadMinimum.variable, minimum, 0);
    preload_mpi_offload();
    return exec_program(command);
}

int run_program(const std::vector<std::string>& command) {
    Variables variables;
    if (search_paths(variables) != DOCA_SUCCESS || diag::begin_run() != DOCA_SUCCESS) return 2;
    for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
    const std::filesystem::path program = find_program(command[0]);  // On the new PATH, as exec will.
    preload_mpi_offload();
    const softdpu_program_kind kind = softdpu_program_kind_of(program.c_str(), environ);
    const bool is_plain = variable("LD_PRELOAD").empty() && kind == SOFTDPU_PROGRAM_PLAIN;
    const DocaLinkage linkage = is_plain ? DocaLinkage() : linkage_of_program(program);
    ::setenv("LD_PRELOAD", appended("LD_PRELOAD", libraries_to_preload(linkage, is_plain)).c_str(), 1);
    if (const auto extra = extra_to_preload(kind); !extra.empty())
        ::setenv("LD_PRELOAD", appended("LD_PRELOAD", extra).c_str(), 1);
    // AddressSanitizer objects to any library in front of its own, though ours replace nothing that it intercepts.
    ::setenv("ASAN_OPTIONS", prepended("ASAN_OPTIONS", {"verify_asan_link_order=0"}).c_str(), 1);
    if (linkage.needs_libomptarget)
        ::setenv("LD_LIBRARY_PATH", prepended("LD_LIBRARY_PATH", {openmp_folder()}).c_str(), 1);
    return exec_program(command);
}

}  // namespace softdpu::tool
