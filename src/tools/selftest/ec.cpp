// SPDX-License-Identifier: Apache-2.0
#include <doca_erasure_coding.h>
#include <softdpu/erasure_coding.h>

#include "runtime/device/device.hpp"
#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {
namespace {

constexpr size_t kBlock = 64 * 11;

std::vector<uint8_t> blocks_of(std::initializer_list<uint8_t> values) {
    std::vector<uint8_t> bytes;
    for (const uint8_t value : values) bytes.insert(bytes.end(), kBlock, value);
    return bytes;
}

}  // namespace

std::string selftest_ec(Fixture& fixture) {
    if (doca_ec_cap_task_create_is_supported(doca_dev_as_devinfo(fixture.device)) != DOCA_SUCCESS) {
        skip("the profile has no erasure coding engine");
    }
    const Device& device = self(fixture.device);
    if (device[Cap::kEcRecover] == 0 || device[Cap::kEcCauchy] == 0 || device[Cap::kEcMaxBlockSize] < kBlock ||
        device[Cap::kEcMaxDataBlocks] < 4 || device[Cap::kEcMaxParityBlocks] < 2) {
        skip(fmt::format("the profile rules out the check: Cauchy 4+2 with blocks of {} bytes", kBlock));
    }
    doca_ec* ec = nullptr;
    check(doca_ec_create(fixture.device, &ec));
    fixture.defer(doca_ec_destroy, ec);
    check(doca_ec_task_create_set_conf(ec, kIgnoreTask, kIgnoreTask, 1));
    check(doca_ec_task_recover_set_conf(ec, kIgnoreTask, kIgnoreTask, 1));
    fixture.start(doca_ec_as_ctx(ec));

    doca_ec_matrix* code = nullptr;
    check(doca_ec_matrix_create(ec, DOCA_EC_MATRIX_TYPE_CAUCHY, 4, 2, &code));
    fixture.defer(doca_ec_matrix_destroy, code);
    // The rows of the 4+2 Cauchy matrix are 47 a7 7a ba and a7 47 ba 7a.
    constexpr uint8_t kFirst = 0x47 ^ 0x7a;
    constexpr uint8_t kSecond = 0xa7 ^ 0xba;
    doca_buf* parity = fixture.buffer(blocks_of({0, 0}), 0);
    doca_ec_task_create* create = nullptr;
    check(doca_ec_task_create_allocate_init(ec, code, fixture.buffer(blocks_of({1, 0, 1, 0}), 4 * kBlock), parity, {},
                                            &create));
    fixture.run(doca_ec_task_create_as_task(create));
    expect(Fixture::data_of(parity) == blocks_of({kFirst, kSecond}), "the parity is wrong");

    uint32_t missing[] = {0, 3};
    doca_ec_matrix* inverse = nullptr;
    check(doca_ec_matrix_create_recover(ec, code, missing, 2, &inverse));
    fixture.defer(doca_ec_matrix_destroy, inverse);
    doca_buf* recovered = fixture.buffer(blocks_of({9, 9}), 0);
    doca_ec_task_recover* recover = nullptr;
    check(doca_ec_task_recover_allocate_init(
        ec, inverse, fixture.buffer(blocks_of({0, 1, kFirst, kSecond}), 4 * kBlock), recovered, {}, &recover));
    fixture.run(doca_ec_task_recover_as_task(recover));
    expect(Fixture::data_of(recovered) == blocks_of({1, 0}), "the recovered blocks are wrong");
    return fmt::format("kernel {}", softdpu_ec_get_kernel_name(ec));
}

}  // namespace softdpu::tool
