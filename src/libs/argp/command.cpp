// SPDX-License-Identifier: Apache-2.0
#include "libs/argp/command.hpp"

#include <algorithm>

#include "runtime/base/text.hpp"

namespace softdpu::argp {
namespace {

const char* missing_field(const Param& param) {
    if (param.short_name.empty() && param.long_name.empty()) return "name";
    if (param.description.empty()) return "description";
    if (param.callback == nullptr) return "callback";
    if (param.type == DOCA_ARGP_TYPE_UNKNOWN || param.type > DOCA_ARGP_TYPE_DOUBLE) return "valid type";
    return nullptr;
}

Status check_can_register(const Subcommand* owner) {
    if (owner == nullptr) return fail_no_parser();
    if (!owner->registered) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_BAD_STATE, "the command {} is registered; fill it before that", quote(owner->name));
}

}  // namespace

Status fail_no_parser() { return fail(DOCA_ERROR_BAD_STATE, "there is no parser; call doca_argp_init first"); }

const Subcommand* Subcommand::find(std::string_view word) const {
    const auto found = std::ranges::find_if(commands, [&](const auto& command) { return command->name == word; });
    return found != commands.end() ? found->get() : nullptr;
}

Status adopt(Subcommand* owner, Param& param) {
    if (param.registered) return fail(DOCA_ERROR_BAD_STATE, "the flag {} is already registered", quote(param.flag()));
    std::unique_ptr<Param> owned(&param);
    SOFTDPU_TRY(check_can_register(owner));
    if (const char* field = missing_field(param)) {
        return fail(DOCA_ERROR_INITIALIZATION, "the flag {} has no {}", quote(param.flag()), field);
    }
    for (const auto& other : owner->params) {
        if ((!param.short_name.empty() && param.short_name == other->short_name) ||
            (!param.long_name.empty() && param.long_name == other->long_name)) {
            return fail(DOCA_ERROR_INITIALIZATION, "the flag {} shares a name with {}, which is already registered",
                        quote(param.flag()), quote(other->flag()));
        }
    }
    param.registered = true;
    owner->params.push_back(std::move(owned));
    return DOCA_SUCCESS;
}

Status adopt(Subcommand* owner, Subcommand& command) {
    if (command.registered) {
        return fail(DOCA_ERROR_BAD_STATE, "the command {} is already registered", quote(command.name));
    }
    if (owner == &command) return fail(DOCA_ERROR_INVALID_VALUE, "a command cannot contain itself");
    std::unique_ptr<Subcommand> owned(&command);
    SOFTDPU_TRY(check_can_register(owner));
    if (command.name.empty() || command.description.empty()) {
        return fail(DOCA_ERROR_INITIALIZATION, "the command {} needs a name and a description", quote(command.name));
    }
    if (owner->find(command.name) != nullptr) {
        return fail(DOCA_ERROR_INITIALIZATION, "a command called {} is already registered", quote(command.name));
    }
    if (command.depth >= Subcommand::kMaxDepth) {
        return fail(DOCA_ERROR_INVALID_VALUE, "commands nest deeper than the limit of {}", Subcommand::kMaxDepth);
    }
    command.registered = true;
    owner->depth = std::max(owner->depth, command.depth + 1);
    owner->commands.push_back(std::move(owned));
    return DOCA_SUCCESS;
}

}  // namespace softdpu::argp
