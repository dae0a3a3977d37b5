// SPDX-License-Identifier: Apache-2.0
// What the checks know of each object that has a handle. They look a handle up, and never follow it.
#pragma once

#include <optional>

#include "runtime/base/watcher.hpp"
#include "runtime/diag/stack.hpp"

namespace softdpu::diag {

struct Biography {
    const char* type = nullptr;
    Place made;
    const char* event = nullptr;  ///< The last, such as "submitted" or "destroyed"; or null.
    Place last;
};

std::optional<Biography> biography_of(const void* handle);

void note_made(const void* handle, const std::type_info& type);
void note_destroyed(const void* handle, const std::type_info& type);
void note_event(const void* handle, const char* event, Place place);

/// For objects that outlast their use by the program: tasks, buffers and devices. `event` is as in "freed".
void note_lent(const void* handle);
void note_returned(const void* handle, const char* event);

/// Reports a handle that is stale or of another type. That is an error unless its memory is still safe to use.
Status check_handle(const void* handle, const std::type_info& type, std::string_view name);
Status check_arguments(const char* names, std::span<const Argument> arguments);

/// Frees the memory after that of many later objects.
void quarantine(void* memory, size_t alignment);

/// Reports the objects that the program got and has not ended.
void report_living();
/// For an object that softdpu itself has made through the C API, and keeps until the process ends.
void disown(const void* handle);
void disown_all();

}  // namespace softdpu::diag
