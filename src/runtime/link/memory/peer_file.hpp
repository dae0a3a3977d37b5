// SPDX-License-Identifier: Apache-2.0
// Maps files that another process of this user has open or mapped, by way of /proc.
#pragma once

#include <sys/types.h>

#include <memory>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/vma.hpp"

namespace softdpu::link {

struct UnmapPeerFile {
    size_t length = 0;
    OwnerProcess origin;

    void operator()(uint8_t* start) const;
};

/// Null if the file could not be reached. A forked child and a core dump leave the mapping out.
using PeerFileMapping = std::unique_ptr<uint8_t, UnmapPeerFile>;

/// Maps the start of the peer's open file, for reading.
PeerFileMapping map_peer_descriptor(pid_t peer, int descriptor, size_t length);

/// Maps the file behind the peer's `vma`, where the peer has it at the page-aligned `address`. That needs the file to
/// have a name, or to be open in the peer, or else CAP_CHECKPOINT_RESTORE.
PeerFileMapping map_peer_vma(pid_t peer, const Vma& vma, uintptr_t address, size_t length, bool writable);

}  // namespace softdpu::link
