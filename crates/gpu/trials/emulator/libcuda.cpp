// A stand-in for NVIDIA's driver over the emulator, so that tests can run the real helper too.
// It has 128 MB, and hides its device as the driver does. CUDA_MAJOR is the release that it is for,
// and unless TAKES_CODE it can load no kernel.

#include "emulator.cpp"

#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <thread>

#include <unistd.h>

enum {
    SUCCESS,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    NO_DEVICE = 100,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT,
    LAUNCH_FAILED = 719
};
enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR };

static std::map<void*, u64> allocations;
static void* current;

static host::Region allocation(void* argument) {
    void* const start = *static_cast<void**>(argument);
    return {start, allocations.at(start)};
}

extern "C" {

int cuInit(u32) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible) return NO_DEVICE;
    std::thread(pause).detach();  // the driver has threads of its own
    return SUCCESS;
}

int cuDriverGetVersion(int* version) { return *version = 1000 * CUDA_MAJOR + 40, SUCCESS; }
int cuDeviceGet(int* device, int) { return *device = 0, SUCCESS; }
int cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "emulator"), SUCCESS; }

int cuDeviceGetAttribute(int* value, int which, int) {
    *value = which == MAJOR ? 8 : which == MINOR ? 6 : 1;
    return which == MAJOR || which == MINOR || which == MULTIPROCESSORS ? SUCCESS : INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &current, SUCCESS; }
int cuCtxSetCurrent(void* context) { return current = context, SUCCESS; }
int cuCtxSynchronize() { return SUCCESS; }
int cuMemHostRegister_v2(void*, size_t, u32) { return SUCCESS; }

int cuModuleLoadData(void** module, const void* image) {
    if (!current) return INVALID_CONTEXT;
    *module = &current;
    return TAKES_CODE && memcmp(image, "\177ELF", 4) == 0 ? SUCCESS : INVALID_IMAGE;
}

int cuModuleGetFunction(const char** function, void*, const char* name) {
    static std::set<std::string> names;
    return *function = names.emplace(name).first->c_str(), SUCCESS;
}

int cuMemAlloc_v2(void** start, size_t bytes) {
    u64 total = bytes;
    for (const auto& [_, size] : allocations) total += size;
    if (total > 128 << 20) return OUT_OF_MEMORY;
    *start = memset(malloc(bytes), 0xff, bytes);
    return allocations[*start] = bytes, SUCCESS;
}

int cuMemFree_v2(void* start) { return allocations.erase(start), free(start), SUCCESS; }
int cuMemsetD8_v2(void* to, unsigned char byte, size_t bytes) {
    return memset(to, byte, bytes), SUCCESS;
}
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) {
    return memcpy(to, from, bytes), SUCCESS;
}
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
    return memcpy(to, from, bytes), SUCCESS;
}

int cuLaunchKernel(const char* name, u32 blocks, u32, u32, u32 threads, u32, u32, u32 shared_bytes,
                   void*, void** arguments, void**) {
    const char* fault =
        emulate(name, *static_cast<u64*>(arguments[2]), blocks, threads, shared_bytes,
                allocation(arguments[0]), allocation(arguments[1]), arguments[3], 0);
    return fault ? LAUNCH_FAILED : SUCCESS;
}
}
