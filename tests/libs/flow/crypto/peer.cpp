// SPDX-License-Identifier: Apache-2.0
// Encrypts and decrypts for test_interoperation.py.
//
// Usage: flow_crypto_peer esp|psp NET_TYPE KEY_BITS HEADER_HEX [ICV_BYTES FIRST_NUMBER]
// For PSP, it puts a new SPI into the header, and prints the key. Then it answers each line "encrypt HEX" with the
// frame, and each "decrypt HEX" with the syndromes and the frame.
#include <fmt/ranges.h>

#include <iostream>

#include "libs/flow/crypto/gateway.hpp"

using namespace softdpu::test::flow;

namespace {

Bytes from_hex(const std::string& text) {
    Bytes bytes;
    for (size_t at = 0; at < text.size(); at += 2)
        bytes.push_back(static_cast<uint8_t>(std::stoi(text.substr(at, 2), nullptr, 16)));
    return bytes;
}

void serve(const std::vector<std::string>& words) {
    const auto type = static_cast<doca_flow_crypto_encap_net_type>(std::stoi(words.at(2)));
    const auto key_type = words.at(3) == "128" ? DOCA_FLOW_CRYPTO_KEY_128 : DOCA_FLOW_CRYPTO_KEY_256;
    Bytes header = from_hex(words.at(4));
    Gateway gateway;
    if (words[1] == "psp") {
        Bytes key;
        std::ranges::copy(big(gateway.hand_out_key(key_type, &key), 4), header.end() - 12);
        gateway.use_psp(type, header);
        std::cout << fmt::format("{:02x}\n", fmt::join(key, ""));
    } else {
        const auto icv_size = static_cast<uint16_t>(std::stoi(words.at(5)));
        doca_flow_resource_ipsec_sa_cfg config = association(key_type);
        config.icv_len = static_cast<doca_flow_crypto_icv_len>(icv_size / 4 - 2);
        config.sn_initial = std::stoull(words.at(6));
        config.esn_en = config.sn_initial > 1;
        configure(kSender, config);
        configure(kReceiver, config);
        gateway.use_esp(type, header, icv_size);
    }
    for (std::string verb, hex; std::cin >> verb >> hex;) {
        const auto [syndromes, frame] =
            verb == "encrypt" ? std::pair(0U, gateway.encrypt(from_hex(hex))) : gateway.decrypt(from_hex(hex));
        std::cout << fmt::format("{} {:02x}\n", syndromes, fmt::join(frame, ""));
    }
}

}  // namespace

int main(int count, char** words) try { serve({words, words + count}); } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
