// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/api.hpp"

#include <exception>
#include <new>
#include <system_error>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {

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
