// A checksum that is the same on every machine. It detects changes, and is not cryptographic.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Returns the 64-bit FNV-1a hash of the `length` `bytes`.
static inline uint64_t compute_checksum(const char *bytes, size_t length) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t k = 0; k < length; k++)
        hash = (hash ^ (unsigned char)bytes[k]) * 0x100000001B3U;
    return hash;
}
