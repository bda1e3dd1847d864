// The server of the `mmo` scene. `run` starts it, and crates/kenning-bench/src/games/embedded.rs feeds it the world's
// steps. It does what the Rust game in engine.rs beside that does, and times the same span.

#define _POSIX_C_SOURCE 200809L

#include <kenning.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_PLAYERS = 1024,
    MOST_IN_A_PARTY = 8,
    MOST_HURT = 4096,
    SEAT_BITS = 12,
    SEATS = 1 << SEAT_BITS,
    WORDS_OF_A_BODY = 6
};

typedef struct Body {
    float at[3], yaw, pitch;
    uint8_t health;
} Body;

typedef struct Input {
    uint8_t buttons;
    uint16_t yaw, pitch;
} Input;

typedef struct List {
    uint32_t *words;
    size_t count;
} List;

typedef struct Step {
    List clock, bodies, moved, turned, hurt, reborn, joined, hits, congestion, stretches, bytes;
} Step;

static KenningServer server;
static KenningRealmId realm;
static struct { uint32_t bodies, movers, players, party, wide, wide_radius; } scene;
// First the players, then the creatures, then the props.
static Body *bodies;
static KenningEntityId *entities;
// By player.
static KenningLink links[MOST_PLAYERS];
static KenningSession sessions[MOST_PLAYERS];
static Input inputs[MOST_PLAYERS];

static void require(bool holds, const char *otherwise) {
    if (holds) return;
    fprintf(stderr, "mmo: %s\n", otherwise);
    exit(EXIT_FAILURE);
}

static void check(KenningStatus status) {
    if (status != KENNING_OK) require(false, kenning_server_error_message());
}

// A hash table of the player of every session that there has been.
static size_t *player_of(KenningSession session) {
    static struct {
        KenningSession session;
        size_t player;
    } seats[SEATS];
    size_t seat = (size_t)(session * 0x9e3779b97f4a7c15u >> (64 - SEAT_BITS));
    for (size_t tries = 0; seats[seat].session != 0 && seats[seat].session != session; tries++) {
        require(tries < SEATS, "too many sessions have come and gone");
        seat = (seat + 1) % SEATS;
    }
    seats[seat].session = session;
    return &seats[seat].player;
}

static bool read_list(List *list) {
    uint32_t length;
    if (fread(&length, sizeof length, 1, stdin) != 1) return false;
    list->words = realloc(list->words, length + 1u);
    require(list->words && fread(list->words, 1, length, stdin) == length, "a list is cut short");
    list->count = length / sizeof *list->words;
    return true;
}

static bool has(List list, uint32_t word) {
    for (size_t i = 0; i < list.count; i++) {
        if (list.words[i] == word) return true;
    }
    return false;
}

static void move_bodies(List changed) {
    for (const uint32_t *words = changed.words; words < changed.words + changed.count; words += WORDS_OF_A_BODY) {
        memcpy(bodies[words[0]].at, &words[1], sizeof bodies->at);
        memcpy(&bodies[words[0]].yaw, &words[4], sizeof bodies->yaw);
        bodies[words[0]].health = (uint8_t)words[5];
    }
}

static void spawn(uint32_t index) {
    const Body *body = &bodies[index];
    KenningValue fields[] = {
        kenning_string("health"),
        {.kind = KENNING_VALUE_UNSIGNED, .number = body->health},
        kenning_string("yaw"),
        {.kind = KENNING_VALUE_REALS, .count = 1, .reals = {body->yaw}},
    };
    KenningPoint at = {body->at[0], body->at[1], body->at[2]};
    bool moves = index < scene.movers;
    check(kenning_server_spawn(server, moves ? "Walker" : "Prop", realm, at, fields, moves ? 2 : 1, &entities[index]));
}

static void start(void) {
    List list = {0};
    require(read_list(&list), "there is no world");
    check(kenning_server_new((const char *)list.words, &server));
    check(kenning_server_realm(server, "scene", &realm));
    require(read_list(&list) && list.count * sizeof *list.words == sizeof scene, "there is no scene");
    memcpy(&scene, list.words, sizeof scene);
    bodies = calloc(scene.bodies, sizeof *bodies);
    entities = calloc(scene.bodies, sizeof *entities);
    require(bodies && entities && scene.players <= MOST_PLAYERS && scene.party <= MOST_IN_A_PARTY, "it is too large");
    require(read_list(&list), "there are no bodies");
    move_bodies(list);
    for (size_t i = 0; i < list.count; i += WORDS_OF_A_BODY) spawn(list.words[i]);
    for (uint32_t i = 0; i < scene.wide; i++) {
        check(kenning_server_set_wide_radius(server, entities[scene.players + i], scene.wide_radius));
    }
    free(list.words);
}

static void receive(const Step *step) {
    const uint8_t *bytes = (const uint8_t *)step->bytes.words;
    for (size_t i = 0; i < step->stretches.count; i += 3) {
        uint32_t player = step->stretches.words[i], length = step->stretches.words[i + 2];
        if (step->stretches.words[i + 1]) {
            // A real server takes this from the system's random numbers.
            uint64_t entropy[] = {player, step->clock.words[0]};
            check(kenning_server_open_link(server, NULL, (const uint8_t *)entropy, &links[player]));
        }
        check(kenning_server_receive(server, links[player], bytes, length, 0));
        bytes += length;
    }
    for (size_t i = 0; i < step->congestion.count; i += 2) {
        check(kenning_server_set_congested(server, links[step->congestion.words[i]], step->congestion.words[i + 1]));
    }
    KenningServerEvent event = {.size = sizeof event};
    while (check(kenning_server_poll_event(server, &event)), event.kind != KENNING_SERVER_NONE) {
        if (event.kind == KENNING_SERVER_COMMAND) {
            inputs[*player_of(event.session)] = (Input){
                .buttons = (uint8_t)kenning_member(&event.fields, "buttons")->number,
                .yaw = (uint16_t)kenning_member(&event.fields, "yaw")->number,
                .pitch = (uint16_t)kenning_member(&event.fields, "pitch")->number,
            };
        } else if (event.kind == KENNING_SERVER_GREETED) {
            size_t player;
            memcpy(&player, event.token, sizeof player);
            check(kenning_server_admit(server, event.ticket, "player", NULL, &sessions[player]));
            *player_of(sessions[player]) = player;
        } else {
            require(event.kind == KENNING_SERVER_CLOSED && event.ending == KENNING_ENDING_LEFT, "a session failed");
        }
    }
}

static void pin_party(uint32_t player) {
    KenningEntityId pins[MOST_IN_A_PARTY];
    size_t count = 0;
    uint32_t first = player / scene.party * scene.party;
    for (uint32_t mate = first; mate < first + scene.party && mate < scene.players; mate++) {
        if (mate != player) pins[count++] = entities[mate];
    }
    check(kenning_server_set_pins(server, sessions[player], pins, count));
}

static void take_control(uint32_t player) {
    check(kenning_server_control(server, sessions[player], entities[player]));
    uint32_t first = player / scene.party * scene.party;
    for (uint32_t mate = first; mate < first + scene.party && mate < scene.players; mate++) pin_party(mate);
}

static KenningBatch batch_of(List rows, uint32_t column, const void *first) {
    return (KenningBatch){.size = sizeof(KenningBatch),
                          .count = scene.bodies,
                          .entities = entities,
                          .values = first,
                          .value_stride = sizeof *bodies,
                          .column = column,
                          .has_rows = true,
                          .rows = rows.words,
                          .row_count = rows.count};
}

// One batch would do for all. Going by archetype, as Rust must, keeps the records in the same order.
static void write_health(List hurt, uint32_t first, uint32_t end) {
    static uint32_t rows[MOST_HURT];
    List among = {rows, 0};
    require(hurt.count <= MOST_HURT, "too many are hurt");
    for (size_t i = 0; i < hurt.count; i++) {
        if (hurt.words[i] >= first && hurt.words[i] < end) rows[among.count++] = hurt.words[i];
    }
    KenningBatch batch = batch_of(among, KENNING_COLUMN_U8, &bodies->health);
    check(kenning_server_set_many(server, "health", &batch));
}

static void write_step(const Step *step) {
    for (size_t i = 0; i < step->reborn.count; i++) {
        check(kenning_server_despawn(server, entities[step->reborn.words[i]]));
        spawn(step->reborn.words[i]);
    }
    for (size_t i = 0; i < step->joined.count; i++) {
        if (!has(step->reborn, step->joined.words[i])) take_control(step->joined.words[i]);
    }
    for (size_t i = 0; i < step->reborn.count; i++) take_control(step->reborn.words[i]);

    KenningBatch moved = batch_of(step->moved, KENNING_COLUMN_VEC3_F32, bodies->at);
    KenningBatch turned = batch_of(step->turned, KENNING_COLUMN_F32, &bodies->yaw);
    check(kenning_server_set_positions(server, &moved));
    check(kenning_server_set_many(server, "yaw", &turned));
    write_health(step->hurt, 0, scene.movers);
    write_health(step->hurt, scene.movers, scene.bodies);
    for (size_t i = 0; i < step->hits.count; i += 2) {
        KenningEntityId subject = entities[step->hits.words[i]];
        KenningRoute route = {.size = sizeof route, .kind = KENNING_ROUTE_HOLDERS, .entity = subject};
        KenningValue fields[] = {
            kenning_string("subject"),
            {.kind = KENNING_VALUE_REFERENCE, .number = subject},
            kenning_string("damage"),
            {.kind = KENNING_VALUE_UNSIGNED, .number = step->hits.words[i + 1]},
        };
        check(kenning_server_emit(server, &route, "Hit", fields, 2));
    }
}

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

static void report(uint64_t time) {
    const KenningOutgoing *outgoing;
    size_t count;
    check(kenning_server_outgoing(server, &outgoing, &count));
    uint32_t words[] = {(uint32_t)time, 0, 0};
    for (size_t i = 0; i < scene.players; i++)
        words[1] += (uint32_t)inputs[i].buttons + inputs[i].yaw + inputs[i].pitch;
    for (size_t i = 0; i < count; i++) words[2] += (uint32_t)outgoing[i].length;
    fwrite(words, sizeof words, 1, stdout);
    for (size_t i = 0; i < count; i++) fwrite(outgoing[i].bytes, 1, outgoing[i].length, stdout);
    fflush(stdout);
}

int main(void) {
    static Step step;
    List *rest[] = {&step.bodies, &step.moved, &step.turned,     &step.hurt,      &step.reborn,
                    &step.joined, &step.hits,  &step.congestion, &step.stretches, &step.bytes};
    start();
    while (read_list(&step.clock)) {
        for (size_t i = 0; i < sizeof rest / sizeof *rest; i++) require(read_list(rest[i]), "a step is cut short");
        move_bodies(step.bodies);
        memset(inputs, 0, sizeof inputs);

        uint64_t started = nanoseconds();
        receive(&step);
        write_step(&step);
        check(kenning_server_tick(server, step.clock.words[1]));
        report(nanoseconds() - started);
    }
    check(kenning_server_free(server));
    return EXIT_SUCCESS;
}
