using System;
using Kenning.Client;
using static Kenning.Server.Native;

namespace Kenning.Server
{
    public sealed unsafe partial class GameServer
    {
        /// <summary>
        /// The world as a session drew it at the <c>DrawnTick</c> of a command or an input. It has the archetypes that
        /// ask for <c>rewind</c>.
        /// </summary>
        public Rewound Rewind(Session session, double tick) => new Rewound(this, session, tick);

        /// <summary>The entities of a session's realm at a past moment.</summary>
        public readonly struct Rewound
        {
            private readonly GameServer server;
            private readonly Session session;
            private readonly double tick;

            internal Rewound(GameServer server, Session session, double tick) =>
                (this.server, this.session, this.tick) = (server, session, tick);

            /// <summary>Where an entity was, or null if it was not there.</summary>
            public Vec3? Position(Entity entity)
            {
                Vec3 found;
                int status = kenning_server_rewind_position(server.handle, session, tick, entity, &found);
                return server.IsPresent(status) ? found : null;
            }

            /// <summary>What a smooth field was. Other fields have no past, and give null.</summary>
            public T? Get<T>(Entity entity, Field<T> field) where T : struct
            {
                NativeValue found;
                byte* name = server.Name(entity, field);
                int status = kenning_server_rewind_value(server.handle, session, tick, entity, name, &found);
                return server.IsPresent(status) ? server.Read(field, found) : null;
            }

            /// <summary>Lists those near a point, nearest first. The session's own is left out.</summary>
            public int Near(Vec3 point, double radius, Span<Hit> into)
            {
                nuint count;
                fixed (Hit* first = into)
                {
                    server.Check(kenning_server_rewind_near(
                        server.handle, session, tick, point, radius, first, (nuint)into.Length, &count));
                }

                return (int)count;
            }

            /// <summary>
            /// Lists those that a ray met, in order, taking each for a ball of <paramref name="radius"/>. The
            /// session's own is left out.
            /// </summary>
            public int AlongRay(Vec3 origin, Vec3 direction, double length, double radius, Span<Hit> into)
            {
                nuint count, room = (nuint)into.Length;
                fixed (Hit* first = into)
                {
                    server.Check(kenning_server_rewind_along_ray(
                        server.handle, session, tick, origin, direction, length, radius, first, room, &count));
                }

                return (int)count;
            }
        }
    }
}
