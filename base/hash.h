// SHA-256 digests, the identity of code, launches and workloads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The first 128 bits of a SHA-256, as lower-case hex. {0} means "none".
typedef struct {
    char hex[33];
} Digest;

// Every hash_begin needs its hash_end. Each item is framed, so ("ab", "c") and ("a", "bc") differ.
typedef struct Hasher Hasher;
Hasher *hash_begin(void);
void hash_bytes(Hasher *hasher, const void *data, size_t size);
void hash_string(Hasher *hasher, const char *text);
void hash_integer(Hasher *hasher, int64_t value);
Digest hash_end(Hasher *hasher);

// The digest of the bytes alone, as the start of what sha256sum prints.
Digest digest_of(const void *data, size_t size);

bool digest_equal(const Digest *a, const Digest *b);

// False unless `text` is exactly 32 lower-case hex digits.
bool digest_parse(const char *text, Digest *digest);
