// A server on loopback sockets.

#include <pthread.h>

#include "game.h"

// Serves a client at one of the server's URLs, until it holds the world's one entity.
static void visit(uint32_t index, const char *start) {
    const char *url;
    DOES(kenning_server_url(server, index, &url));
    CHECK(strncmp(url, start, strlen(start)) == 0);
    KenningClient *client = kenning_new();
    OK(kenning_connect(client, url, &(KenningOptions){.size = sizeof(KenningOptions), .no_reconnect = true}));
    KenningStore store = {.size = sizeof store};
    while (store.entity_count == 0) {
        KenningServerEvent event = {.size = sizeof event};
        KenningEvent heard = {.size = sizeof heard};
        KenningSession session;
        DOES(kenning_server_wait(server, &now_us));
        while (DOES(kenning_server_poll_event(server, &event)), event.kind != KENNING_SERVER_NONE) {
            if (event.kind != KENNING_SERVER_GREETED) continue;
            DOES(kenning_server_admit(server, event.ticket, "everything", NULL, &session));
        }
        DOES(kenning_server_tick(server, now_us));
        while (OK(kenning_poll(client, &heard)), heard.kind != KENNING_EVENT_NONE) {
            CHECK(heard.kind != KENNING_EVENT_DISCONNECTED);
        }
        OK(kenning_store(client, &store));
    }
    kenning_free(client);
}

static void plain_links_are_served_on_loopback(void) {
    const char *urls[] = {"tcp://:0", "ws://localhost:0", "tcp://127.0.0.1:0"}, *first, *third;
    spawn_unit(1, 1);
    DOES(kenning_server_listen(server, urls, 3, NULL));
    visit(1, "ws://127.0.0.1:");
    visit(2, "tcp://127.0.0.1:");
    DOES(kenning_server_url(server, 0, &first));
    DOES(kenning_server_url(server, 2, &third));
    CHECK(strcmp(first, third) != 0);

    KenningServer other;
    KenningLink link;
    DOES(kenning_server_new(world, &other));
    FAILS(KENNING_ERROR_SYSTEM, "cannot listen", kenning_server_listen(other, &first, 1, NULL));
    DOES(kenning_server_free(other));
    FAILS(KENNING_ERROR_INDEX, "URL number 3", kenning_server_url(server, 3, &first));
    FAILS(KENNING_ERROR_STATE, "already", kenning_server_listen(server, urls, 1, NULL));
    FAILS(KENNING_ERROR_STATE, "own transport", kenning_server_open_link(server, NULL, scratch(16), &link));
    DOES(kenning_server_shut_down(server));
    DOES(kenning_server_shut_down(server));
    DOES(kenning_server_tick(server, now_us));
}

static void encrypted_links_trust_the_certificate_that_was_made(void) {
    const char *urls[] = {"tls://:0", "wss://:0", "https://:0"};
    spawn_unit(1, 1);
    DOES(kenning_server_listen(server, urls, 3, NULL));
    visit(0, "tls://127.0.0.1:");
    visit(1, "wss://127.0.0.1:");
    visit(2, "https://127.0.0.1:");
}

static void refuses(const char *url, KenningListenOptions options, const char *words) {
    options.size = sizeof options;
    FAILS(KENNING_ERROR_ARGUMENT, words, kenning_server_listen(server, &url, 1, &options));
}

static void bad_urls_and_options_are_named(void) {
    const char *url, *nonsense = "non sense";
    refuses("4001", (KenningListenOptions){0}, "one of tcp://, ws://");
    refuses("ws://127.0.0.1", (KenningListenOptions){0}, "give a port");
    refuses("ws://:0/play", (KenningListenOptions){0}, "no path");
    refuses("ws://:0", (KenningListenOptions){.allowed_origins = &nonsense, .allowed_origin_count = 1}, "origin");
    refuses("ws://:0", (KenningListenOptions){.trusted_proxies = &nonsense, .trusted_proxy_count = 1}, "proxy");
    refuses("ws://:0", (KenningListenOptions){.proxy_protocol = true}, "PROXY");
    refuses("ws://:0", (KenningListenOptions){.forwarded_header = nonsense}, "header");
    refuses("ws://:0", (KenningListenOptions){.threads = 2000}, "threads");
    refuses("wss://:0", (KenningListenOptions){.certificate_file = "lost.pem"}, "both");
    refuses("wss://:0", (KenningListenOptions){.certificate_file = "lost.pem", .key_file = "lost.key"}, "lost.pem");
    FAILS(KENNING_ERROR_ARGUMENT, "nothing to listen on", kenning_server_listen(server, NULL, 0, NULL));
    FAILS(KENNING_ERROR_NULL, "null", kenning_server_listen(server, NULL, 1, NULL));
    FAILS(KENNING_ERROR_STATE, "listen first", kenning_server_url(server, 0, &url));
}

static void *spawn_many(void *unused) {
    for (int i = 0; i < 200; i++) spawn_unit(1, 1);
    FAILS(KENNING_ERROR_STALE, "despawned", kenning_server_despawn(server, 0));
    return unused;
}

static void threads_take_turns_and_have_their_own_messages(void) {
    pthread_t thread;
    size_t count;
    FAILS(KENNING_ERROR_NULL, "null", kenning_server_state(server, NULL));
    CHECK(pthread_create(&thread, NULL, spawn_many, NULL) == 0);
    for (int i = 0; i < 200; i++) spawn_unit(2, 2), tick(1);
    CHECK(pthread_join(thread, NULL) == 0);
    DOES(kenning_server_entities(server, NULL, 0, &count));
    CHECK(count == 400 && strstr(kenning_server_error_message(), "null"));
}

void test_listening(void) {
    run(plain_links_are_served_on_loopback);
    run(bad_urls_and_options_are_named);
    run(threads_take_turns_and_have_their_own_messages);
}

void test_encryption(void) { run(encrypted_links_trust_the_certificate_that_was_made); }
