// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/binary_registry.hpp"

#include <dlfcn.h>
#include <elf.h>

#include <span>
#include <utility>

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

/// Where the loader looks for the libraries of the binary that holds `address`, with $ORIGIN filled in.
std::string search_path_of(const void* address) {
    Dl_info found{};
    void* binary = nullptr;
    Dl_serinfo sizes{};
    if (::dladdr1(address, &found, &binary, RTLD_DL_LINKMAP) == 0 || ::dlinfo(binary, RTLD_DI_SERINFOSIZE, &sizes) != 0)
        return "";
    std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
    if (::dlinfo(binary, RTLD_DI_SERINFO, storage.data()) != 0) return "";
    std::string path;
    for (const Dl_serpath& folder : std::span(&storage[0].dls_serpath[0], sizes.dls_cnt))
        path.append(path.empty() ? "" : ":").append(folder.dls_name);
    return path;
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

void BinaryRegistry::add(const BinaryDescriptor& descriptor) {
    std::string search_path = search_path_of(&descriptor);
    const MutexLock lock(mutex_);
    added_.push_back({&descriptor, std::move(search_path)});
    changed_ = true;
}

void BinaryRegistry::remove(const BinaryDescriptor& descriptor, bool at_exit) {
    const MutexLock lock(mutex_);
    if (std::erase_if(added_, [&](const AddedBinary& one) { return one.descriptor == &descriptor; }) != 0) return;
    removed_.push_back(&descriptor);
    if (!at_exit) changed_ = true;
}

std::vector<HostBinary> BinaryRegistry::read_added() const {
    std::vector<HostBinary> binaries;
    binaries.reserve(added_.size());
    for (const AddedBinary& added : added_) binaries.emplace_back(*added.descriptor).search_path = added.search_path;
    return binaries;
}

std::vector<HostBinary> BinaryRegistry::peek() {
    const MutexLock lock(mutex_);
    return read_added();
}

BinaryRegistry::Changes BinaryRegistry::take() {
    const MutexLock lock(mutex_);
    Changes changes{std::exchange(removed_, {}), read_added()};
    added_.clear();
    return changes;
}

void BinaryRegistry::mark_applied() {
    const MutexLock lock(mutex_);
    changed_ = !added_.empty() || !removed_.empty();
}

}  // namespace softdpu::openmp
