/* SPDX-License-Identifier: Apache-2.0 */
// `copies ROUNDS TASKS [MODE]` submits so many copies at once in each round, and prints what becomes of each. The
// modes: sleep (on the engine's handle), ordered, batch (one flush and one report a round), crash (with the last round
// in flight) and quiet (prints the peak memory alone).
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "copier.h"

static struct copier c;
static bool quiet;
static long polls;

static void note(struct doca_task* task) {
    const doca_error_t status = doca_task_get_status(task);
    const bool copied = c.blocks[c.last_block][0] == c.blocks[0][0];
    if (!quiet)
        printf("callback %d %s %s %ld\n", c.last_block, doca_error_get_name(status), copied ? "copied" : "untouched",
               polls);
    copier_free(task);
}

static void sleep_on_handle(void) {
    struct pollfd handle = {.events = POLLIN};
    TRY(doca_pe_get_notification_handle(c.pe, &handle.fd));
    TRY(doca_pe_request_notification(c.pe));
    if (poll(&handle, 1, 20000) != 1) TRY(DOCA_ERROR_TIME_OUT);
    TRY(doca_pe_clear_notification(c.pe, handle.fd));
}

int main(int argc, char** argv) {
    const int rounds = atoi(argv[1]);
    const int tasks = atoi(argv[2]);
    const char* mode = argc > 3 ? argv[3] : "";
    int expected = 0;
    alarm(60);
    quiet = strcmp(mode, "quiet") == 0;
    copier_open(&c);
    c.on_end = note;
    if (strcmp(mode, "ordered") == 0) {
        TRY(doca_ctx_stop(doca_dma_as_ctx(c.dma)));
        TRY(doca_dma_set_ordered_completions(c.dma, 1));
        TRY(doca_ctx_start(doca_dma_as_ctx(c.dma)));
    }
    for (int round = 1; round <= rounds; ++round) {
        c.blocks[0][0] = (char)(round % 100 + 1);
        for (int block = 1; block <= tasks; ++block) {
            struct doca_task* task = copier_task(&c, 0, block);
            const bool held = strcmp(mode, "batch") == 0 && block < tasks;
            doca_error_t status = DOCA_SUCCESS;
            while ((status = doca_task_submit_ex(task, held ? DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS
                                                            : DOCA_TASK_SUBMIT_FLAG_FLUSH)) == DOCA_ERROR_AGAIN)
                printf("again %d\n", block);
            TRY(status);
            ++expected;
        }
        if (strcmp(mode, "crash") == 0 && round == rounds) raise(SIGKILL);
        for (; c.completed < expected; ++polls) {
            if (doca_pe_progress(c.pe) == 0 && strcmp(mode, "sleep") == 0) sleep_on_handle();
        }
        if (c.failed == 0) continue;
        TRY(doca_ctx_stop(doca_dma_as_ctx(c.dma)));
        printf("restart %s\n", doca_error_get_name(doca_ctx_start(doca_dma_as_ctx(c.dma))));
        break;
    }
    copier_close(&c);
    struct rusage usage;
    if (quiet && getrusage(RUSAGE_SELF, &usage) == 0) printf("%ld\n", usage.ru_maxrss);
}
