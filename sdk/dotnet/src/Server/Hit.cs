using System.Runtime.InteropServices;
using Kenning.Client;

namespace Kenning.Server
{
    /// <summary>An entity that was near a point, or that a ray met.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Hit
    {
        /// <summary>Which it is.</summary>
        public Entity Entity { get; }

        /// <summary>Where it was.</summary>
        public Vec3 Position { get; }

        /// <summary>How far it was from the point, or how far the ray had gone.</summary>
        public double Distance { get; }
    }
}
