#include <kenning.h>
#include <stdio.h>

int main(void) {
KenningClient *client = kenning_new();
KenningOptions options = {.size = sizeof options, .kind = "player"};
if (kenning_connect(client, "tcp://127.0.0.1:4000", &options) != KENNING_OK) puts(kenning_error_message(client));
uint32_t wolves = KENNING_NONE;

// In each frame of the game:
KenningEvent event = {.size = sizeof event};
while (kenning_poll(client, &event) == KENNING_OK && event.kind != KENNING_EVENT_NONE) {
    if (event.kind == KENNING_EVENT_WELCOMED) kenning_index_of(client, KENNING_ARCHETYPE, "Wolf", &wolves);
    if (event.kind == KENNING_EVENT_DISCONNECTED) puts(event.message);
}
KenningState state = {.size = sizeof state};
KenningTable table = {.size = sizeof table};
if (kenning_state(client, &state) == KENNING_OK && kenning_table(client, wolves, &table) == KENNING_OK) {
    for (uint32_t row = 0; row < table.count; row++) {
        double at[3];
        kenning_drawn_position(client, (KenningEntity){wolves, row}, state.render_tick, &at);
        printf("wolf %u is at %g, %g\n", table.ids[row], at[0], at[1]);
    }
}
uint32_t field;
const void *column;
if (kenning_field_of(client, KENNING_ARCHETYPE, wolves, "health", &field) == KENNING_OK &&
    kenning_column(client, wolves, field, KENNING_COLUMN_U8, &column) == KENNING_OK) {
    const uint8_t *health = column;
    for (uint32_t row = 0; row < table.count; row++) printf("%d\n", health[row]);
}
uint32_t move, bags;
uint64_t sequence;
KenningValue step[] = {{.kind = KENNING_VALUE_REALS, .count = 2, .reals = {1, 0}}};
if (kenning_index_of(client, KENNING_COMMAND, "Move", &move) == KENNING_OK) kenning_send(client, move, step, 1, &sequence);
if (kenning_index_of(client, KENNING_GROUP_SET, "bags", &bags) == KENNING_OK) kenning_subscribe(client, bags, 42, &sequence);
kenning_flush(client);
kenning_free(client);
}
