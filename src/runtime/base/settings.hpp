// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/base/status.hpp"

// Every setting is an environment variable and a flag of `softdpu run`. Each is read when the object that it governs
// is made, so a program may change its environment between objects. The diagnostics' settings are the exception:
// see diag/options.hpp.
namespace softdpu {

/// The name, help text and legal values of one setting.
struct Setting {
    enum class Kind {
        kChoice,        ///< One of `choices`.
        kChoiceOrFile,  ///< One of `choices`, or the path of a file that exists.
        kNumber,        ///< 0 to `maximum`.
        kPath,          ///< A path that need not exist yet.
        kText,          ///< Checked by its reader.
    };

    const char* variable;
    Kind kind;
    std::string_view help;
    std::string_view fallback{};
    std::span<const std::string_view> choices{};
    uint64_t maximum = 0;
    std::string_view implied{};  ///< The value of the flag when it is given none.

    /// "--ec-kernel" for SOFTDPU_EC_KERNEL.
    std::string flag() const;
    /// Describes the legal values, for a message.
    std::string allowed() const;

    /// Checks `text` and gives its canonical form: choices in lower case, and the fallback for an empty text.
    Status parse(std::string_view text, std::string& value) const;
    /// `parse` on the environment's value.
    Status read(std::string& value) const;
    Status read(uint64_t& value) const;
};

/// While this lives, its thread reads `text` for the setting. Unlike setenv, that is safe beside other threads.
class ScopedSetting {
public:
    ScopedSetting(const Setting& setting, std::string text);
    ScopedSetting(const ScopedSetting&) = delete;
    ScopedSetting& operator=(const ScopedSetting&) = delete;
    ~ScopedSetting();

private:
    friend struct Setting;

    const Setting& setting_;
    const std::string text_;
    const ScopedSetting* const outer_;
};

namespace settings {

extern const Setting kSide;
extern const Setting kProfile;
extern const Setting kDir;
extern const Setting kTransport;
extern const Setting kNode;
extern const Setting kKeyFile;
extern const Setting kRdmaNodes;
extern const Setting kUromSocket;
extern const Setting kThreads;
extern const Setting kEcKernel;
extern const Setting kCodecs;
extern const Setting kPorts;
extern const Setting kGrpcCertificate;
extern const Setting kGrpcKey;
extern const Setting kGrpcClientCa;
extern const Setting kGrpcAllowedPeers;
extern const Setting kCheck;
extern const Setting kCheckIgnore;
extern const Setting kCheckJson;
extern const Setting kCheckPatience;
extern const Setting kFault;
extern const Setting kSeed;
extern const Setting kTrace;
extern const Setting kStats;
extern const Setting kAllow;
extern const Setting kOffloadMpi;
extern const Setting kOffloadMinimum;

std::span<const Setting* const> all();

/// Whether SOFTDPU_CODECS lets SHA, AES-GCM and Compress use faster code than OpenSSL's and libdeflate's.
Status allows_fast_codecs(bool& allowed);

/// Warns of each SOFTDPU_* variable that nothing reads, unless this process or one that started it has done so.
/// Names that begin with SOFTDPU_INTERNAL_ or SOFTDPU_TEST_ are left alone.
void warn_unknown_variables();
/// Keeps this process's descendants from warning of the same variables again.
void silence_unknown_variables_in_children();

/// Warns of unknown variables, and fails on the first setting with a bad value.
Status check_all();
/// A hook that `check_all` calls last. The diagnostics, which are a layer above, check their settings in it.
extern Status (*check_more)();

}  // namespace settings
}  // namespace softdpu
