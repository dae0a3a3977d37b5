/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Encodes a file stripe by stripe, destroys four blocks of each stripe, recovers them and compares. The file is only
 * read. To build it against any DOCA SDK:
 *
 *     cc main.c codec.c $(pkg-config --cflags --libs doca-erasure-coding doca-argp)
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <doca_argp.h>
#include <doca_log.h>

#include "codec.h"

#if __has_include(<softdpu/erasure_coding.h>)
#include <softdpu/erasure_coding.h>
#define KERNEL_NAME(ec) softdpu_ec_get_kernel_name(ec)
#else
#define KERNEL_NAME(ec) "the card's"
#endif

DOCA_LOG_REGISTER(DEMO);

enum { GENERATED_SIZE = 256 << 20 };

/* A file, or without one, pseudo-random bytes. */
struct input {
    char* path;
    FILE* file;
    uint64_t size; /* 0 if unknown. */
    uint64_t done;
};

struct totals {
    uint64_t stripes;
    double encode_seconds;
    double recover_seconds;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ (state >> 32);
}

static bool open_input(struct input* input) {
    input->size = GENERATED_SIZE;
    if (input->path == NULL) return true;
    struct stat facts;
    input->file = fopen(input->path, "rb");
    if (input->file == NULL || fstat(fileno(input->file), &facts) != 0) return false;
    input->size = S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size : 0;
    return true;
}

static size_t read_input(struct input* input, uint8_t* bytes, size_t size) {
    if (input->file != NULL) return fread(bytes, 1, size, input->file);
    if (size > input->size - input->done) size = input->size - input->done;
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        const uint64_t word = next_random();
        memcpy(bytes + i, &word, sizeof(word));
    }
    return size;
}

static void show_progress(const struct input* input) {
    static const char kBar[] = "########################################";
    static double shown_at;
    if (now() - shown_at < 0.1) return;
    shown_at = now();
    if (input->done > input->size) {
        fprintf(stderr, "\r%llu MiB", (unsigned long long)(input->done >> 20));
        return;
    }
    const double share = (double)input->done / (double)input->size;
    fprintf(stderr, "\r[%-40.*s] %3.0f%%", (int)(share * 40), kBar, share * 100);
}

/* Each set of PARITY_BLOCKS blocks is as likely as any other. */
static void choose_lost(uint32_t lost[PARITY_BLOCKS]) {
    for (uint32_t block = 0, count = 0; count < PARITY_BLOCKS; block++) {
        if (next_random() % (ALL_BLOCKS - block) < PARITY_BLOCKS - count) lost[count++] = block;
    }
}

/* `originals` has room for PARITY_BLOCKS blocks. */
static doca_error_t survive_losses(struct codec* codec, size_t length, uint8_t* originals, struct totals* totals) {
    const size_t block_size = ((length + DATA_BLOCKS - 1) / DATA_BLOCKS + 63) / 64 * 64;
    memset(codec->stripe + length, 0, DATA_BLOCKS * block_size - length);
    double start = now();
    doca_error_t status = codec_encode(codec, block_size);
    totals->encode_seconds += now() - start;
    if (status != DOCA_SUCCESS) return status;

    uint32_t lost[PARITY_BLOCKS];
    choose_lost(lost);
    for (size_t i = 0; i < PARITY_BLOCKS; i++) {
        uint8_t* block = codec->stripe + lost[i] * block_size;
        memcpy(originals + i * block_size, block, block_size);
        memset(block, 0xEE, block_size);
    }

    start = now();
    status = codec_recover(codec, block_size, lost);
    totals->recover_seconds += now() - start;
    if (status == DOCA_SUCCESS && memcmp(codec->recovered, originals, PARITY_BLOCKS * block_size) != 0) {
        DOCA_LOG_ERR("stripe %llu was recovered wrongly", (unsigned long long)totals->stripes);
        return DOCA_ERROR_UNEXPECTED;
    }
    totals->stripes++;
    return status;
}

static void print_totals(const struct codec* codec, const struct input* input, const struct totals* totals) {
    printf("input    %s, %llu bytes\n", input->path != NULL ? input->path : "generated data",
           (unsigned long long)input->done);
    printf("code     Cauchy %d+%d, blocks of up to %zu bytes\n", DATA_BLOCKS, PARITY_BLOCKS, codec->max_block_size);
    printf("kernel   %s\n", KERNEL_NAME(codec->ec));
    if (totals->stripes > 0) {
        printf("encode   %.2f GB/s\n", (double)input->done / totals->encode_seconds * 1e-9);
        printf("recover  %.2f GB/s\n", (double)input->done / totals->recover_seconds * 1e-9);
    }
    printf("result   stripes: %llu; blocks dropped: %llu; all recovered byte for byte\n",
           (unsigned long long)totals->stripes, (unsigned long long)totals->stripes * PARITY_BLOCKS);
}

static bool process(struct codec* codec, struct input* input) {
    const bool on_terminal = isatty(STDERR_FILENO);
    uint8_t* originals = malloc(PARITY_BLOCKS * codec->max_block_size);
    doca_error_t status = originals != NULL ? DOCA_SUCCESS : DOCA_ERROR_NO_MEMORY;
    struct totals totals = {0};
    while (status == DOCA_SUCCESS) {
        const size_t length = read_input(input, codec->stripe, DATA_BLOCKS * codec->max_block_size);
        if (input->file != NULL && ferror(input->file)) {
            DOCA_LOG_ERR("cannot read %s: %s", input->path, strerror(errno));
            status = DOCA_ERROR_IO_FAILED;
        } else if (length == 0) {
            break;
        } else {
            status = survive_losses(codec, length, originals, &totals);
            input->done += length;
            if (on_terminal) show_progress(input);
        }
    }
    free(originals);
    if (on_terminal) fputs("\r\033[K", stderr);
    if (status == DOCA_SUCCESS) print_totals(codec, input, &totals);
    return status == DOCA_SUCCESS;
}

static doca_error_t set_path(void* value, void* config) {
    struct input* input = config;
    input->path = strdup(value);
    return input->path != NULL ? DOCA_SUCCESS : DOCA_ERROR_NO_MEMORY;
}

static doca_error_t parse_arguments(int argc, char** argv, struct input* input) {
    struct doca_argp_param* file;
    doca_error_t status = doca_argp_init(NULL, input);
    DOCA_ERROR_PROPAGATE(status, doca_argp_param_create(&file));
    if (status != DOCA_SUCCESS) return status;
    doca_argp_param_set_short_name(file, "f");
    doca_argp_param_set_long_name(file, "file");
    doca_argp_param_set_arguments(file, "<path>");
    doca_argp_param_set_description(file,
                                    "The file to encode, which is only read (default: 256 MiB of generated data)");
    doca_argp_param_set_type(file, DOCA_ARGP_TYPE_STRING);
    doca_argp_param_set_callback(file, set_path);
    status = doca_argp_register_param(file);
    DOCA_ERROR_PROPAGATE(status, doca_argp_start(argc, argv));
    doca_argp_destroy();
    return status;
}

int main(int argc, char** argv) {
    struct input input = {0};
    struct codec codec = {0};
    bool succeeded = false;
    doca_log_backend_create_standard();
    if (parse_arguments(argc, argv, &input) != DOCA_SUCCESS) {
        free(input.path);
        return 2;
    }
    if (!open_input(&input)) {
        DOCA_LOG_ERR("cannot open %s: %s", input.path, strerror(errno));
    } else if (codec_open(&codec) == DOCA_SUCCESS) {
        succeeded = process(&codec, &input);
    }
    codec_close(&codec);
    if (input.file != NULL) fclose(input.file);
    free(input.path);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
