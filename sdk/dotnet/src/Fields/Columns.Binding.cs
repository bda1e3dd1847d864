using System;
using System.Linq;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    // The same rows in a game's own types. Only a field whose column is not of that type already is copied.
    internal sealed partial class Columns
    {
        // Each is replaced whole under the lock, so that threads which only read the store need none.
        private (object Key, BoundField?[] Fields)[] bindings = Array.Empty<(object, BoundField?[])>();
        private BoundField[] copies = Array.Empty<BoundField>();

        /// <summary>A field for each that the shape has, by the game's own index.</summary>
        public BoundField?[] Bind(RecordShape shape, TeamFields? team = null) =>
            Bound(shape) ?? AddBinding(shape, team);

        /// <summary>Brings the copies of a row's changed fields up to the change that has just been read.</summary>
        public void RefreshCopies(int row, ulong changed, ItemLog log, long entity)
        {
            foreach (BoundField copy in copies)
            {
                if (copy.Source is not FieldDef source || (changed >> source.Index & 1) == 0) continue;
                copy.Refresh(row, source.Type.IsContainer ? log.Find(entity, source.Index) : null);
            }
        }

        /// <summary>An enum's column, by the names of its values.</summary>
        private ReadOnlySpan<T> Names<T>(int field)
        {
            bool isName = typeof(T) == typeof(string) && byField[field]?.Type.Kind == FieldKind.Enum;
            if (!isName) throw NotOfType(field, typeof(T));
            FieldDef declared = record.Fields[field];
            return ((BoundField<T>)(Bound(declared) ?? AddNames(declared))[0]!).Values.Span;
        }

        private BoundField?[]? Bound(object key)
        {
            foreach ((object known, BoundField?[] fields) in bindings)
            {
                if (known == key) return fields;
            }

            return null;
        }

        private BoundField?[] AddNames(FieldDef field) =>
            Add(field, new[] { BindField(Shape.String, field, Bridge.Of(field.Type, field.Type, false), null) });

        private BoundField?[] AddBinding(RecordShape shape, TeamFields? team)
        {
            Bridge.Require(shape.Declared, record);
            return Add(shape, shape.Declared.Fields.Select(mine =>
            {
                if (shape.Fields[mine.Index] is not Shape wanted) return null;
                FieldDef? theirs = Declaration.Named(record.Fields, mine.Name);
                bool isHere = theirs != null
                    && (byField[theirs.Index] != null || (theirs.Audience == Audience.Team && team != null));
                return isHere
                    ? BindField(wanted, theirs!, Bridge.Of(mine.Type, theirs!.Type, false), team)
                    : wanted.Bind(null, null, null, _ => null);
            }).ToArray());
        }

        private BoundField BindField(Shape shape, FieldDef field, Bridge? bridge, TeamFields? team) =>
            byField[field.Index] is Column column
                ? shape.Bind(field, bridge, column, row => new FieldValue(column, row))
                : shape.Bind(field, bridge, null, row => team!.Value(row, field.Index));

        private BoundField?[] Add(object key, BoundField?[] fields)
        {
            lock (byField)
            {
                if (Bound(key) is BoundField?[] known) return known;
                BoundField[] added = fields.OfType<BoundField>().Where(field => field.IsCopy).ToArray();
                foreach (BoundField copy in added)
                {
                    for (int row = 0; row < Count; row++)
                    {
                        copy.Extend();
                        copy.Refresh(row, null);
                    }
                }

                copies = copies.Concat(added).ToArray();
                bindings = bindings.Append((key, fields)).ToArray();
                return fields;
            }
        }
    }
}
