#include "base/hash.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

static const char HEX[] = "0123456789abcdef";

static void update(Hasher *hasher, const void *data, size_t size) {
    if (!EVP_DigestUpdate((EVP_MD_CTX *)hasher, data, size))
        abort();
}

Hasher *hash_begin(void) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL))
        abort();
    return (Hasher *)context;
}

void hash_integer(Hasher *hasher, int64_t value) {
    unsigned char bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)((uint64_t)value >> (8 * i));
    update(hasher, bytes, sizeof bytes);
}

void hash_bytes(Hasher *hasher, const void *data, size_t size) {
    hash_integer(hasher, (int64_t)size);
    update(hasher, data, size);
}

void hash_string(Hasher *hasher, const char *text) {
    hash_bytes(hasher, text, strlen(text));
}

Digest hash_end(Hasher *hasher) {
    unsigned char sum[EVP_MAX_MD_SIZE];
    if (!EVP_DigestFinal_ex((EVP_MD_CTX *)hasher, sum, NULL))
        abort();
    EVP_MD_CTX_free((EVP_MD_CTX *)hasher);
    Digest digest = {0};
    for (size_t i = 0; i < sizeof digest.hex / 2; i++) {
        digest.hex[2 * i] = HEX[sum[i] >> 4];
        digest.hex[2 * i + 1] = HEX[sum[i] & 15];
    }
    return digest;
}

Digest digest_of(const void *data, size_t size) {
    Hasher *hasher = hash_begin();
    update(hasher, data, size);
    return hash_end(hasher);
}

bool digest_equal(const Digest *a, const Digest *b) {
    return strcmp(a->hex, b->hex) == 0;
}

bool digest_parse(const char *text, Digest *digest) {
    size_t digits = sizeof digest->hex - 1;
    if (strspn(text, HEX) != digits || text[digits] != '\0')
        return false;
    memcpy(digest->hex, text, sizeof digest->hex);
    return true;
}
