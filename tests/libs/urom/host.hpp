// SPDX-License-Identifier: Apache-2.0
// A host program's side of UROM, with the test plugin.
#pragma once

#include <doca_urom.h>

#include <list>

#include "libs/urom/daemon.hpp"
#include "libs/urom/test_plugin.h"
#include "support/peer.hpp"

namespace softdpu::test {

inline constexpr const char* kTestPlugins = SOFTDPU_TEST_PLUGINS;

struct Answer {
    doca_error_t status = DOCA_ERROR_IN_PROGRESS;
    std::string text;
    bool done() const { return status != DOCA_ERROR_IN_PROGRESS; }
};

inline doca_ctx* context_of(doca_urom_service* service) { return doca_urom_service_as_ctx(service); }
inline doca_ctx* context_of(doca_urom_worker* worker) { return doca_urom_worker_as_ctx(worker); }
inline doca_ctx* context_of(doca_urom_domain* domain) { return doca_urom_domain_as_ctx(domain); }

template <class T>
doca_ctx_states state_of(T* object) {
    return get(doca_ctx_get_state, context_of(object));
}

inline void set_variable(doca_urom_worker* worker, std::string variable) {
    char* const list[] = {variable.data()};
    ok(doca_urom_worker_set_env(worker, list, 1));
}

class Host : public Bench {
public:
    /// With a service of its own, which is idle.
    explicit Host(const char* address = "b1:00.0");
    /// With another's running service, as on a second thread.
    explicit Host(const Host* owner);

    /// Starts the service.
    void pair();
    /// Sets `plugin`, once the service runs.
    void find_plugin();
    /// Idle, with the test plugin.
    doca_urom_worker* make_worker(uint64_t id = DOCA_UROM_WORKER_ID_ANY);
    /// Gives the state in which the start ends.
    doca_ctx_states start(doca_ctx* context) const;
    doca_urom_worker* running_worker(uint64_t id = DOCA_UROM_WORKER_ID_ANY);
    void stop(doca_ctx* context) const;
    /// Expects a start that the daemon refuses.
    void expect_refusal(doca_urom_worker* worker, doca_error_t status, std::initializer_list<std::string_view> words,
                        Where where = Where::current()) const;

    /// Its callback fills `answer` and releases it.
    doca_urom_worker_cmd_task* prepare(doca_urom_worker* worker, char letter, std::string_view text,
                                       Answer& answer) const;
    Answer& submit(doca_urom_worker* worker, char letter, std::string_view text = {});
    Answer ask(doca_urom_worker* worker, char letter, std::string_view text = {});
    pid_t pid_of(doca_urom_worker* worker) { return std::stoi(ask(worker, TEST_PID).text); }
    std::vector<uint64_t> group(uint32_t gid) const;

    doca_urom_service* service = nullptr;
    uint64_t plugin = 0;

private:
    /// The workers stop, and call back, after the members are gone.
    std::list<Answer>* answers_ = new std::list<Answer>;
};

}  // namespace softdpu::test
