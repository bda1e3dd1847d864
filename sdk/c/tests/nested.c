// Of containers, sending by name and attachments, what the golden streams do not reach: nested VECTORS

#include <math.h>
#include <stddef.h>

#include "support.h"

// As in the golden streams' catalogs.
enum { SLOT = 0, MAYBE = 1, TRIO = 4, BAG = 7, ORES = 11 };
enum { SAILOR = 4, SHIP = 5 };

static const char *vectors;
static KenningClient *client;

// Starts on the first `count` reads of a case.
static void play(const char *name, const char *title, int count) {
    kenning_free(client);
    client = kenning_new();
    OK(kenning_start(client, &(KenningOptions){.size = sizeof(KenningOptions), .host_time = true}));
    OK(kenning_link_opened(client));
    KenningEvent event = {.size = sizeof event};
    for (int index = 0; index < count; index++) {
        Bytes bytes = recorded_in(vectors, name, title, index);
        OK(kenning_receive(client, bytes.start, bytes.length));
        do OK(kenning_poll(client, &event));
        while (event.kind != KENNING_EVENT_NONE);
    }
}

static bool says(const char *words) { return strstr(kenning_error_message(client), words); }

static bool spells(const KenningValue *value, const char *text) {
    return value->count == strlen(text) && memcmp(value->bytes, text, value->count) == 0;
}

static KenningValue number(uint64_t value) { return (KenningValue){.kind = KENNING_VALUE_UNSIGNED, .number = value}; }

static void members_and_enums_are_read_by_name(void) {
    play("nested", "case every-container", 2);
    KenningEntity held;
    KenningValue slot, key = kenning_string("tin");
    OK(kenning_find(client, 3, &held));
    OK(kenning_value(client, held, SLOT, &slot));
    CHECK(kenning_member(&slot, "count")->number == 513 && spells(kenning_member(&slot, "kind"), "gold"));
    CHECK(!kenning_member(&slot, "coun") && !kenning_member(&slot, NULL) && !kenning_member(NULL, "count"));
    CHECK(!kenning_member(kenning_member(&slot, "name"), "count"));

    // The key is among what this call replaces.
    OK(kenning_item(client, held, SLOT, &slot.items[2], &slot));
    CHECK(slot.kind == KENNING_VALUE_ENUM && spells(&slot, "gold"));
    OK(kenning_item(client, held, ORES, &key, &slot));
    CHECK(slot.count == 1 && spells(&slot.items[0], "iron"));
    GIVES(KENNING_ERROR_VALUE, kenning_item(client, held, TRIO, &key, &slot));
    GIVES(KENNING_ERROR_NOT_FOUND, kenning_item(client, held, SLOT, &key, &slot));
    GIVES(KENNING_ERROR_NULL, kenning_item(client, held, SLOT, NULL, &slot));
    GIVES(KENNING_ERROR_NULL, kenning_item(client, held, SLOT, &key, NULL));
    key = number(1);
    OK(kenning_item(client, held, BAG, &key, &slot));
    CHECK(kenning_member(&slot, "count")->number == 7 && kenning_member(&slot, "name")->kind == KENNING_VALUE_NONE);
    GIVES(KENNING_ERROR_VALUE, kenning_item(client, held, MAYBE, &key, &slot));
    key = number(3);
    GIVES(KENNING_ERROR_NOT_FOUND, kenning_item(client, held, TRIO, &key, &slot));
    GIVES(KENNING_ERROR_INDEX, kenning_changed_items(client, held, 99, &slot));
    GIVES(KENNING_ERROR_INDEX, kenning_owned_changed_items(client, 0, 0, &slot));
    GIVES(KENNING_ERROR_INDEX, kenning_owned_item(client, 0, 0, &key, &slot));
}

static void a_command_is_sent_by_name(void) {
    KenningValue no_tags = {.kind = KENNING_VALUE_LIST};
    KenningValue members[] = {kenning_string("tags"),  no_tags,
                              kenning_string("newer"), number(1),
                              kenning_string("kind"),  kenning_string("gold")};
    KenningValue order = {.kind = KENNING_VALUE_STRUCT, .count = 3, .items = members};
    KenningValue fields[] = {kenning_string("d"), order,    kenning_string("newer"), order,
                             kenning_string("a"), number(9)};
    play("nested", "case defaults", 0);
    GIVES(KENNING_ERROR_NO_SESSION, kenning_send_named(client, "Buy", fields, 3, NULL));

    play("nested", "case defaults", 1);
    GIVES(KENNING_ERROR_NOT_FOUND, kenning_send_named(client, "Sell", fields, 3, NULL));
    CHECK(says("\"Sell\""));
    GIVES(KENNING_ERROR_VALUE, kenning_send_named(client, "Buy", fields, 2, NULL));
    CHECK(says("\"a\""));
    GIVES(KENNING_ERROR_VALUE, kenning_send_named(client, "Buy", fields + 1, 1, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_send_named(client, NULL, fields, 3, NULL));
    GIVES(KENNING_ERROR_NULL, kenning_send_named(client, "Buy", NULL, 3, NULL));
    members[5] = kenning_string("lead");
    GIVES(KENNING_ERROR_VALUE, kenning_send_named(client, "Buy", fields, 3, NULL));
    CHECK(says("lead"));
    members[5] = order;
    GIVES(KENNING_ERROR_VALUE, kenning_send_named(client, "Buy", fields, 3, NULL));
    members[5] = kenning_string(NULL);
    GIVES(KENNING_ERROR_VALUE, kenning_send_named(client, "Buy", fields, 3, NULL));

    members[5] = kenning_string("gold");
    uint64_t sequence;
    Bytes sent;
    OK(kenning_send_named(client, "Buy", fields, 3, &sequence));
    OK(kenning_take_outgoing(client, &sent.start, &sent.length));
    const uint8_t values[] = {9, 0, 1, 7, 1, 0, 2};
    CHECK(sequence == 1 && memcmp(sent.start + sent.length - sizeof values, values, sizeof values) == 0);
}

static bool read_offset(void *user, KenningClient *lent, const KenningOwned *owned, void *state) {
    (void)user, (void)lent;
    memcpy(state, owned->offset, sizeof owned->offset);
    return true;
}

static void stand(void *user, const KenningInput *input, void *state) { (void)user, (void)input, (void)state; }

static void locate(void *user, const void *state, double *position) {
    (void)user;
    memcpy(position, state, sizeof(double[3]));
}

static void a_passenger_is_drawn_from_its_parent(void) {
    play("attachments-owner", "case an-owned-passenger", 2);
    KenningEntity sailor = {SAILOR, 0}, ship = {SHIP, 0}, found;
    KenningStore store = {.size = sizeof store};
    double at[3];
    size_t count = 9;
    OK(kenning_store(client, &store));
    CHECK(store.reparented_count == 1 && store.reparented[0] == 2);
    GIVES(KENNING_ERROR_ABSENT, kenning_parent(client, ship, &found));
    GIVES(KENNING_ERROR_ABSENT, kenning_drawn_offset(client, ship, 101, &at));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_children(client, ship, &found, 0, &count));
    GIVES(KENNING_ERROR_NULL, kenning_drawn_place(client, ship, 101, NULL, &at));
    GIVES(KENNING_ERROR_NULL, kenning_drawn_place(client, ship, 101, (double[3]){0}, NULL));
    CHECK(count == 9);
    OK(kenning_children(client, sailor, &found, 1, &count));
    CHECK(count == 0);

    KenningPredictor predictor = {sizeof predictor, sizeof at, NULL, read_offset, stand, locate, 0};
    KenningPrediction *prediction;
    KenningPredicted predicted = {.size = sizeof predicted};
    OK(kenning_prediction_new(client, &predictor, &prediction));
    GIVES(KENNING_ERROR_ABSENT, kenning_prediction_drawn_in_realm(client, prediction, 102.5, &at));
    GIVES(KENNING_ERROR_NULL, kenning_prediction_drawn_in_realm(client, NULL, 102.5, &at));
    OK(kenning_prediction_update(client, prediction, &predicted));
    OK(kenning_find(client, predicted.parent, &found));
    OK(kenning_drawn_place(client, found, 102.5, predicted.drawn_position, &at));
    CHECK(fabs(at[0] - 101.5) < 1e-9 && fabs(at[1] - 53) < 1e-9);
    double in_realm[3];
    OK(kenning_prediction_drawn_in_realm(client, prediction, 102.5, &in_realm));
    CHECK(memcmp(in_realm, at, sizeof at) == 0);

    // The sizes that these had before they grew.
    KenningOwned owned = {.size = offsetof(KenningOwned, offset), .parent = 77};
    store = (KenningStore){.size = offsetof(KenningStore, reparented)};
    predicted = (KenningPredicted){.size = offsetof(KenningPredicted, parent), .parent = 77};
    OK(kenning_owned(client, 0, &owned));
    OK(kenning_store(client, &store));
    OK(kenning_prediction_update(client, prediction, &predicted));
    CHECK(owned.parent == 77 && store.reparented_count == 0 && predicted.parent == 77);
    kenning_prediction_free(prediction);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    vectors = argv[1];
    members_and_enums_are_read_by_name();
    a_command_is_sent_by_name();
    a_passenger_is_drawn_from_its_parent();
    kenning_free(client);
    free_scratch();
    return EXIT_SUCCESS;
}
