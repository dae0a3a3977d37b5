// SPDX-License-Identifier: Apache-2.0
// Races Flow's whole ESP tunnel against OpenSSL's bare AES-GCM, on packets of the same size.
#include <softdpu/flow.h>

#include <array>
#include <cstring>

#include "libs/codecs/arena.hpp"
#include "libs/codecs/libraries.hpp"

namespace softdpu::bench {
namespace {

constexpr size_t kBurst = 32;
constexpr size_t kPackets = 16 * kBurst;
constexpr uint32_t kSender = 0;
constexpr uint32_t kReceiver = 1;
constexpr size_t kEthernet = 14;
/// Ethernet, IPv4, and ESP with the SPI 1.
constexpr std::array<uint8_t, 50> kTunnel = [] {
    std::array<uint8_t, 50> bytes{};
    bytes[12] = 8, bytes[14] = 0x45, bytes[22] = 64, bytes[23] = 50, bytes[37] = 1;
    return bytes;
}();

using Frames = std::vector<std::vector<uint8_t>>;

/// A port that encrypts what is sent, and decrypts what is received, with the check for replays.
class Tunnel {
public:
    Tunnel(doca_dev* device, int bits) : bits_(bits) {
        ::unsetenv("SOFTDPU_PORTS");
        doca_flow_cfg* flow = nullptr;
        ok(doca_flow_cfg_create(&flow));
        ok(doca_flow_cfg_set_mode_args(flow, "vnf"));
        ok(doca_flow_cfg_set_pipe_queues(flow, 1));
        ok(doca_flow_cfg_set_nr_shared_resource(flow, 2, DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA));
        ok(doca_flow_init(flow));
        ok(doca_flow_cfg_destroy(flow));
        doca_flow_port_cfg* cfg = nullptr;
        ok(doca_flow_port_cfg_create(&cfg));
        ok(doca_flow_port_cfg_set_port_id(cfg, 0));
        ok(doca_flow_port_cfg_set_dev(cfg, device));
        ok(doca_flow_port_start(cfg, &port_));
        ok(doca_flow_port_cfg_destroy(cfg));
        for (const bool encrypts : {true, false}) add_rule(encrypts);
    }
    Tunnel(const Tunnel&) = delete;
    Tunnel& operator=(const Tunnel&) = delete;
    ~Tunnel() { doca_flow_destroy(); }

    /// Its operation is all the frames. It throws unless each passed.
    Contender carrying(const Frames& frames, bool encrypts, Frames* results = nullptr) {
        std::vector<softdpu_flow_packet> packets;
        for (const auto& frame : frames)
            packets.push_back({frame.data(), static_cast<uint32_t>(frame.size()), 0, 0, 0});
        return [=, this](size_t rounds) {
            Sink sink{0, results};
            const softdpu_flow_exit exit = encrypts ? SOFTDPU_FLOW_EXIT_WIRE : SOFTDPU_FLOW_EXIT_KERNEL;
            ok(softdpu_flow_port_set_sink(port_, exit, take, &sink));
            for (size_t round = 0; round < rounds; ++round) {
                // A new window, since the same packets would be replays.
                if (!encrypts) configure(kReceiver);
                for (size_t i = 0; i < kPackets; i += kBurst)
                    ok((encrypts ? softdpu_flow_port_transmit : softdpu_flow_port_receive)(port_, &packets[i], kBurst));
            }
            ok(softdpu_flow_port_set_sink(port_, exit, nullptr, nullptr));
            if (sink.count != rounds * kPackets) throw std::runtime_error("ESP packets were dropped");
        };
    }

private:
    struct Sink {
        size_t count;
        Frames* results;
    };

    static size_t take(void* cookie, const softdpu_flow_packet* packets, size_t count) {
        auto& [total, results] = *static_cast<Sink*>(cookie);
        for (size_t i = 0; results != nullptr && i < count; ++i)
            results->emplace_back(packets[i].data, packets[i].data + packets[i].length);
        return total += count, count;
    }

    void configure(uint32_t id) const {
        uint32_t key[8] = {1};
        doca_flow_shared_resource_cfg shared{};
        shared.ipsec_sa_cfg = {};
        shared.ipsec_sa_cfg.key_cfg = {bits_ == 128 ? DOCA_FLOW_CRYPTO_KEY_128 : DOCA_FLOW_CRYPTO_KEY_256, key};
        shared.ipsec_sa_cfg.icv_len = DOCA_FLOW_CRYPTO_ICV_LENGTH_16;
        shared.ipsec_sa_cfg.win_size = DOCA_FLOW_CRYPTO_REPLAY_WIN_SIZE_128;
        ok(doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA, id, &shared));
    }

    void add_rule(bool encrypts) const {
        configure(encrypts ? kSender : kReceiver);
        doca_flow_match match{};
        if (!encrypts) match.tun.type = DOCA_FLOW_TUN_ESP, match.tun.esp_spi = htobe32(1);
        doca_flow_actions actions{};
        actions.has_crypto_encap = true;
        actions.crypto_encap = {encrypts ? DOCA_FLOW_CRYPTO_REFORMAT_ENCAP : DOCA_FLOW_CRYPTO_REFORMAT_DECAP,
                                DOCA_FLOW_CRYPTO_HEADER_ESP_TUNNEL,
                                16,
                                static_cast<uint16_t>(encrypts ? kTunnel.size() : kEthernet),
                                {}};
        std::ranges::copy(kTunnel, actions.crypto_encap.encap_data);
        actions.crypto = {encrypts ? DOCA_FLOW_CRYPTO_ACTION_ENCRYPT : DOCA_FLOW_CRYPTO_ACTION_DECRYPT,
                          DOCA_FLOW_CRYPTO_RESOURCE_IPSEC_SA,
                          {true},
                          encrypts ? kSender : kReceiver};
        doca_flow_fwd fwd{};
        fwd.type = encrypts ? DOCA_FLOW_FWD_PORT : DOCA_FLOW_FWD_TARGET;
        if (!encrypts) ok(doca_flow_get_target(DOCA_FLOW_TARGET_KERNEL, &fwd.target));
        doca_flow_pipe_cfg* cfg = nullptr;
        doca_flow_pipe* pipe = nullptr;
        ok(doca_flow_pipe_cfg_create(&cfg, port_));
        ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
        ok(doca_flow_pipe_cfg_set_domain(
            cfg, encrypts ? DOCA_FLOW_PIPE_DOMAIN_SECURE_EGRESS : DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS));
        ok(doca_flow_pipe_cfg_set_match(cfg, &match, nullptr));
        ok(doca_flow_pipe_cfg_set_actions(cfg, std::array{&actions}.data(), nullptr, nullptr, 1));
        ok(doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe));
        ok(doca_flow_pipe_cfg_destroy(cfg));
        ok(doca_flow_pipe_basic_add_entry(0, pipe, nullptr, 0, nullptr, nullptr, nullptr, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT,
                                          nullptr, nullptr));
        ok(doca_flow_entries_process(port_, 0, 0, 1));
    }

    int bits_;
    doca_flow_port* port_ = nullptr;
};

/// UDP in IPv4 packets of that size.
Frames plain_frames(size_t size) {
    std::vector<uint8_t> frame(kTunnel.begin(), kTunnel.begin() + kEthernet + 20);
    frame.resize(kEthernet + size, 0x5A);
    frame[23] = 17;
    for (const auto& [at, length] : {std::pair{16, size}, {38, size - 20}})
        frame[at] = static_cast<uint8_t>(length >> 8), frame[at + 1] = static_cast<uint8_t>(length);
    return {kPackets, frame};
}

/// Its operation is as many messages as a tunnel's has frames, which go to the places of one burst.
Contender bare_cipher(void* library, int bits, size_t size, bool encrypts) {
    const std::string name = fmt::format("AES-{}-GCM", bits);
    Frames inputs(kPackets, std::vector<uint8_t>(size, 0x5A));
    Frames outputs(kBurst, std::vector<uint8_t>(size + 16));
    const Transform encrypt = openssl_cipher(library, name, true).run;
    for (size_t i = 0; !encrypts && i < kPackets; ++i) encrypt(i, inputs[i], outputs[0]), inputs[i] = outputs[0];
    return [inputs, outputs, run = openssl_cipher(library, name, encrypts).run](size_t rounds) mutable {
        for (size_t i = 0; i < rounds * kPackets; ++i) {
            if (run(i % kPackets, inputs[i % kPackets], outputs[i % kBurst]) == 0)
                throw std::runtime_error("OpenSSL failed");
        }
    };
}

void race_size(doca_dev* device, int bits, size_t size, int rounds) {
    Tunnel tunnel(device, bits);
    const Frames plain = plain_frames(size);
    Frames sealed;
    Frames opened;
    tunnel.carrying(plain, true, &sealed)(1);
    tunnel.carrying(sealed, false, &opened)(1);
    if (opened != plain) throw std::runtime_error("the tunnel changed the packets");
    for (const bool encrypts : {true, false}) {
        std::vector<Contender> contenders{tunnel.carrying(encrypts ? plain : sealed, encrypts)};
        for (void* library : openssl_libraries()) contenders.push_back(bare_cipher(library, bits, size, encrypts));
        const std::vector<double> seconds = race(contenders, rounds, 0.01, thread_seconds_now);
        fmt::print("{:<4}{:<8}{:>6}", bits, encrypts ? "encrypt" : "decrypt", size);
        for (const double each : seconds) fmt::print("{:>14.2f}", 1e-9 * static_cast<double>(kPackets * size) / each);
        fmt::print("{:>8.2f}\n", *std::min_element(seconds.begin() + 1, seconds.end()) / seconds[0]);
    }
}

}  // namespace

void race_esp(doca_dev* device, const CodecOptions& options) {
    constexpr std::string_view kTitle = "ESP tunnel";
    if (kTitle.find(options.filter) == std::string_view::npos) return;
    fmt::print("\n{:<18}{:>14}", kTitle, "softdpu");
    for (void* library : openssl_libraries()) fmt::print("{:>14}", openssl_name(library));
    fmt::print("{:>8}\n", "ratio");
    for (const int bits : {128, 256}) {
        for (const size_t size : {64, 1400, 9000}) race_size(device, bits, size, options.rounds);
    }
}

}  // namespace softdpu::bench
