// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/update.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "services/openmp/common/protocol.hpp"

namespace softdpu::openmp {
namespace {

/// The step of each trailing subscript in an item as clang prints it; empty where there is none.
std::vector<std::string> steps_in(std::string_view written) {
    std::vector<std::string> steps;
    int depth = 0;
    int colons = 0;
    for (size_t at = 0; at < written.size(); ++at) {
        const char c = written[at];
        if (c == '[' || c == '(') {
            if (depth++ == 0 && c == '[') steps.emplace_back(), colons = 0;
        } else if (c == ']' || c == ')') {
            --depth;
        } else if (depth == 0) {
            steps.clear();
        } else if (depth > 1 || steps.empty()) {
            continue;
        } else if (written.substr(at).starts_with("::")) {
            ++at;
        } else if (c == ':' || c == '?') {
            colons += c == ':' ? 1 : -1;
        } else if (colons == 2) {
            steps.back() += c;
        }
    }
    return steps;
}

bool is_step(const std::string& step) { return !step.empty() && step != "1"; }

bool has_full_shape(const MapItem& item) {
    const bool contiguous = !item.is(kNonContiguous);
    if (contiguous && (item.name == nullptr || std::ranges::count(std::string_view(item.name), ':') < 2)) return true;
    const std::vector<std::string> steps = steps_in(location_field(item.name, 0));
    if (contiguous) return std::ranges::none_of(steps, is_step);

    // The size should be the number of dimensions, with one for the bytes of an element. Often it is a number of bytes.
    constexpr size_t kMaxDimensions = 8;
    if (item.size < 2 || item.size > kMaxDimensions || item.is_member()) return false;
    if (!steps.empty() && steps.size() + 1 != item.size) return false;
    const auto* dimensions = reinterpret_cast<const Dimension*>(item.begin);
    const Dimension& element = dimensions[item.size - 1];
    if (element.offset != 0 || element.count != 1 || element.stride == 0) return false;
    for (size_t d = 0; d + 1 < item.size; ++d) {
        if (dimensions[d].stride == 0 || dimensions[d].stride % element.stride != 0) return false;
        // An offset is in indices and a stride includes the step, so an outer offset needs a step that is known to
        // be 1.
        if (d + 2 < item.size && dimensions[d].offset != 0 && (steps.empty() || is_step(steps[d]))) return false;
    }
    return true;
}

}  // namespace

bool gather_runs(std::vector<MapItem>& items) {
    constexpr size_t kMaxHeld = 4096;
    // A raw pointer has no destructor, so exit handlers can still run updates.
    thread_local std::vector<MapItem>* held = nullptr;
    const bool more = std::erase_if(items, [](const MapItem& item) { return item.begin == kMoreFollows; }) != 0;
    if (held == nullptr && !more) return true;
    if (held == nullptr) held = new std::vector<MapItem>;
    held->insert(held->end(), items.begin(), items.end());
    if (more && held->size() < kMaxHeld) return false;
    const std::unique_ptr<std::vector<MapItem>> all(std::exchange(held, nullptr));
    items = std::move(*all);
    // The last directive has an empty item at null, in case it would have no other.
    std::erase_if(items, [](const MapItem& item) { return item.begin == 0 && item.size == 0; });
    return true;
}

std::span<const Dimension> dimensions_of(const MapItem& item) {
    if (!has_full_shape(item)) {
        const std::string written = location_field(item.name, 0);
        throw Error(DOCA_ERROR_NOT_SUPPORTED,
                    "clang has not passed on the whole shape of a strided or non-contiguous update{}; "
                    "write it as `#pragma omp target update`, and compile with `softdpu cc`",
                    written.empty() ? "" : " ('" + written + "')");
    }
    return {reinterpret_cast<const Dimension*>(item.begin), item.is(kNonContiguous) ? item.size : 0};
}

}  // namespace softdpu::openmp
