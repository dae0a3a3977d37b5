/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A program's arguments, from its command line or a JSON file. There is one parser per process, for one thread:
 * init, register flags and commands, start, destroy. docs/reference/argp.md has the syntax that users type.
 */
#ifndef DOCA_ARGP_H_
#define DOCA_ARGP_H_

#include <stdarg.h>
#include <stdbool.h>

#include <doca_compat.h>
#include <doca_dev.h>
#include <doca_error.h>
#include <doca_log.h>

SOFTDPU_BEGIN_DECLS

struct doca_argp_param;
struct doca_argp_cmd;

/* ---- The parser. */

/**
 * Makes the process's parser. `config`, which may be null, is handed to the callbacks. If `program_name` is null, the
 * usage text takes the name in argv[0]. BAD_STATE if there is a parser already.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_init(const char* program_name, void* config);

/**
 * Checks all the arguments, then runs the callbacks: DPDK, commands, flags, validation. --help and --version end the
 * process. NOT_SUPPORTED for an unknown flag, NOT_FOUND for an unknown device, IO_FAILED for a JSON file that cannot be
 * read, INVALID_VALUE for other mistakes, or a callback's own error. BAD_STATE without a parser.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_start(int argc, char** argv);

/**
 * Frees the parser, its flags and commands, and the texts that it gave out. It closes no device. BAD_STATE without a
 * parser.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_destroy(void);

/** Prints the usage text to stdout. Without a parser it only logs an error. */
DOCA_EXPERIMENTAL void doca_argp_usage(void);

/** Gives what --log-level said, by default DOCA_LOG_LEVEL_INFO. BAD_STATE without a parser. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_get_log_level(int* level);

/** Gives what --sdk-log-level said, by default DOCA_LOG_LEVEL_WARNING. BAD_STATE without a parser. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_get_sdk_log_level(int* level);

/** Receives a flag's value, whose type doca_argp_type tells. An error ends doca_argp_start with that code. */
typedef doca_error_t (*doca_argp_param_cb_t)(void* value, void* config);

/** Checks the configuration after all flags. An error ends doca_argp_start with that code. */
typedef doca_error_t (*doca_argp_validation_cb_t)(void* config);

/** Receives DPDK's arguments, after the program's path, in the form that rte_eal_init takes. */
typedef doca_error_t (*doca_argp_dpdk_cb_t)(int argc, char** argv);

/** Receives a mistake in the arguments, in the form that vprintf takes. Its result is ignored. */
typedef doca_error_t (*doca_argp_logger_cb_t)(enum doca_log_level level, const char* format, va_list arguments);

/** Opens a device that a flag names. */
typedef doca_error_t (*doca_argp_dev_open_cb_t)(struct doca_devinfo* devinfo, void* context, struct doca_dev** dev);

/** Makes --version call `callback` in place of printing the version. BAD_STATE without a parser. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_version_callback(doca_argp_param_cb_t callback);

/** Adds a callback that runs after those of the flags. Several run in the order added. BAD_STATE without a parser. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_validation_callback(doca_argp_validation_cb_t callback);

/**
 * Hands the arguments in front of "--" to `callback`. They stay valid until doca_argp_destroy. Call it between init and
 * start.
 */
DOCA_EXPERIMENTAL void doca_argp_set_dpdk_program(doca_argp_dpdk_cb_t callback);

/** Adds the mandatory flag -g, --grpc-address. Call it between init and start. */
DOCA_EXPERIMENTAL void doca_argp_set_grpc_program(void);

/**
 * Gives the text of --grpc-address, which stays valid until doca_argp_destroy. BAD_STATE before
 * doca_argp_set_grpc_program and a start that found the flag.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_get_grpc_addr(const char** address);

/**
 * Sends mistakes in the arguments to `callback`, and no longer to stderr. ALREADY_EXIST if there is such a callback,
 * BAD_STATE without a parser.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_logger_callback(doca_argp_logger_cb_t callback);

/** Sends mistakes in the arguments to stderr again. BAD_STATE without a parser or a logger callback. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_disable_logger_callback(void);

/**
 * Makes `callback` open the devices that flags name, in place of doca_dev_open. The program closes them. `context` may
 * be null. BAD_STATE without a parser.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_dev_open_callback(doca_argp_dev_open_cb_t callback, void* context);

/** Makes the parser skip keys of a JSON file that name no flag, and not refuse them. BAD_STATE without a parser. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_disable_pedantic_config_parsing(void);

/* ---- Flags. */

/** What the callback's `value` points to. A text stays valid until doca_argp_destroy, and the others only during the
 * call. */
enum doca_argp_type {
    DOCA_ARGP_TYPE_UNKNOWN = 0,
    DOCA_ARGP_TYPE_STRING = 1,     /**< char[] */
    DOCA_ARGP_TYPE_INT = 2,        /**< int */
    DOCA_ARGP_TYPE_BOOLEAN = 3,    /**< bool */
    DOCA_ARGP_TYPE_DEVICE = 4,     /**< struct doca_argp_device_ctx */
    DOCA_ARGP_TYPE_DEVICE_REP = 5, /**< struct doca_argp_device_rep_ctx, once for each representor in a range */
    DOCA_ARGP_TYPE_DOUBLE = 6      /**< double */
};

/** The program closes the device. `devargs` is null if there were none, and stays valid until destroy. */
struct doca_argp_device_ctx {
    struct doca_dev* dev;
    const char* devargs;
};

/** The program closes each representor, and each device once, however many of its representors were named. */
struct doca_argp_device_rep_ctx {
    struct doca_argp_device_ctx dev_ctx;
    struct doca_dev_rep* dev_rep;
};

/**
 * Makes a flag. Give it a name, a description, a type and a callback, then register it or destroy it. BAD_STATE without
 * a parser.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_param_create(struct doca_argp_param** param);

/** Copies the flag's short name, which has no dash and may have several letters. */
DOCA_EXPERIMENTAL void doca_argp_param_set_short_name(struct doca_argp_param* param, const char* name);

/** Copies the flag's long name, which has no leading dashes and is also its key in a JSON file. */
DOCA_EXPERIMENTAL void doca_argp_param_set_long_name(struct doca_argp_param* param, const char* name);

/** Copies the flag's description, for the usage text. */
DOCA_EXPERIMENTAL void doca_argp_param_set_description(struct doca_argp_param* param, const char* text);

/** Copies what the usage text shows after the flag's name, such as "<path>". */
DOCA_EXPERIMENTAL void doca_argp_param_set_arguments(struct doca_argp_param* param, const char* text);

/** Sets the type of the flag's value. An unknown type is refused when the flag is registered. */
DOCA_EXPERIMENTAL void doca_argp_param_set_type(struct doca_argp_param* param, enum doca_argp_type type);

/** Sets the function that receives the flag's value. */
DOCA_EXPERIMENTAL void doca_argp_param_set_callback(struct doca_argp_param* param, doca_argp_param_cb_t callback);

/** Makes doca_argp_start fail without this flag. */
DOCA_EXPERIMENTAL void doca_argp_param_set_mandatory(struct doca_argp_param* param);

/** Lets the flag be repeated, with a callback for each value. In a JSON file its value may be an array. */
DOCA_EXPERIMENTAL void doca_argp_param_set_multiplicity(struct doca_argp_param* param);

/** Says that the flag must be the only one given, and that no other is then mandatory. */
DOCA_EXPERIMENTAL void doca_argp_param_set_singular(struct doca_argp_param* param);

/** Makes the flag also belong to the commands below its own. */
DOCA_EXPERIMENTAL void doca_argp_param_set_inherited(struct doca_argp_param* param);

/** Allows the flag on the command line only, and not in a JSON file. */
DOCA_EXPERIMENTAL void doca_argp_param_set_cli_only(struct doca_argp_param* param);

/** Leaves the flag out of the usage text. */
DOCA_EXPERIMENTAL void doca_argp_param_set_hidden(struct doca_argp_param* param);

/**
 * Adds a flag to the program. The parser takes it over, even if the call fails. INITIALIZATION if a needed field is not
 * set or a name is taken, BAD_STATE without a parser or if the flag is registered already.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_param(struct doca_argp_param* param);

/** Frees a flag that was never given to a register call. BAD_STATE if it is registered. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_param_destroy(struct doca_argp_param* param);

/* ---- Commands: words in front of the flags. */

/** Runs when its command is given, before the callbacks of flags. An error ends doca_argp_start with that code. */
typedef doca_error_t (*doca_argp_cmd_cb_t)(void* config);

/** Makes a command. Give it a name and a description, then register it or destroy it. BAD_STATE without a parser. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_create(struct doca_argp_cmd** cmd);

/** Copies the word that selects the command. */
DOCA_EXPERIMENTAL void doca_argp_cmd_set_name(struct doca_argp_cmd* cmd, const char* name);

/** Copies the command's description, for the usage text. */
DOCA_EXPERIMENTAL void doca_argp_cmd_set_description(struct doca_argp_cmd* cmd, const char* text);

/** Sets the function that runs when the command is given. A command need not have one. */
DOCA_EXPERIMENTAL void doca_argp_cmd_set_callback(struct doca_argp_cmd* cmd, doca_argp_cmd_cb_t callback);

/** Leaves the command out of the usage text. */
DOCA_EXPERIMENTAL void doca_argp_cmd_set_hidden(struct doca_argp_cmd* cmd);

/** Like doca_argp_register_param, for a flag of `cmd`, which takes it over. BAD_STATE once `cmd` is registered. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_register_param(struct doca_argp_cmd* cmd, struct doca_argp_param* param);

/**
 * Like doca_argp_register_cmd, for a command below `cmd`, which takes it over. BAD_STATE once `cmd` is registered.
 * INVALID_VALUE if `inner` is `cmd` itself, which then stays the caller's.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_register_cmd(struct doca_argp_cmd* cmd, struct doca_argp_cmd* inner);

/**
 * Adds a command, with its flags and inner commands, to the program. The parser takes it over, even if the call fails.
 * INITIALIZATION if it lacks a name or a description or the name is taken, INVALID_VALUE if commands nest more than 32
 * deep, BAD_STATE without a parser or if the command is registered already.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_cmd(struct doca_argp_cmd* cmd);

/** Frees a command that was never given to a register call, with all that it holds. BAD_STATE if it is registered. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_destroy(struct doca_argp_cmd* cmd);

SOFTDPU_END_DECLS

#endif
