// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/options.hpp"

#include <doca_version.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <grp.h>

#include <CLI/CLI.hpp>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/socket_address.hpp"
#include "runtime/base/text.hpp"
#include "services/urom/operations.hpp"

namespace softdpu::urom {
namespace {

std::string_view getenv_or_empty(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::vector<std::string> parse_names(const char* flag, std::string_view list, std::span<const std::string_view> names) {
    std::vector<std::string> wanted = split(lowercase(list), ",");
    if (wanted == std::vector<std::string>{"all"}) return {names.begin(), names.end()};
    if (wanted == std::vector<std::string>{"none"}) return {};
    for (const std::string& name : wanted) {
        if (std::ranges::find(names, name) != names.end()) continue;
        throw CLI::ValidationError(
            flag, fmt::format("there is no {}; use all, none, or some of {}", quote(name), fmt::join(names, ",")));
    }
    return wanted;
}

/// Accepts only decimal, because CLI11 would read 010 as 8 and -1 as a huge number.
CLI::Validator decimal_range(uint64_t min, uint64_t max, uint64_t step = 1) {
    const std::string range = fmt::format("from {} to {}{}", min, max, step > 1 ? fmt::format(" by {}", step) : "");
    return {[=](std::string& text) {
                const auto number = parse_unsigned(text);
                if (!number || *number < min || *number > max || *number % step != 0) {
                    return fmt::format("{} is not a number {}", quote(text), range);
                }
                text = std::to_string(*number);
                return std::string();
            },
            ""};
}

/// Only warns, because UCX may have modules that this list lacks.
void warn_unknown_transports(const std::vector<std::string>& names) {
    constexpr std::string_view kKnown[] = {"all",  "sm",    "shm",  "mm",  "posix", "sysv", "cma",
                                           "knem", "xpmem", "self", "tcp", "ib",    "rc",   "ud",
                                           "dc",   "cuda",  "rocm", "ze",  "gdr",   "ugni", "srd"};
    for (std::string_view name : names) {
        if (name.starts_with('^')) name.remove_prefix(1);
        if (std::ranges::count(kKnown, name.substr(0, name.find_first_of("_:"))) > 0) continue;
        fmt::print(stderr, "--ucx-transports: UCX may have no {}; `ucx_info -d` lists its transports\n", quote(name));
    }
}

std::string parse_listen_address(const std::string& text) try {
    return HostPort::parse(parse_unsigned(text) ? "127.0.0.1:" + text : text).text();
} catch (const Error& error) {
    throw CLI::ValidationError("--metrics", fmt::format("{}; use PORT or HOST:PORT", error.what()));
}

gid_t parse_group(const std::string& name) {
    if (const group* entry = ::getgrnam(name.c_str())) return entry->gr_gid;
    if (const auto number = parse_unsigned(name); number && *number < static_cast<gid_t>(-1))
        return static_cast<gid_t>(*number);
    throw CLI::ValidationError("--group", fmt::format("there is no group {}; use a name or a number", quote(name)));
}

std::string join_or_none(const std::vector<std::string>& names) {
    return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ","));
}

}  // namespace

std::optional<int> UromDaemonOptions::parse(int argc, char** argv) {
    CLI::App app("The UROM service of one node. It starts worker processes, which run plugins for hosts.",
                 "doca_urom_daemon");
    app.footer(
        "SERVICE_ARGS holds flags that are read before these. UROM_PLUGIN_PATH holds folders of plugins, separated by\n"
        "semicolons. SOFTDPU_DIR names the node, and SOFTDPU_UROM_SOCKET the socket of --group.");
    app.set_version_flag("-v,--version", "DOCA " DOCA_VERSION_STRING " (softdpu " SOFTDPU_VERSION ")");
    app.option_defaults()->always_capture_default()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    std::string operation_list = "all";
    std::string collective_list = "all";
    app.add_option("-l,--log-level", log_level, "Of the daemon and plugins: 10 off, 30 error, 50 info, 70 trace")
        ->transform(decimal_range(10, 70, 10));
    app.add_option("--sdk-log-level", sdk_log_level, "Of softdpu's libraries")->transform(decimal_range(10, 70, 10));
    app.add_option("-m,--max-msg-size", max_message,
                   "The bytes of a command or notification, with its header: 64 to 65536")
        ->transform(decimal_range(kMinMessageSize, kMaxMessageSize));
    app.add_option("--queue-depth", queue_depth, "The commands that a host's worker may have in flight")
        ->transform(decimal_range(1, kMaxSlots));
    app.add_option("--max-workers", max_workers, "The worker processes of all hosts")
        ->transform(decimal_range(1, kMaxWorkers));
    app.add_option("--ucx-transports", ucx_transports, "UCX_TLS for the workers, such as tcp or sm,self");
    app.add_option(
        "--operations", operation_list,
        fmt::format("Exposed by softdpu's plugin: all, none, or some of {}", fmt::join(kOperationNames, ",")));
    app.add_option("--collectives", collective_list, fmt::format("Likewise: {}", fmt::join(kCollectiveNames, ",")));
    app.add_option("--representor", representor,
                   "The host functions to pair with: all, or names or PCI addresses with commas between");
    const CLI::Option* metrics_flag =
        app.add_option("--metrics", metrics, "Serve Prometheus's /metrics at this PORT of 127.0.0.1, or at HOST:PORT");
    const CLI::Option* group_flag = app.add_option(
        "--group", group_name, "Serve this group's users, and run each one's workers as that user. Needs root");

    for (CLI::Option* option : app.get_options([](CLI::Option* any) { return any->get_expected_min() > 0; })) {
        option->type_name(option->get_type_name().starts_with("UINT") ? "NUMBER" : "TEXT");
    }

    std::vector<std::string> words = split(getenv_or_empty("SERVICE_ARGS"), " \t\r\n");
    const bool has_service_args = !words.empty();
    words.insert(words.end(), argv + 1, argv + argc);
    std::ranges::reverse(words);
    try {
        app.parse(words);
        operations = parse_names("--operations", operation_list, kOperationNames);
        collectives = parse_names("--collectives", collective_list, kCollectiveNames);
        if (*metrics_flag) metrics = parse_listen_address(metrics);
        if (*group_flag) group = parse_group(group_name);
    } catch (const CLI::ParseError& error) {
        if (app.exit(error) == 0) return 0;
        if (has_service_args) fmt::print(stderr, "SERVICE_ARGS is {}.\n", quote(getenv_or_empty("SERVICE_ARGS")));
        return 2;
    }
    const std::vector<std::string> transports = split(lowercase(ucx_transports), ",");
    warn_unknown_transports(transports);
    ucx_transports = fmt::format("{}", fmt::join(transports, ","));
    representor = lowercase(representor);
    for (const std::string& folder : split(getenv_or_empty("UROM_PLUGIN_PATH"), ";")) {
        plugin_folders.push_back(std::filesystem::absolute(folder));
    }
    plugin_folders.push_back(runtime_folder() / "urom_plugins");
    return std::nullopt;
}

std::vector<std::string> UromDaemonOptions::node_flags() const {
    std::vector<std::string> flags;
    const auto add = [&](const char* flag, const auto& value) {
        flags.insert(flags.end(), {flag, fmt::to_string(value)});
    };
    add("--log-level", log_level);
    add("--sdk-log-level", sdk_log_level);
    add("--max-msg-size", max_message);
    add("--queue-depth", queue_depth);
    add("--max-workers", max_workers);
    if (!ucx_transports.empty()) add("--ucx-transports", ucx_transports);
    add("--operations", join_or_none(operations));
    add("--collectives", join_or_none(collectives));
    add("--representor", representor);
    return flags;
}

std::string UromDaemonOptions::describe() const {
    std::vector<std::string> words = node_flags();
    for (std::string& word : words) {
        if (std::ranges::any_of(word, [](unsigned char letter) { return std::isgraph(letter) == 0; }))
            word = quote(word);
    }
    if (const std::string_view inherited = getenv_or_empty("UCX_TLS"); ucx_transports.empty() && !inherited.empty())
        words.push_back("and UCX_TLS " + quote(inherited));
    return fmt::to_string(fmt::join(words, " "));
}

}  // namespace softdpu::urom
