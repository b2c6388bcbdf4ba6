// General unpooling, step 1 of 3. Indices may repeat and point anywhere, so the inputs first settle which of them
// owns each output element, and then each output element asks its owner. A work-item marks one as having none.
#include "pool/indexing.h"

KERNEL void unpooling_clear(__global int *owners, const int count)
{
    if (get_global_id(0) < (size_t)count) owners[get_global_id(0)] = NO_INDEX;
}
