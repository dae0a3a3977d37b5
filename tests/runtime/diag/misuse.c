/* SPDX-License-Identifier: Apache-2.0 */
// `misuse CASE bad` breaks one rule, and `misuse CASE good` is its near twin, which does not.
#include <doca_erasure_coding.h>
#include <doca_log.h>
#include <doca_mmap_advise.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "copier.h"

void flow_unprocessed(struct doca_dev* dev, bool bad);
void flow_not_exported(struct doca_dev* dev, bool bad);
void flow_untyped(struct doca_dev* dev, bool bad);
void flow_unmatched(struct doca_dev* dev, bool bad);
void flow_duplicate(struct doca_dev* dev, bool bad);
void flow_zero_ttl(struct doca_dev* dev, bool bad);
void flow_unmasked_meta(struct doca_dev* dev, bool bad);

static struct copier c;
static bool bad;

static struct doca_task* submitted(int from, int to) {
    struct doca_task* task = copier_task(&c, from, to);
    TRY(doca_task_submit(task));
    return task;
}

static struct doca_buf* destination_of(struct doca_task* task) {
    return doca_dma_task_memcpy_get_dst((struct doca_dma_task_memcpy*)task);
}

static void keep(struct doca_task* task) { (void)task; }

static void source_changed(void) {
    submitted(0, 1);
    c.blocks[bad ? 0 : 2][BLOCK_SIZE - 1] ^= (char)0x80;
    copier_wait(&c, 1);
}

static void source_written_by_a_task(void) {
    c.blocks[0][0] = 1;
    submitted(0, 1);
    if (!bad) copier_wait(&c, 1);
    submitted(1, 2);
    copier_wait(&c, 2);
}

static void overlapping_writes(void) {
    submitted(0, 1);
    if (!bad) copier_wait(&c, 1);
    submitted(2, 1);
    copier_wait(&c, 2);
}

/* The second destination's room always covers the first. Only the bytes written count. */
static void overlap_by_one_byte(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    struct doca_buf* wide = NULL;
    TRY(doca_buf_inventory_buf_get_by_addr(c.inventory, c.mmap, c.blocks[1] + bad, 3 * BLOCK_SIZE, &wide));
    doca_buf_dec_refcount(destination_of(task), NULL);
    doca_dma_task_memcpy_set_dst((struct doca_dma_task_memcpy*)task, wide);
    submitted(0, 2);
    TRY(doca_task_submit(task));
    copier_wait(&c, 2);
}

static void buffer_released(void) {
    c.on_end = keep;
    struct doca_task* task = submitted(0, 1);
    if (!bad) copier_wait(&c, 1);
    doca_buf_dec_refcount(destination_of(task), NULL);
    copier_wait(&c, 1);
    doca_buf_dec_refcount((struct doca_buf*)doca_dma_task_memcpy_get_src((struct doca_dma_task_memcpy*)task), NULL);
    doca_task_free(task);
}

static void mmap_released(void) {
    submitted(0, 1);
    if (!bad) copier_wait(&c, 1);
    doca_mmap_stop(c.mmap);
    copier_wait(&c, 1);
}

static void on_encoded(struct doca_ec_task_create* task, union doca_data own, union doca_data context) {
    (void)own, (void)context;
    ++c.completed;
    doca_task_free(doca_ec_task_create_as_task(task));
}

static void matrix_released(void) {
    struct doca_ec* ec = NULL;
    struct doca_ec_matrix* matrix = NULL;
    struct doca_ec_task_create* task = NULL;
    struct doca_task* lender = copier_task(&c, 0, 1);
    TRY(doca_ec_create(c.dev, &ec));
    TRY(doca_ec_task_create_set_conf(ec, on_encoded, on_encoded, 1));
    TRY(doca_pe_connect_ctx(c.pe, doca_ec_as_ctx(ec)));
    TRY(doca_ctx_start(doca_ec_as_ctx(ec)));
    TRY(doca_ec_matrix_create(ec, DOCA_EC_MATRIX_TYPE_CAUCHY, 2, 1, &matrix));
    TRY(doca_ec_task_create_allocate_init(ec, matrix,
                                          doca_dma_task_memcpy_get_src((struct doca_dma_task_memcpy*)lender),
                                          destination_of(lender), (union doca_data){0}, &task));
    TRY(doca_task_submit(doca_ec_task_create_as_task(task)));
    if (bad) doca_ec_matrix_destroy(matrix);
    copier_wait(&c, 1);
    TRY(doca_ec_matrix_destroy(matrix));
    TRY(doca_ctx_stop(doca_ec_as_ctx(ec)));
    TRY(doca_ec_destroy(ec));
    copier_free(lender);
}

static void task_released(void) {
    struct doca_task* task = submitted(0, 1);
    if (bad) doca_task_free(task);
    copier_wait(&c, 1);
}

static void submitted_twice(void) {
    c.on_end = keep;
    struct doca_task* task = submitted(0, 1);
    if (!bad) {
        copier_wait(&c, 1);
        TRY(doca_buf_reset_data_len(destination_of(task)));
    }
    doca_task_submit(task);
    copier_wait(&c, bad ? 1 : 2);
    copier_free(task);
}

static void changed_in_flight(void) {
    struct doca_task* task = bad ? submitted(0, 1) : copier_task(&c, 0, 1);
    doca_dma_task_memcpy_set_dst((struct doca_dma_task_memcpy*)task, destination_of(task));
    if (!bad) TRY(doca_task_submit(task));
    copier_wait(&c, 1);
}

static void buffer_changed_in_flight(void) {
    struct doca_dma_task_memcpy* copy = (struct doca_dma_task_memcpy*)submitted(0, 1);
    TRY(doca_buf_set_data_len((struct doca_buf*)doca_dma_task_memcpy_get_src(copy), BLOCK_SIZE - bad));
    copier_wait(&c, 1);
}

static void used_after_free(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    if (!bad) doca_task_get_status(task);
    copier_free(task);
    if (bad) doca_task_get_status(task);
}

/* malloc would give the second map the first one's address. */
static void stale_mmap(void) {
    struct doca_mmap* first = NULL;
    struct doca_mmap* second = NULL;
    TRY(doca_mmap_create(&first));
    TRY(doca_mmap_destroy(first));
    TRY(doca_mmap_create(&second));
    if ((doca_mmap_add_dev(bad ? first : second, c.dev) == DOCA_ERROR_INVALID_VALUE) != bad) exit(1);
    TRY(doca_mmap_destroy(second));
}

static void stale_buffer(void) {
    c.on_end = keep;
    struct doca_task* task = submitted(0, 1);
    struct doca_buf* copy = destination_of(task);
    size_t length = 0;
    copier_wait(&c, 1);
    if (!bad) doca_buf_get_data_len(copy, &length);
    copier_free(task);
    if (bad) doca_buf_get_data_len(copy, &length);
}

static void wrong_type(void) {
    if ((doca_ctx_stop(bad ? (struct doca_ctx*)c.mmap : doca_dma_as_ctx(c.dma)) == DOCA_ERROR_INVALID_VALUE) != bad)
        exit(1);
}

static void devinfo_for_dev(void) {
    struct doca_dma* dma = NULL;
    if (doca_dma_create(bad ? (struct doca_dev*)doca_dev_as_devinfo(c.dev) : c.dev, &dma) == DOCA_SUCCESS)
        TRY(doca_dma_destroy(dma));
}

static void no_handle(void) { doca_pe_progress(bad ? (struct doca_pe*)&c.pe : c.pe); }

static void* progress_once(void* unused) {
    doca_pe_progress(c.pe);
    return unused;
}

static void progress_on_a_thread(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, progress_once, NULL) != 0 || pthread_join(thread, NULL) != 0) exit(1);
}

static void share_engine(struct doca_task* task) {
    copier_free(task);
    if (bad) progress_on_a_thread();
}

static void engine_shared(void) {
    c.on_end = share_engine;
    submitted(0, 1);
    copier_wait(&c, 1);
    progress_on_a_thread();
}

static struct doca_pe* other_engine;

static void progress_inside(struct doca_task* task) {
    copier_free(task);
    doca_pe_progress(bad ? c.pe : other_engine);
}

static void engine_reentered(void) {
    TRY(doca_pe_create(&other_engine));
    c.on_end = progress_inside;
    submitted(0, 1);
    copier_wait(&c, 1);
    TRY(doca_pe_destroy(other_engine));
}

/* Goes on when the test closes the standard input. */
static void stall(bool progressing) {
    fd_set input;
    struct timeval pause;
    do {
        if (progressing) doca_pe_progress(c.pe);
        FD_ZERO(&input);
        FD_SET(0, &input);
        pause = (struct timeval){.tv_usec = 1000};
    } while (select(1, &input, NULL, NULL, &pause) == 0);
}

static void never_flushed(void) {
    TRY(doca_task_submit_ex(copier_task(&c, 0, 1), 0));
    if (!bad) doca_ctx_flush_tasks(doca_dma_as_ctx(c.dma));
    stall(true);
    if (bad) exit(0);
    copier_wait(&c, 1);
}

static void never_reported(void) {
    TRY(doca_task_submit_ex(copier_task(&c, 0, 1),
                            DOCA_TASK_SUBMIT_FLAG_FLUSH | DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS));
    if (!bad) submitted(0, 2);
    stall(true);
    if (bad) exit(0);
    copier_wait(&c, 2);
}

static void never_progressed(void) {
    submitted(0, 1);
    stall(!bad);
    if (bad) exit(0);
    copier_wait(&c, 1);
}

static void stuck_stopping(void) {
    c.on_end = bad ? keep : NULL;
    submitted(0, 1);
    doca_ctx_stop(doca_dma_as_ctx(c.dma));
    copier_wait(&c, 1);
    stall(true);
    if (bad) exit(0);
}

static void destroyed_while_stopping(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    doca_ctx_stop(doca_dma_as_ctx(c.dma));
    if (bad) doca_dma_destroy(c.dma);
    copier_free(task);
}

/* The exporter is a child, and maps the memory after the fork, so that this process has nothing there. */
static void import_touched(void) {
    int down[2];
    int up[2];
    if (pipe(down) != 0 || pipe(up) != 0) exit(1);
    if (fork() == 0) {
        char* memory =
            mmap((void*)0x3200000000, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        struct doca_mmap* own = NULL;
        const void* descriptor = NULL;
        size_t length = 0;
        close(down[1]);
        memory[7] = 42;
        TRY(doca_mmap_create(&own));
        TRY(doca_mmap_set_memrange(own, memory, BLOCK_SIZE));
        TRY(doca_mmap_set_permissions(own, DOCA_ACCESS_FLAG_PCI_READ_ONLY));
        TRY(doca_mmap_add_dev(own, c.dev));
        TRY(doca_mmap_start(own));
        TRY(doca_mmap_export_pci(own, c.dev, &descriptor, &length));
        if (write(up[1], descriptor, length) < 0 || read(down[0], memory, 1) < 0) exit(1);
        TRY(doca_mmap_destroy(own));
        exit(0);
    }
    char descriptor[1024];
    struct doca_mmap* import = NULL;
    struct doca_buf* remote = NULL;
    void* address = NULL;
    size_t length = 0;
    TRY(doca_mmap_create_from_export(NULL, descriptor, (size_t)read(up[0], descriptor, sizeof(descriptor)), c.dev,
                                     &import));
    TRY(doca_mmap_get_memrange(import, &address, &length));
    TRY(doca_buf_inventory_buf_get_by_data(c.inventory, import, address, length, &remote));
    struct doca_dma_task_memcpy* copy = (struct doca_dma_task_memcpy*)copier_task(&c, 0, 1);
    doca_buf_dec_refcount((struct doca_buf*)doca_dma_task_memcpy_get_src(copy), NULL);
    doca_dma_task_memcpy_set_src(copy, remote);
    TRY(doca_task_submit(doca_dma_task_memcpy_as_task(copy)));
    copier_wait(&c, 1);
    if ((bad ? (volatile char*)address : c.blocks[1])[7] != 42) exit(1);
    TRY(doca_mmap_destroy(import));
    close(down[1]);
    wait(NULL);
}

static void copy_overlaps(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    TRY(doca_buf_inventory_buf_reuse_by_addr(destination_of(task), c.blocks[1] - bad, BLOCK_SIZE));
    TRY(doca_task_submit(task));
    copier_wait(&c, 1);
}

static void data_outside_buffer(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    TRY(doca_buf_set_data(destination_of(task), c.blocks[bad ? 3 : 1], 0));
    TRY(doca_task_submit(task));
    copier_wait(&c, 1);
    if (c.failed > 0) exit(1);
}

static void protected_memory(void) {
    char* memory = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct doca_mmap* own = NULL;
    struct doca_buf* source = NULL;
    memory[7] = 42;
    TRY(doca_mmap_create(&own));
    TRY(doca_mmap_set_memrange(own, memory, BLOCK_SIZE));
    TRY(doca_mmap_add_dev(own, c.dev));
    TRY(doca_mmap_start(own));
    TRY(doca_buf_inventory_buf_get_by_data(c.inventory, own, memory, BLOCK_SIZE, &source));
    mprotect(memory, BLOCK_SIZE, bad ? PROT_NONE : PROT_READ);
    struct doca_dma_task_memcpy* copy = (struct doca_dma_task_memcpy*)copier_task(&c, 0, 1);
    doca_buf_dec_refcount((struct doca_buf*)doca_dma_task_memcpy_get_src(copy), NULL);
    doca_dma_task_memcpy_set_src(copy, source);
    TRY(doca_task_submit(doca_dma_task_memcpy_as_task(copy)));
    copier_wait(&c, 1);
    if (c.blocks[1][7] != 42) exit(1);
    TRY(doca_mmap_destroy(own));
}

static void on_invalidated(struct doca_mmap_advise_task_invalidate_cache* task, union doca_data own,
                           union doca_data context) {
    (void)own, (void)context;
    ++c.completed;
    doca_task_free(doca_mmap_advise_task_invalidate_cache_as_doca_task(task));
}

static void invalidated_data_read(void) {
    struct doca_mmap_advise* advise = NULL;
    struct doca_mmap_advise_task_invalidate_cache* hint = NULL;
    struct doca_task* task = copier_task(&c, 0, 1);
    TRY(doca_mmap_advise_create(c.dev, &advise));
    TRY(doca_mmap_advise_task_invalidate_cache_set_conf(advise, on_invalidated, on_invalidated, 1));
    TRY(doca_pe_connect_ctx(c.pe, doca_mmap_advise_as_ctx(advise)));
    TRY(doca_ctx_start(doca_mmap_advise_as_ctx(advise)));
    TRY(doca_mmap_advise_task_invalidate_cache_alloc_init(
        advise, (struct doca_buf*)doca_dma_task_memcpy_get_src((struct doca_dma_task_memcpy*)task),
        (union doca_data){0}, &hint));
    TRY(doca_task_submit(doca_mmap_advise_task_invalidate_cache_as_doca_task(hint)));
    copier_wait(&c, 1);
    if (!bad) memset(c.blocks[0], 0, BLOCK_SIZE);
    TRY(doca_task_submit(task));
    copier_wait(&c, 2);
    TRY(doca_ctx_stop(doca_mmap_advise_as_ctx(advise)));
    TRY(doca_mmap_advise_destroy(advise));
}

static void freed_twice(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    copier_free(task);
    if (bad) doca_task_free(task);
}

static void released_twice(void) {
    struct doca_task* task = copier_task(&c, 0, 1);
    struct doca_buf* copy = destination_of(task);
    copier_free(task);
    if (bad) doca_buf_dec_refcount(copy, NULL);
}

static void end_other_engine(void) { TRY(doca_pe_destroy(other_engine)); }

static void alive_at_exit(void) {
    TRY(doca_pe_create(&other_engine));
    if (!bad) atexit(end_other_engine);
}

static void log_in_handler(int number) {
    doca_log(DOCA_LOG_LEVEL_TRACE, 0, __FILE__, __LINE__, __func__, "%d", number);
}

/* No misuse: it logs from signal handlers, closes descriptors that it does not know, and ends by pthread_exit. */
static void awkward(void) {
    signal(SIGPROF, log_in_handler);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 2000000; ++i) doca_dma_as_ctx(c.dma);
    signal(SIGPROF, SIG_IGN);
    FILE* own = tmpfile();
    for (int fd = 100; fd < 110; ++fd) dup2(fileno(own), fd);
    submitted(0, 1);
    copier_wait(&c, 1);
    copier_close(&c);
    if (lseek(fileno(own), 0, SEEK_END) != 0) exit(1);
    pthread_exit(NULL);
}

static void entries_unprocessed(void) { flow_unprocessed(c.dev, bad); }
static void entry_not_exported(void) { flow_not_exported(c.dev, bad); }
static void field_untyped(void) { flow_untyped(c.dev, bad); }
static void field_unmatched(void) { flow_unmatched(c.dev, bad); }
static void entry_duplicated(void) { flow_duplicate(c.dev, bad); }
static void tunnel_without_ttl(void) { flow_zero_ttl(c.dev, bad); }
static void meta_unmasked(void) { flow_unmasked_meta(c.dev, bad); }

#define CASE(name) {#name, name}
static const struct {
    const char* name;
    void (*run)(void);
} cases[] = {
    CASE(source_changed),
    CASE(source_written_by_a_task),
    CASE(overlapping_writes),
    CASE(overlap_by_one_byte),
    CASE(buffer_released),
    CASE(mmap_released),
    CASE(matrix_released),
    CASE(task_released),
    CASE(submitted_twice),
    CASE(changed_in_flight),
    CASE(buffer_changed_in_flight),
    CASE(awkward),
    CASE(used_after_free),
    CASE(stale_mmap),
    CASE(stale_buffer),
    CASE(wrong_type),
    CASE(devinfo_for_dev),
    CASE(no_handle),
    CASE(engine_shared),
    CASE(engine_reentered),
    CASE(never_flushed),
    CASE(never_reported),
    CASE(never_progressed),
    CASE(stuck_stopping),
    CASE(destroyed_while_stopping),
    CASE(import_touched),
    CASE(copy_overlaps),
    CASE(data_outside_buffer),
    CASE(protected_memory),
    CASE(invalidated_data_read),
    CASE(freed_twice),
    CASE(released_twice),
    CASE(alive_at_exit),
    CASE(entries_unprocessed),
    CASE(entry_not_exported),
    CASE(field_untyped),
    CASE(field_unmatched),
    CASE(entry_duplicated),
    CASE(tunnel_without_ttl),
    CASE(meta_unmasked),
};

int main(int argc, char** argv) {
    alarm(60);
    for (size_t i = 0; argc == 3 && i < sizeof(cases) / sizeof(cases[0]); ++i) {
        if (strcmp(argv[1], cases[i].name) != 0) continue;
        bad = strcmp(argv[2], "bad") == 0;
        copier_open(&c);
        cases[i].run();
        copier_close(&c);
        return 0;
    }
    return 2;
}
