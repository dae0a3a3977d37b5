// SPDX-License-Identifier: Apache-2.0
#include "runtime/diag/rules.hpp"

namespace softdpu::diag {

std::span<const RuleText> rules() {
    static constexpr RuleText kRules[] = {
        {"source-changed", "The bytes of a source changed between its task's submit and its callback",
         "Leave the source alone until the callback; submit a task that reads another's output from that one's "
         "callback"},
        {"overlapping-writes", "Two tasks that were in flight together wrote the same bytes",
         "Give each task a destination of its own, or submit the second from the callback of the first"},
        {"released-in-use", "A buffer, mmap, matrix, key or task was released while it was in use",
         "Release things after the callbacks of the tasks that use them, and buffers before their mmap", true},
        {"task-submitted-twice", "A task was submitted while it was in flight",
         "Submit it again from its callback or later, or allocate another", true},
        {"task-changed-in-flight", "A setter was called on a task in flight, or on one of its buffers",
         "Change a task and its buffers only after its callback", true},
        {"task-used-after-free", "A call got a task that was freed",
         "Read what you need from a task before doca_task_free", true},
        {"stale-handle", "A call got an object that was destroyed, a buffer that was released or a closed device",
         "Drop every copy of a handle when its object ends", true},
        {"wrong-handle", "A call got a handle of another type, or a pointer that is no handle",
         "Pass what the create call gave, and convert with the as_ calls, never with a cast"},
        {"engine-shared", "A thread progressed an engine, or submitted to it, while another was progressing it",
         "Give each thread a progress engine and contexts of its own, or hold one lock around all these calls", true},
        {"engine-reentered", "doca_pe_progress was called from one of that engine's callbacks",
         "Return from the callback, and go on in the loop that called doca_pe_progress", true},
        {"task-never-flushed", "A task waits for a flush, or its report for a later task, that does not come",
         "End each batch with a task that has DOCA_TASK_SUBMIT_FLAG_FLUSH and lacks OPTIMIZE_REPORTS"},
        {"task-never-progressed", "A task's callback is due, and nothing progresses its engine",
         "Call doca_pe_progress on the engine that the task's context is connected to"},
        {"context-stuck-stopping", "A context stays STOPPING, because the program holds one of its tasks",
         "Call doca_task_free on every task, also in error callbacks, and progress until the context is IDLE", true},
        {"imported-memory-touched", "The CPU read or wrote an address of an imported mmap",
         "The address is the exporter's; copy the bytes with a DMA or RDMA task", true},
        {"alive-at-exit", "An object was not destroyed, freed or closed when the program ended",
         "End objects in the reverse of the order in which they were made, and check each call's result"},
        {"memory-remapped", "A task used memory that was unmapped, replaced or protected after doca_mmap_start",
         "A card keeps using the pages that it pinned; stop the mmap before changing its memory, and start it again",
         true},
        {"locked-memory-limit", "Started mmaps hold more memory than RLIMIT_MEMLOCK lets a card pin",
         "Raise the limit (ulimit -l, or LimitMEMLOCK in a unit), grant CAP_IPC_LOCK, or map less", true},
        {"copy-overlaps", "A DMA task's source and destination share bytes",
         "A card copies in no fixed order; go through a third buffer", true},
        {"data-outside-buffer", "A buffer's data was put outside its span",
         "Make the buffer span all the memory in which its data moves"},
        {"invalidated-data-read", "A task read bytes that a cache invalidation had discarded",
         "Invalidate only data that is no longer needed, and write it anew before the next read"},
        {"unrecoverable-losses",
         "A Vandermonde matrix cannot recover from every loss of as many blocks as it has parities",
         "Use a Cauchy matrix, or at most 3 parities", true},
        {"flow-entries-unprocessed", "Operations on Flow entries were queued, and never processed",
         "Call doca_flow_entries_process on that port and queue until each has had its callback", true},
        {"flow-entry-not-exported", "An entry came before its pipe was prepared for the DPA, or after its export",
         "Prepare the pipe, then add its entries, then call doca_flow_dpa_pipe_export", true},
        {"inherited-handle", "A forked child used an object that its parent made",
         "Make the child's objects after the fork", true},
        {"message-too-long", "A message was longer than the receive that was posted for it",
         "Post receives that hold the longest message", true},
        {"iv-reused", "Two messages were encrypted with one AES-GCM key and one IV",
         "Give each message under a key an IV of its own, such as a counter of 12 bytes", true},
        {"input-left-over", "A compressed stream ended before its source did",
         "Give a task one whole stream and nothing else; decompress further members with tasks of their own", true},
        {"map-overrun", "A target region wrote past the end of mapped data",
         "Make the map clause cover every element that the region touches"},
        {"device-pointer-on-host", "The host's CPU read or wrote through a pointer of the OpenMP device",
         "Use it only in a target region, with is_device_ptr; fetch the data with target update or omp_target_memcpy",
         true},
        {"device-pointer-to-mpi", "An MPI call got a pointer of the OpenMP device as a buffer",
         "MPI cannot reach the DPU's memory; pass the host's buffer, with target update before a send and after a "
         "receive",
         true},
    };
    static_assert(std::size(kRules) == static_cast<size_t>(Rule::kDevicePointerToMpi) + 1);
    return kRules;
}

}  // namespace softdpu::diag
