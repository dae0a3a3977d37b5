// SPDX-License-Identifier: Apache-2.0
// Writes and reads capture files.
#pragma once

#include <chrono>
#include <cstring>
#include <fstream>
#include <sstream>
#include <thread>

#include "support/doca.hpp"

namespace softdpu::test {

using namespace std::chrono_literals;
using Frames = std::vector<std::string>;

inline std::string words(std::initializer_list<uint32_t> values) {
    return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(uint32_t)};
}

inline std::string file_header(uint32_t link_type = 1) { return words({0xa1b2c3d4, 0x40002, 0, 0, 65535, link_type}); }

inline std::string records(const Frames& frames) {
    std::string bytes;
    for (const std::string& frame : frames) {
        const auto length = static_cast<uint32_t>(frame.size());
        bytes += words({1, 2, length, length}) + frame;
    }
    return bytes;
}

inline Frames numbered_frames(size_t count) {
    Frames frames;
    for (size_t i = 0; i < count; ++i) frames.push_back(std::string(14 + i, 'x') + std::to_string(i));
    return frames;
}

inline void eventually(const std::function<bool()>& holds) {
    for (const auto deadline = std::chrono::steady_clock::now() + 20s; !holds(); std::this_thread::sleep_for(2ms)) {
        if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the wait timed out");
    }
}

inline Frames frames_in(const char* path) {
    const std::string bytes = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
    EXPECT_EQ(bytes.substr(0, 24), file_header());
    Frames frames;
    uint32_t length = 0;
    for (size_t at = 24; at + 16 <= bytes.size(); at += 16 + length) {
        std::memcpy(&length, &bytes[at + 8], sizeof(length));
        if (at + 16 + length <= bytes.size()) frames.push_back(bytes.substr(at + 16, length));
    }
    return frames;
}

inline void expect_frames(const char* path, const Frames& expected) {
    eventually([&] { return frames_in(path).size() >= expected.size(); });
    EXPECT_EQ(frames_in(path), expected);
}

}  // namespace softdpu::test
