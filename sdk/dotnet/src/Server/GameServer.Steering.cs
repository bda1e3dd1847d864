using System;
using Kenning.Client;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>Binds a session to a profile. A different one resets its view.</summary>
        public void SetProfile(Session session, string profile) =>
            Check(kenning_server_set_profile(handle, session, arena.Reset().Text(profile)));

        /// <summary>Leaves a session with no profile, so that it holds nothing.</summary>
        public void ClearProfile(Session session) => Check(kenning_server_clear_profile(handle, session));

        /// <summary>Gives a session control of an entity, or with the default of none.</summary>
        public void Control(Session session, Entity entity) => Check(kenning_server_control(handle, session, entity));

        /// <summary>Gives a session control of up to 64 entities. Its profile goes with the first.</summary>
        public void ControlAll(Session session, ReadOnlySpan<Entity> entities)
        {
            fixed (Entity* first = entities)
            {
                Check(kenning_server_control_all(handle, session, first, (nuint)entities.Length));
            }
        }

        /// <summary>Keeps a session wherever an entity is. The default ends that.</summary>
        public void Follow(Session session, Entity entity) => Check(kenning_server_follow(handle, session, entity));

        /// <summary>Puts a session's viewpoint at a point, unless its profile has a centre of its own.</summary>
        public void Place(Session session, RealmId realm, Vec3 point) =>
            Check(kenning_server_place(handle, session, realm, point));

        /// <summary>Puts a session in a realm, or with the default in none.</summary>
        public void EnterRealm(Session session, RealmId realm) =>
            Check(kenning_server_enter_realm(handle, session, realm));

        /// <summary>Changes the radius of a session's Sphere, up to its profile's maximum.</summary>
        public void SetRadius(Session session, double radius) =>
            Check(kenning_server_set_radius(handle, session, radius));

        /// <summary>Sets a session's visibility mask, whose bits are also its teams.</summary>
        public void SetMask(Session session, uint mask) => Check(kenning_server_set_mask(handle, session, mask));

        /// <summary>Replaces the entities that are hidden from a session. They may be stale.</summary>
        public void SetHidden(Session session, ReadOnlySpan<Entity> entities)
        {
            fixed (Entity* first = entities)
            {
                Check(kenning_server_set_hidden(handle, session, first, (nuint)entities.Length));
            }
        }

        /// <summary>Replaces the entities that a session holds wherever they are in its realm.</summary>
        public void SetPins(Session session, ReadOnlySpan<Entity> entities)
        {
            fixed (Entity* first = entities)
            {
                Check(kenning_server_set_pins(handle, session, first, (nuint)entities.Length));
            }
        }

        /// <summary>Replaces the further centres of a session's Sphere.</summary>
        public void SetViewpoints(Session session, ReadOnlySpan<Viewpoint> viewpoints)
        {
            fixed (Viewpoint* first = viewpoints)
            {
                Check(kenning_server_set_viewpoints(handle, session, first, (nuint)viewpoints.Length));
            }
        }

        /// <summary>Replaces the game's keys for one of a session's explicit group sets.</summary>
        public void SetKeys(Session session, string set, ReadOnlySpan<ulong> keys)
        {
            fixed (ulong* first = keys)
            {
                Check(kenning_server_set_keys(handle, session, arena.Reset().Text(set), first, (nuint)keys.Length));
            }
        }

        /// <summary>Lowers a session's detail while it is sent more than this. 0 lifts it.</summary>
        public void SetByteBudget(Session session, uint bytesPerSecond) =>
            Check(kenning_server_set_byte_budget(handle, session, bytesPerSecond));

        /// <summary>Sets how long a session's frames may go unacknowledged before its link is dropped.</summary>
        public void SetStallTimeout(Session session, TimeSpan timeout)
        {
            if (timeout < TimeSpan.Zero) throw new ServerException(ServerError.Argument, "the timeout is negative");
            uint milliseconds = (uint)Math.Min(timeout.TotalMilliseconds, uint.MaxValue);
            Check(kenning_server_set_stall_timeout(handle, session, milliseconds));
        }

        /// <summary>Withdraws "view complete" from a session, or lets it be said again.</summary>
        public void WithholdView(Session session, bool isWithheld) =>
            Check(kenning_server_withhold_view(handle, session, Flag(isWithheld)));

        /// <summary>The same for one group.</summary>
        public void WithholdGroup(Session session, string set, ulong key, bool isWithheld) =>
            Check(kenning_server_withhold_group(handle, session, arena.Reset().Text(set), key, Flag(isWithheld)));
    }
}
