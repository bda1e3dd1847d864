using System;
using System.Linq;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    /// <summary>An event in the last frame. It is valid until the next one.</summary>
    public readonly struct ReceivedEvent
    {
        private readonly Columns columns;
        private readonly int row;

        internal ReceivedEvent(EventDef info, Columns columns, int row) =>
            (Info, this.columns, this.row) = (info, columns, row);

        /// <summary>Which event it is.</summary>
        public EventDef Info { get; }

        /// <summary>The value of a field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.</summary>
        /// <exception cref="ArgumentException">There is no such field, or it has another type.</exception>
        public T Get<T>(int field) => columns.Get<T>(field, row);

        /// <summary>The same, by the field's name.</summary>
        public T Get<T>(string field) => Get<T>(Info.Field(field).Index);

        internal BoundRow Bind(RecordShape shape) => new BoundRow(columns.Bind(shape), row);
    }

    /// <summary>One frame's events, in order.</summary>
    internal sealed class EventList
    {
        private readonly Growable<ReceivedEvent> events = new Growable<ReceivedEvent>();
        private Columns[] byKind = Array.Empty<Columns>();

        public ReadOnlySpan<ReceivedEvent> Span => events.Span;

        public void Declare(Catalog catalog) => byKind = catalog.Events.Select(info => new Columns(info)).ToArray();

        public void Read(ref Reader reader, Catalog catalog)
        {
            int info = reader.Below(byKind.Length, "an event is not in the catalog");
            events.Add(new ReceivedEvent(catalog.Events[info], byKind[info], byKind[info].ReadRow(ref reader)));
        }

        public void Clear()
        {
            foreach (Columns columns in byKind) columns.Clear();
            events.Clear();
        }
    }
}
