/* SPDX-License-Identifier: Apache-2.0 */
/* The DPU's half: a Comch server that serves one request of one host, and ends when that host leaves. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <doca_ctx.h>

#include "worker.h"

struct dpu {
    struct doca_dev* device;
    struct doca_dev_rep* representor;
    struct doca_pe* engine;
    struct doca_comch_server* server;
    struct doca_comch_connection* host; /* The first to ask. */
    bool asked;
    bool host_left;
    struct request request;
    size_t descriptor_length;
};

static struct dpu* dpu_of(const struct doca_comch_connection* connection) {
    union doca_data data;
    doca_ctx_get_user_data(doca_comch_server_as_ctx(doca_comch_server_get_server_ctx(connection)), &data);
    return data.ptr;
}

static void on_request(struct doca_comch_event_msg_recv* event, uint8_t* message, uint32_t length,
                       struct doca_comch_connection* connection) {
    (void)event;
    struct dpu* dpu = dpu_of(connection);
    if (dpu->asked || length <= offsetof(struct request, descriptor) || length > sizeof(struct request)) {
        fprintf(stderr, "dpu: ignoring a message of %" PRIu32 " bytes\n", length);
        return;
    }
    memcpy(&dpu->request, message, length);
    dpu->descriptor_length = length - offsetof(struct request, descriptor);
    dpu->host = connection;
    dpu->asked = true;
}

static void on_connect(struct doca_comch_event_connection_status_changed* event,
                       struct doca_comch_connection* connection, uint8_t succeeded) {
    (void)event;
    (void)connection;
    if (!succeeded) fputs("dpu: a host failed to connect\n", stderr);
}

static void on_disconnect(struct doca_comch_event_connection_status_changed* event,
                          struct doca_comch_connection* connection, uint8_t succeeded) {
    (void)event;
    (void)succeeded;
    struct dpu* dpu = dpu_of(connection);
    dpu->host_left |= connection == dpu->host;
}

/* The host's function on the same port. */
static doca_error_t open_representor(struct dpu* dpu) {
    struct doca_devinfo_rep** list;
    uint32_t count;
    TRY(doca_devinfo_rep_create_list(dpu->device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    const doca_error_t status = count > 0 ? doca_dev_rep_open(list[0], &dpu->representor) : DOCA_ERROR_NOT_FOUND;
    doca_devinfo_rep_destroy_list(list);
    return status;
}

static doca_error_t start_server(struct dpu* dpu) {
    TRY(doca_comch_server_create(dpu->device, dpu->representor, SERVICE_NAME, &dpu->server));
    struct doca_ctx* context = doca_comch_server_as_ctx(dpu->server);
    TRY(doca_comch_server_task_send_set_conf(dpu->server, free_send_task, free_send_task, 1));
    TRY(doca_comch_server_event_msg_recv_register(dpu->server, on_request));
    TRY(doca_comch_server_event_connection_status_changed_register(dpu->server, on_connect, on_disconnect));
    TRY(doca_ctx_set_user_data(context, (union doca_data){.ptr = dpu}));
    TRY(doca_pe_connect_ctx(dpu->engine, context));
    TRY(doca_ctx_start(context));
    return DOCA_SUCCESS;
}

static doca_error_t run(struct dpu* dpu, const char* pci_address) {
    TRY(open_device(pci_address, &dpu->device));
    TRY(open_representor(dpu));
    TRY(doca_pe_create(&dpu->engine));
    TRY(start_server(dpu));
    puts("dpu:  waiting for the host");
    fflush(stdout);
    TRY(wait_for(dpu->engine, &dpu->asked));

    struct reply reply = {0};
    reply.status = capitalize(dpu->device, dpu->engine, &dpu->request, dpu->descriptor_length, &reply.letters_changed);
    if (reply.status == DOCA_SUCCESS) printf("dpu:  read and wrote %" PRIu64 " bytes by DMA\n", dpu->request.length);
    fflush(stdout);
    if (dpu->host_left) return report("answering the host", DOCA_ERROR_CONNECTION_RESET);
    struct doca_comch_task_send* task;
    TRY(doca_comch_server_task_send_alloc_init(dpu->server, dpu->host, &reply, sizeof(reply), &task));
    TRY(submit_send_task(task));
    TRY(wait_for(dpu->engine, &dpu->host_left));
    return (doca_error_t)reply.status;
}

int main(int argc, char** argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fprintf(stderr, "Usage: %s [PCI_ADDRESS]\nThe default is 03:00.0.\n", argv[0]);
        return 2;
    }
    struct dpu dpu = {0};
    const doca_error_t status = run(&dpu, argc == 2 ? argv[1] : "03:00.0");
    if (dpu.server != NULL) {
        stop_context(dpu.engine, doca_comch_server_as_ctx(dpu.server));
        doca_comch_server_destroy(dpu.server);
    }
    if (dpu.engine != NULL) doca_pe_destroy(dpu.engine);
    if (dpu.representor != NULL) doca_dev_rep_close(dpu.representor);
    if (dpu.device != NULL) doca_dev_close(dpu.device);
    return status == DOCA_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
