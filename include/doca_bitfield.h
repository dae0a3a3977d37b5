/* SPDX-License-Identifier: Apache-2.0 */
/* Byte order, and bit fields in big-endian words. */
#ifndef DOCA_BITFIELD_H_
#define DOCA_BITFIELD_H_

#include <endian.h>
#include <stdint.h>

#include <doca_types.h>

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define DOCA_HTOBE16(value) ((doca_be16_t)__builtin_bswap16((uint16_t)(value)))
#define DOCA_HTOBE32(value) ((doca_be32_t)__builtin_bswap32((uint32_t)(value)))
#define DOCA_HTOBE64(value) ((doca_be64_t)__builtin_bswap64((uint64_t)(value)))
#else
#define DOCA_HTOBE16(value) ((doca_be16_t)(value))
#define DOCA_HTOBE32(value) ((doca_be32_t)(value))
#define DOCA_HTOBE64(value) ((doca_be64_t)(value))
#endif

#define DOCA_BETOH16(value) DOCA_HTOBE16(value)
#define DOCA_BETOH32(value) DOCA_HTOBE32(value)
#define DOCA_BETOH64(value) DOCA_HTOBE64(value)

/* A mask of the bits from `low` to `high`, which counts as a field below. */
#define DOCA_BE16_GENMASK(high, low) DOCA_HTOBE16((2ULL << (high)) - (1ULL << (low)))
#define DOCA_BE32_GENMASK(high, low) DOCA_HTOBE32((2ULL << (high)) - (1ULL << (low)))

/* A word that has `number` in the field, and zeros elsewhere. */
#define DOCA_BE16_SET(mask, number) (DOCA_HTOBE16((uint32_t)(number) << __builtin_ctz(DOCA_BETOH16(mask))) & (mask))
#define DOCA_BE32_SET(mask, number) (DOCA_HTOBE32((uint32_t)(number) << __builtin_ctz(DOCA_BETOH32(mask))) & (mask))

/* The number in the field of `word`. */
#define DOCA_BE16_GET(mask, word) (DOCA_BETOH16((word) & (mask)) >> __builtin_ctz(DOCA_BETOH16(mask)))
#define DOCA_BE32_GET(mask, word) (DOCA_BETOH32((word) & (mask)) >> __builtin_ctz(DOCA_BETOH32(mask)))

#endif
