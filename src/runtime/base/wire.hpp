// SPDX-License-Identifier: Apache-2.0
// The writer and the reader of the fields in messages between softdpu's processes. A field is a trivially copyable
// value, as it lies in memory, or a text: its size, and then its bytes. A message that is one fixed struct is just
// copied.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "runtime/base/error.hpp"

namespace softdpu {

static_assert(std::endian::native == std::endian::little, "numbers on the wire are little-endian");

inline std::string_view as_text(std::span<const uint8_t> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::span<const uint8_t> as_bytes(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

/// Appends fields to a std::string or a std::vector<uint8_t>, as in `WireWriter(buffer).put(id).put_text(name)`.
template <class Buffer>
class WireWriter {
public:
    explicit WireWriter(Buffer& buffer) : buffer_(buffer) {}

    template <class T>
    WireWriter& put(const T& value) {
        static_assert(std::is_trivially_copyable_v<T>);
        return put_raw({reinterpret_cast<const char*>(&value), sizeof(value)});
    }
    /// The text's size must fit in a `Size`.
    template <class Size = uint64_t>
    WireWriter& put_text(std::string_view text) {
        return put(static_cast<Size>(text.size())).put_raw(text);
    }
    /// Appends bytes with no size in front of them.
    WireWriter& put_raw(std::string_view bytes) {
        const auto* first = reinterpret_cast<const typename Buffer::value_type*>(bytes.data());
        buffer_.insert(buffer_.end(), first, first + bytes.size());
        return *this;
    }

private:
    Buffer& buffer_;
};

/// Reads fields from a `Source` that derives from this class. Its `std::string_view take(uint64_t size)` consumes
/// exactly `size` bytes, or throws. A source on a connection may block there, and must limit `size`, which the peer
/// chose.
template <class Source>
class BasicWireReader {
public:
    template <class T>
    T get() {
        static_assert(std::is_trivially_copyable_v<T>);
        T value{};
        std::memcpy(static_cast<void*>(&value), source().take(sizeof(value)).data(), sizeof(value));
        return value;
    }
    /// The view lasts as long as one from `take`.
    template <class Size = uint64_t>
    std::string_view get_text() {
        return source().take(get<Size>());
    }

private:
    Source& source() { return static_cast<Source&>(*this); }
};

/// Reads fields from a whole message, which must outlive it. Reading past the end throws an Error with IO_FAILED.
class WireReader : public BasicWireReader<WireReader> {
public:
    explicit WireReader(std::string_view message) : rest_(message) {}

    std::string_view take(uint64_t size) {
        if (size > rest_.size()) throw Error(DOCA_ERROR_IO_FAILED, "a message is cut short");
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(size);
        return taken;
    }
    bool empty() const { return rest_.empty(); }
    std::string_view rest() const { return rest_; }

private:
    std::string_view rest_;
};

}  // namespace softdpu
