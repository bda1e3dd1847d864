// A bare link against a mock server on loopback. The .NET SDK's tests take one over WebTransport.

#include "loopback.h"
#include "support.h"

#define GIVE_UP_SECONDS 60
#define MEBIBYTE (1 << 20)

static int listener;
static char url[32];

static KenningBareState state_of(KenningBareLink *link) {
    KenningBareState state = {.size = sizeof state};
    CHECK(kenning_bare_state(link, &state) == KENNING_OK);
    return state;
}

// With no limit to the wait, so that a lost wake-up hangs.
static void await_input(KenningBareLink *link) { CHECK(kenning_bare_wait(link, UINT32_MAX) == KENNING_OK); }

static KenningBareState after(KenningBareLink *link, uint32_t stage) {
    while (state_of(link).stage == stage) await_input(link);
    return state_of(link);
}

static KenningBareLink *opened(int *server) {
    KenningBareLink *link = kenning_bare_new();
    CHECK(kenning_bare_connect(link, url) == KENNING_OK);
    *server = accept(listener, NULL, NULL);
    CHECK(after(link, KENNING_BARE_CONNECTING).stage == KENNING_BARE_OPEN);
    return link;
}

static void every_call_gives(KenningStatus status, KenningBareLink *link) {
    uint8_t byte = 0;
    size_t length;
    bool flag;
    KenningStatus all[] = {
        kenning_bare_state(link, &(KenningBareState){.size = sizeof(KenningBareState)}),
        kenning_bare_read(link, &byte, 1, &length, &flag),
        kenning_bare_write(link, &byte, 1),
        kenning_bare_write_datagram(link, &byte, 1),
        kenning_bare_wait(link, 0),
        kenning_bare_close(link),
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) CHECK(all[i] == status);
}

static void wrong_calls_are_errors(void) {
    every_call_gives(KENNING_ERROR_NULL, NULL);
    CHECK(kenning_bare_connect(NULL, url) == KENNING_ERROR_NULL && strstr(kenning_bare_error_message(NULL), "null"));
    kenning_bare_free(NULL);

    KenningBareLink *link = kenning_bare_new();
    CHECK(kenning_bare_connect(link, NULL) == KENNING_ERROR_NULL);
    CHECK(kenning_bare_connect(link, "https://127.0.0.1:1#sha256=00") == KENNING_ERROR_ARGUMENT);
    CHECK(strstr(kenning_bare_error_message(link), "64 hex digits") != NULL);
    every_call_gives(KENNING_ERROR_STATE, link);
    kenning_bare_free(link);
}

static void what_came_before_the_end_is_read_in_any_pieces(void) {
    int server;
    KenningBareLink *link = opened(&server);
    uint8_t all[16] = {0};
    size_t count = 0, length;
    bool is_datagram;
    CHECK(kenning_bare_connect(link, url) == KENNING_ERROR_STATE);
    CHECK(kenning_bare_write_datagram(link, all, 1) == KENNING_OK);
    CHECK(kenning_bare_read(link, all, sizeof all, &length, &is_datagram) == KENNING_OK && length == 0);
    CHECK(send(server, "last words", 10, 0) == 10);
    close_socket(server);
    while (state_of(link).stage == KENNING_BARE_OPEN) {
        CHECK(kenning_bare_read(link, NULL, 3, &length, &is_datagram) == KENNING_ERROR_NULL);
        CHECK(kenning_bare_read(link, all, 3, NULL, &is_datagram) == KENNING_ERROR_NULL);
        CHECK(kenning_bare_read(link, all, 3, &length, NULL) == KENNING_ERROR_NULL);
        CHECK(kenning_bare_read(link, all, 0, &length, &is_datagram) == KENNING_ERROR_ARGUMENT);
        CHECK(kenning_bare_read(link, all + count, 3, &length, &is_datagram) == KENNING_OK);
        CHECK(length <= 3 && !is_datagram);
        if (length == 0) await_input(link);
        count += length;
    }
    CHECK(strcmp((char *)all, "last words") == 0 && *state_of(link).message);
    CHECK(kenning_bare_write(link, all, 1) == KENNING_ERROR_STATE);
    kenning_bare_free(link);
}

static void writes_are_bounded_and_closing_sends_all_that_was_taken(void) {
    int server;
    KenningBareLink *link = opened(&server);
    uint8_t *chunk = scratch(MEBIBYTE / 2);
    ssize_t written = 0, length;
    while (kenning_bare_write(link, chunk, MEBIBYTE / 2) == KENNING_OK) written += MEBIBYTE / 2;
    CHECK(kenning_bare_write(link, chunk, 1) == KENNING_ERROR_QUEUE_FULL);
    CHECK(state_of(link).unsent_bytes >= MEBIBYTE && state_of(link).unsent_bytes < 3 * MEBIBYTE / 2);
    CHECK(kenning_bare_close(link) == KENNING_OK && state_of(link).stage == KENNING_BARE_CLOSING);
    while ((length = recv(server, (char *)chunk, MEBIBYTE / 2, 0)) > 0) written -= length;
    CHECK(written == 0);
    close_socket(server);
    CHECK(after(link, KENNING_BARE_CLOSING).stage == KENNING_BARE_ENDED);
    kenning_bare_free(link);
}

static void a_link_that_cannot_open_says_why(void) {
    int port, unheard = bind_on_loopback(&port);
    char nowhere[32];
    sprintf(nowhere, "tcp://127.0.0.1:%d", port);
    KenningBareLink *link = kenning_bare_new();
    CHECK(kenning_bare_connect(link, nowhere) == KENNING_OK);
    KenningBareState state = after(link, KENNING_BARE_CONNECTING);
    CHECK(state.stage == KENNING_BARE_ENDED && strstr(state.message, "refused"));
    kenning_bare_free(link);
    close_socket(unheard);
}

int main(void) {
    give_up_after(GIVE_UP_SECONDS);
    int port;
    listener = listen_on_loopback(&port);
    sprintf(url, "tcp://127.0.0.1:%d", port);
    wrong_calls_are_errors();
    what_came_before_the_end_is_read_in_any_pieces();
    writes_are_bounded_and_closing_sends_all_that_was_taken();
    a_link_that_cannot_open_says_why();
    free_scratch();
    return EXIT_SUCCESS;
}
