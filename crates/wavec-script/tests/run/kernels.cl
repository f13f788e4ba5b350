// OpenCL kernels for clang, without its libraries. code_objects.rs has their results.

#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GLOBAL_ID (__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + LOCAL_ID)
#define BARRIER \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier(); \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")

kernel void saxpy(global float *y, global const float *x, float a, ushort count) {
    if (GLOBAL_ID < count)
        y[GLOBAL_ID] += a * x[GLOBAL_ID];
}

// Each invocation writes its place in the grid, one decimal digit for each axis.
kernel void places(global uint *out) {
    uint x = GLOBAL_ID;
    uint y = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y()
        + __builtin_amdgcn_workitem_id_y();
    uint z = __builtin_amdgcn_workgroup_id_z() * __builtin_amdgcn_workgroup_size_z()
        + __builtin_amdgcn_workitem_id_z();
    out[(z * __builtin_amdgcn_grid_size_y() + y) * __builtin_amdgcn_grid_size_x() + x] =
        100 * z + 10 * y + x;
}

// Fixed and dynamic LDS, barriers and atomics.
kernel void sum(global uint *out, local uint *partial) {
    local uint groups_largest;
    groups_largest = 0;
    partial[LOCAL_ID] = GLOBAL_ID;
    BARRIER;
    __atomic_fetch_max(&groups_largest, GLOBAL_ID, __ATOMIC_RELAXED);
    for (uint step = __builtin_amdgcn_workgroup_size_x() / 2; step != 0; step /= 2) {
        if (LOCAL_ID < step)
            partial[LOCAL_ID] += partial[LOCAL_ID + step];
        BARRIER;
    }
    if (LOCAL_ID == 0) {
        __atomic_fetch_add(&out[0], partial[0], __ATOMIC_RELAXED);
        __atomic_fetch_add(&out[1], groups_largest, __ATOMIC_RELAXED);
    }
}

// An array that is too large for registers: the number of primes below the ID plus 30.
kernel void sieve(global uint *out) {
    uint end = GLOBAL_ID + 30, crossed[160], primes = 0;
    for (uint n = 0; n < end; n++)
        crossed[n] = 0;
    for (uint n = 2; n < end; n++) {
        primes += !crossed[n];
        for (uint multiple = n * n; multiple < end; multiple += n)
            crossed[multiple] = 1;
    }
    out[GLOBAL_ID] = primes;
}

constant uint squares[] = {0, 1, 4, 9}, cubes[] = {0, 1, 8, 27};
constant uint *constant powers[] = {squares, cubes, squares + 1};

// A table of pointers, which the loader relocates.
kernel void tables(global uint *out) {
    out[GLOBAL_ID] = powers[GLOBAL_ID % 3][GLOBAL_ID / 3];
}

// Divisions of 64 bits, which are long sequences.
kernel void wide(global ulong *out, ulong dividend, double numerator) {
    out[2 * GLOBAL_ID] = dividend / (GLOBAL_ID + 3);
    out[2 * GLOBAL_ID + 1] = as_ulong(numerator / (GLOBAL_ID + 3));
}

static uint fibonacci(uint n) {
    volatile uint terms[16];
    terms[0] = 0;
    terms[1] = 1;
    for (uint i = 2; i <= n; i++)
        terms[i] = terms[i - 1] + terms[i - 2];
    return terms[n];
}

static uint square(uint n) {
    return n * n;
}

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

// Functions that lie before their caller, through a pointer, so that the stack has no known size.
kernel void calls(global uint *out) {
    __typeof__(&square) volatile function = GLOBAL_ID < 7 ? &fibonacci : &square;
    out[GLOBAL_ID] = function(GLOBAL_ID);
}

#ifndef __GFX6__
__attribute__((noinline)) static void add(uint *anywhere, uint value) {
    *anywhere += value;
}

// Flat addresses of scratch memory, LDS and global memory.
kernel void anywhere(global uint *out) {
    local uint shared[8];
    uint own = 100;
    shared[LOCAL_ID] = 20;
    add(&own, LOCAL_ID);
    add(&shared[LOCAL_ID], own);
    add(&out[LOCAL_ID], shared[LOCAL_ID]);
}
#endif
