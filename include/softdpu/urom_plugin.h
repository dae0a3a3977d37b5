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

/**
 * Names a command for the service's counters, before `worker_cmd` gets it. `command` is the plugin's `length` bytes,
 * which the host may have got wrong. Set `*operation` to a static string, and `*bytes` to the data that the command
 * moves; they are null and 0 on entry. Leave `*operation` null for housekeeping, which is not counted as an operation.
 * The worker does all counting and timing. Without this function, commands are counted under the plugin's name.
 */
void softdpu_urom_plugin_describe(const void* command, size_t length, const char** operation, uint64_t* bytes);

/**
 * Called once, when the fault point `urom.fabric` fires. From then on, behave as if the network to other workers had
 * been cut. Without this function, the worker itself fails the plugin's commands with IO_FAILED.
 */
void softdpu_urom_plugin_fabric_down(struct urom_worker_ctx* ctx);

SOFTDPU_END_DECLS

#endif
