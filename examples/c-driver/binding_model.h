/* A binding model with numbered slots. Element n of binding b is slot b + n of one table, which
 * holds addresses and sizes instead of hardware descriptors. Push constants are always in SGPRs. */

#ifndef BINDING_MODEL_H
#define BINDING_MODEL_H

#include <wavec.h>

typedef struct {
    uint32_t address_low, address_high, bytes, spare;
} Slot;

/* All that the code depends on, so it is also what a cache's key must cover. */
typedef struct {
    uint32_t slot_count;
} SlotLayout;

/* The index of the WAVEC_USER_DATA_DRIVER_ADDRESS that points to the table. */
enum { SLOT_TABLE };

/* `layout` must outlive the compilations. */
WavecShaderAbi slot_abi(SlotLayout *layout);

#endif
