// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/compiler/source_overlay.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "runtime/base/error.hpp"
#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/subprocess.hpp"
#include "runtime/base/text.hpp"
#include "tools/softdpu/compiler/target_update.hpp"

namespace softdpu::tool {
namespace {

/// The replacement text, by file and line.
using Edits = std::map<std::string, std::map<size_t, std::string>>;

[[noreturn]] void refuse_update(const std::string& file, size_t line, std::string_view reason) {
    throw Error(DOCA_ERROR_NOT_SUPPORTED,
                "{}:{}: error: clang miscompiles a `target update` of a strided or multidimensional section, and "
                "softdpu cannot mend this one, as {}; write it as a `#pragma` line of its own in a source file, or "
                "update one contiguous section at a time",
                file, line, reason);
}

std::string content_of(const std::string& file) {
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
}

/// Parses `# 12 "file" flags`, which a preprocessor prints where its output skips.
bool read_line_marker(std::string_view text, std::string& file, size_t& line) {
    const size_t name = text.find(" \"");
    const auto number = text.starts_with("# ") && name > 2 ? parse_unsigned(text.substr(2, name - 2)) : std::nullopt;
    if (!number || name == std::string_view::npos) return false;
    line = *number;
    file.clear();
    for (size_t at = name + 2; at + 1 < text.size() && text[at] != '"'; ++at) {
        if (text[at] != '\\') {
            file += text[at];
        } else if (const auto octal = parse_unsigned(text.substr(++at, 3), 8)) {
            file += static_cast<char>(*octal);
            at += 2;
        } else {
            file += text[at] == 't' ? '\t' : text[at];
        }
    }
    return true;
}

/// A macro can put several directives and other code on one line, so an edit replaces a source line's whole expansion.
Edits find_edits(const std::string& preprocessed) {
    Edits edits;
    struct {
        std::string file;
        size_t line = 0;
        std::string text;
        bool changed = false;
    } unit;
    const auto end_unit = [&] {
        if (unit.changed) {
            std::error_code absent;
            const std::string path = std::filesystem::canonical(unit.file, absent);
            if (absent) refuse_update(unit.file, unit.line, "that file cannot be read");
            if (edits[path].try_emplace(unit.line, unit.text).first->second != unit.text)
                refuse_update(unit.file, unit.line, "the line is compiled with two meanings");
        }
        unit = {};
    };
    std::istringstream lines(preprocessed);
    std::string file;
    size_t line = 0;
    for (std::string text; std::getline(lines, text);) {
        if (read_line_marker(text, file, line)) {
            if (file != unit.file) end_unit();
            continue;
        }
        if (line != unit.line && !trimmed(text).empty()) {
            end_unit();
            unit = {file, line, "", false};
        }
        ++line;
        constexpr std::string_view kPragma = "#pragma ";
        if (!trimmed(text).starts_with(kPragma)) {
            unit.text += text + " ";
            continue;
        }
        const std::string_view pragma = trimmed(text).substr(kPragma.size());
        const auto expansion = trimmed(unit.text).ends_with(kNeverRun) ? std::nullopt : expand_target_update(pragma);
        unit.changed |= expansion.has_value();
        unit.text += expansion ? *expansion : pragma_operator(pragma);
    }
    end_unit();
    return edits;
}

/// Whether no comment or macro's argument list crosses the ends of the text.
bool stands_alone(std::string_view text) {
    int depth = 0;
    for (size_t at = 0; at < text.size() && !text.substr(at).starts_with("//"); ++at) {
        if (text.substr(at).starts_with("*/")) return false;
        if (text.substr(at).starts_with("/*")) {
            at = text.find("*/", at + 2);
            if (at++ == std::string_view::npos) return false;
        } else {
            depth += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
        }
    }
    return depth == 0;
}

std::string edited(const std::string& file, const std::map<size_t, std::string>& edits) {
    std::istringstream lines(content_of(file));
    std::string result;
    size_t first = 1;
    for (std::string text; std::getline(lines, text);) {
        size_t count = 1;
        for (std::string more; trimmed(text).ends_with('\\') && std::getline(lines, more); ++count) text += "\n" + more;
        if (const auto edit = edits.lower_bound(first); edit != edits.end() && edit->first < first + count) {
            if (!stands_alone(text))
                refuse_update(file, edit->first, "a comment or a macro's arguments go on over several lines");
            text = edit->second + std::string(count - 1, '\n');
        }
        result += text + "\n";
        first += count;
    }
    return result;
}

/// Discards the errors, which the real compilation prints. Rewinds standard input for it, if that is a source.
std::string quiet_output(const std::vector<std::string>& command) {
    const off_t position = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
    CapturedOutput outcome =
        capture_output({.command = command, .descriptors = {{STDERR_FILENO, SpawnOptions::kDevNull}}});
    if (std::ranges::find(command, "-") != command.end()) ::lseek(STDIN_FILENO, position, SEEK_SET);
    return std::move(outcome.output);
}

void refuse_any(const Edits& edits, std::string_view reason) {
    if (!edits.empty()) refuse_update(edits.begin()->first, edits.begin()->second.begin()->first, reason);
}

}  // namespace

std::string inherited_file(std::string_view content) {
    const int file = ::memfd_create("softdpu-cc", 0);
    if (file < 0 || !write_all(file, content))
        throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot make a file for clang: {}", errno_text());
    return fmt::format("/proc/self/fd/{}", file);
}

std::vector<std::string> overlay_flags(std::vector<std::string> preprocess,
                                       const std::vector<std::string>& preprocessed) {
    for (const std::string& file : preprocessed)
        refuse_any(find_edits(content_of(file)), "another compiler has preprocessed it");
    if (std::ranges::find(preprocess, "-") != preprocess.end() && ::lseek(STDIN_FILENO, 0, SEEK_CUR) < 0) {
        const FileDescriptor copy(::open(inherited_file(content_of("/dev/stdin")).c_str(), O_RDONLY | O_CLOEXEC));
        ::dup2(copy.get(), STDIN_FILENO);
    }

    std::vector<std::string> flags;
    for (const auto& [file, edits] : find_edits(quiet_output(preprocess))) {
        if (file.find(';') != std::string::npos) refuse_update(file, edits.begin()->first, "its path has a semicolon");
        flags.insert(flags.end(),
                     {"-Xclang", "-remap-file", "-Xclang", file + ";" + inherited_file(edited(file, edits))});
    }
    if (flags.empty()) return flags;
    preprocess.insert(preprocess.end(), flags.begin(), flags.end());
    refuse_any(find_edits(quiet_output(preprocess)), "`#line` hides where it is");
    return flags;
}

}  // namespace softdpu::tool
