using System;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>An event in the last frame. It is valid until the next one.</summary>
    public readonly struct WorldEvent
    {
        private readonly Columns columns;
        private readonly int row;

        internal WorldEvent(EventDef kind, Columns columns, int row) =>
            (Kind, this.columns, this.row) = (kind, columns, row);

        /// <summary>Which event it is.</summary>
        public EventDef Kind { get; }

        /// <summary>The value of a field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.</summary>
        /// <exception cref="ArgumentException">There is no such field, or it has another type.</exception>
        public T Get<T>(int field) => columns.Get<T>(field)[row];

        /// <summary>The same, by the field's name.</summary>
        public T Get<T>(string field) => Get<T>(Kind.Field(field).Index);
    }

    /// <summary>One frame's events, in order.</summary>
    internal sealed class EventList
    {
        private readonly Growable<WorldEvent> events = new Growable<WorldEvent>();
        private Columns[] byKind = Array.Empty<Columns>();

        public ReadOnlySpan<WorldEvent> Span => events.Span;

        public void Declare(Catalog catalog) => byKind = catalog.Events.Select(kind => new Columns(kind)).ToArray();

        public void Read(ref Reader reader, Catalog catalog)
        {
            int kind = reader.Below(byKind.Length, "an event is not in the catalog");
            events.Add(new WorldEvent(catalog.Events[kind], byKind[kind], byKind[kind].ReadRow(ref reader)));
        }

        public void Clear()
        {
            foreach (Columns columns in byKind) columns.Clear();
            events.Clear();
        }
    }
}
