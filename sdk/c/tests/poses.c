// Parents and rotations as lines of output.

#include <math.h>

#include "replay.h"

static void say_roughly(const double *numbers, int count, double sign) {
    for (int i = 0; i < count; i++) SAY(" ~%.9f", sign * numbers[i]);
}

static void say_rotation(const double *rotation) {
    int last = 3;
    while (last > 0 && fabs(rotation[last]) <= 0.001) last--;
    say_roughly(rotation, 4, rotation[last] < 0 ? -1 : 1);
}

static bool can_turn(KenningClient *client, KenningEntity entity) {
    const KenningDeclaration *declared = catalog_of(client)->archetypes[entity.archetype];
    KenningEntity parent;
    return declared->position &&
           (declared->facing != KENNING_NONE || kenning_parent(client, entity, &parent) == KENNING_OK);
}

static void check_is_child(KenningClient *client, KenningEntity entity, KenningEntity parent) {
    size_t count, found = 0;
    OK(kenning_children(client, parent, NULL, 0, &count));
    KenningEntity *children = scratch(count * sizeof *children);
    OK(kenning_children(client, parent, children, count, &count));
    for (size_t i = 0; i < count; i++) found += id_of(client, children[i]) == id_of(client, entity);
    CHECK(found == 1);
}

void dump_pose(KenningClient *client, KenningEntity entity, double tick) {
    if (!can_turn(client, entity)) return;
    KenningEntity parent;
    KenningPose pose;
    double at[3], velocity[3];
    OK(kenning_pose(client, entity, tick, &pose));
    OK(kenning_position(client, entity, tick, &at));
    OK(kenning_velocity(client, entity, &velocity));
    CHECK(memcmp(at, pose.position, sizeof at) == 0);
    SAY("pose %u ", id_of(client, entity));
    if (kenning_parent(client, entity, &parent) == KENNING_OK) {
        SAY("%u", id_of(client, parent));
        check_is_child(client, entity, parent);
    } else {
        SAY("-");
    }
    say_roughly(pose.position, 3, 1);
    say_rotation(pose.rotation);
    say_roughly(velocity, 3, 1);
    SAY("\n");
}

void dump_turn(KenningClient *client, KenningEntity entity, double tick) {
    if (!can_turn(client, entity)) return;
    KenningEntity parent;
    KenningPose pose;
    OK(kenning_drawn_pose(client, entity, tick, &pose));
    SAY("turned %u", id_of(client, entity));
    say_rotation(pose.rotation);
    SAY("\n");
    if (kenning_parent(client, entity, &parent) != KENNING_OK) return;
    double at[3];
    OK(kenning_drawn_offset(client, entity, tick, &at));
    OK(kenning_drawn_place(client, parent, tick, at, &at));
    for (int axis = 0; axis < 3; axis++) CHECK(fabs(at[axis] - pose.position[axis]) < 1e-6);
}
