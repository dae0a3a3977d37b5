// SPDX-License-Identifier: Apache-2.0
// Reads pcap and pcapng streams, and gives each packet as an Ethernet frame. libpcap will not do: it refuses a merged
// file whose interfaces differ, and a second file behind the first, as a FIFO has.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace softdpu::netdev {

struct CapturedFrame {
    std::span<uint8_t> bytes;                   ///< Valid until the next read. What the capture left out is zero.
    bool was_cut;                               ///< By the capture's snap length.
    std::chrono::duration<long double> time{};  ///< Since 1970. 0 if the record has none.
};

/// Its functions throw an Error, whose text continues "the file NAME ...".
class CaptureParser {
public:
    /// Fills the span, and returns how many bytes it got, which is fewer only at the stream's end.
    using ReadFunction = std::function<size_t(std::span<uint8_t>)>;

    explicit CaptureParser(ReadFunction read) : read_(std::move(read)) {}

    /// Reads as far as the first usable link type, so that a file that no port can use is refused early.
    void read_header();
    /// Returns nothing at the end.
    std::optional<CapturedFrame> next();
    /// The packets of unusable links that were skipped since the last call.
    uint64_t take_foreign_packets() { return std::exchange(foreign_packets_, 0); }
    /// Whether a cooked capture has had packets of several interfaces, which may be the same packet at each.
    bool mixes_interfaces() const { return mixes_interfaces_; }

private:
    struct CaptureInterface {
        uint32_t link_type;
        uint32_t snap_length;
        uint32_t crc_length = 0;
        long double tick = 1e-6L;  ///< The unit of its times, in seconds.
        int64_t time_offset = 0;
    };
    using Prefix = std::array<uint8_t, 8>;

    bool read_prefix(Prefix& prefix);
    void read_body(size_t size);
    uint32_t number(const uint8_t* bytes, size_t width = 4) const;
    [[noreturn]] void fail_damaged(std::string_view why) const;

    /// Returns false unless a file of either format starts with the prefix.
    bool begin_file(const Prefix& prefix);
    void read_block_body(const Prefix& prefix, size_t already_read);
    bool has_usable_link() const;
    [[noreturn]] void fail_foreign() const;
    void read_interface_options(CaptureInterface& interface) const;
    CapturedFrame read_record(const Prefix& prefix);
    std::optional<CapturedFrame> read_block(const Prefix& prefix);
    CapturedFrame to_ethernet(uint32_t interface, size_t offset, size_t captured, size_t original);

    ReadFunction read_;
    bool is_pcapng_ = false;
    bool is_big_endian_ = false;
    size_t record_padding_ = 0;
    std::vector<CaptureInterface> interfaces_;
    std::vector<uint8_t> body_;
    std::vector<uint8_t> frame_;
    uint64_t frames_ = 0;
    uint64_t foreign_packets_ = 0;
    std::optional<uint32_t> cooked_interface_;
    bool mixes_interfaces_ = false;
};

}  // namespace softdpu::netdev
