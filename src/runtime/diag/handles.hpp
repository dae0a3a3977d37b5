// SPDX-License-Identifier: Apache-2.0
// The checks' table of all objects that have a handle. A handle is only a key here, and is never dereferenced.
#pragma once

#include <optional>

#include "runtime/base/api_observer.hpp"
#include "runtime/diag/stack.hpp"

namespace softdpu::diag {

/// Where an object was created, and what last happened to it.
struct HandleHistory {
    const char* type = nullptr;
    CallSite made;
    const char* event = nullptr;  ///< The last event, such as "submitted" or "destroyed", or null.
    CallSite last;
};

std::optional<HandleHistory> history_of(const void* handle);

void note_created(const void* handle, const std::type_info& type);
void note_destroyed(const void* handle, const std::type_info& type);
void note_event(const void* handle, const char* event, CallSite site);

/// For objects that the program acquires and releases, and that live on: tasks, buffers and devices. `event` is as in
/// "freed".
void note_acquired(const void* handle);
void note_released(const void* handle, const char* event);

/// Reports a handle that is stale or of another type. That is an error unless its memory is still safe to use.
Status check_handle(const void* handle, const std::type_info& type, std::string_view name);
Status check_arguments(const char* names, std::span<const ApiArgument> arguments);

/// Delays freeing the memory until many more objects have been destroyed.
void quarantine(void* memory, size_t alignment);

/// Reports the objects that the program has neither destroyed nor released.
void report_leaks();
/// Exempts an object from that report. For one that softdpu made through the C API, and keeps until the process ends.
void disown(const void* handle);
void disown_all();

}  // namespace softdpu::diag
