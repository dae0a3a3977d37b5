// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/common/mpi_imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/error.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/vma.hpp"

namespace softdpu::openmp {
namespace {

#if defined(__aarch64__)
constexpr uint32_t kJumpSlot = R_AARCH64_JUMP_SLOT;
constexpr uint32_t kAddressSlot = R_AARCH64_GLOB_DAT;
#else
constexpr uint32_t kJumpSlot = R_X86_64_JUMP_SLOT;
constexpr uint32_t kAddressSlot = R_X86_64_GLOB_DAT;
#endif

/// Only collects names, since calling the loader from the callback would take its two locks in the wrong order.
std::vector<std::string> loaded_binaries() {
    std::vector<std::string> paths;
    const auto add = [](dl_phdr_info* binary, size_t, void* to) {
        static_cast<std::vector<std::string>*>(to)->emplace_back(binary->dlpi_name);
        return 0;
    };
    ::dl_iterate_phdr(add, &paths);
    return paths;
}

using BinaryHandle = Owned<void, ::dlclose>;

/// Null if the binary has been unloaded meanwhile. The program's own path is empty.
BinaryHandle handle_of(const std::string& path) {
    return BinaryHandle(::dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
}

const link_map& map_of(void* binary) {
    link_map* map = nullptr;
    if (::dlinfo(binary, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
        throw Error(DOCA_ERROR_OPERATING_SYSTEM, "{}", ::dlerror());
    return *map;
}

uintptr_t dynamic_value(const link_map& map, Elf64_Sxword tag) {
    for (const Elf64_Dyn* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

/// The loader makes these addresses absolute, unless the dynamic section is read-only.
template <class T>
const T* dynamic_table(const link_map& map, Elf64_Sxword tag) {
    const uintptr_t value = dynamic_value(map, tag);
    return reinterpret_cast<const T*>(value < map.l_addr ? value + map.l_addr : value);
}

/// Functions have a lower-case letter, which tells them from variables such as MPI_F_STATUS_IGNORE.
bool is_mpi_function(std::string_view name) {
    return (name.starts_with("MPI_") || name.starts_with("PMPI_")) &&
           name.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos;
}

std::vector<MpiImport> imports_of(void* binary) {
    const link_map& map = map_of(binary);
    const auto* symbols = dynamic_table<Elf64_Sym>(map, DT_SYMTAB);
    const auto* strings = dynamic_table<char>(map, DT_STRTAB);
    std::vector<MpiImport> imports;
    for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
        const std::span relocations(dynamic_table<Elf64_Rela>(map, table),
                                    dynamic_value(map, size) / sizeof(Elf64_Rela));
        for (const Elf64_Rela& relocation : relocations) {
            if (const auto type = ELF64_R_TYPE(relocation.r_info); type != kJumpSlot && type != kAddressSlot) continue;
            const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
            if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) continue;
            if (const char* name = strings + symbol.st_name; is_mpi_function(name))
                imports.push_back({name, binary, reinterpret_cast<void**>(map.l_addr + relocation.r_offset)});
        }
    }
    return imports;
}

bool lies_in(void* binary, const void* address) {
    Dl_info found{};
    void* map = nullptr;
    return ::dladdr1(address, &found, &map, RTLD_DL_LINKMAP) != 0 && map == &map_of(binary);
}

void write_slot(void** slot, void* value) {
    const auto address = reinterpret_cast<uintptr_t>(slot);
    const std::optional<Vma> area = VmaReader(VmaReader::Method::kQueryOrParse).at(address);
    if (!area) throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot read /proc/self/maps");
    const auto protect = [&](int protection) {
        if ((area->protection & PROT_WRITE) == 0 &&
            ::mprotect(reinterpret_cast<void*>(page_floor(address)), 1, protection) != 0)
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot change a global offset table: {}", errno_text());
    };
    protect(area->protection | PROT_WRITE);
    std::atomic_ref(*slot).store(value);
    protect(area->protection);
}

}  // namespace

void* MpiImport::target() const {
    // Until the first call, a lazily bound slot leads back into its own binary.
    if (!lies_in(binary, *slot)) return *slot;
    void* found = ::dlsym(RTLD_DEFAULT, name);
    if (found == nullptr) return ::dlsym(binary, name);
    if (!lies_in(binary, found)) return found;
    // A program without PIE that takes the function's address has a stub of that name, which uses this very slot.
    for (const std::string& path : loaded_binaries()) {
        const BinaryHandle other = handle_of(path);
        if (other == nullptr || other.get() == binary) continue;
        if (found = ::dlsym(other.get(), name); lies_in(other.get(), found)) return found;
    }
    return nullptr;
}

void redirect_mpi_imports(const std::function<void*(const MpiImport&)>& choose) {
    for (const std::string& path : loaded_binaries()) {
        const BinaryHandle binary = handle_of(path);
        if (binary == nullptr) continue;
        for (const MpiImport& import : imports_of(binary.get())) {
            if (void* replacement = choose(import); replacement != nullptr && replacement != *import.slot)
                write_slot(import.slot, replacement);
        }
    }
}

}  // namespace softdpu::openmp
