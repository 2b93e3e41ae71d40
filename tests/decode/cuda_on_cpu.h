// Runs a CUDA kernel's source on the CPU. A block's threads are fibres that run, one at a time, from barrier to barrier.
// Their order is shuffled at every turn, so a missing barrier shows as a wrong result.
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)

struct Index { unsigned x; };
static Index threadIdx, blockIdx;

namespace fibres {
struct Barrier { unsigned arrived = 0, round = 0; };
struct Fibre { ucontext_t context; bool done; const Barrier* barrier; unsigned round; char stack[1 << 15]; };
constexpr unsigned MAX_THREADS = 1024;
static Fibre all[MAX_THREADS];
static ucontext_t scheduler;
static Barrier block_barrier, warp_barriers[MAX_THREADS / 32];
static unsigned long long exchange[MAX_THREADS];
static unsigned count;
static std::function<void()> body;

static void wait(Barrier& barrier, unsigned members) {
    Fibre& self = all[threadIdx.x];
    self.barrier = &barrier, self.round = barrier.round;
    if (++barrier.arrived == members) barrier.arrived = 0, ++barrier.round;
    swapcontext(&self.context, &scheduler);
}

static void start() { body(), all[threadIdx.x].done = true; }

static void run_block(std::mt19937& random) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (unsigned thread : order) {
        Fibre& fibre = all[thread];
        getcontext(&fibre.context);
        fibre.context.uc_stack = {fibre.stack, 0, sizeof fibre.stack}, fibre.context.uc_link = &scheduler;
        fibre.done = false, fibre.barrier = nullptr;
        makecontext(&fibre.context, start, 0);
    }
    for (unsigned left = count; left;) {
        bool moved = false;
        std::shuffle(order.begin(), order.end(), random);
        for (unsigned thread : order) {
            Fibre& fibre = all[thread];
            if (fibre.done || (fibre.barrier && fibre.barrier->round == fibre.round)) continue;
            threadIdx.x = thread, moved = true;
            swapcontext(&scheduler, &fibre.context);
            left -= fibre.done;
        }
        if (!moved) abort();  // a barrier that not every thread reaches
    }
}

template <typename... Parameters, size_t... I>
void call(void (*kernel)(Parameters...), const char* slots, std::index_sequence<I...>) {
    static_assert(((sizeof(Parameters) == 8) && ...), "the launch code passes 64 bits for every argument");
    kernel(*reinterpret_cast<const Parameters*>(slots + 8 * I)...);
}

template <typename... Parameters>
int launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, const char* slots, size_t slot_count) {
    if (slot_count != sizeof...(Parameters)) return 1;
    static std::mt19937 random;
    count = threads, body = [=] { call(kernel, slots, std::index_sequence_for<Parameters...>{}); };
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block(random);
    return 0;
}
}  // namespace fibres

inline void __syncthreads() { fibres::wait(fibres::block_barrier, fibres::count); }

template <typename T> T __shfl_xor_sync(unsigned, T value, int gap) {
    const unsigned thread = threadIdx.x;
    memcpy(&fibres::exchange[thread], &value, sizeof value);
    fibres::wait(fibres::warp_barriers[thread / 32], 32);
    memcpy(&value, &fibres::exchange[thread ^ gap], sizeof value);
    fibres::wait(fibres::warp_barriers[thread / 32], 32);
    return value;
}

inline float __uint_as_float(unsigned bits) { float value; return memcpy(&value, &bits, 4), value; }
inline unsigned __float_as_uint(float value) { unsigned bits; return memcpy(&bits, &value, 4), bits; }
