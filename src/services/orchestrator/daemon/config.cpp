// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/config.hpp"

#include <unistd.h>

#include <algorithm>

#include "common.pb.h"
#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/text_file.hpp"
#include "services/orchestrator/daemon/config_sections.hpp"

namespace softdpu::orchestrator {
namespace {

constexpr size_t kMaxConfigSize = 1 << 20;
constexpr std::string_view kProgramsSection = "DOCA gRPC Programs";
constexpr std::string_view kListenerKeys[] = {"server_address", "programs", "tls_certificate", "tls_key",
                                              "tls_client_ca"};

/// `error_at` for a mistake that has no line.
Error file_error(std::string_view cause) { return Error(DOCA_ERROR_INVALID_VALUE, " {}", cause); }

/// Runs `step`, and gives any Error from it a line.
void at_line(int line, auto step) {
    try {
        step();
    } catch (const Error& error) {
        throw error_at(line, "{}", error.what());
    }
}

/// Turns the sections into listeners, and checks them.
class ConfigReader {
public:
    ConfigReader(const std::string& path, std::string_view text, AdmissionPolicy settings)
        : path_(path), sections_(load_sections(text)), settings_(std::move(settings)) {}

    std::vector<ListenerConfig> read() {
        const auto found = std::ranges::find_if(
            sections_, [](const ConfigSection& each) { return lowercase(each.name) == lowercase(kProgramsSection); });
        if (found == sections_.end()) throw file_error(fmt::format("it lacks the section [{}]", kProgramsSection));
        programs_ = &*found;
        if (programs_->values.empty()) throw error_at(programs_->line, "the section names no program");
        std::vector<ListenerConfig> listeners;
        for (const ConfigSection& section : sections_) {
            if (&section != programs_) listeners.push_back(read_listener(section, listeners));
        }
        if (listeners.empty())
            throw file_error("it has no listener; add a section with the keys server_address and programs");
        return listeners;
    }

private:
    static const ConfigValue& required(const ConfigSection& section, std::string_view key) {
        if (const ConfigValue* value = section.find(key)) return *value;
        throw error_at(section.line, "the section {} lacks the key {}", quote(section.name), key);
    }

    ListenerConfig read_listener(const ConfigSection& section, const std::vector<ListenerConfig>& earlier) const {
        ListenerConfig listener;
        const ConfigValue& address = required(section, "server_address");
        const std::string address_text = section.expand(address);
        at_line(address.line, [&] { listener.address = parse_server_address(address_text, k_DocaGrpcOrchestrator); });
        if (listener.address.port != 0 && std::ranges::count(earlier, listener.address, &ListenerConfig::address) > 0)
            throw error_at(address.line, "another section listens on {} already", listener.address.text());
        listener.programs = read_programs(section);
        mark_unguarded(section, listener.programs);
        listener.admission.section = fmt::format("the section [{}]", section.name);
        listener.admission.tls = read_tls(section);
        refuse_misspelt_peers(section);
        const ConfigValue* peers = section.find("allowed_peers");
        const std::string peers_text = peers != nullptr ? section.expand(*peers) : "";
        at_line((peers != nullptr ? *peers : address).line, [&] {
            listener.admission.peers = PeerList(peers_text);
            listener.admission.check(listener.address);
        });
        if (const std::string warning = listener.admission.warning(listener.address); !warning.empty())
            warn("{}:{}: {}", path_, address.line, warning);
        listener.program_admission = listener.admission;
        if (!listener.admission.tls.any()) listener.program_admission.tls = settings_.tls;
        if (listener.admission.peers.empty()) listener.program_admission.peers = settings_.peers;
        return listener;
    }

    static void mark_unguarded(const ConfigSection& section, std::vector<ProgramConfig>& programs) {
        const ConfigValue* list = section.find("unguarded_programs");
        if (list == nullptr) return;
        for (const std::string& name : split(section.expand(*list), ",")) {
            const auto found = std::ranges::find(programs, lowercase(name), &ProgramConfig::name);
            if (found == programs.end())
                throw error_at(list->line, "the program {} is not on this listener", quote(name));
            found->unguarded = true;
        }
    }

    std::vector<ProgramConfig> read_programs(const ConfigSection& section) const {
        const ConfigValue& list = required(section, "programs");
        std::vector<ProgramConfig> programs;
        for (const std::string& item : split(section.expand(list), ",")) {
            const std::string name = lowercase(item);
            if (std::ranges::count(programs, name, &ProgramConfig::name) > 0) continue;
            const ConfigValue* entry = programs_->find(name);
            if (entry == nullptr)
                throw error_at(list.line, "the program {} is not in [{}]", quote(name), kProgramsSection);
            if (valid_utf8(name) != name) throw error_at(entry->line, "the program's name is not UTF-8");
            const ProgramConfig& program = programs.emplace_back(ProgramConfig{name, programs_->expand(*entry)});
            if (program.path.empty() || program.path.find('\n') != std::string::npos)
                throw error_at(entry->line, "the program needs one path; an indented line would continue it");
            if (::access(program.locate().c_str(), X_OK) != 0)
                warn("{}:{}: cannot run {}: {}", path_, entry->line, quote(program.path), errno_text());
        }
        if (programs.empty()) throw error_at(list.line, "the list of programs is empty");
        return programs;
    }

    /// With TLS, ignoring a misspelt list of peers would admit more clients than was meant.
    static void refuse_misspelt_peers(const ConfigSection& section) {
        for (const ConfigValue& value : section.values) {
            if (value.key.starts_with("al") && value.key.find("peer") != std::string::npos &&
                value.key != "allowed_peers")
                throw error_at(value.line, "there is no key {}; use allowed_peers", quote(value.key));
        }
    }

    static TlsFiles read_tls(const ConfigSection& section) {
        int first_line = 0;
        // Unknown keys are legal, for "%(key)s", but a misspelt TLS key must not leave a listener in plaintext.
        for (const ConfigValue& value : section.values) {
            if (!value.key.starts_with("tls") && !value.key.starts_with("ssl")) continue;
            if (std::ranges::count(kListenerKeys, value.key) == 0) {
                throw error_at(value.line, "there is no key {}; use tls_certificate, tls_key and tls_client_ca",
                               quote(value.key));
            }
            if (value.text.empty()) throw error_at(value.line, "{} needs a path", value.key);
            if (first_line == 0) first_line = value.line;
        }
        if (first_line == 0) return {};
        const auto file = [&](std::string_view key) {
            return std::filesystem::absolute(section.expand(required(section, key))).string();
        };
        const TlsFiles tls{file("tls_certificate"), file("tls_key"), file("tls_client_ca")};
        at_line(first_line, [&] { tls.check(); });
        return tls;
    }

    const std::string& path_;
    std::vector<ConfigSection> sections_;
    const AdmissionPolicy settings_;
    const ConfigSection* programs_ = nullptr;
};

}  // namespace

std::string ProgramConfig::locate() const {
    if (path.find('/') != std::string::npos) return path;
    const std::filesystem::path own = runtime_folder().parent_path().parent_path() / "bin" / path;
    const std::filesystem::path found = ::access(own.c_str(), X_OK) == 0 ? own : find_program(path);
    return found.empty() ? own : found;
}

Status load_config(const std::string& path, std::vector<ListenerConfig>& listeners) {
    std::string text;
    SOFTDPU_TRY(read_text_file(path, "configuration", kMaxConfigSize, text));
    std::string source;
    try {
        const AdmissionPolicy settings = AdmissionPolicy::from_environment();
        source = path + ":";
        listeners = ConfigReader(path, text, settings).read();
    } catch (const Error& error) {
        return fail(error.status(), "{}{}", source, error.what());
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::orchestrator
