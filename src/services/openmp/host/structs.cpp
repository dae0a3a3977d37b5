// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/structs.hpp"

#include <algorithm>
#include <map>

namespace softdpu::openmp {
namespace {

/// Pointers carry no type here, so only an item's text tells which struct they are in. This gives "s." for the member
/// `s.a.b`, and "s.p->" for `s.p->a`. A pointer that a kernel takes, `p`, gives "p->".
std::string struct_of(const MapItem& item) {
    const std::string written = location_field(item.name, 0);
    if (written.empty() || !item.maps() || item.is(kPointerAndObject)) return "";
    if (item.size == 0 && item.is(kParameter) && item.is(kImplicit)) return written + "->";
    if (written.ends_with(']') && !item.is_member()) return "";  // It may be what a member points to.
    const std::string path = written.substr(0, written.find('['));
    if (written.find_first_of(".>", path.size()) != std::string::npos) return "";
    const size_t arrow = path.rfind("->");
    return path.substr(0, arrow != std::string::npos ? arrow + 2 : path.find('.') + 1);
}

/// Whether a path such as `a.p[0:n]` or `p->a` passes through exactly one pointer, given that it passes through any.
bool has_one_pointer(std::string_view path) {
    int count = 0;
    int depth = 0;
    for (size_t at = 0; at < path.size(); ++at) {
        if (depth == 0 && (path[at] == '[' || path.substr(at).starts_with("->"))) ++count;
        depth += static_cast<int>(path[at] == '[') - static_cast<int>(path[at] == ']');
    }
    return count == 1;
}

/// Returns an item from the struct that holds the pointer of `attach`, or null if some item covers that pointer.
const MapItem* sibling_of(const std::vector<MapItem>& items, const MapItem& attach) {
    const auto holds_it = [&](const MapItem& item) { return item.maps() && attach.base - item.begin < item.size; };
    if (std::ranges::any_of(items, holds_it)) return nullptr;
    std::string written = location_field(attach.name, 0);
    if (written.find_first_of(".>") == std::string::npos) return nullptr;
    // In `s.p->a[0:n]`, `a` is known to be an array, and no pointer, if what is attached has members.
    for (const MapItem& item : items) {
        const std::string target = item.base == pointer_at(attach.base) ? struct_of(item) : "";
        if (target.ends_with("->") && written.starts_with(target)) written = target;
    }
    for (const MapItem& item : items) {
        if (item.position < 0 || item.base > attach.base || item.base == pointer_at(attach.base)) continue;
        const std::string prefix = struct_of(item);
        if (!prefix.empty() && written.starts_with(prefix) && has_one_pointer(written.substr(prefix.size())))
            return &item;
    }
    return nullptr;
}

std::string variable_of(const MapItem& item) {
    const std::string written = location_field(item.name, 0);
    return written.substr(0, written.find_first_of(".-["));
}

class SpanBuilder {
public:
    void add_member(const MapItem& item) {
        if (item.size == 0) return;
        MemberGroup& group = add(item, item.begin, item.size);
        group.span.has_members = true;
        group.largest = std::max(group.largest, item.size);
        group.must_exist |= item.is(kPresent);
    }
    void add_pointer(const MapItem& sibling, uintptr_t pointer) {
        add_member(sibling);
        add(sibling, pointer, sizeof(void*)).span.has_pointers = true;
    }
    bool has(const MapItem& item) const { return groups_.contains(key_of(item)); }

    std::vector<StructSpan> missing() const {
        std::vector<StructSpan> spans;
        for (const auto& [key, group] : groups_) {
            if (group.span.range.size > group.largest && !group.must_exist) spans.push_back(group.span);
        }
        std::ranges::sort(spans, std::greater(), [](const StructSpan& span) { return span.range.size; });
        return spans;
    }

private:
    struct MemberGroup {
        StructSpan span;
        size_t largest = 0;
        bool must_exist = false;
    };
    /// The address of a struct, or of the pointer to it.
    using Key = std::pair<uintptr_t, bool>;
    static Key key_of(const MapItem& item) { return {item.base, item.is(kPointerAndObject)}; }

    MemberGroup& add(const MapItem& like, uintptr_t begin, size_t size) {
        const MapItem first{like.base, begin, size, like.type & kPointerAndObject, like.name, -1, false};
        MemberGroup& group = groups_.try_emplace(key_of(like), MemberGroup{{first, false, false}}).first->second;
        MapItem& range = group.span.range;
        const uintptr_t end = std::max(range.begin + range.size, begin + size);
        range.begin = std::min(range.begin, begin);
        range.size = end - range.begin;
        return group;
    }

    std::map<Key, MemberGroup> groups_;
};

}  // namespace

std::vector<StructSpan> missing_spans(const std::vector<MapItem>& items) {
    SpanBuilder builder;
    std::map<uintptr_t, const MapItem*> first_behind;
    for (const MapItem& item : items) {
        if (item.maps() && (item.is_member() || item.is(kPointerAndObject))) builder.add_member(item);
        if (!item.is(kAttach) || item.position < 1) continue;
        if (const MapItem* sibling = sibling_of(items, item)) builder.add_pointer(*sibling, item.base);
        // Clang 22 lists the members behind one pointer apart if other items come between them.
        const MapItem& target = *(&item - 1);
        const auto [first, is_first] = first_behind.try_emplace(item.base, &target);
        if (is_first || !target.maps() || !first->second->maps() || first->second->base != target.base) continue;
        builder.add_member(*first->second);
        builder.add_member(target);
    }
    // Add the spans that clang lists itself. They copy nothing.
    for (size_t i = 0; i + 1 < items.size(); ++i) {
        if (items[i].maps() && !items[i].is(kTo | kFrom) && items[i + 1].is_member() && builder.has(items[i]))
            builder.add_member(items[i]);
    }
    return builder.missing();
}

bool needs_pointer(const std::vector<MapItem>& items, const MapItem& attach) {
    const auto is_parameter = [&](uintptr_t base) {
        return std::ranges::any_of(items,
                                   [&](const MapItem& item) { return item.is(kParameter) && item.base == base; });
    };
    if (is_parameter(pointer_at(attach.base))) return false;
    const std::string variable = variable_of(attach);
    return !variable.empty() && std::ranges::any_of(items, [&](const MapItem& item) {
        return item.maps() && is_parameter(item.base) && variable_of(item) == variable;
    });
}

}  // namespace softdpu::openmp
