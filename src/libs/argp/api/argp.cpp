// SPDX-License-Identifier: Apache-2.0
#include <doca_argp.h>

#include <utility>

#include "libs/argp/parser.hpp"

using namespace softdpu;
using namespace softdpu::argp;

namespace {

ArgParser* parser = nullptr;

template <class Body>
Status with_parser(ApiCall call, Body&& body) {
    return parser != nullptr ? api(call, body) : api(call, fail_no_parser);
}

Subcommand* root() { return parser != nullptr ? &parser->root : nullptr; }

template <class T>
Status destroy_unregistered(T& object) {
    if (object.registered) return fail(DOCA_ERROR_BAD_STATE, "the object is registered; doca_argp_destroy frees it");
    return delete_if(DOCA_SUCCESS, object);
}

}  // namespace

doca_error_t doca_argp_init(const char* program_name, void* config) {
    return api(NON_NULL(), [&] {
        if (parser != nullptr) return fail(DOCA_ERROR_BAD_STATE, "there is a parser already; destroy it first");
        parser = new ArgParser(program_name, config);
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_argp_start(int argc, char** argv) {
    return with_parser(NON_NULL(argv), [&] {
        if (argc < 1) return fail(DOCA_ERROR_INVALID_VALUE, "argc is {}; it must be at least 1", argc);
        for (int i = 0; i < argc; ++i) {
            if (argv[i] == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "argv[{}] is null, and argc is {}", i, argc);
        }
        return parser->start({argv, static_cast<size_t>(argc)});
    });
}

doca_error_t doca_argp_destroy(void) {
    return with_parser(NON_NULL(), [] { delete std::exchange(parser, nullptr); });
}

void doca_argp_usage(void) {
    std::ignore = with_parser(NON_NULL(), [] { parser->print_usage(); });
}

doca_error_t doca_argp_get_log_level(int* level) {
    return with_parser(NON_NULL(level), [&] { *level = parser->log_level; });
}

doca_error_t doca_argp_get_sdk_log_level(int* level) {
    return with_parser(NON_NULL(level), [&] { *level = parser->sdk_log_level; });
}

doca_error_t doca_argp_register_version_callback(doca_argp_param_cb_t callback) {
    return with_parser(NON_NULL(callback), [&] { parser->on_version = callback; });
}

doca_error_t doca_argp_register_validation_callback(doca_argp_validation_cb_t callback) {
    return with_parser(NON_NULL(callback), [&] { parser->validations.push_back(callback); });
}

void doca_argp_set_dpdk_program(doca_argp_dpdk_cb_t callback) {
    std::ignore = with_parser(NON_NULL(callback), [&] { parser->on_dpdk_arguments = callback; });
}

void doca_argp_set_grpc_program(void) {
    std::ignore = with_parser(NON_NULL(), [] {
        if (std::exchange(parser->serves_grpc, true)) return DOCA_SUCCESS;
        auto& param = *new Param;
        param.short_name = "g";
        param.long_name = "grpc-address";
        param.arguments = "<ip[:port]>";
        param.description = "Where the gRPC server listens";
        param.type = DOCA_ARGP_TYPE_STRING;
        param.mandatory = param.inherited = true;
        param.callback = [](void* text, void*) {
            parser->grpc_address = static_cast<const char*>(text);
            return DOCA_SUCCESS;
        };
        return adopt(root(), param);
    });
}

doca_error_t doca_argp_get_grpc_addr(const char** address) {
    return with_parser(NON_NULL(address), [&] {
        if (parser->grpc_address == nullptr)
            return fail(DOCA_ERROR_BAD_STATE, "call doca_argp_set_grpc_program and then doca_argp_start first");
        *address = parser->grpc_address;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_argp_register_logger_callback(doca_argp_logger_cb_t callback) {
    return with_parser(NON_NULL(callback), [&] {
        if (parser->logger != nullptr) return fail(DOCA_ERROR_ALREADY_EXIST, "there is a logger callback already");
        parser->logger = callback;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_argp_disable_logger_callback(void) {
    return with_parser(NON_NULL(), [] {
        if (std::exchange(parser->logger, nullptr) != nullptr) return DOCA_SUCCESS;
        return fail(DOCA_ERROR_BAD_STATE, "there is no logger callback");
    });
}

doca_error_t doca_argp_register_dev_open_callback(doca_argp_dev_open_cb_t callback, void* context) {
    return with_parser(NON_NULL(callback), [&] {
        parser->on_device_open = callback;
        parser->device_open_context = context;
    });
}

doca_error_t doca_argp_disable_pedantic_config_parsing(void) {
    return with_parser(NON_NULL(), [] { parser->unknown_keys = UnknownKeys::kIgnored; });
}

doca_error_t doca_argp_param_create(doca_argp_param** param) {
    return with_parser(NON_NULL(param), [&] { *param = new Param; });
}

#define SOFTDPU_TEXT_SETTER(object, field, argument)                                          \
    void doca_argp_##object##_set_##field(doca_argp_##object* object, const char* argument) { \
        api_void(NON_NULL(object, argument), [&] { self(object).field = argument; });         \
    }
SOFTDPU_TEXT_SETTER(param, short_name, name)
SOFTDPU_TEXT_SETTER(param, long_name, name)
SOFTDPU_TEXT_SETTER(param, description, text)
SOFTDPU_TEXT_SETTER(param, arguments, text)
SOFTDPU_TEXT_SETTER(cmd, name, name)
SOFTDPU_TEXT_SETTER(cmd, description, text)

#define SOFTDPU_MARK_SETTER(object, mark, field)                        \
    void doca_argp_##object##_set_##mark(doca_argp_##object* object) {  \
        api_void(NON_NULL(object), [&] { self(object).field = true; }); \
    }
SOFTDPU_MARK_SETTER(param, mandatory, mandatory)
SOFTDPU_MARK_SETTER(param, multiplicity, repeatable)
SOFTDPU_MARK_SETTER(param, singular, singular)
SOFTDPU_MARK_SETTER(param, inherited, inherited)
SOFTDPU_MARK_SETTER(param, cli_only, cli_only)
SOFTDPU_MARK_SETTER(param, hidden, hidden)
SOFTDPU_MARK_SETTER(cmd, hidden, hidden)

void doca_argp_param_set_type(doca_argp_param* param, doca_argp_type type) {
    api_void(NON_NULL(param), [&] { self(param).type = number_of(type); });
}

void doca_argp_param_set_callback(doca_argp_param* param, doca_argp_param_cb_t callback) {
    api_void(NON_NULL(param, callback), [&] { self(param).callback = callback; });
}

doca_error_t doca_argp_register_param(doca_argp_param* param) {
    return api(NON_NULL(param), [&] { return adopt(root(), self(param)); });
}

doca_error_t doca_argp_param_destroy(doca_argp_param* param) {
    return api(NON_NULL(param), [&] { return destroy_unregistered(self(param)); });
}

doca_error_t doca_argp_cmd_create(doca_argp_cmd** cmd) {
    return with_parser(NON_NULL(cmd), [&] { *cmd = new Subcommand; });
}

void doca_argp_cmd_set_callback(doca_argp_cmd* cmd, doca_argp_cmd_cb_t callback) {
    api_void(NON_NULL(cmd, callback), [&] { self(cmd).callback = callback; });
}

doca_error_t doca_argp_cmd_register_param(doca_argp_cmd* cmd, doca_argp_param* param) {
    return api(NON_NULL(cmd, param), [&] { return adopt(&self(cmd), self(param)); });
}

doca_error_t doca_argp_cmd_register_cmd(doca_argp_cmd* cmd, doca_argp_cmd* inner) {
    return api(NON_NULL(cmd, inner), [&] { return adopt(&self(cmd), self(inner)); });
}

doca_error_t doca_argp_register_cmd(doca_argp_cmd* cmd) {
    return api(NON_NULL(cmd), [&] { return adopt(root(), self(cmd)); });
}

doca_error_t doca_argp_cmd_destroy(doca_argp_cmd* cmd) {
    return api(NON_NULL(cmd), [&] { return destroy_unregistered(self(cmd)); });
}
