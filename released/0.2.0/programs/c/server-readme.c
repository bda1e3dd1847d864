#include <kenning.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) ((call) == KENNING_OK ? (void)0 : (puts(kenning_server_error_message()), exit(1)))
const char *world = "tick_hz = 20\n"
                    "realms.forest = { min = [0, 0], max = [1024, 1024], cell = 64 }\n"
                    "archetypes.Wolf = { position = 'moving', fields.meal = 'u8' }\n"
                    "profiles.watcher = { world = {}, of = ['Wolf'] }\n";

int main(int argc, char **argv) {
    const char *url = argc > 1 ? argv[1] : "ws://:4001";
    uint64_t server, forest, wolf, session, now;
    CHECK(kenning_server_new(world, &server));
    CHECK(kenning_server_realm(server, "forest", &forest));
    CHECK(kenning_server_spawn(server, "Wolf", forest, (KenningPoint){100, 500, 0}, NULL, 0, &wolf));
    CHECK(kenning_server_set_velocity(server, wolf, (KenningPoint){1, 0, 0}));
    CHECK(kenning_server_listen(server, &url, 1, NULL));
    CHECK(kenning_server_url(server, 0, &url));
    fprintf(stderr, "%s\n", url);
    for (KenningServerEvent event = {.size = sizeof event};;) {
        CHECK(kenning_server_wait(server, &now));
        while (kenning_server_poll_event(server, &event) == KENNING_OK && event.kind != KENNING_SERVER_NONE) {
            if (event.kind != KENNING_SERVER_GREETED) continue;
            CHECK(kenning_server_admit(server, event.ticket, "watcher", NULL, &session));
        }
        CHECK(kenning_server_tick(server, now));
    }
}
void feed(KenningServer server, const KenningServerEvent *command, KenningEntityId wolf) {
    KenningValue meal[] = {kenning_string("meal"), *kenning_member(&command->fields, "grams")};
    KenningRoute holders = {.size = sizeof holders, .kind = KENNING_ROUTE_HOLDERS, .entity = wolf};
    if (meal[1].number == 0) {
        CHECK(kenning_server_refuse(server, command->ticket, 100));
        return;
    }
    CHECK(kenning_server_set(server, wolf, meal, 1));
    CHECK(kenning_server_emit(server, &holders, "Howl", NULL, 0));
}
typedef struct { KenningEntityId id; float at[2]; } Walker;

void move_all(KenningServer server, const Walker *walkers, size_t count) {
    KenningBatch batch = {.size = sizeof batch, .count = count, .column = KENNING_COLUMN_VEC2_F32,
                          .entities = &walkers->id, .entity_stride = sizeof *walkers,
                          .values = walkers->at, .value_stride = sizeof *walkers};
    CHECK(kenning_server_set_positions(server, &batch));
}
void shoot(KenningServer server, const KenningServerInput *input, KenningPoint from) {
    const KenningValue *aim = kenning_member(&input->fields, "aim");
    if (!aim || input->repeats > 0) return;
    KenningPoint along = {aim->reals[0], aim->reals[1], 0};
    KenningHit hit;
    size_t hits;
    CHECK(kenning_server_rewind_along_ray(server, input->session, input->drawn_tick, from, along,
                                         /* length */ 100, /* radius */ 0.5, &hit, 1, &hits));
    if (hits > 0) CHECK(kenning_server_despawn(server, hit.entity));
}
