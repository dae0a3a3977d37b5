/* SPDX-License-Identifier: Apache-2.0 */
/* Types that the Flow provider's host and device headers share. Programs include those headers, not this one. */
#ifndef SOFTDPU_FLOW_DPA_TYPES_H_
#define SOFTDPU_FLOW_DPA_TYPES_H_

#include <stdint.h>

/** Names an exported pipe or resource on the DPA. It is never 0, and is not a pointer. */
typedef uint64_t doca_flow_dpa_addr;

/** The kind of request that a DPA queue carries. */
enum doca_flow_dpa_queue_type {
    DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL,         /**< For the entries of pipes. */
    DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE, /**< For changes to selectors and memory. */
    DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_READ
};

/**
 * A change to one index of a selector. A skipped index is passed over the next one or two times that it would be
 * chosen, and is enabled after that. Inferred.
 */
enum doca_flow_external_resource_index_selector_operation {
    DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_ENABLE,
    DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_SKIP_ONCE,
    DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_SKIP_TWICE,
    DOCA_FLOW_EXTERNAL_RESOURCE_INDEX_SELECTOR_OP_DISABLE
};

#endif
