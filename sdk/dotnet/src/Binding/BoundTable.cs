using System;

namespace Kenning.Client.Binding
{
    /// <summary>
    /// A table, by the indices of the game's own fields. It follows its store from one catalog to the next.
    /// </summary>
    public sealed class BoundTable
    {
        private readonly Store store;
        private readonly RecordShape shape;
        private Match match;

        internal BoundTable(Store store, RecordShape shape)
        {
            (this.store, this.shape) = (store, shape);
            match = new Match(store, shape);
        }

        /// <summary>The server's table, or an empty one while it lacks the archetype.</summary>
        public Table Table => Current.Table;

        private Match Current => match.Catalog == store.Catalog ? match : match = new Match(store, shape);

        /// <summary>Each row's value of a field.</summary>
        public ReadOnlySpan<T> Column<T>(int field) => ((BoundField<T>)Current.Fields[field]!).Values.Span;

        /// <summary>False if a row is not sent the field, or its value does not fit the game's type.</summary>
        public bool Has(int row, int field) => Current.Fields[field]!.Has(Table.Checked(row));

        /// <summary>As <see cref="Table.Changed(int, int)"/>.</summary>
        public bool Changed(int row, int field) =>
            SourceOf(row, field) is FieldDef source && Table.Changed(row, source.Index);

        /// <summary>As <see cref="Table.ChangedItems(int, int)"/>.</summary>
        public ChangedItems ChangedItems(int row, int field) =>
            Has(row, field) ? Table.ChangedItems(row, SourceOf(row, field)!.Index) : default;

        /// <summary>The same for a map, as the game's keys.</summary>
        public ChangedKeys<T> ChangedKeys<T>(int row, int field, KeyShape<T> key) =>
            new ChangedKeys<T>(ChangedItems(row, field), key, Current.Fields[field]!.Bridge?.Key);

        /// <summary>What to draw for a field. If the server's is not smooth, that is the value in the column.</summary>
        public float DrawnFloat(int row, int field, double tick) =>
            Smooth(row, field) is int index ? (float)Table.DrawnFloat(row, index, tick) : Column<float>(field)[row];

        /// <inheritdoc cref="DrawnFloat"/>
        public double DrawnDouble(int row, int field, double tick) =>
            Smooth(row, field) is int index ? Table.DrawnFloat(row, index, tick) : Column<double>(field)[row];

        /// <inheritdoc cref="DrawnFloat"/>
        public Vec2 DrawnVec2(int row, int field, double tick) =>
            Smooth(row, field) is int index ? Table.DrawnVec2(row, index, tick) : Column<Vec2>(field)[row];

        /// <inheritdoc cref="DrawnFloat"/>
        public Vec3 DrawnVec3(int row, int field, double tick) =>
            Smooth(row, field) is int index ? Table.DrawnVec3(row, index, tick) : Column<Vec3>(field)[row];

        /// <inheritdoc cref="DrawnFloat"/>
        public Quat DrawnQuat(int row, int field, double tick) =>
            Smooth(row, field) is int index ? Table.DrawnQuat(row, index, tick) : Column<Quat>(field)[row];

        private FieldDef? SourceOf(int row, int field)
        {
            Table.Checked(row);
            return Current.Fields[field]!.Source;
        }

        private int? Smooth(int row, int field)
        {
            Match current = Current;
            BoundField bound = current.Fields[field]!;
            return bound.Has(current.Table.Checked(row)) && bound.Source!.IsSmooth ? bound.Source.Index : null;
        }

        private sealed class Match
        {
            public readonly Catalog? Catalog;
            public readonly Table Table;
            public readonly BoundField?[] Fields;

            public Match(Store store, RecordShape shape)
            {
                Catalog = store.Catalog;
                var mine = (ArchetypeDef)shape.Declared;
                ArchetypeDef? theirs = Catalog == null ? null : Declaration.Named(Catalog.Archetypes, mine.Name);
                Table = theirs != null ? store.Tables[theirs.Index] : new Table(store, mine);
                Fields = Table.Bind(shape);
            }
        }
    }
}
