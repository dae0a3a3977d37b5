// SPDX-License-Identifier: Apache-2.0
// What a program declares: its flags, and its tree of commands.
#pragma once

#include <doca_argp.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/base/api.hpp"

namespace softdpu::argp {
struct Param;
struct Subcommand;
}  // namespace softdpu::argp

struct doca_argp_param : softdpu::Handle<doca_argp_param, softdpu::argp::Param> {};
struct doca_argp_cmd : softdpu::Handle<doca_argp_cmd, softdpu::argp::Subcommand> {};

namespace softdpu::argp {

struct Param : doca_argp_param {
    std::string short_name;
    std::string long_name;
    std::string arguments;
    std::string description;
    uint32_t type = DOCA_ARGP_TYPE_UNKNOWN;
    doca_argp_param_cb_t callback = nullptr;
    bool mandatory = false;
    bool repeatable = false;
    bool singular = false;
    bool inherited = false;
    bool cli_only = false;
    bool hidden = false;
    bool registered = false;

    /// The flag as a user types it.
    std::string flag() const { return long_name.empty() ? "-" + short_name : "--" + long_name; }
};

struct Subcommand : doca_argp_cmd {
    static constexpr uint32_t kMaxDepth = 32;

    std::string name;
    std::string description;
    doca_argp_cmd_cb_t callback = nullptr;
    bool hidden = false;
    bool registered = false;
    uint32_t depth = 0;
    std::vector<std::unique_ptr<Param>> params;
    std::vector<std::unique_ptr<Subcommand>> commands;

    const Subcommand* find(std::string_view word) const;
};

/// Registers an object with `owner`, which is null if there is no parser. On failure the object is deleted, unless it
/// was already registered.
Status adopt(Subcommand* owner, Param& param);
Status adopt(Subcommand* owner, Subcommand& command);

Status fail_no_parser();

}  // namespace softdpu::argp
