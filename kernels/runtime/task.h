// A kernel as a function that megakernel.cl calls. The host gives the kernel `item_` as a first parameter, and
// adds a TASK that reads the other arguments and runs some work-items.
// So only a kernel itself may ask for its work-item's number: its helpers take that as an argument.
#pragma once

typedef struct {
    uint id, count;
} Item;

// The arguments that are yet to be read, and the memory that they may point into.
typedef struct {
    const __global uint *words, *places;
    __global char *const *buffers;
    __local char *scratch;
} Arguments;

#define TASK(name) \
    static __attribute__((noinline, flatten)) void name(Item item_, const uint end_, Arguments *arguments_)

#define IN_MEGAKERNEL  // prelude.h then makes each KERNEL a plain function
#define reqd_work_group_size(x, y, z) unused

#define get_global_id(axis) ((size_t)item_.id)
#define get_global_size(axis) ((size_t)item_.count)
#define get_group_id(axis) get_global_id(axis)
#define get_local_id(axis) ((size_t)0)
#define get_local_size(axis) ((size_t)1)

#define NEXT_WORDS(count) ((arguments_->words += (count)) - (count))
#define NEXT_VALUE(type, name) const type name = *(const __global type *)NEXT_WORDS(sizeof(type) / sizeof(uint))
#define NEXT_LOCAL(name) __local void *const name = arguments_->scratch + *NEXT_WORDS(1)
#define NEXT_GLOBAL(name) __global void *const name = pointer_at((arguments_->places += 2) - 2, arguments_)

// A place is a buffer, counted from 1 with 0 for the null pointer, and an offset in units of 64 bytes.
static __attribute__((always_inline)) __global void *pointer_at(const __global uint *place, const Arguments *arguments)
{
    return place[0] ? arguments->buffers[place[0] - 1] + (size_t)place[1] * 64 : 0;
}
