/* What the driver needs of a GPU. A real one has buffer objects and a command stream behind this;
 * crates/wavec-c/tests/c_api/simulator.c has the simulator. */

#ifndef GPU_H
#define GPU_H

#include <stddef.h>
#include <stdint.h>

/* Returns the address of a copy, which is a multiple of 256. */
uint64_t gpu_upload(const void *data, size_t size);
uint32_t gpu_read(uint64_t address);
void gpu_write_register(uint32_t offset, uint32_t value);
/* Runs a row of workgroups, and waits for them. */
void gpu_dispatch(uint32_t workgroups, uint32_t initiator);

#endif
