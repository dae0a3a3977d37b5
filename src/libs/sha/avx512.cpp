// SPDX-License-Identifier: Apache-2.0
// The compression functions of FIPS 180-4, on 16 or 8 messages at once. This file is compiled for AVX-512, so it must
// instantiate no function that another file could share.
#include <immintrin.h>

#include <utility>

#include "libs/sha/multi_buffer.hpp"

namespace softdpu::sha {
namespace {

/// The fractions of the first primes' square roots and cube roots. SHA-256 takes their upper halves.
constexpr uint64_t kSquareRoots[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
                                      0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
constexpr uint64_t kCubeRoots[80] = {
    0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc, 0x3956c25bf348b538,
    0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118, 0xd807aa98a3030242, 0x12835b0145706fbe,
    0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2, 0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235,
    0xc19bf174cf692694, 0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
    0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5, 0x983e5152ee66dfab,
    0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4, 0xc6e00bf33da88fc2, 0xd5a79147930aa725,
    0x06ca6351e003826f, 0x142929670a0e6e70, 0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed,
    0x53380d139d95b3df, 0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
    0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30, 0xd192e819d6ef5218,
    0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8, 0x19a4c116b8d2d0c8, 0x1e376c085141ab53,
    0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8, 0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373,
    0x682e6ff3d6b2b8a3, 0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
    0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b, 0xca273eceea26619c,
    0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178, 0x06f067aa72176fba, 0x0a637dc5a2c898a6,
    0x113f9804bef90dae, 0x1b710b35131c471b, 0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc,
    0x431d67c49c100d4c, 0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817};

using Words32 [[gnu::vector_size(64)]] = uint32_t;
using Words64 [[gnu::vector_size(64)]] = uint64_t;
using Octets [[gnu::vector_size(64)]] = uint8_t;

template <class Words>
constexpr size_t kWordSize = sizeof(Words{}[0]);
template <class Words>
constexpr size_t kLanes = sizeof(Words) / kWordSize<Words>;

// The unmasked forms draw a false warning from GCC 12.
template <int kBits>
Words32 rotate_right(Words32 x) {
    return Words32(_mm512_maskz_ror_epi32(0xffff, __m512i(x), kBits));
}
template <int kBits>
Words64 rotate_right(Words64 x) {
    return Words64(_mm512_maskz_ror_epi64(0xff, __m512i(x), kBits));
}

/// Keeps the compiler from reordering a sum, whose last terms are the last to be ready.
template <class Words>
Words settled(Words x) {
    asm("" : "+v"(x));
    return x;
}

/// Makes the compiler read a constant from memory. It would otherwise go through a general register, which is slower.
template <class Word>
Word from_memory(const Word* constant) {
    asm("" : "+r"(constant));
    return *constant;
}

// Truth tables of three inputs.
constexpr int kChoose = 0xca;
constexpr int kMajority = 0xe8;
constexpr int kParity = 0x96;

template <int kTable, class Words>
Words logic(Words x, Words y, Words z) {
    return Words(_mm512_ternarylogic_epi64(__m512i(x), __m512i(y), __m512i(z), kTable));
}

/// Calls `step.operator()<i>()` for each i, so that all indices are constants.
template <size_t... kIndex>
[[gnu::always_inline, gnu::flatten]] inline void for_each_of(std::index_sequence<kIndex...> /*indices*/, auto step) {
    (step.template operator()<kIndex>(), ...);
}
template <size_t kCount>
[[gnu::always_inline]] inline void unroll(auto step) {
    for_each_of(std::make_index_sequence<kCount>(), step);
}

template <class Words, size_t... kByte>
Words load_big_endian(const uint8_t* address, std::index_sequence<kByte...> /*bytes*/) {
    const auto bytes = Octets(_mm512_loadu_si512(address));
    return Words(__builtin_shufflevector(bytes, bytes, (kByte ^ (kWordSize<Words> - 1))...));
}

/// Transposes a square of words, by swapping ever smaller squares across its diagonal.
template <size_t kSide, class Words, size_t... kColumn>
[[gnu::always_inline]] inline void transpose(Words* rows, std::index_sequence<kColumn...> columns) {
    constexpr size_t kWidth = sizeof...(kColumn);
    unroll<kWidth>([&]<size_t kRow> {
        if constexpr ((kRow & kSide) == 0) {
            const Words upper = rows[kRow];
            const Words lower = rows[kRow + kSide];
            rows[kRow] =
                __builtin_shufflevector(upper, lower, ((kColumn & kSide) != 0 ? kWidth + kColumn - kSide : kColumn)...);
            rows[kRow + kSide] =
                __builtin_shufflevector(upper, lower, ((kColumn & kSide) != 0 ? kWidth + kColumn : kColumn + kSide)...);
        }
    });
    if constexpr (kSide > 1) transpose<kSide / 2>(rows, columns);
}

// In both families, round t finds its working variable i at (i - t) modulo their number, so that none has to move. `w`
// has the last 16 words of the message schedule.

struct Sha1Rounds {
    using Words = Words32;
    static constexpr size_t kRounds = 80;
    static constexpr size_t kStateWords = 5;

    static uint32_t initial(size_t i) {
        constexpr uint32_t kInitial[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
        return kInitial[i];
    }

    template <size_t kT>
    [[gnu::always_inline]] static void round(Words* variables, Words* w) {
        constexpr uint32_t kConstants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
        constexpr int kFunctions[] = {kChoose, kParity, kMajority, kParity};
        const auto v = [&](size_t i) -> Words& { return variables[(i + kRounds - kT) % kStateWords]; };
        if constexpr (kT >= 16)
            w[kT % 16] =
                rotate_right<31>(logic<kParity>(w[kT % 16], w[(kT - 14) % 16], w[(kT - 8) % 16]) ^ w[(kT - 3) % 16]);
        const Words early = settled(v(4) + settled(w[kT % 16] + kConstants[kT / 20]));
        v(4) = settled(early + logic<kFunctions[kT / 20]>(v(1), v(2), v(3))) + rotate_right<27>(v(0));
        v(1) = rotate_right<2>(v(1));
    }
};

/// The distances of a sigma function. In the lower-case ones, the third is a shift.
struct Sigma {
    int first, second, third;
};

template <class WordsType, class Word, size_t kRoundCount, Sigma kUpper0, Sigma kUpper1, Sigma kLower0, Sigma kLower1>
struct Sha2Rounds {
    using Words = WordsType;
    static constexpr size_t kRounds = kRoundCount;
    static constexpr size_t kStateWords = 8;

    static constexpr Word upper_bits(uint64_t fraction) {
        return static_cast<Word>(fraction >> (64 - 8 * sizeof(Word)));
    }
    template <size_t kT>
    static constexpr Word kConstant = upper_bits(kCubeRoots[kT]);
    static Word initial(size_t i) { return upper_bits(kSquareRoots[i]); }

    template <Sigma kBy>
    static Words upper_sigma(Words x) {
        return logic<kParity>(rotate_right<kBy.first>(x), rotate_right<kBy.second>(x), rotate_right<kBy.third>(x));
    }
    template <Sigma kBy>
    static Words lower_sigma(Words x) {
        return logic<kParity>(rotate_right<kBy.first>(x), rotate_right<kBy.second>(x), x >> kBy.third);
    }

    template <size_t kT>
    [[gnu::always_inline]] static void round(Words* variables, Words* w) {
        const auto v = [&](size_t i) -> Words& { return variables[(i + kRounds - kT) % kStateWords]; };
        if constexpr (kT >= 16)
            w[kT % 16] +=
                lower_sigma<kLower0>(w[(kT - 15) % 16]) + w[(kT - 7) % 16] + lower_sigma<kLower1>(w[(kT - 2) % 16]);
        const Words early = settled(v(7) + settled(w[kT % 16] + from_memory(&kConstant<kT>)));
        const Words t1 = settled(settled(early + logic<kChoose>(v(4), v(5), v(6))) + upper_sigma<kUpper1>(v(4)));
        v(3) += t1;
        v(7) = t1 + settled(logic<kMajority>(v(0), v(1), v(2)) + upper_sigma<kUpper0>(v(0)));
    }
};

using Sha256Rounds =
    Sha2Rounds<Words32, uint32_t, 64, Sigma{2, 13, 22}, Sigma{6, 11, 25}, Sigma{7, 18, 3}, Sigma{17, 19, 10}>;
using Sha512Rounds =
    Sha2Rounds<Words64, uint64_t, 80, Sigma{28, 34, 39}, Sigma{14, 18, 41}, Sigma{1, 8, 7}, Sigma{19, 61, 6}>;

template <class Rounds>
void begin(LaneStates& states) {
    for (size_t i = 0; i < Rounds::kStateWords; ++i)
        _mm512_store_si512(states.rows[i], __m512i(typename Rounds::Words{} + Rounds::initial(i)));
}

template <class Rounds>
[[gnu::flatten]] void add_blocks(LaneStates& states, const uint8_t* const* addresses, size_t count) {
    using Words = typename Rounds::Words;
    constexpr size_t kWidth = kLanes<Words>;
    constexpr size_t kBlockSize = 16 * kWordSize<Words>;
    constexpr size_t kPrefetchDistance = 256;
    const auto row = [&](size_t i) { return Words(_mm512_load_si512(states.rows[i])); };
    for (size_t offset = 0; offset < count * kBlockSize; offset += kBlockSize) {
        Words w[16];
        unroll<16>([&]<size_t kIndex> {
            const uint8_t* address = addresses[kIndex % kWidth] + offset + kIndex / kWidth * sizeof(Words);
            __builtin_prefetch(address + kPrefetchDistance);
            w[kIndex] = load_big_endian<Words>(address, std::make_index_sequence<sizeof(Words)>());
        });
        unroll<16 / kWidth>(
            [&]<size_t kSquare> { transpose<kWidth / 2>(w + kSquare * kWidth, std::make_index_sequence<kWidth>()); });
        Words variables[Rounds::kStateWords];
        unroll<Rounds::kStateWords>([&]<size_t kIndex> { variables[kIndex] = row(kIndex); });
        unroll<Rounds::kRounds>([&]<size_t kT> { Rounds::template round<kT>(variables, w); });
        unroll<Rounds::kStateWords>(
            [&]<size_t kIndex> { _mm512_store_si512(states.rows[kIndex], __m512i(row(kIndex) + variables[kIndex])); });
    }
}

template <class Rounds>
constexpr LaneKernel kernel_of(uint32_t least_lanes) {
    using Words = typename Rounds::Words;
    return {kLanes<Words>, kWordSize<Words>, Rounds::kStateWords * kWordSize<Words>,
            least_lanes,   begin<Rounds>,    add_blocks<Rounds>};
}

}  // namespace

constinit const LaneKernel kAvx512Kernels[3] = {kernel_of<Sha1Rounds>(6), kernel_of<Sha256Rounds>(8),
                                                kernel_of<Sha512Rounds>(3)};

}  // namespace softdpu::sha
