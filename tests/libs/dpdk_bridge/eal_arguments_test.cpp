// SPDX-License-Identifier: Apache-2.0
#include <doca_argp.h>
#include <softdpu/dpdk.h>

#include "libs/dpdk_bridge/rig.hpp"

namespace softdpu::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

Words adapted(Words words) {
    words.insert(words.begin(), "program");
    std::vector<char*> pointers = pointers_to(words);
    int argc = static_cast<int>(pointers.size());
    char** argv = pointers.data();
    ok(softdpu_dpdk_adapt_eal_args(&argc, &argv));
    EXPECT_EQ(argv[argc], nullptr);
    return {argv, argv + argc};
}

TEST(EalArguments, LeaveOutRealDevicesHoweverTheyAreSpelt) {
    take_log();
    const Words words =
        adapted({"-a", "7f:00.0", "-a7f:00.1", "--allow=7f:00.2", "--allo", "7f:00.3", "-b", "7f:00.4"});
    EXPECT_THAT(words, Not(Contains(HasSubstr("7f:00"))));
    EXPECT_THAT(words, IsSupersetOf({"--no-pci", "--allow=auxiliary:", "--no-huge"}));
    const auto log = take_log();
    ASSERT_EQ(log.size(), 5U);
    EXPECT_THAT(log[3], HasSubstr("'7f:00.3' is left out"));
}

TEST(EalArguments, KeepTheUsersChoices) {
    const Words words = adapted({"-m", "64", "-c", "1", "--in-memory", "--", "-a", "own"});
    EXPECT_THAT(Words(words.end() - 7, words.end()), testing::ElementsAre("-m", "64", "-c", "1", "--", "-a", "own"));
    EXPECT_THAT(words, Not(Contains(testing::AnyOf(StartsWith("--lcores"), "-m2048"))));
    EXPECT_THAT(adapted({"--socket-mem=64"}), Not(Contains("--no-huge")));
}

TEST(EalArguments, AreAdaptedOnlyOnce) {
    take_log();
    const Words once = adapted({"-l", "0,127", "-a", "03:00.0,dv_flow_en=2", "--no-huge", "--", "own"});
    EXPECT_EQ(adapted({once.begin() + 1, once.end()}).size(), once.size());
    // DOCA programs add these to keep EAL from probing.
    EXPECT_EQ(adapted({"-a", "pci:00:00.0", "-a", "auxiliary:"}), adapted({}));
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST(EalArguments, TheProgramGetsBackItsOwn) {
    Words words{"program", "-a", "03:00.0", "-l", "0", "-m", "64", "--", "-p", "3"};
    std::vector<char*> argv = pointers_to(words);
    const int parsed = rte_eal_init(static_cast<int>(argv.size()), argv.data());
    ASSERT_EQ(parsed, 7);
    EXPECT_THAT(Words(argv.begin() + parsed, argv.end()), testing::ElementsAre("program", "-p", "3"));
    EXPECT_EQ(rte_eal_cleanup(), 0);
}

TEST(EalArguments, NeedTheProgramsName) {
    int argc = 0;
    char** argv = nullptr;
    refused(softdpu_dpdk_adapt_eal_args(&argc, &argv), DOCA_ERROR_INVALID_VALUE, {"name"});
}

unsigned lcores_through_argp(Words words) {
    std::vector<char*> argv = pointers_to(words);
    ok(doca_argp_init("program", nullptr));
    doca_argp_set_dpdk_program(
        [](int count, char** flags) { return rte_eal_init(count, flags) < 0 ? DOCA_ERROR_DRIVER : DOCA_SUCCESS; });
    ok(doca_argp_start(static_cast<int>(argv.size()), argv.data()));
    EXPECT_EQ(rte_eal_has_hugepages(), 0);
    EXPECT_EQ(rte_eth_dev_count_total(), 0);
    const unsigned lcores = rte_lcore_count();
    EXPECT_EQ(rte_eal_cleanup(), 0);
    ok(doca_argp_destroy());
    return lcores;
}

TEST(EalArguments, ArgpStartsEalWithEightLcores) { EXPECT_EQ(lcores_through_argp({"program"}), 8U); }

TEST(EalArguments, LcoresNeedNotBeCpus) { EXPECT_EQ(lcores_through_argp({"program", "-l", "0,125-126", "--"}), 3U); }

}  // namespace
}  // namespace softdpu::test
