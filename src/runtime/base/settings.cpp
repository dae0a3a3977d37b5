// SPDX-License-Identifier: Apache-2.0
#include "runtime/base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/base/text.hpp"

namespace softdpu {
namespace settings {
namespace {

using enum Setting::Kind;

constexpr std::string_view kSides[] = {"any", "host", "dpu"};
constexpr std::string_view kProfiles[] = {SOFTDPU_PROFILE_NAMES};
constexpr std::string_view kTransports[] = {"shm", "tcp", "ucx"};
constexpr std::string_view kCheckModes[] = {"basic", "off", "warn", "abort", "fail"};
constexpr std::string_view kSwitch[] = {"off", "on"};
constexpr std::string_view kOffloadModes[] = {"auto", "on", "off"};
constexpr std::string_view kCodecChoices[] = {"auto", "portable"};
constexpr std::string_view kKernels[] = {"auto", "avx512-gfni", "avx2-gfni", "avx512", "avx2", "neon", "scalar"};

// SOFTDPU_* variables that are not settings: one that users may set, and those that our processes pass to one another.
constexpr std::string_view kCompilerVariable = "SOFTDPU_CLANG";
constexpr std::string_view kPrivatePrefixes[] = {"SOFTDPU_INTERNAL_", "SOFTDPU_TEST_"};
constexpr std::string_view kPrivateVariables[] = {"SOFTDPU_CHECK_JSON_BEGUN", "SOFTDPU_TRACE_BEGUN",
                                                  "SOFTDPU_CLIENT_RERUN",     "SOFTDPU_GRPC_DAEMON_SOCKET",
                                                  "SOFTDPU_LINK_UCX_TLS",     "SOFTDPU_UROM_EXPOSED"};
constexpr const char* kWarnedVariable = "SOFTDPU_INTERNAL_NAMED";

std::vector<std::string_view> public_variables() {
    std::vector<std::string_view> names{kCompilerVariable};
    for (const Setting* setting : all()) names.emplace_back(setting->variable);
    return names;
}

std::vector<std::string_view> unknown_variables() {
    constexpr std::string_view kPrefix = "softdpu_";
    const std::vector<std::string_view> known = public_variables();
    std::vector<std::string_view> unknown;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        std::string_view name = *entry;
        name = name.substr(0, name.find('='));
        if (lowercase(name.substr(0, kPrefix.size())) != kPrefix) continue;
        const auto begins_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
        if (std::ranges::count(known, name) == 0 && std::ranges::count(kPrivateVariables, name) == 0 &&
            std::ranges::none_of(kPrivatePrefixes, begins_name))
            unknown.push_back(name);
    }
    return unknown;
}

}  // namespace

constinit const Setting kSide{"SOFTDPU_SIDE", kChoice, "Which side's devices the program sees", "any", kSides};
constinit const Setting kProfile{"SOFTDPU_PROFILE", kChoiceOrFile, "The card whose engines and limits apply", "generic",
                                 kProfiles};
constinit const Setting kDir{"SOFTDPU_DIR", kPath, "The node's directory; by default /tmp/softdpu-UID"};
constinit const Setting kTransport{"SOFTDPU_TRANSPORT", kChoice, "What carries data between processes", "shm",
                                   kTransports};
constinit const Setting kNode{"SOFTDPU_NODE", kText, "HOST:PORT of `softdpu node` on another machine"};
constinit const Setting kKeyFile{"SOFTDPU_KEY_FILE", kPath, "The file with the key that both machines share"};
constinit const Setting kRdmaNodes{
    "SOFTDPU_RDMA_NODES", kText,
    "For RDMA's connection manager, with commas between: ADDRESS=HOST:PORT or ADDRESS=/DIRECTORY"};
constinit const Setting kUromSocket{"SOFTDPU_UROM_SOCKET", kPath, "The socket of a UROM daemon that users share",
                                    "/run/softdpu/urom.socket"};
constinit const Setting kThreads{
    "SOFTDPU_THREADS", kNumber, "Engine threads; 0 runs tasks inside doca_pe_progress", "0", {}, 256};
constinit const Setting kEcKernel{"SOFTDPU_EC_KERNEL", kChoice,
                                  "The erasure coding kernel; auto is the fastest that the CPU has", "auto", kKernels};
constinit const Setting kCodecs{
    "SOFTDPU_CODECS", kChoice,
    "The code behind SHA, AES-GCM, IPsec and deflate; portable is OpenSSL and libdeflate alone", "auto", kCodecChoices};
constinit const Setting kPorts{"SOFTDPU_PORTS", kText,
                               "For each port or behind DEVICE=, with commas between: none, tap, tap:NAME, if:NAME, "
                               "pcap:IN:OUT, memory:NAME or peer"};
constinit const Setting kGrpcCertificate{"SOFTDPU_GRPC_CERTIFICATE", kPath,
                                         "For a gRPC program's mutual TLS: its certificate"};
constinit const Setting kGrpcKey{"SOFTDPU_GRPC_KEY", kPath, "The key of that certificate"};
constinit const Setting kGrpcClientCa{"SOFTDPU_GRPC_CLIENT_CA", kPath, "The CA of the clients that it admits"};
constinit const Setting kGrpcAllowedPeers{
    "SOFTDPU_GRPC_ALLOWED_PEERS", kText,
    "The addresses and networks that a gRPC program admits without TLS, with commas between"};
constinit const Setting kCheck{
    "SOFTDPU_CHECK",
    kChoice,
    "Misuse of DOCA: basic prints what costs nothing to find, and off nothing; the others check every rule",
    "basic",
    kCheckModes,
    0,
    "fail"};
constinit const Setting kCheckIgnore{"SOFTDPU_CHECK_IGNORE", kText, "Rules to leave out, with commas between"};
constinit const Setting kCheckJson{"SOFTDPU_CHECK_JSON", kPath, "A file for the findings, one JSON object a line"};
constinit const Setting kCheckPatience{
    "SOFTDPU_CHECK_PATIENCE", kNumber, "Seconds before a stall is a finding; 0 waits for the exit", "10", {}, 86400};
constinit const Setting kFault{"SOFTDPU_FAULT", kText, "Faults to inject, such as ec.create:error=DRIVER:nth=1"};
constinit const Setting kSeed{"SOFTDPU_SEED", kNumber, "Varies the timing and order of completions", "", {},
                              UINT64_MAX};
constinit const Setting kTrace{"SOFTDPU_TRACE", kPath, "A file for a timeline that Perfetto opens"};
constinit const Setting kStats{
    "SOFTDPU_STATS", kChoice, "Whether to print counts, bytes and latencies at exit", "off", kSwitch, 0, "on"};
constinit const Setting kAllow{
    "SOFTDPU_ALLOW", kText,
    "File names of programs and libraries that `softdpu run` is not to refuse, with commas between"};
constinit const Setting kOffloadMpi{
    "SOFTDPU_OFFLOAD_MPI",
    kChoice,
    "Whether UROM workers run MPI's collectives and windows; auto is only if the program has libsoftdpu_mpi already",
    "auto",
    kOffloadModes,
    0,
    "on"};
constinit const Setting kOffloadMinimum{"SOFTDPU_OFFLOAD_MINIMUM",
                                        kNumber,
                                        "The fewest bytes for which an MPI collective is offloaded",
                                        "262144",
                                        {},
                                        INT64_MAX};

Status (*check_more)() = nullptr;

std::span<const Setting* const> all() {
    static constexpr std::array kAll{&kSide,
                                     &kProfile,
                                     &kDir,
                                     &kTransport,
                                     &kNode,
                                     &kKeyFile,
                                     &kRdmaNodes,
                                     &kUromSocket,
                                     &kThreads,
                                     &kEcKernel,
                                     &kCodecs,
                                     &kPorts,
                                     &kGrpcCertificate,
                                     &kGrpcKey,
                                     &kGrpcClientCa,
                                     &kGrpcAllowedPeers,
                                     &kCheck,
                                     &kCheckIgnore,
                                     &kCheckJson,
                                     &kCheckPatience,
                                     &kFault,
                                     &kSeed,
                                     &kTrace,
                                     &kStats,
                                     &kAllow,
                                     &kOffloadMpi,
                                     &kOffloadMinimum};
    return kAll;
}

Status allows_fast_codecs(bool& allowed) {
    std::string choice;
    SOFTDPU_TRY(kCodecs.read(choice));
    allowed = choice == "auto";
    return DOCA_SUCCESS;
}

void warn_unknown_variables() {
    // Indexed by a hash of the name, so that it needs no lock.
    static constinit std::array<std::atomic<bool>, 4096> seen{};
    const char* inherited = std::getenv(kWarnedVariable);
    const std::vector<std::string> warned = split(inherited != nullptr ? inherited : "", ",");
    for (const std::string_view name : unknown_variables()) {
        if (std::ranges::count(warned, name) > 0 ||
            seen[std::hash<std::string_view>()(name) % seen.size()].exchange(true))
            continue;
        warn("the variable {} is unknown, and has no effect; the nearest are {}", quote(name),
             nearest(name, public_variables()));
    }
}

void silence_unknown_variables_in_children() {
    std::string names;
    for (const std::string_view name : unknown_variables()) append_item(names, name);
    if (!names.empty()) ::setenv(kWarnedVariable, names.c_str(), 1);
}

Status check_all() {
    warn_unknown_variables();
    std::string value;
    for (const Setting* setting : all()) SOFTDPU_TRY(setting->read(value));
    return check_more != nullptr ? check_more() : DOCA_SUCCESS;
}

}  // namespace settings

std::string Setting::flag() const {
    std::string name = lowercase(std::string_view(variable).substr(std::string_view("SOFTDPU_").size()));
    std::ranges::replace(name, '_', '-');
    return "--" + name;
}

std::string Setting::allowed() const {
    if (kind == Kind::kNumber) return fmt::format("a whole number from 0 to {}", maximum);
    if (kind == Kind::kPath) return "a path";
    std::string list;
    for (const std::string_view choice : choices) append_item(list, choice);
    return kind == Kind::kChoiceOrFile ? list + ", or the path of a file" : list;
}

Status Setting::parse(std::string_view text, std::string& value) const {
    const std::string word = lowercase(trimmed(text));
    if (word.empty()) {
        value = fallback;
    } else if (std::ranges::find(choices, word) != choices.end()) {
        value = word;
    } else if (const auto number = parse_unsigned(word); kind == Kind::kNumber && number && *number <= maximum) {
        value = std::to_string(*number);
    } else if (kind == Kind::kText) {
        value = trimmed(text);
    } else if (kind == Kind::kPath || (kind == Kind::kChoiceOrFile && ::access(std::string(text).c_str(), F_OK) == 0)) {
        value = text;
    } else {
        return fail(DOCA_ERROR_INVALID_VALUE, "{} ({}) is {}; use {}{}", variable, flag(), quote(text),
                    choices.empty() ? "" : "one of ", allowed());
    }
    return DOCA_SUCCESS;
}

namespace {
thread_local const ScopedSetting* innermost_setting = nullptr;
}

ScopedSetting::ScopedSetting(const Setting& setting, std::string text)
    : setting_(setting), text_(std::move(text)), outer_(std::exchange(innermost_setting, this)) {}

ScopedSetting::~ScopedSetting() { innermost_setting = outer_; }

Status Setting::read(std::string& value) const {
    for (const ScopedSetting* scoped = innermost_setting; scoped != nullptr; scoped = scoped->outer_) {
        if (&scoped->setting_ == this) return parse(scoped->text_, value);
    }
    const char* text = std::getenv(variable);
    return parse(text != nullptr ? text : "", value);
}

Status Setting::read(uint64_t& value) const {
    std::string text;
    SOFTDPU_TRY(read(text));
    value = parse_unsigned(text).value_or(0);
    return DOCA_SUCCESS;
}

}  // namespace softdpu
