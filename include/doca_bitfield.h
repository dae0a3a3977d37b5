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

/* The position of the lowest bit of `mask`; 0 if it has none. */
#define DOCA_SHIFT(mask) ((mask) != 0 ? __builtin_ctzll(mask) : 0)

/* A mask of the bits from `low` to `high`, which counts as a field below. */
#define DOCA_U8_GENMASK(high, low) ((uint8_t)((2U << (high)) - (1U << (low))))
#define DOCA_BE16_GENMASK(high, low) DOCA_HTOBE16((2ULL << (high)) - (1ULL << (low)))
#define DOCA_BE32_GENMASK(high, low) DOCA_HTOBE32((2ULL << (high)) - (1ULL << (low)))

/* A word that has `number` in the field, and zeros elsewhere. */
#define DOCA_U8_SET(mask, number) (((uint32_t)(number) << DOCA_SHIFT(mask)) & (mask))
#define DOCA_BE16_SET(mask, number) (DOCA_HTOBE16((uint32_t)(number) << DOCA_SHIFT(DOCA_BETOH16(mask))) & (mask))
#define DOCA_BE32_SET(mask, number) (DOCA_HTOBE32((uint32_t)(number) << DOCA_SHIFT(DOCA_BETOH32(mask))) & (mask))

/* The number in the field of `word`. */
#define DOCA_U8_GET(mask, word) (((word) & (mask)) >> DOCA_SHIFT(mask))
#define DOCA_BE16_GET(mask, word) (DOCA_BETOH16((word) & (mask)) >> DOCA_SHIFT(DOCA_BETOH16(mask)))
#define DOCA_BE32_GET(mask, word) (DOCA_BETOH32((word) & (mask)) >> DOCA_SHIFT(DOCA_BETOH32(mask)))

/* These store the mask at `place`. */
#define DOCA_U8P_GENMASK(high, low, place) ((void)(*(uint8_t*)(place) = DOCA_U8_GENMASK(high, low)))
#define DOCA_BE16P_GENMASK(high, low, place) ((void)(*(doca_be16_t*)(place) = DOCA_BE16_GENMASK(high, low)))
#define DOCA_BE32P_GENMASK(high, low, place) ((void)(*(doca_be32_t*)(place) = DOCA_BE32_GENMASK(high, low)))

/* Statements that add the bits of `number` to the field at `place`. As in the SDK, they need no semicolon. */
#define DOCA_U8P_SET(mask, number, place) *(uint8_t*)(place) |= (uint8_t)DOCA_U8_SET(mask, number);
#define DOCA_BE16P_SET(mask, number, place) *(doca_be16_t*)(place) |= (doca_be16_t)DOCA_BE16_SET(mask, number);
#define DOCA_BE32P_SET(mask, number, place) *(doca_be32_t*)(place) |= (doca_be32_t)DOCA_BE32_SET(mask, number);

#endif
