// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/compiler/find_clang.hpp"

#include <cstdlib>

#include "runtime/base/error.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/subprocess.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::tool {
namespace {

std::string major_version_of(const std::string& choice) {
    const CapturedOutput answer = capture_output({.command = {choice, "-dumpversion"}});
    if (answer.succeeded) return answer.output.substr(0, answer.output.find_first_of(".\n"));
    throw Error(DOCA_ERROR_NOT_FOUND,
                "SOFTDPU_CLANG is {}, which does not run as a compiler; use 19, 22 or the path of such a clang",
                quote(choice));
}

}  // namespace

ClangToolchain find_clang(const std::filesystem::path& openmp_folder) {
    const char* value = std::getenv("SOFTDPU_CLANG");
    const std::string choice = value != nullptr && *value != '\0' ? value : "19";
    const bool is_version = parse_unsigned(choice).has_value();
    const std::string version = is_version ? choice : major_version_of(choice);
    if (version != "19" && version != "22") {
        throw Error(DOCA_ERROR_INVALID_VALUE, "SOFTDPU_CLANG is {}, of version {}; use clang 19 or 22", quote(choice),
                    quote(version));
    }
    ClangToolchain clang{find_program(is_version ? "clang-" + version : choice), openmp_folder / ("llvm-" + version)};
    if (clang.program.empty()) {
        throw Error(DOCA_ERROR_NOT_FOUND,
                    "clang-{0} is not on PATH; install clang-{0} and clang-tools-{0}, or set SOFTDPU_CLANG to the path "
                    "of a clang 19 or 22",
                    version);
    }
    if (!exists(canonical(clang.program).parent_path() / "clang-linker-wrapper")) {
        throw Error(DOCA_ERROR_NOT_FOUND, "there is no clang-linker-wrapper beside {}; install clang-tools-{}",
                    quote(clang.program.native()), version);
    }
    if (!exists(clang.libomp_root / "include/omp.h") || !exists(clang.libomp_root / "lib/libomp.so")) {
        throw Error(DOCA_ERROR_NOT_FOUND,
                    "softdpu was built without libomp for clang {0}; run `./dev install PREFIX`, which unpacks it, or "
                    "install libomp-{0}-dev and build softdpu again",
                    version);
    }
    return clang;
}

}  // namespace softdpu::tool
