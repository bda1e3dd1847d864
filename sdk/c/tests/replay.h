// Output in the words of vectors/README.md.

#ifndef REPLAY_H
#define REPLAY_H

#include "support.h"

// Where the current step's output goes on, and how much more fits.
extern char *output;
extern size_t room;
// Whether a frame yields its changed items.
extern bool has_items;

#define SAY(...) advance_output(snprintf(output, room, __VA_ARGS__))
void advance_output(int length);

void say_bytes(const void *bytes, size_t length);
void say_reals(const double *reals, uint32_t count);
void say_value(const KenningValue *value);
void say_type(const KenningType *type);
// Reads up to 6 reals, and moves `at` past them.
uint32_t parse_reals(const char **at, double *reals);
KenningValue parse_value(const char **at, const KenningType *type);

const KenningCatalog *catalog_of(KenningClient *client);
void dump_frame(KenningClient *client, const KenningEvent *frame);
void dump_event(KenningClient *client, const KenningEvent *event);
void dump_store(KenningClient *client, uint64_t events_lost);
void dump_drawn(KenningClient *client, double tick);
void dump_resolved(KenningClient *client, uint64_t serial);
void dump_catalog(KenningClient *client);

// For an entity, after its own line.
void dump_pose(KenningClient *client, KenningEntity entity, double tick);
void dump_turn(KenningClient *client, KenningEntity entity, double tick);
void dump_items(KenningClient *client, KenningEntity entity);
void dump_owned_items(KenningClient *client, uint32_t index);
uint32_t id_of(KenningClient *client, KenningEntity entity);

KenningPrediction *new_prediction(KenningClient *client);
void dump_inputs(KenningClient *client);
void dump_prediction(KenningClient *client, KenningPrediction *prediction);

#endif
