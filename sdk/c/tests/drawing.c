// Of drawn values, the timeline and prediction, what the golden streams do not reach: drawing VECTORS

#include "prediction.h"
#include "support.h"

// As in the golden streams' catalog.
enum { HERO = 0, WOLF = 3 };
enum { SAY_COMMAND = 1 };
enum { HEALTH = 0, NAME = 2, GOLD = 3 };

#define NEXT_SESSION "case the-next-session-waits-its-turn"
#define ROTATION "case a-rotation-turns-at-an-even-pace"

static const char *vectors;
static KenningClient *client;

static void start(bool timeline) {
    kenning_free(client);
    client = kenning_new();
    OK(kenning_start(client,
                     &(KenningOptions){.size = sizeof(KenningOptions), .host_time = true, .timeline = timeline}));
    OK(kenning_link_opened(client));
}

// Receives some of a case's reads, and polls all that they bring.
static void play(const char *name, const char *title, int first, int last) {
    KenningEvent event = {.size = sizeof event};
    for (int index = first; index <= last; index++) {
        Bytes bytes = recorded_in(vectors, name, title, index);
        OK(kenning_receive(client, bytes.start, bytes.length));
        do OK(kenning_poll(client, &event));
        while (event.kind != KENNING_EVENT_NONE);
    }
}

static uint32_t next_on_the_timeline(void) {
    KenningEvent event = {.size = sizeof event};
    OK(kenning_poll_timeline(client, &event));
    return event.kind;
}

static size_t entity_count(void) {
    KenningStore store = {.size = sizeof store};
    OK(kenning_store(client, &store));
    return store.entity_count;
}

static void a_smooth_quaternion_is_a_quaternion(void) {
    start(false);
    play("smooth", ROTATION, 0, 1);
    const KenningCatalog *catalog;
    const void *column;
    OK(kenning_catalog(client, &catalog));
    const KenningField *field = catalog->archetypes[0]->fields[0];
    CHECK(field->smooth && field->field_type->code == 19 && field->field_type->is_rotation);
    OK(kenning_column(client, 0, 0, KENNING_COLUMN_QUAT, &column));

    double reals[4] = {7};
    GIVES(KENNING_ERROR_VALUE, kenning_drawn_values(client, 0, 0, KENNING_COLUMN_VEC3, 101, reals, 4));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_drawn_values(client, 0, 0, KENNING_COLUMN_QUAT, 101, reals, 3));
    GIVES(KENNING_ERROR_NULL, kenning_drawn_values(client, 0, 0, KENNING_COLUMN_QUAT, 101, NULL, 4));
    GIVES(KENNING_ERROR_INDEX, kenning_drawn_values(client, 0, 1, KENNING_COLUMN_QUAT, 101, reals, 4));
    GIVES(KENNING_ERROR_INDEX, kenning_drawn_values(client, 1, 0, KENNING_COLUMN_QUAT, 101, reals, 4));
    CHECK(reals[0] == 7);
}

static void any_other_field_is_drawn_as_it_is(void) {
    start(false);
    play("entities", "", 0, 1);
    KenningEntity hero = {HERO, 0};
    KenningValue name;
    OK(kenning_drawn_value(client, hero, NAME, 101, &name));
    CHECK(name.count == 3 && memcmp(name.bytes, "Ana", 3) == 0);
    GIVES(KENNING_ERROR_ABSENT, kenning_drawn_value(client, hero, GOLD, 101, &name));
    GIVES(KENNING_ERROR_INDEX, kenning_drawn_value(client, hero, KENNING_NONE, 101, &name));
    GIVES(KENNING_ERROR_INDEX, kenning_drawn_value(client, (KenningEntity){HERO, 1}, NAME, 101, &name));
    GIVES(KENNING_ERROR_NULL, kenning_drawn_value(client, hero, NAME, 101, NULL));
    GIVES(KENNING_ERROR_VALUE, kenning_drawn_values(client, HERO, HEALTH, KENNING_COLUMN_U8, 101, name.reals, 6));
}

static void the_timeline_needs_its_option(void) {
    start(false);
    GIVES(KENNING_ERROR_STATE, kenning_poll_timeline(client, &(KenningEvent){.size = sizeof(KenningEvent)}));
    GIVES(KENNING_ERROR_STATE, kenning_select_store(client, KENNING_STORE_TIMELINE));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_select_store(client, 2));
    OK(kenning_select_store(client, KENNING_STORE_NEWEST));
}

static void names_are_found_whichever_store_is_selected(void) {
    start(true);
    OK(kenning_select_store(client, KENNING_STORE_TIMELINE));
    play("timeline", NEXT_SESSION, 0, 1);
    uint32_t wolves;
    OK(kenning_index_of(client, KENNING_ARCHETYPE, "Wolf", &wolves));
    CHECK(wolves == WOLF && entity_count() == 0);
    OK(kenning_select_store(client, KENNING_STORE_NEWEST));
    CHECK(entity_count() == 1);
}

static void the_timeline_never_speaks_of_a_catalog_that_has_gone(void) {
    start(true);
    OK(kenning_select_store(client, KENNING_STORE_TIMELINE));
    play("timeline", NEXT_SESSION, 0, 2);
    OK(kenning_link_opened(client));
    play("smooth", ROTATION, 0, 1);
    CHECK(entity_count() == 0);
    CHECK(next_on_the_timeline() == KENNING_EVENT_SESSION_ENDED);
    CHECK(next_on_the_timeline() == KENNING_EVENT_NONE);
    OK(kenning_set_time(client, 1000000));
    CHECK(next_on_the_timeline() == KENNING_EVENT_FRAME && entity_count() == 1);
}

static void a_move_to_another_catalog_loses_no_event(void) {
    const char *title = "case another-catalog";
    const KenningCatalog *before, *after;
    start(true);
    play("moving", title, 0, 2);
    OK(kenning_catalog(client, &before));
    // The next Welcome says that one command has arrived.
    KenningValue words = kenning_string("hello");
    uint64_t sequence;
    OK(kenning_send(client, SAY_COMMAND, &words, 1, &sequence));
    OK(kenning_link_opened(client));
    play("moving", title, 3, 3);
    OK(kenning_catalog(client, &after));
    CHECK(strcmp(before->events[0]->name, "Chat") == 0 && strcmp(after->events[1]->name, "Chat") == 0);

    KenningEvent event = {.size = sizeof event};
    KenningValue text;
    uint32_t field;
    OK(kenning_poll_timeline(client, &event));
    CHECK(event.kind == KENNING_EVENT_EMITTED && event.index == 1);
    OK(kenning_field_of(client, KENNING_EVENT, event.index, "text", &field));
    OK(kenning_event_value(client, field, &text));
    CHECK(field == 2 && text.count == 2 && memcmp(text.bytes, "hi", 2) == 0);
    OK(kenning_poll_timeline(client, &event));
    CHECK(event.kind == KENNING_EVENT_FRAME && event.reset && event.tick == 0);
    CHECK(next_on_the_timeline() == KENNING_EVENT_NONE);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    vectors = argv[1];
    a_smooth_quaternion_is_a_quaternion();
    any_other_field_is_drawn_as_it_is();
    the_timeline_needs_its_option();
    names_are_found_whichever_store_is_selected();
    the_timeline_never_speaks_of_a_catalog_that_has_gone();
    a_move_to_another_catalog_loses_no_event();
    test_prediction(vectors);
    kenning_free(client);
    free_scratch();
    return EXIT_SUCCESS;
}
