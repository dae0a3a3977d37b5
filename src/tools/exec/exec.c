/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libsoftdpu_exec.so, which fits LD_PRELOAD to each program that starts under `softdpu run`. A plain program starts
 * with only this library. A program that uses UROM starts with libdoca_urom added, which puts the UCX layer in front of
 * its libucp, and a DPDK program likewise with the bridge. This library then undoes the change, so the full list is
 * what a process sees and hands on.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/exec/program_kind.h"

/* A larger environment or a longer path goes the slow way, which keeps the stack small. */
enum { kMaxVariables = 512, kMaxPath = 256, kMaxList = 4096 };

static const char kAssignment[] = "LD_PRELOAD=";
static const char* const kPreloads[] = {SOFTDPU_PRELOADS};

/* The two forms of the variable. Null until the constructor has run. */
static char* full_list;
static char* short_list;
/* What a program of each kind has at the end of the variable: a colon and a path, or null. */
static char* suffixes[SOFTDPU_PROGRAM_OTHER + 1];

static int (*next_execve)(const char*, char* const*, char* const*);
static int (*next_execv)(const char*, char* const*);
static int (*next_execvp)(const char*, char* const*);

/* Another library's constructor may start a program before ours has run. */
static void find_next_functions(void) {
    if (next_execvp != NULL) return;
    next_execve = dlsym(RTLD_NEXT, "execve");
    next_execv = dlsym(RTLD_NEXT, "execv");
    next_execvp = dlsym(RTLD_NEXT, "execvp");
}

static char* make_list(const char* folder, size_t folder_length, const char* const* names, size_t count) {
    size_t size = sizeof(kAssignment);
    for (size_t i = 0; i < count; ++i) size += folder_length + strlen(names[i]) + 1;
    char* list = malloc(size);
    if (list == NULL) return NULL;
    char* end = stpcpy(list, kAssignment);
    for (size_t i = 0; i < count; ++i) {
        if (i > 0) *end++ = ':';
        end = stpcpy(mempcpy(end, folder, folder_length), names[i]);
    }
    return list;
}

static void remove_suffix(char** variable, const char* suffix) {
    if (suffix == NULL || strncmp(*variable, kAssignment, sizeof(kAssignment) - 1) != 0) return;
    const char* last = strrchr(*variable, ':');
    char* shorter = last != NULL && strcmp(last, suffix) == 0 ? strndup(*variable, last - *variable) : NULL;
    if (shorter != NULL) *variable = shorter;
}

__attribute__((constructor)) static void restore_full_list(void) {
    static const char* const kOwnName = SOFTDPU_EXEC_LIBRARY;
    find_next_functions();
    Dl_info own;
    if (dladdr(kAssignment, &own) == 0 || strlen(own.dli_fname) < strlen(kOwnName)) return;
    const size_t folder_length = strlen(own.dli_fname) - strlen(kOwnName);
    short_list = make_list(own.dli_fname, folder_length, &kOwnName, 1);
    if (short_list == NULL) return;
    full_list = make_list(own.dli_fname, folder_length, kPreloads, sizeof(kPreloads) / sizeof(kPreloads[0]));
    for (int kind = 0; kind <= SOFTDPU_PROGRAM_OTHER; ++kind) {
        const char* extra = softdpu_extra_preload((enum softdpu_program_kind)kind);
        if (extra != NULL && asprintf(&suffixes[kind], ":%.*s%s", (int)folder_length, own.dli_fname, extra) < 0)
            suffixes[kind] = NULL;
    }
    for (char** variable = environ; full_list != NULL && variable != NULL && *variable != NULL; ++variable) {
        if (strcmp(*variable, short_list) == 0) *variable = full_list;
        for (int kind = 0; kind <= SOFTDPU_PROGRAM_OTHER; ++kind) remove_suffix(variable, suffixes[kind]);
    }
}

/* Returns if the program needs no other list than the one in `variables`, or cannot start. */
static void exec_with_fitted_list(const char* path, char* const* arguments, char* const* variables) {
    if (full_list == NULL || variables == NULL) return;
    size_t count = 0;
    size_t place = kMaxVariables;
    for (; variables[count] != NULL; ++count) {
        if (strncmp(variables[count], kAssignment, sizeof(kAssignment) - 1) != 0) continue;
        if (place != kMaxVariables || strstr(variables[count], short_list + sizeof(kAssignment) - 1) == NULL) return;
        place = count;
    }
    if (count >= kMaxVariables || place == kMaxVariables) return;

    const char* list = variables[place];
    const enum softdpu_program_kind kind = softdpu_program_kind_of(path, variables);
    /* What the user preloads too may use DOCA. */
    const bool shortens = kind == SOFTDPU_PROGRAM_PLAIN && strcmp(list, full_list) == 0;
    const char* suffix = suffixes[kind];
    const bool extends = suffix != NULL && strlen(list) < kMaxList && access(suffix + 1, F_OK) == 0;
    if (!shortens && !extends) return;
    char longer[extends ? strlen(list) + strlen(suffix) + 1 : 1];
    if (extends) stpcpy(stpcpy(longer, list), suffix);
    char* changed[count + 1];
    memcpy(changed, variables, sizeof(changed));
    changed[place] = extends ? longer : short_list;
    next_execve(path, arguments, changed);
}

/* Tries the first file of that name on PATH. Whatever is unusual is left to the C library's own search. */
static void search_and_exec(const char* name, char* const* arguments) {
    const size_t name_size = strlen(name) + 1;
    for (const char* folder = getenv("PATH"); folder != NULL;) {
        const char* end = strchrnul(folder, ':');
        char path[kMaxPath];
        if (end == folder || (size_t)(end - folder) + 1 + name_size > sizeof(path)) return;
        memcpy(stpcpy(mempcpy(path, folder, end - folder), "/"), name, name_size);
        if (faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) == 0) {
            exec_with_fitted_list(path, arguments, environ);
            return;
        }
        folder = *end == ':' ? end + 1 : NULL;
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
int execve(const char* path, char* const arguments[], char* const variables[]) {
    find_next_functions();
    exec_with_fitted_list(path, arguments, variables);
    return next_execve(path, arguments, variables);
}

int execv(const char* path, char* const arguments[]) {
    find_next_functions();
    exec_with_fitted_list(path, arguments, environ);
    return next_execv(path, arguments);
}

int execvp(const char* program, char* const arguments[]) {
    find_next_functions();
    if (strchr(program, '/') != NULL) {
        exec_with_fitted_list(program, arguments, environ);
    } else {
        search_and_exec(program, arguments);
    }
    return next_execvp(program, arguments);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
