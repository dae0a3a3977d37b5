// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/finding.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

#include "runtime/diag/run_file.hpp"
#include "runtime/diag/run_findings.hpp"
#include "runtime/diag/trace.hpp"

namespace softdpu::diag {
namespace {

using Document = nlohmann::ordered_json;

constexpr size_t kMaxFindings = 1000;

const char* call_of(CallSite site) { return site.call != nullptr ? site.call : "the program's own code"; }

/// Appends the stack to `text`, and returns it as JSON.
Document add_stack(std::string& text, const Stack* stack) {
    Document list = Document::array();
    for (const StackFrame& frame : symbolize(stack)) {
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

Document add_object(std::string& text, const void* handle, const HandleHistory& history) {
    text += fmt::format("    {} {} was made by {}\n", history.type, handle, call_of(history.made));
    Document object{{"type", history.type}, {"address", fmt::format("{}", handle)}};
    object["made"] = {{"call", call_of(history.made)}, {"stack", add_stack(text, history.made.stack)}};
    if (history.event != nullptr) {
        text += fmt::format("    and {} by {}\n", history.event, call_of(history.last));
        object[history.event] = {{"call", call_of(history.last)}, {"stack", add_stack(text, history.last.stack)}};
    }
    return object;
}

bool is_new_call_site(Rule rule, CallSite site, const Stack* first_made) SOFTDPU_REQUIRES(shared_mutex) {
    static auto& seen = *new std::set<std::tuple<Rule, const Stack*, const Stack*>>;
    if (seen.size() > kMaxFindings || !seen.emplace(rule, site.stack, first_made).second) return false;
    if (seen.size() <= kMaxFindings) return true;
    write_all(STDERR_FILENO, fmt::format("softdpu: findings after these {} are not shown\n", kMaxFindings));
    return false;
}

/// Compares findings by their source lines, since two stacks may differ only in softdpu's own frames or in code that
/// the compiler has duplicated.
bool is_new_source_line(const Document& finding) {
    static auto& seen = *new std::set<std::string>;
    std::string key = finding["rule"].get<std::string>() + finding["call"].get<std::string>();
    const Document& objects = finding["objects"];
    for (const Document& stack :
         {finding["stack"], objects.empty() ? Document::array() : objects[0]["made"]["stack"]}) {
        for (const Document& frame : stack) {
            key += frame["file"].get<std::string>() + frame["line"].dump();
            if (frame["line"] == 0) key += frame["offset"].dump();
        }
    }
    return seen.insert(key + (objects.empty() ? "" : objects[0]["type"].dump())).second;
}

}  // namespace

void report_at(CallSite site, Rule rule, std::string_view message, std::span<const void* const> objects,
               const std::optional<HandleHistory>& last_history) noexcept {
    if (!checking(rule)) return;
    const int saved_errno = errno;
    const auto held = lock();
    const auto first = objects.empty() ? std::nullopt : history_of(objects[0]);
    if (!is_new_call_site(rule, site, first ? first->made.stack : nullptr)) return;

    const RuleText& rule_text = rules()[static_cast<size_t>(rule)];
    std::string text = fmt::format("softdpu: [{}] {}\n    in {}, in process {} ({})\n", rule_text.name, message,
                                   call_of(site), ::getpid(), program_invocation_short_name);
    Document finding{{"rule", rule_text.name},     {"message", message}, {"call", call_of(site)},
                     {"remedy", rule_text.remedy}, {"pid", ::getpid()},  {"program", program_invocation_short_name}};
    finding["stack"] = add_stack(text, site.stack);
    if (options.seed) finding["seed"] = *options.seed;
    finding["objects"] = Document::array();
    for (const void* const& handle : objects) {
        const auto history = last_history && &handle == &objects.back() ? last_history : history_of(handle);
        if (history) finding["objects"].push_back(add_object(text, handle, *history));
    }
    if (!is_new_source_line(finding)) return;
    text += fmt::format("    Remedy: {}.\n", rule_text.remedy);
    add_run_finding(rule_text.name, text);
    write_all(STDERR_FILENO, text);
    findings_file().add(finding.dump(-1, ' ', false, Document::error_handler_t::replace) + "\n");
    trace_instant("finding", rule_text.name, fmt::format(R"("message":{})", json_string(message)));
    if (options.aborts) {
        static_cast<void>(std::fflush(stdout));
        std::abort();
    }
    errno = saved_errno;
}

}  // namespace softdpu::diag
