// A client's store, frames and catalog as lines of output. Where there are two ways to read something, they must agree.

#include "replay.h"

const KenningCatalog *catalog_of(KenningClient *client) {
    static const KenningCatalog none;
    const KenningCatalog *catalog;
    return kenning_catalog(client, &catalog) == KENNING_OK ? catalog : &none;
}

static KenningTable table_of(KenningClient *client, uint32_t archetype) {
    KenningTable table = {.size = sizeof table};
    OK(kenning_table(client, archetype, &table));
    return table;
}

static KenningGroups groups_of(KenningClient *client, uint32_t set) {
    KenningGroups groups = {.size = sizeof groups};
    OK(kenning_groups(client, set, &groups));
    return groups;
}

uint32_t id_of(KenningClient *client, KenningEntity entity) {
    return table_of(client, entity.archetype).ids[entity.row];
}

// A child's offset, and any other's position.
static bool own_point(KenningClient *client, KenningEntity entity, double tick, double (*at)[3]) {
    return kenning_offset(client, entity, tick, at) == KENNING_OK ||
           kenning_position(client, entity, tick, at) == KENNING_OK;
}

static int compare_ids(const void *a, const void *b) { return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b; }

static uint32_t *sorted_ids(KenningClient *client, size_t *count) {
    KenningStore store = {.size = sizeof store};
    OK(kenning_store(client, &store));
    uint32_t *ids = scratch(store.entity_count * sizeof *ids);
    *count = 0;
    for (uint32_t archetype = 0; archetype < catalog_of(client)->archetype_count; archetype++) {
        KenningTable table = table_of(client, archetype);
        for (uint32_t row = 0; row < table.count; row++) ids[(*count)++] = table.ids[row];
    }
    CHECK(*count == store.entity_count);
    qsort(ids, *count, sizeof *ids, compare_ids);
    return ids;
}

static void say_point(KenningClient *client, bool is_present, const double *point) {
    KenningRealm realm = {.size = sizeof realm};
    OK(kenning_realm(client, &realm));
    SAY(is_present ? " " : " -");
    if (is_present) say_reals(point, realm.axes);
}

static void say_real(double real) {
    SAY(" ");
    say_reals(&real, 1);
}

static void say_key(const KenningDeclaration *set, uint64_t key) {
    set->signed_keys ? SAY(" %" PRId64, (int64_t)key) : SAY(" %" PRIu64, key);
}

static void say_list(const char *list, const char *archetype, const uint32_t *ids, uint32_t count) {
    if (count == 0) return;
    SAY("%s %s", list, archetype);
    for (uint32_t i = 0; i < count; i++) SAY(" %u", ids[i]);
    SAY("\n");
}

static void dump_all_items(KenningClient *client) {
    KenningStore store = {.size = sizeof store};
    OK(kenning_store(client, &store));
    size_t count;
    uint32_t *ids = sorted_ids(client, &count);
    for (size_t i = 0; i < count; i++) {
        KenningEntity entity;
        OK(kenning_find(client, ids[i], &entity));
        dump_items(client, entity);
    }
    for (uint32_t index = 0; index < store.owned_count; index++) dump_owned_items(client, index);
}

void dump_frame(KenningClient *client, const KenningEvent *frame) {
    const KenningCatalog *catalog = catalog_of(client);
    SAY("frame %" PRIu64 "%s\n", frame->tick, frame->reset ? " reset" : "");
    for (uint32_t archetype = 0; archetype < catalog->archetype_count; archetype++) {
        KenningTable table = table_of(client, archetype);
        say_list("entered", catalog->archetypes[archetype]->name, table.entered, table.entered_count);
        say_list("updated", catalog->archetypes[archetype]->name, table.updated, table.updated_count);
        say_list("left", catalog->archetypes[archetype]->name, table.left, table.left_count);
    }
    if (has_items) dump_all_items(client);
    for (uint32_t set = 0; set < catalog->set_count; set++) {
        size_t count = groups_of(client, set).change_count;
        KenningGroupChange *changes = scratch(count * sizeof *changes);
        OK(kenning_group_changes(client, set, changes, count));
        for (size_t i = 0; i < count; i++) {
            static const char *const kinds[] = {"complete", "withdrawn", "released"};
            SAY("group %s %s", catalog->sets[set]->name, kinds[changes[i].kind]);
            say_key(catalog->sets[set], changes[i].key);
            SAY("\n");
        }
    }
}

void dump_event(KenningClient *client, const KenningEvent *event) {
    const KenningDeclaration *declared = catalog_of(client)->events[event->index];
    SAY("event %s", declared->name);
    for (uint32_t field = 0; field < declared->field_count; field++) {
        KenningValue value;
        OK(kenning_event_value(client, field, &value));
        SAY(" ");
        say_value(&value);
    }
    SAY("\n");
}

static bool is_team_field(KenningClient *client, KenningEntity entity, uint32_t field) {
    return catalog_of(client)->archetypes[entity.archetype]->fields[field]->audience == 4;
}

static void check_column(KenningClient *client, KenningEntity entity, uint32_t field, const KenningValue *value) {
    const KenningType *type = catalog_of(client)->archetypes[entity.archetype]->fields[field]->field_type;
    uint32_t expected, widths = type->bits == 64 ? 3 : type->bits / 16;
    size_t size = type->bits / 8;
    // The low bytes of a number come first on the machines that run this.
    const void *cell = &value->number, *column;
    switch (value->kind) {
        case KENNING_VALUE_BOOL: expected = KENNING_COLUMN_BOOL, size = 1; break;
        case KENNING_VALUE_UNSIGNED: expected = KENNING_COLUMN_U8 + widths; break;
        case KENNING_VALUE_SIGNED: expected = KENNING_COLUMN_I8 + widths, cell = &value->signed_number; break;
        case KENNING_VALUE_ENUM: expected = KENNING_COLUMN_U32, size = 4; break;
        case KENNING_VALUE_REFERENCE: expected = KENNING_COLUMN_U64, size = 8; break;
        case KENNING_VALUE_REALS:
            expected = KENNING_COLUMN_REAL + value->count - 1, size = 8 * value->count, cell = value->reals;
            break;
        default: return;
    }
    if (type->code == 29) return;
    if (value->kind == KENNING_VALUE_ENUM) {
        const char *name = type->names[value->number];
        CHECK(value->count == strlen(name) && memcmp(value->bytes, name, value->count) == 0);
    }
    if (is_team_field(client, entity, field)) {
        GIVES(KENNING_ERROR_ABSENT, kenning_column(client, entity.archetype, field, expected, &column));
        return;
    }
    OK(kenning_column(client, entity.archetype, field, expected, &column));
    CHECK(memcmp((const char *)column + size * entity.row, cell, size) == 0);
}

static void dump_entity(KenningClient *client, uint32_t id, double tick) {
    KenningEntity entity;
    uint64_t serial, present;
    double at[3];
    OK(kenning_find(client, id, &entity));
    OK(kenning_serial(client, entity, &serial));
    OK(kenning_present_fields(client, entity, &present));
    const KenningDeclaration *declared = catalog_of(client)->archetypes[entity.archetype];
    SAY("entity %u %s %" PRIu64, id, declared->name, serial);
    say_point(client, own_point(client, entity, tick, &at), at);
    for (uint32_t field = 0; field < declared->field_count; field++) {
        KenningValue value;
        bool is_present = present >> field & 1;
        GIVES(is_present ? KENNING_OK : KENNING_ERROR_ABSENT, kenning_value(client, entity, field, &value));
        if (!is_present) continue;
        SAY(" %s=", declared->fields[field]->name);
        say_value(&value);
        check_column(client, entity, field, &value);
    }
    SAY("\n");
    dump_pose(client, entity, tick);
}

static void dump_owned(KenningClient *client, uint32_t index) {
    KenningOwned owned = {.size = sizeof owned};
    OK(kenning_owned(client, index, &owned));
    const KenningDeclaration *declared = catalog_of(client)->archetypes[owned.archetype];
    SAY("owned %" PRIu64 " %s ", owned.serial, declared->name);
    owned.id == KENNING_NONE ? SAY("-") : SAY("%u", owned.id);
    say_point(client, owned.has_position, owned.position);
    for (uint32_t field = 0; field < declared->field_count; field++) {
        KenningValue value;
        if (kenning_owned_value(client, index, field, &value) == KENNING_ERROR_ABSENT) continue;
        SAY(" %s=", declared->fields[field]->name);
        say_value(&value);
    }
    SAY("\n");
    if (owned.parent == KENNING_NONE) return;
    SAY("owned-parent %" PRIu64 " %u", owned.serial, owned.parent);
    say_point(client, true, owned.offset);
    SAY("\n");
}

static void dump_realm_and_view(KenningClient *client, const KenningStore *store) {
    const KenningCatalog *catalog = catalog_of(client);
    KenningRealm realm = {.size = sizeof realm};
    OK(kenning_realm(client, &realm));
    if (realm.axes) {
        const char *kind = realm.kind == KENNING_NONE ? "-" : catalog->realm_kinds[realm.kind];
        SAY("realm %" PRIu64 " %s %" PRIu64 " %u", realm.id, kind, realm.tag, realm.bits);
        say_point(client, true, realm.min);
        say_point(client, true, realm.max);
        say_real(realm.cell);
        SAY("\n");
    }
    if (store->tick) {
        SAY("view %s %u", store->profile == KENNING_NONE ? "-" : catalog->profiles[store->profile], store->observer);
        say_real(store->radius);
        say_real(store->leave_radius);
        SAY(" %u %u\n", store->detail, store->every);
    }
}

static void dump_tiles(KenningClient *client, const KenningStore *store) {
    if (store->tile_count == 0) return;
    KenningTile *tiles = scratch(store->tile_count * sizeof *tiles);
    OK(kenning_tiles(client, tiles, store->tile_count));
    SAY("aggregate");
    say_real(store->tile_side);
    SAY(" %u\n", store->tile_axes);
    for (KenningTile *it = tiles; it < tiles + store->tile_count; it++) {
        const char *archetype = catalog_of(client)->archetypes[it->archetype]->name;
        SAY("tile %u %u %u %s %u\n", it->tile[0], it->tile[1], it->tile[2], archetype, it->count);
    }
}

static void dump_fog(KenningClient *client) {
    KenningFog fog = {.size = sizeof fog};
    OK(kenning_fog(client, &fog));
    if (fog.columns == 0) return;
    size_t area = (size_t)fog.columns * fog.rows, count = 0;
    uint8_t *texels = scratch(area), *end = texels + area;
    OK(kenning_fog_fill(client, texels, area));
    for (uint8_t *it = texels; (it = memchr(it, 255, (size_t)(end - it))); it++) count++;
    // Each is its place in the order of columns.
    uint32_t *lit = scratch(count * sizeof *lit), *next = lit;
    for (uint8_t *it = texels; (it = memchr(it, 255, (size_t)(end - it))); it++) {
        uint32_t index = (uint32_t)(it - texels);
        *next++ = index % fog.columns * fog.rows + index / fog.columns;
    }
    qsort(lit, count, sizeof *lit, compare_ids);
    SAY("fog");
    say_real(fog.tile_side);
    SAY(" %u %u", fog.columns, fog.rows);
    for (size_t i = 0; i < count; i++) {
        bool is_lit;
        OK(kenning_fog_is_lit(client, lit[i] / fog.rows, lit[i] % fog.rows, &is_lit));
        CHECK(is_lit);
        SAY(" %u,%u", lit[i] / fog.rows, lit[i] % fog.rows);
    }
    SAY("\n");
}

static void dump_groups(KenningClient *client, uint32_t set) {
    const KenningDeclaration *declared = catalog_of(client)->sets[set];
    KenningGroups groups = groups_of(client, set);
    uint64_t *keys = scratch(groups.complete_count * sizeof *keys);
    OK(kenning_complete_groups(client, set, keys, groups.complete_count));
    if (groups.complete_count) {
        SAY("complete %s", declared->name);
        for (size_t i = 0; i < groups.complete_count; i++) {
            bool is_complete;
            OK(kenning_group_is_complete(client, set, keys[i], &is_complete));
            CHECK(is_complete);
            say_key(declared, keys[i]);
        }
        SAY("\n");
    }
    if (groups.left_out) SAY("left-out %s %" PRIu64 "\n", declared->name, groups.left_out);
}

void dump_store(KenningClient *client, uint64_t events_lost) {
    KenningStore store = {.size = sizeof store};
    OK(kenning_store(client, &store));
    uint32_t sets = catalog_of(client)->set_count;
    uint64_t repeats = 0;
    for (uint32_t set = 0; set < sets; set++) repeats += groups_of(client, set).repeated_completions;
    SAY("store tick=%" PRIu64 " complete=%d applied=%" PRIu64 " lost=%" PRIu64 " repeats=%" PRIu64 "\n", store.tick,
        store.complete, store.last_applied, events_lost, repeats);
    dump_realm_and_view(client, &store);
    size_t count;
    uint32_t *ids = sorted_ids(client, &count);
    for (size_t i = 0; i < count; i++) dump_entity(client, ids[i], (double)store.tick);
    for (uint32_t index = 0; index < store.owned_count; index++) dump_owned(client, index);
    dump_tiles(client, &store);
    dump_fog(client);
    for (uint32_t set = 0; set < sets; set++) dump_groups(client, set);
}

static void dump_drawn_position(KenningClient *client, uint32_t id, KenningEntity entity, double tick) {
    uint32_t rows = table_of(client, entity.archetype).count;
    double at[3], drawn[3], (*all)[3] = scratch(rows * sizeof *all);
    if (!own_point(client, entity, tick, &at)) return;
    OK(kenning_drawn_position(client, entity, tick, &drawn));
    OK(kenning_drawn_positions(client, entity.archetype, tick, all, rows));
    CHECK(memcmp(all[entity.row], drawn, sizeof drawn) == 0);
    SAY("at %u", id);
    say_point(client, true, at);
    SAY(" ~%.9f ~%.9f ~%.9f\n", drawn[0], drawn[1], drawn[2]);
    dump_turn(client, entity, tick);
}

static void dump_drawn_field(KenningClient *client, uint32_t id, KenningEntity entity, uint32_t field, double tick) {
    const KenningField *declared = catalog_of(client)->archetypes[entity.archetype]->fields[field];
    KenningValue drawn, exact;
    if (kenning_value(client, entity, field, &exact) == KENNING_ERROR_ABSENT) return;
    OK(kenning_drawn_value(client, entity, field, tick, &drawn));
    CHECK(drawn.kind == exact.kind && drawn.count == exact.count && drawn.number == exact.number);
    if (drawn.kind != KENNING_VALUE_REALS || declared->field_type->code == 29 || is_team_field(client, entity, field))
        return;
    size_t count = table_of(client, entity.archetype).count * drawn.count;
    double *all = scratch(count * sizeof *all);
    OK(kenning_drawn_values(client, entity.archetype, field, KENNING_COLUMN_REAL + drawn.count - 1, tick, all, count));
    CHECK(memcmp(all + entity.row * drawn.count, drawn.reals, drawn.count * sizeof *all) == 0);
    if (!declared->smooth) {
        CHECK(memcmp(drawn.reals, exact.reals, sizeof exact.reals) == 0);
        return;
    }
    SAY("smooth %u %s", id, declared->name);
    for (uint32_t i = 0; i < drawn.count; i++) SAY(" ~%.9f", drawn.reals[i]);
    SAY("\n");
}

void dump_drawn(KenningClient *client, double tick) {
    size_t count;
    uint32_t *ids = sorted_ids(client, &count);
    for (size_t i = 0; i < count; i++) {
        KenningEntity entity;
        OK(kenning_find(client, ids[i], &entity));
        dump_drawn_position(client, ids[i], entity, tick);
        for (uint32_t field = 0; field < catalog_of(client)->archetypes[entity.archetype]->field_count; field++) {
            dump_drawn_field(client, ids[i], entity, field, tick);
        }
    }
}

void dump_resolved(KenningClient *client, uint64_t serial) {
    KenningEntity entity;
    if (kenning_resolve(client, serial, &entity) == KENNING_ERROR_NOT_FOUND) {
        SAY("resolved -\n");
    } else {
        SAY("resolved %u\n", table_of(client, entity.archetype).ids[entity.row]);
    }
}

static void end_with_fields(const KenningDeclaration *declared) {
    for (uint32_t i = 0; i < declared->field_count; i++) {
        const KenningField *field = declared->fields[i];
        SAY(" %s:%u%s:", field->name, field->audience, field->smooth ? "s" : "");
        say_type(field->field_type);
    }
    for (uint32_t i = 0; i < declared->member_count; i++)
        SAY(" %u.%u", declared->members[2 * i], declared->members[2 * i + 1]);
    SAY("\n");
}

static void dump_defaults(const KenningDeclaration *command) {
    for (uint32_t i = 0; i < command->field_count; i++) {
        if (!command->fields[i]->default_value) continue;
        SAY("default %s %s ", command->name, command->fields[i]->name);
        say_value(command->fields[i]->default_value);
        SAY("\n");
    }
}

void dump_catalog(KenningClient *client) {
    const KenningCatalog *all = catalog_of(client);
    SAY("world %u %u %u %u\n", all->tick_hz, all->request_rate, all->request_depth, all->group_limit);
    for (uint32_t i = 0; i < all->archetype_count; i++) {
        const KenningDeclaration *archetype = all->archetypes[i];
        SAY("archetype %s %u %d %u", archetype->name, archetype->position, archetype->referable,
            archetype->written_every);
        end_with_fields(archetype);
        if (archetype->facing != KENNING_NONE)
            SAY("facing %s %s\n", archetype->name, archetype->fields[archetype->facing]->name);
    }
    for (uint32_t i = 0; i < all->command_count; i++) {
        SAY("%s %s", all->commands[i]->is_input ? "input" : "command", all->commands[i]->name);
        say_real(all->commands[i]->rate);
        end_with_fields(all->commands[i]);
        dump_defaults(all->commands[i]);
    }
    for (uint32_t i = 0; i < all->event_count; i++) {
        SAY("event %s %d", all->events[i]->name, all->events[i]->reliable);
        end_with_fields(all->events[i]);
    }
    for (uint32_t i = 0; i < all->set_count; i++) {
        const KenningDeclaration *set = all->sets[i];
        SAY("set %s %u %d %d", set->name, set->selector, set->signed_keys, set->requestable);
        end_with_fields(set);
    }
    for (uint32_t i = 0; i < all->realm_kind_count; i++) SAY("kind %s\n", all->realm_kinds[i]);
    for (uint32_t i = 0; i < all->profile_count; i++) SAY("profile %s\n", all->profiles[i]);
}
