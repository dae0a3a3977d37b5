// SPDX-License-Identifier: Apache-2.0
#include "libs/argp/parser.hpp"

#include <dlfcn.h>
#include <softdpu/dpdk.h>

#include <cstdio>
#include <cstdlib>

#include "runtime/base/log_backend.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::argp {
namespace {

void call_logger(doca_argp_logger_cb_t logger, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    std::ignore = logger(DOCA_LOG_LEVEL_ERROR, format, arguments);
    va_end(arguments);
}

void require(Status status, std::string_view what) {
    if (status != DOCA_SUCCESS) throw Error(status, "the program refused {}: {}", what, status_description(status));
}

bool names_device(const FlagValue& argument) {
    return argument.param->type == DOCA_ARGP_TYPE_DEVICE || argument.param->type == DOCA_ARGP_TYPE_DEVICE_REP;
}

std::string usage_row(std::string_view left, std::string_view right) {
    return fmt::format("  {:<32}  {}\n", left, right);
}

std::string usage_row(const Param& param) {
    std::string left = param.short_name.empty() ? "" : "-" + param.short_name;
    if (!param.long_name.empty()) left += (left.empty() ? "--" : ", --") + param.long_name;
    if (!param.arguments.empty()) left += " " + param.arguments;
    return usage_row(left, param.mandatory ? param.description + " (mandatory)" : param.description);
}

std::string usage_text(std::string_view program_name, bool has_dpdk_part, const ParsedArgs& parsed) {
    const Subcommand& command = *parsed.commands.back();
    std::string text = fmt::format("Usage: {}{}", program_name, has_dpdk_part ? " [DPDK Flags] --" : "");
    for (size_t i = 1; i < parsed.commands.size(); ++i) text += " " + parsed.commands[i]->name;
    text += command.commands.empty() ? "" : " [Command]";
    text += " [DOCA Flags] [Program Flags]\n";
    if (!command.description.empty()) text += "\n" + command.description + "\n";

    std::string commands;
    for (const auto& inner : command.commands)
        commands += inner->hidden ? "" : usage_row(inner->name, inner->description);
    if (!commands.empty()) text += "\nCommands:\n" + commands;

    text += "\nDOCA Flags:\n";
    for (const Param& param : general_flags()) text += usage_row(param);

    std::string flags;
    for (const Param* param : parsed.program_flags()) flags += param->hidden ? "" : usage_row(*param);
    return flags.empty() ? text : text + "\nProgram Flags:\n" + flags;
}

}  // namespace

ArgParser::ArgParser(const char* name, void* config) : name_(name != nullptr ? name : ""), config_(config) {
    parsed_.commands = {&root};
}

void ArgParser::print_usage() const {
    const std::string_view name = name_.empty() ? program_invocation_short_name : std::string_view(name_);
    std::fputs(usage_text(name, on_dpdk_arguments != nullptr, parsed_).c_str(), stdout);
    std::fflush(stdout);
}

Status ArgParser::start(std::span<char* const> argv) {
    if (name_.empty()) name_ = std::string_view(argv[0]).substr(std::string_view(argv[0]).rfind('/') + 1);
    parsed_ = {};
    parsed_.commands = {&root};
    try {
        // NVIDIA's orchestrator turns an empty command line into one empty argument.
        const bool padded = serves_grpc && argv.size() > 1 && *argv[1] == '\0';
        read_command_line(argv.subspan(padded ? 2 : 1), on_dpdk_arguments != nullptr, parsed_);
        handle_help_and_version();
        if (const FlagValue* json = parsed_.find(general_flag(GeneralFlag::kJson))) {
            read_json_arguments(std::string(json->text), unknown_keys, parsed_);
        }
        parsed_.check_complete();
        apply_log_levels();
        for (const FlagValue& argument : parsed_.arguments) {
            if (names_device(argument)) select_functions(argument);
        }
        run_callbacks(argv[0]);
    } catch (const Error& error) {
        report(error);
        return error.status();
    }
    return DOCA_SUCCESS;
}

void ArgParser::report(const Error& error) const {
    set_last_error(error.status(), fmt::format("{} ({})", error.what(), status_name(error.status())));
    if (logger != nullptr) {
        call_logger(logger, "%s", error.what());
    } else {
        std::fprintf(stderr, "%s: %s (see --help)\n", name_.c_str(), error.what());
    }
}

void ArgParser::handle_help_and_version() const {
    if (parsed_.find(general_flag(GeneralFlag::kHelp)) != nullptr) {
        print_usage();
        std::exit(EXIT_SUCCESS);
    }
    if (parsed_.find(general_flag(GeneralFlag::kVersion)) == nullptr) return;
    if (bool given = true; on_version != nullptr) {
        require(on_version(&given, config_), "--version");
    } else {
        std::printf("DOCA %s (softdpu %s)\n", DOCA_VERSION_STRING, SOFTDPU_VERSION);
    }
    std::exit(EXIT_SUCCESS);
}

void ArgParser::apply_log_levels() {
    if (const FlagValue* argument = parsed_.find(general_flag(GeneralFlag::kLogLevel))) {
        log_level = argument->as_log_level();
        application_log().set_global_limit(&LevelRange::lower, static_cast<uint32_t>(log_level));
    }
    if (const FlagValue* argument = parsed_.find(general_flag(GeneralFlag::kSdkLogLevel))) {
        sdk_log_level = argument->as_log_level();
        sdk_log().set_global_limit(&LevelRange::lower, static_cast<uint32_t>(sdk_log_level));
    }
}

void ArgParser::run_callbacks(char* program_path) {
    if (on_dpdk_arguments != nullptr) {
        std::vector<char*>& words = kept_lists_.emplace_back(1, program_path);
        for (const std::string& word : parsed_.dpdk_arguments) words.push_back(keep(word));
        words.push_back(nullptr);
        int argc = static_cast<int>(words.size() - 1);
        char** argv = words.data();
        // Only a program that links the bridge gets its ports from softdpu.
        if (void* adapt = dlsym(RTLD_DEFAULT, "softdpu_dpdk_adapt_eal_args")) {
            require(reinterpret_cast<decltype(&softdpu_dpdk_adapt_eal_args)>(adapt)(&argc, &argv), "the DPDK flags");
        }
        require(on_dpdk_arguments(argc, argv), "the DPDK flags");
    }
    for (const Subcommand* command : parsed_.commands) {
        if (command->callback != nullptr) require(command->callback(config_), "the command " + quote(command->name));
    }
    for (const FlagValue& argument : parsed_.arguments) {
        if (!argument.param->registered) continue;
        require(run_callback(argument), argument.param->flag() + " " + quote(argument.text));
    }
    for (const doca_argp_validation_cb_t validate : validations) require(validate(config_), "these arguments");
}

Status ArgParser::run_callback(const FlagValue& argument) {
    const auto pass = [&](auto value) { return argument.param->callback(&value, config_); };
    switch (argument.param->type) {
        // Programs read these two through pointers of several widths. On a little-endian CPU, 64 bits serve them all.
        case DOCA_ARGP_TYPE_INT:
            return pass(int64_t{argument.as_int()});
        case DOCA_ARGP_TYPE_BOOLEAN:
            return pass(uint64_t{argument.as_bool()});
        case DOCA_ARGP_TYPE_DOUBLE:
            return pass(argument.as_double());
        case DOCA_ARGP_TYPE_STRING:
            return argument.param->callback(keep(argument.text), config_);
        default:
            return run_callback(*argument.param, select_functions(argument));
    }
}

Status ArgParser::open(Device& device, doca_dev*& opened) const {
    if (on_device_open != nullptr) return on_device_open(&device, device_open_context, &opened);
    device.open();
    opened = &device;
    return DOCA_SUCCESS;
}

Status ArgParser::run_callback(const Param& param, const DeviceSelection& functions) {
    doca_dev*& opened = opened_[functions.device];
    if (opened == nullptr || functions.representors.empty()) SOFTDPU_TRY(open(*functions.device, opened));
    doca_argp_device_ctx device{opened, functions.devargs.empty() ? nullptr : keep(functions.devargs)};
    if (functions.representors.empty()) return param.callback(&device, config_);
    for (Representor* representor : functions.representors) {
        representor->open();
        doca_argp_device_rep_ctx value{device, representor};
        SOFTDPU_TRY(param.callback(&value, config_));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::argp
