// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/binary.hpp"

#include <elf.h>
#include "services/openmp/common/elf_bytes.hpp"

namespace softdpu::openmp {
namespace {

[[noreturn]] void unknown_abi(std::string_view what, uint64_t version) {
    throw Error(DOCA_ERROR_UNSUPPORTED_VERSION,
                "the program's {} has version {}, which is unknown; compile with clang 19 or 22", what, version);
}

/// An image may be wrapped in LLVM's offload container.
std::string_view unwrapped(std::string_view bytes) {
    if (!bytes.starts_with("\x10\xFF\x10\xAD")) return bytes;
    if (const auto version = field_at<uint32_t>(bytes, 4); version != 1) unknown_abi("offload container", version);
    const auto entry = field_at<uint64_t>(bytes, 16);
    return bytes.substr(std::min(field_at<uint64_t>(bytes, entry + 24), bytes.size()),
                        field_at<uint64_t>(bytes, entry + 32));
}

}  // namespace

HostBinary::HostBinary(const BinaryDescriptor& descriptor) : identity(&descriptor) {
    for (int32_t i = 0; i < descriptor.image_count; ++i) {
        const std::string_view bytes = unwrapped({descriptor.images[i].begin, descriptor.images[i].end});
        images.push_back({bytes.starts_with(ELFMAG) ? field_at<Elf64_Ehdr>(bytes, 0).e_machine : uint16_t{EM_NONE},
                          std::string(bytes)});
    }

    const auto add = [this](const auto& entry) {
        if ((entry.flags & kEntryStatesRequirements) != 0) requirements |= entry.data;
        if (entry.address != nullptr)
            symbols.push_back({reinterpret_cast<uintptr_t>(entry.address), entry.name, entry.size});
    };
    // A newer record starts with a zero word and a small version. An older one has two addresses there, or no address.
    for (std::string_view rest(descriptor.entries_begin, descriptor.entries_end); !rest.empty();) {
        const auto second_word = field_at<uint64_t>(rest, 8);
        const bool versioned = field_at<uint64_t>(rest, 0) == 0 && second_word != 0 &&
                               (second_word & 0xFFF0FF00) == 0 && second_word >> 32 < 0x1000 &&
                               rest.size() % sizeof(EntryOfClang22) == 0;
        if (!versioned) {
            add(field_at<EntryOfClang19>(rest, 0));
            rest.remove_prefix(sizeof(EntryOfClang19));
            continue;
        }
        const auto entry = field_at<EntryOfClang22>(rest, 0);
        if (entry.version != 1) unknown_abi("offload entry", entry.version);
        if (constexpr uint16_t kOpenMp = 1; entry.language == kOpenMp) add(entry);
        rest.remove_prefix(sizeof(entry));
    }
}

}  // namespace softdpu::openmp
