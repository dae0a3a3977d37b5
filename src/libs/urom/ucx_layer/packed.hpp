// SPDX-License-Identifier: Apache-2.0
// The bytes that programs carry between processes: exported memory handles, and remote keys.
#pragma once

#include <optional>
#include <vector>

#include "runtime/link/memory/descriptor.hpp"

namespace softdpu::ucx_layer {

/// An exported memory handle.
struct PackedHandle {
    link::Descriptor local;   ///< With the rights of a local buffer.
    link::Descriptor remote;  ///< With the rights that its remote keys give.
};

/// The layer's part of a remote key.
struct PackedKey {
    link::Descriptor remote;
    /// Whether the memory is in the process that packed the key, so that UCX can reach it too.
    bool is_packers_own = false;
};

std::vector<uint8_t> pack_handle(const PackedHandle& handle);
/// Nothing, unless `pack_handle` made the bytes.
std::optional<PackedHandle> unpack_handle(const void* packed);

/// UCX's key has a part for each memory domain. The layer's goes in as one more, which UCX skips like that of any
/// device it lacks, so the key also works in a process without the layer. `plain` is empty if UCX has no key for the
/// memory. Nothing if `plain` is not in the format that UCX keeps between its versions.
std::optional<std::vector<uint8_t>> pack_key(link::Bytes plain, const PackedKey& key);
/// Nothing for a key of UCX's alone. Reads no more of it than UCX does.
std::optional<PackedKey> unpack_key(const void* packed);

}  // namespace softdpu::ucx_layer
