// SPDX-License-Identifier: Apache-2.0
// The entry points of the tune server, whose work the inspector does for every program.
#include <doca_flow_tune_server.h>
#include <unistd.h>

#include "libs/flow/api/guard.hpp"

using namespace softdpu;
using namespace softdpu::flow;

struct doca_flow_tune_cfg : Handle<doca_flow_tune_cfg, doca_flow_tune_cfg> {};
struct doca_flow_tune_server_cfg : Handle<doca_flow_tune_server_cfg, doca_flow_tune_server_cfg> {};

doca_error_t doca_flow_tune_cfg_create(doca_flow_tune_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new doca_flow_tune_cfg; });
}

doca_error_t doca_flow_tune_cfg_destroy(doca_flow_tune_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete cfg; });
}

doca_error_t doca_flow_tune_cfg_set_profile(doca_flow_tune_cfg* cfg, doca_flow_tune_profile profile) {
    return api(NON_NULL(cfg), [&] { return check_enum("the profile", profile, DOCA_FLOW_TUNE_PROFILE_FULL); });
}

doca_error_t doca_flow_cfg_set_tune_cfg(doca_flow_cfg* cfg, doca_flow_tune_cfg* tune_cfg) {
    return api(NON_NULL(cfg, tune_cfg), [] {});
}

doca_error_t doca_flow_tune_server_cfg_create(doca_flow_tune_server_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new doca_flow_tune_server_cfg; });
}

doca_error_t doca_flow_tune_server_cfg_destroy(doca_flow_tune_server_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete cfg; });
}

doca_error_t doca_flow_tune_server_cfg_set_cfg_file_path(doca_flow_tune_server_cfg* cfg, const char* path) {
    return api(NON_NULL(cfg, path), [] {});
}

doca_error_t doca_flow_tune_server_init(const doca_flow_tune_server_cfg* cfg) {
    return locked(NON_NULL(cfg), [](Lock& /*lock*/) {
        if (FlowLibrary::get().has_lost_inspector())
            return fail(DOCA_ERROR_NOT_SUPPORTED, "`softdpu flow` cannot reach this program");
        warn("to see this program's pipes, run `softdpu flow graph --pid {0}` or `softdpu flow trace --pid {0}`",
             ::getpid());
        return DOCA_SUCCESS;
    });
}

void doca_flow_tune_server_destroy() {}
