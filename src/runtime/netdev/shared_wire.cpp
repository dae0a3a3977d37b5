// SPDX-License-Identifier: Apache-2.0
#include "runtime/netdev/shared_wire.hpp"

#include <net/if.h>
#include <sys/stat.h>

#include <filesystem>

#include "runtime/base/text.hpp"

namespace softdpu::netdev {
namespace {

namespace fs = std::filesystem;

/// Tells a file from all others, whichever path or mount leads to it.
std::string inode_of(const fs::path& path) {
    struct stat file{};
    return ::stat(path.c_str(), &file) == 0 ? fmt::format("{}:{}", file.st_dev, file.st_ino) : path.string();
}

std::string network_namespace() { return inode_of("/proc/thread-self/ns/net"); }

/// A regular file may have any number of readers, and a device such as /dev/null of writers.
std::vector<SharedWire> files_of(const NetdevSetting& netdev) {
    // Where a stream or a replay has got to is known to one process only.
    const auto sharing = netdev.in.empty() ? SharedWire::Sharing::kByState : SharedWire::Sharing::kNever;
    std::vector<SharedWire> wires;
    std::error_code error;
    if (fs::is_fifo(netdev.in, error))
        wires.push_back({"fifo/" + inode_of(netdev.in), "the FIFO " + quote(netdev.in), sharing});
    if (netdev.out.empty() || fs::is_character_file(netdev.out, error)) return wires;
    // The file may not exist yet.
    const fs::path out = fs::weakly_canonical(fs::absolute(netdev.out, error), error);
    wires.push_back({fmt::format("file/{}/{}", inode_of(out.parent_path()), out.filename().string()),
                     "the capture file " + quote(netdev.out), sharing});
    return wires;
}

}  // namespace

std::vector<SharedWire> SharedWire::of(const NetdevSetting& netdev) {
    const std::string& name = netdev.name;
    switch (netdev.kind) {
        case NetdevSetting::Kind::kTap:
            return {{fmt::format("tap/{}/{}", network_namespace(), name), "the TAP " + quote(name)}};
        case NetdevSetting::Kind::kInterface:
            return {{fmt::format("if/{}/{}", network_namespace(), ::if_nametoindex(name.c_str())),
                     "the interface " + quote(name)}};
        case NetdevSetting::Kind::kCapture:
            return files_of(netdev);
        case NetdevSetting::Kind::kPeer:
            return {{fmt::format("link/{}/{}", name, netdev.is_representor ? "representor" : "function"),
                     fmt::format("the link {} {}", netdev.is_representor ? "from" : "to", name),
                     netdev.is_implied ? Sharing::kInTurn : Sharing::kByState}};
        default:
            return {};
    }
}

SharedWire SharedWire::of(const PciFunction& function) { return {"device/" + function.identity().name, "the device"}; }

}  // namespace softdpu::netdev
