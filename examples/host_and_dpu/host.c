/* SPDX-License-Identifier: Apache-2.0 */
/* The host's half: exports a text, tells the DPU over Comch, sleeps while the DPU works on it, and checks the result.
 */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <doca_ctx.h>
#include <doca_mmap.h>

#include "common.h"

#define BEFORE "hello from the host. "
#define AFTER "HELLO FROM THE HOST. "
enum { PHRASE_LENGTH = sizeof(BEFORE) - 1, TEXT_LENGTH = 8 << 20 };

struct host {
    struct doca_dev* device;
    struct doca_pe* engine;
    struct doca_mmap* mmap;
    struct doca_comch_client* client;
    char* text;
    bool settled;  /* The connection is up, or has failed. */
    bool finished; /* The reply has come, or never will. */
    struct reply reply;
};

static void on_state(const union doca_data data, struct doca_ctx* context, enum doca_ctx_states before,
                     enum doca_ctx_states state) {
    (void)context;
    (void)before;
    struct host* host = data.ptr;
    host->settled |= state != DOCA_CTX_STATE_STARTING;
    host->finished |= state == DOCA_CTX_STATE_IDLE;
}

static void on_reply(struct doca_comch_event_msg_recv* event, uint8_t* message, uint32_t length,
                     struct doca_comch_connection* connection) {
    (void)event;
    union doca_data data;
    doca_ctx_get_user_data(doca_comch_client_as_ctx(doca_comch_client_get_client_ctx(connection)), &data);
    struct host* host = data.ptr;
    if (length == sizeof(host->reply)) memcpy(&host->reply, message, length);
    host->finished = true;
}

static doca_error_t map_text(struct host* host) {
    host->text = aligned_alloc(64, TEXT_LENGTH);
    if (host->text == NULL) return report("aligned_alloc", DOCA_ERROR_NO_MEMORY);
    for (size_t i = 0; i < TEXT_LENGTH; i++) host->text[i] = BEFORE[i % PHRASE_LENGTH];
    TRY(doca_mmap_create(&host->mmap));
    TRY(doca_mmap_set_memrange(host->mmap, host->text, TEXT_LENGTH));
    TRY(doca_mmap_set_permissions(host->mmap, DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_PCI_READ_WRITE));
    TRY(doca_mmap_add_dev(host->mmap, host->device));
    TRY(doca_mmap_start(host->mmap));
    return DOCA_SUCCESS;
}

static doca_error_t connect_to_dpu(struct host* host) {
    TRY(doca_comch_client_create(host->device, SERVICE_NAME, &host->client));
    struct doca_ctx* context = doca_comch_client_as_ctx(host->client);
    TRY(doca_comch_client_task_send_set_conf(host->client, free_send_task, free_send_task, 1));
    TRY(doca_comch_client_event_msg_recv_register(host->client, on_reply));
    TRY(doca_ctx_set_user_data(context, (union doca_data){.ptr = host}));
    TRY(doca_ctx_set_state_changed_cb(context, on_state));
    TRY(doca_pe_connect_ctx(host->engine, context));
    const doca_error_t started = doca_ctx_start(context);
    if (started != DOCA_ERROR_IN_PROGRESS) return report("connecting to the DPU's half", started);
    TRY(wait_for(host->engine, &host->settled));
    return DOCA_SUCCESS;
}

static doca_error_t ask_dpu(struct host* host) {
    struct request request = {.address = (uintptr_t)host->text, .length = TEXT_LENGTH};
    const void* descriptor;
    size_t descriptor_length;
    TRY(doca_mmap_export_pci(host->mmap, host->device, &descriptor, &descriptor_length));
    if (descriptor_length > sizeof(request.descriptor)) return report("the descriptor", DOCA_ERROR_TOO_BIG);
    memcpy(request.descriptor, descriptor, descriptor_length);

    struct doca_comch_connection* connection;
    struct doca_comch_task_send* task;
    const uint32_t length = (uint32_t)(offsetof(struct request, descriptor) + descriptor_length);
    TRY(doca_comch_client_get_connection(host->client, &connection));
    TRY(doca_comch_client_task_send_alloc_init(host->client, connection, &request, length, &task));
    TRY(submit_send_task(task));
    TRY(wait_for(host->engine, &host->finished));
    return host->reply.status == DOCA_SUCCESS ? DOCA_SUCCESS : report("the DPU", (doca_error_t)host->reply.status);
}

static doca_error_t run(struct host* host, const char* pci_address) {
    TRY(open_device(pci_address, &host->device));
    TRY(doca_pe_create(&host->engine));
    TRY(map_text(host));
    TRY(connect_to_dpu(host));
    printf("host: offering %d MiB of \"%.*s...\"\n", TEXT_LENGTH >> 20, PHRASE_LENGTH, host->text);
    fflush(stdout);
    TRY(ask_dpu(host));
    for (size_t i = 0; i < TEXT_LENGTH; i++) {
        if (host->text[i] != AFTER[i % PHRASE_LENGTH]) return report("checking the text", DOCA_ERROR_UNEXPECTED);
    }
    printf("host: it now reads \"%.*s...\"; %" PRIu64 " letters changed, and every byte is right\n", PHRASE_LENGTH,
           host->text, host->reply.letters_changed);
    return DOCA_SUCCESS;
}

int main(int argc, char** argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fprintf(stderr, "Usage: %s [PCI_ADDRESS]\nThe default is b1:00.0. Start the DPU's half first.\n", argv[0]);
        return 2;
    }
    struct host host = {.reply.status = DOCA_ERROR_CONNECTION_RESET};
    const doca_error_t status = run(&host, argc == 2 ? argv[1] : "b1:00.0");
    if (host.client != NULL) {
        stop_context(host.engine, doca_comch_client_as_ctx(host.client));
        doca_comch_client_destroy(host.client);
    }
    if (host.mmap != NULL) doca_mmap_destroy(host.mmap);
    if (host.engine != NULL) doca_pe_destroy(host.engine);
    if (host.device != NULL) doca_dev_close(host.device);
    free(host.text);
    return status == DOCA_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
