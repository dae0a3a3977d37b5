// SPDX-License-Identifier: Apache-2.0
#include <fstream>

#include "runtime/base/subprocess.hpp"
#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"
#include "tools/selftest/temporary_node.hpp"
#include "tools/softdpu/compiler/find_clang.hpp"

namespace softdpu::tool {
namespace {

constexpr const char* kOffloadingProgram = R"(
#include <stdio.h>
#include <unistd.h>
int main(void) {
    int pid = getpid(), numbers[100], sum = 0;
    for (int i = 0; i < 100; ++i) numbers[i] = i + 1;
#pragma omp target map(to : numbers) map(tofrom : pid, sum)
    {
        pid = getpid();
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < 100; ++i) sum += numbers[i];
    }
    printf("%s %d", pid == getpid() ? "host" : "device", sum);
}
)";

}  // namespace

std::string selftest_openmp() {
    const std::filesystem::path folder = require_installed("lib/softdpu/openmp", "OpenMP offload (softdpu-openmp)");
    try {
        find_clang(folder);
    } catch (const Error& error) {
        if (error.status() != DOCA_ERROR_NOT_FOUND) throw;
        skip(error.what());
    }
    const TemporaryNode node("shm", "dpu");
    if (const Fixture fixture; !self(fixture.device).has_representors()) skip("the profile has no DPU side");
    const std::string source = node.folder() + "/region.c";
    const std::string program = node.folder() + "/region";
    const std::string softdpu = require_installed("bin/softdpu", "softdpu command");
    expect((std::ofstream(source) << kOffloadingProgram).flush().good(), "cannot write a temporary file");
    expect(capture_output({.command = {softdpu, "cc", source, "-o", program}}).succeeded, "softdpu cc failed");
    const CapturedOutput outcome = capture_output({.command = {softdpu, "run", "--side", "any", "--", program}},
                                                  RunClock::now() + std::chrono::seconds(30));
    expect(outcome.succeeded, "the program failed");
    expect(outcome.output.starts_with("device "), "the region ran in the host's process");
    expect(outcome.output == "device 5050", "the region gave the wrong sum");
    return "a target region, compiled here and run in a second process";
}

}  // namespace softdpu::tool
