// A persistent kernel, or megakernel: many launches in one, for a CPU, where waking the cores takes longer than
// most layers of a small model.
//
// Each work-item is a worker that goes through all the stages. It runs its own share of a stage from the front,
// which keeps a part of each image in its cache from layer to layer, then others' shares from the back.
// It waits only for work that a running worker has claimed, so the driver need not run workers at the same time.
//
// TASKS  `X(0) X(1) ...` for the functions task_0, task_1, ... of task.h, which come before this file

// Its `items` work-items are claimed `grain` at a time, in `units` claims.
typedef struct {
    uint task, items, grain, units;
} CallHeader;

// Where its call starts among the table's words, and where its pointers' places do. Equal layers share a call.
typedef struct {
    uint call, places;
} Stage;

// Each has a cache line to itself. A megakernel leaves them all zero.
typedef struct {
    uint value, padding[15];
} Counter;

#define READ(counter) __atomic_load_n(&(counter)->value, __ATOMIC_ACQUIRE)
#define ADD(counter, amount) __atomic_fetch_add(&(counter)->value, amount, __ATOMIC_ACQ_REL)
#ifdef __x86_64__
#define PAUSE() __builtin_ia32_pause()
#else
#define PAUSE() (void)0
#endif

// A share's counter holds the claims from its front in the low half, and those from its back in the high.
#define FROM_BACK 0x10000

static __attribute__((always_inline)) uint claims(const uint state)
{
    return state % FROM_BACK + state / FROM_BACK;
}

// Runs what is left of a share, and returns the number of units.
static __attribute__((always_inline)) uint drain(
    __global Counter *share, const uint begin, const uint end, const bool is_own, const CallHeader call,
    const Arguments arguments)
{
    uint count = 0;
    for (; claims(READ(share)) < end - begin; count++) {
        const uint state = ADD(share, is_own ? 1 : FROM_BACK);
        if (claims(state) >= end - begin) break;
        const uint unit = is_own ? begin + state % FROM_BACK : end - 1 - state / FROM_BACK;
        const Item first = {unit * call.grain, call.items};
        Arguments unread = arguments;
        switch (call.task) {
#define X(number) case number: task_##number(first, min(first.id + call.grain, call.items), &unread); break;
            TASKS
        }
    }
    return count;
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define BUFFERS(X) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c) EIGHT(X, d) EIGHT(X, e)
#define PARAMETER(name) , __global char *name
#define LISTED(name) , name

// `own` starts with this and with small constants. Then come the counters, the stages, and the words they point to.
typedef struct {
    uint counters_at, stages, workers;
} Header;

__kernel void megakernel(__local char *scratch, __global char *own BUFFERS(PARAMETER))
{
    __global char *const buffers[] = {own BUFFERS(LISTED)};
    const __global Header *const header = (const __global Header *)own;
    const uint stages = header->stages, workers = header->workers;
    __global Counter *const counters = (__global Counter *)(own + header->counters_at);
    __global Counter *const end = counters + 2 + stages * (workers + 1);
    const __global Stage *const table = (const __global Stage *)end;
    const __global uint *const words = (const __global uint *)(table + stages);
    __global Counter *const arrivals = counters, *const departures = counters + 1;
    const uint worker = ADD(arrivals, 1);

    for (uint number = 0; number < stages && worker < workers; number++) {
        const __global uint *const values = words + table[number].call, *const places = words + table[number].places;
        const CallHeader call = *(const __global CallHeader *)values;
        const Arguments arguments = {values + sizeof(call) / sizeof(uint), places, buffers, scratch};
        __global Counter *const done = counters + 2 + number * (workers + 1), *const shares = done + 1;
        for (uint turn = 0; turn < workers && READ(done) < call.units; turn++) {
            const uint owner = (worker + turn) % workers;
            const uint begin = (call.units * owner + workers - 1) / workers;
            const uint next = (call.units * (owner + 1) + workers - 1) / workers;
            const uint count = drain(shares + owner, begin, next, turn == 0, call, arguments);
            if (count) ADD(done, count);
        }
        while (READ(done) < call.units) PAUSE();
    }

    if (ADD(departures, 1) + 1 == get_num_groups(0))
        for (__global Counter *counter = counters; counter < end; counter++) counter->value = 0;
}
