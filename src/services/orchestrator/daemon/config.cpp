// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/daemon/config.hpp"

#include <unistd.h>

#include <algorithm>

#include "common.pb.h"
#include "runtime/base/log.hpp"
#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/text_file.hpp"
#include "services/orchestrator/daemon/ini_file.hpp"

namespace softdpu::orchestrator {
namespace {

constexpr size_t kMaxConfigSize = 1 << 20;
constexpr std::string_view kProgramsSection = "DOCA gRPC Programs";
constexpr std::string_view kListenerKeys[] = {"server_address", "programs", "tls_certificate", "tls_key",
                                              "tls_client_ca"};

class ConfigReader {
public:
    ConfigReader(const std::string& path, std::string_view text, Admission settings)
        : path_(path), sections_(parse_ini(text)), settings_(std::move(settings)) {}

    std::vector<ListenerConfig> read() {
        const auto found = std::ranges::find_if(
            sections_, [](const IniSection& each) { return lowercase(each.name) == lowercase(kProgramsSection); });
        if (found == sections_.end()) throw ConfigError(0, fmt::format("it lacks the section [{}]", kProgramsSection));
        programs_ = &*found;
        if (programs_->values.empty()) throw ConfigError(programs_->line, "the section names no program");
        std::vector<ListenerConfig> listeners;
        for (const IniSection& section : sections_) {
            if (&section != programs_) listeners.push_back(read_listener(section, listeners));
        }
        if (listeners.empty())
            throw ConfigError(0, "it has no listener; add a section with the keys server_address and programs");
        return listeners;
    }

private:
    static const IniValue& required(const IniSection& section, std::string_view key) {
        if (const IniValue* value = section.find(key)) return *value;
        throw ConfigError(section.line, fmt::format("the section {} lacks the key {}", quote(section.name), key));
    }

    ListenerConfig read_listener(const IniSection& section, const std::vector<ListenerConfig>& earlier) const {
        ListenerConfig listener;
        const IniValue& address = required(section, "server_address");
        try {
            listener.address = Address::parse(section.expand(address), k_DocaGrpcOrchestrator);
        } catch (const std::invalid_argument& error) {
            throw ConfigError(address.line, error.what());
        }
        if (listener.address.port != 0 && std::ranges::count(earlier, listener.address, &ListenerConfig::address) > 0)
            throw ConfigError(address.line, "another section listens on " + listener.address.text() + " already");
        listener.programs = read_programs(section);
        mark_unguarded(section, listener.programs);
        listener.admission.section = fmt::format("the section [{}]", section.name);
        listener.admission.tls = read_tls(section);
        refuse_misspelt_peers(section);
        const IniValue* peers = section.find("allowed_peers");
        try {
            if (peers != nullptr) listener.admission.peers = PeerList(section.expand(*peers));
            listener.admission.check(listener.address);
        } catch (const std::invalid_argument& error) {
            throw ConfigError((peers != nullptr ? *peers : address).line, error.what());
        }
        if (const std::string remark = listener.admission.remark(listener.address); !remark.empty())
            warn("{}:{}: {}", path_, address.line, remark);
        listener.program_admission = listener.admission;
        if (!listener.admission.tls.any()) listener.program_admission.tls = settings_.tls;
        if (listener.admission.peers.empty()) listener.program_admission.peers = settings_.peers;
        return listener;
    }

    static void mark_unguarded(const IniSection& section, std::vector<Program>& programs) {
        const IniValue* list = section.find("unguarded_programs");
        if (list == nullptr) return;
        for (const std::string& name : split(section.expand(*list), ",")) {
            const auto found = std::ranges::find(programs, lowercase(name), &Program::name);
            if (found == programs.end())
                throw ConfigError(list->line, fmt::format("the program {} is not on this listener", quote(name)));
            found->unguarded = true;
        }
    }

    std::vector<Program> read_programs(const IniSection& section) const {
        const IniValue& list = required(section, "programs");
        std::vector<Program> programs;
        for (const std::string& item : split(section.expand(list), ",")) {
            const std::string name = lowercase(item);
            if (std::ranges::count(programs, name, &Program::name) > 0) continue;
            const IniValue* entry = programs_->find(name);
            if (entry == nullptr)
                throw ConfigError(list.line,
                                  fmt::format("the program {} is not in [{}]", quote(name), kProgramsSection));
            if (valid_utf8(name) != name) throw ConfigError(entry->line, "the program's name is not UTF-8");
            const Program& program = programs.emplace_back(Program{name, programs_->expand(*entry)});
            if (program.path.empty() || program.path.find('\n') != std::string::npos)
                throw ConfigError(entry->line, "the program needs one path; an indented line would continue it");
            if (::access(program.locate().c_str(), X_OK) != 0)
                warn("{}:{}: cannot run {}: {}", path_, entry->line, quote(program.path), errno_text());
        }
        if (programs.empty()) throw ConfigError(list.line, "the list of programs is empty");
        return programs;
    }

    /// Under TLS, a list that is ignored would admit more than was meant.
    static void refuse_misspelt_peers(const IniSection& section) {
        for (const IniValue& value : section.values) {
            if (value.key.starts_with("al") && value.key.find("peer") != std::string::npos &&
                value.key != "allowed_peers")
                throw ConfigError(value.line, fmt::format("there is no key {}; use allowed_peers", quote(value.key)));
        }
    }

    static TlsFiles read_tls(const IniSection& section) {
        int first_line = 0;
        // Other keys may be there for "%(key)s". One of these that is misspelt must not leave a listener in plaintext.
        for (const IniValue& value : section.values) {
            if (!value.key.starts_with("tls") && !value.key.starts_with("ssl")) continue;
            if (std::ranges::count(kListenerKeys, value.key) == 0) {
                throw ConfigError(value.line, fmt::format("there is no key {}; use tls_certificate, tls_key and "
                                                          "tls_client_ca",
                                                          quote(value.key)));
            }
            if (value.text.empty()) throw ConfigError(value.line, value.key + " needs a path");
            if (first_line == 0) first_line = value.line;
        }
        if (first_line == 0) return {};
        const auto file = [&](std::string_view key) {
            return std::filesystem::absolute(section.expand(required(section, key))).string();
        };
        const TlsFiles tls{file("tls_certificate"), file("tls_key"), file("tls_client_ca")};
        try {
            tls.check();
        } catch (const std::invalid_argument& error) {
            throw ConfigError(first_line, error.what());
        }
        return tls;
    }

    const std::string& path_;
    std::vector<IniSection> sections_;
    const Admission settings_;
    const IniSection* programs_ = nullptr;
};

}  // namespace

std::string Program::locate() const {
    if (path.find('/') != std::string::npos) return path;
    const std::filesystem::path own = runtime_folder().parent_path().parent_path() / "bin" / path;
    const std::filesystem::path found = ::access(own.c_str(), X_OK) == 0 ? own : find_program(path);
    return found.empty() ? own : found;
}

Status load_config(const std::string& path, std::vector<ListenerConfig>& listeners) {
    std::string text;
    SOFTDPU_TRY(read_text_file(path, "configuration", kMaxConfigSize, text));
    try {
        listeners = ConfigReader(path, text, Admission::from_environment()).read();
    } catch (const std::invalid_argument& error) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{}", error.what());
    } catch (const ConfigError& error) {
        return fail(DOCA_ERROR_INVALID_VALUE, "{}:{} {}", path, error.line != 0 ? fmt::format("{}:", error.line) : "",
                    error.what());
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::orchestrator
