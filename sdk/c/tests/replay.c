// Replays golden streams, as vectors/README.md describes: replay FILE...

#include "replay.h"

#include <math.h>

#define MOST_ENDINGS 4096
#define MOST_OUTPUT_BYTES (4 << 20)

char *output;
size_t room;
bool has_items;

static KenningClient *client;
static KenningPrediction *prediction;
static KenningOptions options;
static size_t chunk_bytes;
static uint64_t events_lost;
// The events that are reported at the end of a step.
static KenningEvent endings[MOST_ENDINGS];
static size_t ending_count;

void advance_output(int length) {
    CHECK(length >= 0 && (size_t)length < room);
    output += length;
    room -= (size_t)length;
}

static char *word(void) { return strtok(NULL, " "); }

static uint64_t number(void) { return strtoull(word(), NULL, 10); }

static bool is(const char *a, const char *b) { return strcmp(a, b) == 0; }

static void restart(void) {
    kenning_free(client);
    kenning_prediction_free(prediction);
    client = kenning_new();
    prediction = new_prediction(client);
    events_lost = 0;
    OK(kenning_start(client, &options));
}

static void set_option(const char *name) {
    if (is(name, "max-frame")) {
        options.max_frame_bytes = number();
    } else if (is(name, "max-entities")) {
        options.max_entities = number();
    } else if (is(name, "delay")) {
        options.has_render_delay = true;
        options.render_delay = strtod(word(), NULL);
    } else if (is(name, "items")) {
        has_items = true;
    } else if (is(name, "timeline")) {
        options.timeline = true;
    } else {
        Bytes bytes = unhex(word());
        if (is(name, "kind")) {
            options.kind = memcpy(scratch(bytes.length + 1), bytes.start, bytes.length);
        } else if (is(name, "token")) {
            options.token = bytes.start;
            options.token_length = bytes.length;
        } else if (is(name, "expect")) {
            options.expected_hash = bytes.start;
        } else {
            CHECK(is(name, "cached"));
            Bytes catalog = unhex(word());
            options.cached_hash = bytes.start;
            options.cached_catalog = catalog.start;
            options.cached_catalog_length = catalog.length;
        }
    }
    restart();
}

static void poll_all(void) {
    for (;;) {
        KenningEvent event = {.size = sizeof event};
        OK(kenning_poll(client, &event));
        switch (event.kind) {
            case KENNING_EVENT_NONE: return;
            case KENNING_EVENT_WELCOMED: SAY("welcome %s\n", event.resumed ? "resumed" : "new"); break;
            case KENNING_EVENT_FRAME: dump_frame(client, &event); break;
            case KENNING_EVENT_EMITTED: dump_event(client, &event); break;
            case KENNING_EVENT_EVENTS_LOST: events_lost += event.count; break;
            case KENNING_EVENT_SESSION_ENDED:
                events_lost = 0;
                SAY("ended\n");
                break;
            default: CHECK(ending_count < MOST_ENDINGS); endings[ending_count++] = event;
        }
    }
}

static void poll_timeline(void) {
    // With no timeline nothing is ever due, and in C to ask is an error.
    if (!options.timeline) return;
    OK(kenning_select_store(client, KENNING_STORE_TIMELINE));
    KenningEvent event = {.size = sizeof event};
    do {
        OK(kenning_poll_timeline(client, &event));
        if (event.kind == KENNING_EVENT_FRAME) dump_frame(client, &event);
        if (event.kind == KENNING_EVENT_EMITTED) dump_event(client, &event);
        if (event.kind == KENNING_EVENT_SESSION_ENDED) SAY("ended\n");
    } while (event.kind != KENNING_EVENT_NONE);
    OK(kenning_select_store(client, KENNING_STORE_NEWEST));
}

static KenningState state_now(void) {
    KenningState state = {.size = sizeof state};
    OK(kenning_state(client, &state));
    return state;
}

static void say_link(void) {
    KenningState state = state_now();
    if (state.has_link_quality) {
        SAY("link ~%.9f ~%.9f ~%.9f\n", state.round_trip_us / 1e3, state.jitter_us / 1e3, state.loss);
    } else {
        SAY("link -\n");
    }
}

static void say_ending(const KenningEvent *event) {
    static const char *const outcomes[] = {"", "applied", "refused", "rejected", "dropped"};
    static const char *const causes[] = {"", "", "lost", "closed", "", "malformed", "version", "schema", "malformed"};
    if (event->kind == KENNING_EVENT_FOOTPRINT_REFUSED) {
        if (event->reason != 1) SAY("footprint refused %u\n", event->reason);
    } else if (event->kind == KENNING_EVENT_INPUT_REFUSED) {
        SAY("input refused %u\n", event->reason);
    } else if (event->kind == KENNING_EVENT_DISCONNECTED) {
        if (event->cause == KENNING_CAUSE_LEFT) return;
        SAY("down %s", causes[event->cause]);
        if (event->cause == KENNING_CAUSE_CLOSED) SAY(" %u %u", event->reason, event->code);
        SAY(event->will_retry ? " retry\n" : " stop\n");
    } else {
        const char *subject = event->kind == KENNING_EVENT_COMMAND_SETTLED ? "command" : "request";
        SAY("%s %" PRIu64 " %s", subject, event->sequence, outcomes[event->outcome]);
        bool has_reason = event->outcome == KENNING_OUTCOME_REFUSED || event->outcome == KENNING_OUTCOME_REJECTED;
        has_reason ? SAY(" %u\n", event->reason) : SAY("\n");
    }
}

// The format wants the kinds of event in the order of their numbers, and a disconnection last.
static uint32_t rank(const KenningEvent *event) {
    return event->kind == KENNING_EVENT_DISCONNECTED ? UINT32_MAX : event->kind;
}

static void say_endings(void) {
    for (size_t sorted = 1; sorted < ending_count; sorted++) {
        for (KenningEvent *it = &endings[sorted]; it > endings; it--) {
            KenningEvent before = it[-1];
            if (rank(&before) < rank(it) || (before.kind == it->kind && before.sequence <= it->sequence)) break;
            it[-1] = *it;
            *it = before;
        }
    }
    for (size_t i = 0; i < ending_count; i++) say_ending(&endings[i]);
    ending_count = 0;
}

static void receive(Bytes bytes) {
    while (bytes.length) {
        size_t length = bytes.length < chunk_bytes ? bytes.length : chunk_bytes;
        OK(kenning_receive(client, bytes.start, length));
        poll_all();
        bytes = (Bytes){bytes.start + length, bytes.length - length};
    }
}

static void send_command(void) {
    uint64_t expected = number(), sequence;
    uint32_t command;
    OK(kenning_index_of(client, KENNING_COMMAND, word(), &command));
    const KenningDeclaration *declared = catalog_of(client)->commands[command];
    uint32_t count = 0, fields = declared->field_count;
    KenningValue *values = scratch(fields * sizeof *values), *named = scratch(2 * fields * sizeof *named);
    for (uint32_t field = 0; field < fields; field++) {
        const char *at = word();
        if (is(at, "*")) continue;
        named[2 * count] = kenning_string(declared->fields[field]->name);
        named[2 * count++ + 1] = values[field] = parse_value(&at, declared->fields[field]->field_type);
    }
    // Each file is replayed twice, so both ways are tried.
    KenningStatus status = count == fields && chunk_bytes > 1
                               ? kenning_send(client, command, values, count, &sequence)
                               : kenning_send_named(client, declared->name, named, count, &sequence);
    if (status == KENNING_OK) {
        CHECK(sequence == expected);
    } else {
        SAY("error\n");
    }
}

static void send_request(bool subscribe) {
    uint64_t expected = number(), sequence;
    uint32_t set;
    OK(kenning_index_of(client, KENNING_GROUP_SET, word(), &set));
    OK((subscribe ? kenning_subscribe : kenning_unsubscribe)(client, set, number(), &sequence));
    CHECK(sequence == expected);
}

static void set_footprint(void) {
    double coordinates[3 * 32];
    uint32_t axes = 0, count = 0;
    for (const char *at; (at = word()); count++) {
        CHECK(count < 30);
        axes = parse_reals(&at, &coordinates[count * axes]);
    }
    if (kenning_set_footprint(client, coordinates, count, axes) != KENNING_OK) SAY("error\n");
}

static void take(void) {
    Bytes all;
    OK(kenning_take_outgoing(client, &all.start, &all.length));
    for (int type = 0; type < 256; type++) {
        for (size_t at = 0, length; at < all.length; at += length) {
            length = 0;
            for (int shift = 0, has_more = 1; has_more; shift += 7, has_more = all.start[at++] >> 7) {
                length |= (size_t)(all.start[at] & 127) << shift;
            }
            if (all.start[at] != type) continue;
            SAY("sent ");
            say_bytes(all.start + at, length);
            SAY("\n");
        }
    }
    for (;;) {
        OK(kenning_take_datagram(client, &all.start, &all.length));
        if (all.length == 0) return;
        SAY("sent-datagram ");
        say_bytes(all.start, all.length);
        SAY("\n");
    }
}

static void run(char *line) {
    const char *verb = strtok(line, " ");
    if (is(verb, "case")) {
        options = (KenningOptions){.size = sizeof options, .host_time = true};
        has_items = false;
        restart();
    } else if (is(verb, "option")) {
        set_option(word());
    } else if (is(verb, "time")) {
        OK(kenning_set_time(client, number() * 1000));
    } else if (is(verb, "open")) {
        OK(kenning_link_opened(client));
    } else if (is(verb, "recv")) {
        receive(unhex(word()));
    } else if (is(verb, "datagram")) {
        Bytes bytes = unhex(word());
        OK(kenning_receive_datagram(client, bytes.start, bytes.length));
    } else if (is(verb, "lost")) {
        OK(kenning_link_lost(client));
    } else if (is(verb, "close")) {
        OK(kenning_close(client));
    } else if (is(verb, "command")) {
        send_command();
    } else if (is(verb, "subscribe") || is(verb, "unsubscribe")) {
        send_request(is(verb, "subscribe"));
    } else if (is(verb, "footprint")) {
        set_footprint();
    } else if (is(verb, "take")) {
        take();
    } else if (is(verb, "dump")) {
        dump_store(client, events_lost);
    } else if (is(verb, "catalog")) {
        dump_catalog(client);
    } else if (is(verb, "draw")) {
        dump_drawn(client, strtod(word(), NULL));
    } else if (is(verb, "timeline")) {
        poll_timeline();
    } else if (is(verb, "draw-timeline")) {
        OK(kenning_select_store(client, KENNING_STORE_TIMELINE));
        dump_drawn(client, strtod(word(), NULL));
        OK(kenning_select_store(client, KENNING_STORE_NEWEST));
    } else if (is(verb, "link")) {
        say_link();
    } else if (is(verb, "inputs")) {
        dump_inputs(client);
    } else if (is(verb, "predict")) {
        dump_prediction(client, prediction);
    } else if (is(verb, "resolve")) {
        dump_resolved(client, number());
    } else {
        CHECK(is(verb, "clock"));
        KenningState state = state_now();
        SAY("clock ~%.9f ~%.9f ~%.9f\n", state.server_tick, state.render_tick, state.render_delay);
    }
    poll_all();
    say_endings();
}

// Moves `ours` past its first line, if that is `theirs`.
static bool take_line(char **ours, char *theirs) {
    char *at = *ours;
    while (*theirs) {
        if (*at++ != *theirs) return false;
        if (*theirs++ == '~' && !(fabs(strtod(at, &at) - strtod(theirs, &theirs)) <= 1e-6)) return false;
    }
    if (*at != '\n') return false;
    *ours = at + 1;
    return true;
}

static void require(bool holds, const char *path, int line, const char *ours) {
    if (holds) return;
    fprintf(stderr, "%s:%d: here the client gave\n%s\n", path, line, *ours ? ours : "nothing");
    exit(EXIT_FAILURE);
}

// Gives the number of cases.
static int replay(const char *path) {
    static char produced[MOST_OUTPUT_BYTES];
    char *unmatched = "", *next;
    int line_number = 0, cases = 0;
    for (char *line = read_file(path); *line; line = next) {
        next = line + strcspn(line, "\n");
        next += *next == '\n';
        line[strcspn(line, "\r\n")] = '\0';
        line_number++;
        if (*line == '=') {
            require(take_line(&unmatched, line + 2), path, line_number, unmatched);
        } else if (*line && *line != '#') {
            require(!*unmatched, path, line_number, unmatched);
            cases += strncmp(line, "case ", 5) == 0;
            output = strcpy(produced, "");
            room = sizeof produced;
            run(line);
            unmatched = produced;
        }
    }
    require(!*unmatched, path, line_number, unmatched);
    free_scratch();
    return cases;
}

int main(int argc, char **argv) {
    int cases = 0;
    for (int i = 1; i < argc; i++) {
        chunk_bytes = SIZE_MAX;
        cases += replay(argv[i]);
        chunk_bytes = 1;
        replay(argv[i]);
    }
    kenning_free(client);
    kenning_prediction_free(prediction);
    CHECK(cases > 0);
    printf("replayed %d cases from %d files\n", cases, argc - 1);
    return EXIT_SUCCESS;
}
