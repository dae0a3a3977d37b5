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

/* ---- The parser. Every call but init gives BAD_STATE before init and after destroy. */

/* `config` is handed to the callbacks. Without a name, the usage text takes the one in argv[0]. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_init(const char* program_name, void* config);

/*
 * Checks all the arguments, then runs the callbacks: DPDK, commands, flags, validation. NOT_SUPPORTED for an unknown
 * flag, IO_FAILED for a JSON file that cannot be read, INVALID_VALUE for other mistakes, or a callback's own error.
 * --help and --version end the process.
 */
DOCA_EXPERIMENTAL doca_error_t doca_argp_start(int argc, char** argv);
DOCA_EXPERIMENTAL doca_error_t doca_argp_destroy(void);
DOCA_EXPERIMENTAL void doca_argp_usage(void);

/* What --log-level and --sdk-log-level said; by default INFO and WARNING. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_get_log_level(int* level);
DOCA_EXPERIMENTAL doca_error_t doca_argp_get_sdk_log_level(int* level);

typedef doca_error_t (*doca_argp_param_cb_t)(void* value, void* config);
typedef doca_error_t (*doca_argp_validation_cb_t)(void* config);
typedef doca_error_t (*doca_argp_dpdk_cb_t)(int argc, char** argv);
typedef doca_error_t (*doca_argp_logger_cb_t)(enum doca_log_level level, const char* format, va_list arguments);
typedef doca_error_t (*doca_argp_dev_open_cb_t)(struct doca_devinfo* devinfo, void* context, struct doca_dev** dev);

DOCA_EXPERIMENTAL doca_error_t doca_argp_register_version_callback(doca_argp_param_cb_t callback);
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_validation_callback(doca_argp_validation_cb_t callback);

/* The arguments in front of "--" go to `callback`, and stay valid until destroy. */
DOCA_EXPERIMENTAL void doca_argp_set_dpdk_program(doca_argp_dpdk_cb_t callback);

/* Adds the mandatory flag -g, --grpc-address, whose text the getter has after start, and until destroy. */
DOCA_EXPERIMENTAL void doca_argp_set_grpc_program(void);
DOCA_EXPERIMENTAL doca_error_t doca_argp_get_grpc_addr(const char** address);

/* Mistakes in the arguments go to `callback`, and no longer to stderr. Its result is ignored. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_logger_callback(doca_argp_logger_cb_t callback);
DOCA_EXPERIMENTAL doca_error_t doca_argp_disable_logger_callback(void);

/* `callback` opens the devices that flags name, in place of doca_dev_open. The program closes them. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_dev_open_callback(doca_argp_dev_open_cb_t callback, void* context);

/* Keys of a JSON file that name no flag are passed over, and no longer refused. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_disable_pedantic_config_parsing(void);

/* ---- Flags. Each needs a name, a description, a type and a callback. Texts are copied. */

/* What the callback's `value` points to. It is valid only during the call. */
enum doca_argp_type {
    DOCA_ARGP_TYPE_UNKNOWN = 0,
    DOCA_ARGP_TYPE_STRING = 1,     /* char[] */
    DOCA_ARGP_TYPE_INT = 2,        /* int */
    DOCA_ARGP_TYPE_BOOLEAN = 3,    /* bool */
    DOCA_ARGP_TYPE_DEVICE = 4,     /* struct doca_argp_device_ctx */
    DOCA_ARGP_TYPE_DEVICE_REP = 5, /* struct doca_argp_device_rep_ctx, once for each representor in a range */
    DOCA_ARGP_TYPE_DOUBLE = 6      /* double */
};

/* The program closes the device. `devargs` is null if there were none, and stays valid until destroy. */
struct doca_argp_device_ctx {
    struct doca_dev* dev;
    const char* devargs;
};

/* The program closes each representor, and each device once, however many of its representors were named. */
struct doca_argp_device_rep_ctx {
    struct doca_argp_device_ctx dev_ctx;
    struct doca_dev_rep* dev_rep;
};

DOCA_EXPERIMENTAL doca_error_t doca_argp_param_create(struct doca_argp_param** param);

/* Names have no leading dashes. A short name may have several letters; the long one is also the JSON key. */
DOCA_EXPERIMENTAL void doca_argp_param_set_short_name(struct doca_argp_param* param, const char* name);
DOCA_EXPERIMENTAL void doca_argp_param_set_long_name(struct doca_argp_param* param, const char* name);
DOCA_EXPERIMENTAL void doca_argp_param_set_description(struct doca_argp_param* param, const char* text);
/* What the usage text shows after the name, such as "<path>". */
DOCA_EXPERIMENTAL void doca_argp_param_set_arguments(struct doca_argp_param* param, const char* text);
DOCA_EXPERIMENTAL void doca_argp_param_set_type(struct doca_argp_param* param, enum doca_argp_type type);
DOCA_EXPERIMENTAL void doca_argp_param_set_callback(struct doca_argp_param* param, doca_argp_param_cb_t callback);

DOCA_EXPERIMENTAL void doca_argp_param_set_mandatory(struct doca_argp_param* param);
/* May be repeated; in JSON its value may be an array. */
DOCA_EXPERIMENTAL void doca_argp_param_set_multiplicity(struct doca_argp_param* param);
/* Must be the only flag, and then none is mandatory. */
DOCA_EXPERIMENTAL void doca_argp_param_set_singular(struct doca_argp_param* param);
/* Also belongs to the commands below its own. */
DOCA_EXPERIMENTAL void doca_argp_param_set_inherited(struct doca_argp_param* param);
DOCA_EXPERIMENTAL void doca_argp_param_set_cli_only(struct doca_argp_param* param);
DOCA_EXPERIMENTAL void doca_argp_param_set_hidden(struct doca_argp_param* param);

/* A register call takes the object over, even when it fails. INITIALIZATION if a needed field is not set. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_param(struct doca_argp_param* param);
/* Only for a flag that was never registered. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_param_destroy(struct doca_argp_param* param);

/* ---- Commands: words in front of the flags. Each needs a name and a description. They nest 32 deep at most. */

typedef doca_error_t (*doca_argp_cmd_cb_t)(void* config);

DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_create(struct doca_argp_cmd** cmd);
DOCA_EXPERIMENTAL void doca_argp_cmd_set_name(struct doca_argp_cmd* cmd, const char* name);
DOCA_EXPERIMENTAL void doca_argp_cmd_set_description(struct doca_argp_cmd* cmd, const char* text);
DOCA_EXPERIMENTAL void doca_argp_cmd_set_callback(struct doca_argp_cmd* cmd, doca_argp_cmd_cb_t callback);
DOCA_EXPERIMENTAL void doca_argp_cmd_set_hidden(struct doca_argp_cmd* cmd);

/* Fill a command before registering it. */
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_register_param(struct doca_argp_cmd* cmd, struct doca_argp_param* param);
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_register_cmd(struct doca_argp_cmd* cmd, struct doca_argp_cmd* inner);
DOCA_EXPERIMENTAL doca_error_t doca_argp_register_cmd(struct doca_argp_cmd* cmd);
DOCA_EXPERIMENTAL doca_error_t doca_argp_cmd_destroy(struct doca_argp_cmd* cmd);

SOFTDPU_END_DECLS

#endif
