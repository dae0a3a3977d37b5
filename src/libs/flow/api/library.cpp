// SPDX-License-Identifier: Apache-2.0
// The entry points for initialisation.
#include <softdpu/flow.h>

#include "libs/flow/api/guard.hpp"
#include "runtime/base/text.hpp"

using namespace softdpu;
using namespace softdpu::flow;

namespace {

constinit std::atomic<softdpu_flow_port_watcher_cb_t> port_watcher{nullptr};

/// A card takes more words than its samples show, so one that we do not know may be right.
void warn_unknown_words(std::string_view words) {
    constexpr std::string_view kKnown[] = {
        "", "vnf", "switch", "expert", "hws", "cpds", "isolated", "hairpinq_num", "disable_switch_rss"};
    for (const std::string& word : split(words, ",")) {
        if (std::ranges::count(kKnown, word.substr(0, word.find('='))) == 0)
            warn("the mode has the word {}, which has no effect here", quote(word));
    }
}

Status read_mode(std::string_view mode, Mode& read) {
    const std::string words = "," + lowercase(mode) + ",";
    const auto has = [&](std::string_view word) { return words.find(fmt::format(",{},", word)) != std::string::npos; };
    read = has("vnf") ? Mode::kVnf : has("expert") ? Mode::kExpertSwitch : Mode::kSwitch;
    if (has("vnf") && has("switch"))
        return fail(DOCA_ERROR_INVALID_VALUE, "the mode {} is both vnf and switch", quote(mode));
    if (has("vnf") || has("switch")) return warn_unknown_words(words), DOCA_SUCCESS;
    if (has("remote_vnf"))
        return fail(DOCA_ERROR_NOT_SUPPORTED, "the mode is {}; softdpu has vnf and switch", quote(mode));
    return fail(DOCA_ERROR_INVALID_VALUE, "the mode is {}; give doca_flow_cfg_set_mode_args one such as vnf,hws",
                quote(mode));
}

LibrarySpec lower_library(const FlowConfig& config) {
    LibrarySpec spec = config.spec;
    if (config.on_entry != nullptr) {
        spec.on_entry = [callback = config.on_entry](Entry::Handle entry, uint16_t queue, EntryEvent event,
                                                     void* context) {
            constexpr doca_flow_entry_op kOps[] = {DOCA_FLOW_ENTRY_OP_ADD, DOCA_FLOW_ENTRY_OP_DEL,
                                                   DOCA_FLOW_ENTRY_OP_UPD, DOCA_FLOW_ENTRY_OP_AGED};
            callback(std::bit_cast<doca_flow_pipe_entry*>(entry), queue, DOCA_FLOW_ENTRY_STATUS_SUCCESS,
                     kOps[static_cast<size_t>(event)], context);
        };
    }
    if (config.on_pipe != nullptr) {
        spec.on_pipe = [callback = config.on_pipe](Pipe& pipe, PipeEvent event) {
            static_assert(static_cast<int>(PipeEvent::kDestroyed) == DOCA_FLOW_PIPE_OP_DESTROYED);
            auto& own = static_cast<ApiPipe&>(pipe);
            callback(&own, DOCA_FLOW_PIPE_STATUS_SUCCESS, static_cast<doca_flow_pipe_op>(event), own.context);
        };
    }
    spec.on_port = [](Port& port, bool is_started) {
        const auto watcher = port_watcher.load();
        return watcher != nullptr ? watcher(&api_port(port), &port.device, is_started) : DOCA_SUCCESS;
    };
    return spec;
}

}  // namespace

doca_error_t doca_flow_cfg_create(doca_flow_cfg** cfg) {
    return api(NON_NULL(cfg), [&] { *cfg = new FlowConfig; });
}

doca_error_t doca_flow_cfg_destroy(doca_flow_cfg* cfg) {
    return api(NON_NULL(cfg), [&] { delete &self(cfg); });
}

doca_error_t doca_flow_cfg_set_mode_args(doca_flow_cfg* cfg, const char* mode) {
    return api(NON_NULL(cfg, mode), [&] { self(cfg).mode = mode; });
}

FLOW_SETTER_SHIM(doca_flow_cfg, pipe_queues, uint16_t, spec.queues)
FLOW_SETTER_SHIM(doca_flow_cfg, queue_depth, uint32_t, spec.queue_depth)
FLOW_SETTER_SHIM(doca_flow_cfg, cb_entry_process, doca_flow_entry_process_cb, on_entry)
FLOW_SETTER_SHIM(doca_flow_cfg, cb_pipe_process, doca_flow_pipe_process_cb, on_pipe)
FLOW_SETTER_SHIM(doca_flow_cfg, nr_counters, uint32_t, spec.allowed[kCounterResource])
FLOW_SETTER_SHIM(doca_flow_cfg, nr_meters, uint32_t, spec.allowed[kMeterResource])

doca_error_t doca_flow_cfg_set_resource_mode(doca_flow_cfg* cfg, doca_flow_resource_mode mode) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the mode", mode, DOCA_FLOW_RESOURCE_MODE_PORT));
        self(cfg).spec.resources_by_port = mode == DOCA_FLOW_RESOURCE_MODE_PORT;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_cfg_set_nr_shared_resource(doca_flow_cfg* cfg, uint32_t count,
                                                  doca_flow_shared_resource_type type) {
    return api(NON_NULL(cfg), [&] {
        SOFTDPU_TRY(check_enum("the type", type, DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA));
        self(cfg).spec.shared[type] = count;
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_cfg_set_nr_acl_collisions(doca_flow_cfg* cfg, uint8_t /*count*/) {
    return api(NON_NULL(cfg), [] {});
}

doca_error_t doca_flow_cfg_set_rss_key(doca_flow_cfg* cfg, const uint8_t* key, uint32_t length) {
    return api(NON_NULL(cfg, key), [&] {
        netdev::RssKey& own = self(cfg).spec.rss_key;
        if (length != own.size())
            return fail(DOCA_ERROR_INVALID_VALUE, "the key has {} bytes; it must have {}", length, own.size());
        std::copy_n(key, length, own.begin());
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_flow_init(doca_flow_cfg* cfg) {
    return locked(NON_NULL(cfg), [&](Lock& /*lock*/) {
        LibrarySpec spec = lower_library(self(cfg));
        SOFTDPU_TRY(read_mode(self(cfg).mode, spec.mode));
        SOFTDPU_TRY(FlowLibrary::get().init(std::move(spec)));
        define_members(self(cfg).defined);
        for (size_t number = 0; number < kSamples; ++number) reshape_members(sample_field(number));
        return DOCA_SUCCESS;
    });
}

void doca_flow_destroy() {
    std::ignore = cleaning_up(NON_NULL(), [](Lock& lock) { return FlowLibrary::get().destroy(lock), DOCA_SUCCESS; });
}

void softdpu_flow_set_port_watcher(softdpu_flow_port_watcher_cb_t watcher) { port_watcher = watcher; }
