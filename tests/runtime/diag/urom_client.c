/* SPDX-License-Identifier: Apache-2.0 */
// A UROM host for scripts/sweep.py: one rank, which prints "ok" if its operations were right. It ends what it began,
// whatever fails.
#include <doca_mmap.h>
#include <softdpu/urom_ops.h>
#include <stdio.h>
#include <string.h>

static doca_error_t allgather(void* send, void* receive, size_t size, void* own, void** request) {
    memcpy(receive, send, size);
    *request = own;
    return DOCA_SUCCESS;
}

static doca_error_t done(void* request) {
    (void)request;
    return DOCA_SUCCESS;
}

int main(void) {
    uint64_t words[4] = {20, 0, 0, 100};
    struct softdpu_urom_buffer buffer = {
        words, sizeof(words),
        DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC};
    const struct softdpu_urom_config config = {
        .oob = {allgather, done, done, words, 1, 0}, .buffers = &buffer, .buffer_count = 1};
    struct softdpu_urom_group* group = NULL;
    softdpu_urom_request request = 0;
    uint64_t old = 0;
    if (softdpu_urom_group_create(&config, &group) != DOCA_SUCCESS) return 1;
    const int failed =
        softdpu_urom_put(group, &words[0], (struct softdpu_urom_remote){0, 0, 8}, 8, &request) ||
        softdpu_urom_wait(group, request) ||
        softdpu_urom_fetch_add(group, (struct softdpu_urom_remote){0, 0, 24}, 8, 5, &old, &request) ||
        softdpu_urom_wait(group, request) ||
        softdpu_urom_allreduce(group, &words[0], &words[2], 1, SOFTDPU_UROM_UINT64, SOFTDPU_UROM_SUM, &request) ||
        softdpu_urom_wait(group, request);
    softdpu_urom_group_destroy(group);
    if (!failed) puts(words[1] == 20 && words[2] == 20 && words[3] == 105 && old == 100 ? "ok" : "wrong");
    return failed;
}
