// SPDX-License-Identifier: Apache-2.0
#include "libs/argp/parsed_args.hpp"
#include "runtime/base/json_file.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::argp {
namespace {

std::string text_of(std::string_view key, const Json& value) {
    if (value.is_structured() || value.is_null()) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "the JSON key {} has {} value; use a text, a number, true or false",
                    quote(key), value.is_null() ? "a null" : "a nested");
    }
    return value.is_string() ? value.get<std::string>() : value.dump();
}

void read_flags(const Json& members, UnknownKeys unknown, ParsedArgs& file) {
    for (const auto& [key, value] : members.items()) {
        const std::string name = lowercase(key);
        if (name == "doca_dpdk_flags") continue;
        if (value.is_object() && (name == "doca_general_flags" || name == "doca_program_flags")) {
            read_flags(value, unknown, file);
            continue;
        }
        const Param* param =
            file.find_flag([&](const Param& p) { return !name.empty() && lowercase(p.long_name) == name; });
        if (param == nullptr && unknown == UnknownKeys::kIgnored) continue;
        if (param == nullptr) throw Error(DOCA_ERROR_NOT_SUPPORTED, "unknown JSON key {}", quote(key));
        if (param->cli_only) throw Error(DOCA_ERROR_NOT_SUPPORTED, "{} is only for the command line", param->flag());
        const Json& first = value.is_array() && !value.empty() ? value.front() : value;
        if (param->type == DOCA_ARGP_TYPE_DEVICE && first.is_object()) {
            throw Error(DOCA_ERROR_NOT_SUPPORTED,
                        "{} takes a device, and has a JSON object; a program for DOCA 3.0 or earlier "
                        "means DOCA_ARGP_TYPE_JSON_OBJ by that type, which DOCA 3.1 removed",
                        param->flag());
        }
        if (!value.is_array()) {
            file.add(*param, text_of(key, value));
            continue;
        }
        for (const Json& element : value) file.add(*param, text_of(key, element));
    }
}

/// Turns {"device": "sf", "id": "4", "sft": true, "hws": true} into an argument of DPDK's -a.
std::string dpdk_device(const Json& device, UnknownKeys unknown) {
    if (!device.is_object()) return text_of("devices", device);
    std::string prefix;
    std::string id;
    std::string options;
    for (const auto& [key, value] : device.items()) {
        const std::string name = lowercase(key);
        const bool is_known = name == "device" || name == "id" || name == "sft" || name == "hws";
        if (!is_known && unknown == UnknownKeys::kIgnored) continue;
        if (!is_known) throw Error(DOCA_ERROR_NOT_SUPPORTED, "unknown JSON key {} in a DPDK device", quote(key));
        const std::string text = text_of(key, value);
        if (name == "device") {
            prefix = lowercase(text) == "sf" ? "auxiliary:mlx5_core.sf." : "";
            if (lowercase(text) == "regex") options += ",class=regex";
        } else if (name == "id") {
            id = text;
        } else if (lowercase(text) == "true") {
            options += name == "sft" ? ",sft_en=1" : ",dv_flow_en=2";
        }
    }
    return prefix + id + options;
}

void read_dpdk_flags(const Json& members, UnknownKeys unknown, std::vector<std::string>& words) {
    if (!members.is_object()) throw Error(DOCA_ERROR_INVALID_VALUE, "doca_dpdk_flags must be a JSON object");
    for (const auto& [key, value] : members.items()) {
        const std::string name = lowercase(key);
        if (name == "devices" && value.is_array()) {
            for (const Json& device : value) words.insert(words.end(), {"-a", dpdk_device(device, unknown)});
        } else if (name == "core-list" || name == "core-mask") {
            words.insert(words.end(), {name == "core-list" ? "-l" : "-c", text_of(key, value)});
        } else if (name == "flags") {
            for (std::string& word : split(text_of(key, value), " \t")) words.push_back(std::move(word));
        } else if (unknown == UnknownKeys::kRefused || name == "devices") {
            throw Error(DOCA_ERROR_NOT_SUPPORTED,
                        "unknown JSON key {} in doca_dpdk_flags; use devices (an array), core-list, core-mask or flags",
                        quote(key));
        }
    }
}

}  // namespace

void read_json_arguments(const std::string& path, UnknownKeys unknown, ParsedArgs& parsed) {
    Json document;
    if (read_json_file(path, "argument file", document) != DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_IO_FAILED, "cannot read the flags in {}", quote(path));
    }
    ParsedArgs file;
    file.commands = parsed.commands;
    read_flags(document, unknown, file);
    for (const auto& [key, value] : document.items()) {
        if (lowercase(key) == "doca_dpdk_flags") read_dpdk_flags(value, unknown, file.dpdk_arguments);
    }

    std::erase_if(file.arguments, [&](const FlagValue& argument) { return parsed.find(*argument.param) != nullptr; });
    parsed.arguments.insert(parsed.arguments.begin(), file.arguments.begin(), file.arguments.end());
    if (parsed.dpdk_arguments.empty()) parsed.dpdk_arguments = std::move(file.dpdk_arguments);
}

}  // namespace softdpu::argp
