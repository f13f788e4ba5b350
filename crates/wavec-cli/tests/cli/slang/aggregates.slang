// Arrays of structures passed by value and by inout, indexed dynamically; a constant table.
#include "common.h"

struct Item { uint key; uint origin; }
static const uint primes[5] = { 2, 3, 5, 7, 11 };

void swap(inout Item a, inout Item b) { Item t = a; a = b; b = t; }

Item[6] sorted(Item items[6]) {
    for (int n = 1; n < 6; n++)
        for (int k = n; k > 0 && items[k - 1].key > items[k].key; k--)
            swap(items[k - 1], items[k]);
    return items;
}

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    Item items[6];
    for (uint k = 0; k < 6; k++) items[k] = Item((input[i + k] * 2654435761u) >> 24, k);
    Item chosen = sorted(items)[input[i] % 6];
    output[i] = chosen.key * 8 + chosen.origin + primes[input[i] % 5] * 10000;
}

// expect: 21288 71708 32034 110304 50732 20731 71057 31477
// expect: 111803 50073 20501 70819 31145 111565 51891 20169
// expect: 70589 30915 111241 51661 21987 70257 30685 111011
// expect: 51010 21328 71756 30026 110352 50772 21098 71424
