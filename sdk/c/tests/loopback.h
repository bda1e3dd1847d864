// Sockets on loopback: a listener, and a relay whose link a test can cut.

#ifndef LOOPBACK_H
#define LOOPBACK_H

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <sys/socket.h>
#endif

// Takes a free port, which then refuses callers, and gives the socket.
int bind_on_loopback(int *port);
// The same, and listens on it.
int listen_on_loopback(int *port);
void close_socket(int socket);

// Carries one link at a time from `port` to a server. It has no thread, so bytes move only in `relay_carry`.
typedef struct Relay {
    int port, server_port;
    int listener, to_client, to_server;
} Relay;

Relay relay_open(int server_port);
// Takes a caller, and passes on some of what has arrived from each end.
void relay_carry(Relay *relay);
// Goes on until either end hangs up.
void relay_carry_until_cut(Relay *relay);
// Ends the link with no word to either end.
void relay_cut(Relay *relay);
void relay_close(Relay *relay);

#endif
