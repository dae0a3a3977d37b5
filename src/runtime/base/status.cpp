// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/status.hpp"

#include <array>

namespace softdpu {
namespace {

struct StatusText {
    const char* name;
    const char* description;
};

constexpr std::array<StatusText, DOCA_ERROR_DEVICE_FATAL_ERROR + 1> kStatusTexts{{
    {"DOCA_SUCCESS", "Success"},
    {"DOCA_ERROR_UNKNOWN", "Unknown error"},
    {"DOCA_ERROR_NOT_PERMITTED", "Operation not permitted"},
    {"DOCA_ERROR_IN_USE", "Still in use"},
    {"DOCA_ERROR_NOT_SUPPORTED", "Operation not supported"},
    {"DOCA_ERROR_AGAIN", "Not now, try again"},
    {"DOCA_ERROR_INVALID_VALUE", "Invalid value"},
    {"DOCA_ERROR_NO_MEMORY", "Out of memory or of pooled objects"},
    {"DOCA_ERROR_INITIALIZATION", "Initialization failed"},
    {"DOCA_ERROR_TIME_OUT", "Timed out"},
    {"DOCA_ERROR_SHUTDOWN", "Shutting down"},
    {"DOCA_ERROR_CONNECTION_RESET", "The peer reset the connection"},
    {"DOCA_ERROR_CONNECTION_ABORTED", "The connection was aborted"},
    {"DOCA_ERROR_CONNECTION_INPROGRESS", "Still connecting"},
    {"DOCA_ERROR_NOT_CONNECTED", "Not connected"},
    {"DOCA_ERROR_NO_LOCK", "Could not take the lock"},
    {"DOCA_ERROR_NOT_FOUND", "Not found"},
    {"DOCA_ERROR_IO_FAILED", "Input or output failed"},
    {"DOCA_ERROR_BAD_STATE", "Not allowed in this state"},
    {"DOCA_ERROR_UNSUPPORTED_VERSION", "Version not supported"},
    {"DOCA_ERROR_OPERATING_SYSTEM", "A system call failed"},
    {"DOCA_ERROR_DRIVER", "The driver failed"},
    {"DOCA_ERROR_UNEXPECTED", "Unexpected condition"},
    {"DOCA_ERROR_ALREADY_EXIST", "Already exists"},
    {"DOCA_ERROR_FULL", "No room left"},
    {"DOCA_ERROR_EMPTY", "Nothing left"},
    {"DOCA_ERROR_IN_PROGRESS", "Still in progress"},
    {"DOCA_ERROR_TOO_BIG", "Too big"},
    {"DOCA_ERROR_AUTHENTICATION", "Authentication failed"},
    {"DOCA_ERROR_BAD_CONFIG", "Bad configuration"},
    {"DOCA_ERROR_SKIPPED", "Skipped"},
    {"DOCA_ERROR_DEVICE_FATAL_ERROR", "The device failed for good"},
}};

StatusText status_text(Status status) {
    constexpr const char* kUnrecognized = "unrecognized error code";
    const auto index = static_cast<size_t>(status);
    return index < kStatusTexts.size() ? kStatusTexts[index] : StatusText{kUnrecognized, kUnrecognized};
}

}  // namespace

const char* status_name(Status status) noexcept { return status_text(status).name; }
const char* status_description(Status status) noexcept { return status_text(status).description; }

}  // namespace softdpu
