// SPDX-License-Identifier: Apache-2.0
// What a user asked for. It is read and checked whole before any callback runs.
#pragma once

#include <optional>
#include <span>

#include "libs/argp/command.hpp"

namespace softdpu::argp {

/// A user's mistake. The parser catches it, and reports it where the program wants such messages.
struct Mistake {
    Status status;
    std::string message;
};

template <class... Args>
[[noreturn]] void refuse(Status status, fmt::format_string<Args...> format, Args&&... args) {
    throw Mistake{status, fmt::format(format, std::forward<Args>(args)...)};
}

/// The flags that every program has. A program's own flag of the same name hides one.
enum class General : uint8_t { kHelp, kVersion, kLogLevel, kSdkLogLevel, kJson };
std::span<const Param> general_flags();
inline const Param& general_flag(General which) { return general_flags()[static_cast<size_t>(which)]; }

/// One use of a flag.
struct Argument {
    const Param* param;
    std::string text;

    // Each refuses a text that is not of its type.
    int as_int() const;
    double as_double() const;
    bool as_bool() const;
    int as_log_level() const;
};

struct Request {
    /// The root, then the commands that were named.
    std::vector<const Command*> commands;
    std::vector<Argument> arguments;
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

    const Argument* find(const Param& param) const;
    void add(const Param& param, std::string text);
    /// Refuses a missing command or mandatory flag, and a singular flag in company.
    void check_complete() const;
};

/// Reading stops at --help or --version.
void read_command_line(std::span<char* const> words, bool has_dpdk_part, Request& request);

enum class UnknownKeys : uint8_t { kRefused, kIgnored };

/// Adds the file's flags in front, except those that the command line has already given.
void read_json_arguments(const std::string& path, UnknownKeys unknown, Request& request);

std::string usage_text(std::string_view program_name, bool has_dpdk_part, const Request& request);

}  // namespace softdpu::argp
