// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/restartable_copy.hpp"

#include <atomic>

#if defined(__x86_64__) && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#define SOFTDPU_HAS_RSEQ
#endif

namespace softdpu::link {

bool CopyPermit::holds() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);
#ifndef __x86_64__
    std::atomic_thread_fence(std::memory_order_acquire);
#endif
    return static_cast<ptrdiff_t>(__atomic_load_n(cancellation, __ATOMIC_ACQUIRE)) >= 0 &&
           __atomic_load_n(lifeline, __ATOMIC_ACQUIRE) == thread;
}

#ifdef SOFTDPU_HAS_RSEQ

bool has_restartable_copy() {
    const auto* area =
        reinterpret_cast<const volatile rseq*>(static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset);
    return __rseq_size > 0 && static_cast<int32_t>(area->cpu_id) >= 0;
}

bool restartable_copy(void* to, const void* from, size_t size, const CopyPermit& permit) {
    // The kernel moves a thread that it interrupts between 1 and 2 to 3. `rep movsb` keeps its progress in registers.
    asm volatile(
        ".pushsection .data.rel.ro, \"aw\"\n"
        ".balign 32\n"
        "4: .long 0, 0\n"
        ".quad 1f, 2f - 1f, 3f\n"
        ".popsection\n"
        "jmp 3f\n"
        ".byte 0x0f, 0xb9, 0x3d\n"  // Makes the signature part of an undefined instruction.
        ".long %c[signature]\n"
        "3: leaq 4b(%%rip), %%rax\n"
        "movq %%rax, %%fs:(%[descriptor])\n"
        "1: cmpq $0, (%[cancellation])\n"
        "jl 2f\n"
        "cmpl %[thread], (%[lifeline])\n"
        "jne 2f\n"
        "rep movsb\n"
        "2: movq $0, %%fs:(%[descriptor])\n"
        : "+&D"(to), "+&S"(from), "+&c"(size)
        : [descriptor] "r"(__rseq_offset + offsetof(rseq, rseq_cs)), [cancellation] "r"(permit.cancellation),
          [lifeline] "r"(permit.lifeline), [thread] "r"(permit.thread), [signature] "i"(RSEQ_SIG)
        : "rax", "cc", "memory");
    return size == 0;
}

#else

bool has_restartable_copy() { return false; }

bool restartable_copy(void* /*to*/, const void* /*from*/, size_t /*size*/, const CopyPermit& /*permit*/) {
    return false;
}

#endif

}  // namespace softdpu::link
