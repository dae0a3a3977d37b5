// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "ec/kernels/kernel.hpp"
#include "ec/kernels/plan.hpp"
#include "ec/kernels/schedule.hpp"
#include "ec/kernels/step.hpp"
#include "ec/kernels/window.hpp"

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

    template <PassShape kShape, bool kUpdate>
    static void run_sweep(const Sweep& arguments) {
        // Tall passes belong to wide codes, whose blocks compete for the same few sets of L1.
        using Full = FullWindow<Isa, Isa::vectors_per_step(kShape), kShape.rows <= 4>;
        constexpr size_t kVectorSize = sizeof(typename Isa::Vector);

        const Sweep sweep = arguments;  // A copy, which the stores cannot alias.
        size_t offset = sweep.begin;
        for (size_t ahead = sweep.prefetch_begin * kFullPace; sweep.end - offset >= Full::kBytes;
             offset += Full::kBytes, ahead += Full::kBytes * sweep.prefetch_pace) {
            const size_t distance = sweep.prefetch_pace == 0 ? 0 : ahead / kFullPace - offset;
            Step<Isa, kShape, kUpdate, Full>::run(sweep, {offset, distance, sweep.stores});
        }
        for (; offset < sweep.end; offset += kVectorSize) {
            const size_t left = sweep.end - offset;
            Step<Isa, kShape, kUpdate, EdgeWindow<Isa>>::run(sweep, {offset, left < kVectorSize ? left : kVectorSize});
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
