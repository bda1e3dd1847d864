// A client that connects by itself, and each built example, against a mock server on loopback: sockets VECTORS
// EXAMPLE...

#include "loopback.h"
#include "support.h"

#define GIVE_UP_SECONDS 60

enum { HELLO = 1, ACK, COMMAND, REQUEST, FOOTPRINT, GOODBYE };

static const char *vectors;
static int listener;
static char url[32];

static void serve(int link, const char *name, int index) {
    Bytes bytes = recorded(vectors, name, index);
    CHECK(send(link, (const char *)bytes.start, bytes.length, 0) == (ssize_t)bytes.length);
}

// Reads a short message of this type, passing over any Ack, and gives its body.
static const char *expect(int link, char type) {
    char *body = scratch(128);
    do {
        uint8_t length;
        CHECK(recv(link, (char *)&length, 1, 0) == 1 && length < 128);
        CHECK(recv(link, body, length, MSG_WAITALL) == length);
    } while (body[0] == ACK);
    CHECK(body[0] == type);
    return body;
}

static int accept_link(KenningClient *client) {
    KenningState state = {.size = sizeof state};
    KenningEvent event = {.size = sizeof event};
    while (state.link != KENNING_LINK_GREETING) {
        OK(kenning_wait(client, 10, &event));
        OK(kenning_state(client, &state));
    }
    OK(kenning_poll(client, &event));
    return accept(listener, NULL, NULL);
}

static KenningEvent await(KenningClient *client, uint32_t kind) {
    KenningEvent event = {.size = sizeof event};
    OK(kenning_wait(client, 1000 * GIVE_UP_SECONDS, &event));
    CHECK(event.kind == kind);
    return event;
}

static void it_connects_sends_resumes_and_says_goodbye(void) {
    KenningClient *client = kenning_new();
    OK(kenning_connect(client, url, &(KenningOptions){.size = sizeof(KenningOptions), .kind = "player"}));
    GIVES(KENNING_ERROR_STATE, kenning_link_opened(client));
    GIVES(KENNING_ERROR_STATE, kenning_receive(client, NULL, 0));
    int link = accept_link(client);
    CHECK(memcmp(expect(link, HELLO) + 8, "player", 6) == 0);
    serve(link, "resume", 0);
    serve(link, "resume", 1);
    CHECK(!await(client, KENNING_EVENT_WELCOMED).resumed && await(client, KENNING_EVENT_FRAME).tick == 101);

    KenningValue step[] = {{.kind = KENNING_VALUE_SIGNED, .signed_number = -1}, {.kind = KENNING_VALUE_UNSIGNED}};
    for (int i = 0; i < 2; i++) OK(kenning_send(client, 0, step, 2, NULL));
    OK(kenning_subscribe(client, 0, 1, NULL));
    OK(kenning_flush(client));
    CHECK(expect(link, COMMAND)[1] == 1 && expect(link, COMMAND)[1] == 2 && expect(link, REQUEST)[1] == 1);
    close_socket(link);
    CHECK(await(client, KENNING_EVENT_DISCONNECTED).will_retry);

    link = accept_link(client);
    CHECK(memcmp(expect(link, HELLO) + 25, "resume-token-one", 16) == 0);
    serve(link, "resume", 2);
    CHECK(await(client, KENNING_EVENT_WELCOMED).resumed);
    serve(link, "resume", 3);
    OK(kenning_flush(client));
    CHECK(expect(link, COMMAND)[1] == 2 && await(client, KENNING_EVENT_FRAME).reset);
    CHECK(await(client, KENNING_EVENT_COMMAND_SETTLED).outcome == KENNING_OUTCOME_APPLIED);
    kenning_free(client);
    expect(link, GOODBYE);
    close_socket(link);
}

static void the_example_prints_what_it_sees(const char *example) {
    char *command = scratch(strlen(example) + 64), printed[512] = "";
    sprintf(command, "\"%s\" %s secret", example, url);
    FILE *watch = popen(command, "r");
    int link = accept(listener, NULL, NULL);
    CHECK(memcmp(expect(link, HELLO) + 9, "secret", 6) == 0);
    for (int index = 0; index < 4; index++) serve(link, "entities", index);
    CHECK(send(link, "\7\3\7\0\3bye", 8, 0) == 8);
    CHECK(fread(printed, 1, sizeof printed - 1, watch) > 0 && pclose(watch) == 0);
    CHECK(strcmp(printed,
                 "a new view\n"
                 "Hero 1 entered at 10, 5, 0\n"
                 "House 9 entered at 1, 2, 0\n"
                 "Item 536870911 entered\n"
                 "Wolf 0 entered at 0, 512, 0\n"
                 "Item 536870911 left\n"
                 "Wolf 0 left\n"
                 "the server closed the link: the application kicked the session: bye\n") == 0);
    close_socket(link);
}

int main(int argc, char **argv) {
    CHECK(argc > 2);
    vectors = argv[1];
    give_up_after(GIVE_UP_SECONDS);
    int port;
    listener = listen_on_loopback(&port);
    sprintf(url, "tcp://127.0.0.1:%d", port);
    it_connects_sends_resumes_and_says_goodbye();
    for (int i = 2; i < argc; i++) the_example_prints_what_it_sees(argv[i]);
    free_scratch();
    return EXIT_SUCCESS;
}
