// The steps of the golden streams that look at inputs and at a prediction.

#include "replay.h"

static bool read_position(void *user, KenningClient *client, const KenningOwned *owned, void *state) {
    (void)user, (void)client;
    memcpy(state, owned->parent == KENNING_NONE ? owned->position : owned->offset, sizeof owned->position);
    return owned->has_position;
}

static void step(void *user, const KenningInput *input, void *state) {
    (void)user;
    SAY("%s %" PRIu64 "\n", input->is_replay ? "replay" : "step", input->number);
    for (uint32_t axis = 0; axis < 3 && axis < input->value_count; axis++) {
        // The members that its kind does not use are zero.
        const KenningValue *value = &input->values[axis];
        ((double *)state)[axis] += (double)value->number + (double)value->signed_number + value->reals[0];
    }
}

static void locate(void *user, const void *state, double *position) {
    (void)user;
    memcpy(position, state, sizeof(double[3]));
}

KenningPrediction *new_prediction(KenningClient *client) {
    KenningPredictor predictor = {sizeof predictor, sizeof(double[3]), NULL, read_position, step, locate, 0};
    KenningPrediction *prediction;
    OK(kenning_prediction_new(client, &predictor, &prediction));
    return prediction;
}

void dump_inputs(KenningClient *client) {
    KenningInputs inputs = {.size = sizeof inputs};
    OK(kenning_inputs(client, &inputs));
    SAY("inputs due=%u applied=%" PRIu64 " pending=%u\n", inputs.due, inputs.last_input, inputs.pending);
}

void dump_prediction(KenningClient *client, KenningPrediction *prediction) {
    KenningPredicted predicted = {.size = sizeof predicted};
    OK(kenning_prediction_update(client, prediction, &predicted));
    const double *at = predicted.state, *drawn = predicted.drawn_position;
    SAY("predicted %" PRIu64, predicted.corrections);
    if (at) {
        SAY(" ~%.9f ~%.9f ~%.9f ~%.9f ~%.9f ~%.9f\n", at[0], at[1], at[2], drawn[0], drawn[1], drawn[2]);
    } else {
        SAY(" -\n");
    }
}
