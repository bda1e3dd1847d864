#include <kenning.h>
#include <stdio.h>

int main(int argc, char **argv) {
    KenningClient *client = kenning_new();
    KenningEvent event = {.size = sizeof event};
    KenningTable table = {.size = sizeof table};
    uint32_t creatures = KENNING_NONE;
    KenningStatus status = kenning_connect(client, argc > 1 ? argv[1] : "ws://127.0.0.1:7420", NULL);

    while (status == KENNING_OK && (status = kenning_wait(client, 1000, &event)) == KENNING_OK) {
        if (event.kind == KENNING_EVENT_WELCOMED) {
            status = kenning_index_of(client, KENNING_ARCHETYPE, "Creature", &creatures);
        } else if (event.kind == KENNING_EVENT_FRAME && kenning_table(client, creatures, &table) == KENNING_OK) {
            for (uint32_t i = 0; i < table.entered_count; i++) printf("creature %u entered\n", table.entered[i]);
        } else if (event.kind == KENNING_EVENT_DISCONNECTED) {
            puts(event.message);
            if (!event.will_retry) break;
        }
    }
    if (status != KENNING_OK) puts(kenning_error_message(client));
    kenning_free(client);
}
void draw(KenningClient *client, uint32_t wolves) {
    KenningState state = {.size = sizeof state};
    KenningTable table = {.size = sizeof table};
    if (kenning_state(client, &state) != KENNING_OK || kenning_table(client, wolves, &table) != KENNING_OK) return;
    for (uint32_t row = 0; row < table.count; row++) {
        double at[3];
        kenning_drawn_position(client, (KenningEntity){wolves, row}, state.render_tick, &at);
        printf("wolf %u is at %g, %g\n", table.ids[row], at[0], at[1]);
    }
}
const uint8_t *healths(KenningClient *client, uint32_t wolves) {
    uint32_t field;
    const void *column;
    if (kenning_field_of(client, KENNING_ARCHETYPE, wolves, "health", &field) != KENNING_OK) return NULL;
    return kenning_column(client, wolves, field, KENNING_COLUMN_U8, &column) == KENNING_OK ? column : NULL;
}
void feed(KenningClient *client) {
    KenningValue fields[] = {kenning_string("grams"), {.kind = KENNING_VALUE_UNSIGNED, .number = 200}};
    uint64_t sequence;
    if (kenning_send_named(client, "Feed", fields, 1, &sequence) != KENNING_OK) puts(kenning_error_message(client));
}
KenningStatus log_in(KenningClient *client, const uint8_t *token, size_t length) {
    const char *urls[] = {"https://game.example", "wss://game.example"};
    KenningOptions options = {.size = sizeof options, .kind = "player", .token = token, .token_length = length};
    return kenning_connect_any(client, urls, 2, &options);
}
void draw_timeline(KenningClient *client, uint32_t wolves) {
    KenningEvent event = {.size = sizeof event};
    kenning_select_store(client, KENNING_STORE_TIMELINE);
    while (kenning_poll_timeline(client, &event) == KENNING_OK && event.kind != KENNING_EVENT_NONE) {
        if (event.kind == KENNING_EVENT_EMITTED) printf("play a sound for event %u\n", event.index);
    }
    draw(client, wolves);
    kenning_select_store(client, KENNING_STORE_NEWEST);
}
void walk(KenningClient *client, KenningPrediction *prediction) {
    KenningValue fields[] = {kenning_string("by"), {.kind = KENNING_VALUE_REALS, .count = 2, .reals = {0.2, 0}}};
    KenningInputs inputs = {.size = sizeof inputs};
    KenningPredicted player = {.size = sizeof player};
    kenning_inputs(client, &inputs);
    for (uint32_t i = 0; i < inputs.due; i++) kenning_send_named(client, "Walk", fields, 1, NULL);
    if (kenning_prediction_update(client, prediction, &player) == KENNING_OK && player.state) {
        printf("draw the player at %g, %g\n", player.drawn_position[0], player.drawn_position[1]);
    }
}
void refresh_fog(KenningClient *client, uint8_t *texels, size_t capacity) {
    KenningFog fog = {.size = sizeof fog};
    if (kenning_fog(client, &fog) != KENNING_OK || !fog.changed) return;
    if (kenning_fog_fill(client, texels, capacity) == KENNING_OK) printf("upload %u by %u\n", fog.columns, fog.rows);
}
void refresh_bag(KenningClient *client, KenningEntity wolf, uint32_t bag) {
    KenningValue slots, item;
    if (kenning_changed_items(client, wolf, bag, &slots) != KENNING_OK) return;
    for (uint32_t i = 0; i < slots.count; i++) {
        if (kenning_item(client, wolf, bag, &slots.items[i], &item) != KENNING_OK) continue;
        printf("a slot now has %.*s\n", (int)item.count, (const char *)item.bytes);
    }
}
