/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libsoftdpu_mpi.so, which any process may load: it needs only the C library. At the first MPI call it finds out which
 * MPI the process has, and loads the module that was compiled for that one.
 *
 * It defines the PMPI_ names too. Fortran's bindings and other profiling libraries call those, and so are offloaded.
 * Every MPI argument is an integer or a pointer, which Linux's 64-bit calling conventions all pass as one word.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "services/urom/mpi/functions.h"

#define LARGE_INDEX(name, arity) k##name##_c,
#define INDEX(name, arity) k##name,
enum { SOFTDPU_MPI_FUNCTIONS(INDEX) SOFTDPU_MPI_COUNTED_FUNCTIONS(LARGE_INDEX) kFunctionCount };

#define LARGE_NAME(name, arity) "PMPI_" #name "_c",
#define NAME(name, arity) "PMPI_" #name,
static const char* const kNames[] = {SOFTDPU_MPI_FUNCTIONS(NAME) SOFTDPU_MPI_COUNTED_FUNCTIONS(LARGE_NAME)};

/* Where the MPI_ and the PMPI_ names lead. */
static _Atomic(void*) mpi_targets[kFunctionCount];
static _Atomic(void*) pmpi_targets[kFunctionCount];

/* A function that every MPI has, and that this library does not define. */
static const char kLandmark[] = "PMPI_Comm_rank";

/* Python loads MPI outside the global scope, so this asks each loaded library. */
static const char* find_mpi_path(void) {
    void* landmark = dlsym(RTLD_DEFAULT, kLandmark);
    for (const struct link_map* map = _r_debug.r_map; landmark == NULL && map != NULL; map = map->l_next) {
        void* library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (library == NULL) continue;
        landmark = dlsym(library, kLandmark);
        dlclose(library);
    }
    Dl_info found;
    return landmark != NULL && dladdr(landmark, &found) != 0 ? found.dli_fname : NULL;
}

/* Returns null, and says why, if this MPI's calls cannot be offloaded. */
static softdpu_mpi_bind_function* load_module(void* mpi, const char* mpi_path) {
    const char* kind = NULL;
    if (strstr(mpi_path, ".so.40") != NULL && dlsym(mpi, "ompi_mpi_comm_world") != NULL) kind = "openmpi";
    if (strstr(mpi_path, ".so.12") != NULL && dlsym(mpi, "MPIR_Dup_fn") != NULL) kind = "mpich";
    const char* why = "it has the binary interface of neither Open MPI 3 to 5 nor MPICH";
    Dl_info own;
    char* path = NULL;
    if (kind != NULL && dladdr(kLandmark, &own) != 0 &&
        asprintf(&path, "%.*ssoftdpu/libsoftdpu_mpi_%s.so", (int)(basename(own.dli_fname) - own.dli_fname),
                 own.dli_fname, kind) >= 0) {
        void* module = dlopen(path, RTLD_NOW);
        free(path);
        if (module != NULL) return (softdpu_mpi_bind_function*)dlsym(module, "softdpu_mpi_bind");
        why = dlerror();
    }
    fprintf(stderr, "softdpu: nothing is offloaded from %s: %s\n", mpi_path, why);
    return NULL;
}

static void bind_all(void) {
    const char* path = find_mpi_path();
    /* The module links no MPI, since distributions name the library differently. It finds it in the global scope. */
    void* mpi = path != NULL ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL) : NULL;
    if (mpi == NULL) return;
    softdpu_mpi_bind_function* bind = load_module(mpi, path);
    void* targets[kFunctionCount];
    for (int i = 0; i < kFunctionCount; ++i) {
        void* own = dlsym(mpi, kNames[i]);
        targets[i] = bind != NULL ? bind(kNames[i] + strlen("PMPI_"), own) : own;
    }
    for (int i = 0; i < kFunctionCount; ++i) {
        /* A profiling library that was loaded after this one still gets its calls, and returns here by PMPI_. */
        const char* name = kNames[i] + 1;
        void* next = dlsym(RTLD_NEXT, name);
        pmpi_targets[i] = targets[i];
        mpi_targets[i] = next != NULL && next != dlsym(mpi, name) ? next : targets[i];
    }
}

__attribute__((cold, noinline)) static void* bind_first(_Atomic(void*)* targets, int index) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_all);
    if (targets[index] != NULL) return targets[index];
    fprintf(stderr, "softdpu: %s called %s, but has no shared MPI library with that function\n",
            program_invocation_short_name, kNames[index] + 1);
    abort();
}

static inline void* target_of(_Atomic(void*)* targets, int index) {
    void* target = atomic_load_explicit(&targets[index], memory_order_acquire);
    return target != NULL ? target : bind_first(targets, index);
}

#define WORDS_1(type) type a1
#define WORDS_2(type) WORDS_1(type), type a2
#define WORDS_3(type) WORDS_2(type), type a3
#define WORDS_4(type) WORDS_3(type), type a4
#define WORDS_5(type) WORDS_4(type), type a5
#define WORDS_6(type) WORDS_5(type), type a6
#define WORDS_7(type) WORDS_6(type), type a7
#define WORDS_8(type) WORDS_7(type), type a8
#define WORDS_9(type) WORDS_8(type), type a9
#define WORDS_10(type) WORDS_9(type), type a10
#define WORDS_12(type) WORDS_10(type), type a11, type a12
#define WORDS_13(type) WORDS_12(type), type a13

#define FORWARD(symbol, targets, index, arity)                                                  \
    int symbol(WORDS_##arity(uintptr_t)) {                                                      \
        return ((int (*)(WORDS_##arity(uintptr_t)))target_of(targets, index))(WORDS_##arity()); \
    }
#define DEFINE(name, arity) \
    FORWARD(MPI_##name, mpi_targets, k##name, arity) FORWARD(PMPI_##name, pmpi_targets, k##name, arity)
#define DEFINE_LARGE(name, arity) DEFINE(name##_c, arity)

SOFTDPU_MPI_FUNCTIONS(DEFINE)
SOFTDPU_MPI_COUNTED_FUNCTIONS(DEFINE_LARGE)
