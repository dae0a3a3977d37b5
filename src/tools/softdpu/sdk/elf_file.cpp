// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/sdk/elf_file.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "runtime/base/error.hpp"
#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/owned.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::tool {
namespace {

template <class... Args>
[[noreturn]] void reject_file(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(DOCA_ERROR_INVALID_VALUE, format, std::forward<Args>(args)...);
}

/// Reads entry `index` of a table with one of libelf's gelf_get functions, which check the bounds.
template <class Table, class T>
T entry_of(T* (*get)(Table*, int, T*), Table* table, uint64_t index, const char* what) {
    T entry{};
    if (index > INT32_MAX || get(table, static_cast<int>(index), &entry) == nullptr)
        reject_file("its {} is damaged: entry {} cannot be read", what, index);
    return entry;
}

/// Finds the tables as the loader does, through the dynamic segment.
class ElfFile {
public:
    explicit ElfFile(const std::filesystem::path& path)
        : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
        struct stat about{};
        if (!file_ || ::fstat(file_.get(), &about) != 0) reject_file("{}", errno_text());
        if (!S_ISREG(about.st_mode)) reject_file("it is not a regular file");
        size_ = about.st_size;
        char magic[SELFMAG]{};
        if (::read(file_.get(), magic, SELFMAG) != SELFMAG || std::string_view(magic, SELFMAG) != ELFMAG)
            reject_file("it is not an ELF file; for a script, name the program that it starts");
        require_in_file(0, sizeof(Elf64_Ehdr), "header");
        ::elf_version(EV_CURRENT);
        elf_.reset(::elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr));
        if (!elf_) reject_file("its header is damaged: {}", ::elf_errmsg(-1));
    }

    DocaLinkage linkage() && {
        read_segments();
        if (!tags_.contains(DT_STRTAB) || !tags_.contains(DT_SYMTAB)) return result_;
        const Elf_Data* strings = table(DT_STRTAB, ELF_T_BYTE, "string table");
        strings_ = {static_cast<const char*>(strings->d_buf), std::min(strings->d_size, tags_[DT_STRSZ])};
        for (const uint64_t name : needed_) {
            if (string_at(name).starts_with("libdoca_")) result_.libraries.push_back(name_at(name));
            if (string_at(name).starts_with("libomptarget.so")) result_.needs_libomptarget = true;
        }
        if (tags_.contains(DT_VERNEED)) read_needed_versions();
        if (tags_.contains(DT_VERDEF)) read_defined_versions();
        read_symbols();
        return result_;
    }

private:
    static constexpr uint16_t kVersionMask = 0x7fff;
    static constexpr size_t kLongestName = 256;

    void require_in_file(uint64_t offset, uint64_t size, const char* what) const {
        if (offset > size_ || size > size_ - offset)
            reject_file("its {} ({} bytes at byte {}) goes past its end at {}", what, size, offset, size_);
    }

    Elf_Data* chunk(uint64_t offset, uint64_t size, Elf_Type type, const char* what) const {
        require_in_file(offset, size, what);
        Elf_Data* data = ::elf_getdata_rawchunk(elf_.get(), static_cast<int64_t>(offset), size, type);
        if (data == nullptr) reject_file("its {} cannot be read: {}", what, ::elf_errmsg(-1));
        return data;
    }

    /// From the address that `tag` gives to the end of its segment, since most tables have no stated size.
    Elf_Data* table(int64_t tag, Elf_Type type, const char* what) {
        const uint64_t address = tags_[tag];
        for (const GElf_Phdr& segment : loaded_) {
            if (const uint64_t into = address - segment.p_vaddr; into < segment.p_filesz)
                return chunk(segment.p_offset + into, segment.p_filesz - into, type, what);
        }
        reject_file("its {} is at {:#x}, in no segment", what, address);
    }

    /// At most one byte more than kLongestName.
    std::string_view string_at(uint64_t index) const {
        if (index >= strings_.size())
            reject_file("a name is at byte {} of a string table of {}", index, strings_.size());
        return strings_.substr(index, kLongestName + 1);
    }

    std::string name_at(uint64_t index) const {
        const size_t end = string_at(index).find('\0');
        if (end == std::string_view::npos) reject_file("a name has no end within {} bytes", kLongestName);
        return std::string(strings_.substr(index, end));
    }

    void read_segments() {
        const Elf64_Ehdr* header = ::elf64_getehdr(elf_.get());
        if (header == nullptr || header->e_ident[EI_DATA] != ELFDATA2LSB)
            reject_file("it is not 64-bit and little-endian, as DOCA programs are");
        if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
            reject_file("its ELF type is {}, which is no program or shared library", header->e_type);
        if (header->e_phentsize != sizeof(Elf64_Phdr))
            reject_file("its program headers have {} bytes, not {}", header->e_phentsize, sizeof(Elf64_Phdr));
        require_in_file(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), "program header table");
        result_.machine = header->e_machine;
        for (uint16_t i = 0; i < header->e_phnum; ++i) {
            const GElf_Phdr segment = entry_of(::gelf_getphdr, elf_.get(), i, "program header table");
            if (segment.p_type == PT_LOAD) loaded_.push_back(segment);
            if (segment.p_type == PT_DYNAMIC && tags_.empty()) read_tags(segment);
            if (segment.p_type != PT_NOTE) continue;
            constexpr uint64_t kLongestNotes = 1 << 20;
            const Elf_Data* notes =
                chunk(segment.p_offset, std::min(segment.p_filesz, kLongestNotes), ELF_T_BYTE, "note segment");
            result_.has_compat_note |= contains_compat_note(static_cast<const char*>(notes->d_buf), notes->d_size);
        }
    }

    void read_tags(const GElf_Phdr& segment) {
        Elf_Data* entries = chunk(segment.p_offset, segment.p_filesz, ELF_T_DYN, "dynamic section");
        GElf_Dyn entry{};
        for (int i = 0; ::gelf_getdyn(entries, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
            if (entry.d_tag == DT_NEEDED) needed_.push_back(entry.d_un.d_val);
            tags_[entry.d_tag] = entry.d_un.d_val;
        }
    }

    /// A version's number has 15 bits, so a longer list of versions is damaged.
    void add_version(uint16_t number, uint32_t name) {
        if (++version_count_ > kVersionMask) reject_file("its version table has over {} entries", kVersionMask);
        versions_[number & kVersionMask] = name;
    }

    void read_needed_versions() {
        Elf_Data* data = table(DT_VERNEED, ELF_T_VNEED, "version table");
        for (uint64_t at = 0, step = 1; step != 0; at += step) {
            const GElf_Verneed library = entry_of(::gelf_getverneed, data, at, "version table");
            for (uint64_t i = 0, next = at + library.vn_aux; i < library.vn_cnt; ++i) {
                const GElf_Vernaux version = entry_of(::gelf_getvernaux, data, next, "version table");
                add_version(version.vna_other, version.vna_name);
                next += version.vna_next;
            }
            step = library.vn_next;
        }
    }

    void read_defined_versions() {
        Elf_Data* data = table(DT_VERDEF, ELF_T_VDEF, "version table");
        for (uint64_t at = 0, step = 1; step != 0; at += step) {
            const GElf_Verdef version = entry_of(::gelf_getverdef, data, at, "version table");
            if ((version.vd_flags & VER_FLG_BASE) == 0)
                add_version(version.vd_ndx,
                            entry_of(::gelf_getverdaux, data, at + version.vd_aux, "version table").vda_name);
            step = version.vd_next;
        }
    }

    /// No tag gives the count. Without section headers, the relocations still name each import that is used.
    uint64_t symbol_count() {
        for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf_.get(), section)) != nullptr;) {
            const Elf64_Shdr* header = ::elf64_getshdr(section);
            if (header != nullptr && header->sh_type == SHT_DYNSYM) return header->sh_size / sizeof(Elf64_Sym);
        }
        uint64_t count = 0;
        for (const auto& [tag, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
            Elf_Data* data = tags_[size] != 0 ? table(tag, ELF_T_RELA, "relocation table") : nullptr;
            for (uint64_t i = 0; i < tags_[size] / sizeof(Elf64_Rela); ++i)
                count = std::max(count, GELF_R_SYM(entry_of(::gelf_getrela, data, i, "relocation table").r_info) + 1);
        }
        return count;
    }

    void read_symbols() {
        Elf_Data* symbols = table(DT_SYMTAB, ELF_T_SYM, "symbol table");
        Elf_Data* numbers = tags_.contains(DT_VERSYM) ? table(DT_VERSYM, ELF_T_HALF, "version table") : nullptr;
        for (uint64_t i = 0, count = symbol_count(); i < count; ++i) {
            const GElf_Sym symbol = entry_of(::gelf_getsym, symbols, i, "symbol table");
            if (!is_doca_symbol(string_at(symbol.st_name))) continue;
            const auto version =
                numbers == nullptr
                    ? versions_.end()
                    : versions_.find(entry_of(::gelf_getversym, numbers, i, "version table") & kVersionMask);
            (symbol.st_shndx == SHN_UNDEF ? result_.imports : result_.exports)
                .push_back({name_at(symbol.st_name), version != versions_.end() ? name_at(version->second) : "",
                            GELF_ST_BIND(symbol.st_info) == STB_WEAK});
        }
        std::ranges::sort(result_.imports);
        std::ranges::sort(result_.exports);
    }

    FileDescriptor file_;
    Owned<Elf, ::elf_end> elf_;
    uint64_t size_ = 0;
    std::vector<GElf_Phdr> loaded_;
    std::map<int64_t, uint64_t> tags_;
    std::vector<uint64_t> needed_;
    std::string_view strings_;
    std::map<uint16_t, uint32_t> versions_;  ///< From a version's number to its name in `strings_`.
    uint32_t version_count_ = 0;
    DocaLinkage result_;
};

}  // namespace

DocaLinkage read_doca_linkage(const std::filesystem::path& path) { return ElfFile(path).linkage(); }

}  // namespace softdpu::tool
