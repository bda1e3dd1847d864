using Kenning.Client;

namespace Kenning.Server
{
    /// <summary>Who is sent an event.</summary>
    public readonly struct Route
    {
        private readonly NativeRoute native;
        private readonly string? set;

        private Route(in NativeRoute native, string? set = null) => (this.native, this.set) = (native, set);

        private enum To : uint
        {
            Everyone = 1, Session, Realm, Subtree, Near, Holders, Controller, Group, Mask,
        }

        /// <summary>Every session.</summary>
        public static Route Everyone =>
            new Route(new NativeRoute { Kind = (uint)To.Everyone });

        /// <summary>One session.</summary>
        public static Route Session(Session session) =>
            new Route(new NativeRoute { Kind = (uint)To.Session, Session = session });

        /// <summary>The sessions in a realm.</summary>
        public static Route Realm(RealmId realm) =>
            new Route(new NativeRoute { Kind = (uint)To.Realm, Realm = realm });

        /// <summary>The sessions in a realm and in all below it.</summary>
        public static Route Subtree(RealmId realm) =>
            new Route(new NativeRoute { Kind = (uint)To.Subtree, Realm = realm });

        /// <summary>The sessions of a realm whose observer covers a point.</summary>
        public static Route Near(RealmId realm, Vec3 point) =>
            new Route(new NativeRoute { Kind = (uint)To.Near, Realm = realm, Point = point });

        /// <summary>The sessions that are shown an entity.</summary>
        public static Route Holders(Entity entity) =>
            new Route(new NativeRoute { Kind = (uint)To.Holders, Entity = entity });

        /// <summary>The session that controls an entity.</summary>
        public static Route Controller(Entity entity) =>
            new Route(new NativeRoute { Kind = (uint)To.Controller, Entity = entity });

        /// <summary>The sessions that hold a group. With a realm, only those that are there.</summary>
        public static Route Group(string set, ulong key, RealmId realm = default) =>
            new Route(new NativeRoute { Kind = (uint)To.Group, Key = key, Realm = realm }, set);

        /// <summary>The sessions whose mask shares a bit with this one.</summary>
        public static Route Mask(uint mask) =>
            new Route(new NativeRoute { Kind = (uint)To.Mask, Mask = mask });

        internal unsafe NativeRoute ToNative(Arena arena)
        {
            NativeRoute route = native;
            route.Size = (nuint)sizeof(NativeRoute);
            route.Set = arena.Text(set ?? "");
            return route;
        }
    }
}
