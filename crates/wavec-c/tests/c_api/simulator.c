/* The example's GPU: each call is a line to example.rs, which answers with a number. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"

static uint64_t answer(void) {
    uint64_t number;
    if (puts("") < 0 || fflush(stdout) || scanf("%" SCNu64, &number) != 1)
        exit(3);
    return number;
}

uint64_t gpu_upload(const void *data, size_t size) {
    printf("upload");
    for (size_t i = 0; i < size; i++)
        printf(" %d", ((const uint8_t *)data)[i]);
    return answer();
}

uint32_t gpu_read(uint64_t address) {
    printf("read %" PRIu64, address);
    return answer();
}

void gpu_write_register(uint32_t offset, uint32_t value) {
    printf("write %" PRIu32 " %" PRIu32, offset, value);
    answer();
}

void gpu_dispatch(uint32_t workgroups, uint32_t initiator) {
    printf("dispatch %" PRIu32 " %" PRIu32, workgroups, initiator);
    answer();
}
