// SPDX-License-Identifier: Apache-2.0
#include <random>
#include <thread>

#include "libs/urom/host.hpp"
#include "support/allocations.hpp"

namespace softdpu::test {
namespace {

class Commands : public Linked {
protected:
    Commands() { host.pair(); }

    Daemon daemon{{"--queue-depth", "128"}, kTestPlugins};
    Host host;
};
SOFTDPU_ON_EACH_TRANSPORT(Commands);

TEST_P(Commands, CarryBytesAndStatusBothWays) {
    doca_urom_worker* worker = host.running_worker();
    EXPECT_EQ(host.ask(worker, TEST_ECHO, "there and back").text, "there and back");
    EXPECT_EQ(host.ask(worker, TEST_ECHO, std::string(4064, 'x')).text.size(), 4064);
    EXPECT_EQ(host.ask(worker, TEST_FAIL).status, DOCA_ERROR_TOO_BIG);
    EXPECT_EQ(host.ask(worker, TEST_REFUSE).status, DOCA_ERROR_BAD_CONFIG);
    EXPECT_EQ(host.ask(worker, TEST_OVERSIZE).status, DOCA_ERROR_INVALID_VALUE);
    EXPECT_THAT(daemon.log(), testing::HasSubstr("'test_plugin' has 5032 bytes"));
    EXPECT_EQ(host.ask(worker, TEST_TWICE, "once").text, "once");
    EXPECT_EQ(host.ask(worker, TEST_ECHO, "still works").text, "still works");
    EXPECT_THAT(daemon.log(), testing::HasSubstr("'test_plugin' refused a command (DOCA_ERROR_BAD_CONFIG)"));
    EXPECT_THAT(daemon.log(), testing::HasSubstr("dropped a notification"));
}

TEST_P(Commands, EndInAnyOrderWithTheirOwnAnswers) {
    doca_urom_worker* worker = host.make_worker();
    ok(doca_urom_worker_set_max_inflight_tasks(worker, 128));
    host.start(context_of(worker));
    std::mt19937 random(1);
    for (int round = 0; round < 20; ++round) {
        std::vector<std::pair<std::string, Answer*>> sent;
        for (auto left = 1 + random() % 128; left > 0; --left) {
            const Bytes bytes = random_bytes(random() % 4065, static_cast<uint32_t>(random()));
            const std::string text(bytes.begin(), bytes.end());
            sent.emplace_back(text, &host.submit(worker, left == 1 ? 'e' : "eht"[random() % 3], text));
        }
        host.drain();
        for (const auto& [text, answer] : sent) ASSERT_TRUE(answer->status == DOCA_SUCCESS && answer->text == text);
    }
}

TEST_P(Commands, AreWhatTheFirstProgressReports) {
    doca_urom_worker* worker = host.running_worker();
    for (int i = 0; i < 20; ++i) {
        const Answer& answer = host.submit(worker, TEST_TWICE);
        eventually([&] { return doca_pe_progress(host.engine) != 0; });
        ASSERT_TRUE(answer.done());
    }
}

TEST_P(Commands, WakeAProgramThatSleeps) {
    const int handle = get(doca_pe_get_notification_handle, host.engine);
    const auto sleep_until = [&](const std::function<bool()>& done) {
        while (!done()) {
            ok(doca_pe_request_notification(host.engine));
            ASSERT_TRUE(readable(handle, 20000));
            ok(doca_pe_clear_notification(host.engine, handle));
            while (doca_pe_progress(host.engine) != 0) {
            }
        }
    };
    doca_urom_worker* worker = host.make_worker();
    doca_ctx_start(context_of(worker));
    sleep_until([&] { return state_of(worker) == DOCA_CTX_STATE_RUNNING; });
    const Answer& answer = host.submit(worker, TEST_ECHO);
    sleep_until([&] { return answer.done(); });
    eventually([&] {
        doca_pe_clear_notification(host.engine, handle);
        doca_pe_progress(host.engine);
        doca_pe_request_notification(host.engine);
        return !readable(handle, 20);
    });
    EXPECT_EQ(doca_ctx_stop(context_of(worker)), DOCA_ERROR_IN_PROGRESS);
    sleep_until([&] { return state_of(worker) == DOCA_CTX_STATE_IDLE; });
    daemon.end(SIGTERM);
    sleep_until([&] { return state_of(host.service) == DOCA_CTX_STATE_IDLE; });
}

TEST_P(Commands, MeetAFullQueueAndAnEmptyPool) {
    doca_urom_worker* worker = host.make_worker();
    ok(doca_urom_worker_set_max_inflight_tasks(worker, 256));
    host.start(context_of(worker));
    for (int i = 0; i < 128; ++i) host.submit(worker, i < 127 ? TEST_HOLD : TEST_ECHO);
    Answer answer;
    doca_task* extra = doca_urom_worker_cmd_task_as_task(host.prepare(worker, TEST_ECHO, "late", answer));
    refused(doca_task_submit(extra), DOCA_ERROR_AGAIN, {"128", "--queue-depth"});
    host.drain();
    ok(doca_task_submit(extra));
    host.drain();
    EXPECT_EQ(answer.text, "late");

    std::vector<doca_urom_worker_cmd_task*> tasks(257);
    for (size_t i = 0; i < 256; ++i) ok(doca_urom_worker_cmd_task_allocate(worker, &tasks[i]));
    refused(doca_urom_worker_cmd_task_allocate(worker, &tasks[256]), DOCA_ERROR_NO_MEMORY, {"256"});
    for (size_t i = 0; i < 256; ++i) ok(doca_urom_worker_cmd_task_release(tasks[i]));
}

TEST_P(Commands, FailWithTheirPluginAndNoOthers) {
    doca_urom_worker* doomed = host.running_worker(7);
    doca_urom_worker* other = host.running_worker();
    const Answer& held = host.submit(doomed, TEST_HOLD);
    const Answer& spared = host.submit(other, TEST_HOLD, "spared");
    EXPECT_EQ(host.ask(doomed, TEST_CRASH).status, DOCA_ERROR_IO_FAILED);
    host.progress_until([&] { return state_of(doomed) == DOCA_CTX_STATE_IDLE; });
    EXPECT_EQ(held.status, DOCA_ERROR_IO_FAILED);
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("worker 7 was ended by SIGABRT")));

    host.submit(other, TEST_ECHO);
    host.drain();
    EXPECT_EQ(spared.text, "spared");
    EXPECT_EQ(host.start(context_of(doomed)), DOCA_CTX_STATE_RUNNING);
    EXPECT_EQ(host.ask(doomed, TEST_ECHO, "again").text, "again");
}

TEST_P(Commands, FailWhenTheDaemonDiesAndTakesItsWorkers) {
    doca_urom_worker* worker = host.running_worker();
    const pid_t process = host.pid_of(worker);
    const Answer& held = host.submit(worker, TEST_HOLD);
    daemon.end(SIGKILL);
    host.progress_until(
        [&] { return state_of(worker) == DOCA_CTX_STATE_IDLE && state_of(host.service) == DOCA_CTX_STATE_IDLE; });
    EXPECT_EQ(held.status, DOCA_ERROR_IO_FAILED);
    eventually([&] { return has_ended(process); });

    const Daemon next({}, kTestPlugins);
    host.pair();
    EXPECT_EQ(host.start(context_of(worker)), DOCA_CTX_STATE_RUNNING);
}

TEST_P(Commands, ComeFromThreadsThatShareAService) {
    std::vector<std::jthread> threads;
    for (uint64_t id = 0; id < 4; ++id) {
        threads.emplace_back([&, id] {
            Host own(&host);
            doca_urom_worker* worker = own.running_worker(id % 2);
            for (int i = 0; i < 20; ++i)
                EXPECT_EQ(own.ask(worker, TEST_ECHO, std::to_string(id)).text, std::to_string(id));
        });
        host.group(0);
    }
}

class ShmCommands : public Commands {};
INSTANTIATE_TEST_SUITE_P(Shm, ShmCommands, testing::Values("shm"));

TEST_P(ShmCommands, AllocateNothing) {
    doca_urom_worker* worker = host.running_worker();
    const size_t before = allocation_count();
    for (int i = 0; i < 100; ++i) {
        Answer answer;
        ok(doca_task_submit(doca_urom_worker_cmd_task_as_task(host.prepare(worker, TEST_ECHO, "short", answer))));
        host.progress_until([&] { return answer.done(); });
    }
    EXPECT_EQ(allocation_count(), before);
}

TEST_P(ShmCommands, RefuseMisuse) {
    doca_urom_worker* worker = host.running_worker();
    doca_urom_worker_cmd_task* task = nullptr;
    ok(doca_urom_worker_cmd_task_allocate(worker, &task));
    doca_buf* payload = doca_urom_worker_cmd_task_get_payload(task);
    EXPECT_EQ(get(doca_buf_get_data_len, payload), 4096 - 24);
    EXPECT_EQ(doca_buf_set_data(payload, get(doca_buf_get_data, payload), 4096), DOCA_ERROR_INVALID_VALUE);
    take_log();
    refused(doca_task_submit(doca_urom_worker_cmd_task_as_task(task)), DOCA_ERROR_INVALID_VALUE, {"callback"});
    ok(doca_urom_worker_cmd_task_release(task));
    refused(doca_urom_worker_cmd_task_release(task), DOCA_ERROR_INVALID_VALUE, {"freed"});

    const auto outcome = [&](const std::function<void(doca_urom_worker_cmd_task*)>& spoil) {
        Answer answer;
        doca_urom_worker_cmd_task* spoilt = host.prepare(worker, TEST_ECHO, "", answer);
        spoil(spoilt);
        ok(doca_task_submit(doca_urom_worker_cmd_task_as_task(spoilt)));
        host.drain();
        return answer.status;
    };
    refused(outcome([](auto* t) { doca_urom_worker_cmd_task_set_plugin(t, 3); }), DOCA_ERROR_INVALID_VALUE, {"0x3"});
    refused(outcome([](auto* t) { doca_urom_worker_cmd_task_set_plugin(t, 256); }), DOCA_ERROR_NOT_SUPPORTED,
            {"0x100"});
    refused(outcome([](auto* t) { doca_buf_dec_refcount(doca_urom_worker_cmd_task_get_payload(t), nullptr); }),
            DOCA_ERROR_INVALID_VALUE, {"released"});

    Answer answer;
    task = host.prepare(worker, TEST_HOLD, "", answer);
    ok(doca_task_submit(doca_urom_worker_cmd_task_as_task(task)));
    refused(doca_urom_worker_cmd_task_release(task), DOCA_ERROR_NOT_PERMITTED, {"in flight"});
    refused(doca_urom_worker_destroy(worker), DOCA_ERROR_IN_USE);
    refused(doca_urom_service_destroy(host.service), DOCA_ERROR_NOT_PERMITTED);
    host.stop(context_of(worker));
    EXPECT_EQ(answer.status, DOCA_ERROR_IO_FAILED);
}

TEST_P(Commands, OutliveAForkedChildThatCleansUp) {
    doca_urom_worker* worker = host.running_worker();
    Answer held;
    doca_urom_worker_cmd_task* task = host.prepare(worker, TEST_HOLD, "held", held);
    ok(doca_task_submit(doca_urom_worker_cmd_task_as_task(task)));
    doca_urom_worker* idle = host.make_worker();
    Peer([&](Peer&) {
        doca_urom_worker_cmd_task* another = nullptr;
        EXPECT_EQ(doca_urom_worker_cmd_task_allocate_init(worker, host.plugin, &another), DOCA_ERROR_BAD_STATE);
        EXPECT_EQ(doca_ctx_start(context_of(idle)), DOCA_ERROR_BAD_STATE);
        EXPECT_EQ(doca_urom_worker_set_service(idle, host.service), DOCA_ERROR_BAD_STATE);
        take_log();
        ok(doca_urom_worker_cmd_task_release(task));
        std::destroy_at(&host);  // Each step must succeed.
        EXPECT_THAT(take_log(), testing::IsEmpty());
    }).join();
    EXPECT_EQ(host.ask(worker, TEST_ECHO, "still here").text, "still here");
    host.progress_until([&] { return held.done(); });
    EXPECT_EQ(held.text, "held");
}

}  // namespace
}  // namespace softdpu::test
