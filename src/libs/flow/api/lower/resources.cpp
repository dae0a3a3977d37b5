// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/api/lower/resources.hpp"

#include "libs/flow/api/lower/crypto.hpp"
#include "libs/flow/api/lower/encap.hpp"
#include "runtime/base/api.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::flow {
namespace {

static_assert(+kRed == DOCA_FLOW_METER_COLOR_RED && +kYellow == DOCA_FLOW_METER_COLOR_YELLOW &&
              +kGreen == DOCA_FLOW_METER_COLOR_GREEN);

static_assert(+kRssResource == DOCA_FLOW_SHARED_RESOURCE_RSS && +kEncapResource == DOCA_FLOW_SHARED_RESOURCE_ENCAP &&
              +kAssociationResource == DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA);

}  // namespace

Status lower_resource_type(uint32_t type, ResourceKind& kind) {
    if (type >= kResourceKinds)
        return fail(DOCA_ERROR_INVALID_VALUE, "the resource type is {}, which DOCA does not define", type);
    kind = static_cast<ResourceKind>(type);
    return DOCA_SUCCESS;
}

Status configure_meter(MeterResource& meter, const doca_flow_resource_meter_cfg& config) {
    const uint32_t algorithm = number_of(config.alg);
    if (algorithm > DOCA_FLOW_METER_ALGORITHM_TYPE_RFC4115 || number_of(config.limit_type) > 1 ||
        number_of(config.color_mode) > 1) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the meter's alg, limit_type or color_mode is not one of DOCA's");
    }
    const bool has_one_rate = algorithm == DOCA_FLOW_METER_ALGORITHM_TYPE_RFC2697;
    const MeterSpec spec{std::array{Marker::kOneRate, Marker::kTwoRates, Marker::kCommittedAndExcess}[algorithm],
                         config.limit_type == DOCA_FLOW_METER_LIMIT_TYPE_PACKETS,
                         config.color_mode == DOCA_FLOW_METER_COLOR_MODE_AWARE,
                         config.cir,
                         config.cbs,
                         has_one_rate ? 0 : config.rfc2698.pir,
                         has_one_rate ? config.rfc2697.ebs : config.rfc2698.pbs};
    return meter.configure([&](Meter& made) { return made.configure(spec); });
}

Status configure_rss(RssResource& rss, const doca_flow_resource_rss_cfg& config, const ResourcePool& pool) {
    if (config.nr_queues < 1 || size_t(config.nr_queues) > netdev::Nic::kMaxQueues || config.queues_array == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "rss.nr_queues is {}; it must be from 1 to {}, with a queues_array",
                    config.nr_queues, netdev::Nic::kMaxQueues);
    }
    const uint32_t flags = config.inner_flags != 0 ? config.inner_flags : config.outer_flags;
    // A destination's flag is the one after its source's.
    const auto ends = [&](uint32_t both, uint32_t source) {
        return static_cast<uint8_t>((flags & (both | DOCA_FLOW_RSS_AUTO)) != 0 ? uint32_t{Rss::kBoth}
                                                                               : flags / source & Rss::kBoth);
    };
    return rss.configure([&](Rss& made) {
        made = {pool.toeplitz,
                {config.queues_array, config.queues_array + config.nr_queues},
                ends(DOCA_FLOW_RSS_IPV4, DOCA_FLOW_RSS_IPV4_SRC),
                ends(DOCA_FLOW_RSS_IPV6, DOCA_FLOW_RSS_IPV6_SRC),
                ends(DOCA_FLOW_RSS_TCP, DOCA_FLOW_RSS_TCP_SRC),
                ends(DOCA_FLOW_RSS_UDP, DOCA_FLOW_RSS_UDP_SRC),
                (flags & DOCA_FLOW_RSS_ESP) != 0,
                config.inner_flags != 0,
                number_of(config.rss_hash_func) == DOCA_FLOW_RSS_HASH_FUNCTION_SYMMETRIC_TOEPLITZ};
        return DOCA_SUCCESS;
    });
}

Status configure_shared(ResourcePool& pool, ResourceKind kind, uint32_t id,
                        const doca_flow_shared_resource_cfg& config) {
    RefCounted* resource = nullptr;
    SOFTDPU_TRY(pool.find_slot(kind, id, resource));
    if (kind == kCounterResource) return DOCA_SUCCESS;
    if (kind == kMeterResource) return configure_meter(*static_cast<MeterResource*>(resource), config.meter_cfg);
    if (kind == kRssResource) return configure_rss(*static_cast<RssResource*>(resource), config.rss_cfg, pool);
    if (kind == kPspResource) return configure_psp(*static_cast<PspResource*>(resource), config.psp_cfg);
    if (kind == kAssociationResource)
        return configure_association(*static_cast<AssociationResource*>(resource), config.ipsec_sa_cfg);
    EncapHeader header;
    const char* changeable = nullptr;
    SOFTDPU_TRY(kind == kEncapResource ? build_encap_header(config.encap_cfg, nullptr, header, changeable)
                                       : build_encap_header(config.decap_cfg, nullptr, header, changeable));
    check_ttl(header);
    return static_cast<EncapResource*>(resource)->configure(
        [&](EncapHeader& made) { return made = header, DOCA_SUCCESS; });
}

}  // namespace softdpu::flow
