// SPDX-License-Identifier: Apache-2.0
#include "tools/guard/elf_file.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <softdpu/compat_note.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::tool {
namespace {

constexpr uint64_t kLargestTable = 256 << 20;
constexpr uint64_t kLongestNotes = 1 << 20;
constexpr size_t kLongestName = 256;
constexpr uint16_t kVersionMask = 0x7fff;

/// Every read goes through `at_offset`, which checks it against the file's size.
class ElfFile {
public:
    explicit ElfFile(const std::filesystem::path& path)
        : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
        struct stat about{};
        if (!file_ || ::fstat(file_.get(), &about) != 0) throw BadElf(errno_text());
        if (!S_ISREG(about.st_mode)) throw BadElf("it is not a regular file");
        size_ = about.st_size;
        read_headers();
    }

    DocaLinkage linkage() {
        DocaLinkage result;
        result.machine = header_.e_machine;
        if (!tags_.contains(DT_STRTAB) || !tags_.contains(DT_SYMTAB)) return result;
        strings_ = at_address<char>(tag(DT_STRTAB), tag(DT_STRSZ), "string table");
        for (const uint64_t name : needed_) {
            if (starts_with(name, "libdoca_")) result.libraries.push_back(text(name));
            if (starts_with(name, "libomptarget.so")) result.needs_libomptarget = true;
        }
        result.has_our_note = std::ranges::any_of(notes_, [&](const Elf64_Phdr& notes) { return has_our_note(notes); });
        read_needed_versions();
        read_defined_versions();
        read_symbols(result);
        return result;
    }

private:
    template <class T>
    std::vector<T> at_offset(uint64_t offset, uint64_t count, const char* what) const {
        if (offset > size_ || count > (size_ - offset) / sizeof(T)) {
            throw BadElf(
                fmt::format("its {} ({} entries at byte {}) goes past its end at {}", what, count, offset, size_));
        }
        const uint64_t bytes = count * sizeof(T);
        if (bytes > kLargestTable) {
            throw BadElf(fmt::format("its {} has {} bytes; the limit is {}", what, bytes, kLargestTable));
        }
        std::vector<T> table(count);
        if (::pread(file_.get(), table.data(), bytes, static_cast<off_t>(offset)) != static_cast<ssize_t>(bytes)) {
            throw BadElf(fmt::format("its {} cannot be read", what));
        }
        return table;
    }

    template <class T>
    std::vector<T> at_address(uint64_t address, uint64_t count, const char* what) const {
        if (count == 0) return {};
        for (const Elf64_Phdr& segment : loaded_) {
            if (address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz) {
                return at_offset<T>(segment.p_offset + (address - segment.p_vaddr), count, what);
            }
        }
        throw BadElf(fmt::format("its {} is at {:#x}, in no segment", what, address));
    }

    /// One entry of a chain. All chains together get a budget, since each read is a system call.
    template <class T>
    T follow(uint64_t address, const char* what) {
        constexpr uint32_t kMostSteps = 1 << 16;
        if (++steps_ > kMostSteps) throw BadElf(fmt::format("its {} has over {} entries", what, kMostSteps));
        return at_address<T>(address, 1, what)[0];
    }

    uint64_t tag(int64_t name) const { return tags_.contains(name) ? tags_.at(name) : 0; }

    std::string_view strings_from(uint64_t index) const {
        if (index >= strings_.size()) {
            throw BadElf(fmt::format("a name is at byte {} of a string table of {}", index, strings_.size()));
        }
        return {strings_.data() + index, strings_.size() - index};
    }
    bool starts_with(uint64_t index, std::string_view prefix) const { return strings_from(index).starts_with(prefix); }
    std::string text(uint64_t index) const {
        const std::string_view rest = strings_from(index).substr(0, kLongestName + 1);
        const size_t end = rest.find('\0');
        if (end == std::string_view::npos) throw BadElf(fmt::format("a name has no end within {} bytes", kLongestName));
        return std::string(rest.substr(0, end));
    }

    void read_headers() {
        if (size_ < SELFMAG || std::memcmp(at_offset<char>(0, SELFMAG, "header").data(), ELFMAG, SELFMAG) != 0) {
            throw BadElf("it is not an ELF file; for a script, name the program that it starts");
        }
        header_ = at_offset<Elf64_Ehdr>(0, 1, "header")[0];
        if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
            throw BadElf("it is not 64-bit and little-endian, as DOCA programs are");
        }
        if (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) {
            throw BadElf(fmt::format("its ELF type is {}, which is no program or shared library", header_.e_type));
        }
        if (header_.e_phentsize != sizeof(Elf64_Phdr)) {
            throw BadElf(
                fmt::format("its program headers have {} bytes, not {}", header_.e_phentsize, sizeof(Elf64_Phdr)));
        }
        const auto segments = at_offset<Elf64_Phdr>(header_.e_phoff, header_.e_phnum, "program header table");
        std::ranges::copy_if(segments, std::back_inserter(loaded_), [](const auto& s) { return s.p_type == PT_LOAD; });
        std::ranges::copy_if(segments, std::back_inserter(notes_), [](const auto& s) { return s.p_type == PT_NOTE; });
        const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
        if (dynamic == segments.end()) return;
        for (const Elf64_Dyn& entry :
             at_offset<Elf64_Dyn>(dynamic->p_offset, dynamic->p_filesz / sizeof(Elf64_Dyn), "dynamic section")) {
            if (entry.d_tag == DT_NULL) break;
            if (entry.d_tag == DT_NEEDED) needed_.push_back(entry.d_un.d_val);
            tags_[entry.d_tag] = entry.d_un.d_val;
        }
    }

    bool has_our_note(const Elf64_Phdr& notes) const {
        const auto bytes = at_offset<char>(notes.p_offset, std::min(notes.p_filesz, kLongestNotes), "note segment");
        return !bytes.empty() &&
               ::memmem(bytes.data(), bytes.size(), &softdpu_compat_note, sizeof(softdpu_compat_note)) != nullptr;
    }

    void read_needed_versions() {
        for (uint64_t address = tag(DT_VERNEED); address != 0;) {
            const auto library = follow<Elf64_Verneed>(address, "version table");
            uint64_t entry = address + library.vn_aux;
            for (uint16_t i = 0; i < library.vn_cnt; ++i) {
                const auto version = follow<Elf64_Vernaux>(entry, "version table");
                versions_[version.vna_other & kVersionMask] = version.vna_name;
                entry += version.vna_next;
            }
            address = library.vn_next != 0 ? address + library.vn_next : 0;
        }
    }

    void read_defined_versions() {
        for (uint64_t address = tag(DT_VERDEF); address != 0;) {
            const auto version = follow<Elf64_Verdef>(address, "version table");
            if ((version.vd_flags & VER_FLG_BASE) == 0) {
                versions_[version.vd_ndx] = follow<Elf64_Verdaux>(address + version.vd_aux, "version table").vda_name;
            }
            address = version.vd_next != 0 ? address + version.vd_next : 0;
        }
    }

    /// One past the last symbol in the GNU hash table: the end of the chain that starts last.
    uint64_t hashed_symbol_count() {
        const uint64_t table = tag(DT_GNU_HASH);
        const auto head = at_address<uint32_t>(table, 4, "hash table");
        const uint64_t bucket_count = head[0];
        const uint64_t first_hashed = head[1];
        const uint64_t buckets = table + 4 * sizeof(uint32_t) + head[2] * sizeof(uint64_t);
        uint64_t last = 0;
        for (const uint64_t start : at_address<uint32_t>(buckets, bucket_count, "hash table"))
            last = std::max(last, start);
        if (last < first_hashed) return first_hashed;
        const uint64_t chains = buckets + bucket_count * sizeof(uint32_t);
        while ((follow<uint32_t>(chains + (last - first_hashed) * sizeof(uint32_t), "hash table") & 1) == 0) ++last;
        return last + 1;
    }

    /// No tag gives it, and the GNU hash table of a file that exports nothing leaves out the imports.
    uint64_t symbol_count() {
        if (tags_.contains(DT_HASH)) return at_address<uint32_t>(tag(DT_HASH), 2, "hash table")[1];
        uint64_t count = tags_.contains(DT_GNU_HASH) ? hashed_symbol_count() : 0;
        for (const auto& [table, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
            for (const auto& entry :
                 at_address<Elf64_Rela>(tag(table), tag(size) / sizeof(Elf64_Rela), "relocation table")) {
                count = std::max<uint64_t>(count, ELF64_R_SYM(entry.r_info) + 1);
            }
        }
        return count;
    }

    void read_symbols(DocaLinkage& result) {
        const auto symbols = at_address<Elf64_Sym>(tag(DT_SYMTAB), symbol_count(), "symbol table");
        const auto numbers =
            at_address<uint16_t>(tag(DT_VERSYM), tags_.contains(DT_VERSYM) ? symbols.size() : 0, "version table");
        for (size_t i = 0; i < symbols.size(); ++i) {
            const Elf64_Sym& symbol = symbols[i];
            if (!starts_with(symbol.st_name, "doca_") && !starts_with(symbol.st_name, "priv_doca_")) continue;
            const auto version = numbers.empty() ? versions_.end() : versions_.find(numbers[i] & kVersionMask);
            (symbol.st_shndx == SHN_UNDEF ? result.imports : result.exports)
                .push_back({text(symbol.st_name), version != versions_.end() ? text(version->second) : "",
                            ELF64_ST_BIND(symbol.st_info) == STB_WEAK});
        }
        std::ranges::sort(result.imports);
        std::ranges::sort(result.exports);
    }

    FileDescriptor file_;
    uint64_t size_ = 0;
    uint32_t steps_ = 0;
    Elf64_Ehdr header_{};
    std::vector<Elf64_Phdr> loaded_;
    std::vector<Elf64_Phdr> notes_;
    std::map<int64_t, uint64_t> tags_;
    std::vector<uint64_t> needed_;
    std::vector<char> strings_;
    std::map<uint16_t, uint32_t> versions_;  ///< From a version's number to its name in `strings_`.
};

}  // namespace

DocaLinkage read_doca_linkage(const std::filesystem::path& path) { return ElfFile(path).linkage(); }

}  // namespace softdpu::tool
