// SPDX-License-Identifier: Apache-2.0
#include "libs/argp/parsed_args.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>

#include "runtime/base/text.hpp"

namespace softdpu::argp {
namespace {

Param make_general(const char* short_name, const char* long_name, const char* arguments, const char* description) {
    Param param;
    param.short_name = short_name;
    param.long_name = long_name;
    param.arguments = arguments;
    param.description = description;
    param.type = param.arguments.empty() ? DOCA_ARGP_TYPE_BOOLEAN : DOCA_ARGP_TYPE_STRING;
    param.cli_only = param.arguments != "<level>";
    return param;
}

[[noreturn]] void throw_bad_value(const FlagValue& argument, std::string_view allowed) {
    throw Error(DOCA_ERROR_INVALID_VALUE, "{} is {}; use {}", argument.param->flag(), quote(argument.text), allowed);
}

}  // namespace

std::span<const Param> general_flags() {
    static const std::array kFlags{
        make_general("h", "help", "", "Show this text"),
        make_general("v", "version", "", "Show the version"),
        make_general("l", "log-level", "<level>",
                     "The program's log level: 10 disable, 20 critical, 30 error, 40 warning, 50 info, 60 debug, "
                     "70 trace"),
        make_general("", "sdk-log-level", "<level>", "The same for the DOCA libraries"),
        make_general("j", "json", "<path>", "Read flags from a JSON file"),
    };
    return kFlags;
}

int FlagValue::as_int() const {
    const std::string word = lowercase(trimmed(text));
    std::string_view digits = word;
    const bool negative = digits.starts_with('-');
    if (negative || digits.starts_with('+')) digits.remove_prefix(1);
    const auto size = digits.starts_with("0x") ? parse_unsigned(digits.substr(2), 16) : parse_unsigned(digits);
    if (!size || *size > uint64_t{INT_MAX} + (negative ? 1 : 0)) {
        throw_bad_value(*this, fmt::format("a whole number from {} to {}", INT_MIN, INT_MAX));
    }
    return static_cast<int>(negative ? -static_cast<int64_t>(*size) : static_cast<int64_t>(*size));
}

double FlagValue::as_double() const {
    std::string_view word = trimmed(text);
    if (word.starts_with('+')) word.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc{} || end != word.data() + word.size() || !std::isfinite(value)) {
        throw_bad_value(*this, "a finite number");
    }
    return value;
}

bool FlagValue::as_bool() const {
    const std::string word = lowercase(trimmed(text));
    if (word == "true" || word == "1") return true;
    if (word != "false" && word != "0") throw_bad_value(*this, "true or false");
    return false;
}

int FlagValue::as_log_level() const {
    constexpr std::string_view kNames[] = {"disable", "critical", "error", "warning", "info", "debug", "trace"};
    const std::string word = lowercase(trimmed(text));
    std::string allowed;
    int level = DOCA_LOG_LEVEL_DISABLE;
    for (const std::string_view name : kNames) {
        if (word == name || word == std::to_string(level)) return level;
        append_item(allowed, fmt::format("{} or {}", level, name));
        level += 10;
    }
    throw_bad_value(*this, allowed);
}

std::vector<const Param*> ParsedArgs::program_flags() const {
    std::vector<const Param*> flags;
    for (size_t i = commands.size(); i-- > 0;) {
        for (const auto& param : commands[i]->params) {
            if (param->inherited || i + 1 == commands.size()) flags.push_back(param.get());
        }
    }
    return flags;
}

const FlagValue* ParsedArgs::find(const Param& param) const {
    const auto found = std::ranges::find(arguments, &param, &FlagValue::param);
    return found != arguments.end() ? &*found : nullptr;
}

void ParsedArgs::add(const Param& param, std::string text) {
    if (!param.repeatable && find(param) != nullptr) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "{} is given more than once", param.flag());
    }
    const FlagValue& argument = arguments.emplace_back(FlagValue{&param, std::move(text)});
    if (argument.text.find('\0') != std::string::npos) throw_bad_value(argument, "a text without null bytes");
    if (param.type == DOCA_ARGP_TYPE_INT) argument.as_int();
    if (param.type == DOCA_ARGP_TYPE_DOUBLE) argument.as_double();
    if (param.type == DOCA_ARGP_TYPE_BOOLEAN) argument.as_bool();
    if (&param == &general_flag(GeneralFlag::kLogLevel) || &param == &general_flag(GeneralFlag::kSdkLogLevel)) {
        argument.as_log_level();
    }
}

void ParsedArgs::check_complete() const {
    for (const FlagValue& argument : arguments) {
        if (!argument.param->singular) continue;
        for (const FlagValue& other : arguments) {
            if (other.param == argument.param || !other.param->registered) continue;
            throw Error(DOCA_ERROR_INVALID_VALUE, "{} cannot be combined with {}", argument.param->flag(),
                        other.param->flag());
        }
        return;
    }

    const Subcommand& command = *commands.back();
    const bool runs_without_subcommand =
        command.callback != nullptr ||
        std::ranges::any_of(command.params, [](const auto& param) { return !param->inherited; });
    if (!command.commands.empty() && !runs_without_subcommand) {
        std::string names;
        for (const auto& inner : command.commands) {
            if (!inner->hidden) append_item(names, inner->name);
        }
        throw Error(DOCA_ERROR_INVALID_VALUE, "a command is missing; use one of {}", names);
    }

    std::string missing;
    for (const Param* param : program_flags()) {
        if (param->mandatory && find(*param) == nullptr) append_item(missing, param->flag());
    }
    if (!missing.empty()) throw Error(DOCA_ERROR_INVALID_VALUE, "mandatory flags are missing: {}", missing);
}

}  // namespace softdpu::argp
