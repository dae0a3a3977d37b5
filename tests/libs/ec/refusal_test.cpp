// SPDX-License-Identifier: Apache-2.0
#include <numeric>

#include "support/ec_bench.hpp"

namespace softdpu::test {

class EcRefusals : public testing::Test, public EcBench {
protected:
    /// Both kinds of submit refuse the task, and neither touches the destination.
    void expect_refusal(doca_task* task, doca_buf* output, doca_error_t code,
                        std::initializer_list<std::string_view> words, Where where = Where::current()) {
        const auto* head = static_cast<const uint8_t*>(get(doca_buf_get_head, output));
        const Bytes before(head, head + get(doca_buf_get_len, output));
        refused(doca_task_try_submit(task), code, words, where);
        refused(doca_task_submit(task), code, words, where);
        doca_task_free(task);
        EXPECT_EQ(get(doca_buf_get_data_len, output), 0U);
        EXPECT_TRUE(std::equal(before.begin(), before.end(), head));
        EXPECT_EQ(get(doca_ctx_get_state, context), DOCA_CTX_STATE_RUNNING);
    }

    doca_ec_matrix* matrix = code(2, 2);
    doca_buf* parity = destination(128);
};

TEST_F(EcRefusals, BlockSizes) {
    for (const size_t size : {100, 64, 129, 192}) {
        expect_refusal(create(matrix, source(Bytes(size)), parity), parity, DOCA_ERROR_INVALID_VALUE,
                       {"ec.create", std::to_string(size), "multiple of 64"});
    }
    expect_refusal(create(matrix, destination(128), parity), parity, DOCA_ERROR_INVALID_VALUE, {"0 bytes"});
    doca_buf* large = destination(3 << 20);
    expect_refusal(create(matrix, source(Bytes((2 << 20) + 128)), large), large, DOCA_ERROR_INVALID_VALUE,
                   {"1048640", "1048576"});
    expect_refusal(create(matrix, source(Bytes(256)), parity), parity, DOCA_ERROR_INVALID_VALUE, {"128", "256"});
}

TEST_F(EcRefusals, BlocksOfUnequalSize) {
    doca_ec_matrix* four = code(4, 2);
    doca_buf* roomy = destination(8192);
    const auto refuse_list = [&](size_t size, const std::vector<size_t>& cuts, std::string_view words) {
        expect_refusal(create(four, source(Bytes(size), cuts), roomy), roomy, DOCA_ERROR_INVALID_VALUE, {words});
    };
    refuse_list(13312, {4096, 8192, 12288}, "block 3 has 1024");
    refuse_list(16384, {4096, 6144, 12288}, "block 1 has 2048");
    refuse_list(12288, {4096, 8192}, "3 buffers of 4096");
    refuse_list(9216, {4096, 8192}, "3 buffers of 4096");
    doca_buf* two = destination(8192, {4096});
    expect_refusal(create(four, source(Bytes(4096)), two), two, DOCA_ERROR_INVALID_VALUE, {"4096", "1024"});
}

// NVIDIA's sample cuts both operands into any number of pieces, with the remainder in the first.
TEST_F(EcRefusals, SpareListsThatAreCutEvenly) {
    const auto even_cuts = [](size_t size, size_t count) {
        std::vector<size_t> cuts;
        for (size_t i = 1; i < count; ++i) cuts.push_back(size % count + size / count * i);
        return cuts;
    };
    doca_ec_matrix* four = code(4, 2);
    const Bytes data = random_bytes(4 * 960, 1);
    const Bytes expected = encode(four, data, 2 * 960);
    for (size_t count = 1; count < 10; ++count) {
        doca_buf* output = destination(expected.size(), even_cuts(expected.size(), count));
        ok(run(create(four, source(data, even_cuts(data.size(), count)), output)));
        EXPECT_EQ(data_of(output), expected) << count;
    }
}

TEST_F(EcRefusals, ASourceThatShrinksInFlight) {
    doca_buf* data = source(Bytes(128));
    doca_task* task = create(matrix, data, parity);
    ok(doca_task_submit_ex(task, DOCA_TASK_SUBMIT_FLAG_NONE));
    ok(doca_buf_set_data_len(data, 100));
    doca_ctx_flush_tasks(context);
    drain();
    refused(doca_task_get_status(task), DOCA_ERROR_INVALID_VALUE, {"100 bytes"});
    doca_task_free(task);
}

TEST_F(EcRefusals, Operands) {
    doca_buf* data = source(Bytes(128));
    expect_refusal(create(nullptr, data, parity), parity, DOCA_ERROR_INVALID_VALUE, {"matrix is null"});
    expect_refusal(create(matrix, nullptr, parity), parity, DOCA_ERROR_INVALID_VALUE, {"source buffer is null"});
    expect_refusal(recover(matrix, data, parity), parity, DOCA_ERROR_INVALID_VALUE, {"doca_ec_matrix_create_recover"});

    const auto memory = keep(Bytes(256));
    doca_buf* read_only = list(map(memory, DOCA_ACCESS_FLAG_LOCAL_READ_ONLY), memory, false);
    expect_refusal(create(matrix, data, read_only), read_only, DOCA_ERROR_NOT_PERMITTED, {"LOCAL_READ_WRITE"});

    doca_mmap* mmap = map(memory);
    doca_buf* overlapping = list(mmap, memory.subspan(64), false);
    expect_refusal(create(matrix, list(mmap, memory.first(128), true), overlapping), overlapping,
                   DOCA_ERROR_INVALID_VALUE, {"overlap"});

    Bench other("03:00.1");
    expect_refusal(create(matrix, other.source(Bytes(128)), parity), parity, DOCA_ERROR_NOT_PERMITTED,
                   {"doca_mmap_add_dev"});

    std::vector<size_t> cuts(160);
    std::iota(cuts.begin(), cuts.end(), 1);
    expect_refusal(create(matrix, source(Bytes(256), cuts), parity), parity, DOCA_ERROR_INVALID_VALUE, {"161", "160"});
    cuts.resize(100);
    doca_buf* list = destination(128, cuts);
    expect_refusal(create(matrix, source(Bytes(128), cuts), list), list, DOCA_ERROR_INVALID_VALUE, {"together", "202"});
}

TEST_F(EcRefusals, DestroyingAMatrixInFlight) {
    on_report = doca_task_free;
    ok(doca_task_submit(create(matrix, source(Bytes(128)), parity)));
    refused(doca_ec_matrix_destroy(matrix), DOCA_ERROR_IN_USE, {"in flight"});
    drain();
}

TEST_F(EcRefusals, Shapes) {
    doca_ec_matrix* made = nullptr;
    const auto make = [&](size_t k, size_t m) {
        return doca_ec_matrix_create(ec, DOCA_EC_MATRIX_TYPE_CAUCHY, k, m, &made);
    };
    refused(make(0, 2), DOCA_ERROR_INVALID_VALUE, {"doca_ec_matrix_create", "at least 1"});
    refused(make(2, 0), DOCA_ERROR_INVALID_VALUE);
    refused(make(129, 2), DOCA_ERROR_INVALID_VALUE, {"129", "128"});
    refused(make(2, 33), DOCA_ERROR_INVALID_VALUE, {"33", "32"});
    refused(make(SIZE_MAX, SIZE_MAX), DOCA_ERROR_INVALID_VALUE);
    refused(doca_ec_matrix_create(ec, static_cast<doca_ec_matrix_type>(3), 2, 2, &made), DOCA_ERROR_INVALID_VALUE);

    EXPECT_EQ(get(doca_ec_cap_get_max_buf_list_len, doca_dev_as_devinfo(device)), 128U + 32);

    const ScopedVariable profile("SOFTDPU_PROFILE", "unlimited");
    EcBench roomy;
    EXPECT_EQ(roomy.encode(roomy.code(200, 56), Bytes(200 * 64), 56 * 64), Bytes(56 * 64));
    refused(doca_ec_matrix_create(roomy.ec, DOCA_EC_MATRIX_TYPE_CAUCHY, 200, 57, &made), DOCA_ERROR_INVALID_VALUE,
            {"257", "256"});
    EXPECT_EQ(made, nullptr);
}

TEST_F(EcRefusals, Indices) {
    doca_ec_matrix* made = nullptr;
    for (const auto derive_with : {doca_ec_matrix_create_recover, doca_ec_matrix_create_update}) {
        const auto attempt = [&](std::array<uint32_t, 3> indices, size_t count) {
            return derive_with(ec, matrix, indices.data(), count, &made);
        };
        refused(attempt({}, 0), DOCA_ERROR_INVALID_VALUE, {"is 0"});
        refused(attempt({0, 1, 2}, 3), DOCA_ERROR_INVALID_VALUE, {"is 3", "to 2"});
        refused(attempt({}, SIZE_MAX / 8), DOCA_ERROR_INVALID_VALUE);
        refused(attempt({1, 1}, 2), DOCA_ERROR_INVALID_VALUE, {"repeats"});
        refused(attempt({1, 0}, 2), DOCA_ERROR_INVALID_VALUE, {"ascend"});
        refused(attempt({4}, 1), DOCA_ERROR_INVALID_VALUE, {"index 4"});
    }
    EXPECT_EQ(made, nullptr);
}

TEST_F(EcRefusals, WhatTheProfileLacks) {
    const ScratchFolder folder;
    const ScopedVariable profile(
        "SOFTDPU_PROFILE",
        folder.write("p.json", R"({"ec": {"task_update": false, "vandermonde": false, "max_buf_list_len": 8}})"));
    const Bench bench;
    EXPECT_EQ(doca_ec_cap_task_update_is_supported(doca_dev_as_devinfo(bench.device)), DOCA_ERROR_NOT_SUPPORTED);
    doca_ec* limited = get(doca_ec_create, bench.device);
    const auto ignore = [](doca_ec_task_update*, doca_data, doca_data) {};
    refused(doca_ec_task_update_set_conf(limited, ignore, ignore, 1), DOCA_ERROR_NOT_SUPPORTED, {"ec.task_update"});
    doca_ec_matrix* made = nullptr;
    refused(doca_ec_matrix_create(limited, DOCA_EC_MATRIX_TYPE_VANDERMONDE, 2, 2, &made), DOCA_ERROR_NOT_SUPPORTED,
            {"ec.vandermonde"});
    refused(doca_ec_matrix_create(limited, DOCA_EC_MATRIX_TYPE_CAUCHY, 6, 3, &made), DOCA_ERROR_INVALID_VALUE,
            {"9", "ec.max_buf_list_len"});
    ok(doca_ec_destroy(limited));
}

}  // namespace softdpu::test
