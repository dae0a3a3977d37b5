// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/peer_acl.hpp"

#include <arpa/inet.h>
#include <rte_acl.h>
#include <rte_errno.h>

#include "libs/flow/peer.hpp"

namespace softdpu::bench {
namespace {

constexpr uint32_t kFields = 5;
RTE_ACL_RULE_DEF(PeerRule, kFields);

/// rte_acl wants a first field of one byte, and the network's byte order.
struct AclKey {
    uint32_t protocol, source, destination;
    uint16_t ports[2];
};

}  // namespace

PeerAcl::PeerAcl(std::span<const AclRule> rules) : context_(nullptr, rte_acl_free) {
    const rte_acl_param parameters{"rules", dpdk_heap(), RTE_ACL_RULE_SZ(kFields), static_cast<uint32_t>(rules.size())};
    context_.reset(rte_acl_create(&parameters));
    require(context_ != nullptr, "rte_acl_create");
    // The last that the CPU has stays.
    for (const auto algorithm : {RTE_ACL_CLASSIFY_AVX512X16, RTE_ACL_CLASSIFY_AVX512X32})
        rte_acl_set_ctx_classify(context_.get(), algorithm);
    for (size_t i = 0; i < rules.size(); ++i) {
        const AclRule& rule = rules[i];
        PeerRule own{{1, static_cast<int32_t>(rules.size() - i), static_cast<uint32_t>(i + 1)}, {}};
        own.field[1].value.u32 = rule.source.address;
        own.field[1].mask_range.u32 = rule.source.length;
        own.field[2].value.u32 = rule.destination.address;
        own.field[2].mask_range.u32 = rule.destination.length;
        for (int end = 0; end < 2; ++end) {
            own.field[3 + end].value.u16 = rule.ports[end].first;
            own.field[3 + end].mask_range.u16 = rule.ports[end].last != 0 ? rule.ports[end].last : UINT16_MAX;
        }
        require(rte_acl_add_rules(context_.get(), reinterpret_cast<const rte_acl_rule*>(&own), 1) == 0,
                "rte_acl_add_rules");
    }
    const rte_acl_config config{1,
                                kFields,
                                {{RTE_ACL_FIELD_TYPE_BITMASK, 1, 0, 0, offsetof(AclKey, protocol)},
                                 {RTE_ACL_FIELD_TYPE_MASK, 4, 1, 1, offsetof(AclKey, source)},
                                 {RTE_ACL_FIELD_TYPE_MASK, 4, 2, 2, offsetof(AclKey, destination)},
                                 {RTE_ACL_FIELD_TYPE_RANGE, 2, 3, 3, offsetof(AclKey, ports)},
                                 {RTE_ACL_FIELD_TYPE_RANGE, 2, 4, 3, offsetof(AclKey, ports) + 2}},
                                0};
    rte_errno = -rte_acl_build(context_.get(), &config);
    require(rte_errno == 0, "rte_acl_build");
}

Contender PeerAcl::lookups(const Traffic& traffic) const {
    const auto keys = std::make_shared<std::vector<AclKey>>();
    for (const Tuple& tuple : traffic.keys())
        keys->push_back({tuple.protocol,
                         htonl(tuple.source),
                         htonl(tuple.destination),
                         {htons(tuple.source_port), htons(tuple.destination_port)}});
    return [this, keys, cursor = Cursor<AclKey>(*keys)](size_t bursts) mutable {
        bool all = true;
        for (; bursts > 0; --bursts) {
            const AclKey* burst = cursor.next();
            const uint8_t* data[kBurst];
            uint32_t results[kBurst];
            for (size_t i = 0; i < kBurst; ++i) data[i] = reinterpret_cast<const uint8_t*>(&burst[i]);
            rte_acl_classify(context_.get(), data, results, kBurst, 1);
            for (const uint32_t result : results) all &= result != 0;
        }
        require(all, "rte_acl_classify");
    };
}

}  // namespace softdpu::bench
