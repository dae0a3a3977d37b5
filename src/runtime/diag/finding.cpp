// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/finding.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "runtime/diag/handles.hpp"
#include "runtime/diag/run_file.hpp"
#include "runtime/diag/run_findings.hpp"
#include "runtime/diag/trace.hpp"
#include "runtime/diag/verdict.hpp"

namespace softdpu::diag {
namespace {

using Document = nlohmann::ordered_json;

constexpr size_t kMostFindings = 1000;

const char* call_of(Place place) { return place.call != nullptr ? place.call : "the program's own code"; }

/// Adds the stack to the text, and gives it as JSON.
Document add_stack(std::string& text, const Stack* stack) {
    Document list = Document::array();
    for (const Frame& frame : frames_of(stack)) {
        text += fmt::format("      {} ", frame.function.empty() ? "?" : frame.function);
        text += frame.file.empty() ? fmt::format("({}+{:#x})\n", frame.module, frame.offset)
                                   : fmt::format("{}:{}\n", frame.file, frame.line);
        list.push_back({{"function", frame.function},
                        {"file", frame.file},
                        {"line", frame.line},
                        {"module", frame.module},
                        {"offset", frame.offset}});
    }
    return list;
}

Document add_object(std::string& text, const void* handle, const Biography& life) {
    text += fmt::format("    {} {} was made by {}\n", life.type, handle, call_of(life.made));
    Document object{{"type", life.type}, {"address", fmt::format("{}", handle)}};
    object["made"] = {{"call", call_of(life.made)}, {"stack", add_stack(text, life.made.stack)}};
    if (life.event != nullptr) {
        text += fmt::format("    and {} by {}\n", life.event, call_of(life.last));
        object[life.event] = {{"call", call_of(life.last)}, {"stack", add_stack(text, life.last.stack)}};
    }
    return object;
}

bool is_news(Rule rule, Place place, const Stack* first_made) SOFTDPU_REQUIRES(shared_mutex) {
    static auto& seen = *new std::set<std::tuple<Rule, const Stack*, const Stack*>>;
    if (seen.size() > kMostFindings || !seen.emplace(rule, place.stack, first_made).second) return false;
    if (seen.size() <= kMostFindings) return true;
    write_all(STDERR_FILENO, fmt::format("softdpu: findings after these {} are not shown\n", kMostFindings));
    return false;
}

/// Two stacks may differ only in softdpu's own frames, or in copies of one line that the compiler has made.
bool looks_new(const Document& finding) {
    static auto& seen = *new std::set<std::string>;
    std::string look = finding["rule"].get<std::string>() + finding["call"].get<std::string>();
    const Document& objects = finding["objects"];
    for (const Document& stack :
         {finding["stack"], objects.empty() ? Document::array() : objects[0]["made"]["stack"]}) {
        for (const Document& frame : stack) {
            look += frame["file"].get<std::string>() + frame["line"].dump();
            if (frame["line"] == 0) look += frame["offset"].dump();
        }
    }
    return seen.insert(look + (objects.empty() ? "" : objects[0]["type"].dump())).second;
}

}  // namespace

void report_at(Place place, Rule rule, std::string_view message, std::span<const void* const> objects,
               const std::optional<Biography>& of_last) noexcept {
    if (!checking(rule)) return;
    const int saved_errno = errno;
    const auto held = lock();
    const auto first = objects.empty() ? std::nullopt : biography_of(objects[0]);
    if (!is_news(rule, place, first ? first->made.stack : nullptr)) return;

    const RuleText& about = rules()[static_cast<size_t>(rule)];
    std::string text = fmt::format("softdpu: [{}] {}\n    in {}, in process {} ({})\n", about.name, message,
                                   call_of(place), ::getpid(), program_invocation_short_name);
    Document finding{{"rule", about.name},     {"message", message}, {"call", call_of(place)},
                     {"remedy", about.remedy}, {"pid", ::getpid()},  {"program", program_invocation_short_name}};
    finding["stack"] = add_stack(text, place.stack);
    if (options.seed) finding["seed"] = *options.seed;
    finding["objects"] = Document::array();
    for (const void* const& handle : objects) {
        const auto life = of_last && &handle == &objects.back() ? of_last : biography_of(handle);
        if (life) finding["objects"].push_back(add_object(text, handle, *life));
    }
    if (!looks_new(finding)) return;
    text += fmt::format("    Remedy: {}.\n", about.remedy);
    count_finding();
    add_run_finding(about.name, text);
    write_all(STDERR_FILENO, text);
    findings_file().add(finding.dump(-1, ' ', false, Document::error_handler_t::replace) + "\n");
    trace_instant("finding", about.name, fmt::format(R"("message":{})", json_string(message)));
    if (options.aborts) {
        static_cast<void>(std::fflush(stdout));
        std::abort();
    }
    errno = saved_errno;
}

}  // namespace softdpu::diag
