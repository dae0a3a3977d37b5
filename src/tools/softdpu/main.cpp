// SPDX-License-Identifier: Apache-2.0
#include <doca_version.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "runtime/base/plain_log.hpp"
#include "runtime/base/text.hpp"
#include "tools/selftest/part_names.hpp"
#include "tools/softdpu/commands.hpp"
#include "tools/softdpu/run/mpi_offload.hpp"
#include "tools/softdpu/run/supervisor.hpp"
#include "tools/softdpu/sdk/environment.hpp"

using namespace std::string_view_literals;
using namespace softdpu;
using namespace softdpu::tool;

namespace {

constexpr int kUsageError = 2;
constexpr int kNotInstalled = 127;

bool has_openmp() {
    if (exists(openmp_folder())) return true;
    fmt::print(stderr,
               "softdpu: this installation has no OpenMP offload; install softdpu-openmp, or the full tarball\n");
    return false;
}

/// CLI11 compares each new option with all earlier ones, which takes milliseconds for all the settings of all commands.
/// So a command gets only the settings that the arguments name, unless those ask for help.
void add_setting_flags(CLI::App& command, std::span<char*> arguments, SettingFlags& flags) {
    const auto has_word_with = [&](std::string_view start) {
        return std::ranges::any_of(arguments, [&](std::string_view word) { return word.starts_with(start); });
    };
    if (!has_word_with(command.get_name())) return;
    const bool asks_for_help = has_word_with("-h") || has_word_with("--help");
    for (const Setting* setting : settings::all()) {
        if (!asks_for_help && !has_word_with(setting->flag())) continue;
        std::string help = fmt::format("{}.\n{}", setting->help, setting->variable);
        if (setting->kind != Setting::Kind::kText) help += ": " + setting->allowed();
        if (!setting->fallback.empty()) help += fmt::format(" (default {})", setting->fallback);
        const auto take = [&flags, setting](const std::string& text) { flags[setting] = text; };
        CLI::Option& option = *command.add_option_function<std::string>(setting->flag(), take, help);
        option.type_name("VALUE");
        if (!setting->implied.empty()) option.type_name(fmt::format("[={}]", setting->implied));
        if (setting == &settings::kFault || setting == &settings::kCheckIgnore) option.join();
    }
}

/// The arguments as CLI11 takes them, last first. A flag such as --check gets its implied value, unless one of its own
/// follows; any other word is the program's name.
std::vector<std::string> with_implied_values(std::span<char*> arguments, const CLI::App& run) {
    std::vector<std::string> words(arguments.begin(), arguments.end());
    for (auto word = words.begin(); word != words.end(); ++word) {
        const auto all = settings::all();
        const auto setting = std::ranges::find(all, *word, &Setting::flag);
        const std::string next = word + 1 != words.end() ? lowercase(word[1]) : "";
        if (setting != all.end() && !(*setting)->implied.empty() &&
            std::ranges::count((*setting)->choices, next) == 0) {
            *word += fmt::format("={}", (*setting)->implied);
        } else if (const CLI::Option* option = run.get_option_no_throw(*word); word->starts_with("--")) {
            if (option != nullptr && option->get_expected_min() > 0 && word + 1 != words.end()) ++word;
        } else if (word != words.begin() && words[0] == run.get_name()) {
            break;
        }
    }
    std::ranges::reverse(words);
    return words;
}

int env_command(const SettingFlags& flags) {
    return apply_settings(flags) == DOCA_SUCCESS && print_environment(flags) == DOCA_SUCCESS ? 0 : kUsageError;
}

int run_command(const std::vector<std::string>& command, const SettingFlags& flags, Repetition repetition) {
    if (apply_settings(flags) != DOCA_SUCCESS) return kUsageError;
    const bool counts_findings = findings_fail_run(flags.contains(&settings::kCheck));
    if (repetition.count > 0) return repeat_program(command, repetition, counts_findings);
    return counts_findings ? exit_like_program(supervise(command, {.counts_findings = true})) : run_program(command);
}

int run(int argc, char** argv) {
    if (argc > 2 && argv[1] == std::string_view(kSupervisedFlag)) return run_program({argv + 2, argv + argc});

    if (argc > 3 && argv[1] == std::string_view(kMpiRankFlag)) return run_mpi_rank(argv[2], {argv + 3, argv + argc});

    // A compiler's arguments are clang's, so they are not parsed here.
    const std::string own_name = argc > 0 ? std::filesystem::path(argv[0]).filename() : "";
    for (const auto& [name, language] :
         {std::pair<std::string, Language>{"cc", Language::kC}, {"c++", Language::kCxx}}) {
        const bool is_invoked_as = own_name == "softdpu-" + name;
        if (!is_invoked_as && (argc < 2 || argv[1] != name)) continue;
        return has_openmp() ? run_compiler(language, {argv + (is_invoked_as ? 1 : 2), argv + argc}) : kNotInstalled;
    }

    // These two have nothing to parse, and making the parser would take a fifth of their time.
    if (argc == 2 && argv[1] == "env"sv) return env_command({});
    if (argc > 3 && argv[1] == "run"sv && argv[2] == "--"sv) return run_command({argv + 3, argv + argc}, {}, {});

    // What follows "--" is the program's, word for word.
    char** const end = argv + argc;
    char** const divider = std::find_if(argv, end, [](std::string_view word) { return word == "--"; });
    const std::span own_arguments(std::min(argv + 1, divider), divider);

    CLI::App app("softdpu: a BlueField in software. It runs programs written for the DOCA SDK.", "softdpu");
    app.set_version_flag("--version", "softdpu " SOFTDPU_VERSION " (DOCA " DOCA_VERSION_STRING ")");
    app.require_subcommand(0, 1);
    SettingFlags flags;

    CLI::App& env = *app.add_subcommand("env", "Print the search paths; use as: eval \"$(softdpu env)\"");
    add_setting_flags(env, own_arguments, flags);

    CLI::App& run = *app.add_subcommand("run", "Run a program on softdpu: softdpu run [options] -- PROGRAM...");
    add_setting_flags(run, own_arguments, flags);
    std::vector<std::string> command;
    run.add_option("program", command, "The program and its arguments, after --");
    run.positionals_at_end();
    Repetition repetition;
    CLI::Option* repeat = run.add_option("--repeat", repetition.count,
                                         "Try so many seeds, from --seed or 1, and stop at the first that fails")
                              ->check(CLI::Range(1, 1'000'000'000));
    run.add_option("--timeout", repetition.timeout_seconds, "With --repeat: the seconds after which a run has failed")
        ->check(CLI::Range(1, 1'000'000))
        ->needs(repeat);
    const CLI::Option& list_faults = *run.add_flag("--list-faults")->description("List the points of --fault");
    const CLI::Option& list_rules =
        *run.add_flag("--list-rules")->description("List the rules of --check, as a Markdown table");

    CLI::App& selftest = *app.add_subcommand("selftest", "Check each installed part against known answers");
    add_setting_flags(selftest, own_arguments, flags);
    std::string part;
    selftest.add_option("part", part, fmt::format("Only this part: {}", fmt::join(kSelftestPartNames, ", ")));

    CLI::App& compat =
        *app.add_subcommand("compat", "List the DOCA functions that a binary imports, and those we lack");
    bool as_json = false;
    compat.add_option("binary", command, "A program or shared library, which is only read")->expected(1);
    compat.add_flag("--json", as_json, "Print JSON");

    CLI::App& status = *app.add_subcommand("status", "Show the node's processes, services and connections");
    add_setting_flags(status, own_arguments, flags);
    status.add_flag("--json", as_json, "Print JSON");

    CLI::App& node = *app.add_subcommand("node", "Let a host on another machine reach this node's services");
    add_setting_flags(node, own_arguments, flags);
    std::string address;
    node.add_option("--listen", address, "Where to listen")->type_name("ADDR:PORT")->required();

    CLI::App& flow = *app.add_subcommand("flow", "Look into a running Flow program")->require_subcommand(1);
    CLI::App& graph = *flow.add_subcommand("graph", "Draw its pipes, with the packets that went each way");
    CLI::App& trace = *flow.add_subcommand("trace", "Print each packet's way through its pipes");
    int pid = 0;
    for (CLI::App* inspection : {&graph, &trace}) {
        add_setting_flags(*inspection, own_arguments, flags);
        inspection->add_option("--pid", pid, "Which program, if the node has several")->check(CLI::Range(1, INT32_MAX));
    }
    std::string format = "dot";
    graph.add_option("--format", format, "Graphviz's by default")
        ->transform(CLI::IsMember({"dot", "mermaid", "json"}, CLI::ignore_case));
    int count = 0;
    trace.add_option("--count", count, "End after this many packets")->check(CLI::Range(1, INT32_MAX));

    app.add_subcommand("cc", "Compile C with OpenMP offloading: softdpu cc [--dpu-arch x86_64|aarch64] CLANG_ARGS...");
    app.add_subcommand("c++", "The same for C++");
    CLI::App& omp_service = *app.add_subcommand("omp-service", "Run the target regions of hosts that connect");
    add_setting_flags(omp_service, own_arguments, flags);

    CLI::App& sdk_link =
        *app.add_subcommand("sdk-link", "Make NVIDIA's prefix lead here, for build files that hard-code it");
    std::string sdk_folder = kSdkFolder;
    bool unlinks = false;
    sdk_link.add_option("folder", sdk_folder, "Where the SDK would be")->capture_default_str();
    sdk_link.add_flag("--remove", unlinks, "Take the links away again");

    try {
        app.parse(with_implied_values(own_arguments, run));
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : kUsageError;
    }
    if (divider != end) command.insert(command.end(), divider + 1, end);
    if (list_faults) return print_fault_points(), 0;
    if (list_rules) return print_rules(), 0;
    if (compat.parsed()) {
        if (command.size() == 1) return run_compat(command[0], as_json);
        fmt::print(stderr, "softdpu: compat takes one binary, and got {}\n", command.size());
        return kUsageError;
    }
    if (app.get_subcommands().empty() || run.parsed() == command.empty()) {
        fmt::print(stderr, "{}", run.parsed() ? "softdpu: name a program after --\n" : app.help());
        return kUsageError;
    }

    if (sdk_link.parsed()) return link_as_sdk(sdk_folder, unlinks);
    if (env.parsed()) return env_command(flags);
    if (run.parsed()) return run_command(command, flags, repetition);
    if (apply_settings(flags) != DOCA_SUCCESS) return kUsageError;
    if (status.parsed()) return print_status(as_json);
    if (graph.parsed()) return print_flow_graph(pid, format);
    if (trace.parsed()) return print_flow_trace(pid, count);
    if (node.parsed()) return run_node(address);
    if (omp_service.parsed())
        return has_openmp() ? exec_program({openmp_folder() / "softdpu-omp-service"}) : kNotInstalled;
    return exec_program({installation_prefix() / "lib/softdpu/softdpu-selftest", part});
}

}  // namespace

int main(int argc, char** argv) try {
    use_plain_log("softdpu");
    settings::warn_unknown_variables();
    settings::silence_unknown_variables_in_children();
    return run(argc, argv);
} catch (const std::exception& error) {
    fmt::print(stderr, "softdpu: {}\n", error.what());
    return 1;
}
