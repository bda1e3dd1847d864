#ifndef PREDICTION_H
#define PREDICTION_H

// `directory` has the golden streams.
void test_prediction(const char *directory);

#endif
