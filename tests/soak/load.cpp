// SPDX-License-Identifier: Apache-2.0
#include "soak/load.hpp"

#include <softdpu/urom_ops.h>
#include <unistd.h>

#include <iostream>
#include <random>

#include "libs/flow/rig.hpp"

namespace softdpu::test {

void note_round(bool right) {
    static time_t told = 0;
    static uint64_t rounds = 0;
    if (!right) {
        std::cerr << "wrong bytes\n";
        ::_exit(3);
    }
    take_log();
    ++rounds;
    if (std::exchange(told, std::time(nullptr)) != told) std::cout << std::exchange(rounds, 0) << '\n' << std::flush;
}

void use_urom() {
    constexpr size_t kHalf = 1 << 18;
    const auto allgather = [](void* send, void* receive, size_t size, void* own, void** request) {
        std::memcpy(receive, send, size);
        *request = own;
        return DOCA_SUCCESS;
    };
    const auto done = [](void*) { return DOCA_SUCCESS; };
    Bytes memory(2 * kHalf);
    softdpu_urom_buffer buffer{memory.data(), memory.size(),
                               DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_WRITE};
    softdpu_urom_config config{};
    config.oob = {allgather, done, done, &memory, 1, 0};
    config.buffers = &buffer;
    config.buffer_count = 1;
    for (uint32_t seed = 0;; ::usleep(20000), take_log()) {
        softdpu_urom_group* group = nullptr;
        if (softdpu_urom_group_create(&config, &group) != DOCA_SUCCESS) continue;
        for (int round = 0; round < 100; ++round, ::usleep(2000)) {
            const Bytes data = random_bytes(kHalf, ++seed);
            std::ranges::copy(data, memory.begin());
            softdpu_urom_request request = 0;
            const doca_error_t begun = round % 2 == 0
                                           ? softdpu_urom_put(group, memory.data(), {0, 0, kHalf}, kHalf, &request)
                                           : softdpu_urom_allreduce(group, memory.data(), &memory[kHalf], kHalf / 8,
                                                                    SOFTDPU_UROM_UINT64, SOFTDPU_UROM_SUM, &request);
            if (begun != DOCA_SUCCESS || softdpu_urom_wait(group, request) != DOCA_SUCCESS) break;
            note_round(std::ranges::equal(data, std::span(memory).last(kHalf)));
        }
        softdpu_urom_group_destroy(group);
    }
}

void churn_flow() {
    using namespace flow;
    Rig rig;
    std::mt19937 random(1);
    Pipe* pipe = rig.pipe({.size = 1024, .match = match_destination(kPerEntry), .actions = {mark(kPerEntry)}});
    std::array<Entry*, 512> entries{};
    while (true) {
        for (int turn = 0; turn < 50; ++turn) {
            const auto address = static_cast<uint32_t>(random() % entries.size());
            if (Entry*& entry = entries[address]; entry != nullptr) {
                rig.remove(std::exchange(entry, nullptr));
            } else {
                entry = rig.add(pipe, {.match = match_destination(address), .actions = mark(address)});
            }
            const auto sought = static_cast<uint32_t>(random() % entries.size());
            note_round(rig.mark_of(packet_to(sought)) == (entries[sought] != nullptr ? int64_t{sought} : Rig::kMissed));
        }
        Rig::take_events();
        ::usleep(2000);
    }
}

}  // namespace softdpu::test

int main(int argc, char** argv) try {
    using namespace softdpu::test;
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.at(0) == "dpu") serve_stripes(words.at(1));
    if (words[0] == "host") ask_for_stripes(words.at(1));
    if (words[0] == "rdma-server") serve_rdma(static_cast<uint16_t>(std::stoi(words.at(1))));
    if (words[0] == "rdma-client") ask_by_rdma(static_cast<uint16_t>(std::stoi(words.at(1))));
    words[0] == "urom" ? use_urom() : churn_flow();
} catch (const softdpu::test::Departure&) {
    return testing::Test::HasFailure() ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
