// Kenning's client, a copy of what one player sees of a world, and the server that keeps it exact.
//
// A client starts at kenning_new, and a server at kenning_server_new. These rules hold for every function, except where
// KenningServer says otherwise.
//
// Errors. A call returns KENNING_OK or a KENNING_ERROR_ number, and kenning_error_message says more. A call that fails
// changes nothing. What goes wrong with a link or a server is no error: it is a KENNING_EVENT_DISCONNECTED.
//
// Pointers that you pass are not kept, apart from those in a KenningPredictor. A null one is an error, unless it is
// said to be optional or its count is 0. One that is not aligned for its type gives KENNING_ERROR_ARGUMENT, except for
// the columns of a KenningBatch.
//
// Pointers that you are given are never yours to free or write. Each says how long it lasts. "Until the store changes"
// means until the next kenning_poll, kenning_poll_timeline, kenning_wait, kenning_close, kenning_link_opened,
// kenning_connect_failed or kenning_free on that client. Rows last as long.
//
// A struct that starts with `size` may grow. Zero it, and set `size` to its sizeof, before you pass it in or have it
// filled. Those of the catalog may grow too, so only use them through their pointers.
//
// Threads. A client may move between threads, but only one at a time may use it. Different clients are independent.
//
// Numbers keep their meaning for good. Later versions may add more, so give every switch a default.

#ifndef KENNING_H
#define KENNING_H

// Generated from src/. To update it: KENNING_WRITE_HEADER=1 cargo test -p kenning-c

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The call did what it says.
#define KENNING_OK 0

// A pointer is null.
#define KENNING_ERROR_NULL 1

// An argument is not allowed, such as a bad URL, a wrong `size` or too small a buffer.
#define KENNING_ERROR_ARGUMENT 2

// An index or a row is past the end.
#define KENNING_ERROR_INDEX 3

// There is no such name, or no such entity is held.
#define KENNING_ERROR_NOT_FOUND 4

// The field does not travel that way or to this session, the archetype has no position, or the entity has no
// parent. That is not the same as zero.
#define KENNING_ERROR_ABSENT 5

// A value or a column is of another type than its field, or a value is outside its range or cap.
#define KENNING_ERROR_VALUE 6

// The client was not started, was started twice, or was not started in a way that allows this call. Or a
// prediction's callback has done more than read. Or a server's call does not suit how it gets its links.
#define KENNING_ERROR_STATE 7

// No session is open or waiting to be resumed.
#define KENNING_ERROR_NO_SESSION 8

// 1,024 commands or 1,048,576 requests are unsettled, or a bare link has 1 MiB unsent.
#define KENNING_ERROR_QUEUE_FULL 9

// The command or the input is larger than the server takes.
#define KENNING_ERROR_TOO_LARGE 10

// The system gave no thread or no random numbers, or would not let a server listen on an address.
#define KENNING_ERROR_SYSTEM 11

// A fault in this library. Every later call fails likewise, so free the client or the server.
#define KENNING_ERROR_INTERNAL 12

// A server's handle names something that has gone, or that never was.
#define KENNING_ERROR_STALE 13

// A server has reached one of its limits.
#define KENNING_ERROR_LIMIT 14

// A world or a realm is declared wrongly. The message has a line for each mistake.
#define KENNING_ERROR_DECLARATION 15

// It has no link and wants one.
#define KENNING_LINK_WAITING 0

// It has a link and has not been welcomed yet.
#define KENNING_LINK_GREETING 1

// It has a link and a session.
#define KENNING_LINK_OPEN 2

// It has no link and wants none.
#define KENNING_LINK_STOPPED 3

// Nothing more has happened.
#define KENNING_EVENT_NONE 0

// The server let the client in. Look indices up, since the catalog may be another. Unless `resumed`, the session is
// new: subscribe again. If it was resumed on another server, the store is empty and a reset of tick 0 comes next.
#define KENNING_EVENT_WELCOMED 1

// A frame was applied, and the store's lists describe it: `tick`, `reset`, `count`. Its events and settlements follow.
// A datagram counts as a frame, so the tick can repeat, or be below the store's.
#define KENNING_EVENT_FRAME 2

// The server's application emitted the catalog's event number `index`. Read it with kenning_event_value.
#define KENNING_EVENT_EMITTED 3

// The server dropped `count` best-effort events, because the client was behind.
#define KENNING_EVENT_EVENTS_LOST 4

// A command's fate is known: `sequence`, `outcome`, `reason`.
#define KENNING_EVENT_COMMAND_SETTLED 5

// A request's fate is known: `sequence`, `index`, `key`, `subscribe`, `outcome`, `reason`.
#define KENNING_EVENT_REQUEST_SETTLED 6

// The server turned a footprint away for `reason`. After a refusal for rate, the latest is sent again.
#define KENNING_EVENT_FOOTPRINT_REFUSED 7

// The session is over and the store is empty. Nothing is listed as having left.
#define KENNING_EVENT_SESSION_ENDED 8

// The link ended or could not be opened: `cause`, `reason`, `code`, `will_retry`, `message`.
#define KENNING_EVENT_DISCONNECTED 9

// The server has begun to pass over inputs, for `reason`. It does not say so again until it has taken one.
#define KENNING_EVENT_INPUT_REFUSED 10

// It took effect. For a subscription, the group's members are in the store.
#define KENNING_OUTCOME_APPLIED 1

// The server said no. `reason` is a command's refusal reason, or a request's answer code.
#define KENNING_OUTCOME_REFUSED 2

// The server would not consider the request. `reason` is the refusal reason.
#define KENNING_OUTCOME_REJECTED 3

// The session ended first, and the next does not inherit it. Or it moved to a server that could not take it.
#define KENNING_OUTCOME_DROPPED 4

// The link could not be opened.
#define KENNING_CAUSE_CONNECT_FAILED 1

// The link ended with no word from the server, was silent for ten seconds, or brought more than may wait to be polled.
#define KENNING_CAUSE_LOST 2

// The server closed the link. `reason` is the close reason, and `code` the application's.
#define KENNING_CAUSE_CLOSED 3

// You called kenning_close.
#define KENNING_CAUSE_LEFT 4

// The server broke the protocol.
#define KENNING_CAUSE_MALFORMED 5

// The server's welcome is of another version of the protocol.
#define KENNING_CAUSE_VERSION 6

// The server's catalog does not have the expected hash.
#define KENNING_CAUSE_SCHEMA 7

// The server sent more than the options allow.
#define KENNING_CAUSE_LIMIT 8

// An archetype, for kenning_index_of.
#define KENNING_ARCHETYPE 1

// A command.
#define KENNING_COMMAND 2

// An event.
#define KENNING_EVENT 3

// A group set.
#define KENNING_GROUP_SET 4

// In place of an index or a network id: there is none.
#define KENNING_NONE 4294967295

// `number` is 0 or 1.
#define KENNING_VALUE_BOOL 1

// `number`. It can be sent in any number field whose range holds it.
#define KENNING_VALUE_UNSIGNED 2

// `signed_number`. It can be sent likewise.
#define KENNING_VALUE_SIGNED 3

// `count` of `reals`: 1 for a real number or an angle, 2 or 3 for a vector, 4 for a quaternion's x, y, z and w.
#define KENNING_VALUE_REALS 4

// `number` is the index of one of the enum's names. One that you are given also has that name, as `count` of `bytes`.
#define KENNING_VALUE_ENUM 5

// `count` of `bytes`, which are UTF-8 with no NUL after them. It can be sent in an enum field that has it as a name.
#define KENNING_VALUE_STRING 6

// `count` of `bytes`.
#define KENNING_VALUE_BYTES 7

// `count` of `items`, for a list or an array.
#define KENNING_VALUE_LIST 8

// `number` is a serial, or 0 for none. On a server, a serial is a KenningEntityId.
#define KENNING_VALUE_REFERENCE 9

// 4 or 6 `reals`: the lowest corner, and then the highest.
#define KENNING_VALUE_BOX 10

// 3 or 4 `reals`: the centre, and then the radius.
#define KENNING_VALUE_BALL 11

// `count` members, as twice as many `items`: each one's name as a string, and then its value. See kenning_member. You can
// send them in any order. An optional one that you leave out is none. One that the server lacks is left out by a client,
// and is an error on a server.
#define KENNING_VALUE_STRUCT 12

// `count` entries, as twice as many `items`: each one's key, and then its value. You are given them in order of key.
#define KENNING_VALUE_MAP 13

// An optional that is none. One that has a value is just that value.
#define KENNING_VALUE_NONE 14

// A column of bool.
#define KENNING_COLUMN_BOOL 1

// Of uint8_t.
#define KENNING_COLUMN_U8 2

// Of uint16_t.
#define KENNING_COLUMN_U16 3

// Of uint32_t, as enums are too.
#define KENNING_COLUMN_U32 4

// Of uint64_t, as references are too.
#define KENNING_COLUMN_U64 5

// Of int8_t.
#define KENNING_COLUMN_I8 6

// Of int16_t.
#define KENNING_COLUMN_I16 7

// Of int32_t.
#define KENNING_COLUMN_I32 8

// Of int64_t.
#define KENNING_COLUMN_I64 9

// Of double, for real numbers and angles however they travel.
#define KENNING_COLUMN_REAL 10

// Of double[2].
#define KENNING_COLUMN_VEC2 11

// Of double[3].
#define KENNING_COLUMN_VEC3 12

// Of double[4].
#define KENNING_COLUMN_QUAT 13

// Of float. This and those after it are only for a server's KenningBatch.
#define KENNING_COLUMN_F32 14

// Of float[2].
#define KENNING_COLUMN_VEC2_F32 15

// Of float[3].
#define KENNING_COLUMN_VEC3_F32 16

// Of float[4].
#define KENNING_COLUMN_QUAT_F32 17

// Of uint32_t, each the index of one of an enum's names. A server takes enums in no other.
#define KENNING_COLUMN_ENUM 18

// Of KenningEntityId. A server takes references in no other.
#define KENNING_COLUMN_ENTITY 19

// The store as of the last frame that kenning_poll gave.
#define KENNING_STORE_NEWEST 0

// The store as of the last frame that kenning_poll_timeline gave.
#define KENNING_STORE_TIMELINE 1

// Every member is held.
#define KENNING_GROUP_COMPLETE 0

// It is no longer known to be whole, though its members stay.
#define KENNING_GROUP_WITHDRAWN 1

// It is no longer delivered.
#define KENNING_GROUP_RELEASED 2

// It is not open yet.
#define KENNING_BARE_CONNECTING 0

// It can be read and written.
#define KENNING_BARE_OPEN 1

// It was closed, and is sending what is left.
#define KENNING_BARE_CLOSING 2

// It could not be opened, was closed, or has been read to its end.
#define KENNING_BARE_ENDED 3

// There is nothing more for now.
#define KENNING_SERVER_NONE 0

// A client wants in. Admit or reject its `ticket`, now or in a later tick. It has `name`, `token` and `address`.
#define KENNING_SERVER_GREETED 1

// The link of `session` was lost. It stays a session until it is resumed or closed.
#define KENNING_SERVER_DETACHED 2

// The client of `session` is back on a new link.
#define KENNING_SERVER_RESUMED 3

// `session` has ended for good. It has `ending` and `close_reason`.
#define KENNING_SERVER_CLOSED 4

// `session` sent a command. It counts as applied, unless its `ticket` is refused or deferred before the next tick. It has
// `name`, `index`, `fields`, `realm`, `sequence`, `applied_tick` and `drawn_tick`.
#define KENNING_SERVER_COMMAND 5

// `session` asks for group `key` of the set `name`. Allow or deny its `ticket`, now or in a later tick.
#define KENNING_SERVER_GROUP_REQUEST 6

// `session` was in `realm`, which has been removed.
#define KENNING_SERVER_REALM_CLOSED 7

// The client said goodbye.
#define KENNING_ENDING_LEFT 1

// Its link was lost, and it was not resumed in time.
#define KENNING_ENDING_LOST 2

// The server closed it.
#define KENNING_ENDING_CLOSED 3

// Every session.
#define KENNING_ROUTE_EVERYONE 1

// `session`.
#define KENNING_ROUTE_SESSION 2

// The sessions in `realm`.
#define KENNING_ROUTE_REALM 3

// The sessions in `realm` and in all below it.
#define KENNING_ROUTE_SUBTREE 4

// The sessions of `realm` whose observer covers `point`.
#define KENNING_ROUTE_NEAR 5

// The sessions that are shown `entity`.
#define KENNING_ROUTE_HOLDERS 6

// The session that controls `entity`.
#define KENNING_ROUTE_CONTROLLER 7

// The sessions that hold group `key` of `set`. If `realm` is not 0, only those that are there.
#define KENNING_ROUTE_GROUP 8

// The sessions whose mask shares a bit with `mask`.
#define KENNING_ROUTE_MASK 9

// One link's stream and datagrams, with no client on it. A client in another language can use it for TLS and
// WebTransport. It does not reconnect.
//
// One thread at a time may use it, but another may be in kenning_bare_wait during any call except kenning_bare_free.
typedef struct KenningBareLink KenningBareLink;

// One player's end of a link.
typedef struct KenningClient KenningClient;

// A prediction, for use with one client.
typedef struct KenningPrediction KenningPrediction;

// KENNING_OK, or a KENNING_ERROR_ number.
typedef int32_t KenningStatus;

// How a client greets its server, and how much it takes from it. Zero is the default for every field.
typedef struct KenningOptions {
  // Its sizeof.
  size_t size;
  // The kind of session to ask for, at most 64 bytes. Optional.
  const char *kind;
  // The credentials that the server's application is shown.
  const uint8_t *token;
  // At most 4,096.
  size_t token_length;
  // The 8 bytes of hash that the server's catalog must have. Optional.
  const uint8_t *expected_hash;
  // The 8 bytes of hash that kenning_cached_catalog gave in an earlier run. Optional.
  const uint8_t *cached_hash;
  // The catalog that came with it. One that is damaged is ignored.
  const uint8_t *cached_catalog;
  // Its length.
  size_t cached_catalog_length;
  // The largest frame to take. The default is 64 MiB.
  size_t max_frame_bytes;
  // How much may be received and not yet polled before the link counts as lost. The default is 128 MiB. A timeline
  // may have as much again waiting, and past that the client stops.
  size_t max_buffered_bytes;
  // The most entities to hold, and likewise tiles and complete groups. The default is 4,194,304.
  size_t max_entities;
  // How many ticks the render tick trails the clock by, from 0 to 1,000. More hides jitter and adds lag.
  double render_delay;
  // Whether `render_delay` is set. Otherwise the delay adapts, to cover the time between frames and the link's recent
  // jitter.
  bool has_render_delay;
  // Stop when a link fails or ends, and do not reconnect or resume.
  bool no_reconnect;
  // For kenning_start: take the time from kenning_set_time alone, and not from the system.
  bool host_time;
  // For kenning_start: seeds the reconnect delays, to repeat a run. The default is random.
  uint64_t seed;
  // Keep a second store, as of the render tick. kenning_poll_timeline must then be called too.
  bool timeline;
  // Not read. It was the end of an earlier version.
  uint8_t padding[7];
  // Ignore datagrams, so that all comes on the stream. That takes fewer bytes, and a lost packet holds up the rest.
  bool no_datagrams;
} KenningOptions;

// Where a client is with its server, and its clocks. Times are microseconds since it began, or as kenning_set_time has
// it.
typedef struct KenningState {
  // Its sizeof.
  size_t size;
  // A KENNING_LINK_ number.
  uint32_t link;
  // Whether a session is open or waiting to be resumed. Commands and requests need one.
  bool has_session;
  // The time.
  uint64_t now_us;
  // While it is waiting: when to open a link.
  uint64_t retry_at_us;
  // The latest time to poll and send, even if nothing arrives. It may have passed. UINT64_MAX is never.
  uint64_t wake_at_us;
  // The server's tick, with a fraction. It is 0 outside a session. Within one it falls only after a hitch of the
  // server's.
  double server_tick;
  // The tick to draw: that less the render delay. While anything moves, it waits for a server that has gone silent.
  double render_tick;
  // The render delay in ticks, or 0 outside a session.
  double render_delay;
  // Whether the server has told the three below, as it does once a second. Until then they are 0.
  bool has_link_quality;
  // The link's round trip, smoothed.
  uint64_t round_trip_us;
  // How far a round trip typically is from that.
  uint64_t jitter_us;
  // The share of recent frames that did not get through, from 0 to 1. On a stream, those are the ones skipped.
  double loss;
  // Whether motions, smooth fields and owner state are coming in datagrams.
  bool uses_datagrams;
  // After kenning_connect: the URL of its link, or null while it has none. It lasts until the client is freed.
  const char *url;
} KenningState;

// Something that happened. Fields that its kind does not name are zero.
typedef struct KenningEvent {
  // Its sizeof.
  size_t size;
  // A KENNING_EVENT_ number.
  uint32_t kind;
  // The index in the catalog of the event, or of the group set.
  uint32_t index;
  // The frame's tick.
  uint64_t tick;
  // The frame's bytes on the wire, or how many events were lost.
  uint64_t count;
  // What sending the command or the request gave.
  uint64_t sequence;
  // The group's key.
  uint64_t key;
  // A KENNING_OUTCOME_ number.
  uint32_t outcome;
  // A KENNING_CAUSE_ number.
  uint32_t cause;
  // A number from the protocol's tables. From 100 up it is the application's.
  uint32_t reason;
  // The application's code for a rejection or a kick.
  uint32_t code;
  // Whether this is the same session as before the link was lost.
  bool resumed;
  // Whether the frame emptied the store first, with nothing listed as having left.
  bool reset;
  // Whether the request was a subscription.
  bool subscribe;
  // Whether the client wants another link. Otherwise it has stopped.
  bool will_retry;
  // The cause in words. It lasts until the next poll.
  const char *message;
} KenningEvent;

// A field's type.
typedef struct KenningType {
  // Its code in the protocol's table of values. An extension is bytes, 22, and a rotation is a quaternion, 19.
  uint32_t code;
  // The width of an integer, a quantized number or an angle.
  uint32_t bits;
  // The cap of a string, bytes, a list or a map, or the length of an array.
  uint32_t cap;
  // How many names an enum has, or members a struct.
  uint32_t name_count;
  // An enum's names, or those of a struct's members.
  const char *const *names;
  // A quantized number's lowest value.
  double min;
  // Its highest.
  double max;
  // The type of a vector's components, the items of a list or an array, an optional's value or a map's values.
  // Otherwise null.
  const struct KenningType *element;
  // Whether a quaternion travels as a rotation, as a smooth one does. It then reads with length 1, and either sign.
  bool is_rotation;
  // The type of a map's keys.
  const struct KenningType *key;
  // The type of each of a struct's members.
  const struct KenningType *const *members;
} KenningType;

// The value of a field of any type. Its kind says which members count.
typedef struct KenningValue {
  // A KENNING_VALUE_ number.
  uint32_t kind;
  // How many reals, bytes, items, members or entries it has.
  uint32_t count;
  // A bool, an unsigned integer, an enum's index or a serial.
  uint64_t number;
  // A signed integer.
  int64_t signed_number;
  // Real numbers.
  double reals[6];
  // Text or bytes. Those that you are given last until the store changes.
  const uint8_t *bytes;
  // What a list, a struct or a map holds. Those that you are given last, with all that they point to, until the store
  // changes or you are given another such field or item.
  const struct KenningValue *items;
} KenningValue;

// A field of an archetype, a command or an event.
typedef struct KenningField {
  // Its name.
  const char *name;
  // Who is sent it: 0 every holder, 1 every holder on enter only, 2 its owner, 3 nobody, 4 its team and its owner.
  uint32_t audience;
  // Its type.
  const struct KenningType *field_type;
  // Whether kenning_drawn_value draws it between ticks.
  bool smooth;
  // What kenning_send_named gives a command's field that is left out. It is null if there is no default.
  const struct KenningValue *default_value;
} KenningField;

// An archetype, a command, an event or a group set. What belongs to the others is zero.
typedef struct KenningDeclaration {
  // Its name.
  const char *name;
  // How many fields it has.
  uint32_t field_count;
  // Its fields.
  const struct KenningField *const *fields;
  // An archetype's position: 0 none, 1 static, 2 moving.
  uint32_t position;
  // Whether an archetype's entities have serials.
  bool referable;
  // Whether an event arrives once and in order.
  bool reliable;
  // Whether a set's keys are signed. Cast those to and from uint64_t.
  bool signed_keys;
  // Whether clients may ask for a set's keys.
  bool requestable;
  // How many of a command a session may send a second.
  double rate;
  // Where a set's keys come from: 0 region, 1 explicit, 2 shared.
  uint32_t selector;
  // How many archetypes are members of a set.
  uint32_t member_count;
  // Two numbers for each member: its archetype's index, and that of its key field.
  const uint32_t *members;
  // The ticks from one write of an archetype's entities to the next.
  uint32_t written_every;
  // Whether a command is an input, of which the client sends one for each tick.
  bool is_input;
  // The index of the field that turns an archetype's children. It is KENNING_NONE if there is none.
  uint32_t facing;
} KenningDeclaration;

// Everything that the server declared. An index elsewhere is a place in one of these arrays.
typedef struct KenningCatalog {
  // Ticks a second.
  uint32_t tick_hz;
  // Subscription requests that a session may send a second.
  uint32_t request_rate;
  // Subscription requests that a session may send at once.
  uint32_t request_depth;
  // The most groups of one set that a session may hold.
  uint32_t group_limit;
  // How many archetypes there are.
  uint32_t archetype_count;
  // How many commands.
  uint32_t command_count;
  // How many events.
  uint32_t event_count;
  // How many group sets.
  uint32_t set_count;
  // How many realm kinds.
  uint32_t realm_kind_count;
  // How many profiles.
  uint32_t profile_count;
  // The archetypes.
  const struct KenningDeclaration *const *archetypes;
  // The commands.
  const struct KenningDeclaration *const *commands;
  // The events.
  const struct KenningDeclaration *const *events;
  // The group sets.
  const struct KenningDeclaration *const *sets;
  // The names of the realm kinds.
  const char *const *realm_kinds;
  // The names of the profiles.
  const char *const *profiles;
} KenningCatalog;

// The client's copy of the world, as of the last frame. kenning_select_store says which copy.
typedef struct KenningStore {
  // Its sizeof.
  size_t size;
  // The greatest tick of any frame, or 0 before the first. The server sends none while nothing changes.
  uint64_t tick;
  // The last command that the owned entities' state reflects, or 0. kenning_inputs has the last input.
  uint64_t last_applied;
  // How many entities are held.
  size_t entity_count;
  // How many entities the session controls, held or not.
  uint32_t owned_count;
  // Whether the view is whole. It is not while it fills, or while the link is lost.
  bool complete;
  // The session's profile, or KENNING_NONE.
  uint32_t profile;
  // What shows it entities by position: 0 nothing, 1 World, 2 Sphere, 3 ClientRegion.
  uint32_t observer;
  // 0 for full detail, and more while a byte budget is thinning the view.
  uint32_t detail;
  // A Sphere's radius, or a ClientRegion's maximum edge.
  double radius;
  // A Sphere's leave radius.
  double leave_radius;
  // How many counts the aggregate has, for kenning_tiles.
  size_t tile_count;
  // The side of a tile, or 0 if no aggregate has come since the last reset.
  double tile_side;
  // 2 or 3, or 0 likewise.
  uint32_t tile_axes;
  // Whether the last frame brought counts or was a reset.
  bool tiles_changed;
  // The view's cadence: the ticks from one frame to the next, when there is anything to say. 0 before the first.
  uint32_t every;
  // The held ids whose parent the last frame changed, rising. One that entered with a parent is among them. They last
  // until the store changes.
  const uint32_t *reparented;
  // How many those are.
  size_t reparented_count;
} KenningStore;

// The realm that the session is in.
typedef struct KenningRealm {
  // Its sizeof.
  size_t size;
  // 2 or 3, or 0 outside any realm. With two axes, z is 0 in every position.
  uint32_t axes;
  // Its kind, or KENNING_NONE.
  uint32_t kind;
  // The server's name for it.
  uint64_t id;
  // Whatever the application tagged it with, such as the map to load.
  uint64_t tag;
  // Its lowest corner.
  double min[3];
  // Its highest corner.
  double max[3];
  // The side of a cell.
  double cell;
  // The distance between neighbouring positions.
  double quantum;
  // The width of a position on each axis.
  uint32_t bits;
} KenningRealm;

// An entity that the session controls. kenning_owned_value has its owner-only fields.
typedef struct KenningOwned {
  // Its sizeof.
  size_t size;
  // What names it for ever, and in commands.
  uint64_t serial;
  // Its archetype.
  uint32_t archetype;
  // Its network id in the session's realm, or KENNING_NONE. It need not be held.
  uint32_t id;
  // Whether it has a position in the session's realm.
  bool has_position;
  // That position, exact.
  double position[3];
  // Its exact offset from its parent, which is what to predict of a passenger.
  double offset[3];
  // The network id of the entity that it is attached to, or KENNING_NONE. That need not be held yet.
  uint32_t parent;
} KenningOwned;

// The held entities of one archetype, a row each, and what the last frame did to them.
//
// The arrays hold network ids and last until the store changes. An id names an entity until it leaves or there is a
// reset. Read `left` before `entered`, since an id may be in both.
typedef struct KenningTable {
  // Its sizeof.
  size_t size;
  // How many rows it has.
  uint32_t count;
  // The length of `entered`.
  uint32_t entered_count;
  // The length of `updated`.
  uint32_t updated_count;
  // The length of `left`.
  uint32_t left_count;
  // Each row's id.
  const uint32_t *ids;
  // Those that entered.
  const uint32_t *entered;
  // Those that were held before and were updated.
  const uint32_t *updated;
  // Those that were held before and left. A reset lists none.
  const uint32_t *left;
} KenningTable;

// Where a held entity is, until the store changes.
typedef struct KenningEntity {
  // Its archetype.
  uint32_t archetype;
  // Its row in that archetype's table.
  uint32_t row;
} KenningEntity;

// Where an entity is in the realm, and which way it faces there.
typedef struct KenningPose {
  // In metres.
  double position[3];
  // A quaternion of length 1, as x, y, z and w: its facing, turned by those of its ancestors.
  double rotation[4];
} KenningPose;

// The groups of one set.
typedef struct KenningGroups {
  // Its sizeof.
  size_t size;
  // How many are complete. None is after a reset, or while the link is lost.
  size_t complete_count;
  // How many changes the last frame brought.
  size_t change_count;
  // How many regions in reach the server's group limit keeps out.
  uint64_t left_out;
  // How often in this session a complete group was completed again, which is harmless.
  uint64_t repeated_completions;
} KenningGroups;

// A change to one group.
typedef struct KenningGroupChange {
  // The group's key.
  uint64_t key;
  // KENNING_GROUP_COMPLETE, KENNING_GROUP_WITHDRAWN or KENNING_GROUP_RELEASED.
  uint32_t kind;
} KenningGroupChange;

// How many entities of one archetype stand in one tile.
typedef struct KenningTile {
  // Which tile, counted from the realm's `min`. With two axes the third is 0.
  uint32_t tile[3];
  // The archetype.
  uint32_t archetype;
  // How many, never 0.
  uint32_t count;
} KenningTile;

// The realm's fog tiles, if the session's profile asks for them. They count from the realm's `min`, with columns along
// x and rows along y.
typedef struct KenningFog {
  // Its sizeof.
  size_t size;
  // The side of a tile, or 0 if no fog has come since the last reset.
  double tile_side;
  // Up to 4,096, or 0 likewise.
  uint32_t columns;
  // Up to 4,096, or 0 likewise.
  uint32_t rows;
  // Whether the last frame brought fog or was a reset.
  bool changed;
} KenningFog;

// Where a client is with its inputs.
typedef struct KenningInputs {
  // Its sizeof.
  size_t size;
  // How many to send now: one for each tick that has come due, at a pace that the server steers. 0 with no link.
  uint32_t due;
  // How many the newest owner state does not reflect yet.
  uint32_t pending;
  // The number of the last that it does reflect, or 0.
  uint64_t last_input;
} KenningInputs;

// An input that no owner state reflects yet. It lasts, with all that it points to, until `step` returns.
typedef struct KenningInput {
  // What kenning_send gave.
  uint64_t number;
  // Its command's index in the catalog.
  uint32_t command;
  // Whether it has been stepped through before. Play a sound only if it has not.
  bool is_replay;
  // How many values it has.
  uint32_t value_count;
  // Its values, in catalog order. They are rounded as they travel, so they are the server's to the bit.
  const struct KenningValue *values;
} KenningInput;

// How your game moves the entity that it controls. Only kenning_prediction_update calls these, and each must return
// normally.
//
// They may read the client's catalog and its stores, of which the newest is selected meanwhile. Any other call on that
// client or that prediction gives KENNING_ERROR_STATE, and freeing either takes effect as the update returns.
typedef struct KenningPredictor {
  // Its sizeof.
  size_t size;
  // The bytes of your state, from 1 to 1 MiB. It is plain data with all that `step` changes, and is aligned to 16.
  size_t state_size;
  // Optional. It is kept, and given to each function.
  void *user;
  // Fills a zeroed state from a new owner state, or gives false if it cannot. The entity's index for
  // kenning_owned_value is 0.
  bool (*read)(void *user, struct KenningClient *client, const struct KenningOwned *owned, void *state);
  // Applies one input to a state, as the server does.
  void (*step)(void *user, const struct KenningInput *input, void *state);
  // Writes where a state is to three zeroed doubles. Leave the last alone in a flat realm.
  void (*position)(void *user, const void *state, double *position);
  // A longer correction than this is a teleport, and is not faded. The default is 5 m.
  double snap_distance;
} KenningPredictor;

// The controlled entity as it will be once the server has applied every input.
typedef struct KenningPredicted {
  // Its sizeof.
  size_t size;
  // Your state after the newest input, or null while there is none, as when the session controls nothing. It lasts
  // until the prediction is next updated, or is freed.
  const void *state;
  // Where to draw it, if there is a state: between its last two steps, with what is left of any corrections.
  double drawn_position[3];
  // How many owner states have moved it by more than a millimetre.
  uint64_t corrections;
  // The network id of the entity's parent, or KENNING_NONE. If your state is an offset from that, draw it at
  // kenning_prediction_drawn_in_realm.
  uint32_t parent;
} KenningPredicted;

// Where a bare link is.
typedef struct KenningBareState {
  // Its sizeof.
  size_t size;
  // A KENNING_BARE_ number.
  uint32_t stage;
  // How much was written that the system has yet to take.
  size_t unsent_bytes;
  // Why it ended, and until then "". It lasts until the link is freed.
  const char *message;
} KenningBareState;

// A server. These rules hold for every kenning_server_ function, in place of those for a client.
//
// Handles are numbers, and 0 is none. One whose server, entity, session, realm, link or ticket has gone gives
// KENNING_ERROR_STALE, and never comes to name another. A handle means something only to the server that gave it.
//
// kenning_server_error_message explains the last failure on your thread. A call that fails changes nothing, but a batch
// makes the writes that it can.
//
// Any thread may call, and one server's calls take turns. Pointers that you are given last until the call that each
// one names, on any thread, or until the server is freed.
//
// A call that lists things fills up to `capacity` of them, and gives how many there are, which may be more.
typedef uint64_t KenningServer;

// What a server is, and what it has been doing.
typedef struct KenningServerState {
  // Its sizeof.
  size_t size;
  // The hash by which clients know what was declared.
  uint8_t catalog_hash[8];
  // The time from one tick to the next.
  uint64_t tick_period_ns;
  // The number of the last tick, which is 0 before the first.
  uint64_t last_tick;
  // How long the engine took over it.
  uint64_t last_tick_ns;
  // How many ticks kenning_server_wait has left out.
  uint64_t missed_ticks;
  // Sessions now, with those that wait for a resume.
  uint64_t sessions;
  // Entities now.
  uint64_t entities;
  // Realms now.
  uint64_t realms;
  // The bytes of all frames and datagrams so far.
  uint64_t bytes;
} KenningServerState;

// How a server listens. Zero is the default for every field.
typedef struct KenningListenOptions {
  // Its sizeof.
  size_t size;
  // The PEM file of the certificate chain for tls://, wss:// and https://. It is read again when it is renewed.
  // Optional: without it a certificate is made for this run, and kenning_server_url gives its hash.
  const char *certificate_file;
  // The PEM file of its private key.
  const char *key_file;
  // The origins whose web pages may connect, such as "https://game.example". With none, a browser on loopback may
  // connect from loopback origins, and any other from the server's own.
  const char *const *allowed_origins;
  // How many.
  size_t allowed_origin_count;
  // The addresses or networks, such as "10.0.0.0/8", of proxies that are believed about a client's address.
  const char *const *trusted_proxies;
  // How many.
  size_t trusted_proxy_count;
  // The header in which they name the client. Optional: the default is X-Forwarded-For.
  const char *forwarded_header;
  // How many threads make the system calls, up to 1,024. The default is 1.
  uint32_t threads;
  // How many connections may be open. The default is 131,072.
  uint32_t max_connections;
  // Whether those proxies start their connections with the PROXY protocol.
  bool proxy_protocol;
} KenningListenOptions;

// An admitted client. It stays the same through a resume. It is good until the tick after its KENNING_SERVER_CLOSED
// was polled, and calls with it in between do nothing.
typedef uint64_t KenningSession;

// A greeting, a command or a group request, which waits for your answer.
typedef uint64_t KenningTicket;

// A realm. It is the realm id that clients are sent.
typedef uint64_t KenningRealmId;

// Something that has happened on a server. Its kind says which members count, and the others are zero or "". All that it
// points to lasts until the next kenning_server_poll_event.
typedef struct KenningServerEvent {
  // Its sizeof.
  size_t size;
  // A KENNING_SERVER_ number.
  uint32_t kind;
  // A command's place among the world's commands, in order of name.
  uint32_t index;
  // Whom it is about.
  KenningSession session;
  // What to answer it by.
  KenningTicket ticket;
  // The realm that a command's positions are in, or the one that closed.
  KenningRealmId realm;
  // The name of a command or a group set, or the kind of session that a client says it is.
  const char *name;
  // The client's credential, for you to check.
  const uint8_t *token;
  // Its length.
  size_t token_length;
  // The IP address that the client connected from, if that is known.
  const char *address;
  // The group's key.
  uint64_t key;
  // A command's number among its session's, from 1.
  uint64_t sequence;
  // The tick of the last frame that the client had applied.
  uint64_t applied_tick;
  // The moment that the client was drawing, for rewinding.
  double drawn_tick;
  // A KENNING_ENDING_ number.
  uint32_t ending;
  // Why the server closed the session, as the protocol numbers it.
  uint32_t close_reason;
  // A command's fields, as a struct for kenning_member. A reference to an entity that the session neither holds nor
  // controls has been emptied.
  struct KenningValue fields;
} KenningServerEvent;

// What a session's player does in one tick. All that it points to lasts until the next kenning_server_poll_input.
typedef struct KenningServerInput {
  // Its sizeof.
  size_t size;
  // Who sent it. It is 0 when there are no more for this tick.
  KenningSession session;
  // The realm that its positions are in.
  KenningRealmId realm;
  // The name of its declaration.
  const char *name;
  // Its place among the world's commands, in order of name.
  uint32_t index;
  // How many times in a row none has come in time, so that this is the last one again. Fire no second shot for it.
  uint32_t repeats;
  // Its number among the session's inputs, from 1.
  uint64_t number;
  // The moment that its client was drawing, for rewinding.
  double drawn_tick;
  // As for a command.
  struct KenningValue fields;
} KenningServerInput;

// A position, an offset, a direction or a velocity. A realm of two axes ignores z.
typedef struct KenningPoint {
  double x;
  double y;
  double z;
} KenningPoint;

// An entity on a server. It is also the serial in a reference to it.
typedef uint64_t KenningEntityId;

// Your entities and a value for each, where they lie. They may be two arrays, or two members of an array of structs.
typedef struct KenningBatch {
  // Its sizeof.
  size_t size;
  // How many entities there are, and how many values.
  size_t count;
  // The first entity.
  const KenningEntityId *entities;
  // The bytes from one to the next. With 0 they are end to end.
  size_t entity_stride;
  // The first value.
  const void *values;
  // Likewise.
  size_t value_stride;
  // The values' type, as a KENNING_COLUMN_ number. Any type of number will do for a field whose range holds the values,
  // but an integer field takes no real number.
  uint32_t column;
  // Whether only the `rows` are written. Otherwise all are.
  bool has_rows;
  // The indices of those to write, each below `count`.
  const uint32_t *rows;
  // How many.
  size_t row_count;
} KenningBatch;

// A further centre of a session's Sphere.
typedef struct KenningViewpoint {
  // The entity that it follows. With 0 it stays at `point` of `realm`.
  KenningEntityId entity;
  // That realm.
  KenningRealmId realm;
  // That point.
  struct KenningPoint point;
} KenningViewpoint;

// A session's link, and what it has been sent.
typedef struct KenningSessionState {
  // Its sizeof.
  size_t size;
  // Frames sent.
  uint64_t frames;
  // The bytes of those frames, and of datagrams.
  uint64_t bytes;
  // Ticks without a frame, because its link was behind or lost.
  uint64_t skips;
  // Frames that started its view over, the first included.
  uint64_t resets;
  // Commands, requests and footprints turned away.
  uint64_t refusals;
  // Events dropped.
  uint64_t events_lost;
  // The link's smoothed round trip.
  uint64_t round_trip_us;
  // How far a round trip typically is from that.
  uint64_t jitter_us;
  // The share of recent frames that did not get through, from 0 to 1.
  double loss;
  // Whether those three are known, which they are once the link has acknowledged something.
  bool has_link_quality;
  // Whether its motion is going in datagrams.
  bool uses_datagrams;
} KenningSessionState;

// Who is sent an event. Its kind says which members count.
typedef struct KenningRoute {
  // Its sizeof.
  size_t size;
  // A KENNING_ROUTE_ number.
  uint32_t kind;
  uint32_t mask;
  KenningSession session;
  KenningRealmId realm;
  KenningEntityId entity;
  struct KenningPoint point;
  const char *set;
  uint64_t key;
} KenningRoute;

// An entity that was near a point, or that a ray met.
typedef struct KenningHit {
  // Which it is.
  KenningEntityId entity;
  // Where it was.
  struct KenningPoint position;
  // How far it was from the point, or how far the ray had gone.
  double distance;
} KenningHit;

// A connection of your own transport.
typedef uint64_t KenningLink;

// A link's part of its stream for a tick, or one of its datagrams.
typedef struct KenningOutgoing {
  // The link to write to.
  KenningLink link;
  // What to write.
  const uint8_t *bytes;
  // It is 0 only when the link is to be closed.
  size_t length;
  // Whether it is a datagram. Drop one that cannot be sent at once.
  bool is_datagram;
  // Whether to close the link once it is written. Its handle is stale already.
  bool is_last;
} KenningOutgoing;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a client. Begin it with kenning_connect or kenning_start, and end it with kenning_free.
struct KenningClient *kenning_new(void);

// Frees a client, which may be null, and all that it gave you. One begun with kenning_connect is closed first. In case
// the process is about to exit, this then waits for its last bytes to leave, for at most 250 ms from the close.
void kenning_free(struct KenningClient *client);

// What was wrong with the client's last call that failed, or "". It is never null, and lasts until the next one fails.
const char *kenning_error_message(const struct KenningClient *client);

// Begins connecting, without blocking. `options` is optional. The URL is one of these:
//
// - "tcp://HOST:PORT" or "ws://HOST[:PORT][/PATH]".
// - "tls://HOST:PORT" or "wss://HOST[:PORT][/PATH]", for those under TLS.
// - "https://HOST[:PORT][/PATH]", for WebTransport and its datagrams.
//
// A certificate is checked against the system's roots, or those in the file that the environment's SSL_CERT_FILE
// names. A URL that ends in "#sha256=" and 64 hex digits trusts the one certificate with that hash instead.
//
// The client reconnects and resumes by itself, but reads and writes only while it is polled. One background thread
// watches the sockets of all such clients.
KenningStatus kenning_connect(struct KenningClient *client, const char *url, const struct KenningOptions *options);

// The same as kenning_connect, with 1 to 8 URLs of one server, of which it uses the first that works.
//
// The next is started when one fails or has not opened in three seconds, and the first link to open is kept. A
// reconnect starts with the URL that last worked.
KenningStatus kenning_connect_any(struct KenningClient *client,
                                  const char *const *urls,
                                  size_t count,
                                  const struct KenningOptions *options);

// Begins a client with no socket and no thread, for a transport of your own. `options` is optional.
//
// 1. When kenning_state says KENNING_LINK_WAITING and `retry_at_us` has come, open a reliable, ordered link. Then call
//    kenning_link_opened or kenning_connect_failed.
// 2. Give kenning_receive whatever arrives, and call kenning_link_lost if the link ends.
// 3. Call kenning_poll until there is no event.
// 4. Write what kenning_take_outgoing gives. If there was a KENNING_EVENT_DISCONNECTED, then close the link.
//
// If the link has datagrams too, give each to kenning_receive_datagram, and send what kenning_take_datagram gives.
KenningStatus kenning_start(struct KenningClient *client, const struct KenningOptions *options);

// Ends the session for good and stops, sending queued commands and a goodbye. Its last events can still be polled.
KenningStatus kenning_close(struct KenningClient *client);

// Replaces the token for later greetings, as when the first has expired.
KenningStatus kenning_set_token(struct KenningClient *client, const uint8_t *token, size_t length);

// Gives the client's state and clocks as they are now. Poll first, since the render tick goes by what was applied.
KenningStatus kenning_state(struct KenningClient *client, struct KenningState *state);

// Gives the next thing that happened, or KENNING_EVENT_NONE, without blocking. Call it until then, at least once a
// second.
//
// It applies at most one frame, so that each frame's lists can be read. After kenning_connect, the call that finds no
// event also sends what is queued.
KenningStatus kenning_poll(struct KenningClient *client, struct KenningEvent *event);

// After kenning_connect: like kenning_poll, but waits up to `timeout_ms` for an event, unless the client has stopped.
KenningStatus kenning_wait(struct KenningClient *client, uint32_t timeout_ms, struct KenningEvent *event);

// Gives the catalog. It lasts, with all that it points to, until the next KENNING_EVENT_WELCOMED that is not
// `resumed`. Ask again after one that is, since a session that moves to another server may get another.
KenningStatus kenning_catalog(struct KenningClient *client, const struct KenningCatalog **catalog);

// Gives the latest catalog's hash and bytes, to save for the options of a later run. They last until the store
// changes.
KenningStatus kenning_cached_catalog(struct KenningClient *client,
                                     uint8_t (*hash)[8],
                                     const uint8_t **bytes,
                                     size_t *length);

// Finds a KENNING_ARCHETYPE, KENNING_COMMAND, KENNING_EVENT or KENNING_GROUP_SET by name. Do it after each welcome.
KenningStatus kenning_index_of(struct KenningClient *client, uint32_t what, const char *name, uint32_t *index);

// Finds a field of the archetype, command or event number `index` by name.
KenningStatus kenning_field_of(struct KenningClient *client,
                               uint32_t what,
                               uint32_t index,
                               const char *name,
                               uint32_t *field);

// Describes the store.
KenningStatus kenning_store(struct KenningClient *client, struct KenningStore *store);

// Describes the realm. It changes only in a frame that is a reset, and when the session ends.
KenningStatus kenning_realm(struct KenningClient *client, struct KenningRealm *realm);

// Describes an owned entity, by an index below the store's `owned_count`. A prediction is of the first.
KenningStatus kenning_owned(struct KenningClient *client, uint32_t index, struct KenningOwned *owned);

// Describes an archetype's table.
KenningStatus kenning_table(struct KenningClient *client, uint32_t archetype, struct KenningTable *table);

// Finds the held entity with a network id, or gives KENNING_ERROR_NOT_FOUND.
KenningStatus kenning_find(struct KenningClient *client, uint32_t id, struct KenningEntity *entity);

// Finds the entity that a reference names, or gives KENNING_ERROR_NOT_FOUND while it is not held.
KenningStatus kenning_resolve(struct KenningClient *client, uint64_t serial, struct KenningEntity *entity);

// Gives what names an entity for ever, and in commands: 0 unless its archetype is referable.
KenningStatus kenning_serial(struct KenningClient *client, struct KenningEntity entity, uint64_t *serial);

// Gives a bit for each field, by index, that the last frame brought a value for, or that is a team field which it
// took away.
KenningStatus kenning_changed_fields(struct KenningClient *client, struct KenningEntity entity, uint64_t *fields);

// Gives a bit for each field, by index, that kenning_value has a value for. An entity's team fields come and go
// together, and it is then among its table's `updated`.
KenningStatus kenning_present_fields(struct KenningClient *client, struct KenningEntity entity, uint64_t *fields);

// Gives where the server's latest word puts an entity at a tick, unblended. It is in the realm's coordinates, for a
// child too.
KenningStatus kenning_position(struct KenningClient *client,
                               struct KenningEntity entity,
                               double tick,
                               double (*position)[3]);

// Gives where to draw an entity at a render tick: on the path that it took, which is kept for a second or the
// render delay. Past what the client has heard, it goes on for 0.4 s and then stands. A child is drawn from where its
// parent is drawn.
KenningStatus kenning_drawn_position(struct KenningClient *client,
                                     struct KenningEntity entity,
                                     double tick,
                                     double (*position)[3]);

// Gives kenning_drawn_position for every row of a table. `capacity` counts positions.
KenningStatus kenning_drawn_positions(struct KenningClient *client,
                                      uint32_t archetype,
                                      double tick,
                                      double (*positions)[3],
                                      size_t capacity);

// Gives the velocity at which an entity is extrapolated, in metres a second.
KenningStatus kenning_velocity(struct KenningClient *client, struct KenningEntity entity, double (*velocity)[3]);

// Finds the entity that one is attached to, which is always held. With no parent it gives KENNING_ERROR_ABSENT.
KenningStatus kenning_parent(struct KenningClient *client, struct KenningEntity entity, struct KenningEntity *parent);

// Gives how many held entities are attached to one. Unless the optional `children` is null it gives them too, in no set
// order. `capacity` counts entities.
KenningStatus kenning_children(struct KenningClient *client,
                               struct KenningEntity entity,
                               struct KenningEntity *children,
                               size_t capacity,
                               size_t *count);

// Gives where the server's latest word puts a child at a tick, in its parent's space. With no parent it gives
// KENNING_ERROR_ABSENT.
KenningStatus kenning_offset(struct KenningClient *client,
                             struct KenningEntity entity,
                             double tick,
                             double (*offset)[3]);

// Gives a child's kenning_drawn_position, in the space of its parent's kenning_drawn_pose.
KenningStatus kenning_drawn_offset(struct KenningClient *client,
                                   struct KenningEntity entity,
                                   double tick,
                                   double (*offset)[3]);

// Gives kenning_position, with the entity's rotation.
KenningStatus kenning_pose(struct KenningClient *client,
                           struct KenningEntity entity,
                           double tick,
                           struct KenningPose *pose);

// Gives kenning_drawn_position, with the rotation to draw the entity with.
KenningStatus kenning_drawn_pose(struct KenningClient *client,
                                 struct KenningEntity entity,
                                 double tick,
                                 struct KenningPose *pose);

// Gives where in the realm to draw what is at an `offset` of three doubles from an entity. The two arrays may be one.
KenningStatus kenning_drawn_place(struct KenningClient *client,
                                  struct KenningEntity parent,
                                  double tick,
                                  const double *offset,
                                  double (*position)[3]);

// A string value that points to your `text`, such as a name for kenning_item or kenning_send_named. If that is null, no
// call takes the value.
struct KenningValue kenning_string(const char *text);

// Finds a struct's member by name. It is null if there is none, as on an older server, and if `value` is null or no
// struct.
const struct KenningValue *kenning_member(const struct KenningValue *value, const char *name);

// Gives a field of a held entity. A team field gives KENNING_ERROR_ABSENT unless the session is in the entity's team or
// controls it.
KenningStatus kenning_value(struct KenningClient *client,
                            struct KenningEntity entity,
                            uint32_t field,
                            struct KenningValue *value);

// Gives an owner-only field of an owned entity.
KenningStatus kenning_owned_value(struct KenningClient *client,
                                  uint32_t index,
                                  uint32_t field,
                                  struct KenningValue *value);

// Gives a field of the KENNING_EVENT_EMITTED that the last poll gave, of the client or of its timeline.
KenningStatus kenning_event_value(struct KenningClient *client, uint32_t field, struct KenningValue *value);

// Gives one item of a held entity's field, with no copy of the rest. `key` is an index of a list or an array, a map's
// key, or a member's name as a string. If the field has no such item, or is none, it gives KENNING_ERROR_NOT_FOUND.
KenningStatus kenning_item(struct KenningClient *client,
                           struct KenningEntity entity,
                           uint32_t field,
                           const struct KenningValue *key,
                           struct KenningValue *value);

// The same for an owner-only field of an owned entity.
KenningStatus kenning_owned_item(struct KenningClient *client,
                                 uint32_t index,
                                 uint32_t field,
                                 const struct KenningValue *key,
                                 struct KenningValue *value);

// Gives a list of the items of a field that the last frame changed, in order, as keys for kenning_item. A key that a map
// now lacks was removed, but a shorter list names no index that it has lost. For an entity that has just entered they
// are all that it has. The list lasts until the store changes or you ask for changed items again.
KenningStatus kenning_changed_items(struct KenningClient *client,
                                    struct KenningEntity entity,
                                    uint32_t field,
                                    struct KenningValue *keys);

// The same for an owner-only field of an owned entity.
KenningStatus kenning_owned_changed_items(struct KenningClient *client,
                                          uint32_t index,
                                          uint32_t field,
                                          struct KenningValue *keys);

// Gives a field of a whole table as an array, a row each, if it is of the KENNING_COLUMN_ type `expected`. Nothing is
// copied, and it lasts until the store changes. Strings, bytes, containers, boxes, balls and team fields have none:
// use kenning_value.
KenningStatus kenning_column(struct KenningClient *client,
                             uint32_t archetype,
                             uint32_t field,
                             uint32_t expected,
                             const void **column);

// Gives a field of a held entity as it is to be drawn at a render tick. A smooth one is between the values that it
// had, by the shorter arc. Any other is as kenning_value gives it.
KenningStatus kenning_drawn_value(struct KenningClient *client,
                                  struct KenningEntity entity,
                                  uint32_t field,
                                  double tick,
                                  struct KenningValue *value);

// Gives kenning_drawn_value for every row of a table, if the field is of the type `expected`: KENNING_COLUMN_REAL,
// _VEC2, _VEC3 or _QUAT. Each row takes 1, 2, 3 or 4 of `reals` in turn. `capacity` counts doubles.
KenningStatus kenning_drawn_values(struct KenningClient *client,
                                   uint32_t archetype,
                                   uint32_t field,
                                   uint32_t expected,
                                   double tick,
                                   double *reals,
                                   size_t capacity);

// With the option `timeline`: gives the next thing that the render tick has reached, or KENNING_EVENT_NONE. Call it
// until then in each frame of the game, once kenning_poll has no more.
//
// It is a KENNING_EVENT_FRAME, which the timeline's store then shows, a KENNING_EVENT_EMITTED, a
// KENNING_EVENT_EVENTS_LOST or a KENNING_EVENT_SESSION_ENDED. kenning_poll gave each when it arrived. When a session
// ends, what is left of it is due at once. That is dropped, all but its end, if a welcome first brings another catalog.
//
// What is waiting is also due at once when the session moves to another server. If that has another catalog, the frames
// are dropped, and the emitted events come with its indices and a zero in each new field.
KenningStatus kenning_poll_timeline(struct KenningClient *client, struct KenningEvent *event);

// Chooses the store that every later call reads: KENNING_STORE_NEWEST, as at first, or with the option `timeline`,
// KENNING_STORE_TIMELINE. An entity that has since left can still be drawn from that.
//
// Rows and network ids belong to the store that gave them. Pointers into either last as long as they would have.
KenningStatus kenning_select_store(struct KenningClient *client, uint32_t store);

// Describes a set's groups.
KenningStatus kenning_groups(struct KenningClient *client, uint32_t set, struct KenningGroups *groups);

// Gives whether every member of a group is held.
KenningStatus kenning_group_is_complete(struct KenningClient *client, uint32_t set, uint64_t key, bool *complete);

// Copies the keys of a set's complete groups, rising. `capacity` must be at least its `complete_count`.
KenningStatus kenning_complete_groups(struct KenningClient *client, uint32_t set, uint64_t *keys, size_t capacity);

// Copies the last frame's changes to a set, in order. `capacity` must be at least its `change_count`.
KenningStatus kenning_group_changes(struct KenningClient *client,
                                    uint32_t set,
                                    struct KenningGroupChange *changes,
                                    size_t capacity);

// Copies the aggregate, sorted by tile and then by archetype. `capacity` must be at least the store's `tile_count`.
KenningStatus kenning_tiles(struct KenningClient *client, struct KenningTile *tiles, size_t capacity);

// Describes the fog.
KenningStatus kenning_fog(struct KenningClient *client, struct KenningFog *fog);

// Gives whether a tile is lit for the session. One beyond the realm is not.
KenningStatus kenning_fog_is_lit(struct KenningClient *client, uint32_t column, uint32_t row, bool *lit);

// Writes a byte for each tile, row after row with no padding: 255 if it is lit, and 0 if not. `capacity` must be at
// least `columns` times `rows`.
KenningStatus kenning_fog_fill(struct KenningClient *client, uint8_t *texels, size_t capacity);

// Queues a command, with a value for each of its fields in catalog order. While a lost link is being resumed, it
// waits. The optional `sequence` is how KENNING_EVENT_COMMAND_SETTLED will name it.
//
// An input has a number of its own kind in `sequence`, and no outcome. Send as many as kenning_inputs says are due.
//
// It fails once the server adds a field to the command. kenning_send_named does not.
KenningStatus kenning_send(struct KenningClient *client,
                           uint32_t command,
                           const struct KenningValue *values,
                           size_t count,
                           uint64_t *sequence);

// Like kenning_send, but by name, so that it outlasts changes to the server's schema. `fields` has 2 × `count` values: each
// field's name as a string, and then its value. They may be in any order.
//
// A field that you leave out gets its default, or none if it is an optional. One that the server lacks is left out. A
// command that it lacks gives KENNING_ERROR_NOT_FOUND.
KenningStatus kenning_send_named(struct KenningClient *client,
                                 const char *command,
                                 const struct KenningValue *fields,
                                 size_t count,
                                 uint64_t *sequence);

// Describes the inputs as they are now. Ask in each drawn frame.
KenningStatus kenning_inputs(struct KenningClient *client, struct KenningInputs *inputs);

// Asks for a group. Requests go first in, first out, at the rate that the server allows. The optional `sequence` is
// how KENNING_EVENT_REQUEST_SETTLED will name it.
KenningStatus kenning_subscribe(struct KenningClient *client, uint32_t set, uint64_t key, uint64_t *sequence);

// Gives a group up, in the same way.
KenningStatus kenning_unsubscribe(struct KenningClient *client, uint32_t set, uint64_t key, uint64_t *sequence);

// Sets the ground that the camera sees: 3 to 16 vertices, of 2 or 3 `axes` each, end to end. Call it as often as you
// like: the latest is sent, at most five times a second. Set it again in each new realm and each new session.
KenningStatus kenning_set_footprint(struct KenningClient *client,
                                    const double *coordinates,
                                    size_t vertex_count,
                                    uint32_t axes);

// After kenning_connect: sends what is queued now, and not at the next poll.
KenningStatus kenning_flush(struct KenningClient *client);

// Makes a prediction for a client. It outlasts sessions. End it with kenning_prediction_free.
KenningStatus kenning_prediction_new(struct KenningClient *client,
                                     const struct KenningPredictor *predictor,
                                     struct KenningPrediction **prediction);

// Frees a prediction, which may be null, before or after its client.
void kenning_prediction_free(struct KenningPrediction *prediction);

// Brings a prediction up to the time, and describes it. Call it in each drawn frame, after sending the inputs that are
// due.
//
// `read` is given each new owner state, and `step` then every pending input again. Otherwise `step` is given only the
// new ones.
KenningStatus kenning_prediction_update(struct KenningClient *client,
                                        struct KenningPrediction *prediction,
                                        struct KenningPredicted *predicted);

// Gives where in the realm to draw a prediction at a render tick, if the state of a passenger is its offset. With no
// parent that is its `drawn_position`. It gives KENNING_ERROR_ABSENT while there is no state, or the selected store does
// not hold the parent.
KenningStatus kenning_prediction_drawn_in_realm(struct KenningClient *client,
                                                const struct KenningPrediction *prediction,
                                                double tick,
                                                double (*position)[3]);

// After kenning_start: greets the server on a new link, resuming if it can. A link before it counts as lost.
// A client that has stopped takes none.
KenningStatus kenning_link_opened(struct KenningClient *client);

// After kenning_start: reports that the link that it was waiting for could not be opened, and why.
KenningStatus kenning_connect_failed(struct KenningClient *client, const char *reason);

// After kenning_start: copies bytes from the link, cut anywhere. Nothing is applied until kenning_poll.
KenningStatus kenning_receive(struct KenningClient *client, const uint8_t *bytes, size_t length);

// After kenning_start: copies one whole datagram from the link. Nothing is applied until kenning_poll. Datagrams may be
// lost, repeated or reordered, but not damaged, cut, or given to a later link.
KenningStatus kenning_receive_datagram(struct KenningClient *client, const uint8_t *bytes, size_t length);

// After kenning_start: reports that the link has ended. kenning_poll first applies what came before.
KenningStatus kenning_link_lost(struct KenningClient *client);

// After kenning_start: gives the bytes to write now, often none. Each is given once. They last until this is called
// again.
KenningStatus kenning_take_outgoing(struct KenningClient *client, const uint8_t **bytes, size_t *length);

// After kenning_start: gives a datagram to send now, or a length of 0. Call it after kenning_take_outgoing, until it
// gives none. Each is given once, and lasts until this is called again.
KenningStatus kenning_take_datagram(struct KenningClient *client, const uint8_t **bytes, size_t *length);

// After kenning_start with `host_time`: sets the time, in microseconds. It starts at 0, and an earlier one is ignored.
KenningStatus kenning_set_time(struct KenningClient *client, uint64_t now_us);

// Makes a bare link. Begin it with kenning_bare_connect, and end it with kenning_bare_free.
struct KenningBareLink *kenning_bare_new(void);

// Closes a bare link, which may be null, and frees it. It waits for the last bytes as kenning_free does.
void kenning_bare_free(struct KenningBareLink *link);

// As kenning_error_message, for a bare link.
const char *kenning_bare_error_message(const struct KenningBareLink *link);

// Begins connecting to a URL of a kind that kenning_connect takes, without blocking. It gives up after ten seconds.
KenningStatus kenning_bare_connect(const struct KenningBareLink *link, const char *url);

// Gives a bare link's state as it is now.
KenningStatus kenning_bare_state(const struct KenningBareLink *link, struct KenningBareState *state);

// Copies the stream's next bytes, as many as fit, or else one datagram. The length is 0 if nothing is waiting, or the
// link is not open. A datagram that does not fit is lost, and 65,536 bytes hold any.
KenningStatus kenning_bare_read(const struct KenningBareLink *link,
                                uint8_t *buffer,
                                size_t capacity,
                                size_t *length,
                                bool *is_datagram);

// Writes to an open link's stream. It takes all of the bytes, or fails with KENNING_ERROR_QUEUE_FULL if 1 MiB is
// unsent. What the system has no room for goes out during later calls.
KenningStatus kenning_bare_write(const struct KenningBareLink *link, const uint8_t *bytes, size_t length);

// Sends a datagram on an open link. It is lost if the link has no datagrams, or no room for this one.
KenningStatus kenning_bare_write_datagram(const struct KenningBareLink *link, const uint8_t *bytes, size_t length);

// Waits up to `timeout_ms` for the link's stage to change, for input, or for room to send. Call it once a read has
// given nothing. It may return for no reason, and returns at once if the link has ended.
KenningStatus kenning_bare_wait(const struct KenningBareLink *link, uint32_t timeout_ms);

// Sends what is left and hangs up, without blocking. The link ends when its peer follows, or after three seconds.
KenningStatus kenning_bare_close(const struct KenningBareLink *link);

// Makes a server from the text of a world file. It has its realms, no entities and no links. End it with
// kenning_server_free. There may be 4,096 at once.
KenningStatus kenning_server_new(const char *world, KenningServer *server);

// Frees a server. Clients take that for a lost link, unless kenning_server_shut_down came first.
KenningStatus kenning_server_free(KenningServer server);

// Says in UTF-8 why the last kenning_server_ call that failed on this thread did. It is never null, and lasts until
// another fails there.
const char *kenning_server_error_message(void);

// Sleeps until the next tick is due, and gives the time for kenning_server_tick. Ticks stay on a fixed grid, and those
// that a stall has missed are left out. A game with a loop of its own does not need it.
KenningStatus kenning_server_wait(KenningServer server, uint64_t *now_us);

// Runs a tick, and sends each client its part. Call it at the world's rate. No client sees a write before then.
//
// `now_us` is the microseconds since any fixed moment, on a clock that does not go back.
KenningStatus kenning_server_tick(KenningServer server, uint64_t now_us);

// Closes every link and session, and any that comes later. A server that listens stops, tells its clients why, and
// waits up to three seconds for them to hang up. On your own transport, the next tick tells them.
KenningStatus kenning_server_shut_down(KenningServer server);

// Runs ticks on 1 to 1,024 threads, the caller's included. The default is 1. The bytes are the same either way.
KenningStatus kenning_server_set_threads(KenningServer server, uint32_t threads);

// Describes a server as it is now.
KenningStatus kenning_server_state(KenningServer server, struct KenningServerState *state);

// Starts taking clients at up to 64 URLs, on threads of its own. Call it once. `options` is optional.
//
// A URL is tcp://, ws://, tls://, wss:// or https://, an IP address, and a port. With no address, as in "ws://:4001", it
// is loopback. "ws://0.0.0.0:4001" is every interface. With port 0 the system chooses one.
KenningStatus kenning_server_listen(KenningServer server,
                                    const char *const *urls,
                                    size_t count,
                                    const struct KenningListenOptions *options);

// Gives the URL by which a client on this machine reaches number `index` of those that the server listens on. It has
// the port that was chosen, and the hash of a certificate that was made. It lasts until the server is freed.
KenningStatus kenning_server_url(KenningServer server, uint32_t index, const char **url);

// Gives the next thing that you should know. Poll until the kind is KENNING_SERVER_NONE before each tick. The first poll
// of each such round reads the sockets.
KenningStatus kenning_server_poll_event(KenningServer server,
                                        struct KenningServerEvent *event);

// Lets a client in. If exactly one realm exists the session begins there, and otherwise in none.
//
// `profile` says what it sees, and `role` which commands it may send. Both are optional. If the client has gone or the
// server is full, the session is closed at once. The ticket goes stale a second after the world's `admission_ms`.
KenningStatus kenning_server_admit(KenningServer server,
                                   KenningTicket greeting,
                                   const char *profile,
                                   const char *role,
                                   KenningSession *session);

// Turns a client away, with a code of 100 or more. It is sent the first 1,024 bytes of the optional `explanation`.
KenningStatus kenning_server_reject(KenningServer server,
                                    KenningTicket greeting,
                                    uint32_t code,
                                    const char *explanation);

// Closes a session in the same way. The events that were emitted before arrive first.
KenningStatus kenning_server_kick(KenningServer server, KenningSession session, uint32_t code, const char *explanation);

// Gives the next session's input for the coming tick. Take them all in each tick, after the events. From its first input
// on, each session has exactly one in a tick. It counts as applied once it is taken.
KenningStatus kenning_server_poll_input(KenningServer server,
                                        struct KenningServerInput *input);

// Tells a command's client that it was not applied, with a code of 100 or more.
KenningStatus kenning_server_refuse(KenningServer server, KenningTicket command, uint32_t code);

// Tells a command's client that it was not applied, since you cannot take it now.
KenningStatus kenning_server_refuse_as_busy(KenningServer server, KenningTicket command);

// Puts a command's outcome off. Call it before the next tick. The ticket then lasts until you confirm or refuse it, or
// poll its session's end. Its client is told of no later command as applied until then.
KenningStatus kenning_server_defer(KenningServer server, KenningTicket command);

// Counts a deferred command as applied.
KenningStatus kenning_server_confirm(KenningServer server, KenningTicket command);

// Lets a session hold the group that it asked for. A request that waits for longer than the world's `request_ms` is
// denied, and its ticket goes stale a second later.
KenningStatus kenning_server_allow(KenningServer server, KenningTicket request);

// Denies a group request, with a code of 100 or more, or with 0 for the engine's plain "denied".
KenningStatus kenning_server_deny(KenningServer server, KenningTicket request, uint32_t code);

// Spawns an entity at a point of a realm. For a positionless archetype the realm is 0.
//
// `fields` has 2 × `count` values: each field's name as a string, and then its value. Those that are left out are zero or
// empty.
KenningStatus kenning_server_spawn(KenningServer server,
                                   const char *archetype,
                                   KenningRealmId realm,
                                   struct KenningPoint point,
                                   const struct KenningValue *fields,
                                   size_t count,
                                   KenningEntityId *entity);

// Removes an entity. References to it are empty from then on. Its children stay where they are, detached.
KenningStatus kenning_server_despawn(KenningServer server, KenningEntityId entity);

// Writes some fields, which are given as for kenning_server_spawn. Only what differs is sent.
KenningStatus kenning_server_set(KenningServer server,
                                 KenningEntityId entity,
                                 const struct KenningValue *fields,
                                 size_t count);

// Writes a position. A mover that is not written in a tick is standing still, unless it has a velocity. For an attached
// entity, this is its offset.
KenningStatus kenning_server_set_position(KenningServer server, KenningEntityId entity, struct KenningPoint point);

// Writes a position that clients show at once, with no motion on the way.
KenningStatus kenning_server_teleport(KenningServer server, KenningEntityId entity, struct KenningPoint point);

// Sets a mover going, in metres a second. It then moves in each tick with no write. That ends with a velocity of zero, or
// with a tick in which its position is written and its velocity is not.
KenningStatus kenning_server_set_velocity(KenningServer server,
                                          KenningEntityId entity,
                                          struct KenningPoint velocity);

// Moves an entity to a point of any realm. Its descendants go too, and so do the sessions that follow any of them.
KenningStatus kenning_server_move_to_realm(KenningServer server,
                                           KenningEntityId entity,
                                           KenningRealmId realm,
                                           struct KenningPoint point);

// Makes an entity wide, so that a Sphere or a ClientRegion holds it from this far away. 0 ends that.
KenningStatus kenning_server_set_wide_radius(KenningServer server, KenningEntityId entity, double radius);

// Says whether an entity has not been despawned. Here a stale handle is no error.
KenningStatus kenning_server_is_alive(KenningServer server, KenningEntityId entity, bool *is_alive);

// Gives the name of an entity's archetype. It lasts until you ask for another archetype's name, a realm's, or why.
KenningStatus kenning_server_archetype_of(KenningServer server, KenningEntityId entity, const char **name);

// Gives an entity's exact position, and optionally its realm. A child's is in the realm's coordinates too.
KenningStatus kenning_server_position(KenningServer server,
                                      KenningEntityId entity,
                                      struct KenningPoint *point,
                                      KenningRealmId *realm);

// Gives a field of an entity, as clients decode it. What it points to lasts until you ask for another, rewound or not.
KenningStatus kenning_server_value(KenningServer server,
                                   KenningEntityId entity,
                                   const char *field,
                                   struct KenningValue *value);

// Gives the id by which clients know an entity. It gives KENNING_ERROR_ABSENT while no client could hold it.
KenningStatus kenning_server_network_id(KenningServer server, KenningEntityId entity, uint32_t *id);

// Lists the live entities, in no order.
KenningStatus kenning_server_entities(KenningServer server, KenningEntityId *entities, size_t capacity, size_t *count);

// Writes many positions, from a column of 2-vectors or 3-vectors. It is fastest when the movers come one realm and
// archetype at a time. The writes that can be made are, and the status is that of the first that cannot.
KenningStatus kenning_server_set_positions(KenningServer server, const struct KenningBatch *batch);

// Writes one field of many entities in the same way. They may be of any archetypes that have it.
KenningStatus kenning_server_set_many(KenningServer server, const char *field, const struct KenningBatch *batch);

// Attaches an entity to a parent, at an offset that the parent's facing turns. It goes to the parent's realm. From then on,
// its position, its velocity and its facing are written relative to the parent.
KenningStatus kenning_server_attach(KenningServer server,
                                    KenningEntityId child,
                                    KenningEntityId parent,
                                    struct KenningPoint offset);

// Attaches an entity at the offset that leaves it where it is. The two must be in one realm.
KenningStatus kenning_server_attach_in_place(KenningServer server, KenningEntityId child, KenningEntityId parent);

// Leaves an entity where it is, with no parent.
KenningStatus kenning_server_detach(KenningServer server, KenningEntityId child);

// Spawns an entity that is attached to a parent. The rest is as for kenning_server_spawn.
KenningStatus kenning_server_spawn_child(KenningServer server,
                                         const char *archetype,
                                         KenningEntityId parent,
                                         struct KenningPoint offset,
                                         const struct KenningValue *fields,
                                         size_t count,
                                         KenningEntityId *entity);

// Gives the entity that one is attached to, or 0.
KenningStatus kenning_server_parent(KenningServer server, KenningEntityId child, KenningEntityId *parent);

// Lists the entities that are attached to one directly, in no order.
KenningStatus kenning_server_children(KenningServer server,
                                      KenningEntityId parent,
                                      KenningEntityId *children,
                                      size_t capacity,
                                      size_t *count);

// Gives an entity's exact offset from its parent.
KenningStatus kenning_server_offset(KenningServer server, KenningEntityId child, struct KenningPoint *offset);

// Gives an entity's position, and its facing as its ancestors turn it.
KenningStatus kenning_server_pose(KenningServer server, KenningEntityId entity, struct KenningPose *pose);

// Binds a session to a profile. A different one resets its view.
KenningStatus kenning_server_set_profile(KenningServer server, KenningSession session, const char *profile);

// Leaves a session with no profile, so that it holds nothing.
KenningStatus kenning_server_clear_profile(KenningServer server, KenningSession session);

// Gives a session control of an entity, or with 0 of none. An entity has one controller, so any other loses it.
KenningStatus kenning_server_control(KenningServer server, KenningSession session, KenningEntityId entity);

// Gives a session control of up to 64 entities, in place of those that it had. Its profile goes with the first.
KenningStatus kenning_server_control_all(KenningServer server,
                                         KenningSession session,
                                         const KenningEntityId *entities,
                                         size_t count);

// Keeps a session wherever an entity is, in any realm. 0 ends that, and so does placing the session.
KenningStatus kenning_server_follow(KenningServer server, KenningSession session, KenningEntityId entity);

// Puts a session's viewpoint at a point of a realm, unless its profile has a centre of its own.
KenningStatus kenning_server_place(KenningServer server,
                                   KenningSession session,
                                   KenningRealmId realm,
                                   struct KenningPoint point);

// Puts a session in a realm, or with 0 in none.
KenningStatus kenning_server_enter_realm(KenningServer server, KenningSession session, KenningRealmId realm);

// Changes the radius of a session's Sphere, up to its profile's maximum, with no reset.
KenningStatus kenning_server_set_radius(KenningServer server, KenningSession session, double radius);

// Sets a session's visibility mask, which is 0 at first. Its bits are also the teams that it is in.
KenningStatus kenning_server_set_mask(KenningServer server, KenningSession session, uint32_t mask);

// Replaces the entities that are hidden from a session. Here a stale one is no error, since the rest must stay hidden.
KenningStatus kenning_server_set_hidden(KenningServer server,
                                        KenningSession session,
                                        const KenningEntityId *entities,
                                        size_t count);

// Replaces the entities that a session holds wherever they are in its realm.
KenningStatus kenning_server_set_pins(KenningServer server,
                                      KenningSession session,
                                      const KenningEntityId *entities,
                                      size_t count);

// Replaces the further centres of a session's Sphere, with no reset. It holds what any of them covers.
KenningStatus kenning_server_set_viewpoints(KenningServer server,
                                            KenningSession session,
                                            const struct KenningViewpoint *viewpoints,
                                            size_t count);

// Replaces your keys for one of a session's explicit group sets. Its client's own keys stay.
KenningStatus kenning_server_set_keys(KenningServer server,
                                      KenningSession session,
                                      const char *set,
                                      const uint64_t *keys,
                                      size_t count);

// Lowers a session's detail while it is sent more than this. 0 lifts it.
KenningStatus kenning_server_set_byte_budget(KenningServer server, KenningSession session, uint32_t bytes_per_second);

// Sets how long a session's frames may go unacknowledged before its link is dropped. It can then resume.
KenningStatus kenning_server_set_stall_timeout(KenningServer server, KenningSession session, uint32_t timeout_ms);

// Withdraws "view complete" from a session while your entities are not all there yet, or lets it be said again.
KenningStatus kenning_server_withhold_view(KenningServer server, KenningSession session, bool is_withheld);

// The same for one group.
KenningStatus kenning_server_withhold_group(KenningServer server,
                                            KenningSession session,
                                            const char *set,
                                            uint64_t key,
                                            bool is_withheld);

// Lists every session, with those that wait for a resume.
KenningStatus kenning_server_sessions(KenningServer server, KenningSession *sessions, size_t capacity, size_t *count);

// Gives the entity that a session controls, the first of several, or 0.
KenningStatus kenning_server_controlled(KenningServer server, KenningSession session, KenningEntityId *entity);

// Lists the entities that a session controls, in order.
KenningStatus kenning_server_all_controlled(KenningServer server,
                                            KenningSession session,
                                            KenningEntityId *entities,
                                            size_t capacity,
                                            size_t *count);

// Gives the realm that a session's client was last told it is in, or 0.
KenningStatus kenning_server_realm_of(KenningServer server, KenningSession session, KenningRealmId *realm);

// Says whether a session holds an entity, or its optional `field`, and gives the reason as a sentence. That lasts until you
// ask why again, or for the name of an archetype or a realm.
KenningStatus kenning_server_why(KenningServer server,
                                 KenningSession session,
                                 KenningEntityId entity,
                                 const char *field,
                                 bool *is_held,
                                 const char **reason);

// Describes a session as it is now.
KenningStatus kenning_server_session_state(KenningServer server,
                                           KenningSession session,
                                           struct KenningSessionState *state);

// Sends an event with the next tick. Its fields are given as for kenning_server_spawn.
KenningStatus kenning_server_emit(KenningServer server,
                                  const struct KenningRoute *route,
                                  const char *event,
                                  const struct KenningValue *fields,
                                  size_t count);

// Finds an open realm by name.
KenningStatus kenning_server_realm(KenningServer server, const char *name, KenningRealmId *realm);

// Opens a realm, under a name that no open realm has. `keys` are the lines that a world file has under [realms.NAME], such
// as "min = [0, 0]\nmax = [64, 64]\ncell = 16".
KenningStatus kenning_server_add_realm(KenningServer server,
                                       const char *name,
                                       const char *keys,
                                       KenningRealmId *realm);

// Closes a realm and despawns its entities. Each session in it is taken out, with a KENNING_SERVER_REALM_CLOSED.
KenningStatus kenning_server_remove_realm(KenningServer server, KenningRealmId realm);

// Makes the fog tiles that a rectangle overlaps opaque, or clear again. Nothing is lit behind an opaque tile, at any z.
KenningStatus kenning_server_set_walls(KenningServer server,
                                       KenningRealmId realm,
                                       struct KenningPoint min,
                                       struct KenningPoint max,
                                       bool is_opaque);

// Gives a realm's name. It lasts until you ask for another realm's name, an archetype's, or why.
KenningStatus kenning_server_realm_name(KenningServer server, KenningRealmId realm, const char **name);

// Lists the open realms, by name.
KenningStatus kenning_server_realms(KenningServer server, KenningRealmId *realms, size_t capacity, size_t *count);

// Lists the realms to simulate before the next tick: those with a session, and the others as their `unobserved` says.
KenningStatus kenning_server_realms_to_step(KenningServer server,
                                            KenningRealmId *realms,
                                            size_t capacity,
                                            size_t *count);

// Lists a realm's entities, in no order.
KenningStatus kenning_server_entities_in(KenningServer server,
                                         KenningRealmId realm,
                                         KenningEntityId *entities,
                                         size_t capacity,
                                         size_t *count);

// Lists a realm's sessions.
KenningStatus kenning_server_sessions_in(KenningServer server,
                                         KenningRealmId realm,
                                         KenningSession *sessions,
                                         size_t capacity,
                                         size_t *count);

// Gives where an entity was as a session drew it at `tick`, which is the `drawn_tick` of a command or an input. That is
// clamped between the world's `rewind_ms` ago and the last tick.
//
// It gives KENNING_ERROR_ABSENT unless the entity was in the session's realm then, and its archetype asks for `rewind`.
KenningStatus kenning_server_rewind_position(KenningServer server,
                                             KenningSession session,
                                             double tick,
                                             KenningEntityId entity,
                                             struct KenningPoint *point);

// The same for a smooth field. Other fields have no past.
KenningStatus kenning_server_rewind_value(KenningServer server,
                                          KenningSession session,
                                          double tick,
                                          KenningEntityId entity,
                                          const char *field,
                                          struct KenningValue *value);

// Lists the entities that were then within `radius` of a point, nearest first. The session's own is left out.
KenningStatus kenning_server_rewind_near(KenningServer server,
                                         KenningSession session,
                                         double tick,
                                         struct KenningPoint point,
                                         double radius,
                                         struct KenningHit *hits,
                                         size_t capacity,
                                         size_t *count);

// Lists those that a ray met within `length`, taking each for a ball of `radius`. The first that it met comes first. The
// session's own is left out.
KenningStatus kenning_server_rewind_along_ray(KenningServer server,
                                              KenningSession session,
                                              double tick,
                                              struct KenningPoint origin,
                                              struct KenningPoint direction,
                                              double length,
                                              double radius,
                                              struct KenningHit *hits,
                                              size_t capacity,
                                              size_t *count);

// In place of kenning_server_listen: notes a new connection of your own transport. Any reliable, ordered stream will do.
//
// `address` is the client's IP address, and is optional. `entropy` is 16 bytes that must be secret and random, since they
// become the token that resumes the session.
KenningStatus kenning_server_open_link(KenningServer server,
                                       const char *address,
                                       const uint8_t *entropy,
                                       KenningLink *link);

// Takes bytes that arrived on a link, cut anywhere. Bad ones close that link with a reason.
//
// `after_tick_us` is how long after you sent the last tick's output they came. If you do not know, pass 0, and round trips
// are rounded down to whole ticks.
KenningStatus kenning_server_receive(KenningServer server,
                                     KenningLink link,
                                     const uint8_t *bytes,
                                     size_t length,
                                     uint64_t after_tick_us);

// Says that a link also has datagrams, which hold up to this many bytes. Under 512 it has none.
KenningStatus kenning_server_set_datagram_size(KenningServer server, KenningLink link, size_t bytes);

// The same as kenning_server_receive, for one whole datagram. They may be lost, repeated or reordered.
KenningStatus kenning_server_receive_datagram(KenningServer server,
                                              KenningLink link,
                                              const uint8_t *bytes,
                                              size_t length,
                                              uint64_t after_tick_us);

// Says that you have passed in all that came up to this long after you sent the last tick's output. Without that, inputs
// wait up to a tick longer than they need to.
KenningStatus kenning_server_note_read(KenningServer server,
                                       uint64_t after_tick_us);

// Notes whether a link is backed up. While it is, its session is skipped.
KenningStatus kenning_server_set_congested(KenningServer server, KenningLink link, bool is_congested);

// Notes that a connection has ended. Its session waits to be resumed.
KenningStatus kenning_server_link_lost(KenningServer server, KenningLink link);

// Gives what the last tick has for your links. Write all of it, in order. It lasts until the next tick.
KenningStatus kenning_server_outgoing(KenningServer server, const struct KenningOutgoing **outgoing, size_t *count);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* KENNING_H */
