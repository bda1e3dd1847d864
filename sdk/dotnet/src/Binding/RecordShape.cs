using System;
using System.Linq;

namespace Kenning.Client.Binding
{
    /// <summary>
    /// One of the game's declarations, with the shapes of its fields. It is matched to the server's by name. Where they
    /// cannot be bridged, and the handshake was not asked to check, it throws <see cref="InvalidOperationException"/>.
    /// </summary>
    public sealed class RecordShape
    {
        /// <summary>Takes a shape for each field of the declaration, or null for one that is not read.</summary>
        public RecordShape(RecordDef declared, params Shape?[] fields)
        {
            ClientOptions.Check(declared.Fields.Count == fields.Length, "There must be a shape for each field.");
            (Declared, Fields) = (declared, fields);
        }

        internal RecordDef Declared { get; }

        internal Shape?[] Fields { get; }

        /// <summary>Reads the game's own catalog, as generated code holds it.</summary>
        /// <param name="hash">Its <see cref="Catalog.Hash"/>.</param>
        /// <param name="sections">Its bytes on the wire, as lines of hex digits.</param>
        public static Catalog ReadCatalog(string hash, params string[] sections)
        {
            static byte[] Bytes(string hex) => Enumerable.Range(0, hex.Length / 2)
                .Select(at => Convert.ToByte(hex.Substring(2 * at, 2), 16)).ToArray();
            try
            {
                return new Catalog(Bytes(hash), Bytes(string.Concat(sections)));
            }
            catch (ProtocolException error)
            {
                throw new ArgumentException(
                    "The generated catalog is damaged, or needs a newer Kenning.Client.", nameof(sections), error);
            }
        }

        /// <summary>The archetype's table in a store.</summary>
        public BoundTable Bind(Store store)
        {
            lock ((store ?? throw new ArgumentNullException(nameof(store))).BoundTables)
            {
                if (store.BoundTables.TryGetValue(this, out BoundTable? bound)) return bound;
                return store.BoundTables[this] = new BoundTable(store, this);
            }
        }

        /// <summary>Its owner-only fields. Null for another archetype.</summary>
        public BoundRow? Bind(OwnedEntity entity) => entity.Archetype.Name == Declared.Name ? entity.Bind(this) : null;

        /// <summary>Its fields. Null for another event.</summary>
        public BoundRow? Bind(ReceivedEvent source) => source.Info.Name == Declared.Name ? source.Bind(this) : null;

        /// <summary>Its fields. Null for another input.</summary>
        public BoundRow? Bind(PendingInput source) =>
            source.Info.Name == Declared.Name ? new BoundRow(source.Values.Bind(this), 0, null, source) : null;
    }

    /// <summary>An owned entity, an event or an input, by the indices of the game's own fields.</summary>
    public readonly struct BoundRow
    {
        private readonly BoundField?[] fields;
        private readonly int row;
        private readonly OwnedEntity? owned;
        private readonly PendingInput input;

        internal BoundRow(BoundField?[] fields, int row, OwnedEntity? owned = null, PendingInput input = default) =>
            (this.fields, this.row, this.owned, this.input) = (fields, row, owned, input);

        /// <summary>A field's value.</summary>
        public T Get<T>(int field) => ((BoundField<T>)Field(field)).Values.Span[row];

        /// <summary>False if the server lacks the field, or its value does not fit the game's type.</summary>
        public bool Has(int field) => Field(field).Has(row);

        /// <summary>Which items of an owned entity's field the last frame changed.</summary>
        public ChangedItems ChangedItems(int field) =>
            owned != null && Has(field) ? owned.ChangedItems(Field(field).Source!.Index) : default;

        /// <summary>The same for a map, as the game's keys.</summary>
        public ChangedKeys<T> ChangedKeys<T>(int field, KeyShape<T> key) =>
            new ChangedKeys<T>(ChangedItems(field), key, Field(field).Bridge?.Key);

        private BoundField Field(int field)
        {
            // It throws if a later input has taken the place of this one.
            if (input.Made != null) _ = input.Values;
            return fields[field]!;
        }
    }

    /// <summary>The keys of a map that the last frame changed or removed, for <c>foreach</c>.</summary>
    public struct ChangedKeys<T>
    {
        private readonly KeyShape<T> shape;
        private readonly Bridge? bridge;
        private ChangedItems.Enumerator items;
        private T current;

        internal ChangedKeys(ChangedItems items, KeyShape<T> shape, Bridge? bridge) =>
            (this.items, this.shape, this.bridge, current) = (items.GetEnumerator(), shape, bridge, default!);

        /// <summary>The key that it is at.</summary>
        public readonly T Current => current;

        /// <summary>A copy of itself.</summary>
        public readonly ChangedKeys<T> GetEnumerator() => this;

        /// <summary>Goes on to the next that the game's type can hold. False after the last.</summary>
        public bool MoveNext()
        {
            while (items.MoveNext())
            {
                if (shape.TryConvert(bridge!, items.Current, out current)) return true;
            }

            return false;
        }
    }
}
