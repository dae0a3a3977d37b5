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
struct Facet {
    enum class State : uint8_t { kLive, kReturned, kDestroyed };

    const std::type_info* type;
    State state = State::kLive;
    bool owned = false;  ///< The program must end it.
    Biography life;
};

std::unordered_map<const void*, std::vector<Facet>>& facets() SOFTDPU_REQUIRES(shared_mutex) {
    static auto& all = *new std::unordered_map<const void*, std::vector<Facet>>;
    return all;
}

std::span<Facet> facets_at(const void* handle) SOFTDPU_REQUIRES(shared_mutex) {
    // Entries of the map stay where they are, and a program uses few handles at a time.
    static std::array<std::pair<const void* const, std::vector<Facet>>*, 256> recent{};
    auto*& entry = recent[reinterpret_cast<uintptr_t>(handle) * 0x9E3779B97F4A7C15 >> 56];
    if (entry == nullptr || entry->first != handle) {
        const auto found = facets().find(handle);
        if (found == facets().end()) return {};
        entry = &*found;
    }
    return entry->second;
}

/// The type of which this thread's call is to give the program a new object.
thread_local const std::type_info* promised_type = nullptr;

const char* name_of(const std::type_info& type) { return type.name() + std::strspn(type.name(), "0123456789"); }

template <class Name>
Status check_facets(const void* handle, const std::type_info& type, Name&& name) SOFTDPU_REQUIRES(shared_mutex) {
    const std::span<const Facet> found = facets_at(handle);
    const auto facet = std::ranges::find_if(found, [&](const Facet& f) { return *f.type == type; });
    if (facet != found.end() && facet->state == Facet::State::kLive) [[likely]]
        return DOCA_SUCCESS;
    if (facet == found.end()) {
        const std::string what =
            found.empty() ? "no handle that DOCA gave out" : fmt::format("a {}", found.back().life.type);
        report(Rule::kWrongHandle, {handle}, "'{}' must be a {}, and {} is {}", name(), name_of(type), handle, what);
        return fail(DOCA_ERROR_INVALID_VALUE, "'{}' is not a {}", name(), name_of(type));
    }
    const bool freed_task = std::strcmp(facet->life.event, "freed") == 0;
    report(freed_task ? Rule::kUsedAfterFree : Rule::kStaleHandle, {handle}, "'{}' is a {} that was {}", name(),
           name_of(type), facet->life.event);
    if (facet->state == Facet::State::kReturned) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "'{}' was destroyed", name());
}

}  // namespace

std::optional<Biography> biography_of(const void* handle) {
    const auto held = lock();
    const std::span<const Facet> found = facets_at(handle);
    if (found.empty()) return std::nullopt;
    return found.back().life;  // The most derived type is made last.
}

void note_made(const void* handle, const std::type_info& type) {
    const Place place = here();
    const bool owned = promised_type != nullptr && *promised_type == type;
    if (owned) promised_type = nullptr;
    const auto held = lock();
    std::vector<Facet>& found = facets()[handle];
    std::erase_if(found, [](const Facet& facet) { return facet.state == Facet::State::kDestroyed; });
    found.push_back({&type, Facet::State::kLive, owned, {name_of(type), place, nullptr, {}}});
}

void note_destroyed(const void* handle, const std::type_info& type) {
    const Place place = here();
    const auto held = lock();
    for (Facet& facet : facets_at(handle)) {
        if (*facet.type != type) continue;
        // Where the program let go of a task or a buffer says more than where its pool ended.
        if (facet.state == Facet::State::kLive) {
            facet.life.event = "destroyed";
            facet.life.last = place;
        }
        facet.state = Facet::State::kDestroyed;
        facet.owned = false;
    }
}

void note_event(const void* handle, const char* event, Place place) {
    const auto held = lock();
    for (Facet& facet : facets_at(handle)) {
        facet.life.event = event;
        facet.life.last = place;
    }
}

void note_lent(const void* handle) {
    const Place place = here();
    const auto held = lock();
    const std::span<Facet> found = facets_at(handle);
    for (Facet& facet : found) {
        facet.state = Facet::State::kLive;
        facet.owned = &facet == &found.back();
        facet.life = {facet.life.type, place, nullptr, {}};
    }
}

void note_returned(const void* handle, const char* event) {
    const Place place = here();
    const auto held = lock();
    for (Facet& facet : facets_at(handle)) {
        facet.state = Facet::State::kReturned;
        facet.owned = false;
        facet.life.event = event;
        facet.life.last = place;
    }
}

Status check_handle(const void* handle, const std::type_info& type, std::string_view name) {
    const auto held = lock();
    return check_facets(handle, type, [&] { return name; });
}

Status check_arguments(const char* names, std::span<const Argument> arguments) {
    promised_type = nullptr;
    bool has_handle = false;
    for (const auto [type, handle] : arguments) {
        has_handle |= handle != nullptr;
        if (handle == nullptr && type != nullptr) promised_type = type;
    }
    // A call without handles takes no lock, since programs log from signal handlers.
    if (!has_handle) return DOCA_SUCCESS;
    const auto held = lock();
    for (size_t i = 0; i < arguments.size(); ++i) {
        const auto [type, handle] = arguments[i];
        if (handle != nullptr)
            SOFTDPU_TRY(check_facets(handle, *type, [&] { return argument_name(names, static_cast<int>(i)); }));
    }
    return DOCA_SUCCESS;
}

void quarantine(void* memory, size_t alignment) {
    static std::array<std::pair<void*, size_t>, 256> kept{};
    static size_t turn = 0;
    const auto held = lock();
    const auto [oldest, its_alignment] = std::exchange(kept[turn++ % kept.size()], {memory, alignment});
    Quarantined::free(oldest, its_alignment);
}

void report_living() {
    struct Group {
        const void* first = nullptr;
        size_t count = 0;
    };
    const auto held = lock();
    std::map<std::pair<std::string_view, const Stack*>, Group> groups;
    for (const auto& [handle, found] : facets()) {
        for (const Facet& facet : found) {
            if (!facet.owned) continue;
            Group& group = groups[{facet.life.type, facet.life.made.stack}];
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
    for (Facet& facet : facets_at(handle)) facet.owned = false;
}

void disown_all() {
    const auto held = lock();
    for (auto& [handle, found] : facets()) {
        for (Facet& facet : found) facet.owned = false;
    }
}

}  // namespace softdpu::diag
