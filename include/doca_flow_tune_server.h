/* SPDX-License-Identifier: Apache-2.0 */
/* On a card, the tune server lets a tool look into a running program's pipes. Here `softdpu flow` does that for every
 * Flow program, and these calls lead to it. NVIDIA's own tool cannot attach. They are part of libdoca_flow. */
#ifndef DOCA_FLOW_TUNE_SERVER_H_
#define DOCA_FLOW_TUNE_SERVER_H_

#include <doca_compat.h>
#include <doca_error.h>

SOFTDPU_BEGIN_DECLS

struct doca_flow_tune_server_cfg;

/** Creates a configuration for doca_flow_tune_server_init. Free it with doca_flow_tune_server_cfg_destroy. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_server_cfg_create(struct doca_flow_tune_server_cfg** cfg);

/** Frees the configuration, which the server does not need once it runs. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_server_cfg_destroy(struct doca_flow_tune_server_cfg* cfg);

/** Has no effect: the file would name a socket for NVIDIA's tool, and `softdpu flow` finds programs by itself. */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_server_cfg_set_cfg_file_path(struct doca_flow_tune_server_cfg* cfg,
                                                                           const char* path);

/**
 * Logs the commands that show this program's pipes. They work once Flow is initialised. NOT_SUPPORTED if the node
 * cannot be used, so that `softdpu flow` cannot reach the program.
 */
DOCA_EXPERIMENTAL doca_error_t doca_flow_tune_server_init(const struct doca_flow_tune_server_cfg* cfg);

/** Has no effect: `softdpu flow` reaches the program until doca_flow_destroy. */
DOCA_EXPERIMENTAL void doca_flow_tune_server_destroy(void);

SOFTDPU_END_DECLS

#endif
