using System;

namespace Kenning.Server
{
    /// <summary>An entity. The handle never comes to name another, and its default is none.</summary>
    public readonly struct Entity : IEquatable<Entity>
    {
        /// <summary>The handle with this number.</summary>
        public Entity(ulong bits) => Bits = bits;

        /// <summary>Its number, which is 0 for none.</summary>
        public ulong Bits { get; }

        /// <summary>Whether they are the same.</summary>
        public static bool operator ==(Entity a, Entity b) => a.Bits == b.Bits;

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Entity a, Entity b) => a.Bits != b.Bits;

        /// <inheritdoc/>
        public bool Equals(Entity other) => Bits == other.Bits;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Entity other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => $"Entity({Bits})";
    }

    /// <summary>An admitted client. It stays the same through a resume.</summary>
    public readonly struct Session : IEquatable<Session>
    {
        /// <summary>The handle with this number.</summary>
        public Session(ulong bits) => Bits = bits;

        /// <summary>Its number, which is 0 for none.</summary>
        public ulong Bits { get; }

        /// <summary>Whether they are the same.</summary>
        public static bool operator ==(Session a, Session b) => a.Bits == b.Bits;

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Session a, Session b) => a.Bits != b.Bits;

        /// <inheritdoc/>
        public bool Equals(Session other) => Bits == other.Bits;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Session other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => $"Session({Bits})";
    }

    /// <summary>A realm. Its number is the realm id that clients are sent.</summary>
    public readonly struct RealmId : IEquatable<RealmId>
    {
        /// <summary>The handle with this number.</summary>
        public RealmId(ulong bits) => Bits = bits;

        /// <summary>Its number, which is 0 for none.</summary>
        public ulong Bits { get; }

        /// <summary>Whether they are the same.</summary>
        public static bool operator ==(RealmId a, RealmId b) => a.Bits == b.Bits;

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(RealmId a, RealmId b) => a.Bits != b.Bits;

        /// <inheritdoc/>
        public bool Equals(RealmId other) => Bits == other.Bits;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is RealmId other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => $"RealmId({Bits})";
    }

    /// <summary>A connection of the game's own transport.</summary>
    public readonly struct Link : IEquatable<Link>
    {
        /// <summary>The handle with this number.</summary>
        public Link(ulong bits) => Bits = bits;

        /// <summary>Its number, which is 0 for none.</summary>
        public ulong Bits { get; }

        /// <summary>Whether they are the same.</summary>
        public static bool operator ==(Link a, Link b) => a.Bits == b.Bits;

        /// <summary>Whether they differ.</summary>
        public static bool operator !=(Link a, Link b) => a.Bits != b.Bits;

        /// <inheritdoc/>
        public bool Equals(Link other) => Bits == other.Bits;

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Link other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => Bits.GetHashCode();

        /// <inheritdoc/>
        public override string ToString() => $"Link({Bits})";
    }
}
