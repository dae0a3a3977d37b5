// SPDX-License-Identifier: Apache-2.0
#include <sched.h>

#include <csignal>

#include "libs/urom/host.hpp"

namespace softdpu::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Service : public testing::Test {
protected:
    ScratchFolder folder;
    ScopedVariable directory{"SOFTDPU_DIR", folder.path() / "node"};
};

TEST_F(Service, IsNotPermittedWithoutADaemonThatPairsWithTheDevice) {
    Host first;
    Host second("b1:00.1");
    EXPECT_EQ(doca_ctx_start(context_of(first.service)), DOCA_ERROR_NOT_PERMITTED);
    EXPECT_THAT(take_log().back(), HasSubstr("doca_urom_daemon --representor pf0hpf"));
    const Daemon daemon({"--representor", "B1:00.1"}, kTestPlugins);
    EXPECT_EQ(doca_ctx_start(context_of(first.service)), DOCA_ERROR_NOT_PERMITTED);
    EXPECT_THAT(take_log().back(), HasSubstr("serves 'pf1hpf', and the device 0000:b1:00.0 needs pf0hpf"));
    second.pair();
    EXPECT_EQ(state_of(second.service), DOCA_CTX_STATE_RUNNING);
    EXPECT_THAT(daemon.log(), HasSubstr("paired with host 1 on pf1hpf"));
    Host virtual_function("b1:00.6");
    EXPECT_EQ(doca_ctx_start(context_of(virtual_function.service)), DOCA_ERROR_NOT_PERMITTED);
    EXPECT_THAT(take_log().back(), HasSubstr("b1:00.6 is a virtual function"));
}

TEST_F(Service, PairsOnSeveralRepresentorsWhoseHostsShareWorkers) {
    for (const char* list : {"all", "pf1hpf, b1:00.0,PF0HPF"}) {
        const Daemon daemon({"--representor", list}, kTestPlugins);
        Host first;
        Host second("b1:00.1");
        first.pair();
        second.pair();
        EXPECT_EQ(first.pid_of(first.running_worker(5)), second.pid_of(second.running_worker(5)));
        EXPECT_THAT(daemon.log(), testing::AllOf(HasSubstr("host 1 on pf0hpf"), HasSubstr("host 2 on pf1hpf")));
    }
}

TEST_F(Service, TimesOutOnASuspendedDaemonAndNamesIt) {
    const Daemon daemon({}, kTestPlugins);
    Host host;
    ::kill(daemon.pid(), SIGSTOP);
    refused(doca_ctx_start(context_of(host.service)), DOCA_ERROR_TIME_OUT,
            {"is suspended", "kill -CONT " + std::to_string(daemon.pid())});
    ::kill(daemon.pid(), SIGCONT);
    host.pair();
}

TEST_F(Service, KeepsToTheProfile) {
    const Daemon daemon({"-m", "65536"}, kTestPlugins);
    {
        const ScopedVariable profile("SOFTDPU_PROFILE", folder.write("off.json", R"({"urom": {"service": false}})"));
        const Host host;
        refused(doca_ctx_start(context_of(host.service)), DOCA_ERROR_NOT_SUPPORTED, {"urom"});
    }
    const ScopedVariable profile(
        "SOFTDPU_PROFILE", folder.write("small.json", R"({"urom": {"max_msg_size": 4096, "max_inflight_tasks": 64}})"));
    Host host;
    ok(doca_urom_service_set_max_comm_msg_size(host.service, 4097));
    refused(doca_ctx_start(context_of(host.service)), DOCA_ERROR_INVALID_VALUE, {"4097", "4096"});
    ok(doca_urom_service_set_max_comm_msg_size(host.service, 4096));
    host.pair();
    doca_urom_worker* worker = host.make_worker();
    ok(doca_urom_worker_set_max_inflight_tasks(worker, 128));
    refused(doca_ctx_start(context_of(worker)), DOCA_ERROR_INVALID_VALUE, {"128", "64"});
}

TEST_F(Service, AgreesOnTheMessageSize) {
    const Daemon daemon({"-m", "65536"}, kTestPlugins);
    Host host;
    refused(doca_urom_service_set_max_comm_msg_size(host.service, 65537), DOCA_ERROR_INVALID_VALUE, {"65536"});
    ok(doca_urom_service_set_max_comm_msg_size(host.service, 65536));
    host.pair();
    doca_urom_worker* worker = host.running_worker();
    // More than the channel holds, either way.
    std::vector<Answer*> answers(64);
    for (Answer*& answer : answers) answer = &host.submit(worker, TEST_ECHO, std::string(65536 - 32, 'x'));
    host.drain();
    for (const Answer* answer : answers) EXPECT_EQ(answer->text.size(), 65536 - 32);
}

TEST_F(Service, RefusesMessagesAboveTheDaemonsLimit) {
    const Daemon daemon({"-m", "128"}, kTestPlugins);
    Host host;
    ok(doca_urom_service_set_max_comm_msg_size(host.service, 129));
    refused(doca_ctx_start(context_of(host.service)), DOCA_ERROR_INVALID_VALUE, {"129", "128", "--max-msg-size"});
}

TEST_F(Service, SkipsFilesThatAreNoPluginAndFindsNewOnes) {
    folder.write("text.so", "not a shared object");
    folder.write("notes.txt", "");
    const std::filesystem::path plugin = std::filesystem::path(kTestPlugins) / "test_plugin.so";
    const Daemon daemon({}, folder.path().string() + ";;/no/such/folder");
    Host early;
    doca_ctx_start(context_of(early.service));
    std::filesystem::copy(plugin, folder.path());
    std::filesystem::copy(plugin, folder.path() / (std::string(48, 'n') + ".so"));
    Host host;
    host.pair();
    EXPECT_EQ(host.ask(host.running_worker(), TEST_ECHO, "found").text, "found");
    for (const char* words : {"text.so', which is no plugin", "notes.txt", "/no/such/folder'", "at most 47 bytes"}) {
        EXPECT_THAT(daemon.log(), HasSubstr(words));
    }
}

TEST_F(Service, SurvivesAPluginThatCrashesAsItLoads) {
    const ScopedVariable mishap("TEST_PLUGIN", "load-crash");
    const Daemon daemon({}, kTestPlugins);
    Host host;
    ok(doca_ctx_start(context_of(host.service)));
    EXPECT_THAT(daemon.log(), HasSubstr("test_plugin.so', which is no plugin: it ended the process"));
}

TEST_F(Service, TriesAPluginAgainThatWasSlowToLoad) {
    const std::string marker = folder.write("marker", "");
    const ScopedVariable mishap("TEST_PLUGIN", "load-hang");
    const ScopedVariable only("TEST_PLUGIN_WHILE", marker);
    const Daemon daemon({}, kTestPlugins);
    EXPECT_THAT(daemon.log(), HasSubstr("it did not load in 5 s"));
    std::filesystem::remove(marker);
    eventually([] {
        Host host;
        host.pair();
        return host.plugin != 0;
    });
}

TEST_F(Service, KeepsTwoPluginsInOneWorkerApart) {
    for (const char* name : {"a.so", "b.so"}) {
        std::filesystem::copy(std::filesystem::path(kTestPlugins) / "test_plugin.so", folder.path() / name);
    }
    const Daemon daemon({}, folder.path());
    Host host;
    host.pair();
    host.plugin = 1 | 2;
    doca_urom_worker* worker = host.running_worker();
    host.plugin = 1;
    const Answer& held = host.submit(worker, TEST_HOLD);
    host.plugin = 2;
    host.ask(worker, TEST_ECHO);
    host.ask(worker, TEST_ECHO);
    EXPECT_FALSE(held.done());
}

TEST_F(Service, KeepsThePluginsTransportsFromItsOwnLink) {
    const ScopedVariable transport("SOFTDPU_TRANSPORT", "ucx");
    const Daemon daemon({"--ucx-transports", "tcp"}, kTestPlugins);
    Host host;
    host.pair();
    EXPECT_EQ(host.ask(host.running_worker(), TEST_VARIABLE, "UCX_TLS").text, "tcp");
}

TEST_F(Service, ReapsTheWorkersOfAHostThatDies) {
    const Daemon daemon({}, kTestPlugins);
    Peer peer([](Peer& line) {
        Host host;
        host.pair();
        doca_urom_worker* worker = host.running_worker();
        const std::string pid = host.ask(worker, TEST_PID).text;
        host.submit(worker, TEST_HOLD);
        line.say({pid.begin(), pid.end()});
        line.hear();
    });
    const Bytes pid = peer.hear();
    const std::string process = "/proc/" + std::string(pid.begin(), pid.end());
    ASSERT_TRUE(std::filesystem::exists(process));
    peer.kill();
    eventually([&] { return !std::filesystem::exists(process); });
    EXPECT_THAT(daemon.log(), HasSubstr("the test plugin closed"));
}

class Workers : public Service {
protected:
    Workers() { host.pair(); }

    Daemon daemon{
        {"--max-workers", "3", "--ucx-transports", "TCP, self", "--operations", "Put,get", "--collectives", "none"},
        kTestPlugins};
    Host host;
};

TEST_F(Workers, WithOneIdShareAProcessUntilTheLastStops) {
    doca_urom_worker* first = host.running_worker(5);
    Host other;
    other.pair();
    doca_urom_worker* second = other.running_worker(5);
    const pid_t pid = host.pid_of(first);
    EXPECT_EQ(other.pid_of(second), pid);
    EXPECT_NE(host.pid_of(host.running_worker()), pid);

    doca_urom_worker* third = host.make_worker(5);
    set_variable(third, "A=b");
    host.expect_refusal(third, DOCA_ERROR_ALREADY_EXIST, {"worker 5 runs already"});
    third = host.make_worker(5);
    ok(doca_urom_worker_set_gid(third, 9));
    host.expect_refusal(third, DOCA_ERROR_ALREADY_EXIST, {"not in the group 9"});
    host.stop(context_of(first));
    eventually([&] { return other.ask(second, TEST_GONE).text == "1"; });
    other.stop(context_of(second));
    EXPECT_TRUE(has_ended(pid));
}

TEST_F(Workers, AreFoundByGroup) {
    for (const auto& [id, gid] : {std::pair(9, 1), std::pair(4, 1), std::pair(6, 2)}) {
        doca_urom_worker* worker = host.make_worker(id);
        ok(doca_urom_worker_set_gid(worker, gid));
        host.start(context_of(worker));
        EXPECT_EQ(get(doca_urom_worker_get_gid, worker), gid);
        EXPECT_EQ(get(doca_urom_worker_get_id, worker), id);
    }
    Host other;
    other.pair();
    EXPECT_THAT(other.group(1), ElementsAre(4, 9));
    EXPECT_THAT(other.group(2), ElementsAre(6));
    EXPECT_THAT(other.group(0), ElementsAre());
}

TEST_F(Workers, AreLimitedByTheHostAndByTheDaemon) {
    Host modest;
    refused(doca_urom_service_set_max_workers(modest.service, 3), DOCA_ERROR_INVALID_VALUE, {"power of two"});
    ok(doca_urom_service_set_max_workers(modest.service, 1));
    modest.pair();
    doca_urom_worker* only = modest.running_worker();
    modest.expect_refusal(modest.make_worker(), DOCA_ERROR_FULL, {"set_max_workers"});
    EXPECT_NE(get(doca_urom_worker_get_id, host.running_worker()), get(doca_urom_worker_get_id, host.running_worker()));
    host.expect_refusal(host.make_worker(), DOCA_ERROR_FULL, {"all 3 workers", "--max-workers"});
    modest.stop(context_of(only));
    host.running_worker();
}

TEST_F(Workers, GetTheHostsVariablesButNotOverTheDaemonsFlags) {
    doca_urom_worker* worker = host.make_worker();
    std::string texts[] = {"GREETING=$(a);`b`", "UCX_TLS=sm", "no-value", "A=b c"};
    char* const list[] = {texts[0].data(), texts[1].data(), texts[2].data(), texts[3].data()};
    refused(doca_urom_worker_set_env(worker, list, 3), DOCA_ERROR_INVALID_VALUE, {"'no-value'"});
    refused(doca_urom_worker_set_env(worker, list + 3, 1), DOCA_ERROR_INVALID_VALUE, {"spaces"});
    ok(doca_urom_worker_set_env(worker, list, 2));
    host.start(context_of(worker));
    EXPECT_EQ(host.ask(worker, TEST_VARIABLE, "GREETING").text, "$(a);`b`");
    EXPECT_EQ(host.ask(worker, TEST_VARIABLE, "UCX_TLS").text, "tcp,self");
    EXPECT_EQ(host.ask(worker, TEST_VARIABLE, "SOFTDPU_UROM_EXPOSED").text, "put,get");
    for (const char* variable : {"SOFTDPU_UROM_EXPOSED=swap", "LD_PRELOAD=x.so"}) {
        doca_urom_worker* greedy = host.make_worker();
        set_variable(greedy, variable);
        host.expect_refusal(greedy, DOCA_ERROR_NOT_PERMITTED, {"may not set"});
    }
}

TEST_F(Workers, RunOnOneOfAtLeastEightCpus) {
    const doca_cpu_set_t offered = get(doca_urom_service_get_cpuset, host.service);
    for (int cpu = 0; cpu < 8; ++cpu) EXPECT_TRUE(doca_cpu_is_set(cpu, &offered));
    doca_urom_worker* worker = host.make_worker();
    doca_cpu_set_t wanted{};
    refused(doca_urom_worker_set_cpuset(worker, wanted), DOCA_ERROR_INVALID_VALUE, {"empty"});
    DOCA_CPU_SET(7, &wanted);
    ok(doca_urom_worker_set_cpuset(worker, wanted));
    host.start(context_of(worker));
    cpu_set_t real{};
    ASSERT_EQ(::sched_getaffinity(host.pid_of(worker), sizeof(real), &real), 0);
    EXPECT_EQ(CPU_COUNT(&real), 1);

    worker = host.make_worker();
    DOCA_CPU_SET(1023, &wanted);
    ok(doca_urom_worker_set_cpuset(worker, wanted));
    refused(doca_ctx_start(context_of(worker)), DOCA_ERROR_INVALID_VALUE, {"CPU 1023"});
}

TEST_F(Workers, DoNotStartWithoutTheirPluginsOrTheirService) {
    doca_urom_worker* worker = host.make_worker();
    set_variable(worker, "TEST_PLUGIN=open-fail");
    host.expect_refusal(worker, DOCA_ERROR_INITIALIZATION, {"'test_plugin' failed to open"});
    set_variable(worker, "TEST_PLUGIN=open-crash");
    host.expect_refusal(worker, DOCA_ERROR_IO_FAILED, {"SIGABRT"});
    ok(doca_urom_worker_set_plugins(worker, host.plugin | 1024));
    refused(doca_ctx_start(context_of(worker)), DOCA_ERROR_NOT_SUPPORTED, {"plugins"});
    ok(doca_ctx_stop(context_of(host.service)));
    refused(doca_ctx_start(context_of(worker)), DOCA_ERROR_BAD_STATE, {"service"});
}

TEST_F(Workers, StopEvenIfTheirPluginHangs) {
    doca_urom_worker* closing = host.make_worker(1);
    set_variable(closing, "TEST_PLUGIN=close-hang");
    host.start(context_of(closing));
    doca_urom_worker* opening = host.make_worker(2);
    set_variable(opening, "TEST_PLUGIN=open-hang");
    doca_ctx_start(context_of(opening));
    host.progress_until([&] { return daemon.log().find("worker 2 is process") != std::string::npos; });
    doca_ctx_stop(context_of(opening));
    host.stop(context_of(closing));
    host.stop(context_of(opening));
    EXPECT_THAT(daemon.log(), HasSubstr("worker 1 was ended by SIGKILL"));
    EXPECT_THAT(daemon.log(), HasSubstr("worker 2 was ended by SIG"));
}

}  // namespace
}  // namespace softdpu::test
