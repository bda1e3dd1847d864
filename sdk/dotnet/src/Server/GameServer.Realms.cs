using System;
using Kenning.Client;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>The open realm with this name.</summary>
        public RealmId Realm(string name)
        {
            RealmId found;
            Check(kenning_server_realm(handle, arena.Reset().Text(name), &found));
            return found;
        }

        /// <summary>
        /// Opens a realm. <paramref name="keys"/> are the lines that a world file has under <c>[realms.NAME]</c>.
        /// </summary>
        public RealmId AddRealm(string name, string keys)
        {
            RealmId found;
            Check(kenning_server_add_realm(handle, arena.Reset().Text(name), arena.Text(keys), &found));
            return found;
        }

        /// <summary>Closes a realm, despawns its entities and takes its sessions out.</summary>
        public void RemoveRealm(RealmId realm) => Check(kenning_server_remove_realm(handle, realm));

        /// <summary>Makes the fog tiles that a rectangle overlaps opaque, or clear again.</summary>
        public void SetWalls(RealmId realm, Vec2 min, Vec2 max, bool isOpaque)
        {
            (Vec3 low, Vec3 high) = (new Vec3(min.X, min.Y, 0), new Vec3(max.X, max.Y, 0));
            Check(kenning_server_set_walls(handle, realm, low, high, Flag(isOpaque)));
        }

        /// <summary>A realm's name.</summary>
        public string RealmName(RealmId realm)
        {
            byte* found;
            Check(kenning_server_realm_name(handle, realm, &found));
            return LentText(found);
        }

        /// <summary>Lists the open realms, by name.</summary>
        public int Realms(Span<RealmId> into)
        {
            nuint count;
            fixed (RealmId* first = into)
            {
                Check(kenning_server_realms(handle, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        /// <summary>Lists the realms to simulate before the next tick.</summary>
        public int RealmsToStep(Span<RealmId> into)
        {
            nuint count;
            fixed (RealmId* first = into)
            {
                Check(kenning_server_realms_to_step(handle, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        /// <summary>Lists a realm's entities.</summary>
        public int EntitiesIn(RealmId realm, Span<Entity> into)
        {
            nuint count;
            fixed (Entity* first = into)
            {
                Check(kenning_server_entities_in(handle, realm, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        /// <summary>Lists a realm's sessions.</summary>
        public int SessionsIn(RealmId realm, Span<Session> into)
        {
            nuint count;
            fixed (Session* first = into)
            {
                Check(kenning_server_sessions_in(handle, realm, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }
    }
}
