/* SPDX-License-Identifier: Apache-2.0 */
/* Stops its server in a forked child, and then while a handler runs. Each line of input lets it take a step. */
#define _GNU_SOURCE
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <softdpu/grpc.h>

static sem_t called;
static sem_t released;

static void linger(void* cookie) {
    (void)cookie;
    sem_post(&called);
    sem_wait(&released);
}

int main(int argc, char** argv) {
    alarm(60);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sem_init(&called, 0, 0);
    sem_init(&released, 0, 0);
    struct softdpu_grpc_config config = {.address = argv[argc - 1], .on_destroy = linger};
    struct softdpu_grpc_server* server;
    if (softdpu_grpc_start(&config, &server) != DOCA_SUCCESS) return 1;
    if (fork() == 0) exit(softdpu_grpc_stop(server) || softdpu_grpc_start(&config, &server) != DOCA_ERROR_BAD_STATE);
    int status = -1;
    wait(&status);
    printf("child %d\n", status);

    sem_wait(&called);
    puts(doca_error_get_name(softdpu_grpc_stop(server)));
    if (getchar() == 'x') return 7;
    sem_post(&released);
    while ((status = softdpu_grpc_stop(server)) == DOCA_ERROR_TIME_OUT) {
    }
    return status;
}
