// SPDX-License-Identifier: Apache-2.0
#include "tools/guard/loaded_objects.hpp"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <span>

namespace softdpu::tool {
namespace {

/// The loader unmaps no object while `visit` runs.
template <class Visit>
void for_each_object(Visit visit) {
    ::dl_iterate_phdr(
        [](dl_phdr_info* info, size_t /*size*/, void* call) {
            (*static_cast<Visit*>(call))(*info);
            return 0;
        },
        &visit);
}

/// The dynamic section of a loaded object. The loader has relied on its tables, so they need no checks.
class DynamicSection {
public:
    explicit DynamicSection(const dl_phdr_info& info) : base_(info.dlpi_addr) {
        for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
            if (segment.p_type != PT_DYNAMIC) continue;
            const auto* first = std::bit_cast<const Elf64_Dyn*>(base_ + segment.p_vaddr);
            while (first[entries.size()].d_tag != DT_NULL) entries = {first, entries.size() + 1};
        }
    }

    uint64_t value(int64_t tag) const {
        for (const Elf64_Dyn& entry : entries) {
            if (entry.d_tag == tag) return entry.d_un.d_val;
        }
        return 0;
    }

    /// Null if the tag is absent. The loader relocates only a dynamic section that is writable.
    template <class T>
    const T* table(int64_t tag) const {
        const uint64_t address = value(tag);
        return std::bit_cast<const T*>(address != 0 && address < base_ ? address + base_ : address);
    }

    /// No tag gives the count, and the GNU hash table of an object that exports nothing leaves out the imports.
    uint64_t symbol_count() const {
        if (const auto* hash = table<uint32_t>(DT_HASH)) return hash[1];
        uint64_t count = gnu_hashed_symbol_count();
        for (const auto& [tag, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
            for (const Elf64_Rela& entry : std::span(table<Elf64_Rela>(tag), value(size) / sizeof(Elf64_Rela)))
                count = std::max(count, ELF64_R_SYM(entry.r_info) + 1);
        }
        return count;
    }

    std::span<const Elf64_Dyn> entries;

private:
    /// One past the end of the hash chain that starts last.
    uint64_t gnu_hashed_symbol_count() const {
        const auto* head = table<uint32_t>(DT_GNU_HASH);
        if (head == nullptr || head[0] == 0) return 0;
        const uint32_t first_hashed = head[1];
        const std::span buckets(head + 4 + head[2] * 2, head[0]);  // After the Bloom filter's 64-bit words.
        const uint32_t* chains = buckets.data() + buckets.size();
        uint32_t last = std::ranges::max(buckets);
        if (last < first_hashed) return first_hashed;
        while ((chains[last - first_hashed] & 1) == 0) ++last;
        return last + 1;
    }

    uint64_t base_;
};

bool has_compat_note(const dl_phdr_info& info) {
    const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
    return std::ranges::any_of(segments, [&](const Elf64_Phdr& notes) {
        const auto maps_notes = [&](const Elf64_Phdr& segment) {
            return segment.p_type == PT_LOAD && segment.p_vaddr <= notes.p_vaddr &&
                   notes.p_vaddr + notes.p_filesz <= segment.p_vaddr + segment.p_filesz;
        };
        return notes.p_type == PT_NOTE && std::ranges::any_of(segments, maps_notes) &&
               contains_compat_note(std::bit_cast<const char*>(info.dlpi_addr + notes.p_vaddr), notes.p_filesz);
    });
}

}  // namespace

std::vector<LoadedObject> loaded_objects() {
    std::vector<LoadedObject> objects;
    for_each_object([&](const dl_phdr_info& info) {
        const std::string path = info.dlpi_name;
        LoadedObject object{
            path, path.empty() ? program_invocation_short_name : path.substr(path.rfind('/') + 1), {}, info.dlpi_phdr};
        const DynamicSection dynamic(info);
        const char* strings = dynamic.table<char>(DT_STRTAB);
        for (const Elf64_Dyn& entry : dynamic.entries) {
            if (entry.d_tag == DT_SONAME) object.name = strings + entry.d_un.d_val;
            if (entry.d_tag == DT_NEEDED) object.needed.emplace_back(strings + entry.d_un.d_val);
        }
        objects.push_back(std::move(object));
    });
    return objects;
}

DocaLinkage linkage_of(const LoadedObject& object) {
    DocaLinkage linkage;
    for_each_object([&](const dl_phdr_info& info) {
        if (info.dlpi_phdr != object.program_headers) return;
        linkage.has_compat_note = has_compat_note(info);
        const DynamicSection dynamic(info);
        const char* strings = dynamic.table<char>(DT_STRTAB);
        for (const Elf64_Sym& symbol : std::span(dynamic.table<Elf64_Sym>(DT_SYMTAB), dynamic.symbol_count())) {
            if (!is_doca_symbol(strings + symbol.st_name)) continue;
            (symbol.st_shndx == SHN_UNDEF ? linkage.imports : linkage.exports)
                .push_back({strings + symbol.st_name, "", ELF64_ST_BIND(symbol.st_info) == STB_WEAK});
        }
    });
    std::ranges::sort(linkage.imports);
    std::ranges::sort(linkage.exports);
    return linkage;
}

uint64_t load_count() {
    uint64_t count = 0;
    for_each_object([&](const dl_phdr_info& info) { count = info.dlpi_adds; });
    return count;
}

}  // namespace softdpu::tool
