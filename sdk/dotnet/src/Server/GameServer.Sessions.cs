using System;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>Lists every session, with those that wait for a resume.</summary>
        public int Sessions(Span<Session> into)
        {
            nuint count;
            fixed (Session* first = into)
            {
                Check(kenning_server_sessions(handle, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        /// <summary>The entity that a session controls, the first of several, or the default.</summary>
        public Entity Controlled(Session session)
        {
            Entity found;
            Check(kenning_server_controlled(handle, session, &found));
            return found;
        }

        /// <summary>Lists the entities that a session controls, in order.</summary>
        public int AllControlled(Session session, Span<Entity> into)
        {
            nuint count;
            fixed (Entity* first = into)
            {
                Check(kenning_server_all_controlled(handle, session, first, (nuint)into.Length, &count));
            }

            return (int)count;
        }

        /// <summary>The realm that a session's client was last told it is in, or the default.</summary>
        public RealmId RealmOf(Session session)
        {
            RealmId found;
            Check(kenning_server_realm_of(handle, session, &found));
            return found;
        }

        /// <summary>A session's link, and what it has been sent.</summary>
        public SessionState SessionState(Session session)
        {
            var state = new SessionState(sizeof(SessionState));
            Check(kenning_server_session_state(handle, session, &state));
            return state;
        }

        /// <summary>Whether a session holds an entity, or one of its fields, and the reason.</summary>
        public (bool IsHeld, string Reason) Why(Session session, Entity entity, string? field = null)
        {
            byte isHeld;
            byte* reason;
            Check(kenning_server_why(handle, session, entity, arena.Reset().Optional(field), &isHeld, &reason));
            return (isHeld != 0, LentText(reason));
        }
    }
}
