// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "libs/flow/workload.hpp"
#include "measure.hpp"

struct rte_acl_ctx;

namespace softdpu::bench {

/// DPDK's classifier, with its widest vector code. It gets keys rather than packets.
class PeerAcl {
public:
    explicit PeerAcl(std::span<const AclRule> rules);
    /// Its operation is one burst. It throws unless every key was found.
    Contender lookups(const Traffic& traffic) const;

private:
    std::unique_ptr<rte_acl_ctx, void (*)(rte_acl_ctx*)> context_;
};

}  // namespace softdpu::bench
