// Admitting and steering sessions, and all that their clients send.

#include "game.h"

static void greetings_are_answered_now_or_later(void) {
    Player *friend = greet("sesame"), *foe = greet("barley");
    KenningServerEvent first = expect(KENNING_SERVER_GREETED);
    CHECK(strcmp(first.name, "tester") == 0 && strcmp(first.address, "127.0.0.1") == 0);
    CHECK(first.token_length == 6 && memcmp(first.token, "sesame", 6) == 0);
    KenningTicket second = expect(KENNING_SERVER_GREETED).ticket;
    KenningLink link = foe->link;
    tick(5);
    FAILS(KENNING_ERROR_NOT_FOUND, "\"boss\"",
          kenning_server_admit(server, first.ticket, "boss", NULL, &friend->session));
    FAILS(KENNING_ERROR_ARGUMENT, "start at 100", kenning_server_reject(server, second, 99, NULL));
    DOES(kenning_server_admit(server, first.ticket, NULL, "admin", &friend->session));
    DOES(kenning_server_reject(server, second, 401, "who?"));
    FAILS(KENNING_ERROR_STALE, "no greeting", kenning_server_reject(server, first.ticket, 401, NULL));
    tick(1);
    CHECK(friend->seen[KENNING_EVENT_WELCOMED] == 1 && foe->last[KENNING_EVENT_DISCONNECTED].code == 401);
    FAILS(KENNING_ERROR_STALE, "is closed", kenning_server_receive(server, link, (const uint8_t *)"x", 1, 0));

    CHECK(kenning_send_named(friend->client, "Smite", NULL, 0, NULL) == KENNING_OK);
    speak();
    CHECK(strcmp(expect(KENNING_SERVER_COMMAND).name, "Smite") == 0);
}

static void a_greeting_that_is_never_answered_is_let_go(void) {
    Player *player = greet("");
    KenningTicket ticket = expect(KENNING_SERVER_GREETED).ticket;
    tick(9 * 20 + 2);
    CHECK(player->seen[KENNING_EVENT_DISCONNECTED] == 1);
    FAILS(KENNING_ERROR_STALE, "waited too long", kenning_server_admit(server, ticket, NULL, NULL, &player->session));
}

static void sessions_resume_and_end(void) {
    Player *player = join(), *other = join();
    KenningSession listed[2];
    size_t count;
    DOES(kenning_server_link_lost(server, player->link));
    FAILS(KENNING_ERROR_STALE, "is closed", kenning_server_link_lost(server, player->link));
    CHECK(expect(KENNING_SERVER_DETACHED).session == player->session);
    open_link(player);
    CHECK(expect(KENNING_SERVER_RESUMED).session == player->session);

    DOES(kenning_server_kick(server, player->session, 403, "enough"));
    KenningServerEvent closed = expect(KENNING_SERVER_CLOSED);
    CHECK(closed.session == player->session && closed.ending == KENNING_ENDING_CLOSED && closed.close_reason == 7);
    DOES(kenning_server_set_mask(server, player->session, 1));
    tick(1);
    FAILS(KENNING_ERROR_STALE, "is closed", kenning_server_set_mask(server, player->session, 1));
    DOES(kenning_server_sessions(server, listed, 2, &count));
    CHECK(player->last[KENNING_EVENT_DISCONNECTED].code == 403 && count == 1 && listed[0] == other->session);

    DOES(kenning_server_set_stall_timeout(server, other->session, 200));
    DOES(kenning_server_set_velocity(server, spawn_unit(100, 100), AT(1, 0)));
    other->link = 0;
    tick(10);
    CHECK(expect(KENNING_SERVER_DETACHED).session == other->session);

    Player *last = join();
    DOES(kenning_server_shut_down(server));
    tick(1);
    CHECK(last->last[KENNING_EVENT_DISCONNECTED].reason == 9);
}

static KenningServerEvent buy(Player *player, KenningEntityId from) {
    KenningClient *client = player->client;
    KenningValue counts = {.kind = KENNING_VALUE_LIST, .count = 2, .items = (KenningValue[]){NUMBER(4), NUMBER(5)}};
    KenningValue seller = {.kind = KENNING_VALUE_REFERENCE, .number = from};
    OK(kenning_send_named(client, "Buy",
                          FIELDS(kenning_string("counts"), counts, kenning_string("from"), seller,
                                 kenning_string("note"), kenning_string("quick")),
                          NULL));
    speak();
    return expect(KENNING_SERVER_COMMAND);
}

static void commands_are_applied_refused_or_put_off(void) {
    KenningEntityId near = spawn_unit(100, 100), far = spawn_unit(900, 900);
    Player *player = join();
    const KenningEvent *settled = &player->last[KENNING_EVENT_COMMAND_SETTLED];
    KenningServerEvent command = buy(player, near);
    CHECK(strcmp(command.name, "Buy") == 0 && command.index == 0 && command.sequence == 1);
    CHECK(command.session == player->session && command.realm == field && command.applied_tick > 0);
    CHECK(kenning_member(&command.fields, "counts")->items[1].number == 5);
    CHECK(kenning_member(&command.fields, "from")->number == near);
    CHECK(is_text(*kenning_member(&command.fields, "note"), "quick"));
    FAILS(KENNING_ERROR_STALE, "no group request", kenning_server_allow(server, command.ticket));
    tick(1);
    CHECK(settled->sequence == 1 && settled->outcome == KENNING_OUTCOME_APPLIED);
    FAILS(KENNING_ERROR_STALE, "no command", kenning_server_refuse(server, command.ticket, 402));

    command = buy(player, far);
    CHECK(kenning_member(&command.fields, "from")->number == 0);
    DOES(kenning_server_refuse(server, command.ticket, 402));
    tick(1);
    CHECK(settled->sequence == 2 && settled->outcome == KENNING_OUTCOME_REFUSED && settled->reason == 402);
    DOES(kenning_server_refuse_as_busy(server, buy(player, 0).ticket));
    tick(1);
    CHECK(settled->sequence == 3 && settled->reason == 5);

    KenningTicket slow = buy(player, 0).ticket, forgotten = buy(player, 0).ticket;
    DOES(kenning_server_defer(server, slow));
    DOES(kenning_server_defer(server, forgotten));
    tick(3);
    CHECK(settled->sequence == 3);
    DOES(kenning_server_confirm(server, slow));
    FAILS(KENNING_ERROR_STALE, "no command", kenning_server_confirm(server, slow));
    tick(1);
    CHECK(settled->sequence == 4 && settled->outcome == KENNING_OUTCOME_APPLIED);
    CHECK(kenning_close(player->client) == KENNING_OK);
    speak();
    CHECK(expect(KENNING_SERVER_CLOSED).ending == KENNING_ENDING_LEFT);
    FAILS(KENNING_ERROR_STALE, "no command", kenning_server_confirm(server, forgotten));
}

static bool has_group(Player *player, uint64_t key) {
    bool is_complete;
    CHECK(kenning_group_is_complete(player->client, 0, key, &is_complete) == KENNING_OK);
    return is_complete;
}

static void groups_are_asked_for_or_given(void) {
    Player *player = join();
    KenningClient *client = player->client;
    KenningEntityId item;
    DOES(kenning_server_spawn(server, "Item", 0, AT(0, 0), FIELDS(kenning_string("seller"), NUMBER(7)), &item));
    OK(kenning_subscribe(client, 0, 7, NULL));
    OK(kenning_subscribe(client, 0, 8, NULL));
    speak();
    KenningServerEvent request = expect(KENNING_SERVER_GROUP_REQUEST);
    CHECK(request.session == player->session && strcmp(request.name, "sellers") == 0 && request.key == 7);
    KenningTicket second = expect(KENNING_SERVER_GROUP_REQUEST).ticket;
    tick(2);
    DOES(kenning_server_allow(server, request.ticket));
    tick(2);
    CHECK(has_group(player, 7) && holds(player, item));
    FAILS(KENNING_ERROR_ARGUMENT, "start at 100", kenning_server_deny(server, second, 5));
    DOES(kenning_server_deny(server, second, 403));
    DOES(kenning_server_set_keys(server, player->session, "sellers", (uint64_t[]){9}, 1));
    DOES(kenning_server_withhold_group(server, player->session, "sellers", 7, true));
    tick(2);
    CHECK(player->last[KENNING_EVENT_REQUEST_SETTLED].reason == 403 && has_group(player, 9) && !has_group(player, 7));
}

static void steering_changes_what_is_held(void) {
    KenningEntityId near = spawn_unit(110, 100), middling = spawn_unit(200, 100), far = spawn_unit(900, 900), found[2];
    Player *player = join();
    KenningSession session = player->session;
    KenningStore store = {.size = sizeof store};
    bool is_held;
    const char *reason;
    size_t count;
    DOES(kenning_server_why(server, session, middling, NULL, &is_held, &reason));
    CHECK(holds(player, near) && !holds(player, middling) && !is_held && strstr(reason, "not held"));
    DOES(kenning_server_why(server, session, near, "health", &is_held, &reason));
    CHECK(is_held);

    DOES(kenning_server_set_radius(server, session, 128));
    DOES(kenning_server_set_pins(server, session, &far, 1));
    DOES(kenning_server_set_hidden(server, session, &near, 1));
    DOES(kenning_server_withhold_view(server, session, true));
    tick(2);
    CHECK(!holds(player, near) && holds(player, middling) && holds(player, far));
    CHECK(kenning_store(player->client, &store) == KENNING_OK && !store.complete);

    DOES(kenning_server_set_pins(server, session, NULL, 0));
    tick(2);
    CHECK(!holds(player, far));
    KenningViewpoint viewpoints[] = {{.realm = field, .point = {890, 890, 0}}, {.entity = far}};
    for (int i = 0; i < 2; i++) {
        DOES(kenning_server_set_viewpoints(server, session, &viewpoints[i], 1));
        tick(2);
        CHECK(holds(player, far));
        DOES(kenning_server_set_viewpoints(server, session, NULL, 0));
        tick(2);
        CHECK(!holds(player, far));
    }

    DOES(kenning_server_control_all(server, session, (KenningEntityId[]){far, middling}, 2));
    DOES(kenning_server_all_controlled(server, session, found, 2, &count));
    DOES(kenning_server_set_profile(server, session, "everything"));
    tick(2);
    CHECK(kenning_store(player->client, &store) == KENNING_OK && store.owned_count == 2 && holds(player, far));
    CHECK(count == 2 && found[1] == middling);
    DOES(kenning_server_control(server, session, 0));
    DOES(kenning_server_controlled(server, session, found));
    DOES(kenning_server_clear_profile(server, session));
    tick(2);
    CHECK(kenning_store(player->client, &store) == KENNING_OK && store.entity_count == 0 && found[0] == 0);
}

static void each_route_reaches_its_own(void) {
    KenningEntityId unit = spawn_unit(100, 100);
    Player *here = join(), *away = join();
    DOES(kenning_server_place(server, away->session, field, AT(900, 900)));
    DOES(kenning_server_control(server, away->session, unit));
    DOES(kenning_server_set_mask(server, away->session, 6));
    DOES(kenning_server_set_keys(server, here->session, "sellers", (uint64_t[]){9}, 1));
    tick(3);
    struct {
        KenningRoute route;
        int here, away;
    } cases[] = {
        {{.kind = KENNING_ROUTE_EVERYONE}, 1, 1},
        {{.kind = KENNING_ROUTE_SESSION, .session = away->session}, 0, 1},
        {{.kind = KENNING_ROUTE_REALM, .realm = field}, 1, 1},
        {{.kind = KENNING_ROUTE_SUBTREE, .realm = field}, 1, 1},
        {{.kind = KENNING_ROUTE_NEAR, .realm = field, .point = {890, 900, 0}}, 0, 1},
        {{.kind = KENNING_ROUTE_HOLDERS, .entity = unit}, 1, 0},
        {{.kind = KENNING_ROUTE_CONTROLLER, .entity = unit}, 0, 1},
        {{.kind = KENNING_ROUTE_GROUP, .set = "sellers", .key = 9}, 1, 0},
        {{.kind = KENNING_ROUTE_MASK, .mask = 3}, 0, 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        here->seen[KENNING_EVENT_EMITTED] = away->seen[KENNING_EVENT_EMITTED] = 0;
        cases[i].route.size = sizeof(KenningRoute);
        DOES(kenning_server_emit(server, &cases[i].route, "Shout", FIELDS(kenning_string("volume"), NUMBER(11))));
        tick(1);
        CHECK(here->seen[KENNING_EVENT_EMITTED] == cases[i].here && away->seen[KENNING_EVENT_EMITTED] == cases[i].away);
    }
}

static void inputs_come_one_a_tick_and_rewind(void) {
    KenningEntityId own = spawn_unit(100, 100), target = spawn_unit(120, 100);
    Player *player = join();
    KenningClient *client = player->client;
    KenningSession session = player->session;
    KenningServerInput input = {.size = sizeof input}, last = input, none = input;
    DOES(kenning_server_control(server, session, own));
    // In tick t the target is at y = 100 + t / 2, and its yaw is t / 10.
    for (int t = 3; t <= 20; t++) {
        KenningValue speed = {.kind = KENNING_VALUE_REALS, .count = 1, .reals = {2.5}}, yaw = speed;
        if (t <= 10) OK(kenning_send_named(client, "Walk", FIELDS(kenning_string("speed"), speed), NULL));
        speak();
        DOES(kenning_server_poll_input(server, &input));
        if (input.session != 0) {
            CHECK(input.session == session && input.realm == field && strcmp(input.name, "Walk") == 0 &&
                  input.index == 2);
            CHECK(kenning_member(&input.fields, "speed")->reals[0] == 2.5);
            last = input;
        }
        DOES(kenning_server_poll_input(server, &none));
        CHECK(none.session == 0);
        yaw.reals[0] = t / 10.;
        DOES(kenning_server_set(server, target, FIELDS(kenning_string("yaw"), yaw)));
        DOES(kenning_server_set_position(server, target, AT(120, 100 + t / 2.)));
        tick(1);
    }
    CHECK(last.number == 8 && last.repeats > 0 && last.drawn_tick > 0);

    KenningPoint at;
    KenningValue yaw;
    KenningHit hits[2];
    size_t count;
    DOES(kenning_server_rewind_position(server, session, 14, target, &at));
    DOES(kenning_server_rewind_value(server, session, 14, target, "yaw", &yaw));
    CHECK(fabs(at.y - 107) < 0.1 && fabs(yaw.reals[0] - 1.4) < 1e-3);
    FAILS(KENNING_ERROR_ABSENT, "not smooth", kenning_server_rewind_value(server, session, 14, target, "health", &yaw));
    DOES(kenning_server_rewind_near(server, session, 14, AT(100, 107), 30, hits, 2, &count));
    CHECK(count == 1 && hits[0].entity == target && fabs(hits[0].distance - 20) < 0.1);
    DOES(kenning_server_rewind_along_ray(server, session, 14, AT(100, 107), AT(1, 0), 50, 0.5, hits, 2, &count));
    CHECK(count == 1 && fabs(hits[0].position.y - 107) < 0.1 && fabs(hits[0].distance - 19.5) < 0.1);
    DOES(kenning_server_rewind_along_ray(server, session, 20, AT(100, 107), AT(1, 0), 50, 0.5, NULL, 0, &count));
    CHECK(count == 0);
}

static void links_have_datagrams_congestion_and_budgets(void) {
    Player *player = join();
    KenningEntityId units[40];
    for (int i = 0; i < 40; i++) units[i] = spawn_unit(100, 100);
    DOES(kenning_server_set_threads(server, 2));
    DOES(kenning_server_set_datagram_size(server, player->link, 1200));
    DOES(kenning_server_set_byte_budget(server, player->session, 100));
    for (int t = 0; t < 60; t++) {
        DOES(kenning_server_set_congested(server, player->link, t >= 40 && t < 43));
        for (int i = 0; i < 40; i++) DOES(kenning_server_set_position(server, units[i], AT(100 + t % 3, 100)));
        tick(1);
    }
    KenningSessionState session = {.size = sizeof session};
    KenningServerState state = {.size = sizeof state};
    KenningStore store = {.size = sizeof store};
    DOES(kenning_server_session_state(server, player->session, &session));
    DOES(kenning_server_state(server, &state));
    CHECK(player->has_datagrams && session.uses_datagrams && session.has_link_quality && session.skips > 0);
    CHECK(kenning_store(player->client, &store) == KENNING_OK && store.detail > 0);
    CHECK(state.last_tick == 62 && state.tick_period_ns == 50000000 && state.sessions == 1 && state.entities == 40);
    CHECK(state.bytes == session.bytes && session.bytes > 0 && session.resets == 1);
    uint8_t hash[8];
    const uint8_t *bytes;
    size_t length;
    CHECK(kenning_cached_catalog(player->client, &hash, &bytes, &length) == KENNING_OK);
    CHECK(memcmp(hash, state.catalog_hash, sizeof hash) == 0);
}

static void a_round_trip_goes_by_when_bytes_arrived(void) {
    Player *players[] = {join(), join()};
    KenningEntityId unit = spawn_unit(100, 100);
    DOES(kenning_server_set_datagram_size(server, players[1]->link, 1200));
    players[0]->after_tick_us = players[1]->after_tick_us = 20000;
    for (int t = 0; t < 200; t++) {
        DOES(kenning_server_teleport(server, unit, AT(100, 100 + t % 2)));
        tick(1);
    }
    for (int i = 0; i < 2; i++) {
        KenningSessionState state = {.size = sizeof state};
        DOES(kenning_server_session_state(server, players[i]->session, &state));
        CHECK(state.uses_datagrams == (i == 1) && state.round_trip_us > 19000 && state.round_trip_us < 21000);
    }
}

static uint64_t read_until_us, last_input;

// A client sends the inputs that are due, and they arrive at the start of each tick.
static void send_inputs(void) {
    Player *player = join();
    KenningClient *client = player->client;
    KenningValue speed = {.kind = KENNING_VALUE_REALS, .count = 1};
    KenningInputs inputs = {.size = sizeof inputs};
    KenningServerInput input = {.size = sizeof input};
    for (int t = 0; t < 200; t++) {
        OK(kenning_inputs(client, &inputs));
        while (inputs.due-- > 0)
            OK(kenning_send_named(client, "Walk", FIELDS(kenning_string("speed"), speed), &last_input));
        speak();
        DOES(kenning_server_note_read(server, read_until_us));
        while (DOES(kenning_server_poll_input(server, &input)), input.session != 0) continue;
        tick(1);
    }
}

static void noting_a_read_lets_inputs_come_later(void) {
    run(send_inputs);
    uint64_t unnoted = last_input;
    read_until_us = 49000;
    run(send_inputs);
    CHECK(last_input == unnoted - 1);
}

void test_sessions(void) {
    run(greetings_are_answered_now_or_later);
    run(a_greeting_that_is_never_answered_is_let_go);
    run(sessions_resume_and_end);
    run(commands_are_applied_refused_or_put_off);
    run(groups_are_asked_for_or_given);
    run(steering_changes_what_is_held);
    run(each_route_reaches_its_own);
    run(inputs_come_one_a_tick_and_rewind);
    run(a_round_trip_goes_by_when_bytes_arrived);
    noting_a_read_lets_inputs_come_later();
    run(links_have_datagrams_congestion_and_budgets);
}
