// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/api.hpp"

#include <exception>
#include <new>
#include <system_error>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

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

std::string_view argument_name(const char* names, int index) noexcept {
    std::string_view rest = names;
    for (; index > 0; --index) rest.remove_prefix(rest.find(',') + 1);
    return trimmed(rest.substr(0, rest.find(',')));
}

Status fail_argument_check(const char* names, int check_result) noexcept {
    if (check_result > 0) return static_cast<Status>(check_result);
    return fail(DOCA_ERROR_INVALID_VALUE, "the argument '{}' is null", argument_name(names, -1 - check_result));
}

Status fail_exception() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return fail(error.status(), "{}", error.what());
    } catch (const std::bad_alloc&) {
        return fail(DOCA_ERROR_NO_MEMORY, "out of memory");
    } catch (const std::system_error& error) {
        return fail(DOCA_ERROR_OPERATING_SYSTEM, "{}", error.what());
    } catch (const std::exception& error) {
        return fail(DOCA_ERROR_UNEXPECTED, "caught an exception: {}", error.what());
    } catch (...) {
        return fail(DOCA_ERROR_UNEXPECTED, "caught an exception of unknown type");
    }
}

}  // namespace softdpu
