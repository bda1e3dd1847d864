// A server and its clients in one process, on a clock of their own.

#ifndef GAME_H
#define GAME_H

#include <math.h>

#include "../support.h"

// These are for the server's calls.
#define FAILS(status, words, call) check_server((status), (words), (call), #call, __FILE__, __LINE__)
#define DOES(call) FAILS(KENNING_OK, "", call)

#define AT(x, y) ((KenningPoint){(x), (y), 0})
#define NUMBER(value) ((KenningValue){.kind = KENNING_VALUE_UNSIGNED, .number = (value)})
#define FIELDS(...) (KenningValue[]){__VA_ARGS__}, sizeof((KenningValue[]){__VA_ARGS__}) / sizeof(KenningValue) / 2

void check_server(KenningStatus expected, const char *words, KenningStatus found, const char *what, const char *file,
                  int line);

typedef struct Player {
    KenningClient *client;
    // 0 once it has ended.
    KenningLink link;
    KenningSession session;
    bool has_datagrams;
    // How long after a tick what it says arrives.
    uint64_t after_tick_us;
    // The last of each kind that the client gave, and how many.
    KenningEvent last[16];
    int seen[16];
} Player;

extern const char *world;
extern KenningServer server;
extern KenningRealmId field;
extern uint64_t now_us;

// Runs a test with a server of its own.
void run(void (*test)(void));

// A client whose greeting the server has been sent.
Player *greet(const char *token);
void open_link(Player *player);
// One that has been admitted, and put at 100, 100.
Player *join(void);
// Gives the server what the clients have to say.
void speak(void);
// In each, the server ticks, and the clients apply what it sent and answer.
void tick(int count);
KenningServerEvent expect(uint32_t kind);

KenningEntityId spawn_unit(double x, double y);
// Finds a server's entity in a client's store.
bool find(Player *player, KenningEntityId entity, KenningEntity *found);
bool holds(Player *player, KenningEntityId entity);
KenningValue seen_value(Player *player, KenningEntityId entity, const char *name);
bool is_seen_at(Player *player, KenningEntityId entity, double x, double y);
bool is_text(KenningValue value, const char *text);

void test_entities(void);
void test_sessions(void);
void test_mistakes(void);
void test_listening(void);
void test_encryption(void);

#endif
