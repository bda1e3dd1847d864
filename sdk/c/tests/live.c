// A visit to a running `kenning demo`, over the plain links or the encrypted ones: live [encrypted]
// Run it with sdk/with-demo.

#include <math.h>

#include "loopback.h"
#include "support.h"

#define GIVE_UP_SECONDS 240

// What the demo's world is known to have.
enum { HOME_TOWN = 25, DOORS_IN_A_TOWN = 5, FURNITURE_IN_A_ROOM = 12, LISTINGS_EACH = 3 };
enum { NOT_YOURS = 100, NO_SUCH_TARGET = 101 };
#define STRIDE 1.2

static KenningClient *client;
static Relay relay;
static bool has_relay;

static KenningEvent next_event(void) {
    KenningEvent event = {.size = sizeof event};
    for (;;) {
        OK(kenning_wait(client, 2, &event));
        if (event.kind != KENNING_EVENT_NONE) return event;
        if (has_relay) relay_carry(&relay);
    }
}

// Passes over other events, but not over the end of a link.
static KenningEvent await(uint32_t kind) {
    for (;;) {
        KenningEvent event = next_event();
        if (event.kind == kind) return event;
        if (event.kind == KENNING_EVENT_DISCONNECTED) check(false, event.message, __FILE__, __LINE__);
    }
}

static KenningEvent settled(uint32_t kind, uint64_t sequence) {
    KenningEvent event = await(kind);
    CHECK(event.sequence == sequence);
    return event;
}

static uint32_t index_of(uint32_t what, const char *name) {
    uint32_t index;
    OK(kenning_index_of(client, what, name, &index));
    return index;
}

static uint32_t field_of(uint32_t archetype, const char *name) {
    uint32_t field;
    OK(kenning_field_of(client, KENNING_ARCHETYPE, archetype, name, &field));
    return field;
}

static uint32_t rows_of(uint32_t archetype) {
    KenningTable table = {.size = sizeof table};
    OK(kenning_table(client, archetype, &table));
    return table.count;
}

// How many held entities of an archetype have this key.
static uint32_t members(const char *name, const char *key_field, uint64_t key) {
    uint32_t archetype = index_of(KENNING_ARCHETYPE, name), count = 0;
    const void *keys;
    OK(kenning_column(client, archetype, field_of(archetype, key_field), KENNING_COLUMN_U32, &keys));
    for (uint32_t row = rows_of(archetype); row-- > 0;) count += ((const uint32_t *)keys)[row] == key;
    return count;
}

static bool is_complete(const char *set, uint64_t key) {
    bool complete;
    OK(kenning_group_is_complete(client, index_of(KENNING_GROUP_SET, set), key, &complete));
    return complete;
}

static bool has_whole_view_of(const char *realm_kind) {
    const KenningCatalog *catalog;
    KenningStore store = {.size = sizeof store};
    KenningRealm realm = {.size = sizeof realm};
    OK(kenning_catalog(client, &catalog));
    OK(kenning_store(client, &store));
    OK(kenning_realm(client, &realm));
    return store.complete && realm.kind != KENNING_NONE && strcmp(catalog->realm_kinds[realm.kind], realm_kind) == 0;
}

static KenningOwned player(void) {
    KenningOwned owned = {.size = sizeof owned};
    OK(kenning_owned(client, 0, &owned));
    return owned;
}

static uint64_t own_key(void) {
    KenningValue seller;
    OK(kenning_owned_value(client, 0, field_of(player().archetype, "seller"), &seller));
    return seller.number;
}

// The serial of the held door of this name, or 0.
static uint64_t door_named(const char *wanted) {
    uint32_t doors = index_of(KENNING_ARCHETYPE, "Door");
    uint64_t serial = 0;
    for (KenningEntity door = {doors, 0}; door.row < rows_of(doors); door.row++) {
        KenningValue name;
        OK(kenning_value(client, door, field_of(doors, "name"), &name));
        if (name.count == strlen(wanted) && memcmp(name.bytes, wanted, name.count) == 0) {
            OK(kenning_serial(client, door, &serial));
        }
    }
    return serial;
}

static KenningEvent command(const char *name, KenningValue only_field) {
    uint64_t sequence;
    OK(kenning_send(client, index_of(KENNING_COMMAND, name), &only_field, 1, &sequence));
    return settled(KENNING_EVENT_COMMAND_SETTLED, sequence);
}

static KenningEvent enter(uint64_t door) {
    return command("Enter", (KenningValue){.kind = KENNING_VALUE_REFERENCE, .number = door});
}

static KenningEvent subscribe_to_listings(uint64_t key) {
    uint64_t sequence;
    OK(kenning_subscribe(client, index_of(KENNING_GROUP_SET, "listings"), key, &sequence));
    return settled(KENNING_EVENT_REQUEST_SETTLED, sequence);
}

static void a_town_fills_and_is_whole_when_it_is_complete(void) {
    bool was_partly_held = false;
    for (await(KENNING_EVENT_FRAME); !is_complete("towns", HOME_TOWN); await(KENNING_EVENT_FRAME)) {
        was_partly_held |= members("Building", "town", HOME_TOWN) > 0;
    }
    uint32_t buildings = members("Building", "town", HOME_TOWN);
    CHECK(was_partly_held && members("Door", "town", HOME_TOWN) == DOORS_IN_A_TOWN);
    while (!has_whole_view_of("planet")) await(KENNING_EVENT_FRAME);
    CHECK(members("Building", "town", HOME_TOWN) == buildings);
}

static void a_command_is_applied_or_refused_with_the_applications_code(void) {
    double before = player().position[1];
    KenningEvent step = command("Step", (KenningValue){.kind = KENNING_VALUE_REALS, .count = 3, .reals = {0, 1, 0}});
    CHECK(step.outcome == KENNING_OUTCOME_APPLIED && fabs(player().position[1] - before - STRIDE) < 1e-3);
    KenningEvent nowhere = enter(0);
    CHECK(nowhere.outcome == KENNING_OUTCOME_REFUSED && nowhere.reason == NO_SUCH_TARGET);
}

static void a_subscription_is_applied_or_refused_with_the_applications_code(void) {
    uint64_t key = own_key();
    CHECK(subscribe_to_listings(key).outcome == KENNING_OUTCOME_APPLIED);
    CHECK(is_complete("listings", key) && members("Listing", "seller", key) == LISTINGS_EACH);
    KenningEvent another = subscribe_to_listings(key + 1);
    CHECK(another.outcome == KENNING_OUTCOME_REFUSED && another.reason == NOT_YOURS);
    CHECK(!is_complete("listings", key + 1));
}

static void a_door_switches_the_realm(void) {
    CHECK(enter(door_named("The Inn")).outcome == KENNING_OUTCOME_APPLIED);
    while (!has_whole_view_of("interior")) await(KENNING_EVENT_FRAME);
    CHECK(rows_of(index_of(KENNING_ARCHETYPE, "Furniture")) == FURNITURE_IN_A_ROOM);
    CHECK(rows_of(index_of(KENNING_ARCHETYPE, "Building")) == 0 && !is_complete("towns", HOME_TOWN));
}

static void a_lost_link_resumes_the_same_session(void) {
    uint64_t serial = player().serial, key = own_key();
    relay_cut(&relay);
    KenningEvent lost = await(KENNING_EVENT_DISCONNECTED);
    CHECK(lost.cause == KENNING_CAUSE_LOST && lost.will_retry && !is_complete("listings", key));
    CHECK(await(KENNING_EVENT_WELCOMED).resumed);
    while (!has_whole_view_of("interior") || !is_complete("listings", key)) await(KENNING_EVENT_FRAME);
    CHECK(player().serial == serial && members("Listing", "seller", key) == LISTINGS_EACH);
    CHECK(enter(door_named("The way out")).outcome == KENNING_OUTCOME_APPLIED);
    while (!is_complete("towns", HOME_TOWN)) await(KENNING_EVENT_FRAME);
}

static void a_game_that_stops_polling_resumes_the_same_session(void) {
    uint64_t serial = player().serial, key = own_key(), sequence;
    KenningValue north = {.kind = KENNING_VALUE_REALS, .count = 3, .reals = {0, 1, 0}};
    relay_carry_until_cut(&relay);
    OK(kenning_send(client, index_of(KENNING_COMMAND, "Step"), &north, 1, &sequence));
    CHECK(await(KENNING_EVENT_DISCONNECTED).cause == KENNING_CAUSE_LOST);
    CHECK(await(KENNING_EVENT_WELCOMED).resumed);
    CHECK(settled(KENNING_EVENT_COMMAND_SETTLED, sequence).outcome == KENNING_OUTCOME_APPLIED);
    while (!is_complete("listings", key)) await(KENNING_EVENT_FRAME);
    CHECK(player().serial == serial);
}

static void visit(const char *scheme, const char *port) {
    char url[32];
    CHECK(port != NULL);
    relay = relay_open(atoi(port));
    has_relay = true;
    sprintf(url, "%s://127.0.0.1:%d", scheme, relay.port);
    client = kenning_new();
    OK(kenning_connect(client, url, NULL));
    CHECK(!await(KENNING_EVENT_WELCOMED).resumed);

    a_town_fills_and_is_whole_when_it_is_complete();
    a_command_is_applied_or_refused_with_the_applications_code();
    a_subscription_is_applied_or_refused_with_the_applications_code();
    a_door_switches_the_realm();
    a_lost_link_resumes_the_same_session();
    a_game_that_stops_polling_resumes_the_same_session();

    kenning_free(client);
    relay_close(&relay);
    has_relay = false;
}

static KenningState state(void) {
    KenningState now = {.size = sizeof now};
    OK(kenning_state(client, &now));
    return now;
}

static const char *demo_url(const char *variable) {
    CHECK(getenv(variable) != NULL);
    return getenv(variable);
}

// While datagrams are used, nothing else says that a mover has turned.
static void movers_turn_in_datagrams(void) {
    const KenningCatalog *catalog;
    OK(kenning_catalog(client, &catalog));
    for (size_t turns = 0; turns < 20;) {
        await(KENNING_EVENT_FRAME);
        for (uint32_t archetype = 0; archetype < catalog->archetype_count && state().uses_datagrams; archetype++) {
            KenningTable table = {.size = sizeof table};
            OK(kenning_table(client, archetype, &table));
            for (size_t i = 0; i < table.updated_count; i++) {
                KenningEntity entity;
                uint64_t fields;
                OK(kenning_find(client, table.updated[i], &entity));
                OK(kenning_changed_fields(client, entity, &fields));
                turns += fields == 0;
            }
        }
    }
}

static void visit_over_webtransport_when_the_first_url_fails(void) {
    int port, unheard = bind_on_loopback(&port);
    char nowhere[32];
    sprintf(nowhere, "tcp://127.0.0.1:%d", port);
    const char *urls[] = {nowhere, demo_url("DEMO_HTTPS_URL")};
    client = kenning_new();
    OK(kenning_connect_any(client, urls, 2, NULL));
    CHECK(state().url == NULL);
    await(KENNING_EVENT_WELCOMED);
    CHECK(strcmp(state().url, urls[1]) == 0);

    a_town_fills_and_is_whole_when_it_is_complete();
    movers_turn_in_datagrams();
    a_command_is_applied_or_refused_with_the_applications_code();
    a_subscription_is_applied_or_refused_with_the_applications_code();
    a_door_switches_the_realm();
    kenning_free(client);
    close_socket(unheard);
}

static void only_the_named_certificate_is_trusted(const char *variable) {
    char *url = strcpy(scratch(256), demo_url(variable)), *hash = strstr(url, "#sha256=");
    client = kenning_new();
    OK(kenning_connect(client, url, NULL));
    await(KENNING_EVENT_FRAME);
    kenning_free(client);

    hash[8] = hash[8] == '0' ? '1' : '0';
    client = kenning_new();
    OK(kenning_connect(client, url, NULL));
    KenningEvent refused = next_event();
    CHECK(refused.cause == KENNING_CAUSE_CONNECT_FAILED && strstr(refused.message, "certificate"));
    kenning_free(client);
}

int main(int argc, char **argv) {
    give_up_after(GIVE_UP_SECONDS);
    if (argc == 1) {
        visit("tcp", getenv("DEMO_TCP_PORT"));
        visit("ws", getenv("DEMO_WS_PORT"));
        return EXIT_SUCCESS;
    }
    CHECK(strcmp(argv[1], "encrypted") == 0);
    visit_over_webtransport_when_the_first_url_fails();
    only_the_named_certificate_is_trusted("DEMO_TLS_URL");
    only_the_named_certificate_is_trusted("DEMO_WSS_URL");
    only_the_named_certificate_is_trusted("DEMO_HTTPS_URL");
    free_scratch();
    return EXIT_SUCCESS;
}
