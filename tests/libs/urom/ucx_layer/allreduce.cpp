// SPDX-License-Identifier: Apache-2.0
// One process of an allreduce that reaches memory as UCC's UROM plugin does. A host exports its buffer and sleeps. Its
// worker imports the handle and packs a key from it. Each worker then sums its share of all hosts' buffers, and writes
// that back to all. The test carries their lines of hexadecimal fields.
#include <softdpu/error.h>

#include <cstring>
#include <iostream>
#include <sstream>

#include "libs/urom/ucx_layer/ucp_side.hpp"

namespace softdpu::test {
namespace {

constexpr size_t kRanks = 2;
constexpr size_t kShare = 50'000;

uint64_t value_at(size_t rank, size_t index) { return (index + 1) * 0x9E3779B97F4A7C15 >> rank; }

void say(std::initializer_list<Packed> fields) {
    constexpr char kDigits[] = "0123456789abcdef";
    for (const Packed& field : fields) {
        for (const uint8_t byte : field) std::cout << kDigits[byte / 16] << kDigits[byte % 16];
        std::cout << ' ';
    }
    std::cout << '\n';
}

std::vector<Packed> hear() {
    std::string line;
    std::getline(std::cin, line);
    std::istringstream words(line);
    std::vector<Packed> fields;
    for (std::string word; words >> word;) {
        Packed& field = fields.emplace_back();
        for (size_t i = 0; i < word.size(); i += 2)
            field.push_back(static_cast<uint8_t>(std::stoi(word.substr(i, 2), nullptr, 16)));
    }
    return fields;
}

void be_host(size_t rank) {
    std::vector<uint64_t> buffer(kRanks * kShare);
    for (size_t i = 0; i < buffer.size(); ++i) buffer[i] = value_at(rank, i);
    UcpSide ucp(UcpSide::kPlain);
    const uint64_t* base = buffer.data();
    Packed address(sizeof(base));
    std::memcpy(address.data(), static_cast<const void*>(&base), sizeof(base));
    say({address, UcpSide::exported(ucp.map({reinterpret_cast<uint8_t*>(buffer.data()), buffer.size() * 8}))});
    std::cin.get();
    bool right = true;
    for (size_t i = 0; i < buffer.size(); ++i) right &= buffer[i] == value_at(0, i) + value_at(1, i);
    std::cout << (right ? "right\n" : "wrong\n");
}

void be_worker(size_t rank) {
    UcpSide ucp(UcpSide::kPlain);
    const std::vector<Packed> host = hear();
    ucp_mem_h handle = nullptr;
    require(ucp.import(host.at(1).data(), handle));
    say({host.at(0), ucp.key_of(handle), ucp.address()});

    struct Share {
        uint64_t address = 0;
        ucp_ep_h endpoint = nullptr;
        ucp_rkey_h key = nullptr;
    } shares[kRanks];
    const std::vector<Packed> offers[kRanks] = {hear(), hear()};
    for (size_t i = 0; i < kRanks; ++i) {
        std::memcpy(&shares[i].address, offers[i].at(0).data(), 8);
        shares[i].address += rank * kShare * 8;
        shares[i].endpoint = ucp.connect(offers[i].at(2).data());
        if (ucp.unpack(shares[i].endpoint, offers[i].at(1).data(), shares[i].key) != UCS_OK) {
            std::cout << softdpu_last_error() << '\n';
            std::cin.get();
            return;
        }
    }
    const ucp_request_param_t plain{};
    std::vector<uint64_t> sum(kShare);
    std::vector<uint64_t> term(kShare);
    for (const auto& [address, endpoint, key] : shares) {
        require(ucp.wait(ucp_get_nbx(endpoint, term.data(), kShare * 8, address, key, &plain)));
        for (size_t i = 0; i < kShare; ++i) sum[i] += term[i];
    }
    // UCC takes the end of a put's request for its arrival, and does not flush.
    for (const auto& [address, endpoint, key] : shares) {
        require(ucp_worker_fence(ucp.worker));
        require(ucp.wait(ucp_put_nbx(endpoint, sum.data(), kShare * 8, address, key, &plain)));
    }
    std::cout << "Success\n";
    std::cin.get();
}

}  // namespace
}  // namespace softdpu::test

int main(int count, char** words) try {
    if (count != 3) return 2;
    std::cout << std::unitbuf;
    const size_t rank = std::stoul(words[2]);
    words[1] == std::string("host") ? softdpu::test::be_host(rank) : softdpu::test::be_worker(rank);
    return 0;
} catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
}
