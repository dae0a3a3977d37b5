// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <map>

#include "libs/argp/parsed_args.hpp"

namespace softdpu::argp {

/// The state between doca_argp_init and doca_argp_destroy. It parses the arguments and runs the program's callbacks.
class ArgParser {
public:
    ArgParser(const char* name, void* config);

    Status start(std::span<char* const> argv);
    void print_usage() const;

    Subcommand root;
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
    void report(const Error& error) const;
    void handle_help_and_version() const;
    void apply_log_levels();
    void run_callbacks(char* program_path);
    Status run_callback(const FlagValue& argument);
    Status run_callback(const Param& param, const DeviceSelection& functions);
    Status open(Device& device, doca_dev*& opened) const;
    /// Callbacks may hold on to a string until doca_argp_destroy.
    char* keep(std::string text) { return kept_.emplace_back(std::move(text)).data(); }

    std::string name_;
    void* config_;
    ParsedArgs parsed_;
    std::deque<std::string> kept_;
    std::deque<std::vector<char*>> kept_lists_;
    std::map<const Device*, doca_dev*> opened_;
};

}  // namespace softdpu::argp
