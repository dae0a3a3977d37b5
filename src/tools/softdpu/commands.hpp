// SPDX-License-Identifier: Apache-2.0
// The subcommands of `softdpu`, which main.cpp calls. An int result is the exit status.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace softdpu::tool {

enum class Language { kC, kCxx };

/// `softdpu cc` and `softdpu c++`: replaces this process by stock clang, with the flags that send OpenMP target regions
/// to the DPU side.
int run_compiler(Language language, const std::vector<std::string>& arguments);

/// Compares what `binary` imports with this installation. Returns 0 if the binary can load and calls each function with
/// the arguments that we expect, 1 if that is not certain, and 2 if the file is unreadable.
int run_compat(const std::string& binary, bool as_json);

inline constexpr const char* kSdkFolder = "/opt/mellanox/doca";

/// Makes `folder` look like NVIDIA's SDK, with links into this installation; or removes such a folder. It never
/// touches a folder that it did not make.
int link_as_sdk(const std::filesystem::path& folder, bool remove);

/// Listens on ADDR:PORT until a signal ends the process.
int run_node(const std::string& address);
int print_status(bool as_json);
/// `format` is "dot", "mermaid" or "json". Here and below, a `pid` of 0 means the node's only Flow program.
int print_flow_graph(int pid, const std::string& format);
/// Prints until the program ends, or until `count` packets are shown if that is not 0.
int print_flow_trace(int pid, uint64_t count);

// The parts of `softdpu run` that serve the diagnostics.
void print_fault_points();
void print_rules();

/// Whether this run's status depends on its findings. A nested run that only inherits the setting leaves the verdict
/// to the outer run.
bool findings_fail_run(bool check_is_flag);

struct Repetition {
    int count = 0;
    int timeout_seconds = 0;  ///< 0 for none.
};

/// Runs the program with one seed after another. Returns the first status that is a failure, as a shell would, or 0.
int repeat_program(const std::vector<std::string>& command, Repetition repetition, bool counts_findings);

}  // namespace softdpu::tool
