using System;

namespace Kenning.Server
{
    /// <summary>The entities of a batch, each at the index of its value. An array or a span converts to it.</summary>
    public readonly ref struct Rows
    {
        /// <summary>All of these.</summary>
        public Rows(ReadOnlySpan<Entity> entities)
        {
            Entities = entities;
            Only = default;
            IsAll = true;
        }

        /// <summary>Only those at some indices, such as the ones that the game has changed.</summary>
        public Rows(ReadOnlySpan<Entity> entities, ReadOnlySpan<int> only)
        {
            Entities = entities;
            Only = only;
            IsAll = false;
        }

        internal ReadOnlySpan<Entity> Entities { get; }

        internal ReadOnlySpan<int> Only { get; }

        internal bool IsAll { get; }

        /// <summary>All of these.</summary>
        public static implicit operator Rows(Entity[] entities) => new Rows(entities);

        /// <summary>All of these.</summary>
        public static implicit operator Rows(Span<Entity> entities) => new Rows(entities);

        /// <summary>All of these.</summary>
        public static implicit operator Rows(ReadOnlySpan<Entity> entities) => new Rows(entities);
    }
}
