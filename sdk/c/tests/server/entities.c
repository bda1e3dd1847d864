// What a server writes, as a client sees it.

#include "game.h"

static void fields_reach_a_client_and_read_back(void) {
    Player *player = join();
    KenningValue slot[] = {kenning_string("label"), kenning_string("salt"), kenning_string("count"), NUMBER(3)};
    KenningValue slots[] = {{.kind = KENNING_VALUE_STRUCT, .count = 2, .items = slot}}, value;
    KenningValue bag = {.kind = KENNING_VALUE_LIST, .count = 1, .items = slots};
    KenningEntityId unit;
    DOES(kenning_server_spawn(server, "Unit", field, AT(110, 100),
                              FIELDS(kenning_string("bag"), bag, kenning_string("health"), NUMBER(9)), &unit));
    tick(1);
    CHECK(seen_value(player, unit, "health").number == 9 && is_seen_at(player, unit, 110, 100));
    CHECK(is_text(*kenning_member(&seen_value(player, unit, "bag").items[0], "label"), "salt"));

    DOES(kenning_server_set(server, unit, FIELDS(kenning_string("name"), kenning_string("Grey"))));
    tick(1);
    CHECK(is_text(seen_value(player, unit, "name"), "Grey"));
    DOES(kenning_server_value(server, unit, "name", &value));
    CHECK(is_text(value, "Grey"));
    DOES(kenning_server_value(server, unit, "bag", &value));
    CHECK(value.count == 1 && kenning_member(&value.items[0], "count")->number == 3);
    // What was given can be written to another.
    KenningEntityId other = spawn_unit(100, 110);
    DOES(kenning_server_set(server, other, FIELDS(kenning_string("bag"), value)));
    tick(1);
    CHECK(seen_value(player, other, "bag").count == 1);

    const char *name;
    bool is_alive;
    KenningEntityId listed[2] = {0, 0};
    size_t count;
    DOES(kenning_server_archetype_of(server, unit, &name));
    DOES(kenning_server_entities(server, listed, 1, &count));
    CHECK(strcmp(name, "Unit") == 0 && count == 2 && (listed[0] == unit || listed[0] == other) && listed[1] == 0);
    DOES(kenning_server_despawn(server, unit));
    DOES(kenning_server_is_alive(server, unit, &is_alive));
    tick(1);
    KenningStore store = {.size = sizeof store};
    CHECK(!is_alive && kenning_store(player->client, &store) == KENNING_OK && store.entity_count == 1);
}

// The first hidden entity makes the engine compile its rules again.
static void a_value_that_was_given_outlasts_other_calls(void) {
    Player *player = join();
    KenningEntityId unit = spawn_unit(100, 100);
    KenningValue mood;
    DOES(kenning_server_value(server, unit, "mood", &mood));
    DOES(kenning_server_set_hidden(server, player->session, &unit, 1));
    tick(2);
    CHECK(is_text(mood, "calm"));
}

static void entities_move(void) {
    Player *player = join();
    KenningEntityId unit = spawn_unit(100, 100), tower = spawn_unit(600, 100);
    tick(1);
    DOES(kenning_server_set_position(server, unit, AT(100.5, 100)));
    tick(1);
    CHECK(is_seen_at(player, unit, 100.5, 100));
    DOES(kenning_server_teleport(server, unit, AT(90, 120)));
    DOES(kenning_server_set_velocity(server, unit, AT(0, -2)));
    tick(11);
    KenningPoint at;
    KenningRealmId realm;
    DOES(kenning_server_position(server, unit, &at, &realm));
    CHECK(realm == field && at.x == 90 && fabs(at.y - 119) < 0.15 && is_seen_at(player, unit, 90, at.y));

    CHECK(!holds(player, tower));
    DOES(kenning_server_set_wide_radius(server, tower, 600));
    tick(10);
    CHECK(holds(player, tower));
    DOES(kenning_server_set_wide_radius(server, tower, 0));
    tick(10);
    CHECK(!holds(player, tower));
}

// Writes one value through a column of one, and gives what the server then has.
static KenningValue through(uint32_t column, const void *item, KenningEntityId unit, const char *name) {
    KenningBatch batch = {.size = sizeof batch, .count = 1, .entities = &unit, .column = column, .values = item};
    KenningValue value;
    DOES(kenning_server_set_many(server, name, &batch));
    DOES(kenning_server_value(server, unit, name, &value));
    return value;
}

static void every_type_of_column_is_written(void) {
    KenningEntityId unit = spawn_unit(1, 1);
    CHECK(through(KENNING_COLUMN_BOOL, &(uint8_t){2}, unit, "awake").number == 1);
    CHECK(through(KENNING_COLUMN_U8, &(uint8_t){200}, unit, "karma").signed_number == 200);
    CHECK(through(KENNING_COLUMN_U16, &(uint16_t){60000}, unit, "karma").signed_number == 60000);
    CHECK(through(KENNING_COLUMN_U32, &(uint32_t){UINT32_MAX}, unit, "karma").signed_number == UINT32_MAX);
    CHECK(through(KENNING_COLUMN_U64, &(uint64_t){INT64_MAX}, unit, "karma").signed_number == INT64_MAX);
    CHECK(through(KENNING_COLUMN_I8, &(int8_t){-100}, unit, "karma").signed_number == -100);
    CHECK(through(KENNING_COLUMN_I16, &(int16_t){-30000}, unit, "karma").signed_number == -30000);
    CHECK(through(KENNING_COLUMN_I32, &(int32_t){INT32_MIN}, unit, "karma").signed_number == INT32_MIN);
    CHECK(through(KENNING_COLUMN_I64, &(int64_t){INT64_MIN}, unit, "karma").signed_number == INT64_MIN);
    CHECK(fabs(through(KENNING_COLUMN_REAL, &(double){1}, unit, "yaw").reals[0] - 1) < 1e-3);
    CHECK(fabs(through(KENNING_COLUMN_F32, &(float){2}, unit, "yaw").reals[0] - 2) < 1e-3);
    CHECK(through(KENNING_COLUMN_VEC2, (double[]){1, 2}, unit, "aim").reals[1] == 2);
    CHECK(through(KENNING_COLUMN_VEC2_F32, (float[]){3, 4}, unit, "aim").reals[1] == 4);
    CHECK(through(KENNING_COLUMN_VEC3, (double[]){1, 2, 3}, unit, "wind").reals[2] == 3);
    CHECK(through(KENNING_COLUMN_VEC3_F32, (float[]){4, 5, 6}, unit, "wind").reals[2] == 6);
    CHECK(through(KENNING_COLUMN_QUAT, (double[]){1, 2, 3, 4}, unit, "spin").reals[3] == 4);
    CHECK(through(KENNING_COLUMN_QUAT_F32, (float[]){5, 6, 7, 8}, unit, "spin").reals[3] == 8);
    CHECK(is_text(through(KENNING_COLUMN_ENUM, &(uint32_t){1}, unit, "mood"), "angry"));
    CHECK(through(KENNING_COLUMN_ENTITY, &unit, unit, "pet").number == unit);

    const void *points[] = {(double[]){1, 2}, (double[]){1, 3, 0}, (float[]){1, 4}, (float[]){1, 5, 0}};
    uint32_t columns[] = {KENNING_COLUMN_VEC2, KENNING_COLUMN_VEC3, KENNING_COLUMN_VEC2_F32, KENNING_COLUMN_VEC3_F32};
    for (int i = 0; i < 4; i++) {
        KenningBatch batch = {
            .size = sizeof batch, .count = 1, .entities = &unit, .column = columns[i], .values = points[i]};
        KenningPoint at;
        DOES(kenning_server_set_positions(server, &batch));
        DOES(kenning_server_position(server, unit, &at, NULL));
        CHECK(at.x == 1 && at.y == 2 + i);
    }
}

static void a_batch_reads_structs_and_makes_the_writes_that_it_can(void) {
    enum { COUNT = 100 };
    Player *player = join();
    // On the heap, where valgrind sees a read past the end.
    struct Unit {
        uint16_t health;
        KenningEntityId id;
        float at[2];
    } *units = scratch(COUNT * sizeof *units);
    for (int i = 0; i < COUNT; i++)
        units[i] = (struct Unit){(uint16_t)(i + 1), spawn_unit(100, 100), {100, 100 + i / 4.f}};
    KenningBatch batch = {.size = sizeof batch,
                          .count = COUNT,
                          .entities = &units->id,
                          .entity_stride = sizeof *units,
                          .column = KENNING_COLUMN_VEC2_F32,
                          .values = units->at,
                          .value_stride = sizeof *units};
    DOES(kenning_server_set_positions(server, &batch));
    batch.column = KENNING_COLUMN_U16, batch.values = &units->health, batch.has_rows = true;
    DOES(kenning_server_set_many(server, "health", &batch));
    batch.rows = (uint32_t[]){99, 5}, batch.row_count = 2;
    DOES(kenning_server_set_many(server, "health", &batch));
    batch.rows = (uint32_t[]){6, COUNT};
    FAILS(KENNING_ERROR_INDEX, "row 100", kenning_server_set_many(server, "health", &batch));
    tick(1);
    for (int i = 0; i < COUNT; i++) {
        CHECK(is_seen_at(player, units[i].id, 100, 100 + i / 4.));
        CHECK(seen_value(player, units[i].id, "health").number == (i == 5 || i == 99 ? units[i].health : 0));
    }

    units[10].health = 300, batch.has_rows = false;
    DOES(kenning_server_despawn(server, units[20].id));
    FAILS(KENNING_ERROR_VALUE, "2 of the batch's writes failed", kenning_server_set_many(server, "health", &batch));
    tick(1);
    CHECK(seen_value(player, units[10].id, "health").number == 0);
    CHECK(seen_value(player, units[98].id, "health").number == 99);
}

static void children_go_with_their_parent(void) {
    Player *player = join();
    KenningEntityId ship = spawn_unit(100, 100), rider = spawn_unit(90, 90), turret, found;
    KenningValue quarter_turn = {.kind = KENNING_VALUE_REALS, .count = 1, .reals = {acos(0)}};
    DOES(kenning_server_set(server, ship, FIELDS(kenning_string("yaw"), quarter_turn)));
    DOES(kenning_server_spawn_child(server, "Unit", ship, AT(2, 0), FIELDS(kenning_string("health"), NUMBER(4)),
                                    &turret));
    DOES(kenning_server_attach(server, rider, ship, AT(0, 3)));
    tick(1);
    CHECK(is_seen_at(player, turret, 100, 102) && is_seen_at(player, rider, 97, 100));
    CHECK(seen_value(player, turret, "health").number == 4);
    KenningPose pose;
    KenningPoint offset;
    size_t count;
    DOES(kenning_server_pose(server, turret, &pose));
    DOES(kenning_server_parent(server, rider, &found));
    CHECK(fabs(pose.position[1] - 102) < 1e-3 && fabs(pose.rotation[2] - sqrt(0.5)) < 1e-3 && found == ship);
    FAILS(KENNING_ERROR_VALUE, "its own ancestor", kenning_server_attach(server, ship, rider, AT(0, 0)));

    DOES(kenning_server_detach(server, rider));
    DOES(kenning_server_children(server, ship, &found, 1, &count));
    CHECK(count == 1 && found == turret);
    FAILS(KENNING_ERROR_ABSENT, "no parent", kenning_server_offset(server, rider, &offset));
    DOES(kenning_server_attach_in_place(server, rider, ship));
    DOES(kenning_server_offset(server, rider, &offset));
    CHECK(fabs(offset.y - 3) < 1e-3);
}

static void realms_come_and_go(void) {
    Player *player = join();
    KenningEntityId unit = spawn_unit(100, 100);
    KenningRealmId cave, found[2];
    const char *name;
    size_t count;
    DOES(kenning_server_add_realm(server, "cave",
                                  "min = [0, 0]\nmax = [64, 64]\ncell = 32\ntag = 7\n"
                                  "unobserved = { sleep_after = 1 }",
                                  &cave));
    DOES(kenning_server_realm_name(server, cave, &name));
    DOES(kenning_server_realms(server, found, 2, &count));
    CHECK(strcmp(name, "cave") == 0 && count == 2 && found[0] == cave);
    tick(3);
    DOES(kenning_server_realms_to_step(server, found, 2, &count));
    CHECK(count == 1 && found[0] == field);

    DOES(kenning_server_follow(server, player->session, unit));
    DOES(kenning_server_move_to_realm(server, unit, cave, AT(5, 6)));
    tick(1);
    KenningRealm seen = {.size = sizeof seen};
    CHECK(kenning_realm(player->client, &seen) == KENNING_OK && seen.id == cave && seen.tag == 7);
    CHECK(is_seen_at(player, unit, 5, 6));
    DOES(kenning_server_entities_in(server, cave, found, 2, &count));
    CHECK(count == 1 && found[0] == unit);
    DOES(kenning_server_sessions_in(server, cave, found, 2, &count));
    CHECK(count == 1 && found[0] == player->session);

    DOES(kenning_server_remove_realm(server, cave));
    KenningServerEvent closed = expect(KENNING_SERVER_REALM_CLOSED);
    CHECK(closed.session == player->session && closed.realm == cave);
    FAILS(KENNING_ERROR_STALE, "is closed", kenning_server_enter_realm(server, player->session, cave));
    DOES(kenning_server_enter_realm(server, player->session, field));
    tick(1);
    DOES(kenning_server_realm_of(server, player->session, found));
    CHECK(found[0] == field);
}

static void walls_block_sight(void) {
    Player *player = join();
    KenningEntityId ours, theirs;
    DOES(kenning_server_spawn(server, "Scout", field, AT(100, 100), FIELDS(kenning_string("side"), NUMBER(1)), &ours));
    DOES(
        kenning_server_spawn(server, "Scout", field, AT(124, 100), FIELDS(kenning_string("side"), NUMBER(2)), &theirs));
    DOES(kenning_server_set_mask(server, player->session, 1));
    tick(3);
    CHECK(holds(player, ours) && holds(player, theirs));
    DOES(kenning_server_set_walls(server, field, AT(110, 60), AT(114, 140), true));
    tick(3);
    CHECK(holds(player, ours) && !holds(player, theirs));
}

void test_entities(void) {
    run(fields_reach_a_client_and_read_back);
    run(a_value_that_was_given_outlasts_other_calls);
    run(entities_move);
    run(every_type_of_column_is_written);
    run(a_batch_reads_structs_and_makes_the_writes_that_it_can);
    run(children_go_with_their_parent);
    run(realms_come_and_go);
    run(walls_block_sight);
}
