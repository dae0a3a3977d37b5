// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/compiler/target_update.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "runtime/base/text.hpp"

namespace softdpu::tool {
namespace {

/// An empty section at this address tells our runtime that more of the same update follows, so that all of it takes
/// one round trip. To any other runtime it is an item that is not mapped. See kMoreFollows in openmp/host/abi.hpp.
constexpr int kMoreRunsFollow = 0xD0C;

/// The position after the bracketed group, literal, `::` or single character at `at`.
size_t after_unit(std::string_view text, size_t at) {
    const char first = text[at++];
    if (first == ':' && text.substr(at).starts_with(':')) return at + 1;
    if (std::isdigit(static_cast<unsigned char>(first)) != 0) {  // C++ allows 1'000.
        while (at < text.size() && (std::isxdigit(static_cast<unsigned char>(text[at])) != 0 || text[at] == '\'')) ++at;
        return at;
    }
    if (first == '"' || first == '\'') {
        while (at < text.size() && text[at] != first) at += text[at] == '\\' ? 2 : 1;
    } else if (const size_t kind = std::string_view("([{").find(first); kind != std::string_view::npos) {
        while (at < text.size() && text[at] != ")]}"[kind]) at = after_unit(text, at);
    } else {
        return at;
    }
    return std::min(at + 1, text.size());
}

/// Splits at each `separator` that is outside brackets, and belongs to neither `::` nor `?:`.
std::vector<std::string> split_outside(std::string_view text, char separator) {
    std::vector<std::string> parts;
    size_t start = 0;
    int conditionals = 0;
    for (size_t at = 0, next = 0; at < text.size(); at = next) {
        next = after_unit(text, at);
        if (next != at + 1) continue;
        if (text[at] == '?') {
            ++conditionals;
        } else if (text[at] == ':' && conditionals > 0) {
            --conditionals;
        } else if (text[at] == separator) {
            parts.emplace_back(trimmed(text.substr(start, at - start)));
            start = next;
        }
    }
    parts.emplace_back(trimmed(text.substr(start)));
    return parts;
}

struct Clause {
    std::string name;
    std::string modifiers;  ///< With their colon.
    std::string argument;

    std::string with(std::string_view other) const { return fmt::format(" {}({}{})", name, modifiers, other); }
    std::string text() const { return argument.empty() ? " " + name : with(argument); }
};

/// The directive's own words count as clauses.
std::vector<Clause> clauses_of(std::string_view text) {
    const auto is_letter = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
    std::vector<Clause> clauses;
    for (size_t at = 0, next = 0; at < text.size(); at = next) {
        next = after_unit(text, at);
        if (is_letter(text[at])) {
            next = std::find_if_not(text.begin() + at, text.end(), is_letter) - text.begin();
            clauses.push_back({std::string(text.substr(at, next - at)), "", ""});
        } else if (text[at] == '(' && next > at + 1 && !clauses.empty()) {
            const std::vector<std::string> parts = split_outside(text.substr(at + 1, next - at - 2), ':');
            for (size_t i = 0; i + 1 < parts.size(); ++i) clauses.back().modifiers += parts[i] + " : ";
            clauses.back().argument = parts.back();
        }
    }
    return clauses;
}

/// A list item, cut before the first of its trailing subscripts that has a colon.
struct Section {
    explicit Section(std::string_view item) {
        while (item.size() > 1 && item[0] == '(' && after_unit(item, 0) == item.size())
            item = trimmed(item.substr(1, item.size() - 2));
        for (size_t at = 0, next = 0; at < item.size(); at = next) {
            next = after_unit(item, at);
            if (item[at] != '[' || next == at + 1) {
                if (item[at] != ' ') subscripts.clear();
                continue;
            }
            std::vector<std::string> parts = split_outside(item.substr(at + 1, next - at - 2), ':');
            if (subscripts.empty() && parts.size() == 1) continue;
            if (subscripts.empty()) array = item.substr(0, at);
            if (parts.size() == 1) parts.emplace_back("1");
            parts.resize(3);
            subscripts.push_back({parts[0], parts[1], parts[2]});
        }
    }

    bool is_plain() const {
        const auto is_whole = [](const Subscript& one) { return (one.lower + one.length + one.step).empty(); };
        return subscripts.empty() ||
               (subscripts[0].step.empty() && std::all_of(subscripts.begin() + 1, subscripts.end(), is_whole));
    }

    /// Any part may be empty.
    struct Subscript {
        std::string lower;
        std::string length;
        std::string step;
    };
    std::string array;
    std::vector<Subscript> subscripts;
};

/// The pieces of the replacement, which grow with each section.
struct Expansion {
    void add(const Clause& motion, const Section& section, std::string_view device);

    std::string bounds;               ///< Evaluates each expression once.
    std::string is_contiguous = "1";  ///< A condition: each section turns out to be one run.
    std::string contiguous_clauses;   ///< The clauses for that case.
    std::string loops;                ///< Otherwise, a directive for each run.
    int dimensions = 0;
};

void Expansion::add(const Clause& motion, const Section& section, std::string_view device) {
    const auto or_else = [](const std::string& text, const std::string& other) { return text.empty() ? other : text; };
    const int outermost = dimensions;
    std::string first = section.array;
    std::string run = section.array;
    std::string row;
    std::string row_elements = "1";
    for (const Section::Subscript& subscript : section.subscripts) {
        const int d = dimensions++;
        const std::string rest =
            fmt::format("((long)(sizeof({0}) / sizeof({0}[0])) - __lower{1} + __step{1} - 1) / __step{1}", first, d);
        bounds +=
            fmt::format("const long __lower{0} = (long)({1}), __step{0} = (long)({2}), __length{0} = (long)({3}); ", d,
                        or_else(subscript.lower, "0"), or_else(subscript.step, "1"), or_else(subscript.length, rest));
        first += fmt::format("[__lower{}]", d);
        is_contiguous += fmt::format(" && __step{} == 1", d);
        if (d == outermost) row = first;
        if (d != outermost) row_elements += fmt::format(" * __length{}", d);
        if (&subscript != &section.subscripts.back()) {
            loops += fmt::format("for (long __i{0} = 0; __i{0} < __length{0}; ++__i{0}) ", d);
            run += fmt::format("[__lower{0} + __i{0} * __step{0}]", d);
        } else {
            loops += fmt::format(
                "for (long __i{0} = 0, __run = __step{0} == 1 ? __length{0} : 1; __i{0} < __length{0}; __i{0} += "
                "__run) ",
                d);
            run += fmt::format("[__lower{0} + __i{0} * __step{0} : __run]", d);
        }
    }
    loops +=
        "{ " + pragma_operator(fmt::format("omp target update to(__more[0:0]){}{}", motion.with(run), device)) + "} ";
    // The comparison of addresses rules out rows that are pointers.
    is_contiguous += fmt::format(
        " && __length{3} > 0 && sizeof({0}) == sizeof({1}) * {2} && (const volatile void*)&{0} == (const volatile "
        "void*)&{1}",
        row, first, row_elements, outermost);
    contiguous_clauses += motion.with(fmt::format("{0}[__lower{1} : __length{1}]", section.array, outermost));
}

}  // namespace

std::string pragma_operator(std::string_view text) {
    std::string result = "_Pragma(\"";
    for (const char c : text) result += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return result + "\") ";
}

std::optional<std::string> expand_target_update(std::string_view text) {
    const std::vector<Clause> clauses = clauses_of(text);
    if (clauses.size() < 4 || clauses[0].name != "omp" || clauses[1].name != "target" || clauses[2].name != "update")
        return std::nullopt;

    Expansion expansion;
    std::string device;
    if (const auto found = std::ranges::find(clauses, "device", &Clause::name); found != clauses.end()) {
        expansion.bounds = fmt::format("const long __device = (long)({}); ", found->argument);
        device = found->with("__device");
    }
    std::string plain_items;
    std::string condition = "1";
    std::string dependences;
    std::string other_clauses;
    for (const Clause& clause : std::span(clauses).subspan(3)) {
        if (clause.name == "to" || clause.name == "from") {
            for (const std::string& item : split_outside(clause.argument, ',')) {
                const Section section(item);
                if (section.is_plain()) plain_items += clause.with(item);
                if (!section.is_plain()) expansion.add(clause, section, device);
            }
        } else if (clause.name == "if") {
            condition = clause.argument;
        } else if (clause.name != "device") {
            other_clauses += clause.text();
            if (clause.name == "depend") dependences += clause.text();
        }
    }
    if (expansion.dimensions == 0) return std::nullopt;

    // Bounds may be anything, null pointers too, in an update whose condition is false. The loops are not deferred:
    // they wait for the dependences, as OpenMP allows even under `nowait`.
    const std::string wait = dependences.empty() ? "" : pragma_operator("omp task if(0)" + dependences) + "{} ";
    const std::string last = "omp target update" + plain_items + device;
    return fmt::format(
        "{{ {} {}}} {}{}{}if ({}) {{ {}if ({}) {{ {}}} else {{ char *__more = (char*){}, *__done = 0; {}{}{}}} }} "
        "else {{ {}}} {}}}",
        kNeverRun, pragma_operator(text), pragma_operator("clang diagnostic push"),
        pragma_operator("clang diagnostic ignored \"-Weverything\""),
        pragma_operator("clang diagnostic error \"-Wsizeof-array-argument\""), condition, expansion.bounds,
        expansion.is_contiguous, pragma_operator(last + expansion.contiguous_clauses + other_clauses), kMoreRunsFollow,
        wait, expansion.loops, pragma_operator(last + " to(__done[0:0])"), wait,
        pragma_operator("clang diagnostic pop"));
}

}  // namespace softdpu::tool
