using System;
using Kenning.Client;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>Whether an entity has not been despawned.</summary>
        public bool IsAlive(Entity entity)
        {
            byte found;
            Check(kenning_server_is_alive(handle, entity, &found));
            return found != 0;
        }

        /// <summary>The name of an entity's archetype.</summary>
        public string ArchetypeOf(Entity entity)
        {
            byte* found;
            Check(kenning_server_archetype_of(handle, entity, &found));
            return LentText(found);
        }

        /// <summary>An entity's realm and exact position, or null if it is positionless.</summary>
        public (RealmId Realm, Vec3 Point)? Position(Entity entity)
        {
            RealmId realm;
            Vec3 point;
            return IsPresent(kenning_server_position(handle, entity, &point, &realm)) ? (realm, point) : null;
        }

        /// <summary>An entity's position, and its facing as its ancestors turn it.</summary>
        public Pose? Pose(Entity entity)
        {
            NativePose pose;
            bool isPresent = IsPresent(kenning_server_pose(handle, entity, &pose));
            return isPresent ? new Pose(pose.Position, pose.Rotation) : null;
        }

        /// <summary>A field of an entity, as clients decode it.</summary>
        public T Get<T>(Entity entity, Field<T> field)
        {
            NativeValue found;
            Check(kenning_server_value(handle, entity, Name(entity, field), &found));
            return Read(field, found);
        }

        /// <summary>The id by which clients know an entity, or null while none could hold it.</summary>
        public uint? NetworkId(Entity entity)
        {
            uint found;
            return IsPresent(kenning_server_network_id(handle, entity, &found)) ? found : null;
        }

        /// <summary>The entity that one is attached to, or the default.</summary>
        public Entity Parent(Entity child)
        {
            Entity found;
            Check(kenning_server_parent(handle, child, &found));
            return found;
        }

        /// <summary>An entity's exact offset from its parent, or null if it has none.</summary>
        public Vec3? Offset(Entity child)
        {
            Vec3 found;
            return IsPresent(kenning_server_offset(handle, child, &found)) ? found : null;
        }

        /// <summary>Lists the entities that are attached to one directly.</summary>
        public int Children(Entity parent, Span<Entity> into)
        {
            nuint count;
            fixed (Entity* first = into)
            {
                Check(kenning_server_children(handle, parent, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        /// <summary>Lists the live entities.</summary>
        public int Entities(Span<Entity> into)
        {
            nuint count;
            fixed (Entity* first = into)
            {
                Check(kenning_server_entities(handle, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        // Another archetype may have a field of that name and another type, which must not be read as this one.
        private byte* Name<T>(Entity entity, Field<T> field)
        {
            CheckWorld(field.CatalogHash);
            byte* actual, expected = arena.Reset().Text(field.Archetype);
            Check(kenning_server_archetype_of(handle, entity, &actual));
            for (int index = 0; actual[index] == expected[index]; index++)
            {
                if (actual[index] == 0) return arena.Text(field.Name);
            }

            throw new ServerException(
                ServerError.Argument, $"the entity is a {LentText(actual)}, and the field is of {field.Archetype}");
        }

        private T Read<T>(Field<T> field, in NativeValue value)
        {
            T read = field.Shape.Read(value);
            GC.KeepAlive(this);
            return read;
        }
    }
}
