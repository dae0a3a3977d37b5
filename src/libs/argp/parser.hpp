// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <map>

#include "libs/argp/device_argument.hpp"
#include "libs/argp/request.hpp"

namespace softdpu::argp {

/// What exists between doca_argp_init and doca_argp_destroy. It runs the callbacks.
class Parser {
public:
    Parser(const char* name, void* config);

    Status start(std::span<char* const> argv);
    void print_usage() const;

    Command root;
    doca_argp_param_cb_t on_version = nullptr;
    std::vector<doca_argp_validation_cb_t> validations;
    doca_argp_dpdk_cb_t on_dpdk_arguments = nullptr;
    doca_argp_logger_cb_t logger = nullptr;
    doca_argp_dev_open_cb_t on_device_open = nullptr;
    void* device_open_context = nullptr;
    UnknownKeys unknown_keys = UnknownKeys::kRefused;
    bool serves_grpc = false;
    const char* grpc_address = nullptr;
    int log_level = DOCA_LOG_LEVEL_INFO;
    int sdk_log_level = DOCA_LOG_LEVEL_WARNING;

private:
    void report(const Mistake& mistake) const;
    void answer_queries() const;
    void apply_log_levels();
    void run_callbacks(char* program_path);
    Status deliver(const Argument& argument);
    Status deliver(const Param& param, const DeviceArgument& functions);
    Status open(Device& device, doca_dev*& opened) const;
    char* keep(std::string text) { return kept_.emplace_back(std::move(text)).data(); }

    std::string name_;
    void* config_;
    Request request_;
    std::deque<std::string> kept_;
    std::deque<std::vector<char*>> kept_lists_;
    std::map<const Device*, doca_dev*> opened_;
};

}  // namespace softdpu::argp
