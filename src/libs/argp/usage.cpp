// SPDX-License-Identifier: Apache-2.0
#include "libs/argp/parsed_args.hpp"

namespace softdpu::argp {
namespace {

std::string row(std::string_view left, std::string_view right) { return fmt::format("  {:<32}  {}\n", left, right); }

std::string row(const Param& param) {
    std::string left = param.short_name.empty() ? "" : "-" + param.short_name;
    if (!param.long_name.empty()) left += (left.empty() ? "--" : ", --") + param.long_name;
    if (!param.arguments.empty()) left += " " + param.arguments;
    return row(left, param.mandatory ? param.description + " (mandatory)" : param.description);
}

}  // namespace

std::string usage_text(std::string_view program_name, bool has_dpdk_part, const ParsedArgs& parsed) {
    const Subcommand& command = *parsed.commands.back();
    std::string text = fmt::format("Usage: {}{}", program_name, has_dpdk_part ? " [DPDK Flags] --" : "");
    for (size_t i = 1; i < parsed.commands.size(); ++i) text += " " + parsed.commands[i]->name;
    text += command.commands.empty() ? "" : " [Command]";
    text += " [DOCA Flags] [Program Flags]\n";
    if (!command.description.empty()) text += "\n" + command.description + "\n";

    std::string commands;
    for (const auto& inner : command.commands) commands += inner->hidden ? "" : row(inner->name, inner->description);
    if (!commands.empty()) text += "\nCommands:\n" + commands;

    text += "\nDOCA Flags:\n";
    for (const Param& param : general_flags()) text += row(param);

    std::string flags;
    for (const Param* param : parsed.program_flags()) flags += param->hidden ? "" : row(*param);
    return flags.empty() ? text : text + "\nProgram Flags:\n" + flags;
}

}  // namespace softdpu::argp
