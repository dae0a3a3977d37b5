// SPDX-License-Identifier: Apache-2.0
// program host|dpu [late]: a correct user's program, with Comch, DMA, RDMA and a sync event over memory from malloc.
// With `late`, the main thread ends first, and the program leaves a service open.
#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_comch.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_mmap.h>
#include <doca_pe.h>
#include <doca_rdma.h>
#include <doca_sync_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)))
#define OK(call) REQUIRE((call) == DOCA_SUCCESS)
#define UNTIL(condition) \
    while (!(condition)) \
        if (doca_pe_progress(engine) == 0) usleep(200)

// Each side's memory has these parts. Nobody sets the bytes of UNSET, which are copied all the same.
enum part { BY_DMA, BY_WRITE, BY_SEND, UNSET, PARTS };
enum { PART_SIZE = 100000, PATTERN = 0x5A };
// What the host says, in this order.
enum message { PCI_EXPORT, RDMA_EXPORT, EVENT, RDMA_CONNECTION, MESSAGES };

static const uint32_t rights =
    DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ | DOCA_ACCESS_FLAG_RDMA_WRITE;
static const union doca_data none;
static bool is_dpu, is_late;
static pthread_t main_thread;
static struct doca_dev* device;
static struct doca_dev_rep* representor;
static struct doca_pe* engine;
static struct doca_buf_inventory* inventory;
static struct doca_comch_server* server;
static struct doca_comch_client* client;
static struct doca_comch_connection* connection;
static struct doca_rdma* rdma;
static struct doca_rdma_connection* queue_pair;
static struct doca_sync_event* event;
static struct doca_mmap* own;
static char* memory;
static struct doca_buf* bufs[16];
static int buf_count, tasks_left, heard;
static struct {
    char bytes[4080];
    size_t size;
} inbox[MESSAGES];

static void finish(struct doca_task* task) {
    OK(doca_task_get_status(task));
    doca_task_free(task);
    --tasks_left;
}

#define CALLBACK(type)                                                                      \
    static void on_##type(struct doca_##type* task, union doca_data a, union doca_data b) { \
        (void)a, (void)b;                                                                   \
        finish(doca_##type##_as_task(task));                                                \
    }
CALLBACK(comch_task_send)
CALLBACK(dma_task_memcpy)
CALLBACK(rdma_task_read)
CALLBACK(rdma_task_write)
CALLBACK(rdma_task_send)
CALLBACK(rdma_task_receive)

static void submit(struct doca_task* task) {
    ++tasks_left;
    OK(doca_task_submit(task));
}

static void on_message(struct doca_comch_event_msg_recv* unused, uint8_t* bytes, uint32_t size,
                       struct doca_comch_connection* from) {
    (void)unused;
    connection = from;
    memcpy(inbox[heard].bytes, bytes, size);
    inbox[heard++].size = size;
}

static void on_connection(struct doca_comch_event_connection_status_changed* unused,
                          struct doca_comch_connection* which, uint8_t succeeded) {
    (void)unused, (void)which, (void)succeeded;
}

static void say(const void* bytes, size_t size) {
    struct doca_comch_task_send* task;
    OK(is_dpu ? doca_comch_server_task_send_alloc_init(server, connection, bytes, size, &task)
              : doca_comch_client_task_send_alloc_init(client, connection, bytes, size, &task));
    submit(doca_comch_task_send_as_task(task));
    UNTIL(tasks_left == 0);
}

static bool is(struct doca_ctx* context, enum doca_ctx_states wanted) {
    enum doca_ctx_states state;
    OK(doca_ctx_get_state(context, &state));
    return state == wanted;
}

static void start(struct doca_ctx* context) {
    OK(doca_pe_connect_ctx(engine, context));
    const doca_error_t status = doca_ctx_start(context);
    REQUIRE(status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS);
    UNTIL(!is(context, DOCA_CTX_STATE_STARTING));
    REQUIRE(is(context, DOCA_CTX_STATE_RUNNING));
}

static void stop(struct doca_ctx* context) {
    doca_ctx_stop(context);
    UNTIL(is(context, DOCA_CTX_STATE_IDLE));
}

static struct doca_buf* part(struct doca_mmap* mmap, enum part which, bool full) {
    void* base;
    size_t size;
    OK(doca_mmap_get_memrange(mmap, &base, &size));
    char* at = (char*)base + which * PART_SIZE;
    OK(doca_buf_inventory_buf_get_by_args(inventory, mmap, at, PART_SIZE, at, full ? PART_SIZE : 0, &bufs[buf_count]));
    return bufs[buf_count++];
}

static void release_bufs(void) {
    while (buf_count > 0) OK(doca_buf_dec_refcount(bufs[--buf_count], NULL));
}

static void check(enum part which) {
    for (int i = 0; i < PART_SIZE; ++i) REQUIRE(memory[which * PART_SIZE + i] == PATTERN);
}

static void set_up(void) {
    struct doca_devinfo** list;
    uint32_t count;
    OK(doca_devinfo_create_list(&list, &count));
    for (uint32_t i = 0; device == NULL && i < count; ++i) {
        uint8_t equal;
        OK(doca_devinfo_is_equal_pci_addr(list[i], is_dpu ? "03:00.0" : "b1:00.0", &equal));
        if (equal) OK(doca_dev_open(list[i], &device));
    }
    OK(doca_devinfo_destroy_list(list));
    OK(doca_pe_create(&engine));
    OK(doca_buf_inventory_create(16, &inventory));
    OK(doca_buf_inventory_start(inventory));
    memory = malloc(PARTS * PART_SIZE);
    OK(doca_mmap_create(&own));
    OK(doca_mmap_add_dev(own, device));
    OK(doca_mmap_set_permissions(own, rights | DOCA_ACCESS_FLAG_PCI_READ_WRITE));
    OK(doca_mmap_set_memrange(own, memory, PARTS * PART_SIZE));
    OK(doca_mmap_start(own));
    OK(doca_rdma_create(device, &rdma));
    OK(doca_rdma_set_permissions(rdma, rights));
    OK(doca_rdma_task_read_set_conf(rdma, on_rdma_task_read, on_rdma_task_read, 2));
    OK(doca_rdma_task_write_set_conf(rdma, on_rdma_task_write, on_rdma_task_write, 2));
    OK(doca_rdma_task_send_set_conf(rdma, on_rdma_task_send, on_rdma_task_send, 2));
    OK(doca_rdma_task_receive_set_conf(rdma, on_rdma_task_receive, on_rdma_task_receive, 2));
    start(doca_rdma_as_ctx(rdma));
}

static void join_rdma(int message) {
    const void* descriptor;
    size_t size;
    OK(doca_rdma_export(rdma, &descriptor, &size, &queue_pair));
    say(descriptor, size);
    UNTIL(heard > message);
    OK(doca_rdma_connect(rdma, inbox[message].bytes, inbox[message].size, queue_pair));
}

static void be_host(void) {
    OK(doca_comch_client_create(device, "program", &client));
    OK(doca_comch_client_task_send_set_conf(client, on_comch_task_send, on_comch_task_send, 1));
    OK(doca_comch_client_event_msg_recv_register(client, on_message));
    start(doca_comch_client_as_ctx(client));
    OK(doca_comch_client_get_connection(client, &connection));
    const void* descriptor;
    const uint8_t* event_descriptor;
    size_t size;
    OK(doca_mmap_export_pci(own, device, &descriptor, &size));
    say(descriptor, size);
    OK(doca_mmap_export_rdma(own, device, &descriptor, &size));
    say(descriptor, size);
    OK(doca_sync_event_create(&event));
    OK(doca_sync_event_add_publisher_location_remote_pci(event));
    OK(doca_sync_event_add_subscriber_location_cpu(event, device));
    OK(doca_sync_event_start(event));
    OK(doca_sync_event_export_to_remote_pci(event, device, &event_descriptor, &size));
    say(event_descriptor, size);
    join_rdma(0);

    OK(doca_sync_event_wait_eq(event, 1, UINT64_MAX));
    check(BY_DMA);
    for (enum part which = BY_SEND; which <= UNSET; ++which) {
        struct doca_rdma_task_receive* receive;
        OK(doca_rdma_task_receive_allocate_init(rdma, part(own, which, false), none, &receive));
        submit(doca_rdma_task_receive_as_task(receive));
    }
    UNTIL(tasks_left == 0);
    check(BY_WRITE);
    check(BY_SEND);
    OK(doca_sync_event_update_set(event, 2));
    UNTIL(heard == 2);
    release_bufs();
    stop(doca_comch_client_as_ctx(client));
    OK(doca_comch_client_destroy(client));
    OK(doca_sync_event_destroy(event));
}

static void copy(struct doca_dma* dma, struct doca_buf* from, struct doca_buf* to) {
    struct doca_dma_task_memcpy* task;
    OK(doca_dma_task_memcpy_alloc_init(dma, from, to, none, &task));
    submit(doca_dma_task_memcpy_as_task(task));
    UNTIL(tasks_left == 0);
}

static void use_dma(struct doca_mmap* host) {
    struct doca_dma* dma;
    OK(doca_dma_create(device, &dma));
    OK(doca_dma_task_memcpy_set_conf(dma, on_dma_task_memcpy, on_dma_task_memcpy, 1));
    start(doca_dma_as_ctx(dma));
    copy(dma, part(own, UNSET, true), part(host, UNSET, false));
    memset(memory, PATTERN, PART_SIZE);
    copy(dma, part(own, BY_DMA, true), part(host, BY_DMA, false));
    copy(dma, part(host, BY_DMA, true), part(own, BY_WRITE, false));
    check(BY_WRITE);
    stop(doca_dma_as_ctx(dma));
    OK(doca_dma_destroy(dma));
}

static void use_rdma(struct doca_mmap* host) {
    struct doca_rdma_task_write* write;
    struct doca_rdma_task_read* read;
    OK(doca_rdma_task_write_allocate_init(rdma, queue_pair, part(own, BY_WRITE, true), part(host, BY_WRITE, false),
                                          none, &write));
    submit(doca_rdma_task_write_as_task(write));
    OK(doca_rdma_task_read_allocate_init(rdma, queue_pair, part(host, BY_WRITE, true), part(own, BY_SEND, false), none,
                                         &read));
    submit(doca_rdma_task_read_as_task(read));
    UNTIL(tasks_left == 0);
    check(BY_SEND);
    for (enum part which = BY_SEND; which <= UNSET; ++which) {
        struct doca_rdma_task_send* send;
        OK(doca_rdma_task_send_allocate_init(rdma, queue_pair, part(own, which, true), none, &send));
        submit(doca_rdma_task_send_as_task(send));
    }
    UNTIL(tasks_left == 0);
}

static void be_dpu(void) {
    struct doca_devinfo_rep** list;
    uint32_t count;
    OK(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    OK(doca_dev_rep_open(list[0], &representor));
    OK(doca_devinfo_rep_destroy_list(list));
    OK(doca_comch_server_create(device, representor, "program", &server));
    OK(doca_comch_server_task_send_set_conf(server, on_comch_task_send, on_comch_task_send, 1));
    OK(doca_comch_server_event_msg_recv_register(server, on_message));
    OK(doca_comch_server_event_connection_status_changed_register(server, on_connection, on_connection));
    start(doca_comch_server_as_ctx(server));
    puts("ready");
    fflush(stdout);
    UNTIL(heard == MESSAGES);
    join_rdma(RDMA_CONNECTION);

    struct doca_mmap* host[2];
    for (int i = PCI_EXPORT; i <= RDMA_EXPORT; ++i)
        OK(doca_mmap_create_from_export(NULL, inbox[i].bytes, inbox[i].size, device, &host[i]));
    OK(doca_sync_event_create_from_export(device, (uint8_t*)inbox[EVENT].bytes, inbox[EVENT].size, &event));
    OK(doca_sync_event_start(event));
    use_dma(host[PCI_EXPORT]);
    OK(doca_sync_event_update_set(event, 1));
    use_rdma(host[RDMA_EXPORT]);
    OK(doca_sync_event_wait_eq(event, 2, UINT64_MAX));
    OK(doca_sync_event_destroy(event));
    release_bufs();
    for (int i = PCI_EXPORT; i <= RDMA_EXPORT; ++i) OK(doca_mmap_destroy(host[i]));
    say("done", 4);
    if (is_late) return;
    stop(doca_comch_server_as_ctx(server));
    OK(doca_comch_server_destroy(server));
    OK(doca_dev_rep_close(representor));
}

static void* work(void* unused) {
    if (is_late) pthread_join(main_thread, NULL);
    set_up();
    is_dpu ? be_dpu() : be_host();
    if (is_late) return unused;
    stop(doca_rdma_as_ctx(rdma));
    OK(doca_rdma_destroy(rdma));
    OK(doca_mmap_destroy(own));
    free(memory);
    OK(doca_buf_inventory_destroy(inventory));
    OK(doca_pe_destroy(engine));
    OK(doca_dev_close(device));
    return unused;
}

int main(int argc, char** argv) {
    REQUIRE(argc >= 2);
    is_dpu = strcmp(argv[1], "dpu") == 0;
    is_late = argc > 2;
    if (!is_late) return work(NULL) != NULL;
    pthread_t worker;
    main_thread = pthread_self();
    REQUIRE(prctl(PR_SET_NAME, is_dpu ? "async" : "softdpu-program") == 0); /* Like threads that are not its own. */
    REQUIRE(pthread_create(&worker, NULL, work, NULL) == 0);
    pthread_exit(NULL);
}
