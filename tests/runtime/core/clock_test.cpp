// SPDX-License-Identifier: Apache-2.0
#include <doca_clock.h>

#include "support/doca.hpp"

namespace softdpu::test {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

int64_t kernel_time(clockid_t id) {
    timespec now{};
    ::clock_gettime(id, &now);
    return nanoseconds(now);
}

}  // namespace

class Clocks : public testing::Test {
protected:
    Clocks() {
        ok(doca_clock_create(bench.device, &clock));
        bench.defer([made = clock] { return doca_clock_destroy(made); });
    }

    Bench bench;
    doca_clock* clock = nullptr;
    doca_clock_timespec_t first{};
    doca_clock_timespec_t second{};
    uint64_t margin = 0;
};

TEST_F(Clocks, TellTheKernelsTime) {
    for (const auto& [type, id] : {std::pair{DOCA_CLOCK_HOST_REAL_TIME, CLOCK_REALTIME},
                                   {DOCA_CLOCK_NIC_REAL_TIME, CLOCK_REALTIME},
                                   {DOCA_CLOCK_HOST_MONOTONIC, CLOCK_MONOTONIC},
                                   {DOCA_CLOCK_HOST_MONOTONIC_RAW, CLOCK_MONOTONIC_RAW},
                                   {DOCA_CLOCK_NIC_FREE_RUNNING, CLOCK_MONOTONIC_RAW}}) {
        const int64_t before = kernel_time(id);
        ok(doca_clock_get_timestamp(clock, type, &first));
        EXPECT_GE(nanoseconds(first.ts), before) << type;
        EXPECT_LE(nanoseconds(first.ts), kernel_time(id)) << type;
    }
    ok(doca_clock_get_timestamp(clock, DOCA_CLOCK_HOST_COUNTER_CYCLES, &first));
    ::usleep(1000);
    ok(doca_clock_get_timestamp(clock, DOCA_CLOCK_HOST_COUNTER_CYCLES, &second));
    EXPECT_GT(second.counter, first.counter);
}

TEST_F(Clocks, APairLiesWithinItsMargin) {
    ok(doca_clock_get_crosstimestamp(clock, DOCA_CLOCK_HOST_MONOTONIC_RAW, DOCA_CLOCK_NIC_FREE_RUNNING, &first, &second,
                                     &margin));
    EXPECT_LE(std::abs(nanoseconds(first.ts) - nanoseconds(second.ts)), static_cast<int64_t>(margin));
}

TEST_F(Clocks, RefuseOtherTypes) {
    refused(doca_clock_get_timestamp(clock, 3, &first), DOCA_ERROR_NOT_SUPPORTED, {"0x3"});
    refused(doca_clock_get_timestamp(clock, DOCA_CLOCK_NIC_DPA_TIMER, &first), DOCA_ERROR_NOT_SUPPORTED, {"DPA"});
    EXPECT_EQ(doca_clock_cap_nic_dpa_timer_is_supported(doca_dev_as_devinfo(bench.device)), DOCA_ERROR_NOT_SUPPORTED);
    refused(doca_clock_get_crosstimestamp(clock, DOCA_CLOCK_NIC_REAL_TIME, DOCA_CLOCK_HOST_REAL_TIME, &first, &second,
                                          &margin),
            DOCA_ERROR_INVALID_VALUE, {"0x20000"});
}

}  // namespace softdpu::test
