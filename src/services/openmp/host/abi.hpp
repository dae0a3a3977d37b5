// SPDX-License-Identifier: Apache-2.0
// The records that clang 19 and 22 hand to libomptarget.
#pragma once

#include <cstdint>

namespace softdpu::openmp {

enum MapType : uint64_t {
    kTo = 0x1,
    kFrom = 0x2,
    kAlways = 0x4,
    kDelete = 0x8,
    kPointerAndObject = 0x10,  ///< The base is the address of a pointer to the item.
    kParameter = 0x20,
    kReturnAddress = 0x40,
    kPrivate = 0x80,
    kLiteral = 0x100,
    kImplicit = 0x200,
    kPresent = 0x1000,
    kHold = 0x2000,
    kAttach = 0x4000,  ///< Maps nothing. The base is the address of a pointer, and the item is in its target.
    kNonContiguous = 0x100000000000,
};
/// The top bits hold the position, from 1, of the item that this item is a member of.
inline constexpr int kMemberShift = 48;

/// The address of an empty item with which `softdpu cc` marks all but the last directive of a strided update.
inline constexpr uintptr_t kMoreFollows = 0xD0C;

struct MapList {
    int32_t count;
    void** bases;
    void** begins;
    int64_t* sizes;
    int64_t* types;
    void** names;    ///< Null without debugging information.
    void** mappers;  ///< May be null.
};

struct KernelArguments {
    uint32_t version;
    uint32_t count;
    void** bases;
    void** begins;
    int64_t* sizes;
    int64_t* types;
    void** names;
    void** mappers;
};

/// One dimension of a strided update, outermost first.
struct Dimension {
    uint64_t offset;
    uint64_t count;
    uint64_t stride;
};

struct EntryOfClang19 {
    void* address;
    const char* name;
    uint64_t size;
    uint32_t flags;
    uint32_t data;
};

struct EntryOfClang22 {
    uint64_t zero;
    uint16_t version;
    uint16_t language;
    uint32_t flags;
    void* address;
    const char* name;
    uint64_t size;
    uint64_t data;
    void* other_address;
};

inline constexpr uint32_t kEntryStatesRequirements = 0x10;
inline constexpr uint64_t kRequiresUnifiedSharedMemory = 0x8;

struct DeviceImage {
    const char* begin;
    const char* end;
    const void* entries_begin;
    const void* entries_end;
};

struct BinaryDescriptor {
    int32_t image_count;
    const DeviceImage* images;
    const char* entries_begin;
    const char* entries_end;
};

struct SourceLocation {
    int32_t reserved[4];
    const char* text;  ///< ";file;function;line;column;;"
};

}  // namespace softdpu::openmp
