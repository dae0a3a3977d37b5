// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/options.hpp"

#include <doca_version.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "services/urom/operations.hpp"

namespace softdpu::urom {
namespace {

/// The items of a list that a user typed, without blanks.
std::vector<std::string> items_of(std::string_view list, std::string_view separators) {
    if (list.starts_with("\xEF\xBB\xBF")) list.remove_prefix(3);
    std::vector<std::string> items;
    while (!list.empty()) {
        const std::string_view item = list.substr(0, list.find_first_of(separators));
        list.remove_prefix(std::min(item.size() + 1, list.size()));
        if (!trimmed(item).empty()) items.emplace_back(trimmed(item));
    }
    return items;
}

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::vector<std::string> choose(const char* flag, std::string_view list, std::span<const std::string_view> names) {
    std::vector<std::string> wanted = items_of(lowercase(list), ",");
    if (wanted == std::vector<std::string>{"all"}) return {names.begin(), names.end()};
    if (wanted == std::vector<std::string>{"none"}) return {};
    for (const std::string& name : wanted) {
        if (std::ranges::find(names, name) != names.end()) continue;
        throw CLI::ValidationError(
            flag, fmt::format("there is no {}; use all, none, or some of {}", quote(name), fmt::join(names, ",")));
    }
    return wanted;
}

/// In decimal only, where CLI11 would read 010 as 8 and -1 as a huge number.
CLI::Validator between(uint64_t least, uint64_t most, uint64_t step = 1) {
    const std::string range = fmt::format("from {} to {}{}", least, most, step > 1 ? fmt::format(" by {}", step) : "");
    return {[=](std::string& text) {
                const auto number = parse_unsigned(text);
                if (!number || *number < least || *number > most || *number % step != 0) {
                    return fmt::format("{} is not a number {}", quote(text), range);
                }
                text = std::to_string(*number);
                return std::string();
            },
            ""};
}

/// UCX has modules that this does not know of, so a strange name is no error.
void doubt_transports(const std::vector<std::string>& names) {
    constexpr std::string_view kKnown[] = {"all",  "sm",    "shm",  "mm",  "posix", "sysv", "cma",
                                           "knem", "xpmem", "self", "tcp", "ib",    "rc",   "ud",
                                           "dc",   "cuda",  "rocm", "ze",  "gdr",   "ugni", "srd"};
    for (std::string_view name : names) {
        if (name.starts_with('^')) name.remove_prefix(1);
        if (std::ranges::count(kKnown, name.substr(0, name.find_first_of("_:"))) > 0) continue;
        fmt::print(stderr, "--ucx-transports: UCX may have no {}; `ucx_info -d` lists its transports\n", quote(name));
    }
}

std::string listed(const std::vector<std::string>& names) {
    return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ","));
}

}  // namespace

std::optional<int> Options::parse(int argc, char** argv) {
    CLI::App app("The UROM service of one node. It starts worker processes, which run plugins for hosts.",
                 "doca_urom_daemon");
    app.footer(
        "SERVICE_ARGS holds flags that are read before these. UROM_PLUGIN_PATH holds folders of plugins, separated by\n"
        "semicolons. SOFTDPU_DIR names the node.");
    app.set_version_flag("-v,--version", "DOCA " DOCA_VERSION_STRING " (softdpu " SOFTDPU_VERSION ")");
    app.option_defaults()->always_capture_default()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    std::string operation_list = "all";
    std::string collective_list = "all";
    app.add_option("-l,--log-level", log_level, "Of the daemon and plugins: 10 off, 30 error, 50 info, 70 trace")
        ->transform(between(10, 70, 10));
    app.add_option("--sdk-log-level", sdk_log_level, "Of softdpu's libraries")->transform(between(10, 70, 10));
    app.add_option("-m,--max-msg-size", max_message,
                   "The bytes of a command or notification, with its header: 64 to 65536")
        ->transform(between(kSmallestMessage, kLargestMessage));
    app.add_option("--queue-depth", queue_depth, "The commands that a host's worker may have in flight")
        ->transform(between(1, kMaxSlots));
    app.add_option("--max-workers", max_workers, "The worker processes of all hosts")
        ->transform(between(1, kMostWorkers));
    app.add_option("--ucx-transports", ucx_transports, "UCX_TLS for the workers, such as tcp or sm,self");
    app.add_option(
        "--operations", operation_list,
        fmt::format("Exposed by softdpu's plugin: all, none, or some of {}", fmt::join(kOperationNames, ",")));
    app.add_option("--collectives", collective_list, fmt::format("Likewise: {}", fmt::join(kCollectiveNames, ",")));
    app.add_option("--representor", representor, "The host function to pair with, by name or PCI address");

    for (CLI::Option* option : app.get_options([](CLI::Option* any) { return any->get_expected_min() > 0; })) {
        option->type_name(option->get_type_name().starts_with("UINT") ? "NUMBER" : "TEXT");
    }

    std::vector<std::string> words = items_of(variable("SERVICE_ARGS"), " \t\r\n");
    const bool has_service_args = !words.empty();
    words.insert(words.end(), argv + 1, argv + argc);
    std::ranges::reverse(words);
    try {
        app.parse(words);
        operations = choose("--operations", operation_list, kOperationNames);
        collectives = choose("--collectives", collective_list, kCollectiveNames);
    } catch (const CLI::ParseError& error) {
        if (app.exit(error) == 0) return 0;
        if (has_service_args) fmt::print(stderr, "SERVICE_ARGS is {}.\n", quote(variable("SERVICE_ARGS")));
        return 2;
    }
    const std::vector<std::string> transports = items_of(lowercase(ucx_transports), ",");
    doubt_transports(transports);
    ucx_transports = fmt::format("{}", fmt::join(transports, ","));
    representor = lowercase(representor);
    for (const std::string& folder : items_of(variable("UROM_PLUGIN_PATH"), ";")) {
        plugin_folders.push_back(std::filesystem::absolute(folder));
    }
    plugin_folders.push_back(runtime_folder() / "urom_plugins");
    return std::nullopt;
}

std::string Options::describe() const {
    return fmt::format(
        "--log-level {} --sdk-log-level {} --max-msg-size {} --queue-depth {} --max-workers {} --ucx-transports {} "
        "--operations {} --collectives {} --representor {}",
        log_level, sdk_log_level, max_message, queue_depth, max_workers,
        quote(ucx_transports.empty() ? variable("UCX_TLS") : ucx_transports), listed(operations), listed(collectives),
        quote(representor));
}

}  // namespace softdpu::urom
