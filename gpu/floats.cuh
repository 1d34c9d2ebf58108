// Floats of any format, as bits within a word of 64. The harness checks captured launches with
// these. They are also C, so that tests can run them without a GPU.
#pragma once

// As ElementFormat in kernels/snapshot.h.
typedef struct {
    int bytes;
    int fraction_bits; // 0 for what must be equal bit for bit
    unsigned long long not_finite;
} FloatFormat;

enum {
    BINADES = 256,        // of a histogram of magnitudes
    BINADE_OF_ONE = 128,  // which has [1, 2)
    LARGEST_BINADE = 188, // above 2^60, a value is taken for a mask or a sentinel
};

__device__ inline unsigned long long float_magnitude_mask(FloatFormat format) {
    return ~0ull >> (65 - 8 * format.bytes);
}

// The element that begins at bit `shift`.
__device__ inline unsigned long long float_in_word(unsigned long long word, int shift,
                                                   FloatFormat format) {
    return word >> shift & ~0ull >> (64 - 8 * format.bytes);
}

// The exponent of its last place.
__device__ inline int float_last_place(unsigned long long bits, FloatFormat format) {
    int bias = (1 << (8 * format.bytes - 2 - format.fraction_bits)) - 1;
    int exponent = (int)((bits & float_magnitude_mask(format)) >> format.fraction_bits);
    return (exponent > 0 ? exponent : 1) - bias - format.fraction_bits;
}

// It must be finite.
__device__ inline double float_value(unsigned long long bits, FloatFormat format) {
    unsigned long long magnitude = bits & float_magnitude_mask(format);
    unsigned long long one = 1ull << format.fraction_bits;
    unsigned long long digits = magnitude < one ? magnitude : one | (magnitude & (one - 1));
    double value = ldexp((double)digits, float_last_place(bits, format));
    return magnitude == bits ? value : -value;
}

// Shrinks each normal float by a random factor of less than 2. Signs, zeros, infinities and NaNs
// stay, and so do most of the things that a kernel may count on.
__device__ inline unsigned long long float_perturb(unsigned long long word,
                                                   unsigned long long random, FloatFormat format) {
    unsigned long long one = 1ull << format.fraction_bits;
    for (int shift = 0; shift < 64; shift += 8 * format.bytes) {
        unsigned long long magnitude = word >> shift & float_magnitude_mask(format);
        if (magnitude >= 2 * one && magnitude < format.not_finite)
            word -= (random >> shift & (one - 1)) << shift;
    }
    return word;
}

// How far two elements with different bits are apart, beyond one last place, as a share of
// |expected| + typical. Negative if no tolerance can bridge them.
__device__ inline double float_deviation(unsigned long long bits, unsigned long long expected,
                                         double typical, FloatFormat format) {
    unsigned long long mask = float_magnitude_mask(format);
    unsigned long long least_nan = format.not_finite + (format.not_finite < mask);
    if (format.fraction_bits == 0)
        return -1;
    if ((bits & mask) >= format.not_finite || (expected & mask) >= format.not_finite)
        return (bits & mask) >= least_nan && (expected & mask) >= least_nan ? 0 : -1;
    double wanted = float_value(expected, format);
    double excess =
        fabs(float_value(bits, format) - wanted) - ldexp(1.0, float_last_place(expected, format));
    return excess > 0 ? excess / (fabs(wanted) + typical) : 0;
}

// Its place in a histogram of magnitudes; -1 if it says nothing of the size of results.
__device__ inline int float_binade(unsigned long long bits, FloatFormat format) {
    unsigned long long magnitude = bits & float_magnitude_mask(format);
    if (magnitude == 0 || magnitude >= format.not_finite)
        return -1;
    int binade = BINADE_OF_ONE + ilogb(float_value(magnitude, format));
    return binade >= 0 && binade < LARGEST_BINADE ? binade : -1;
}
