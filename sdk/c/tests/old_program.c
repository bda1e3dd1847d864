// A program of the first release, built with a release's header and run with today's library: old_program VECTORS
// Each struct has a block to itself, so that valgrind sees the library reach past the size that it was told.

#include "support.h"

static void *sized(size_t size) {
    size_t *block = calloc(1, size);
    CHECK(block);
    *block = size;
    return block;
}

#define SIZED(Type, name) Type *name = sized(sizeof(Type))

int main(int argc, char **argv) {
    CHECK(argc == 2);
    SIZED(KenningOptions, options);
    SIZED(KenningEvent, event);
    SIZED(KenningState, state);
    SIZED(KenningStore, store);
    SIZED(KenningRealm, realm);
    SIZED(KenningOwned, owned);
    SIZED(KenningTable, table);
    SIZED(KenningGroups, groups);

    KenningClient *client = kenning_new();
    options->host_time = true;
    OK(kenning_start(client, options));
    OK(kenning_link_opened(client));
    for (int index = 0; index < 3; index++) {
        Bytes bytes = recorded(argv[1], "owner", index);
        OK(kenning_receive(client, bytes.start, bytes.length));
        OK(kenning_poll(client, event));
    }
    CHECK(event->kind == KENNING_EVENT_FRAME && !event->reset);
    OK(kenning_state(client, state));
    CHECK(state->link == KENNING_LINK_OPEN && state->has_session);
    OK(kenning_store(client, store));
    CHECK(store->tick == event->tick && store->owned_count == 1);
    OK(kenning_realm(client, realm));
    CHECK(realm->axes == 2 && realm->quantum > 0);
    OK(kenning_owned(client, 0, owned));
    CHECK(owned->serial != 0);
    OK(kenning_table(client, owned->archetype, table));
    CHECK(table->count == store->entity_count);
    OK(kenning_groups(client, 0, groups));
    CHECK(groups->size == sizeof *groups && groups->complete_count == 0);

    kenning_free(client);
    void *blocks[] = {options, event, state, store, realm, owned, table, groups};
    for (size_t index = 0; index < sizeof blocks / sizeof *blocks; index++) free(blocks[index]);
    free_scratch();
    return 0;
}
