#include "compile/job/translation.h"

#include "base/packing.h"
#include "compile/toolchain/flags.h"

Bytes translation_pack(Arena *arena, const Translation *translation) {
    Text message = {.arena = arena};
    wire_put_string(&message, translation->ptx);
    wire_put_bytes(&message, translation->hook.size > 0 ? translation->hook.data : "",
                   translation->hook.size);
    wire_put_integer(&message, (int64_t)translation->symbols.count);
    for (size_t i = 0; i < translation->symbols.count; i++)
        wire_put_string(&message, translation->symbols.items[i]);
    return packing_pack(arena, (Bytes){message.data, message.size}, PACK_QUICKLY);
}

bool translation_unpack(Arena *arena, Bytes packed, Translation *translation) {
    WireReader reader = {.rest = packing_unpack(arena, packed)};
    *translation = (Translation){.ptx = wire_get_string(&reader)};
    translation->hook = wire_get_bytes(&reader);
    for (size_t left = wire_get_count(&reader, MAX_LAUNCHES); left > 0; left--)
        PUSH(arena, &translation->symbols, wire_get_string(&reader));
    return !reader.broken;
}

Build translation_as_build(const Build *build) {
    return (Build){
        .lasting = build->lasting,
        .summary = TRANSLATION_SUMMARY,
        .log = "",
        .sources = build->sources,
        .lookups = build->lookups,
        .cubin = build->translation,
        .code = digest_of(build->translation.data, build->translation.size),
        .entries = build->entries,
    };
}

void translation_pass_on(const Build *stored, Build *build) {
    build->lasting &= stored->lasting;
    build->sources = stored->sources;
    build->lookups = stored->lookups;
}

Digest translation_key(const CompileJob *job, const Compiler *compiler) {
    Arena scratch = {0};
    CompileJob front = *job;
    front.assembler = (Compiler){0};
    front.acf = NULL;
    front.passes = (PassChoices){0};
    front.options = (Strings){0};
    for (size_t i = 0; i < job->options.count; i++) {
        if (!text_starts_with(job->options.items[i], PTXAS_OPTIONS))
            PUSH(&scratch, &front.options, job->options.items[i]);
    }
    Hasher *hasher = hash_begin();
    hash_string(hasher, TRANSLATION_SUMMARY);
    hash_string(hasher, job_key(&front, compiler).hex);
    arena_free(&scratch);
    return hash_end(hasher);
}

bool translation_serves(const CompileJob *job) {
    return job->assembler.name && job->language != LANGUAGE_TILE;
}
