// A server whose wolf howls when a client feeds it, and which stops cleanly at Ctrl-C: wolf [URL]

#include <kenning.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) ((call) == KENNING_OK ? (void)0 : (puts(kenning_server_error_message()), exit(1)))
static const char *world =
    "tick_hz = 20\n"
    "realms.forest = { min = [0, 0], max = [1024, 1024], cell = 64 }\n"
    "archetypes.Wolf = { position = 'moving', fields = { meal = 'u8' } }\n"
    "commands.Feed.fields.grams = 'u8'\n"
    "events.Howl = {}\n"
    "profiles.watcher = { world = {}, of = ['Wolf'] }\n";
static volatile sig_atomic_t running = 1;
static void stop(int number) { running = !number; }

int main(int argc, char **argv) {
    KenningServer server;
    KenningRealmId forest;
    KenningEntityId wolf;
    KenningSession session;
    const char *url = argc > 1 ? argv[1] : "ws://:4001";
    signal(SIGINT, stop);
    CHECK(kenning_server_new(world, &server));
    CHECK(kenning_server_realm(server, "forest", &forest));
    CHECK(kenning_server_spawn(server, "Wolf", forest, (KenningPoint){100, 500, 0}, NULL, 0, &wolf));
    CHECK(kenning_server_set_velocity(server, wolf, (KenningPoint){1, 0, 0}));
    CHECK(kenning_server_listen(server, &url, 1, NULL));
    CHECK(kenning_server_url(server, 0, &url));
    fprintf(stderr, "%s\n", url);

    for (uint64_t now; running; CHECK(kenning_server_tick(server, now))) {
        CHECK(kenning_server_wait(server, &now));
        KenningServerEvent event = {.size = sizeof event};
        while (CHECK(kenning_server_poll_event(server, &event)), event.kind != KENNING_SERVER_NONE) {
            if (event.kind == KENNING_SERVER_GREETED) {
                CHECK(kenning_server_admit(server, event.ticket, "watcher", NULL, &session));
            } else if (event.kind == KENNING_SERVER_COMMAND && strcmp(event.name, "Feed") == 0) {
                KenningValue meal[] = {kenning_string("meal"), *kenning_member(&event.fields, "grams")};
                KenningRoute holders = {.size = sizeof holders, .kind = KENNING_ROUTE_HOLDERS, .entity = wolf};
                CHECK(kenning_server_set(server, wolf, meal, 1));
                CHECK(kenning_server_emit(server, &holders, "Howl", NULL, 0));
            }
        }
    }
    CHECK(kenning_server_shut_down(server));
    CHECK(kenning_server_free(server));
}
