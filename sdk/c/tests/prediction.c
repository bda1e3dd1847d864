// Of inputs and prediction, what the golden streams do not reach.

#include "prediction.h"

#include "support.h"

#define RUNS_AHEAD "case it-runs-ahead"
// As in the golden streams' catalog.
enum { GOLD = 3 };

typedef struct Walker {
    double at[2];
    uint64_t last_input;
} Walker;

static const char *vectors;
static KenningClient *client;
static KenningPrediction *prediction;
static uint32_t walk;
// What each callback does besides its job.
static void (*meddle)(void);
static int calls;

static void called(void *user) {
    ++*(int *)user;
    if (meddle) meddle();
}

static bool read_walker(void *user, KenningClient *lent, const KenningOwned *owned, void *state) {
    Walker *walker = state;
    KenningValue gold;
    CHECK((uintptr_t)state % 16 == 0 && walker->last_input == 0 && owned->size == sizeof *owned);
    CHECK(kenning_owned_value(lent, 0, GOLD, &gold) == KENNING_OK && gold.kind == KENNING_VALUE_UNSIGNED);
    called(user);
    memcpy(walker->at, owned->position, sizeof walker->at);
    return owned->has_position;
}

static void step_walker(void *user, const KenningInput *input, void *state) {
    Walker *walker = state;
    called(user);
    CHECK(input->command == walk && input->value_count == 2);
    walker->at[0] += (double)input->values[0].signed_number;
    walker->last_input = input->number;
}

static void locate_walker(void *user, const void *state, double *position) {
    called(user);
    memcpy(position, ((const Walker *)state)->at, sizeof(double[2]));
}

static KenningPredictor predictor(void) {
    return (KenningPredictor){
        sizeof(KenningPredictor), sizeof(Walker), &calls, read_walker, step_walker, locate_walker, 0};
}

static void play(int index) {
    KenningEvent event = {.size = sizeof event};
    Bytes bytes = recorded_in(vectors, "prediction", RUNS_AHEAD, index);
    OK(kenning_receive(client, bytes.start, bytes.length));
    do OK(kenning_poll(client, &event));
    while (event.kind != KENNING_EVENT_NONE);
}

static KenningStatus send_walk(int64_t x) {
    KenningValue values[] = {{.kind = KENNING_VALUE_SIGNED, .signed_number = x}, {.kind = KENNING_VALUE_SIGNED}};
    return kenning_send(client, walk, values, 2, NULL);
}

// A hero at (10, 20), whose first input is pending.
static void start(KenningPredictor how, int64_t stride) {
    meddle = NULL;
    calls = 0;
    kenning_free(client);
    kenning_prediction_free(prediction);
    client = kenning_new();
    OK(kenning_start(client, &(KenningOptions){.size = sizeof(KenningOptions), .host_time = true, .timeline = true}));
    OK(kenning_prediction_new(client, &how, &prediction));
    OK(kenning_link_opened(client));
    play(0);
    play(1);
    OK(kenning_index_of(client, KENNING_COMMAND, "Walk", &walk));
    OK(send_walk(stride));
}

static KenningPredicted predict(void) {
    KenningPredicted predicted = {.size = sizeof predicted};
    OK(kenning_prediction_update(client, prediction, &predicted));
    return predicted;
}

static void bad_arguments_are_errors(void) {
    start(predictor(), 1);
    KenningPrediction *made = NULL;
    KenningPredictor bad[] = {predictor(), predictor(), predictor(), predictor(), predictor()};
    bad[0].step = NULL;
    bad[1].size = 0;
    bad[2].state_size = 0;
    bad[3].state_size = SIZE_MAX;
    bad[4].snap_distance = -1;
    GIVES(KENNING_ERROR_NULL, kenning_prediction_new(client, &bad[0], &made));
    for (int i = 1; i < 5; i++) GIVES(KENNING_ERROR_ARGUMENT, kenning_prediction_new(client, &bad[i], &made));
    GIVES(KENNING_ERROR_NULL, kenning_prediction_new(client, NULL, &made));
    KenningPredicted predicted = {.size = sizeof predicted};
    GIVES(KENNING_ERROR_NULL, kenning_prediction_update(NULL, prediction, &predicted));
    GIVES(KENNING_ERROR_NULL, kenning_prediction_update(client, NULL, &predicted));
    GIVES(KENNING_ERROR_NULL, kenning_prediction_update(client, prediction, NULL));
    GIVES(KENNING_ERROR_ARGUMENT, kenning_prediction_update(client, prediction, &(KenningPredicted){.size = 1}));
    GIVES(KENNING_ERROR_NULL, kenning_inputs(client, NULL));
    CHECK(made == NULL && calls == 0 && predict().state != NULL);
}

// The server puts it at 11 after an input that took it to 13.
static double drawn_after_a_correction(double snap_distance) {
    KenningPredictor how = predictor();
    how.snap_distance = snap_distance;
    start(how, 3);
    OK(kenning_set_time(client, 1000000));
    CHECK(predict().drawn_position[0] == 13);
    play(2);
    KenningPredicted predicted = predict();
    CHECK(predicted.corrections == 1 && ((const Walker *)predicted.state)->at[0] == 11);
    return predicted.drawn_position[0];
}

static void a_correction_is_faded_unless_it_is_too_long(void) {
    CHECK(drawn_after_a_correction(0) == 13);
    CHECK(drawn_after_a_correction(1) == 11);
}

static void try_to_change_things(void) {
    KenningEvent event = {.size = sizeof event};
    KenningPredicted predicted = {.size = sizeof predicted};
    KenningStatus statuses[] = {
        kenning_poll(client, &event),
        kenning_poll_timeline(client, &event),
        kenning_wait(client, 0, &event),
        send_walk(1),
        kenning_flush(client),
        kenning_receive(client, (const uint8_t *)"x", 1),
        kenning_link_opened(client),
        kenning_set_time(client, 5),
        kenning_close(client),
        kenning_start(client, NULL),
        kenning_prediction_update(client, prediction, &predicted),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) CHECK(statuses[i] == KENNING_ERROR_STATE);
    CHECK(strstr(kenning_error_message(client), "callback") != NULL);

    KenningClient *other = kenning_new();
    CHECK(kenning_start(other, NULL) == KENNING_OK);
    CHECK(kenning_prediction_update(other, prediction, &predicted) == KENNING_ERROR_STATE);
    kenning_free(other);
}

static void a_callback_reads_the_newest_store_and_changes_nothing(void) {
    start(predictor(), 1);
    OK(kenning_select_store(client, KENNING_STORE_TIMELINE));
    meddle = try_to_change_things;
    const Walker *walker = predict().state;
    CHECK(calls == 4 && walker->at[0] == 11 && walker->last_input == 1);

    KenningStore store = {.size = sizeof store};
    KenningInputs inputs = {.size = sizeof inputs};
    OK(kenning_store(client, &store));
    OK(kenning_inputs(client, &inputs));
    CHECK(store.owned_count == 0 && inputs.pending == 1);
    OK(send_walk(1));
}

static void free_both(void) {
    meddle = NULL;
    kenning_free(client);
    kenning_prediction_free(prediction);
}

// Valgrind sees whether they go, and not too soon.
static void a_callback_can_free_the_client_and_the_prediction(void) {
    start(predictor(), 1);
    meddle = free_both;
    CHECK(predict().state == NULL && calls == 4);
    client = NULL;
    prediction = NULL;
}

void test_prediction(const char *directory) {
    vectors = directory;
    bad_arguments_are_errors();
    a_correction_is_faded_unless_it_is_too_long();
    a_callback_reads_the_newest_store_and_changes_nothing();
    a_callback_can_free_the_client_and_the_prediction();
}
