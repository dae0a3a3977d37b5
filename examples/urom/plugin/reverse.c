/* SPDX-License-Identifier: Apache-2.0 */
/* A UROM plugin that answers each command with its bytes in reverse. */
#include <doca_urom_plugin.h>
#include <stdlib.h>
#include <string.h>

static ucs_list_link_t finished;

static doca_error_t open_plugin(struct urom_worker_ctx* ctx) {
    (void)ctx;
    ucs_list_head_init(&finished);
    return DOCA_SUCCESS;
}

static void close_plugin(struct urom_worker_ctx* ctx) { (void)ctx; }

static doca_error_t take_commands(struct urom_worker_ctx* ctx, ucs_list_link_t* commands) {
    (void)ctx;
    while (!ucs_list_is_empty(commands)) {
        struct urom_worker_cmd_desc* taken = ucs_list_head(commands, struct urom_worker_cmd_desc, entry);
        const struct urom_worker_cmd* command = &taken->worker_cmd;
        struct urom_worker_notif_desc* answer = calloc(1, sizeof(*answer) + command->len);
        if (answer == NULL) return DOCA_ERROR_NO_MEMORY;
        answer->dest_id = taken->dest_id;
        answer->worker_notif.type = command->type;
        answer->worker_notif.urom_context = command->urom_context;
        answer->worker_notif.len = command->len;
        answer->worker_notif.status = DOCA_SUCCESS;
        for (uint64_t i = 0; i < command->len; ++i) {
            answer->worker_notif.plugin_notif[i] = command->plugin_cmd[command->len - 1 - i];
        }
        ucs_list_add_tail(&finished, &answer->entry);
        ucs_list_del(&taken->entry);
        free(taken);
    }
    return DOCA_SUCCESS;
}

static doca_error_t give_answers(struct urom_worker_ctx* ctx, ucs_list_link_t* notifications) {
    (void)ctx;
    if (ucs_list_is_empty(&finished)) return DOCA_ERROR_EMPTY;
    ucs_list_splice_tail(notifications, &finished);
    ucs_list_head_init(&finished);
    return DOCA_SUCCESS;
}

static doca_error_t pack(struct urom_worker_notify* notification, size_t* length, void* packed) {
    const size_t size = sizeof(*notification) + notification->len;
    if (size > *length) return DOCA_ERROR_TOO_BIG;
    memcpy(packed, notification, size);
    *length = size;
    return DOCA_SUCCESS;
}

doca_error_t urom_plugin_get_iface(struct urom_plugin_iface* iface) {
    *iface = (struct urom_plugin_iface){DOCA_STRUCT_CTOR_LIST_START, .open = open_plugin,      .close = close_plugin,
                                        .worker_cmd = take_commands, .progress = give_answers, .notif_pack = pack};
    return DOCA_SUCCESS;
}

doca_error_t urom_plugin_get_version(uint64_t* version) {
    *version = 1;
    return DOCA_SUCCESS;
}
