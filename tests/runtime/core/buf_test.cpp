// SPDX-License-Identifier: Apache-2.0
#include <doca_buf_pool.h>

#include <random>

#include "support/doca.hpp"

namespace softdpu::test {

class Buffers : public testing::Test, public Bench {
protected:
    doca_buf* take(size_t offset, size_t size) {
        doca_buf* buf = nullptr;
        ok(doca_buf_inventory_buf_get_by_data(inventory, mmap, &memory[offset], size, &buf));
        return buf;
    }
    uint32_t taken() {
        return get(doca_buf_inventory_get_num_elements, inventory) -
               get(doca_buf_inventory_get_num_free_elements, inventory);
    }

    std::span<uint8_t> memory = keep(random_bytes(1024, 1));
    doca_mmap* mmap = map(memory);
};

TEST_F(Buffers, StayInsideTheirMap) {
    doca_buf* buf = nullptr;
    refused(doca_buf_inventory_buf_get_by_addr(inventory, mmap, &memory[1000], 25, &buf), DOCA_ERROR_INVALID_VALUE,
            {"25 bytes", "1024 bytes"});
    refused(doca_buf_inventory_buf_get_by_addr(inventory, mmap, &memory[8], SIZE_MAX - 3, &buf),
            DOCA_ERROR_INVALID_VALUE);
    ok(doca_buf_inventory_buf_get_by_addr(inventory, mmap, &memory[10], 20, &buf));
    EXPECT_EQ(get(doca_buf_get_data_len, buf), 0U);
    EXPECT_EQ(get(doca_buf_get_len, buf), 20U);
    EXPECT_EQ(get(doca_buf_get_head, buf), &memory[10]);

    ok(doca_buf_set_data(buf, &memory[15], 15));
    refused(doca_buf_set_data(buf, &memory[1023], 2), DOCA_ERROR_INVALID_VALUE);
    refused(doca_buf_set_data_len(buf, 1010), DOCA_ERROR_INVALID_VALUE, {"1010"});
    EXPECT_EQ(data_of(buf), Bytes(&memory[15], &memory[30]));
    ok(doca_buf_reset_data_len(buf));
    EXPECT_EQ(get(doca_buf_get_data_len, buf), 0U);
    ok(doca_buf_inventory_buf_reuse_by_data(buf, &memory[500], 4));
    EXPECT_EQ(data_of(buf), Bytes(&memory[500], &memory[504]));
    ok(doca_buf_dec_refcount(buf, nullptr));
}

TEST_F(Buffers, ReportThePreviousReferenceCount) {
    doca_buf* buf = take(0, 1);
    EXPECT_EQ(get(doca_buf_inc_refcount, buf), 1);
    EXPECT_EQ(get(doca_buf_get_refcount, buf), 2);
    for (int i = 2; i < UINT16_MAX; ++i) ok(doca_buf_inc_refcount(buf, nullptr));
    refused(doca_buf_inc_refcount(buf, nullptr), DOCA_ERROR_TOO_BIG);
    for (int i = UINT16_MAX; i > 0; --i) ASSERT_EQ(get(doca_buf_dec_refcount, buf), i);
    EXPECT_EQ(taken(), 0U);
    refused(doca_buf_dec_refcount(buf, nullptr), DOCA_ERROR_BAD_STATE);
}

TEST_F(Buffers, FormListsThatTheHeadOwns) {
    doca_buf* a = take(0, 2);
    doca_buf* b = take(2, 2);
    doca_buf* c = take(4, 2);
    ok(doca_buf_chain_list(a, b));
    ok(doca_buf_chain_list_tail(a, b, c));
    EXPECT_EQ(get(doca_buf_get_list_len, a), 3U);
    EXPECT_EQ(get(doca_buf_get_last_in_list, a), c);
    EXPECT_TRUE(get(doca_buf_is_first_in_list, a) && get(doca_buf_is_in_list, b) && get(doca_buf_is_last_in_list, c));
    refused(doca_buf_dec_refcount(b, nullptr), DOCA_ERROR_NOT_PERMITTED);
    for (doca_buf* member : {a, b}) EXPECT_NE(doca_buf_chain_list(a, member), DOCA_SUCCESS);
    take_log();

    uint32_t count = 0;
    refused(doca_buf_get_list_len(b, &count), DOCA_ERROR_NOT_PERMITTED, {"first buffer"});
    EXPECT_EQ(get(doca_buf_get_refcount, b), 1);

    doca_buf* copy = nullptr;
    refused(doca_buf_inventory_buf_dup(inventory, b, &copy), DOCA_ERROR_NOT_PERMITTED);
    ok(doca_buf_inventory_buf_dup(inventory, a, &copy));
    EXPECT_EQ(data_of(copy), Bytes(memory.data(), &memory[6]));
    ok(doca_buf_dec_refcount(copy, nullptr));

    ok(doca_buf_unchain_list(a, b));
    EXPECT_FALSE(get(doca_buf_is_in_list, a));
    ok(doca_buf_dec_refcount(b, nullptr));
    EXPECT_EQ(taken(), 1U);
    ok(doca_buf_dec_refcount(a, nullptr));
}

TEST_F(Buffers, RunOutUntilTheInventoryExpands) {
    doca_buf_inventory* small = nullptr;
    doca_buf* bufs[2] = {};
    refused(doca_buf_inventory_create(0, &small), DOCA_ERROR_INVALID_VALUE);
    refused(doca_buf_inventory_create(SIZE_MAX, &small), DOCA_ERROR_INVALID_VALUE, {"16777216"});
    ok(doca_buf_inventory_create(1, &small));
    refused(doca_buf_inventory_buf_get_by_addr(small, mmap, memory.data(), 1, &bufs[0]), DOCA_ERROR_NOT_PERMITTED);
    refused(doca_buf_inventory_expand(small, 1), DOCA_ERROR_BAD_STATE);
    refused(doca_buf_inventory_buf_dup(small, list(mmap, memory, true), &bufs[0]), DOCA_ERROR_BAD_STATE);
    ok(doca_buf_inventory_start(small));
    ok(doca_buf_inventory_buf_get_by_addr(small, mmap, memory.data(), 1, &bufs[0]));
    refused(doca_buf_inventory_buf_get_by_addr(small, mmap, memory.data(), 1, &bufs[1]), DOCA_ERROR_NO_MEMORY);
    ok(doca_buf_inventory_expand(small, 1));
    ok(doca_buf_inventory_buf_get_by_addr(small, mmap, memory.data(), 1, &bufs[1]));
    for (doca_buf* buf : bufs) ok(doca_buf_dec_refcount(buf, nullptr));
    ok(doca_buf_inventory_destroy(small));
}

TEST_F(Buffers, DoNotComeFromAPoolWhoseMapIsGone) {
    doca_mmap* doomed = nullptr;
    ok(doca_mmap_create(&doomed));
    doca_buf_pool* pool = nullptr;
    ok(doca_buf_pool_create(1, 1, doomed, &pool));
    ok(doca_mmap_destroy(doomed));
    refused(doca_buf_pool_start(pool), DOCA_ERROR_BAD_STATE, {"destroyed"});
    ok(doca_buf_pool_destroy(pool));
}

TEST_F(Buffers, ComeAlignedAndApartFromAPool) {
    doca_buf_pool* pool = nullptr;
    ok(doca_buf_pool_create(11, 100, mmap, &pool));
    refused(doca_buf_pool_start(pool), DOCA_ERROR_INITIALIZATION, {"1024"});
    ok(doca_buf_pool_destroy(pool));

    ok(doca_buf_pool_create(3, 100, mmap, &pool));
    refused(doca_buf_pool_set_element_alignment(pool, 48), DOCA_ERROR_INVALID_VALUE);
    ok(doca_buf_pool_set_element_alignment(pool, 64));
    ok(doca_buf_pool_start(pool));
    std::map<uintptr_t, doca_buf*> by_address;
    for (int i = 0; i < 3; ++i) {
        doca_buf* buf = get(doca_buf_pool_buf_alloc, pool);
        EXPECT_EQ(get(doca_buf_get_len, buf), 100U);
        by_address[reinterpret_cast<uintptr_t>(get(doca_buf_get_head, buf))] = buf;
    }
    doca_buf* extra = nullptr;
    refused(doca_buf_pool_buf_alloc(pool, &extra), DOCA_ERROR_EMPTY);
    refused(doca_buf_pool_destroy(pool), DOCA_ERROR_IN_USE);
    uintptr_t end = 0;
    for (const auto& [address, buf] : by_address) {
        EXPECT_TRUE(address % 64 == 0 && address >= end);
        end = address + 100;
        ok(doca_buf_dec_refcount(buf, nullptr));
    }
    EXPECT_EQ(get(doca_buf_pool_get_num_free_elements, pool), 3U);
    ok(doca_buf_pool_destroy(pool));
}

TEST_F(Buffers, KeepTheirListsWholeThroughAnyChainsAndCuts) {
    std::mt19937 random(1);
    std::vector<std::vector<doca_buf*>> lists(12);
    for (size_t i = 0; i < lists.size(); ++i) lists[i] = {take(i, 1)};
    for (int round = 0; round < 400; ++round) {
        const size_t other = random() % lists.size();
        std::vector<doca_buf*>& first = lists[random() % lists.size()];
        std::vector<doca_buf*>& second = lists[other];
        const auto at = second.begin() + static_cast<ptrdiff_t>(random() % second.size());
        const bool same = &first == &second;
        if (random() % 4 == 0) {
            doca_buf* tail = random() % 4 == 0 ? *at : first.back();
            const doca_error_t status = doca_buf_chain_list_tail(first[0], tail, second[0]);
            ASSERT_EQ(status, !same && tail == first.back() ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE);
            if (status != DOCA_SUCCESS) continue;
            first.insert(first.end(), second.begin(), second.end());
            lists.erase(lists.begin() + static_cast<ptrdiff_t>(other));
        } else if (same && at != second.begin()) {
            ok(doca_buf_unchain_list(first[0], *at));
            std::vector<doca_buf*> rest(at, second.end());
            second.erase(at, second.end());
            lists.push_back(std::move(rest));
        } else {
            ASSERT_EQ(doca_buf_unchain_list(first[0], *at), DOCA_ERROR_INVALID_VALUE);
        }
        for (const std::vector<doca_buf*>& list : lists) {
            ASSERT_EQ(get(doca_buf_get_list_len, list[0]), list.size());
            for (size_t i = 0; i < list.size(); ++i) {
                ASSERT_EQ(get(doca_buf_get_last_in_list, list[i]), list.back());
                ASSERT_EQ(get(doca_buf_get_next_in_list, list[i]), i + 1 < list.size() ? list[i + 1] : nullptr);
            }
        }
    }
    for (const std::vector<doca_buf*>& list : lists) ok(doca_buf_dec_refcount(list[0], nullptr));
    EXPECT_EQ(taken(), 0U);
    take_log();
}

}  // namespace softdpu::test
