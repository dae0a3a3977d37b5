// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/handles.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <unordered_map>
#include <utility>

#include "runtime/base/api.hpp"
#include "runtime/diag/finding.hpp"

namespace softdpu::diag {
namespace {

/// One handle. An object may have several at one address, as a task has its own type's and doca_task.
struct HandleRecord {
    enum class State : uint8_t { kLive, kReleased, kDestroyed };

    const std::type_info* type;
    State state = State::kLive;
    bool owned = false;  ///< The program must destroy or release it.
    HandleHistory history;
};

std::unordered_map<const void*, std::vector<HandleRecord>>& handle_records() SOFTDPU_REQUIRES(shared_mutex) {
    static auto& all = *new std::unordered_map<const void*, std::vector<HandleRecord>>;
    return all;
}

std::span<HandleRecord> records_at(const void* handle) SOFTDPU_REQUIRES(shared_mutex) {
    // A cache in front of the map, whose entries never move. A program uses few handles at a time.
    static std::array<std::pair<const void* const, std::vector<HandleRecord>>*, 256> recent{};
    auto*& entry = recent[reinterpret_cast<uintptr_t>(handle) * 0x9E3779B97F4A7C15 >> 56];
    if (entry == nullptr || entry->first != handle) {
        const auto found = handle_records().find(handle);
        if (found == handle_records().end()) return {};
        entry = &*found;
    }
    return entry->second;
}

/// The type of the handle that this thread's current call returns through an out-pointer, or null.
thread_local const std::type_info* out_pointer_type = nullptr;

const char* name_of(const std::type_info& type) { return type.name() + std::strspn(type.name(), "0123456789"); }

template <class Name>
Status check_records(const void* handle, const std::type_info& type, Name&& name) SOFTDPU_REQUIRES(shared_mutex) {
    const std::span<const HandleRecord> found = records_at(handle);
    const auto record = std::ranges::find_if(found, [&](const HandleRecord& f) { return *f.type == type; });
    if (record != found.end() && record->state == HandleRecord::State::kLive) [[likely]]
        return DOCA_SUCCESS;
    if (record == found.end()) {
        const std::string what =
            found.empty() ? "no handle that DOCA gave out" : fmt::format("a {}", found.back().history.type);
        report(Rule::kWrongHandle, {handle}, "'{}' must be a {}, and {} is {}", name(), name_of(type), handle, what);
        return fail(DOCA_ERROR_INVALID_VALUE, "'{}' is not a {}", name(), name_of(type));
    }
    const bool freed_task = std::strcmp(record->history.event, "freed") == 0;
    report(freed_task ? Rule::kUsedAfterFree : Rule::kStaleHandle, {handle}, "'{}' is a {} that was {}", name(),
           name_of(type), record->history.event);
    if (record->state == HandleRecord::State::kReleased) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "'{}' was destroyed", name());
}

}  // namespace

std::optional<HandleHistory> history_of(const void* handle) {
    const auto held = lock();
    const std::span<const HandleRecord> found = records_at(handle);
    if (found.empty()) return std::nullopt;
    return found.back().history;  // The most derived type is made last.
}

void note_created(const void* handle, const std::type_info& type) {
    const CallSite site = call_site();
    const bool owned = out_pointer_type != nullptr && *out_pointer_type == type;
    if (owned) out_pointer_type = nullptr;
    const auto held = lock();
    std::vector<HandleRecord>& found = handle_records()[handle];
    std::erase_if(found, [](const HandleRecord& record) { return record.state == HandleRecord::State::kDestroyed; });
    found.push_back({&type, HandleRecord::State::kLive, owned, {name_of(type), site, nullptr, {}}});
}

void note_destroyed(const void* handle, const std::type_info& type) {
    const CallSite site = call_site();
    const auto held = lock();
    for (HandleRecord& record : records_at(handle)) {
        if (*record.type != type) continue;
        // Keep the site at which a task or buffer was released, which says more than where its pool was destroyed.
        if (record.state == HandleRecord::State::kLive) {
            record.history.event = "destroyed";
            record.history.last = site;
        }
        record.state = HandleRecord::State::kDestroyed;
        record.owned = false;
    }
}

void note_event(const void* handle, const char* event, CallSite site) {
    const auto held = lock();
    for (HandleRecord& record : records_at(handle)) {
        record.history.event = event;
        record.history.last = site;
    }
}

void note_acquired(const void* handle) {
    const CallSite site = call_site();
    const auto held = lock();
    const std::span<HandleRecord> found = records_at(handle);
    for (HandleRecord& record : found) {
        record.state = HandleRecord::State::kLive;
        record.owned = &record == &found.back();
        record.history = {record.history.type, site, nullptr, {}};
    }
}

void note_released(const void* handle, const char* event) {
    const CallSite site = call_site();
    const auto held = lock();
    for (HandleRecord& record : records_at(handle)) {
        record.state = HandleRecord::State::kReleased;
        record.owned = false;
        record.history.event = event;
        record.history.last = site;
    }
}

Status check_handle(const void* handle, const std::type_info& type, std::string_view name) {
    const auto held = lock();
    return check_records(handle, type, [&] { return name; });
}

Status check_arguments(const char* names, std::span<const ApiArgument> arguments) {
    out_pointer_type = nullptr;
    bool has_handle = false;
    for (const auto [type, handle] : arguments) {
        has_handle |= handle != nullptr;
        if (handle == nullptr && type != nullptr) out_pointer_type = type;
    }
    // A call without handles takes no lock, since programs log from signal handlers.
    if (!has_handle) return DOCA_SUCCESS;
    const auto held = lock();
    for (size_t i = 0; i < arguments.size(); ++i) {
        const auto [type, handle] = arguments[i];
        if (handle != nullptr)
            SOFTDPU_TRY(check_records(handle, *type, [&] { return argument_name(names, static_cast<int>(i)); }));
    }
    return DOCA_SUCCESS;
}

void quarantine(void* memory, size_t alignment) {
    static std::array<std::pair<void*, size_t>, 256> kept{};
    static size_t next = 0;
    const auto held = lock();
    const auto [oldest, its_alignment] = std::exchange(kept[next++ % kept.size()], {memory, alignment});
    Quarantined::free(oldest, its_alignment);
}

void report_leaks() {
    struct LeakGroup {
        const void* first = nullptr;
        size_t count = 0;
    };
    const auto held = lock();
    std::map<std::pair<std::string_view, const Stack*>, LeakGroup> groups;
    for (const auto& [handle, found] : handle_records()) {
        for (const HandleRecord& record : found) {
            if (!record.owned) continue;
            LeakGroup& group = groups[{record.history.type, record.history.made.stack}];
            if (group.count++ == 0) group.first = handle;
        }
    }
    for (const auto& [key, group] : groups) {
        const std::string others =
            group.count > 1 ? fmt::format(", as are {} more from that place", group.count - 1) : "";
        report_at({"exit", nullptr}, Rule::kAliveAtExit, fmt::format("a {} is alive at exit{}", key.first, others),
                  {&group.first, 1});
    }
}

void disown(const void* handle) {
    if (!checking()) return;
    const auto held = lock();
    for (HandleRecord& record : records_at(handle)) record.owned = false;
}

void disown_all() {
    const auto held = lock();
    for (auto& [handle, found] : handle_records()) {
        for (HandleRecord& record : found) record.owned = false;
    }
}

}  // namespace softdpu::diag
