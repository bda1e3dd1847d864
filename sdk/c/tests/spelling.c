// Values and types as the golden streams spell them.

#include "replay.h"

void say_bytes(const void *bytes, size_t length) {
    SAY("x");
    for (size_t i = 0; i < length; i++) SAY("%02x", ((const uint8_t *)bytes)[i]);
}

void say_reals(const double *reals, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &reals[i], sizeof bits);
        SAY("%s%016" PRIx64, i ? "," : "", bits);
    }
}

static void say_pairs(const KenningValue *value) {
    bool is_map = value->kind == KENNING_VALUE_MAP;
    SAY(is_map ? "(" : "{");
    for (uint32_t i = 0; i < value->count; i++) {
        if (i) SAY(";");
        if (is_map) say_value(&value->items[2 * i]), SAY("=");
        say_value(&value->items[2 * i + 1]);
    }
    SAY(is_map ? ")" : "}");
}

void say_value(const KenningValue *value) {
    switch (value->kind) {
        case KENNING_VALUE_SIGNED: SAY("%" PRId64, value->signed_number); break;
        case KENNING_VALUE_REALS:
        case KENNING_VALUE_BOX:
        case KENNING_VALUE_BALL: say_reals(value->reals, value->count); break;
        case KENNING_VALUE_STRING:
        case KENNING_VALUE_BYTES: say_bytes(value->bytes, value->count); break;
        case KENNING_VALUE_LIST:
            SAY("[");
            for (uint32_t i = 0; i < value->count; i++) {
                if (i) SAY(";");
                say_value(&value->items[i]);
            }
            SAY("]");
            break;
        case KENNING_VALUE_STRUCT:
        case KENNING_VALUE_MAP: say_pairs(value); break;
        case KENNING_VALUE_NONE: SAY("-"); break;
        default: SAY("%" PRIu64, value->number);
    }
}

void say_type(const KenningType *type) {
    CHECK(type->code == 19 || !type->is_rotation);
    SAY("%u", type->is_rotation ? 27 : type->code);
    if (type->code < 10 || (type->code >= 12 && type->code <= 14) || (type->code >= 24 && type->code <= 26)) return;
    SAY("(");
    if (type->code == 15) {
        say_reals((double[]){type->min, type->max}, 2);
        SAY(",");
    }
    if (type->bits) SAY("%u", type->bits);
    for (uint32_t i = 0; i < type->name_count; i++) {
        if (i) SAY(",");
        say_bytes(type->names[i], strlen(type->names[i]));
        if (type->members) SAY(","), say_type(type->members[i]);
    }
    if (type->code >= 21 && type->code != 28 && type->code != 29) SAY("%u%s", type->cap, type->element ? "," : "");
    if (type->key) say_type(type->key), SAY(",");
    if (type->element) say_type(type->element);
    SAY(")");
}

uint32_t parse_reals(const char **at, double *reals) {
    for (uint32_t count = 1;; count++, ++*at) {
        uint64_t bits = strtoull(*at, NULL, 16);
        CHECK(count <= 6);
        memcpy(&reals[count - 1], &bits, sizeof bits);
        *at += 16;
        if (**at != ',') return count;
    }
}

static uint32_t kind_of(uint32_t code) {
    switch (code) {
        case 1: return KENNING_VALUE_BOOL;
        case 20: return KENNING_VALUE_ENUM;
        case 21: return KENNING_VALUE_STRING;
        case 22: return KENNING_VALUE_BYTES;
        case 28: return KENNING_VALUE_STRUCT;
        case 31: return KENNING_VALUE_MAP;
        case 30:
        case 23: return KENNING_VALUE_LIST;
        case 24: return KENNING_VALUE_REFERENCE;
        case 25: return KENNING_VALUE_BOX;
        case 26: return KENNING_VALUE_BALL;
        default:
            return code >= 12                ? KENNING_VALUE_REALS
                   : code <= 5 || code == 10 ? KENNING_VALUE_UNSIGNED
                                             : KENNING_VALUE_SIGNED;
    }
}

static KenningValue parse_pairs(const char **at, const KenningType *type) {
    KenningValue *items = scratch(2 * strlen(*at) * sizeof *items),
                 value = {.kind = kind_of(type->code), .items = items};
    for (++*at; !strchr("})", **at); *at += **at == ';', value.count++) {
        *items++ = type->key ? parse_value(at, type->key) : kenning_string(type->names[value.count]);
        *at += type->key != NULL;
        *items++ = parse_value(at, type->key ? type->element : type->members[value.count]);
    }
    ++*at;
    return value;
}

KenningValue parse_value(const char **at, const KenningType *type) {
    if (type->key || type->members) return parse_pairs(at, type);
    if (type->code == 29) {
        if (**at != '-' || !strchr(";]})", (*at)[1])) return parse_value(at, type->element);
        ++*at;
        return (KenningValue){.kind = KENNING_VALUE_NONE};
    }
    KenningValue value = {.kind = kind_of(type->code)};
    if (value.kind == KENNING_VALUE_REALS || value.kind >= KENNING_VALUE_BOX) {
        value.count = parse_reals(at, value.reals);
    } else if (value.kind == KENNING_VALUE_LIST) {
        KenningValue *items = scratch(strlen(*at) * sizeof *items);
        for (++*at; **at != ']'; *at += **at == ';') items[value.count++] = parse_value(at, type->element);
        value.items = items;
        ++*at;
    } else {
        if (value.kind == KENNING_VALUE_STRING || value.kind == KENNING_VALUE_BYTES) {
            Bytes bytes = unhex(*at);
            value.bytes = bytes.start;
            value.count = (uint32_t)bytes.length;
        } else if (value.kind == KENNING_VALUE_SIGNED) {
            value.signed_number = strtoll(*at, NULL, 10);
        } else {
            value.number = strtoull(*at, NULL, 10);
        }
        *at += strcspn(*at, ";=]})");
    }
    return value;
}
