// SPDX-License-Identifier: Apache-2.0
#include "libs/codecs/arena.hpp"

#include <cstdlib>
#include <numeric>

namespace softdpu::bench {
namespace {

constexpr size_t kLeastArea = 40 << 20;

/// Enough for a message in any coding.
size_t room_for(size_t size) { return (size + size / 128 + 128) / 64 * 64; }

/// The bytes that stand for the result: the output itself, or what it decodes to.
std::vector<uint8_t> meaning_of(const CodecRace& codec, Span output, size_t size) {
    if (!codec.decode) return {output.begin(), output.end()};
    std::vector<uint8_t> decoded(size);
    decoded.resize(codec.decode(0, output, decoded));
    return decoded;
}

}  // namespace

Arena::Arena(CodecOptions options) : options_(std::move(options)) {
    const size_t area = std::max(kLeastArea, room_for(std::ranges::max(options_.sizes)));
    const Span memory(static_cast<uint8_t*>(std::aligned_alloc(64, 3 * area)), 3 * area);
    if (memory.data() == nullptr) throw std::bad_alloc();
    plain_ = memory.first(area);
    inputs_ = memory.subspan(area, area);
    outputs_ = memory.last(area);
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    ok(doca_dev_open(list[0], &device));
    ok(doca_devinfo_destroy_list(list));
    ok(doca_pe_create(&engine_));
    ok(doca_buf_inventory_create(2 * kTasks, &inventory_));
    ok(doca_buf_inventory_start(inventory_));
    ok(doca_mmap_create(&mmap_));
    ok(doca_mmap_set_memrange(mmap_, memory.data(), memory.size()));
    ok(doca_mmap_add_dev(mmap_, device));
    ok(doca_mmap_start(mmap_));
}

void Arena::start(doca_ctx* context) const {
    ok(doca_pe_connect_ctx(engine_, context));
    ok(doca_ctx_start(context));
}

/// Small messages take turns, since a branch predictor learns a single one by heart.
std::vector<Arena::Message> Arena::prepare(const CodecRace& codec, size_t size) const {
    constexpr size_t kBytesInTurn = 256 << 10;
    std::vector<Message> messages(
        std::clamp<size_t>(kBytesInTurn / size / codec.in_flight, 1, kTasks / codec.in_flight) * codec.in_flight);
    const size_t room = room_for(size);
    for (size_t i = 0; i < messages.size(); ++i) {
        Message& message = messages[i];
        const Span plain = plain_.subspan((plain_.size() - size) / (messages.size() + 1) * (i + 1), size);
        const Span input = inputs_.subspan(i * room, room);
        std::ranges::copy(plain, input.begin());
        message.input = input.first(codec.encode ? codec.encode(i, plain, input) : size);
        message.output = outputs_.subspan(i * room, room);
        ok(doca_buf_inventory_buf_get_by_data(inventory_, mmap_, input.data(), message.input.size(), &message.from));
        ok(doca_buf_inventory_buf_get_by_addr(inventory_, mmap_, message.output.data(), room, &message.to));
        message.task = codec.make_task(i, message.from, message.to);
    }
    return messages;
}

void Arena::run_row(const CodecRace& codec, const char* data, size_t size) const {
    const std::vector<Message> messages = prepare(codec, size);
    std::vector<size_t> lengths(messages.size());
    // One operation is a pass over all the messages.
    std::vector<Contender> contenders{[&](size_t count) {
        for (; count > 0; --count) {
            for (const Message* next = messages.data(); next != messages.data() + messages.size();) {
                const size_t target = ended_ + codec.in_flight;
                for (size_t i = 0; i < codec.in_flight; ++i, ++next) {
                    ok(doca_buf_reset_data_len(next->to));
                    ok(doca_task_submit(next->task));
                }
                while (ended_ != target) doca_pe_progress(engine_);
            }
        }
        for (size_t i = 0; i < messages.size(); ++i) {
            ok(doca_task_get_status(messages[i].task));
            ok(doca_buf_get_data_len(messages[i].to, &lengths[i]));
        }
    }};
    for (const CodecPeer& peer : codec.peers) {
        if (size > peer.largest) continue;
        contenders.emplace_back([&](size_t count) {
            for (; count > 0; --count) {
                for (size_t i = 0; i < messages.size();) {
                    for (const size_t end = i + codec.in_flight; i < end; ++i)
                        lengths[i] = peer.run(i, messages[i].input, messages[i].output);
                    if (codec.in_flight > 1) peer.flush();
                }
            }
        });
    }

    const auto bytes = static_cast<double>(size * messages.size());
    std::vector<double> compression;
    std::vector<uint8_t> expected;
    for (const Contender& contender : contenders) {
        std::ranges::fill(messages.back().output, 0xA5);
        contender(1);
        const auto result = meaning_of(codec, messages.back().output.first(lengths.back()), size);
        if (compression.empty()) expected = result;
        if (result != expected) throw std::runtime_error(codec.name + ": the task and a peer disagree");
        compression.push_back(bytes / std::accumulate(lengths.begin(), lengths.end(), 0.0));
    }

    const auto times =
        race(contenders, bytes > 1e6 ? std::min(options_.rounds, 5) : options_.rounds, 0.002, thread_seconds_now);
    const auto cell = [&](size_t i) {
        const std::string rate = fmt::format("{:.3f}", bytes / times[i] / 1e9);
        return codec.decode ? fmt::format("{} ({:.2f})", rate, compression[i]) : rate;
    };
    fmt::print("  {:<7}{:>10}{:>11.0f}{:>17}", data, size, times[0] * 1e9 / static_cast<double>(messages.size()),
               cell(0));
    for (size_t i = 0; const CodecPeer& peer : codec.peers) fmt::print("{:>17}", size > peer.largest ? "-" : cell(++i));
    fmt::print("{:>9.2f}x\n", *std::min_element(times.begin() + 1, times.end()) / times[0]);
    for (const Message& message : messages) {
        doca_task_free(message.task);
        ok(doca_buf_dec_refcount(message.from, nullptr));
        ok(doca_buf_dec_refcount(message.to, nullptr));
    }
}

void Arena::run(const CodecRace& codec) const {
    if (codec.name.find(options_.filter) == std::string::npos) return;
    fmt::print("\n{}\n  {:<7}{:>10}{:>11}{:>17}", codec.name, "data", "bytes", "ns", "softdpu");
    for (const CodecPeer& peer : codec.peers) fmt::print("{:>17}", peer.name);
    fmt::print("{:>10}\n", "ratio");
    for (const DataKind& data : codec.data) {
        data.write(plain_);
        for (const size_t size : options_.sizes) {
            if (size % codec.granule == 0 && room_for(size) * codec.in_flight <= inputs_.size())
                run_row(codec, data.name, size);
        }
    }
}

}  // namespace softdpu::bench
