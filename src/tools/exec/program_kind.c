/* SPDX-License-Identifier: Apache-2.0 */
#include "tools/exec/program_kind.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* What the shell's usual tools need. None of these has a variant that offloads its work, as zlib and OpenSSL do. */
static const char kPlainLibraries[][24] = {
    "libc.so.6",       "libm.so.6",       "libacl.so.1",          "libattr.so.1",
    "libselinux.so.1", "libpcre2-8.so.0", "ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"};

/* A program that exceeds one of these is not plain. They keep the stack and the time small. */
enum { kMaxSegments = 20, kMaxTags = 112, kMaxStringBytes = 32 << 10, kChunkSize = 1024 };

/* The linker's name for this file's own header. */
extern const Elf64_Ehdr __ehdr_start; /* NOLINT(bugprone-reserved-identifier) */

struct Headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[kMaxSegments];
    Elf64_Dyn tags[kMaxTags];
};

static bool read_at(int file, uint64_t offset, void* to, size_t size) {
    return pread(file, to, size, (off_t)offset) == (ssize_t)size;
}

static const Elf64_Phdr* find_segment(const struct Headers* headers, uint32_t type) {
    for (size_t i = 0; i < headers->file.e_phnum; ++i) {
        if (headers->segments[i].p_type == type) return &headers->segments[i];
    }
    return NULL;
}

/* Fails unless this is a dynamic program for this machine. Leaves DT_NULL at the end of the tags. */
static bool read_headers(int file, struct Headers* headers) {
    const Elf64_Ehdr* start = &headers->file;
    if (!read_at(file, 0, &headers->file, sizeof(*start)) || memcmp(start, &__ehdr_start, EI_VERSION) != 0 ||
        start->e_machine != __ehdr_start.e_machine || start->e_phentsize != sizeof(Elf64_Phdr) ||
        start->e_phnum > kMaxSegments ||
        !read_at(file, start->e_phoff, headers->segments, start->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    const Elf64_Phdr* dynamic = find_segment(headers, PT_DYNAMIC);
    memset(headers->tags, 0, sizeof(headers->tags));
    return find_segment(headers, PT_INTERP) != NULL && dynamic != NULL &&
           dynamic->p_filesz <= sizeof(headers->tags) - sizeof(Elf64_Dyn) &&
           read_at(file, dynamic->p_offset, headers->tags, dynamic->p_filesz);
}

static uint64_t value_of(const struct Headers* headers, int64_t wanted) {
    const Elf64_Dyn* tag = headers->tags;
    while (tag->d_tag != wanted && tag->d_tag != DT_NULL) ++tag;
    return tag->d_tag == wanted ? tag->d_un.d_val : 0;
}

/* 0 if no segment has the address. */
static uint64_t offset_of(const struct Headers* headers, uint64_t address) {
    for (size_t i = 0; i < headers->file.e_phnum; ++i) {
        const Elf64_Phdr* segment = &headers->segments[i];
        const uint64_t into = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz) return segment->p_offset + into;
    }
    return 0;
}

static bool is_plain_library(int file, uint64_t name_offset) {
    char name[sizeof(kPlainLibraries[0])];
    if (!read_at(file, name_offset, name, sizeof(name))) return false;
    for (size_t i = 0; i < COUNT_OF(kPlainLibraries); ++i) {
        if (strncmp(name, kPlainLibraries[i], sizeof(name)) == 0) return true;
    }
    return false;
}

static bool needs_only_plain_libraries(int file, const struct Headers* headers, uint64_t strings) {
    for (const Elf64_Dyn* tag = headers->tags; tag->d_tag != DT_NULL; ++tag) {
        if (tag->d_tag == DT_AUDIT || tag->d_tag == DT_DEPAUDIT) return false;
        if (tag->d_tag == DT_NEEDED && !is_plain_library(file, strings + tag->d_un.d_val)) return false;
    }
    return value_of(headers, DT_NEEDED) != 0;
}

static bool needs_library(int file, const struct Headers* headers, uint64_t strings, const char* start) {
    char name[sizeof(kPlainLibraries[0])];
    const size_t length = strlen(start);
    for (const Elf64_Dyn* tag = headers->tags; tag->d_tag != DT_NULL; ++tag) {
        if (tag->d_tag == DT_NEEDED && read_at(file, strings + tag->d_un.d_val, name, length) &&
            memcmp(name, start, length) == 0)
            return true;
    }
    return false;
}

typedef char Name[16];

/* Whether a string table has none of the names, and could be read. */
static bool lacks_names(int file, uint64_t strings, uint64_t size, const Name* names, size_t count) {
    char chunk[kChunkSize];
    for (uint64_t at = 0; at < size; at += sizeof(chunk) - sizeof(Name)) {
        const size_t length = size - at < sizeof(chunk) ? size - at : sizeof(chunk);
        if (!read_at(file, strings + at, chunk, length)) return false;
        for (size_t i = 0; i < count; ++i) {
            if (memmem(chunk, length, names[i], strlen(names[i])) != NULL) return false;
        }
    }
    return true;
}

static enum softdpu_program_kind kind_of_file(int file) {
    /* The last two find a weak import, which only a preloaded library would satisfy. */
    static const Name kTelling[] = {"dlopen", "dlmopen", "dlsym", "dlvsym", "doca_", "softdpu"};
    static const Name kExport = "ucp_memh_pack";
    struct Headers headers;
    if (!read_headers(file, &headers)) return SOFTDPU_PROGRAM_OTHER;
    const uint64_t strings = offset_of(&headers, value_of(&headers, DT_STRTAB));
    const uint64_t size = value_of(&headers, DT_STRSZ);
    if (strings == 0 || size == 0) return SOFTDPU_PROGRAM_OTHER;
    if (size <= kMaxStringBytes && needs_only_plain_libraries(file, &headers, strings) &&
        lacks_names(file, strings, size, kTelling, COUNT_OF(kTelling)))
        return SOFTDPU_PROGRAM_PLAIN;
    if (needs_library(file, &headers, strings, "libdoca_urom.so") ||
        (needs_library(file, &headers, strings, "libucp.so") && !lacks_names(file, strings, size, &kExport, 1)))
        return SOFTDPU_PROGRAM_UROM;
    return needs_library(file, &headers, strings, "librte_eal.so") ? SOFTDPU_PROGRAM_DPDK : SOFTDPU_PROGRAM_OTHER;
}

/* UCC loads its components with dlopen, when it is too late to get in front of libucp. */
static bool selects_ucc_offload(char* const* variables) {
    static const char kChoice[] = "UCC_CLS=";
    for (; *variables != NULL; ++variables) {
        if (strncmp(*variables, kChoice, sizeof(kChoice) - 1) == 0) return strstr(*variables, "doca_urom") != NULL;
    }
    return false;
}

const char* softdpu_extra_preload(enum softdpu_program_kind kind) {
    if (kind == SOFTDPU_PROGRAM_UROM) return "libdoca_urom.so.2";
    return kind == SOFTDPU_PROGRAM_DPDK ? "libdoca_dpdk_bridge.so.2" : NULL;
}

enum softdpu_program_kind softdpu_program_kind_of(const char* path, char* const* variables) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode)) return SOFTDPU_PROGRAM_OTHER;
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) return SOFTDPU_PROGRAM_OTHER;
    const enum softdpu_program_kind kind = kind_of_file(file);
    close(file);
    return kind == SOFTDPU_PROGRAM_OTHER && selects_ucc_offload(variables) ? SOFTDPU_PROGRAM_UROM : kind;
}
