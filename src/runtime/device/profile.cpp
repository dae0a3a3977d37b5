// SPDX-License-Identifier: Apache-2.0
#include "runtime/device/profile.hpp"

#include <algorithm>
#include <optional>

#include "runtime/base/json_file.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {
namespace {

struct Builtin {
    std::string_view name;
    std::string_view json;
};

constexpr Builtin kBuiltins[] = {
#include "builtin_profiles.inc"
};

const Builtin* find_builtin(std::string_view name) {
    const auto* found = std::ranges::find(kBuiltins, name, &Builtin::name);
    return found != std::end(kBuiltins) ? found : nullptr;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

/// The names in `section`, or the sections if it is empty.
std::string known_names(std::string_view section) {
    std::string list;
    std::string_view last;
    for (const CapInfo& cap : kCaps) {
        if (section.empty() && cap.section != last) append_item(list, cap.section);
        if (section == cap.section) append_item(list, cap.name);
        last = cap.section;
    }
    return list;
}

std::optional<uint64_t> value_of(const CapInfo& cap, const Json& value) {
    const std::string word = lowercase(trimmed(text_of(value)));
    if (cap.is_flag() && (word == "true" || word == "false")) return word == "true" ? 1 : 0;
    const auto number = parse_unsigned(word);
    return number && *number >= cap.minimum && *number <= cap.maximum ? number : std::nullopt;
}

Status fail_profile(const Profile& profile, std::string_view problem) {
    return fail(DOCA_ERROR_INVALID_VALUE, "cannot use the profile file {}: {}", quote(profile.name), problem);
}

Status apply_value(Profile& profile, std::string_view section, std::string_view name, const Json& value) {
    const auto* cap =
        std::ranges::find_if(kCaps, [&](const CapInfo& c) { return c.section == section && c.name == name; });
    if (cap == std::end(kCaps)) {
        return fail_profile(
            profile, fmt::format("unknown key {} in {}; use one of {}", quote(name), section, known_names(section)));
    }
    const auto number = value_of(*cap, value);
    if (!number) {
        const std::string range = fmt::format("a whole number from {} to {}", cap->minimum, cap->maximum);
        return fail_profile(profile, fmt::format("{}.{} is {}; use {}", section, name, quote(text_of(value)),
                                                 cap->is_flag() ? "true or false" : range));
    }
    profile.values[static_cast<size_t>(cap->cap)] = *number;
    return DOCA_SUCCESS;
}

Status apply_section(Profile& profile, const std::string& section, const Json& members) {
    if (std::ranges::find(kCaps, section, &CapInfo::section) == std::end(kCaps)) {
        return fail_profile(profile,
                            fmt::format("unknown key {}; use one of base, {}", quote(section), known_names("")));
    }
    if (!members.is_object()) return fail_profile(profile, fmt::format("{} must be an object", quote(section)));
    for (const auto& [key, value] : members.items()) SOFTDPU_TRY(apply_value(profile, section, lowercase(key), value));
    return DOCA_SUCCESS;
}

/// Applies the document's base, or else `base` if that is not null, and then the document's own values.
Status apply_document(Profile& profile, const Json& document, const Builtin* base) {
    for (const auto& [key, value] : document.items()) {
        if (lowercase(key) != "base") continue;
        base = find_builtin(lowercase(trimmed(text_of(value))));
        if (base != nullptr) continue;
        std::string names;
        for (const Builtin& builtin : kBuiltins) append_item(names, builtin.name);
        return fail_profile(profile, fmt::format("the base is {}; use one of {}", quote(text_of(value)), names));
    }
    if (base != nullptr) SOFTDPU_TRY(apply_document(profile, Json::parse(base->json, nullptr, true, true), nullptr));
    for (const auto& [key, value] : document.items()) {
        if (lowercase(key) != "base") SOFTDPU_TRY(apply_section(profile, lowercase(key), value));
    }
    return DOCA_SUCCESS;
}

}  // namespace

Status Profile::load(const std::string& source, Profile& profile) {
    profile = {.name = source};
    if (const Builtin* builtin = find_builtin(source)) return apply_document(profile, Json::object(), builtin);
    Json document;
    SOFTDPU_TRY(read_json_file(source, "profile file", document));
    return apply_document(profile, document, &kBuiltins[0]);
}

}  // namespace softdpu
