// Connects to a server and prints what comes into view and leaves it: watch URL [TOKEN]

#include <inttypes.h>
#include <kenning.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(KenningClient *client, KenningStatus status) {
    if (status == KENNING_OK) return;
    fprintf(stderr, "watch: %s\n", kenning_error_message(client));
    kenning_free(client);
    exit(EXIT_FAILURE);
}

static void print_frame(KenningClient *client, uint64_t tick) {
    const KenningCatalog *catalog;
    check(client, kenning_catalog(client, &catalog));
    for (uint32_t archetype = 0; archetype < catalog->archetype_count; archetype++) {
        const KenningDeclaration *declared = catalog->archetypes[archetype];
        KenningTable table = {.size = sizeof table};
        check(client, kenning_table(client, archetype, &table));
        for (uint32_t i = 0; i < table.left_count; i++) printf("%s %" PRIu32 " left\n", declared->name, table.left[i]);
        for (uint32_t i = 0; i < table.entered_count; i++) {
            printf("%s %" PRIu32 " entered", declared->name, table.entered[i]);
            if (declared->position != 0) {
                KenningEntity entity;
                double at[3];
                check(client, kenning_find(client, table.entered[i], &entity));
                check(client, kenning_position(client, entity, (double)tick, &at));
                printf(" at %g, %g, %g", at[0], at[1], at[2]);
            }
            printf("\n");
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: watch URL [TOKEN]\n");
        return EXIT_FAILURE;
    }
    const char *token = argc == 3 ? argv[2] : "";
    KenningOptions options = {.size = sizeof options, .token = (const uint8_t *)token, .token_length = strlen(token)};
    KenningClient *client = kenning_new();
    check(client, kenning_connect(client, argv[1], &options));

    // A game would call kenning_poll each frame until there is no event, and then draw.
    for (bool running = true; running; fflush(stdout)) {
        KenningEvent event = {.size = sizeof event};
        check(client, kenning_wait(client, 1000, &event));
        switch (event.kind) {
            case KENNING_EVENT_FRAME:
                if (event.reset) printf("a new view\n");
                print_frame(client, event.tick);
                break;
            case KENNING_EVENT_DISCONNECTED:
                printf("%s\n", event.message);
                running = event.will_retry;
                break;
            default: break;
        }
    }
    kenning_free(client);
    return EXIT_SUCCESS;
}
