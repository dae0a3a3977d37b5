// SPDX-License-Identifier: Apache-2.0
// The command line and the JSON file, parsed. All of it is checked before any callback runs. A user's mistake throws
// Error, which the parser reports where the program wants such messages.
#pragma once

#include <span>

#include "libs/argp/command.hpp"
#include "runtime/base/error.hpp"
#include "runtime/device/device_name.hpp"

namespace softdpu::argp {

/// The flags that every program has. A program's own flag of the same name hides one.
enum class GeneralFlag : uint8_t { kHelp, kVersion, kLogLevel, kSdkLogLevel, kJson };
std::span<const Param> general_flags();
inline const Param& general_flag(GeneralFlag which) { return general_flags()[static_cast<size_t>(which)]; }

/// One use of a flag.
struct FlagValue {
    const Param* param;
    std::string text;

    // Each throws if the text is not of its type.
    int as_int() const;
    double as_double() const;
    bool as_bool() const;
    int as_log_level() const;
};

struct ParsedArgs {
    /// The root, then the commands that were named.
    std::vector<const Subcommand*> commands;
    std::vector<FlagValue> arguments;
    std::vector<std::string> dpdk_arguments;

    /// The program's flags that apply to the last command, innermost first.
    std::vector<const Param*> program_flags() const;
    /// The first of the program's flags, then of the general ones, for which `matches` holds.
    template <class Matches>
    const Param* find_flag(Matches&& matches) const {
        for (const Param* param : program_flags()) {
            if (matches(*param)) return param;
        }
        for (const Param& param : general_flags()) {
            if (matches(param)) return &param;
        }
        return nullptr;
    }

    const FlagValue* find(const Param& param) const;
    void add(const Param& param, std::string text);
    /// Throws if a command or a mandatory flag is missing, or if a singular flag is combined with another.
    void check_complete() const;
};

/// Reading stops at --help or --version.
void read_command_line(std::span<char* const> words, bool has_dpdk_part, ParsedArgs& parsed);

enum class UnknownKeys : uint8_t { kRefused, kIgnored };

/// Puts the file's flags before the others, except those that the command line has already given.
void read_json_arguments(const std::string& path, UnknownKeys unknown, ParsedArgs& parsed);

/// The PCI functions that a flag of type DEVICE or DEVICE_REP names. None is open yet.
DeviceSelection select_functions(const FlagValue& argument);

}  // namespace softdpu::argp
