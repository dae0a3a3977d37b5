// SPDX-License-Identifier: Apache-2.0
#include "tools/softdpu/run/preload.hpp"

#include <unistd.h>

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"
#include "tools/softdpu/sdk/elf_file.hpp"
#include "tools/softdpu/sdk/environment.hpp"

namespace softdpu::tool {

DocaLinkage linkage_of_program(const std::filesystem::path& program) try {
    return read_doca_linkage(program);
} catch (const Error&) {
    return {};  // A script, or a file that exec will refuse with a better message.
}

std::vector<std::string> libraries_to_preload(const DocaLinkage& program, bool is_plain) {
    const std::filesystem::path folder = installation_prefix() / "lib";
    const bool has_space = folder.native().find(' ') != std::string::npos;
    std::vector<std::string> names = {SOFTDPU_PRELOADS};
    for (const std::string& name : program.libraries) {
        const bool is_ours =
            name.find_first_of("/ :") == std::string::npos && ::access((folder / name).c_str(), F_OK) == 0;
        if (!is_ours || name == softdpu_extra_preload(SOFTDPU_PROGRAM_UROM) ||
            std::ranges::find(names, name) != names.end())
            continue;
        if (has_space)
            warn("{} has a space, so an RPATH in the program can override its {}", quote(folder.native()), name);
        names.push_back(name);
    }
    // A space ends an entry of LD_PRELOAD. This name, which no SDK has, is found through LD_LIBRARY_PATH.
    if (has_space) return {"libsoftdpu_preload.so"};
    if (is_plain) names = {SOFTDPU_EXEC_LIBRARY};
    for (std::string& name : names) name = folder / name;
    return names;
}

std::vector<std::string> extra_to_preload(softdpu_program_kind kind) {
    const char* name = softdpu_extra_preload(kind);
    if (name == nullptr) return {};
    const std::filesystem::path path = installation_prefix() / "lib" / name;
    if (::access(path.c_str(), F_OK) != 0) return {};
    return {path.native().find(' ') == std::string::npos ? path : path.filename()};
}

}  // namespace softdpu::tool
