#include "loopback.h"

#include "support.h"

#ifdef _WIN32
#define MSG_NOSIGNAL 0
#define close closesocket
#define poll WSAPoll
#else
#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>
#endif

#define NO_SOCKET (-1)

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK), .sin_port = htons((uint16_t)port)};
}

int bind_on_loopback(int *port) {
#ifdef _WIN32
    CHECK(WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}) == 0);
#endif
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, length) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    *port = ntohs(address.sin_port);
    return listener;
}

int listen_on_loopback(int *port) {
    int listener = bind_on_loopback(port);
    CHECK(listen(listener, 4) == 0);
    return listener;
}

void close_socket(int socket) { CHECK(close(socket) == 0); }

static bool is_readable(int link, int milliseconds) {
    return link != NO_SOCKET && poll(&(struct pollfd){.fd = link, .events = POLLIN}, 1, milliseconds) == 1;
}

// Gives false if either end has hung up.
static bool pass_on(int from, int to) {
    char bytes[16384];
    if (!is_readable(from, 0)) return true;
    ssize_t length = recv(from, bytes, sizeof bytes, 0);
    return length > 0 && send(to, bytes, (size_t)length, MSG_NOSIGNAL) == length;
}

Relay relay_open(int server_port) {
    Relay relay = {.server_port = server_port, .to_client = NO_SOCKET, .to_server = NO_SOCKET};
    relay.listener = listen_on_loopback(&relay.port);
    return relay;
}

void relay_carry(Relay *relay) {
    if (is_readable(relay->listener, 0)) {
        struct sockaddr_in server = loopback(relay->server_port);
        relay_cut(relay);
        relay->to_client = accept(relay->listener, NULL, NULL);
        relay->to_server = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(relay->to_server, (struct sockaddr *)&server, sizeof server) == 0);
    }
    if (!pass_on(relay->to_client, relay->to_server) || !pass_on(relay->to_server, relay->to_client)) relay_cut(relay);
}

void relay_carry_until_cut(Relay *relay) {
    for (; relay->to_server != NO_SOCKET; is_readable(relay->to_server, 2)) relay_carry(relay);
}

void relay_cut(Relay *relay) {
    if (relay->to_client == NO_SOCKET) return;
    close_socket(relay->to_client);
    close_socket(relay->to_server);
    relay->to_client = relay->to_server = NO_SOCKET;
}

void relay_close(Relay *relay) {
    relay_cut(relay);
    close_socket(relay->listener);
}
