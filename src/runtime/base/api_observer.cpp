// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/api_observer.hpp"

#include <new>

namespace softdpu {

ApiObserver* installed_api_observer = nullptr;

void* Quarantined::operator new(size_t size) { return ::operator new(size); }

void* Quarantined::operator new(size_t size, std::align_val_t alignment) { return ::operator new(size, alignment); }

void Quarantined::operator delete(void* memory) noexcept {
    if (api_observer() == nullptr || !api_observer()->quarantines(memory, 0)) free(memory, 0);
}

void Quarantined::operator delete(void* memory, std::align_val_t alignment) noexcept {
    const auto bytes = static_cast<size_t>(alignment);
    if (api_observer() == nullptr || !api_observer()->quarantines(memory, bytes)) free(memory, bytes);
}

void Quarantined::free(void* memory, size_t alignment) noexcept {
    // Not a conditional expression, of which clang 19 would call both halves.
    if (alignment == 0) {
        ::operator delete(memory);
    } else {
        ::operator delete(memory, std::align_val_t{alignment});
    }
}

}  // namespace softdpu
