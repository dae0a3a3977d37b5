// SPDX-License-Identifier: Apache-2.0
// Loads and unloads device images.
#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/wire.hpp"
#include "services/openmp/common/descriptors.hpp"
#include "services/openmp/common/elf_bytes.hpp"
#include "services/openmp/device/device.hpp"

namespace softdpu::openmp {
namespace {

/// A shared object that was loaded from memory. The loader knows it by the path of its descriptor.
struct MemfdLibrary {
    MemfdLibrary(std::string_view elf, int scope) {
        constexpr size_t kLoaderDescriptors = 8;
        make_spare_descriptors(kLoaderDescriptors);
        file.reset(::memfd_create("softdpu-omp-image", MFD_CLOEXEC));
        if (!file || !write_all(file.get(), elf)) throw Error(DOCA_ERROR_INITIALIZATION, "{}", errno_text());
        handle = ::dlopen(path().c_str(), RTLD_LAZY | scope);
        if (handle == nullptr) throw Error(DOCA_ERROR_INITIALIZATION, "{}", ::dlerror());
    }

    void unload() {
        ::dlclose(handle);
        // If the library is still loaded, its descriptor stays open, so that the path never names another file.
        if (void* still = ::dlopen(path().c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
            ::dlclose(still);
            file.release();
        }
    }

    std::string path() const { return fmt::format("/proc/self/fd/{}", file.get()); }

    FileDescriptor file;
    void* handle = nullptr;
};

constinit Mutex images_mutex;
std::vector<MemfdLibrary>& images SOFTDPU_GUARDED_BY(images_mutex) = *new std::vector<MemfdLibrary>;

/// The image's DT_NEEDED names. This is not libelf, since the aarch64 device would have to carry a copy of that.
std::vector<std::string> needed_by(std::string_view elf) {
    const auto header = field_at<Elf64_Ehdr>(elf, 0);
    const auto section = [&](size_t i) { return field_at<Elf64_Shdr>(elf, header.e_shoff + i * sizeof(Elf64_Shdr)); };
    std::vector<std::string> names;
    for (size_t i = 0; i < header.e_shnum; ++i) {
        const Elf64_Shdr table = section(i);
        for (size_t at = 0; table.sh_type == SHT_DYNAMIC && at < table.sh_size; at += sizeof(Elf64_Dyn)) {
            const auto entry = field_at<Elf64_Dyn>(elf, table.sh_offset + at);
            if (entry.d_tag != DT_NEEDED) continue;
            const std::string_view rest = elf.substr(section(table.sh_link).sh_offset + entry.d_un.d_val);
            names.emplace_back(rest.substr(0, rest.find('\0')));
        }
    }
    return names;
}

/// Makes an empty shared object with the image's DT_NEEDED entries and with `search_path`. Loading it loads the image's
/// libraries. An image has no folder for $ORIGIN, and a running process cannot change its own search path.
std::string make_dependency_stub(std::string_view image, const std::string& search_path) {
    std::string strings(1, '\0');
    std::vector<Elf64_Dyn> entries;
    const auto add_name = [&](Elf64_Sxword tag, const std::string& name) {
        entries.push_back({tag, {strings.size()}});
        strings.append(name).push_back('\0');
    };
    for (const std::string& name : needed_by(image)) add_name(DT_NEEDED, name);
    if (!search_path.empty()) add_name(DT_RUNPATH, search_path);

    constexpr size_t kSegments = 3;
    constexpr size_t kSymbolAt = sizeof(Elf64_Ehdr) + kSegments * sizeof(Elf64_Phdr);
    constexpr size_t kStringsAt = kSymbolAt + sizeof(Elf64_Sym);
    strings.resize((strings.size() + 7) / 8 * 8);
    entries.insert(entries.end(),
                   {{DT_SYMTAB, {kSymbolAt}}, {DT_STRTAB, {kStringsAt}}, {DT_STRSZ, {strings.size()}}, {DT_NULL, {0}}});
    const size_t table = kStringsAt + strings.size();
    const size_t size = table + entries.size() * sizeof(Elf64_Dyn);

    auto header = field_at<Elf64_Ehdr>(image, 0);
    header.e_phoff = sizeof(header);
    header.e_phnum = kSegments;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    constexpr size_t kLargestPage = 64 << 10;
    std::string elf;
    WireWriter writer(elf);
    writer.put(header);
    writer.put(Elf64_Phdr{PT_LOAD, PF_R | PF_W, 0, 0, 0, size, size, kLargestPage});
    writer.put(Elf64_Phdr{PT_DYNAMIC, PF_R | PF_W, table, table, table, size - table, size - table, 8});
    writer.put(Elf64_Phdr{PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 16});
    writer.put(Elf64_Sym{}).put_raw(strings);
    for (const Elf64_Dyn& entry : entries) writer.put(entry);
    return elf;
}

}  // namespace

uint64_t load_image(std::string_view image, const std::string& search_path, std::string& problem) try {
    const MutexLock lock(images_mutex);
    MemfdLibrary stub(make_dependency_stub(image, search_path), RTLD_LOCAL);
    // libomp must stay loaded, since its threads outlive the image that started them.
    ::dlopen("libomp.so.5", RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    images.emplace_back(image, RTLD_GLOBAL);
    stub.unload();
    refuse_mpi_calls();
    return reinterpret_cast<uint64_t>(images.back().handle);
} catch (const std::exception& error) {
    problem = error.what();
    return 0;
}

void unload_image(uint64_t handle) {
    const MutexLock lock(images_mutex);
    const auto found = std::ranges::find(images, reinterpret_cast<void*>(handle), &MemfdLibrary::handle);
    if (found == images.end())
        throw Error(DOCA_ERROR_INVALID_VALUE, "the host unloaded an image that it had not loaded");
    found->unload();
    images.erase(found);
}

void unload_images() {
    const MutexLock lock(images_mutex);
    for (; !images.empty(); images.pop_back()) images.back().unload();
}

}  // namespace softdpu::openmp
