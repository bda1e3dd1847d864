#include <kenning.h>
struct Walker { double x, y; };

KenningPrediction *start_predicting(KenningClient *client) {
    KenningPredictor predictor = {};
    predictor.size = sizeof predictor;
    predictor.state_size = sizeof(Walker);
    // Take the server's last word on the player.
    predictor.read = [](void *, KenningClient *, const KenningOwned *owned, void *state) {
        *(Walker *)state = {owned->position[0], owned->position[1]};
        return owned->has_position;
    };
    // Move the player as the server does.
    predictor.step = [](void *, const KenningInput *input, void *state) {
        ((Walker *)state)->x += input->values[0].reals[0];
        ((Walker *)state)->y += input->values[0].reals[1];
    };
    predictor.position = [](void *, const void *state, double *at) {
        at[0] = ((const Walker *)state)->x;
        at[1] = ((const Walker *)state)->y;
    };
    KenningPrediction *prediction = nullptr;
    kenning_prediction_new(client, &predictor, &prediction);
    return prediction;
}
