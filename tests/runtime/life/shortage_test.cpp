// SPDX-License-Identifier: Apache-2.0
// What the machine lacks is named.
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <fstream>

#include "libs/comch/ends.hpp"
#include "runtime/life/process.hpp"

namespace softdpu::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;

/// Whether a client got a message to a server. Both are made before `hardship`.
bool converse(const std::function<void()>& hardship) {
    Bench bench;
    ServerEnd server(bench);
    ClientEnd client(bench);
    hardship();
    take_log();
    const doca_error_t served = doca_ctx_start(server.context);
    EXPECT_NE(served, DOCA_ERROR_ALREADY_EXIST);
    if (served != DOCA_SUCCESS || doca_ctx_start(client.context) != DOCA_ERROR_IN_PROGRESS) return false;
    bench.progress_until([&] { return !client.is(DOCA_CTX_STATE_STARTING); });
    if (!client.is(DOCA_CTX_STATE_RUNNING)) return false;
    client.connection = get(doca_comch_client_get_connection, client.client);
    client.send({1});
    return server.receive() == Bytes{1};
}

void leave_descriptors(int count) {
    const rlimit limit{256, 256};
    ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
    std::vector<int> taken;
    for (int fd = 0; (fd = ::open("/dev/null", O_RDONLY)) >= 0;) taken.push_back(fd);
    for (const int fd : std::span(taken).last(count)) ::close(fd);
}

/// An empty file system that only this process sees.
void mount_own(const std::filesystem::path& place, const char* options) {
    const std::string user = "0 " + std::to_string(::geteuid()) + " 1";
    const std::string group = "0 " + std::to_string(::getegid()) + " 1";
    ASSERT_EQ(::unshare(CLONE_NEWUSER | CLONE_NEWNS), 0);
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << user;
    std::ofstream("/proc/self/gid_map") << group;
    ASSERT_EQ(::mount("none", place.c_str(), "tmpfs", 0, options), 0);
}

void fill(const std::filesystem::path& place) { std::ofstream(place / "filler") << std::string(1 << 20, 'x'); }

TEST_P(Life, ALackOfDescriptorsIsNamed) {
    for (int count = 0; count < 100; count += 1 + count / 16) {
        SCOPED_TRACE(testing::Message() << count << " descriptors are free");
        const Peer program([&](Peer&) {
            if (converse([&] { leave_descriptors(count); })) ::_exit(2);
            EXPECT_THAT(take_log(), Contains(ContainsRegex("Too many open files|ulimit -n")));
        });
        const int status = end_of(program);
        if (status == 2 && count > 0) return;
        ASSERT_EQ(status, 0);
    }
    FAIL() << "no number of descriptors was enough";
}

TEST_P(Life, AReadOnlyNodeIsNamed) {
    in_child([&] {
        mount_own(folder.path(), "mode=700");
        std::filesystem::create_directory(folder.path() / "node");
        std::filesystem::permissions(folder.path() / "node", std::filesystem::perms::owner_all);
        ASSERT_EQ(::mount(nullptr, folder.path().c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr), 0);
        EXPECT_FALSE(converse([] {}));
        EXPECT_THAT(take_log(), Contains(HasSubstr("Read-only file system")));
    });
}

TEST_P(Life, AFullNodeIsNamed) {
    in_child([&] {
        mount_own(folder.path(), "mode=700,size=64k");
        EXPECT_FALSE(converse([&] { fill(folder.path()); }));
        EXPECT_THAT(take_log(), Contains(HasSubstr("No space left on device")));
    });
}

TEST_P(Life, AFullDevShmIsNotNeededOrIsNamed) {
    in_child([&] {
        mount_own("/dev/shm", "size=64k");
        if (converse([] { fill("/dev/shm"); })) return;
        EXPECT_STREQ(GetParam(), "ucx");
        EXPECT_THAT(take_log(), Contains(HasSubstr("/dev/shm")));
    });
}

}  // namespace
}  // namespace softdpu::test
