// Runs the server's tests: server WORLD [encrypted]

#include "game.h"

enum { MOST_PLAYERS = 4, TICK_US = 50000 };

const char *world;
KenningServer server;
KenningRealmId field;
uint64_t now_us;
static Player players[MOST_PLAYERS];
static size_t player_count;

void check_server(KenningStatus expected, const char *words, KenningStatus found, const char *what, const char *file,
                  int line) {
    if (found == expected && strstr(kenning_server_error_message(), words)) return;
    fprintf(stderr, "%s:%d: %s gave %d, \"%s\", and not %d, \"%s\"\n", file, line, what, found,
            kenning_server_error_message(), expected, words);
    exit(EXIT_FAILURE);
}

void run(void (*test)(void)) {
    DOES(kenning_server_new(world, &server));
    DOES(kenning_server_realm(server, "field", &field));
    now_us = 0;
    test();
    while (player_count > 0) kenning_free(players[--player_count].client);
    DOES(kenning_server_free(server));
}

void open_link(Player *player) {
    static uint64_t entropy[2];
    KenningClient *client = player->client;
    entropy[0]++;
    DOES(kenning_server_open_link(server, "127.0.0.1", (const uint8_t *)entropy, &player->link));
    OK(kenning_link_opened(client));
    speak();
}

Player *greet(const char *token) {
    CHECK(player_count < MOST_PLAYERS);
    Player *player = &players[player_count++];
    KenningClient *client = kenning_new();
    *player = (Player){.client = client};
    KenningOptions options = {.size = sizeof options,
                              .kind = "tester",
                              .token = (const uint8_t *)token,
                              .token_length = strlen(token),
                              .host_time = true};
    OK(kenning_start(client, &options));
    OK(kenning_set_time(client, now_us));
    open_link(player);
    return player;
}

Player *join(void) {
    Player *player = greet("");
    DOES(kenning_server_admit(server, expect(KENNING_SERVER_GREETED).ticket, "player", NULL, &player->session));
    DOES(kenning_server_place(server, player->session, field, AT(100, 100)));
    tick(2);
    return player;
}

void speak(void) {
    for (Player *player = players; player < players + player_count; player++) {
        KenningClient *client = player->client;
        const uint8_t *bytes;
        size_t length;
        if (player->link == 0) continue;
        OK(kenning_take_outgoing(client, &bytes, &length));
        DOES(kenning_server_receive(server, player->link, bytes, length, player->after_tick_us));
        while (OK(kenning_take_datagram(client, &bytes, &length)), length > 0) {
            DOES(kenning_server_receive_datagram(server, player->link, bytes, length, player->after_tick_us));
        }
    }
}

static void deliver(Player *player, const KenningOutgoing *outgoing, size_t count) {
    KenningClient *client = player->client;
    OK(kenning_set_time(client, now_us));
    for (const KenningOutgoing *it = outgoing; it < outgoing + count; it++) {
        if (it->link != player->link) continue;
        player->has_datagrams |= it->is_datagram;
        OK((it->is_datagram ? kenning_receive_datagram : kenning_receive)(client, it->bytes, it->length));
        if (it->is_last) player->link = 0;
    }
    KenningEvent event = {.size = sizeof event};
    while (OK(kenning_poll(client, &event)), event.kind != KENNING_EVENT_NONE) {
        player->last[event.kind] = event;
        player->seen[event.kind]++;
    }
}

void tick(int count) {
    for (; count > 0; count--) {
        const KenningOutgoing *outgoing;
        size_t length;
        DOES(kenning_server_tick(server, now_us += TICK_US));
        DOES(kenning_server_outgoing(server, &outgoing, &length));
        for (size_t i = 0; i < player_count; i++) deliver(&players[i], outgoing, length);
        speak();
    }
}

KenningServerEvent expect(uint32_t kind) {
    KenningServerEvent event = {.size = sizeof event};
    DOES(kenning_server_poll_event(server, &event));
    if (event.kind != kind) fprintf(stderr, "an event is of kind %u, and not %u\n", event.kind, kind);
    CHECK(event.kind == kind);
    return event;
}

KenningEntityId spawn_unit(double x, double y) {
    KenningEntityId entity;
    DOES(kenning_server_spawn(server, "Unit", field, AT(x, y), NULL, 0, &entity));
    return entity;
}

bool find(Player *player, KenningEntityId entity, KenningEntity *found) {
    uint32_t id;
    return kenning_server_network_id(server, entity, &id) == KENNING_OK &&
           kenning_find(player->client, id, found) == KENNING_OK;
}

bool holds(Player *player, KenningEntityId entity) { return find(player, entity, &(KenningEntity){0, 0}); }

KenningValue seen_value(Player *player, KenningEntityId entity, const char *name) {
    KenningClient *client = player->client;
    KenningEntity found;
    KenningValue value;
    uint32_t index;
    CHECK(find(player, entity, &found));
    OK(kenning_field_of(client, KENNING_ARCHETYPE, found.archetype, name, &index));
    OK(kenning_value(client, found, index, &value));
    return value;
}

bool is_seen_at(Player *player, KenningEntityId entity, double x, double y) {
    KenningClient *client = player->client;
    KenningEntity found;
    double at[3];
    CHECK(find(player, entity, &found));
    OK(kenning_position(client, found, (double)now_us / TICK_US, &at));
    return hypot(at[0] - x, at[1] - y) < 0.1;
}

bool is_text(KenningValue value, const char *text) {
    return value.count == strlen(text) && memcmp(value.bytes, text, value.count) == 0;
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    world = read_file(argv[1]);
    if (argc > 2) {
        test_encryption();
    } else {
        test_entities();
        test_sessions();
        test_mistakes();
        test_listening();
    }
    free_scratch();
    return EXIT_SUCCESS;
}
