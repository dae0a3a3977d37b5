// SPDX-License-Identifier: Apache-2.0
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/subprocess.hpp"
#include "runtime/base/text.hpp"
#include "tools/softdpu/commands.hpp"
#include "tools/softdpu/compiler/find_clang.hpp"
#include "tools/softdpu/compiler/source_overlay.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

#if defined(__aarch64__)
constexpr std::string_view kOwnArchitecture = "aarch64";
constexpr std::string_view kOwnTriple = "aarch64-unknown-linux-gnu";
#else
constexpr std::string_view kOwnArchitecture = "x86_64";
constexpr std::string_view kOwnTriple = "x86_64-pc-linux-gnu";
#endif
constexpr const char* kArmRoot = "/usr/aarch64-linux-gnu";

void add(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

/// clang 19 fails the device's link on the other spellings of `-Wl,-rpath,FOLDER`.
std::string with_plain_rpath(std::string word) {
    if (!word.starts_with("-Wl,")) return word;
    for (const std::string_view spelling : {",-rpath=", ",--rpath=", ",--rpath,"}) {
        for (size_t at = 0; (at = word.find(spelling)) != std::string::npos;)
            word.replace(at, spelling.size(), ",-rpath,");
    }
    return word;
}

/// Adds a word, or for `@FILE` the words in that file.
void add_expanded(Words& words, const std::string& word, int depth = 0) {
    constexpr int kDeepest = 8;
    std::error_code absent;
    if (!word.starts_with('@') || depth == kDeepest || !fs::is_regular_file(word.substr(1), absent))
        return words.push_back(word);
    std::ifstream file(word.substr(1));
    std::string next;
    char open_quote = 0;
    for (char c = 0; file.get(c);) {
        const bool escaped = c == '\\' && file.get(c);
        if (!escaped && (open_quote != 0 ? c == open_quote : c == '"' || c == '\'')) {
            open_quote = open_quote != 0 ? '\0' : c;
        } else if (escaped || open_quote != 0 || std::isspace(static_cast<unsigned char>(c)) == 0) {
            next += c;
        } else if (!next.empty()) {
            add_expanded(words, std::exchange(next, ""), depth + 1);
        }
    }
    if (!next.empty()) add_expanded(words, next, depth + 1);
}

/// The user's command line.
struct CompilerArguments {
    explicit CompilerArguments(const Words& words) {
        constexpr std::string_view kJoined = "--dpu-arch=";
        std::string architecture(kOwnArchitecture);
        for (auto word = words.begin(); word != words.end(); ++word) {
            if (*word == "--dpu-arch") {
                if (++word == words.end())
                    throw Error(DOCA_ERROR_INVALID_VALUE, "--dpu-arch needs a value: x86_64 or aarch64");
                architecture = *word;
            } else if (word->starts_with(kJoined)) {
                architecture = word->substr(kJoined.size());
            } else {
                as_given.push_back(with_plain_rpath(*word));
                add_expanded(arguments, as_given.back());
            }
        }
        if (!is_one_of(architecture, {"x86_64", "aarch64"})) {
            throw Error(DOCA_ERROR_INVALID_VALUE, "--dpu-arch is {}; use x86_64 or aarch64", quote(architecture));
        }
        cross = architecture != kOwnArchitecture;
        if (cross && architecture != "aarch64") {
            throw Error(DOCA_ERROR_INVALID_VALUE,
                        "an aarch64 machine cannot build for an x86_64 DPU; use --dpu-arch aarch64");
        }
    }

    /// Whether to add linker flags. clang counts one as an input, and would then link even for `cc -v` or a precompiled
    /// header.
    bool links() const {
        const auto is_input = [](const std::string& word) {
            return word == "-" || !word.starts_with('-') || word.starts_with("-l") || word.starts_with("-Wl,");
        };
        const auto stops_early = [](const std::string& word) {
            return is_one_of(word, {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "c-header", "c++-header",
                                    "-xc-header", "-xc++-header"});
        };
        return std::ranges::any_of(arguments, is_input) && std::ranges::none_of(arguments, stops_early);
    }

    /// Errs towards true.
    bool has_sources() const {
        return std::ranges::any_of(arguments, [](const std::string& word) {
            if (word.starts_with("-x")) return true;
            return !word.starts_with('-') &&
                   is_one_of(lowercase(fs::path(word).extension().native()),
                             {".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cppm", ".h", ".hpp", ".i", ".ii"});
        });
    }

    Words preprocessed_sources() const {
        Words found;
        for (size_t i = 0; i < arguments.size(); ++i) {
            if (arguments[i] == "-o") {
                ++i;
            } else if (arguments[i].ends_with(".i") || arguments[i].ends_with(".ii")) {
                found.push_back(arguments[i]);
            }
        }
        return found;
    }

    bool may_link_archives() const {
        return links() && std::ranges::any_of(arguments, [](const std::string& word) {
                   return word.starts_with("-l") || word.starts_with("-Wl,") || word.find(".a") != std::string::npos;
               });
    }

    /// The arguments without those that name an output, or change what -E prints.
    Words for_preprocessing() const {
        Words kept;
        for (size_t i = 0; i < arguments.size(); ++i) {
            const std::string& word = arguments[i];
            if (is_one_of(word, {"-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"})) {
                ++i;
            } else if (word.starts_with("-X") && i + 1 < arguments.size()) {
                add(kept, {word, arguments[++i]});
            } else if (!word.starts_with("-o") && !word.starts_with("--output=") && !word.starts_with("-M") &&
                       !word.starts_with("-Wp,-M") && !word.starts_with("-fopenmp-targets") &&
                       !word.starts_with("-save-temps") && !word.starts_with("-ftime-trace") &&
                       !is_one_of(word, {"-P", "-C", "-CC", "-dM", "-dD", "-Werror"})) {
                kept.push_back(word);
            }
        }
        return kept;
    }

    Words as_given;      ///< The words to pass to clang.
    Words arguments;     ///< The same, with response files expanded.
    bool cross = false;  ///< For an aarch64 DPU, from another machine.
};

/// The newest C++ headers of the cross compiler.
fs::path arm_cxx_headers() {
    fs::path newest;
    uint64_t newest_version = 0;
    std::error_code absent;
    for (const fs::path& folder : fs::directory_iterator(fs::path(kArmRoot) / "include/c++", absent)) {
        const uint64_t version = parse_unsigned(folder.filename().native()).value_or(0);
        if (version > newest_version) newest_version = version, newest = folder;
    }
    if (newest.empty())
        throw Error(DOCA_ERROR_NOT_FOUND, "the C++ headers for aarch64 are missing; install g++-aarch64-linux-gnu");
    return newest;
}

/// Without these flags, clang gives device code the host's headers and an unsigned `char`.
Words arm_device_flags(Language language) {
    if (find_program("aarch64-linux-gnu-ld").empty()) {
        throw Error(DOCA_ERROR_NOT_FOUND,
                    "--dpu-arch aarch64 needs aarch64-linux-gnu-ld on PATH; install g++-aarch64-linux-gnu");
    }
    const fs::path c_headers = fs::path(kArmRoot) / "include";
    if (!fs::exists(c_headers / "stdlib.h")) {
        throw Error(DOCA_ERROR_NOT_FOUND, "the C headers for aarch64 are missing; install g++-aarch64-linux-gnu");
    }
    if (!fs::exists(openmp_folder() / "aarch64/libomp.so.5")) {
        throw Error(DOCA_ERROR_NOT_FOUND,
                    "softdpu was built without the arm64 libomp; run `./dev install PREFIX`, which unpacks it");
    }
    Words flags = {"-fopenmp-targets=aarch64-linux-gnu", "-Xarch_device", "-fsigned-char"};
    std::vector<fs::path> folders = {c_headers};
    if (language == Language::kCxx) {
        const fs::path cxx = arm_cxx_headers();
        folders = {cxx, cxx / "aarch64-linux-gnu", c_headers};
    }
    for (const fs::path& folder : folders) add(flags, {"-Xarch_device", "-isystem" + folder.native()});
    return flags;
}

/// Makes clang link through device_ld.sh.
void use_our_linker() {
    const char* earlier = std::getenv("COMPILER_PATH");
    const std::string path =
        (openmp_folder() / "shim").native() + (earlier != nullptr ? std::string(":") + earlier : "");
    ::setenv("COMPILER_PATH", path.c_str(), 1);
}

/// Clang's linker wrapper looks into archives only for the targets that some object file has device code for. This
/// object has that, and nothing else.
std::string empty_offload_object(Words command) {
    add(command, {"--end-no-unused-arguments", "-fPIC", "-c", "-xc", "/dev/null", "-o", "-"});
    const CapturedOutput outcome = capture_output({.command = command});
    if (!outcome.succeeded)
        throw Error(DOCA_ERROR_NOT_FOUND, "clang cannot compile an empty file for the device; see above");
    return inherited_file(outcome.output);
}

Words clang_command(Language language, const CompilerArguments& user) {
    const ClangToolchain clang = find_clang(openmp_folder());
    if (openmp_folder().native().find(':') != std::string::npos) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "softdpu is in {}; move it, as a RUNPATH cannot name a folder with ':'",
                    quote(installation_prefix().native()));
    }
    Words command = {clang.program, language == Language::kCxx ? "--driver-mode=g++" : "--driver-mode=gcc"};
    add(command, {"--start-no-unused-arguments", "-fopenmp", "-nogpulib", "-isystem", clang.libomp_root / "include"});
    Words preprocess = command;
    add(preprocess, {"-E", "-w"});
    add(preprocess, user.for_preprocessing());

    add(command, user.cross ? arm_device_flags(language) : Words{fmt::format("-fopenmp-targets={}", kOwnTriple)});
    if (user.may_link_archives() && !user.has_sources()) command.push_back(empty_offload_object(command));
    if (user.has_sources()) add(command, overlay_flags(preprocess, user.preprocessed_sources()));
    // Asking for any remark makes clang tell the runtime each construct's line and items, as -g does.
    command.emplace_back("-Rpass=^softdpu$");
    add(command, {"-L" + (clang.libomp_root / "lib").native(), "-L" + openmp_folder().native()});
    if (user.links()) {
        for (const fs::path& folder : {openmp_folder(), clang.libomp_root / "lib"}) {
            add(command, {"-rpath", folder});
        }
    }
    add(command, {"--end-no-unused-arguments"});
    add(command, user.as_given);
    return command;
}

}  // namespace

int run_compiler(Language language, const Words& arguments) try {
    use_our_linker();
    return exec_program(clang_command(language, CompilerArguments(arguments)));
} catch (const Error& error) {
    const bool names_source_line = error.status() == DOCA_ERROR_NOT_SUPPORTED;
    fmt::print(stderr, "{}{}\n", names_source_line ? "" : "softdpu: ", error.what());
    return error.status() == DOCA_ERROR_INVALID_VALUE ? 2 : 1;
}

}  // namespace softdpu::tool
