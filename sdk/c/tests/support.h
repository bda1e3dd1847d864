// What the tests share.

#ifndef SUPPORT_H
#define SUPPORT_H

#include <inttypes.h>
#include <kenning.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
// These need a `client` in scope.
#define GIVES(status, call) check_status(client, (status), (call), #call, __FILE__, __LINE__)
#define OK(call) GIVES(KENNING_OK, call)

void check(bool holds, const char *what, const char *file, int line);
void check_status(KenningClient *client, KenningStatus expected, KenningStatus found, const char *what,
                  const char *file, int line);

// Ends a test that hangs.
void give_up_after(unsigned seconds);

// Zeroed memory that lasts until `free_scratch`.
void *scratch(size_t size);
void free_scratch(void);

typedef struct Bytes {
    const uint8_t *start;
    size_t length;
} Bytes;

// These give scratch memory.
Bytes unhex(const char *word);
char *read_file(const char *path);
// The bytes of a golden stream's `recv` step number `index`, from 0.
Bytes recorded(const char *directory, const char *name, int index);
// The same, counted from the start of one case.
Bytes recorded_in(const char *directory, const char *name, const char *title, int index);

#endif
