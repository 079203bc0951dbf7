// The kernels, compiled for the CPU.

#include "host.h"

#include "../../cuda/kernels/assignments.cu"
#include "../../cuda/kernels/nsa.cu"

template <class Task> static Task read(const void* parameters) {
    Task task;
    memcpy(&task, parameters, sizeof task);
    return task;
}

// Returns why the launch failed, or null. For one thread at a time.
extern "C" const char* emulate(const char* name, u64 first_block, u32 blocks, u32 threads,
                               u32 shared_bytes, host::Region input, host::Region output,
                               const void* parameters, int ignored_line) {
    const auto from = static_cast<const float*>(input.start);
    const auto to = static_cast<u64*>(const_cast<void*>(output.start));
    if (strcmp(name, "snap") == 0) {
        host::kernel = [=] { snap(from, to, first_block, read<Nsa>(parameters)); };
    } else if (strcmp(name, "nsa") == 0) {
        host::kernel = [=] { nsa(from, to, first_block, read<Nsa>(parameters)); };
    } else if (strcmp(name, "assignments") == 0) {
        host::kernel = [=] { assignments(from, to, first_block, read<Assignments>(parameters)); };
    } else {
        return "there is no such kernel";
    }
    host::ignored_line = ignored_line;
    return host::launch(blocks, threads, shared_bytes, input, output);
}
