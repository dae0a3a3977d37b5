// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/fault_points.hpp"

namespace softdpu::diag {

std::string_view FaultPoint::group() const {
    constexpr std::string_view kGroups[] = {"task", "alloc", "start", "", "", ""};
    return kGroups[static_cast<size_t>(kind)];
}

std::string_view FaultPoint::actions() const {
    if (kind == Kind::kLink) return "drop, delay";
    return kind == Kind::kDevice ? "lost" : "error, delay";
}

std::span<const FaultPoint> fault_points() {
    using enum FaultPoint::Kind;
    static constexpr FaultPoint kPoints[] = {
        {"aes_gcm.decrypt", kTask},
        {"aes_gcm.encrypt", kTask},
        {"comch.post_recv", kTask},
        {"comch.producer_send", kTask},
        {"comch.send", kTask},
        {"compress.compress_deflate", kTask},
        {"compress.decompress_deflate", kTask},
        {"compress.decompress_lz4_block", kTask},
        {"compress.decompress_lz4_stream", kTask},
        {"dma.memcpy", kTask},
        {"ec.create", kTask},
        {"ec.galois_mul", kTask},
        {"ec.recover", kTask},
        {"ec.update", kTask},
        {"mmap_advise.invalidate_cache", kTask},
        {"rdma.atomic_cmp_swp", kTask},
        {"rdma.atomic_fetch_add", kTask},
        {"rdma.read", kTask},
        {"rdma.receive", kTask},
        {"rdma.remote_net_sync_event_get", kTask},
        {"rdma.remote_net_sync_event_notify_add", kTask},
        {"rdma.remote_net_sync_event_notify_set", kTask},
        {"rdma.send", kTask},
        {"rdma.send_imm", kTask},
        {"rdma.write", kTask},
        {"rdma.write_imm", kTask},
        {"sha.hash", kTask},
        {"sha.partial_hash", kTask},
        {"sync_event.get", kTask},
        {"sync_event.notify_add", kTask},
        {"sync_event.notify_set", kTask},
        {"sync_event.wait_eq", kTask},
        {"sync_event.wait_neq", kTask},
        {"urom.command", kTask},
        {"urom.workers_by_gid", kTask},
        {"link", kLink},
        {"device", kDevice},
#include "fault_calls.inc"  // Made from the public headers.
    };
    return kPoints;
}

}  // namespace softdpu::diag
