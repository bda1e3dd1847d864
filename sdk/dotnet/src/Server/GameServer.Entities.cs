using Kenning.Client;
using Kenning.Server.Binding;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>Spawns an entity at a point of a realm.</summary>
        public Entity Spawn<T>(RealmId realm, Vec3 point, T fields) where T : struct, IArchetype<T>
        {
            NativeValue pairs = Write(fields.Declaration, fields, out byte* name);
            Entity found;
            Check(kenning_server_spawn(handle, name, realm, point, pairs.Items, (nuint)pairs.Count, &found));
            return found;
        }

        /// <summary>Spawns an entity of a positionless archetype.</summary>
        public Entity Spawn<T>(T fields) where T : struct, IArchetype<T> => Spawn(default, default, fields);

        /// <summary>Spawns an entity that is attached to a parent.</summary>
        public Entity SpawnChild<T>(Entity parent, Vec3 offset, T fields) where T : struct, IArchetype<T>
        {
            NativeValue pairs = Write(fields.Declaration, fields, out byte* name);
            Entity found;
            Check(kenning_server_spawn_child(handle, name, parent, offset, pairs.Items, (nuint)pairs.Count, &found));
            return found;
        }

        /// <summary>Removes an entity. Its children stay where they are, detached.</summary>
        public void Despawn(Entity entity) => Check(kenning_server_despawn(handle, entity));

        /// <summary>Writes all of an entity's fields. Only what differs is sent.</summary>
        public void Update<T>(Entity entity, T fields) where T : struct, IArchetype<T>
        {
            NativeValue pairs = Write(fields.Declaration, fields, out _);
            Check(kenning_server_set(handle, entity, pairs.Items, (nuint)pairs.Count));
        }

        /// <summary>Writes one field.</summary>
        public void Set<T>(Entity entity, Field<T> field, T value)
        {
            CheckWorld(field.CatalogHash);
            NativeValue* pair = arena.Reset().Take<NativeValue>(2);
            pair[0] = Shape.Text(arena, field.Name);
            pair[1] = field.Shape.Write(arena, value);
            Check(kenning_server_set(handle, entity, pair, 1));
        }

        /// <summary>
        /// Writes a position. A mover that is not written in a tick is standing still, unless it has a velocity. For
        /// an attached entity, this is its offset.
        /// </summary>
        public void SetPosition(Entity entity, Vec3 point) => Check(kenning_server_set_position(handle, entity, point));

        /// <summary>Writes a position that clients show at once, with no motion on the way.</summary>
        public void Teleport(Entity entity, Vec3 point) => Check(kenning_server_teleport(handle, entity, point));

        /// <summary>
        /// Sets a mover going, in metres a second. That ends with a velocity of zero, or with a tick in which its
        /// position is written and its velocity is not.
        /// </summary>
        public void SetVelocity(Entity entity, Vec3 velocity) =>
            Check(kenning_server_set_velocity(handle, entity, velocity));

        /// <summary>Moves an entity and its descendants to a point of any realm.</summary>
        public void MoveToRealm(Entity entity, RealmId realm, Vec3 point) =>
            Check(kenning_server_move_to_realm(handle, entity, realm, point));

        /// <summary>Has a Sphere or a ClientRegion hold an entity from this far away. 0 ends that.</summary>
        public void SetWideRadius(Entity entity, double radius) =>
            Check(kenning_server_set_wide_radius(handle, entity, radius));

        /// <summary>Attaches an entity to a parent, at an offset that the parent's facing turns.</summary>
        public void Attach(Entity child, Entity parent, Vec3 offset) =>
            Check(kenning_server_attach(handle, child, parent, offset));

        /// <summary>Attaches an entity at the offset that leaves it where it is.</summary>
        public void AttachInPlace(Entity child, Entity parent) =>
            Check(kenning_server_attach_in_place(handle, child, parent));

        /// <summary>Leaves an entity where it is, with no parent.</summary>
        public void Detach(Entity child) => Check(kenning_server_detach(handle, child));

        /// <summary>Sends an event with the next tick.</summary>
        public void Emit<T>(in Route route, T fields) where T : struct, IEvent<T>
        {
            NativeValue pairs = Write(fields.Declaration, fields, out byte* name);
            NativeRoute native = route.ToNative(arena);
            Check(kenning_server_emit(handle, &native, name, pairs.Items, (nuint)pairs.Count));
        }

        private NativeValue Write<T>(Declaration<T> declared, T fields, out byte* name) where T : struct
        {
            CheckWorld(declared.CatalogHash);
            name = arena.Reset().Text(declared.Name);
            return declared.Fields.Write(arena, fields);
        }
    }
}
