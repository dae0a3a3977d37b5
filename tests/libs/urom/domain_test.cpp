// SPDX-License-Identifier: Apache-2.0
#include <cstring>

#include "libs/urom/host.hpp"

namespace softdpu::test {
namespace {

/// An allgather between domains in one thread.
class Circle {
public:
    explicit Circle(uint32_t size) : seats_(size, {this, 0, nullptr}) {}

    doca_urom_domain_oob_coll oob(uint32_t index) {
        const auto give = [](void* send, void* receive, size_t size, void* info, void** request) {
            auto& seat = *static_cast<RankSlot*>(*request = info);
            auto& round = seat.circle->rounds_[++seat.round];
            round[&seat].assign(static_cast<char*>(send), size);
            seat.receive = static_cast<char*>(receive);
            return DOCA_SUCCESS;
        };
        const auto test = [](void* request) {
            const auto& seat = *static_cast<RankSlot*>(request);
            const auto& round = seat.circle->rounds_[seat.round];
            if (round.size() < seat.circle->seats_.size()) return DOCA_ERROR_IN_PROGRESS;
            char* next = seat.receive;
            for (const auto& [giver, part] : round) next += part.copy(next, part.size());
            return DOCA_SUCCESS;
        };
        return {give, test, [](void*) { return DOCA_SUCCESS; }, &seats_[index], static_cast<uint32_t>(seats_.size()),
                index};
    }

private:
    struct RankSlot {
        Circle* circle;
        int round;
        char* receive;
    };
    std::vector<RankSlot> seats_;
    std::map<int, std::map<const RankSlot*, std::string>> rounds_;
};

class Domains : public Linked {
protected:
    Domains() {
        for (Host& host : hosts) host.pair();
    }

    static doca_urom_domain* make(Host& host, doca_urom_domain_oob_coll oob, std::vector<uint64_t> ids,
                                  std::vector<doca_urom_worker*> workers) {
        doca_urom_domain* domain = nullptr;
        ok(doca_urom_domain_create(&domain));
        host.defer([domain] { return ok(doca_ctx_stop(context_of(domain))), doca_urom_domain_destroy(domain); });
        ok(doca_pe_connect_ctx(host.engine, context_of(domain)));
        ok(doca_urom_domain_set_oob(domain, &oob));
        ok(doca_urom_domain_set_workers(domain, ids.data(), workers.data(), ids.size()));
        return domain;
    }

    static doca_error_t add(doca_urom_domain* domain, uintptr_t address, size_t length, std::string memh,
                            std::string mkey) {
        return doca_urom_domain_add_buffer(domain, reinterpret_cast<void*>(address), length, memh.data(), memh.size(),
                                           mkey.data(), mkey.size());
    }

    void start_both(doca_urom_domain* first, doca_urom_domain* second, doca_ctx_states outcome) {
        for (auto* domain : {first, second}) EXPECT_EQ(doca_ctx_start(context_of(domain)), DOCA_ERROR_IN_PROGRESS);
        hosts[0].progress_until([&] {
            doca_pe_progress(hosts[1].engine);
            return state_of(first) == outcome && state_of(second) == outcome;
        });
    }

    Circle circle{2};
    Daemon daemon{{}, kTestPlugins};
    Host hosts[2];
};
SOFTDPU_ON_EACH_TRANSPORT(Domains);

TEST_P(Domains, TellEachWorkerOfAllAddressesAndBuffers) {
    doca_urom_worker* workers[] = {hosts[0].running_worker(), hosts[1].running_worker(), hosts[1].running_worker()};
    doca_urom_domain* first = make(hosts[0], circle.oob(0), {10}, {workers[0]});
    doca_urom_domain* second = make(hosts[1], circle.oob(1), {20, 21}, {workers[1], workers[2]});
    refused(add(second, 1000, 100, "", ""), DOCA_ERROR_BAD_STATE, {"set_buffers_count"});
    ok(doca_urom_domain_set_buffers_count(second, 12));
    ok(add(second, 1000, 100, "handle", "key"));
    for (int i = 0; i < 10; ++i) ok(add(second, 9000, 1, std::string(60000, 'x'), ""));
    ok(add(second, 2000, 1, "", "last"));
    refused(add(second, 3000, 1, "", ""), DOCA_ERROR_FULL, {"12"});
    start_both(first, second, DOCA_CTX_STATE_RUNNING);

    EXPECT_EQ(hosts[0].ask(workers[0], TEST_ADDRESS, "21").text, std::to_string(hosts[1].pid_of(workers[2])));
    EXPECT_EQ(hosts[1].ask(workers[2], TEST_ADDRESS, "10").text, std::to_string(hosts[0].pid_of(workers[0])));
    EXPECT_EQ(hosts[0].ask(workers[0], TEST_SEGMENT, "20 1099").text, "0 handle key");
    EXPECT_EQ(hosts[0].ask(workers[0], TEST_SEGMENT, "21 2000").text, "11  last");
    for (const char* miss : {"20 999", "20 1100", "10 1000", "30 1000"}) {
        EXPECT_EQ(hosts[0].ask(workers[0], TEST_SEGMENT, miss).status, DOCA_ERROR_NOT_FOUND) << miss;
    }
    refused(doca_urom_domain_destroy(first), DOCA_ERROR_NOT_PERMITTED);
}

TEST_P(Domains, ServeOnlyTheirOwnHostAndOnlyWhileTheyRun) {
    doca_urom_worker* own = hosts[0].running_worker(1);
    doca_urom_worker* stranger = hosts[1].running_worker(1);
    Circle alone(1);
    doca_urom_domain* domain = make(hosts[0], alone.oob(0), {10}, {own});
    for (int round = 0; round < 3; ++round) {
        ASSERT_EQ(hosts[0].start(context_of(domain)), DOCA_CTX_STATE_RUNNING);
        EXPECT_EQ(hosts[0].ask(own, TEST_ADDRESS, "10").status, DOCA_SUCCESS);
        EXPECT_EQ(hosts[1].ask(stranger, TEST_ADDRESS, "10").status, DOCA_ERROR_NOT_FOUND);
        ok(doca_ctx_stop(context_of(domain)));
        eventually([&] { return hosts[0].ask(own, TEST_ADDRESS, "10").status == DOCA_ERROR_NOT_FOUND; });
    }
}

TEST_P(Domains, FailInEveryProcessIfOneWorkerIsDead) {
    doca_urom_worker* doomed = hosts[1].running_worker();
    doca_urom_domain* first = make(hosts[0], circle.oob(0), {0}, {hosts[0].running_worker()});
    doca_urom_domain* second = make(hosts[1], circle.oob(1), {1}, {doomed});
    ::kill(hosts[1].pid_of(doomed), SIGKILL);
    start_both(first, second, DOCA_CTX_STATE_IDLE);
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("failed to start in its process 1")).Times(2));
    hosts[1].progress_until([&] { return state_of(doomed) == DOCA_CTX_STATE_IDLE; });
    start_both(first, second, DOCA_CTX_STATE_IDLE);
    take_log();
    refused(doca_ctx_start(context_of(make(hosts[1], circle.oob(1), {5}, {hosts[1].make_worker()}))),
            DOCA_ERROR_BAD_STATE, {"worker 5 is not RUNNING"});
}

TEST_P(Domains, FailInEveryProcessIfAPluginHasNoAddress) {
    doca_urom_worker* mute = hosts[1].make_worker();
    set_variable(mute, "TEST_PLUGIN=address-fail");
    hosts[1].start(context_of(mute));
    start_both(make(hosts[0], circle.oob(0), {0}, {hosts[0].running_worker()}),
               make(hosts[1], circle.oob(1), {1}, {mute}), DOCA_CTX_STATE_IDLE);
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("'test_plugin' gave no address")));
}

TEST_P(Domains, LetTheAllgatherDriveTheirEngine) {
    const auto gather = [](void* send, void* receive, size_t size, void* engine, void** request) {
        EXPECT_EQ(doca_pe_progress(static_cast<doca_pe*>(engine)), 0);
        *request = std::memcpy(receive, send, size);
        return DOCA_SUCCESS;
    };
    const auto check = [](void* request) { return request != nullptr ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE; };
    doca_urom_domain* domain =
        make(hosts[0], {gather, check, check, hosts[0].engine, 1, 0}, {0}, {hosts[0].running_worker()});
    EXPECT_EQ(hosts[0].start(context_of(domain)), DOCA_CTX_STATE_RUNNING);
}

TEST_P(Domains, FailInEveryProcessIfTwoWorkersHaveOneId) {
    start_both(make(hosts[0], circle.oob(0), {3}, {hosts[0].running_worker()}),
               make(hosts[1], circle.oob(1), {3}, {hosts[1].running_worker()}), DOCA_CTX_STATE_IDLE);
    EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr("have the id 3")).Times(2));
}

TEST_P(Domains, StopAtOnceWhileTheyWaitForAnotherProcess) {
    doca_urom_domain* domain = make(hosts[0], circle.oob(0), {0}, {hosts[0].running_worker()});
    doca_ctx_start(context_of(domain));
    for (int i = 0; i < 50; ++i, ::usleep(1000)) EXPECT_EQ(doca_pe_progress(hosts[0].engine), 0);
    ok(doca_ctx_stop(context_of(domain)));
}

}  // namespace
}  // namespace softdpu::test
