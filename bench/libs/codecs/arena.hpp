// SPDX-License-Identifier: Apache-2.0
// Races tasks, from submit to callback, against libraries that do the same work on the same memory. Contexts and keys
// are made once, outside the timing, and last until the process ends.
#pragma once

#include <doca_buf.h>
#include <doca_buf_inventory.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_mmap.h>
#include <doca_pe.h>

#include "libs/codecs/data.hpp"
#include "measure.hpp"

namespace softdpu::bench {

using Span = std::span<uint8_t>;

/// Turns the message with that number into `to`, and gives the length.
using Transform = std::function<size_t(size_t number, Span from, Span to)>;

struct CodecPeer {
    std::string name;
    Transform run;
    /// Finishes the messages that `run` has only queued.
    std::function<void()> flush = [] {};
    size_t largest = SIZE_MAX;
};

struct CodecRace {
    std::string name;
    std::function<doca_task*(size_t number, doca_buf* from, doca_buf* to)> make_task;
    std::vector<CodecPeer> peers;
    /// For a task that undoes something: makes its input.
    Transform encode{};
    /// For a task that may give other bytes than its peers: restores its input.
    Transform decode{};
    std::span<const DataKind> data{&kRandomData, 1};
    size_t in_flight = 1;
    size_t granule = 1;  ///< The task takes only multiples of this size.
};

struct CodecOptions {
    std::string filter;
    std::vector<size_t> sizes{64, 1 << 10, 4 << 10, 64 << 10, 2 << 20, 20 << 20};
    int rounds = 21;
};

class Arena {
    static inline size_t ended_ = 0;

public:
    static constexpr uint8_t kLogTasks = 6;
    static constexpr uint32_t kTasks = 1 << kLogTasks;
    static constexpr auto kCount = [](auto*, doca_data, doca_data) { ++ended_; };

    explicit Arena(CodecOptions options);
    void start(doca_ctx* context) const;
    /// Prints a table, if the filter admits the race.
    void run(const CodecRace& codec) const;

    doca_dev* device = nullptr;

private:
    struct Message {
        Span input;
        Span output;
        doca_buf* from = nullptr;
        doca_buf* to = nullptr;
        doca_task* task = nullptr;
    };

    std::vector<Message> prepare(const CodecRace& codec, size_t size) const;
    void run_row(const CodecRace& codec, const char* data, size_t size) const;

    CodecOptions options_;
    Span plain_;
    Span inputs_;
    Span outputs_;
    doca_pe* engine_ = nullptr;
    doca_buf_inventory* inventory_ = nullptr;
    doca_mmap* mmap_ = nullptr;
};

template <class T>
doca_task* task_of(auto alloc_init, doca_task* (*as_task)(T*), auto... arguments) {
    T* task = nullptr;
    ok(alloc_init(arguments..., {}, &task));
    return as_task(task);
}

/// AES-GCM of that name, with an IV by the message's number and the tag behind the text.
CodecPeer openssl_cipher(void* library, const std::string& name, bool encrypts);

void race_sha(const Arena& arena);
void race_aes_gcm(const Arena& arena);
void race_compress(const Arena& arena);
void race_esp(doca_dev* device, const CodecOptions& options);

}  // namespace softdpu::bench
