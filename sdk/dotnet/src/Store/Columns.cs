using System;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>One field's values, a row each.</summary>
    internal abstract class Column
    {
        public abstract Type ValueType { get; }

        public abstract void Extend();

        public abstract void Read(ref Reader reader, int row);

        public abstract void SwapRemove(int row);

        public abstract void Clear();
    }

    internal sealed class Column<T> : Column
    {
        private readonly Codec<T> codec;

        public Column(Codec<T> codec) => this.codec = codec;

        public Growable<T> Values { get; } = new Growable<T>();

        public override Type ValueType => typeof(T);

        public override void Extend() => Values.Extend();

        public override void Read(ref Reader reader, int row) => codec.Read(ref reader, ref Values[row]);

        public override void SwapRemove(int row) => Values.SwapRemove(row);

        public override void Clear() => Values.Clear();
    }

    /// <summary>
    /// The columns of those fields of a record that reach a holder, or else of those that reach the owner.
    /// </summary>
    internal sealed class Columns
    {
        private readonly RecordDef record;
        private readonly Column?[] byField;
        private readonly Column[] present;
        private readonly int[] changeable;

        public Columns(RecordDef record, bool ofOwner = false)
        {
            this.record = record;
            Audience changes = ofOwner ? Audience.Owner : Audience.All;
            bool IsPresent(FieldDef field) =>
                field.Audience == changes || (!ofOwner && field.Audience == Audience.Enter);
            byField = record.Fields
                .Select(field => IsPresent(field) ? field.Type.Codec.NewColumn() : null)
                .ToArray();
            present = byField.OfType<Column>().ToArray();
            changeable = record.Fields.Where(field => field.Audience == changes).Select(field => field.Index).ToArray();
            PresentFields = record.Fields.Where(IsPresent).Aggregate(0UL, (mask, field) => mask | 1UL << field.Index);
        }

        public int Count { get; private set; }

        /// <summary>A bit for each field that has a column, by the field's index.</summary>
        public ulong PresentFields { get; }

        public int Checked(int field) => (uint)field < byField.Length
            ? field
            : throw new ArgumentOutOfRangeException(nameof(field), field, $"{record} has {byField.Length} fields.");

        public ReadOnlySpan<T> Get<T>(int field)
        {
            if (byField[Checked(field)] is Column<T> typed) return typed.Values.Span;
            FieldDef declared = record.Fields[field];
            throw new ArgumentException(
                byField[field] is Column other
                    ? $"{record}.{declared} is read as {other.ValueType}, not {typeof(T)}."
                    : $"{record}.{declared} is absent here: its audience is {declared.Audience}.",
                nameof(field));
        }

        public int AddRow()
        {
            foreach (Column column in present) column.Extend();
            return Count++;
        }

        public int ReadRow(ref Reader reader)
        {
            int row = AddRow();
            foreach (Column column in present) column.Read(ref reader, row);
            return row;
        }

        /// <summary>
        /// Reads a mask and the values that it marks, and gives a bit for each, by the field's index.
        /// </summary>
        public ulong ReadChanges(ref Reader reader, int row)
        {
            ulong mask = 0;
            for (int shift = 0; shift < changeable.Length; shift += 8) mask |= (ulong)reader.U8() << shift;
            Protocol.Require(changeable.Length == 64 || mask >> changeable.Length == 0, "a change marks no field");
            ulong changed = 0;
            for (int i = 0; mask != 0; i++, mask >>= 1)
            {
                if ((mask & 1) == 0) continue;
                byField[changeable[i]]!.Read(ref reader, row);
                changed |= 1UL << changeable[i];
            }

            return changed;
        }

        public void SwapRemove(int row)
        {
            foreach (Column column in present) column.SwapRemove(row);
            Count--;
        }

        public void Clear()
        {
            if (Count == 0) return;
            foreach (Column column in present) column.Clear();
            Count = 0;
        }
    }
}
