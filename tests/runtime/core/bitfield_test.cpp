// SPDX-License-Identifier: Apache-2.0
#include <arpa/inet.h>
#include <doca_bitfield.h>
#include <gtest/gtest.h>

TEST(Bitfield, FieldsAreInNetworkOrder) {
    constexpr doca_be32_t kField = DOCA_BE32_GENMASK(19, 8);
    EXPECT_EQ(kField, htonl(0x000FFF00));
    EXPECT_EQ(DOCA_BE32_GENMASK(31, 0), UINT32_MAX);
    EXPECT_EQ(DOCA_BE32_SET(kField, 0xF123), htonl(0x00012300));
    EXPECT_EQ(DOCA_BE32_GET(kField, htonl(0x12345678)), 0x456U);
    EXPECT_EQ(DOCA_BE16_SET(DOCA_BE16_GENMASK(15, 13), 5), htons(0xA000));
    EXPECT_EQ(DOCA_BE16_GET(DOCA_BE16_GENMASK(11, 4), htons(0x1234)), 0x23);
    EXPECT_EQ(DOCA_BETOH64(htobe64(0x0102030405060708)), 0x0102030405060708U);
}
