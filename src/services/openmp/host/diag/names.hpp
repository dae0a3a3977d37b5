// SPDX-License-Identifier: Apache-2.0
// What the source calls an item or a construct. Every result is fit for one line of a log.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "services/openmp/host/abi.hpp"

namespace softdpu::openmp {

/// Lasting copies of clang's records of items, since a mapping may outlive the library that made it.
class NameTable {
public:
    /// Null stays null.
    const char* keep(const char* record);
    /// Makes the record of a range of a struct from that of a member, with the name "s.first, ...". Null stays null.
    const char* keep_span(const char* member);
    /// Makes the record of a `declare target` variable, which has only its symbol.
    const char* keep_symbol(const std::string& symbol);
    /// Call this once a library is unloaded, since another may get its addresses.
    void forget_addresses();

private:
    std::unordered_set<std::string> copies_;
    std::unordered_map<const char*, const char*> by_address_;
    std::unordered_map<const char*, const char*> spans_by_address_;
};

/// An item as written, such as `a[0:n]`, or "unknown".
std::string item_name(const char* record);

/// Where an item's variable is declared, as "file:line:column", or nothing.
std::string declaration_of(const char* record);

/// "a[0:n] (app.c:5)": the name, and enough of the declaration to tell it from its namesakes.
std::string item_label(const char* record);

/// Where a construct is. Without clang's record, a kernel's symbol still gives the function and the line.
struct ConstructPlace {
    ConstructPlace(const SourceLocation* location, std::string_view kernel);

    /// "file:line:column".
    std::string position() const;
    /// "main (app.c:12)".
    std::string label() const;

    std::string file;
    std::string function;
    uint64_t line = 0;
    uint64_t column = 0;
};

}  // namespace softdpu::openmp
