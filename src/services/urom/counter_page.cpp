// SPDX-License-Identifier: Apache-2.0
#include "services/urom/counter_page.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::urom {

FileDescriptor CounterPage::make_file() {
    FileDescriptor file(::memfd_create("softdpu-urom-counters", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file || ::ftruncate(file.get(), sizeof(CounterPage)) != 0 ||
        ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
        throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a worker's counters: {}", errno_text());
    }
    return file;
}

CounterPage::Mapping CounterPage::map(const FileDescriptor& file) {
    void* memory = ::mmap(nullptr, sizeof(CounterPage), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED)
        throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot map a worker's counters: {}", errno_text());
    return Mapping(static_cast<CounterPage*>(memory));
}

void CounterPage::Unmap::operator()(CounterPage* page) const { ::munmap(page, sizeof(CounterPage)); }

}  // namespace softdpu::urom
