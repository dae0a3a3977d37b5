// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/binary_registry.hpp"

#include <dlfcn.h>

#include <span>
#include <utility>

namespace softdpu::openmp {
namespace {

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
