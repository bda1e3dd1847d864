// Changed items as lines of output. Each must be there to read, unless it is a key that was removed.

#include "replay.h"

static const KenningType *container_of(const KenningField *field) {
    return field->field_type->code == 29 ? field->field_type->element : field->field_type;
}

static void say_key(const KenningField *field, const KenningValue *key, KenningStatus found) {
    const KenningType *type = container_of(field);
    CHECK(found == KENNING_OK || (found == KENNING_ERROR_NOT_FOUND && type->key));
    SAY(" ");
    if (type->members) {
        SAY("%.*s", (int)key->count, (const char *)key->bytes);
    } else {
        say_value(key);
    }
}

void dump_items(KenningClient *client, KenningEntity entity) {
    const KenningDeclaration *declared = catalog_of(client)->archetypes[entity.archetype];
    for (uint32_t field = 0; field < declared->field_count; field++) {
        KenningValue keys, item;
        if (kenning_changed_items(client, entity, field, &keys) == KENNING_ERROR_ABSENT || keys.count == 0) continue;
        SAY("items %u %s", id_of(client, entity), declared->fields[field]->name);
        for (const KenningValue *key = keys.items; key < keys.items + keys.count; key++) {
            say_key(declared->fields[field], key, kenning_item(client, entity, field, key, &item));
        }
        SAY("\n");
    }
}

void dump_owned_items(KenningClient *client, uint32_t index) {
    KenningOwned owned = {.size = sizeof owned};
    OK(kenning_owned(client, index, &owned));
    const KenningDeclaration *declared = catalog_of(client)->archetypes[owned.archetype];
    for (uint32_t field = 0; field < declared->field_count; field++) {
        KenningValue keys, item;
        if (kenning_owned_changed_items(client, index, field, &keys) == KENNING_ERROR_ABSENT || keys.count == 0)
            continue;
        SAY("owned-items %" PRIu64 " %s", owned.serial, declared->fields[field]->name);
        for (const KenningValue *key = keys.items; key < keys.items + keys.count; key++) {
            say_key(declared->fields[field], key, kenning_owned_item(client, index, field, key, &item));
        }
        SAY("\n");
    }
}
