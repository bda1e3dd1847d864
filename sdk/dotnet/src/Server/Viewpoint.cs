using System.Runtime.InteropServices;
using Kenning.Client;

namespace Kenning.Server
{
    /// <summary>A further centre of a session's Sphere.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Viewpoint
    {
        private readonly Entity entity;
        private readonly RealmId realm;
        private readonly Vec3 point;

        private Viewpoint(Entity entity, RealmId realm, Vec3 point) =>
            (this.entity, this.realm, this.point) = (entity, realm, point);

        /// <summary>A point of a realm.</summary>
        public static Viewpoint At(RealmId realm, Vec3 point) => new Viewpoint(default, realm, point);

        /// <summary>Wherever an entity is, for as long as it lives.</summary>
        public static Viewpoint Follow(Entity entity) => new Viewpoint(entity, default, default);
    }
}
