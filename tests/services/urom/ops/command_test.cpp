// SPDX-License-Identifier: Apache-2.0
// Commands that the library would never send, from a host that uses libdoca_urom itself.
#include <random>

#include "libs/urom/host.hpp"
#include "services/urom/ops/ranks.hpp"

namespace softdpu::test {
namespace {

using RawCommands = Ranks;

TEST_F(RawCommands, AreRefusedAndDoNotHarmAGroupOnTheSameWorker) {
    on_ranks(1, [](Rank& me) {
        me.config.worker_id = 5;
        me.join(8);
        Host stranger;
        stranger.pair();
        const doca_urom_service_plugin_info* plugins = nullptr;
        size_t count = 0;
        ok(doca_urom_service_get_plugins_list(stranger.service, &plugins, &count));
        ASSERT_STREQ(plugins[0].plugin_name, "softdpu_ops");
        stranger.plugin = plugins[0].id;
        doca_urom_worker* worker = stranger.running_worker(5);

        // A command has 72 bytes, and begins with a 32-bit kind. Zeros make a put. 19 joins a group, whose size
        // follows.
        EXPECT_THAT(stranger.ask(worker, 0).text, testing::HasSubstr("1 bytes in place of 4"));
        EXPECT_THAT(stranger.ask(worker, 99, std::string(3, 0)).text, testing::HasSubstr("no command 99"));
        EXPECT_EQ(stranger.ask(worker, 0, std::string(71, 0)).status, DOCA_ERROR_BAD_STATE);
        std::string join(71 + 28, 0);
        join[71 + 4] = 1;
        EXPECT_THAT(stranger.ask(worker, 19, join).text, testing::HasSubstr("no domain of this host"));

        std::mt19937 random(3);
        for (uint32_t turn = 0; turn < 300; ++turn) {
            const Bytes rest = random_bytes(std::array{0, 28, 68, 96, 300}[random() % 5], turn);
            const Answer answer = stranger.ask(worker, static_cast<char>(turn % 28),
                                               std::string(3, 0) + std::string(rest.begin(), rest.end()));
            EXPECT_NE(answer.status, DOCA_SUCCESS);
            EXPECT_FALSE(answer.text.empty());
        }
        ok(me.run(softdpu_urom_fetch_add, softdpu_urom_remote{0, 0, 0}, 8U, 3U, nullptr));
        EXPECT_EQ(*me.as<uint64_t>(), 3U);
    });
}

}  // namespace
}  // namespace softdpu::test
