// SPDX-License-Identifier: Apache-2.0
// softdpu-selftest [PART], which `softdpu selftest` execs once it has put the settings in the environment.
#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/base/plain_log.hpp"
#include "runtime/base/text.hpp"
#include "tools/selftest/part_names.hpp"
#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {
namespace {

struct SelftestPart {
    std::string_view name;
    std::string (*run)();
};

template <auto part>
std::string with_fixture() {
    Fixture fixture;
    return part(fixture);
}

constexpr SelftestPart kParts[] = {
    {"core", with_fixture<selftest_core>},
    {"ec", with_fixture<selftest_ec>},
#ifdef SOFTDPU_HAS_CRYPTO
    {"sha", with_fixture<selftest_sha>},
    {"aes_gcm", with_fixture<selftest_aes_gcm>},
#else
    {"sha", []() -> std::string { skip("this build has no SHA"); }},
    {"aes_gcm", []() -> std::string { skip("this build has no AES-GCM"); }},
#endif
#ifdef SOFTDPU_HAS_COMPRESS
    {"compress", with_fixture<selftest_compress>},
#else
    {"compress", []() -> std::string { skip("this build has no Compress"); }},
#endif
    {"shm", [] { return selftest_link("shm"); }},
    {"tcp", [] { return selftest_link("tcp"); }},
    {"ucx", [] { return selftest_link("ucx"); }},
    {"rdma", selftest_rdma},
    {"openmp", selftest_openmp},
#ifdef SOFTDPU_HAS_UROM
    {"urom", selftest_urom},
#else
    {"urom", []() -> std::string { skip("this build has no UROM"); }},
#endif
    {"flow", with_fixture<selftest_flow>},
    {"switch", with_fixture<selftest_switch>},
    {"ct", with_fixture<selftest_ct>},
    {"eth", with_fixture<selftest_eth>},
    {"dpa", with_fixture<selftest_dpa>},
    {"grpc", selftest_grpc},
};
static_assert(std::ranges::equal(kParts, kSelftestPartNames, {}, &SelftestPart::name));

/// Prints the part's line. Returns false if it failed.
bool run_part(const SelftestPart& part) try {
    fmt::print("{:<8} ok       {}\n", part.name, part.run());
    return true;
} catch (const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    const bool skipped = error != nullptr && error->status() == DOCA_ERROR_NOT_SUPPORTED;
    fmt::print("{:<8} {:<8} {}\n", part.name, skipped ? "absent" : "FAILED", exception.what());
    return skipped;
}

/// Runs all parts if `name` is empty. Returns the exit status.
int run_parts(const std::string& name) {
    bool found = false;
    bool passed = true;
    for (const SelftestPart& part : kParts) {
        if (!name.empty() && lowercase(name) != part.name) continue;
        found = true;
        passed &= run_part(part);
    }
    if (found) return passed ? 0 : 1;
    fmt::print(stderr, "softdpu: there is no part {}; use one of {}\n", quote(name),
               fmt::join(kSelftestPartNames, ", "));
    return 2;
}

}  // namespace
}  // namespace softdpu::tool

int main(int argc, char** argv) try {
    using namespace softdpu::tool;
    softdpu::use_plain_log("softdpu");
    const std::string argument = argc > 1 ? argv[1] : "";
    if (argument != kHostSideFlag) return run_parts(argument);
    selftest_link_host();
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "softdpu: {}\n", error.what());
    return 1;
}
