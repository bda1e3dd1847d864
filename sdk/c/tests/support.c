#include "support.h"

#ifdef _WIN32
#include <windows.h>

static void CALLBACK give_up(void *why, BOOLEAN has_fired) { check(!has_fired, why, __FILE__, __LINE__); }

void give_up_after(unsigned seconds) {
    HANDLE timer;
    CHECK(CreateTimerQueueTimer(&timer, NULL, give_up, "the test ends in time", 1000 * seconds, 0, 0));
}
#else
#include <unistd.h>

void give_up_after(unsigned seconds) { alarm(seconds); }
#endif

void check(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: not so: %s\n", file, line, what);
    exit(EXIT_FAILURE);
}

void check_status(KenningClient *client, KenningStatus expected, KenningStatus found, const char *what,
                  const char *file, int line) {
    if (found == expected) return;
    fprintf(stderr, "%s:%d: %s gave %d and not %d: %s\n", file, line, what, found, expected,
            kenning_error_message(client));
    exit(EXIT_FAILURE);
}

typedef struct Block {
    struct Block *next;
    void *memory;
} Block;

static Block *blocks;

void *scratch(size_t size) {
    Block *block = malloc(sizeof *block);
    CHECK(block != NULL);
    *block = (Block){blocks, calloc(size ? size : 1, 1)};
    CHECK(block->memory != NULL);
    blocks = block;
    return block->memory;
}

void free_scratch(void) {
    while (blocks) {
        Block *next = blocks->next;
        free(blocks->memory);
        free(blocks);
        blocks = next;
    }
}

static int digit(char hex) { return hex <= '9' ? hex - '0' : hex - 'a' + 10; }

Bytes unhex(const char *word) {
    CHECK(*word++ == 'x');
    size_t length = strspn(word, "0123456789abcdef") / 2;
    uint8_t *bytes = scratch(length);
    for (size_t i = 0; i < length; i++) bytes[i] = (uint8_t)(digit(word[2 * i]) * 16 + digit(word[2 * i + 1]));
    return (Bytes){bytes, length};
}

char *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL && fseek(file, 0, SEEK_END) == 0);
    size_t length = (size_t)ftell(file);
    char *text = scratch(length + 1);
    rewind(file);
    CHECK(fread(text, 1, length, file) == length);
    fclose(file);
    return text;
}

Bytes recorded(const char *directory, const char *name, int index) { return recorded_in(directory, name, "", index); }

Bytes recorded_in(const char *directory, const char *name, const char *title, int index) {
    char *path = scratch(strlen(directory) + strlen(name) + sizeof "/.txt");
    sprintf(path, "%s/%s.txt", directory, name);
    const char *at = strstr(read_file(path), title);
    CHECK(at != NULL);
    for (int i = 0; i <= index; i++) {
        CHECK((at = strstr(at, "\nrecv ")) != NULL);
        at += strlen("\nrecv ");
    }
    return unhex(at);
}
