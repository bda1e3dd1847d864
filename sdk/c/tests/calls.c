// Wrong calls, and what the golden streams do not reach: calls VECTORS

#include "support.h"

// As in the golden streams' catalog.
enum { HERO, HOUSE, ITEM, WOLF, ARCHETYPES };
enum { HEALTH, TARGET, NAME, GOLD, MANA, PLAN, HERO_FIELDS };
enum { MOVE, SAY, COMMANDS };
enum { SETS = 3 };

static const char *vectors;
static const KenningEntity hero = {HERO, 0};

static KenningEvent next_event(KenningClient *client) {
    KenningEvent event = {.size = sizeof event};
    OK(kenning_poll(client, &event));
    return event;
}

static KenningEvent feed(KenningClient *client, const char *name, int index) {
    Bytes bytes = recorded(vectors, name, index);
    OK(kenning_receive(client, bytes.start, bytes.length));
    return next_event(client);
}

static KenningClient *greeting(KenningOptions options) {
    KenningClient *client = kenning_new();
    options.size = sizeof options;
    options.host_time = true;
    OK(kenning_start(client, &options));
    OK(kenning_link_opened(client));
    return client;
}

// A client that has had the first `count` reads of a golden stream.
static KenningClient *playing(const char *name, int count) {
    KenningClient *client = greeting((KenningOptions){0});
    for (int index = 0; index < count; index++) CHECK(feed(client, name, index).kind != KENNING_EVENT_NONE);
    return client;
}

static bool says(KenningClient *client, const char *words) { return strstr(kenning_error_message(client), words); }

// Makes every call that needs a started client, with nothing else wrong with it.
static void every_call_gives(KenningStatus status, KenningClient *client) {
    union {
        KenningEvent event;
        KenningState state;
        KenningStore store;
        KenningRealm realm;
        KenningOwned owned;
        KenningTable table;
        KenningGroups groups;
        KenningFog fog;
    } sized = {.event.size = sizeof sized};
    KenningEntity entity;
    KenningValue value;
    uint32_t index;
    uint64_t number;
    size_t length;
    double at[3];
    uint8_t hash[8];
    const uint8_t *bytes;
    const void *column;
    bool flag;
    KenningStatus all[] = {
        kenning_close(client),
        kenning_set_token(client, NULL, 0),
        kenning_state(client, &sized.state),
        kenning_poll(client, &sized.event),
        kenning_wait(client, 0, &sized.event),
        kenning_cached_catalog(client, &hash, &bytes, &length),
        kenning_index_of(client, KENNING_ARCHETYPE, "Hero", &index),
        kenning_field_of(client, KENNING_ARCHETYPE, HERO, "health", &index),
        kenning_store(client, &sized.store),
        kenning_realm(client, &sized.realm),
        kenning_owned(client, 0, &sized.owned),
        kenning_table(client, HERO, &sized.table),
        kenning_find(client, 1, &entity),
        kenning_resolve(client, 1, &entity),
        kenning_serial(client, hero, &number),
        kenning_changed_fields(client, hero, &number),
        kenning_present_fields(client, hero, &number),
        kenning_position(client, hero, 0, &at),
        kenning_drawn_position(client, hero, 0, &at),
        kenning_drawn_positions(client, HERO, 0, &at, 1),
        kenning_drawn_value(client, hero, 0, 0, &value),
        kenning_drawn_values(client, HERO, 0, KENNING_COLUMN_REAL, 0, at, 1),
        kenning_poll_timeline(client, &sized.event),
        kenning_select_store(client, KENNING_STORE_NEWEST),
        kenning_velocity(client, hero, &at),
        kenning_value(client, hero, 0, &value),
        kenning_owned_value(client, 0, 0, &value),
        kenning_event_value(client, 0, &value),
        kenning_column(client, HERO, HEALTH, KENNING_COLUMN_U8, &column),
        kenning_groups(client, 0, &sized.groups),
        kenning_group_is_complete(client, 0, 1, &flag),
        kenning_complete_groups(client, 0, NULL, 0),
        kenning_group_changes(client, 0, NULL, 0),
        kenning_tiles(client, NULL, 0),
        kenning_fog(client, &sized.fog),
        kenning_fog_is_lit(client, 0, 0, &flag),
        kenning_fog_fill(client, NULL, 0),
        kenning_send(client, 0, NULL, 0, NULL),
        kenning_subscribe(client, 0, 1, NULL),
        kenning_unsubscribe(client, 0, 1, NULL),
        kenning_set_footprint(client, at, 1, 3),
        kenning_flush(client),
        kenning_link_opened(client),
        kenning_connect_failed(client, "why"),
        kenning_receive(client, NULL, 0),
        kenning_receive_datagram(client, NULL, 0),
        kenning_link_lost(client),
        kenning_take_outgoing(client, &bytes, &length),
        kenning_take_datagram(client, &bytes, &length),
        kenning_set_time(client, 1),
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) GIVES(status, all[i]);
}

static void no_client_or_one_not_started(void) {
    const KenningCatalog *catalog;
    KenningClient *client = NULL;
    every_call_gives(KENNING_ERROR_NULL, client);
    GIVES(KENNING_ERROR_NULL, kenning_start(client, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_connect(client, "", NULL));
    GIVES(KENNING_ERROR_NULL, kenning_catalog(client, &catalog));
    CHECK(says(client, "null"));
    kenning_free(client);

    KenningClient *other = kenning_new();
    client = kenning_new();
    every_call_gives(KENNING_ERROR_STATE, client);
    GIVES(KENNING_ERROR_NO_SESSION, kenning_catalog(client, &catalog));
    CHECK(says(client, "wait to be welcomed") && *kenning_error_message(other) == '\0');
    kenning_free(other);
    kenning_free(client);
}

static void bad_options_leave_it_unstarted(void) {
    KenningClient *client = kenning_new();
    size_t size = sizeof(KenningOptions);
    const uint8_t *bytes = scratch(4097);
    KenningOptions wrong[] = {
        {.size = 0},
        {.size = size - 1},
        {.size = SIZE_MAX},
        {.size = size, .kind = "\xff"},
        {.size = size, .kind = memset(scratch(66), 'k', 65)},
        {.size = size, .token = bytes, .token_length = 4097},
        {.size = size, .cached_hash = bytes, .cached_catalog = bytes, .cached_catalog_length = SIZE_MAX},
        {.size = size, .has_render_delay = true, .render_delay = -1},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        GIVES(KENNING_ERROR_ARGUMENT, kenning_start(client, &wrong[i]));
    GIVES(KENNING_ERROR_NULL, kenning_start(client, &(KenningOptions){.size = size, .token_length = 1}));
    GIVES(KENNING_ERROR_NULL, kenning_connect(client, NULL, NULL));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_connect(client, "", &(KenningOptions){.size = size, .host_time = true}));
    CHECK(says(client, "host_time"));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_connect(client, "ftp://127.0.0.1:1", NULL));
    CHECK(says(client, "tcp:// or ws://"));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_connect_any(client, NULL, 0, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_connect_any(client, NULL, 1, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_connect_any(client, (const char *[]){"tcp://127.0.0.1:1", NULL}, 2, NULL));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_connect_any(client, (const char *[]){"tcp://127.0.0.1:1", "ws"}, 2, NULL));

    // A program built with a later header works, unless it uses what is new.
    struct {
        KenningOptions options;
        uint64_t later;
    } newer = {{.size = sizeof newer}, 1};
    GIVES(KENNING_ERROR_ARGUMENT, kenning_start(client, &newer.options));
    newer.later = 0;
    OK(kenning_start(client, &newer.options));
    GIVES(KENNING_ERROR_STATE, kenning_start(client, NULL));
    GIVES(KENNING_ERROR_STATE, kenning_set_time(client, 1));
    GIVES(KENNING_ERROR_STATE, kenning_flush(client));
    GIVES(KENNING_ERROR_NO_SESSION, kenning_send(client, MOVE, NULL, 0, NULL));
    GIVES(KENNING_ERROR_NO_SESSION, kenning_subscribe(client, 0, 1, NULL));
    kenning_free(client);
}

static void a_bad_pointer_loses_nothing(void) {
    KenningClient *client = greeting((KenningOptions){0});
    Bytes hello, welcome = recorded(vectors, "owner", 0);
    GIVES(KENNING_ERROR_NULL, kenning_take_outgoing(client, &hello.start, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_take_outgoing(client, NULL, &hello.length));
    OK(kenning_take_outgoing(client, &hello.start, &hello.length));
    CHECK(memcmp(hello.start + 2, "KENN", 4) == 0);
    GIVES(KENNING_ERROR_NULL, kenning_take_datagram(client, &hello.start, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_take_datagram(client, NULL, &hello.length));
    GIVES(KENNING_ERROR_NULL, kenning_receive_datagram(client, NULL, 1));
    GIVES(KENNING_ERROR_NULL, kenning_receive(client, NULL, 1));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_receive(client, welcome.start, SIZE_MAX));
    OK(kenning_receive(client, welcome.start, welcome.length));
    GIVES(KENNING_ERROR_NULL, kenning_poll(client, NULL));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_poll(client, &(KenningEvent){.size = 8}));
    struct {
        KenningEvent event;
        uint64_t later;
    } newer = {{.size = sizeof newer}, 7};
    OK(kenning_poll(client, &newer.event));
    CHECK(newer.event.kind == KENNING_EVENT_WELCOMED && newer.event.size == sizeof newer && newer.later == 7);
    kenning_free(client);
}

// Exactly as large as a struct was in 0.1.0, so that valgrind sees any use of the rest.
static void *of_size(size_t size) { return memcpy(scratch(size), &size, sizeof size); }

static void a_program_built_with_the_first_header_works(void) {
    KenningOptions *options = of_size(offsetof(KenningOptions, timeline));
    KenningState *state = of_size(offsetof(KenningState, render_delay));
    KenningStore *store = of_size(offsetof(KenningStore, every));
    CHECK(sizeof(void *) != 8 || (options->size == 112 && state->size == 56 && store->size == 96));
    KenningClient *client = kenning_new();
    options->host_time = true;
    OK(kenning_start(client, options));
    OK(kenning_link_opened(client));
    for (int index = 0; index < 2; index++) feed(client, "entities", index);
    OK(kenning_state(client, state));
    OK(kenning_store(client, store));
    CHECK(state->size == offsetof(KenningState, render_delay) && state->has_session && state->render_tick > 0);
    CHECK(store->tick == 101 && store->tiles_changed);
    kenning_free(client);
}

static void a_program_built_with_the_header_before_datagrams_works(void) {
    KenningOptions *options = of_size(offsetof(KenningOptions, no_datagrams));
    KenningState *state = of_size(offsetof(KenningState, uses_datagrams));
    CHECK(sizeof(void *) != 8 || (options->size == 120 && state->size == 96));
    memset(options->padding, 0xff, sizeof options->padding);
    KenningClient *client = kenning_new();
    OK(kenning_start(client, options));
    OK(kenning_state(client, state));
    kenning_free(client);
}

static void a_probe_is_answered_unless_datagrams_are_off(void) {
    for (int off = 0; off < 2; off++) {
        KenningClient *client = greeting((KenningOptions){.no_datagrams = off});
        Bytes receipt;
        feed(client, "entities", 0);
        OK(kenning_receive_datagram(client, (const uint8_t[]){0, 100}, 2));
        CHECK(next_event(client).kind == KENNING_EVENT_NONE);
        OK(kenning_take_datagram(client, &receipt.start, &receipt.length));
        CHECK((receipt.length == 0) == off);
        OK(kenning_take_datagram(client, &receipt.start, &receipt.length));
        CHECK(receipt.length == 0);
        kenning_free(client);
    }
}

static void wrong_indices_and_nulls_in_reads(void) {
    KenningClient *client = playing("owner", 3);
    KenningValue value;
    KenningEntity entity;
    const void *column;
    uint64_t number;
    uint32_t index;
    double at[3];
    bool flag;
    KenningEntity missing[] = {{HERO, 1}, {WOLF, 0}, {ARCHETYPES, 0}, {KENNING_NONE, KENNING_NONE}};
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++) {
        GIVES(KENNING_ERROR_INDEX, kenning_value(client, missing[i], 0, &value));
        GIVES(KENNING_ERROR_INDEX, kenning_serial(client, missing[i], &number));
        GIVES(KENNING_ERROR_INDEX, kenning_changed_fields(client, missing[i], &number));
        GIVES(KENNING_ERROR_INDEX, kenning_position(client, missing[i], 0, &at));
    }
    GIVES(KENNING_ERROR_INDEX, kenning_table(client, ARCHETYPES, &(KenningTable){.size = sizeof(KenningTable)}));
    GIVES(KENNING_ERROR_INDEX, kenning_groups(client, SETS, &(KenningGroups){.size = sizeof(KenningGroups)}));
    GIVES(KENNING_ERROR_INDEX, kenning_owned(client, 1, &(KenningOwned){.size = sizeof(KenningOwned)}));
    GIVES(KENNING_ERROR_INDEX, kenning_group_is_complete(client, SETS, 1, &flag));
    GIVES(KENNING_ERROR_INDEX, kenning_value(client, hero, HERO_FIELDS, &value));
    GIVES(KENNING_ERROR_INDEX, kenning_owned_value(client, 0, HERO_FIELDS, &value));
    GIVES(KENNING_ERROR_INDEX, kenning_field_of(client, KENNING_COMMAND, COMMANDS, "x", &index));
    GIVES(KENNING_ERROR_ABSENT, kenning_value(client, hero, PLAN, &value));
    GIVES(KENNING_ERROR_ABSENT, kenning_owned_value(client, 0, HEALTH, &value));
    GIVES(KENNING_ERROR_ABSENT, kenning_column(client, HERO, GOLD, KENNING_COLUMN_U32, &column));
    GIVES(KENNING_ERROR_ABSENT, kenning_drawn_positions(client, ITEM, 0, &at, 1));
    GIVES(KENNING_ERROR_VALUE, kenning_column(client, HERO, HEALTH, KENNING_COLUMN_U32, &column));
    GIVES(KENNING_ERROR_VALUE, kenning_column(client, HERO, NAME, KENNING_COLUMN_U8, &column));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_drawn_positions(client, HERO, 0, &at, 0));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_index_of(client, 0, "Hero", &index));
    GIVES(KENNING_ERROR_STATE, kenning_event_value(client, 0, &value));
    GIVES(KENNING_ERROR_NOT_FOUND, kenning_find(client, KENNING_NONE, &entity));
    GIVES(KENNING_ERROR_NOT_FOUND, kenning_field_of(client, KENNING_ARCHETYPE, HERO, "wings", &index));
    CHECK(says(client, "the catalog has no Hero field \"wings\""));
    char long_name[4096] = {0};
    memset(long_name, 'x', sizeof long_name - 1);
    GIVES(KENNING_ERROR_NOT_FOUND, kenning_index_of(client, KENNING_EVENT, long_name, &index));
    CHECK(says(client, "xx…\""));
    GIVES(KENNING_ERROR_NULL, kenning_drawn_positions(client, HERO, 0, NULL, 1));
    GIVES(KENNING_ERROR_NULL, kenning_index_of(client, KENNING_EVENT, NULL, &index));
    GIVES(KENNING_ERROR_NULL, kenning_find(client, 1, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_value(client, hero, HEALTH, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_owned_value(client, 0, GOLD, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_catalog(client, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_store(client, NULL));
    OK(kenning_field_of(client, KENNING_ARCHETYPE, HERO, "mana", &index));
    CHECK(index == MANA);
    kenning_free(client);
}

static void a_bad_command_uses_no_sequence(void) {
    KenningClient *client = playing("owner", 1);
    KenningValue loop = {.kind = KENNING_VALUE_LIST, .count = 1, .items = &loop};
    KenningValue wrong[] = {
        {.kind = 0},
        {.kind = KENNING_VALUE_UNSIGNED},
        {.kind = KENNING_VALUE_REALS, .count = 7},
        {.kind = KENNING_VALUE_STRING, .count = 1, .bytes = (const uint8_t *)"\xff"},
        {.kind = KENNING_VALUE_STRING, .count = UINT32_MAX, .bytes = (const uint8_t *)""},
        loop,
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        GIVES(KENNING_ERROR_VALUE, kenning_send(client, SAY, &wrong[i], 1, NULL));
    static const uint8_t letters[65];
    KenningValue too_long = {.kind = KENNING_VALUE_STRING, .count = sizeof letters, .bytes = letters};
    GIVES(KENNING_ERROR_VALUE, kenning_send(client, SAY, &too_long, 1, NULL));
    CHECK(says(client, "65 bytes are past its cap of 64 bytes"));
    GIVES(KENNING_ERROR_NULL,
          kenning_send(client, SAY, &(KenningValue){.kind = KENNING_VALUE_STRING, .count = 1}, 1, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_send(client, SAY, NULL, 1, NULL));
    GIVES(KENNING_ERROR_INDEX, kenning_send(client, COMMANDS, NULL, 0, NULL));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_send(client, MOVE, wrong, 1, NULL));
    CHECK(says(client, "\"Move\" has 2 fields, not 1"));
    GIVES(KENNING_ERROR_INDEX, kenning_subscribe(client, SETS, 1, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_set_footprint(client, NULL, 3, 2));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_set_footprint(client, loop.reals, 1, 4));

    KenningValue empty = {.kind = KENNING_VALUE_STRING};
    for (uint64_t expected = 1, sequence; expected <= 1024; expected++) {
        OK(kenning_send(client, SAY, &empty, 1, &sequence));
        CHECK(sequence == expected);
    }
    GIVES(KENNING_ERROR_QUEUE_FULL, kenning_send(client, SAY, &empty, 1, NULL));
    kenning_free(client);
}

static void pointers_last_as_long_as_stated(void) {
    KenningClient *client = playing("entities", 2);
    const KenningCatalog *catalog;
    KenningValue name, health;
    uint64_t changed;
    OK(kenning_catalog(client, &catalog));
    OK(kenning_value(client, hero, NAME, &name));
    OK(kenning_value(client, hero, HEALTH, &health));
    OK(kenning_subscribe(client, 0, (uint64_t)-5, NULL));
    CHECK(name.count == 3 && memcmp(name.bytes, "Ana", 3) == 0);

    KenningEvent frame = feed(client, "entities", 2);
    CHECK(frame.tick == 105 && frame.count == recorded(vectors, "entities", 2).length);
    OK(kenning_changed_fields(client, hero, &changed));
    CHECK(changed == 1 << HEALTH);
    OK(kenning_close(client));
    KenningEvent dropped = next_event(client);
    CHECK(dropped.outcome == KENNING_OUTCOME_DROPPED && dropped.subscribe && (int64_t)dropped.key == -5);
    CHECK(strcmp(catalog->sets[dropped.index]->name, "bags") == 0);
    GIVES(KENNING_ERROR_INDEX, kenning_value(client, hero, NAME, &name));
    GIVES(KENNING_ERROR_STATE, kenning_link_opened(client));
    kenning_free(client);

    client = playing("events", 3);
    KenningValue from, text;
    CHECK(next_event(client).kind == KENNING_EVENT_EMITTED);
    OK(kenning_event_value(client, 1, &text));
    OK(kenning_event_value(client, 0, &from));
    GIVES(KENNING_ERROR_INDEX, kenning_event_value(client, 2, &from));
    CHECK(from.number == 500 && memcmp(text.bytes, "hi", text.count) == 0);
    kenning_free(client);
}

static void a_misaligned_pointer_is_refused(void) {
    KenningClient *client = playing("owner", 2);
    void *odd = (uint8_t *)scratch(4096) + 1;
    size_t size = sizeof(KenningState);
    KenningValue value;
    double at[3];
    uint64_t sequence;
    memcpy(odd, &size, sizeof size);
    GIVES(KENNING_ERROR_ARGUMENT, kenning_state(client, odd));
    CHECK(says(client, "not aligned"));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_value(client, hero, HEALTH, odd));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_item(client, hero, HEALTH, odd, &value));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_drawn_place(client, hero, 101, odd, &at));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_drawn_positions(client, HERO, 101, odd, 8));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_send(client, MOVE, odd, 2, NULL));
    CHECK(says(client, "not aligned"));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_subscribe(client, 0, 1, odd));
    OK(kenning_subscribe(client, 0, 1, &sequence));
    CHECK(sequence == 1 && kenning_member(odd, "name") == NULL);
    kenning_free(client);
}

static void a_velocity_is_in_metres_a_second(void) {
    KenningClient *client = playing("timeline", 2);
    double velocity[3];
    OK(kenning_velocity(client, (KenningEntity){WOLF, 0}, &velocity));
    CHECK(velocity[0] == 20 && velocity[1] == 0 && velocity[2] == 0);
    kenning_free(client);
}

static void a_saved_catalog_and_a_new_token_go_in_the_greeting(void) {
    KenningClient *first = playing("owner", 1), *client = first;
    uint8_t hash[8];
    KenningOptions options = {.cached_hash = hash};
    OK(kenning_cached_catalog(client, &hash, &options.cached_catalog, &options.cached_catalog_length));
    client = greeting(options);
    kenning_free(first);
    GIVES(KENNING_ERROR_ARGUMENT, kenning_set_token(client, scratch(4097), 4097));
    OK(kenning_set_token(client, (const uint8_t *)"new", 3));
    OK(kenning_link_opened(client));
    Bytes hello;
    OK(kenning_take_outgoing(client, &hello.start, &hello.length));
    CHECK(hello.length == 24 && memcmp(hello.start + 9, "\3new\10catalog1", 13) == 0);
    kenning_free(client);
}

static void another_version_or_catalog_is_explained(void) {
    KenningClient *client = greeting((KenningOptions){0});
    OK(kenning_receive(client, (const uint8_t *)"\2\1\11", 3));
    KenningEvent down = next_event(client);
    CHECK(down.cause == KENNING_CAUSE_VERSION && strstr(down.message, "version 9"));
    kenning_free(client);

    client = greeting((KenningOptions){.expected_hash = (const uint8_t *)"\0\0\0\0\0\0\0\377"});
    down = feed(client, "owner", 0);
    CHECK(down.cause == KENNING_CAUSE_SCHEMA && strstr(down.message, "built for 00000000000000ff"));
    kenning_free(client);
}

static void the_state_says_when_to_act(void) {
    KenningClient *client = greeting((KenningOptions){.has_render_delay = true, .render_delay = 2.5});
    KenningState state = {.size = sizeof state};
    OK(kenning_link_lost(client));
    CHECK(next_event(client).cause == KENNING_CAUSE_LOST);
    OK(kenning_connect_failed(client, "no route"));
    KenningEvent failed = next_event(client);
    CHECK(failed.cause == KENNING_CAUSE_CONNECT_FAILED && strcmp(failed.message, "could not connect: no route") == 0);
    OK(kenning_state(client, &state));
    CHECK(state.link == KENNING_LINK_WAITING && state.wake_at_us == state.retry_at_us);
    CHECK(state.retry_at_us >= 250000 && state.retry_at_us <= 500000);

    OK(kenning_link_opened(client));
    feed(client, "owner", 0);
    OK(kenning_set_time(client, 1000000));
    OK(kenning_set_time(client, 5));
    OK(kenning_state(client, &state));
    CHECK(state.link == KENNING_LINK_OPEN && state.has_session && state.now_us == 1000000);
    CHECK(state.server_tick == 120 && state.render_tick == 117.5);
    OK(kenning_set_time(client, UINT64_MAX));
    CHECK(next_event(client).cause == KENNING_CAUSE_LOST);
    kenning_free(client);

    client = greeting((KenningOptions){.no_reconnect = true, .max_buffered_bytes = 10});
    KenningEvent backlog = feed(client, "owner", 0);
    CHECK(!backlog.will_retry && strstr(backlog.message, "too much arrived"));
    OK(kenning_state(client, &state));
    CHECK(state.link == KENNING_LINK_STOPPED && state.wake_at_us == UINT64_MAX);
    kenning_free(client);
}

static void team_fields_are_changed_when_they_come_and_when_they_go(void) {
    enum { UNIT_HEALTH = 1, AMMO = 2, TEAM_FIELDS = 7 << AMMO };
    KenningClient *client = playing("team-fields", 2);
    KenningEntity first, third;
    KenningValue ammo;
    uint64_t fields;
    OK(kenning_find(client, 1, &first));
    OK(kenning_find(client, 3, &third));
    OK(kenning_changed_fields(client, third, &fields));
    CHECK(fields == UNIT_HEALTH);
    GIVES(KENNING_ERROR_ABSENT, kenning_drawn_value(client, third, AMMO, 101, &ammo));
    CHECK(says(client, "\"ammo\" is a team field"));

    feed(client, "team-fields", 2);
    OK(kenning_changed_fields(client, third, &fields));
    CHECK(fields == TEAM_FIELDS);
    OK(kenning_drawn_value(client, third, AMMO, 101, &ammo));
    CHECK(ammo.number == 30);

    feed(client, "team-fields", 3);
    feed(client, "team-fields", 4);
    OK(kenning_changed_fields(client, first, &fields));
    CHECK(fields == TEAM_FIELDS);
    OK(kenning_present_fields(client, first, &fields));
    CHECK(fields == UNIT_HEALTH);
    kenning_free(client);
}

static void the_fog_fills_a_texture_and_no_more(void) {
    enum { COLUMNS = 20, AREA = 10 * COLUMNS };
    KenningClient *client = playing("fog", 2);
    KenningFog fog = {.size = sizeof fog};
    OK(kenning_fog_fill(client, NULL, 0));

    feed(client, "fog", 2);
    OK(kenning_fog(client, &fog));
    CHECK(fog.changed && fog.tile_side == 4 && fog.columns == COLUMNS && fog.rows == 10);
    uint8_t texels[AREA + 1];
    memset(texels, 7, sizeof texels);
    GIVES(KENNING_ERROR_ARGUMENT, kenning_fog_fill(client, texels, AREA - 1));
    GIVES(KENNING_ERROR_NULL, kenning_fog_fill(client, NULL, AREA));
    CHECK(texels[0] == 7);
    OK(kenning_fog_fill(client, texels, sizeof texels));
    CHECK(texels[7 * COLUMNS + 15] == 255 && texels[AREA] == 7);
    bool is_lit;
    for (uint32_t i = 0; i < AREA; i++) {
        OK(kenning_fog_is_lit(client, i % COLUMNS, i / COLUMNS, &is_lit));
        CHECK(texels[i] == (is_lit ? 255 : 0));
    }
    OK(kenning_fog_is_lit(client, UINT32_MAX, UINT32_MAX, &is_lit));
    CHECK(!is_lit);
    kenning_free(client);

    client = playing("team-fields", 3);
    OK(kenning_fog(client, &fog));
    CHECK(!fog.changed && fog.tile_side == 0 && fog.columns == 0 && fog.rows == 0);
    kenning_free(client);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    vectors = argv[1];
    no_client_or_one_not_started();
    bad_options_leave_it_unstarted();
    a_bad_pointer_loses_nothing();
    a_program_built_with_the_first_header_works();
    a_program_built_with_the_header_before_datagrams_works();
    a_probe_is_answered_unless_datagrams_are_off();
    wrong_indices_and_nulls_in_reads();
    a_bad_command_uses_no_sequence();
    pointers_last_as_long_as_stated();
    a_misaligned_pointer_is_refused();
    a_velocity_is_in_metres_a_second();
    a_saved_catalog_and_a_new_token_go_in_the_greeting();
    another_version_or_catalog_is_explained();
    the_state_says_when_to_act();
    team_fields_are_changed_when_they_come_and_when_they_go();
    the_fog_fills_a_texture_and_no_more();
    free_scratch();
    return EXIT_SUCCESS;
}
