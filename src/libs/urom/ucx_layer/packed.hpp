// SPDX-License-Identifier: Apache-2.0
// The bytes that programs carry between processes: exported memory handles, and remote keys.
#pragma once

#include <optional>
#include <vector>

#include "libs/urom/ucx_layer/bounds.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::ucx_layer {

/// An exported memory handle.
struct PackedHandle {
    link::ExportDescriptor local;   ///< With the rights of a local buffer.
    link::ExportDescriptor remote;  ///< With the rights that its remote keys give.
};

/// The layer's part of a remote key.
struct PackedKey {
    link::ExportDescriptor remote;
    /// Set if the memory is in the process that packed the key, so that UCX can reach it too.
    std::optional<Bounds> in_packer;
    link::NodeRoute route;
};

std::vector<uint8_t> pack_handle(const PackedHandle& handle);
/// Returns nullopt unless `pack_handle` made the bytes.
std::optional<PackedHandle> unpack_handle(const void* packed);

/// Adds the layer's section to the UCX key `native` as one more memory domain. UCX skips it as it does any domain that
/// it lacks, so the key also works in a process without the layer. `native` is empty if UCX has no key for the memory.
/// Returns nullopt if `native` is not in the format that UCX keeps stable across versions.
std::optional<std::vector<uint8_t>> pack_key(link::Bytes native, const PackedKey& key);
/// Reads no further into the key than UCX does.
bool has_layer_section(const void* packed);
/// Logs why a key that has the section is not valid.
ucs_status_t unpack_key(const void* packed, PackedKey& key);

}  // namespace softdpu::ucx_layer
