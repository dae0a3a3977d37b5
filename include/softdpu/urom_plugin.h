/* SPDX-License-Identifier: Apache-2.0 */
/* Functions that a UROM plugin may also export. A card ignores them. */
#ifndef SOFTDPU_UROM_PLUGIN_H_
#define SOFTDPU_UROM_PLUGIN_H_

#include <doca_urom_plugin.h>

SOFTDPU_BEGIN_DECLS

/**
 * Called before the worker sleeps. Give AGAIN if there is work already. Otherwise set `*fd` to a descriptor that
 * becomes readable when there is, and `*milliseconds` to the longest sleep; each is -1, for none, on entry. Without
 * this function, the worker calls the plugin's `progress` at intervals that grow to 10 ms.
 */
doca_error_t softdpu_urom_plugin_arm(struct urom_worker_ctx* ctx, int* fd, int* milliseconds);

/** Called when the host connection `dest_id` has stopped or died. Notifications for it are dropped from then on. */
void softdpu_urom_plugin_host_gone(struct urom_worker_ctx* ctx, uint64_t dest_id);

SOFTDPU_END_DECLS

#endif
