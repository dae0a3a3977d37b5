// SPDX-License-Identifier: Apache-2.0
// Written by hand because DOCA's short flags may have several letters, which getopt and CLI11 take as a group.
#include <algorithm>

#include "libs/argp/request.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::argp {
namespace {

struct Spelling {
    const Param* param = nullptr;
    std::optional<std::string_view> attached_value;
};

Spelling recognize(std::string_view word, const Request& request) {
    const bool is_long = word.starts_with("--");
    const std::string_view rest = word.substr(is_long ? 2 : 1);
    const std::string_view name = rest.substr(0, rest.find('='));
    if (name.empty()) return {};
    const auto field = is_long ? &Param::long_name : &Param::short_name;
    if (const Param* param = request.find_flag([&](const Param& p) { return p.*field == name; })) {
        return {param, name.size() < rest.size() ? std::optional(rest.substr(name.size() + 1)) : std::nullopt};
    }
    if (is_long) return {};
    // As in -l60.
    return {request.find_flag(
                [&](const Param& p) { return p.short_name == rest.substr(0, 1) && p.type != DOCA_ARGP_TYPE_BOOLEAN; }),
            rest.substr(1)};
}

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

/// Without "--", a DPDK program's arguments are all its own.
std::span<char* const> take_dpdk_part(std::span<char* const> words, Request& request) {
    const auto divider = std::ranges::find_if(words, [](std::string_view word) { return word == "--"; });
    if (divider == words.end()) return words;
    request.dpdk_arguments.assign(words.begin(), divider);
    return {divider + 1, words.end()};
}

}  // namespace

void read_command_line(std::span<char* const> words, bool has_dpdk_part, Request& request) {
    if (has_dpdk_part) words = take_dpdk_part(words, request);
    for (size_t i = 0; i < words.size(); ++i) {
        const std::string_view word = words[i];
        if (word == "--") continue;
        if (!is_flag(word)) {
            const Command* command = request.commands.back()->find(word);
            if (command == nullptr) {
                refuse(DOCA_ERROR_INVALID_VALUE, "{} is neither a command nor the value of a flag", quote(word));
            }
            request.commands.push_back(command);
            continue;
        }

        auto [param, value] = recognize(word, request);
        if (param == nullptr) refuse(DOCA_ERROR_NOT_SUPPORTED, "unknown flag {}", quote(word));
        if (!value && param->type != DOCA_ARGP_TYPE_BOOLEAN) {
            if (++i == words.size()) refuse(DOCA_ERROR_INVALID_VALUE, "{} needs a value", param->flag());
            value = words[i];
        }
        request.add(*param, std::string(value.value_or("true")));
        if (param == &general_flag(General::kHelp) || param == &general_flag(General::kVersion)) return;
    }

    const std::vector<const Param*> valid = request.program_flags();
    for (const Argument& argument : request.arguments) {
        if (!argument.param->registered || std::ranges::find(valid, argument.param) != valid.end()) continue;
        refuse(DOCA_ERROR_NOT_SUPPORTED, "{} is not a flag of the command {}", argument.param->flag(),
               quote(request.commands.back()->name));
    }
}

}  // namespace softdpu::argp
