// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "libs/ec/kernels/kernel.hpp"
#include "libs/ec/kernels/plan.hpp"
#include "libs/ec/kernels/schedule.hpp"
#include "libs/ec/kernels/step.hpp"
#include "libs/ec/kernels/window.hpp"

namespace softdpu::ec {

// Makes a Kernel from an instruction set, which supplies:
//
//   Vector, load, store, load_partial, store_partial    A register of bytes; ^ adds two.
//   in_register                                         Stops the compiler from loading a value again at each use.
//   kCanStream, and if so stream and fence              Stores that bypass the cache.
//   kFormat, Factor, load_factor                        A coefficient, in the table and in registers.
//   Operand, operand                                    A Vector made ready for several products.
//   add_product; kFoldsProducts, and if so add_products Adds one product to a sum, or two at once.
//   vectors_per_step                                    How much of each row to hold in registers.
//
// `Isa` must be in an unnamed namespace, and code that its file runs must be a template on it: no std::min, no
// std::array. Otherwise the linker may pick that file's copy of a function for a CPU that lacks its instructions.
template <typename Isa>
class VectorKernel {
public:
    static consteval Kernel describe(std::string_view name, bool (*supported)()) {
        return {name, supported, table_size, prepare, run<false>, run<true>};
    }

private:
    static size_t table_size(size_t rows, size_t columns) { return plan_size(Isa::kFormat, rows, columns); }

    static void prepare(const uint8_t* coefficients, size_t rows, size_t columns, void* table) {
        write_plan(Isa::kFormat, coefficients, rows, columns, table);
    }

    // With few columns, fetching addresses and factors at each step costs as much as the arithmetic. Here their
    // number is a constant and they are local, so the compiler keeps them in registers. Returns where it stopped.
    template <PassShape kShape, bool kUpdate, size_t kColumns, bool kPrefetch>
    static size_t run_narrow(const Sweep& arguments) {
        using Window = FullWindow<Isa, kCacheLine / sizeof(typename Isa::Vector), true>;
        constexpr size_t kPerColumn = kUpdate ? 2 : 1;
        const uint8_t* src[kColumns * kPerColumn];
        uint16_t order[kColumns];
        SOFTDPU_UNROLL
        for (size_t i = 0; i < kColumns * kPerColumn; ++i) {
            src[i] = arguments.src[arguments.order[i / kPerColumn] * kPerColumn + i % kPerColumn];
            order[i / kPerColumn] = static_cast<uint16_t>(i / kPerColumn);
        }
        const uint8_t* parities[kShape.rows];
        uint8_t* dst[kShape.rows];
        SOFTDPU_UNROLL
        for (size_t r = 0; r < kShape.rows; ++r) {
            parities[r] = kUpdate ? arguments.parities[r] : nullptr;
            dst[r] = arguments.dst[r];
        }
        alignas(kCacheLine) uint8_t factors[kColumns * kShape.rows * Isa::kFormat.size];
        __builtin_memcpy(factors, arguments.factors, sizeof(factors));

        const Sweep sweep{src,      parities, dst, order, factors, kShape.tile != 0 ? kColumns : 0,
                          kColumns, 0,        0,   0,     0,       {}};
        const size_t end = arguments.end;
        const Stores stores = kPrefetch ? arguments.stores : Stores::kPlain;
        size_t offset = arguments.begin;
        for (; end - offset >= Window::kBytes; offset += Window::kBytes) {
            KernelStep<Isa, kShape, kUpdate, Window>::run(sweep, {offset, kPrefetch ? kPrefetchDistance : 0, stores});
        }
        return offset;
    }

    template <PassShape kShape, bool kUpdate, size_t kColumns>
    static void try_narrow(const Sweep& sweep, size_t& offset) {
        if (sweep.columns != kColumns || (kShape.tile != 0 && sweep.tiled_columns != kColumns)) return;
        const bool cold = sweep.prefetch_pace != 0 || sweep.stores != Stores::kPlain;
        offset = cold ? run_narrow<kShape, kUpdate, kColumns, true>(sweep)
                      : run_narrow<kShape, kUpdate, kColumns, false>(sweep);
    }

    template <PassShape kShape, bool kUpdate>
    static void run_sweep(const Sweep& arguments) {
        // Tall passes belong to wide codes, whose blocks compete for the same few sets of L1.
        using Full = FullWindow<Isa, Isa::vectors_per_step(kShape), kShape.rows <= 4>;
        constexpr size_t kVectorSize = sizeof(typename Isa::Vector);

        const Sweep sweep = arguments;  // A copy, which the stores cannot alias.
        size_t offset = sweep.begin;
        if constexpr (kUpdate && kShape.tile == 0 && kShape.rows <= kMaxSingleColumnRows) {
            try_narrow<kShape, kUpdate, 1>(arguments, offset);
        } else if constexpr (!kUpdate && kShape.rows == 2) {
            try_narrow<kShape, kUpdate, 4>(arguments, offset);
            try_narrow<kShape, kUpdate, 6>(arguments, offset);
            try_narrow<kShape, kUpdate, 8>(arguments, offset);
        }
        for (size_t ahead = sweep.prefetch_begin * kFullPace; sweep.end - offset >= Full::kBytes;
             offset += Full::kBytes, ahead += Full::kBytes * sweep.prefetch_pace) {
            const size_t distance = sweep.prefetch_pace == 0 ? 0 : ahead / kFullPace - offset;
            KernelStep<Isa, kShape, kUpdate, Full>::run(sweep, {offset, distance, sweep.stores});
        }
        for (; offset < sweep.end; offset += kVectorSize) {
            const size_t left = sweep.end - offset;
            KernelStep<Isa, kShape, kUpdate, EdgeWindow<Isa>>::run(sweep,
                                                                   {offset, left < kVectorSize ? left : kVectorSize});
        }
    }

    template <bool kUpdate, size_t... kIndex>
    static consteval Loops make_loops(std::index_sequence<kIndex...> /*shapes*/) {
        Loops loops{{run_sweep<kPassShapes[kIndex], kUpdate>...}, nullptr, kUpdate};
        if constexpr (Isa::kCanStream) {
            loops.finish_streaming = Isa::fence;
        }
        return loops;
    }

    template <bool kUpdate>
    static void run(const void* table, size_t rows, size_t columns, const uint8_t* const* src, uint8_t* const* dst,
                    size_t length) {
        static constexpr Loops kLoops = make_loops<kUpdate>(std::make_index_sequence<kPassShapeCount>{});
        run_plan(kLoops, table, rows, columns, src, dst, length);
    }
};

}  // namespace softdpu::ec
