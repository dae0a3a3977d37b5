/* SPDX-License-Identifier: Apache-2.0 */
/* TEST_PLUGIN=STEP-MISHAP makes it fail, crash or hang as it does its load, open, address or close; with
 * TEST_PLUGIN_WHILE, only while that file exists. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "test_plugin.h"

#include <signal.h>
#include <softdpu/urom_plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static ucs_list_link_t finished;
ucs_list_link_t held; /* NOLINT(misc-use-internal-linkage): two copies of the plugin must not share it. */
static int hosts_gone;

static void crash(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGABRT, SIG_DFL);
    abort();
}

static doca_error_t mishap(const char* step) {
    const char* wanted = getenv("TEST_PLUGIN");
    if (wanted == NULL || strncmp(wanted, step, strlen(step)) != 0) return DOCA_SUCCESS;
    const char* marker = getenv("TEST_PLUGIN_WHILE");
    if (marker != NULL && access(marker, F_OK) != 0) return DOCA_SUCCESS;
    if (strstr(wanted, "crash") != NULL) crash();
    if (strstr(wanted, "hang") != NULL) sleep(100);
    return DOCA_ERROR_INITIALIZATION;
}

static void notify(ucs_list_link_t* list, const struct urom_worker_cmd_desc* command, doca_error_t status,
                   const void* bytes, size_t length) {
    struct urom_worker_notif_desc* made = calloc(1, sizeof(*made) + length);
    made->dest_id = command->dest_id;
    made->worker_notif.type = command->worker_cmd.type;
    made->worker_notif.urom_context = command->worker_cmd.urom_context;
    made->worker_notif.len = length;
    made->worker_notif.status = status;
    if (bytes != NULL) memcpy(made->worker_notif.plugin_notif, bytes, length);
    ucs_list_add_tail(list, &made->entry);
}

static void move_all(ucs_list_link_t* to, ucs_list_link_t* from) {
    ucs_list_splice_tail(to, from);
    ucs_list_head_init(from);
}

static doca_error_t look_up(struct urom_worker_ctx* ctx, int letter, const char* words, char* answer, size_t room) {
    char* rest = NULL;
    const uint64_t member = strtoull(words, &rest, 10);
    void* first = NULL;
    void* second = NULL;
    size_t first_length = 0;
    size_t second_length = 0;
    int segment = 0;
    if (letter == TEST_ADDRESS) {
        const doca_error_t status = doca_urom_worker_domain_addr_lookup(ctx, member, &first);
        if (status == DOCA_SUCCESS) snprintf(answer, room, "%d", *(pid_t*)first);
        return status;
    }
    const doca_error_t status = doca_urom_worker_domain_seg_lookup(ctx, member, strtoull(rest, NULL, 10), &segment);
    if (status != DOCA_SUCCESS) return status;
    doca_urom_worker_domain_memh_lookup(ctx, member, segment, &first_length, &first);
    doca_urom_worker_domain_mkey_lookup(ctx, member, segment, &second_length, &second);
    snprintf(answer, room, "%d %.*s %.*s", segment, (int)first_length, (char*)first, (int)second_length, (char*)second);
    return DOCA_SUCCESS;
}

static void answer_in_words(struct urom_worker_ctx* ctx, const struct urom_worker_cmd_desc* command) {
    const int letter = command->worker_cmd.plugin_cmd[0];
    char* words = strndup((const char*)command->worker_cmd.plugin_cmd + 1, command->worker_cmd.len - 1);
    char answer[256] = "";
    doca_error_t status = DOCA_SUCCESS;
    if (letter == TEST_PID || letter == TEST_GONE) {
        snprintf(answer, sizeof(answer), "%d", letter == TEST_PID ? getpid() : hosts_gone);
    } else if (letter == TEST_VARIABLE) {
        const char* value = getenv(words);
        snprintf(answer, sizeof(answer), "%s", value != NULL ? value : "");
    } else {
        status = look_up(ctx, letter, words, answer, sizeof(answer));
    }
    notify(&finished, command, status, answer, strlen(answer));
    free(words);
}

static doca_error_t take_command(struct urom_worker_ctx* ctx, ucs_list_link_t* commands) {
    struct urom_worker_cmd_desc* command = (struct urom_worker_cmd_desc*)commands->next;
    const uint8_t* bytes = command->worker_cmd.plugin_cmd;
    if (command->worker_cmd.len == 0 || bytes[0] == TEST_REFUSE) return DOCA_ERROR_BAD_CONFIG;
    const size_t length = command->worker_cmd.len - 1;
    ucs_list_del(&command->entry);
    if (bytes[0] == TEST_CRASH) crash();
    if (bytes[0] == TEST_ASTRAY) command->dest_id = 0;
    if (bytes[0] == TEST_TWICE || bytes[0] == TEST_ASTRAY) notify(&finished, command, DOCA_SUCCESS, bytes + 1, length);
    if (bytes[0] == TEST_ECHO || bytes[0] == TEST_TWICE || bytes[0] == TEST_HOLD) {
        notify(bytes[0] == TEST_HOLD ? &held : &finished, command, DOCA_SUCCESS, bytes + 1, length);
        if (bytes[0] == TEST_ECHO) move_all(&finished, &held);
    } else if (bytes[0] == TEST_FAIL || bytes[0] == TEST_OVERSIZE) {
        notify(&finished, command, DOCA_ERROR_TOO_BIG, NULL, bytes[0] == TEST_FAIL ? 0 : 5000);
    } else if (bytes[0] != TEST_ASTRAY) {
        answer_in_words(ctx, command);
    }
    free(command);
    return DOCA_SUCCESS;
}

static doca_error_t open_plugin(struct urom_worker_ctx* ctx) {
    (void)ctx;
    ucs_list_head_init(&finished);
    ucs_list_head_init(&held);
    return mishap("open");
}

static void close_plugin(struct urom_worker_ctx* ctx) {
    (void)ctx;
    mishap("close");
    puts("the test plugin closed");
}

static doca_error_t give_address(struct urom_worker_ctx* ctx, void* address, size_t* length) {
    (void)ctx;
    const int fits = *length >= sizeof(pid_t);
    *length = sizeof(pid_t);
    if (!fits) return DOCA_ERROR_INVALID_VALUE;
    *(pid_t*)address = getpid();
    return mishap("address");
}

static doca_error_t progress(struct urom_worker_ctx* ctx, ucs_list_link_t* notifications) {
    (void)ctx;
    if (ucs_list_is_empty(&finished)) return DOCA_ERROR_EMPTY;
    move_all(notifications, &finished);
    return DOCA_SUCCESS;
}

static doca_error_t pack(struct urom_worker_notify* notification, size_t* length, void* packed) {
    *length = sizeof(*notification) + notification->len;
    memcpy(packed, notification, *length);
    return DOCA_SUCCESS;
}

doca_error_t urom_plugin_get_iface(struct urom_plugin_iface* iface) {
    *iface = (struct urom_plugin_iface){0, open_plugin, close_plugin, give_address, take_command, progress, pack};
    return mishap("load");
}

doca_error_t urom_plugin_get_version(uint64_t* version) {
    *version = TEST_PLUGIN_VERSION;
    return DOCA_SUCCESS;
}

void softdpu_urom_plugin_host_gone(struct urom_worker_ctx* ctx, uint64_t dest_id) {
    (void)ctx;
    (void)dest_id;
    ++hosts_gone;
}

#ifdef TEST_PLUGIN_HOOKS
void softdpu_urom_plugin_describe(const void* command, size_t length, const char** operation, uint64_t* bytes) {
    const int letter = length > 0 ? *(const char*)command : 0;
    if (letter == TEST_ECHO) *operation = "echo";
    if (letter == TEST_HOLD) *operation = "hold";
    if (letter == TEST_FAIL) *operation = "a \"b\"\\\n\xc3\xa9\xff";
    *bytes = 1000 * (length - 1);
}

void softdpu_urom_plugin_fabric_down(struct urom_worker_ctx* ctx) {
    (void)ctx;
    for (ucs_list_link_t* entry = held.next; entry != &held; entry = entry->next)
        ((struct urom_worker_notif_desc*)entry)->worker_notif.status = DOCA_ERROR_CONNECTION_RESET;
    move_all(&finished, &held);
}
#endif
