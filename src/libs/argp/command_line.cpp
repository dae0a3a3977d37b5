// SPDX-License-Identifier: Apache-2.0
// Written by hand because DOCA's short flags may have several letters, which getopt and CLI11 take as a group.
#include <algorithm>
#include <optional>

#include "libs/argp/parsed_args.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::argp {
namespace {

struct FlagMatch {
    const Param* param = nullptr;
    std::optional<std::string_view> attached_value;
};

FlagMatch match_flag(std::string_view word, const ParsedArgs& parsed) {
    const bool is_long = word.starts_with("--");
    const std::string_view rest = word.substr(is_long ? 2 : 1);
    const std::string_view name = rest.substr(0, rest.find('='));
    if (name.empty()) return {};
    const auto field = is_long ? &Param::long_name : &Param::short_name;
    if (const Param* param = parsed.find_flag([&](const Param& p) { return p.*field == name; })) {
        return {param, name.size() < rest.size() ? std::optional(rest.substr(name.size() + 1)) : std::nullopt};
    }
    if (is_long) return {};
    // As in -l60.
    return {parsed.find_flag(
                [&](const Param& p) { return p.short_name == rest.substr(0, 1) && p.type != DOCA_ARGP_TYPE_BOOLEAN; }),
            rest.substr(1)};
}

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

/// The words before "--" are DPDK's. Without "--", DPDK gets none.
std::span<char* const> take_dpdk_part(std::span<char* const> words, ParsedArgs& parsed) {
    const auto divider = std::ranges::find_if(words, [](std::string_view word) { return word == "--"; });
    if (divider == words.end()) return words;
    parsed.dpdk_arguments.assign(words.begin(), divider);
    return {divider + 1, words.end()};
}

}  // namespace

void read_command_line(std::span<char* const> words, bool has_dpdk_part, ParsedArgs& parsed) {
    if (has_dpdk_part) words = take_dpdk_part(words, parsed);
    for (size_t i = 0; i < words.size(); ++i) {
        const std::string_view word = words[i];
        if (word == "--") continue;
        if (!is_flag(word)) {
            const Subcommand* command = parsed.commands.back()->find(word);
            if (command == nullptr) {
                throw Error(DOCA_ERROR_INVALID_VALUE, "{} is neither a command nor the value of a flag", quote(word));
            }
            parsed.commands.push_back(command);
            continue;
        }

        auto [param, value] = match_flag(word, parsed);
        if (param == nullptr) throw Error(DOCA_ERROR_NOT_SUPPORTED, "unknown flag {}", quote(word));
        if (!value && param->type != DOCA_ARGP_TYPE_BOOLEAN) {
            if (++i == words.size()) throw Error(DOCA_ERROR_INVALID_VALUE, "{} needs a value", param->flag());
            value = words[i];
        }
        parsed.add(*param, std::string(value.value_or("true")));
        if (param == &general_flag(GeneralFlag::kHelp) || param == &general_flag(GeneralFlag::kVersion)) return;
    }

    const std::vector<const Param*> valid = parsed.program_flags();
    for (const FlagValue& argument : parsed.arguments) {
        if (!argument.param->registered || std::ranges::find(valid, argument.param) != valid.end()) continue;
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "{} is not a flag of the command {}", argument.param->flag(),
                    quote(parsed.commands.back()->name));
    }
}

}  // namespace softdpu::argp
