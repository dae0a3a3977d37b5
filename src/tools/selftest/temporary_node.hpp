// SPDX-License-Identifier: Apache-2.0
// The node and the daemons that a self-test sets up for itself.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "runtime/base/subprocess.hpp"
#include "runtime/link/net/socket.hpp"
#include "tools/selftest/selftest.hpp"

namespace softdpu::tool {

/// Points this process and its children at a new node, so that a test neither needs nor disturbs the user's.
class TemporaryNode {
public:
    TemporaryNode(const char* transport, const char* side)
        : folder_(std::filesystem::temp_directory_path() / "softdpu-XXXXXX") {
        expect(::mkdtemp(folder_.data()) != nullptr, "cannot make a temporary folder");
        set("SOFTDPU_DIR", folder_);
        set("SOFTDPU_TRANSPORT", transport);
        set("SOFTDPU_SIDE", side);
        set("SOFTDPU_NODE", "");
        set("SOFTDPU_KEY_FILE", "");
    }
    TemporaryNode(const TemporaryNode&) = delete;
    TemporaryNode& operator=(const TemporaryNode&) = delete;
    ~TemporaryNode() {
        for (const auto& [name, value] : earlier_) ::setenv(name, value.c_str(), 1);
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    const std::string& folder() const { return folder_; }

private:
    void set(const char* name, const std::string& value) {
        const char* old = std::getenv(name);
        earlier_.emplace_back(name, old != nullptr ? old : "");
        ::setenv(name, value.c_str(), 1);
    }

    std::string folder_;
    std::vector<std::pair<const char*, std::string>> earlier_;
};

/// One of the installation's daemons, run for a self-test. It gets SIGTERM when this object or this thread ends.
class TestDaemon {
public:
    explicit TestDaemon(SpawnOptions options) {
        options.descriptors[STDOUT_FILENO] = output_.write_end.get();
        options.parent_death_signal = SIGTERM;
        process_.emplace(options);
        output_.write_end.reset();
    }

    ~TestDaemon() {
        process_->signal(SIGTERM);
        process_->wait();
    }

    /// The first line of its standard output. Empty if that does not come in 20 seconds.
    std::string first_line() const {
        const auto deadline = RunClock::now() + std::chrono::seconds(20);
        const int fd = output_.read_end.get();
        std::string line;
        for (char next = 0; link::await(fd, POLLIN, deadline) && ::read(fd, &next, 1) == 1; line += next) {
            if (next == '\n') return line;
        }
        return {};
    }

private:
    PipeEnds output_ = make_pipe();
    std::optional<Subprocess> process_;
};

}  // namespace softdpu::tool
