// A caller's mistakes are errors that name their cause, and the server carries on.

#include "game.h"

#define STALE(call) FAILS(KENNING_ERROR_STALE, "", call)
#define NULL_IN(call) FAILS(KENNING_ERROR_NULL, "null", call)

static void a_wrong_declaration_has_its_line(void) {
    KenningServer other = 0;
    KenningRealmId realm;
    FAILS(KENNING_ERROR_DECLARATION, "world:2: profiles.p: there is no archetype \"Wulf\"",
          kenning_server_new("tick_hz = 20\nprofiles.p = { world = {}, of = ['Wulf'] }", &other));
    FAILS(KENNING_ERROR_DECLARATION, "world:1:", kenning_server_new("tick_hz = = 20", &other));
    FAILS(KENNING_ERROR_DECLARATION, "UTF-8", kenning_server_new("\xff", &other));
    FAILS(KENNING_ERROR_DECLARATION, "realm:2:", kenning_server_add_realm(server, "cave", "cell = 8\nmim = 0", &realm));
    FAILS(KENNING_ERROR_DECLARATION, "field",
          kenning_server_add_realm(server, "field", "min = [0, 0]\nmax = [64, 64]\ncell = 32", &realm));
    CHECK(other == 0);
}

static void a_freed_server_is_stale_even_when_another_has_its_place(void) {
    KenningServer freed, next;
    DOES(kenning_server_new("tick_hz = 20", &freed));
    DOES(kenning_server_free(freed));
    STALE(kenning_server_tick(freed, 0));
    DOES(kenning_server_new("tick_hz = 20", &next));
    KenningServer stale[] = {freed, 0, next + 1, UINT64_MAX};
    for (int i = 0; i < 4; i++) {
        FAILS(KENNING_ERROR_STALE, "freed", kenning_server_tick(stale[i], 0));
        STALE(kenning_server_free(stale[i]));
    }
    DOES(kenning_server_tick(next, UINT64_MAX));
    DOES(kenning_server_free(next));
}

static void every_call_refuses(uint64_t bad, KenningSession session, KenningEntityId unit) {
    uint64_t out;
    size_t count;
    const char *text;
    bool flag;
    KenningPoint at = AT(1, 1);
    KenningValue value;
    KenningBatch batch = {
        .size = sizeof batch, .count = 1, .entities = &bad, .column = KENNING_COLUMN_VEC3, .values = &at};
    STALE(kenning_server_set_positions(server, &batch));
    STALE(kenning_server_set_many(server, "wind", &batch));
    STALE(kenning_server_despawn(server, bad));
    STALE(kenning_server_set(server, bad, NULL, 0));
    STALE(kenning_server_set_position(server, bad, at));
    STALE(kenning_server_teleport(server, bad, at));
    STALE(kenning_server_set_velocity(server, bad, at));
    STALE(kenning_server_move_to_realm(server, bad, field, at));
    STALE(kenning_server_set_wide_radius(server, bad, 5));
    STALE(kenning_server_archetype_of(server, bad, &text));
    STALE(kenning_server_position(server, bad, &at, NULL));
    STALE(kenning_server_value(server, bad, "health", &value));
    STALE(kenning_server_network_id(server, bad, &(uint32_t){0}));
    STALE(kenning_server_attach(server, bad, unit, at));
    STALE(kenning_server_attach(server, unit, bad, at));
    STALE(kenning_server_attach_in_place(server, unit, bad));
    STALE(kenning_server_detach(server, bad));
    STALE(kenning_server_spawn_child(server, "Unit", bad, at, NULL, 0, &out));
    STALE(kenning_server_parent(server, bad, &out));
    STALE(kenning_server_children(server, bad, NULL, 0, &count));
    STALE(kenning_server_offset(server, bad, &at));
    STALE(kenning_server_pose(server, bad, &(KenningPose){{0}, {0}}));
    STALE(kenning_server_control_all(server, session, &bad, 1));
    STALE(kenning_server_set_pins(server, session, &bad, 1));
    STALE(kenning_server_why(server, session, bad, NULL, &flag, &text));
    STALE(kenning_server_rewind_position(server, session, 1, bad, &at));
    DOES(kenning_server_set_hidden(server, session, &bad, 1));

    STALE(kenning_server_move_to_realm(server, unit, bad, at));
    STALE(kenning_server_place(server, session, bad, at));
    STALE(kenning_server_remove_realm(server, bad));
    STALE(kenning_server_set_walls(server, bad, at, at, true));
    STALE(kenning_server_realm_name(server, bad, &text));
    STALE(kenning_server_entities_in(server, bad, NULL, 0, &count));
    STALE(kenning_server_sessions_in(server, bad, NULL, 0, &count));
    STALE(kenning_server_set_viewpoints(server, session, &(KenningViewpoint){.realm = bad}, 1));

    STALE(kenning_server_control(server, bad, unit));
    STALE(kenning_server_kick(server, bad, 100, NULL));
    STALE(kenning_server_controlled(server, bad, &out));
    STALE(kenning_server_all_controlled(server, bad, NULL, 0, &count));
    STALE(kenning_server_realm_of(server, bad, &out));
    STALE(kenning_server_why(server, bad, unit, NULL, &flag, &text));
    STALE(kenning_server_session_state(server, bad, &(KenningSessionState){.size = sizeof(KenningSessionState)}));
    STALE(kenning_server_rewind_value(server, bad, 1, unit, "yaw", &value));
    STALE(kenning_server_rewind_near(server, bad, 1, at, 1, NULL, 0, &count));
    STALE(kenning_server_rewind_along_ray(server, bad, 1, at, at, 1, 1, NULL, 0, &count));

    STALE(kenning_server_admit(server, bad, NULL, NULL, &out));
    STALE(kenning_server_defer(server, bad));
    STALE(kenning_server_deny(server, bad, 0));
    STALE(kenning_server_set_congested(server, bad, true));
    for (uint32_t kind = KENNING_ROUTE_SESSION; kind <= KENNING_ROUTE_CONTROLLER; kind++) {
        KenningRoute route = {.size = sizeof route, .kind = kind, .session = bad, .realm = bad, .entity = bad};
        STALE(kenning_server_emit(server, &route, "Shout", NULL, 0));
    }
}

static void stale_and_invented_handles_are_errors(void) {
    Player *player = join();
    KenningEntityId gone = spawn_unit(100, 100);
    DOES(kenning_server_set_velocity(server, gone, AT(1, 0)));
    tick(2);
    DOES(kenning_server_despawn(server, gone));
    // This one has the other's slot.
    KenningEntityId unit = spawn_unit(100, 100);
    uint64_t bad[] = {gone, 0, 1, UINT32_MAX, (uint64_t)1 << 32, (uint64_t)1 << 63, UINT64_MAX, UINT64_MAX - 1};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        every_call_refuses(bad[i], player->session, unit);
        tick(1);
    }
    CHECK(is_seen_at(player, unit, 100, 100));
}

static void null_pointers_and_wrong_lengths_are_errors(void) {
    Player *player = join();
    KenningEntityId unit = spawn_unit(100, 100), out;
    size_t count;
    NULL_IN(kenning_server_new(NULL, &out));
    NULL_IN(kenning_server_new(world, NULL));
    NULL_IN(kenning_server_spawn(server, NULL, field, AT(1, 1), NULL, 0, &out));
    NULL_IN(kenning_server_spawn(server, "Unit", field, AT(1, 1), NULL, 1, &out));
    NULL_IN(kenning_server_spawn(server, "Unit", field, AT(1, 1), NULL, 0, NULL));
    NULL_IN(kenning_server_entities(server, NULL, 1, &count));
    NULL_IN(kenning_server_entities(server, &out, 1, NULL));
    NULL_IN(kenning_server_wait(server, NULL));
    NULL_IN(kenning_server_poll_event(server, NULL));
    NULL_IN(kenning_server_poll_input(server, NULL));
    NULL_IN(kenning_server_state(server, NULL));
    NULL_IN(kenning_server_set_positions(server, NULL));
    NULL_IN(kenning_server_emit(server, NULL, "Shout", NULL, 0));
    NULL_IN(kenning_server_emit(server, &(KenningRoute){.size = sizeof(KenningRoute), .kind = KENNING_ROUTE_GROUP},
                                "Shout", NULL, 0));
    NULL_IN(kenning_server_set_pins(server, player->session, NULL, 1));
    NULL_IN(kenning_server_open_link(server, NULL, NULL, &out));
    NULL_IN(kenning_server_receive(server, player->link, NULL, 1, 0));
    NULL_IN(kenning_server_outgoing(server, NULL, &count));
    FAILS(KENNING_ERROR_ARGUMENT, "no array", kenning_server_set_pins(server, player->session, &unit, SIZE_MAX));
    FAILS(KENNING_ERROR_ARGUMENT, "sizeof", kenning_server_poll_event(server, &(KenningServerEvent){0}));
    FAILS(KENNING_ERROR_ARGUMENT, "1 to 1024", kenning_server_set_threads(server, 0));
    FAILS(KENNING_ERROR_ARGUMENT, "no IP address", kenning_server_open_link(server, "home", scratch(16), &out));
    FAILS(KENNING_ERROR_ARGUMENT, "no kind of route",
          kenning_server_emit(server, &(KenningRoute){.size = sizeof(KenningRoute)}, "Shout", NULL, 0));

    KenningBatch batch = {.size = sizeof batch, .count = 1, .entities = &unit, .column = KENNING_COLUMN_U64};
    NULL_IN(kenning_server_set_many(server, "karma", &batch));
    batch.values = &unit, batch.value_stride = 4;
    FAILS(KENNING_ERROR_ARGUMENT, "stride of 4", kenning_server_set_many(server, "karma", &batch));
    batch.value_stride = SIZE_MAX;
    FAILS(KENNING_ERROR_ARGUMENT, "no array", kenning_server_set_many(server, "karma", &batch));
    batch.value_stride = 0;
    FAILS(KENNING_ERROR_ARGUMENT, "no 2-vector", kenning_server_set_positions(server, &batch));
    FAILS(KENNING_ERROR_VALUE, "\"name\"", kenning_server_set_many(server, "name", &batch));
    FAILS(KENNING_ERROR_NOT_FOUND, "\"luck\"", kenning_server_set_many(server, "luck", &batch));
    batch.column = 99;
    FAILS(KENNING_ERROR_ARGUMENT, "no type of column", kenning_server_set_many(server, "karma", &batch));
    DOES(kenning_server_entities(server, NULL, 0, &count));
    CHECK(count == 1);
}

static void a_bad_value_changes_nothing(void) {
    Player *player = join();
    KenningEntityId unit = spawn_unit(100, 100), out;
    KenningValue health = kenning_string("health"), value, looped = {.kind = KENNING_VALUE_LIST, .count = 1};
    KenningValue slot = {
        .kind = KENNING_VALUE_STRUCT,
        .count = 2,
        .items = (KenningValue[]){kenning_string("count"), NUMBER(1), kenning_string("lable"), health}};
    KenningValue bag = {.kind = KENNING_VALUE_LIST, .count = 1, .items = &slot};
    KenningRoute everyone = {.size = sizeof everyone, .kind = KENNING_ROUTE_EVERYONE};
    looped.items = &looped;
    FAILS(KENNING_ERROR_VALUE, "\"name\"",
          kenning_server_set(server, unit,
                             FIELDS(health, NUMBER(5), kenning_string("name"), kenning_string("far too long"))));
    FAILS(KENNING_ERROR_NOT_FOUND, "\"helth\"",
          kenning_server_set(server, unit, FIELDS(kenning_string("helth"), NUMBER(5))));
    FAILS(KENNING_ERROR_NOT_FOUND, "\"bag\": no field or member is named \"lable\"",
          kenning_server_set(server, unit, FIELDS(kenning_string("bag"), bag)));
    FAILS(KENNING_ERROR_VALUE, "\"bag\"", kenning_server_set(server, unit, FIELDS(kenning_string("bag"), looped)));
    FAILS(KENNING_ERROR_VALUE, "no string", kenning_server_set(server, unit, FIELDS(NUMBER(1), NUMBER(5))));
    FAILS(KENNING_ERROR_VALUE, "\"health\": no value has kind 0",
          kenning_server_set(server, unit, FIELDS(health, (KenningValue){0})));
    FAILS(KENNING_ERROR_VALUE, "NaN", kenning_server_set_position(server, unit, AT(NAN, 1)));
    FAILS(KENNING_ERROR_VALUE, "outside realm", kenning_server_teleport(server, unit, AT(-5, 1)));
    FAILS(KENNING_ERROR_VALUE, "needs a realm", kenning_server_spawn(server, "Unit", 0, AT(1, 1), NULL, 0, &out));
    FAILS(KENNING_ERROR_NOT_FOUND, "\"Wulf\"", kenning_server_spawn(server, "Wulf", field, AT(1, 1), NULL, 0, &out));
    FAILS(KENNING_ERROR_NOT_FOUND, "\"Sing\"", kenning_server_emit(server, &everyone, "Sing", NULL, 0));
    FAILS(KENNING_ERROR_NOT_FOUND, "\"luck\"", kenning_server_value(server, unit, "luck", &value));
    FAILS(KENNING_ERROR_LIMIT, "limit of 64",
          kenning_server_control_all(server, player->session, scratch(65 * sizeof out), 65));
    tick(1);
    CHECK(seen_value(player, unit, "health").number == 0 && is_seen_at(player, unit, 100, 100));

    size_t count;
    DOES(kenning_server_rewind_along_ray(server, player->session, NAN, AT(NAN, 0), AT(0, 0), INFINITY, -1, NULL, 0,
                                         &count));
    CHECK(count == 0);
    DOES(kenning_server_tick(server, UINT64_MAX));
    DOES(kenning_server_tick(server, 0));
}

void test_mistakes(void) {
    run(a_wrong_declaration_has_its_line);
    run(a_freed_server_is_stale_even_when_another_has_its_place);
    run(stale_and_invented_handles_are_errors);
    run(null_pointers_and_wrong_lengths_are_errors);
    run(a_bad_value_changes_nothing);
}
