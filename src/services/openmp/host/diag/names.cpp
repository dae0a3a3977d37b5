// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/names.hpp"

#include <fmt/format.h>

#include "runtime/base/text.hpp"
#include "runtime/diag/stack.hpp"
#include "services/openmp/host/items.hpp"

namespace softdpu::openmp {
namespace {

constexpr const char* kUnknown = "unknown";

std::string printable(std::string_view text) {
    const std::string quoted = quote(text);
    return quoted.substr(1, quoted.size() - 2);
}

std::string demangled(const std::string& symbol) {
    return symbol.starts_with("_Z") ? diag::demangled(symbol.c_str()) : symbol;
}

std::string_view without_folder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

const char* NameTable::keep(const char* record) {
    if (record == nullptr) return nullptr;
    const char*& copy = by_address_[record];
    if (copy == nullptr) copy = copies_.emplace(record).first->c_str();
    return copy;
}

const char* NameTable::keep_span(const char* member) {
    if (member == nullptr) return nullptr;
    const char*& copy = spans_by_address_[member];
    if (copy != nullptr) return copy;
    std::string record = member;
    record.insert(std::min(record.find(';', 1), record.size()), ", ...");
    return copy = copies_.insert(record).first->c_str();
}

void NameTable::forget_addresses() {
    by_address_.clear();
    spans_by_address_.clear();
}

const char* NameTable::keep_symbol(const std::string& symbol) {
    return copies_.insert(";" + demangled(symbol) + ";;").first->c_str();
}

std::string item_name(const char* record) {
    const std::string written = location_field(record, 0);
    // In a strided update, `softdpu cc` has put variables of its own into the subscripts.
    return written.empty() ? kUnknown : printable(written.substr(0, written.find("[__")));
}

std::string declaration_of(const char* record) {
    const std::string file = location_field(record, 1);
    if (file.empty()) return "";
    return printable(fmt::format("{}:{}:{}", file, location_field(record, 2), location_field(record, 3)));
}

std::string item_label(const char* record) {
    const std::string file = location_field(record, 1);
    if (file.empty()) return item_name(record);
    return fmt::format("{} ({}:{})", item_name(record), printable(without_folder(file)),
                       printable(location_field(record, 2)));
}

ConstructPlace::ConstructPlace(const SourceLocation* location, std::string_view kernel) {
    const char* record = location != nullptr ? location->text : nullptr;
    file = printable(location_field(record, 0));
    function = printable(location_field(record, 1));
    line = parse_unsigned(location_field(record, 2)).value_or(0);
    column = parse_unsigned(location_field(record, 3)).value_or(0);

    // A kernel is named __omp_offloading_DEVICE_INODE_FUNCTION_lLINE, and then _COUNT if its line has several.
    constexpr std::string_view kPrefix = "__omp_offloading_";
    if (!function.empty() || !kernel.starts_with(kPrefix)) return;
    kernel.remove_prefix(kPrefix.size());
    for (int field = 0; field < 2; ++field) kernel.remove_prefix(kernel.find('_') + 1);
    const size_t suffix = kernel.rfind("_l");
    if (suffix == std::string_view::npos) return;
    function = printable(demangled(std::string(kernel.substr(0, suffix))));
    kernel.remove_prefix(suffix + 2);
    line = parse_unsigned(kernel.substr(0, kernel.find('_'))).value_or(0);
}

std::string ConstructPlace::position() const {
    return fmt::format("{}:{}:{}", file.empty() ? kUnknown : file, line, column);
}

std::string ConstructPlace::label() const {
    if (function.empty()) return kUnknown;
    if (file.empty()) return fmt::format("{} (line {})", function, line);
    return fmt::format("{} ({}:{})", function, without_folder(file), line);
}

}  // namespace softdpu::openmp
