// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/binaries.hpp"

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

void Binaries::add(const BinaryDescriptor& descriptor) {
    std::string search_path = search_path_of(&descriptor);
    const MutexLock lock(mutex_);
    come_.push_back({&descriptor, std::move(search_path)});
    changed_ = true;
}

void Binaries::remove(const BinaryDescriptor& descriptor, bool at_exit) {
    const MutexLock lock(mutex_);
    if (std::erase_if(come_, [&](const Arrival& one) { return one.descriptor == &descriptor; }) != 0) return;
    gone_.push_back(&descriptor);
    if (!at_exit) changed_ = true;
}

std::vector<Binary> Binaries::read_arrivals() const {
    std::vector<Binary> binaries;
    binaries.reserve(come_.size());
    for (const Arrival& arrival : come_) binaries.emplace_back(*arrival.descriptor).search_path = arrival.search_path;
    return binaries;
}

std::vector<Binary> Binaries::peek() {
    const MutexLock lock(mutex_);
    return read_arrivals();
}

Binaries::Changes Binaries::take() {
    const MutexLock lock(mutex_);
    Changes changes{std::exchange(gone_, {}), read_arrivals()};
    come_.clear();
    return changes;
}

void Binaries::settle() {
    const MutexLock lock(mutex_);
    changed_ = !come_.empty() || !gone_.empty();
}

}  // namespace softdpu::openmp
