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

    /// <summary>The columns of those fields of a record that reach a holder, or else of those that reach the owner.</summary>
    internal sealed class Columns
    {
        private readonly RecordDef record;
        private readonly Column?[] byField;
        private readonly Column[] present;
        private readonly Column[] changeable;

        public Columns(RecordDef record, bool ofOwner = false)
        {
            this.record = record;
            Audience changes = ofOwner ? Audience.Owner : Audience.All;
            byField = record.Fields
                .Select(field => field.Audience == changes || (!ofOwner && field.Audience == Audience.Enter) ? field.Type.Codec.NewColumn() : null)
                .ToArray();
            present = byField.OfType<Column>().ToArray();
            changeable = record.Fields.Where(field => field.Audience == changes).Select(field => byField[field.Index]!).ToArray();
        }

        public int Count { get; private set; }

        public ReadOnlySpan<T> Get<T>(int field)
        {
            if ((uint)field >= byField.Length) throw new ArgumentOutOfRangeException(nameof(field), field, $"{record} has {byField.Length} fields.");
            if (byField[field] is Column<T> typed) return typed.Values.Span;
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

        /// <summary>Reads a mask and the values that it marks. True if it marked every field.</summary>
        public bool ReadChanges(ref Reader reader, int row)
        {
            ulong mask = 0;
            for (int shift = 0; shift < changeable.Length; shift += 8) mask |= (ulong)reader.U8() << shift;
            ulong all = changeable.Length == 64 ? ulong.MaxValue : (1UL << changeable.Length) - 1;
            Protocol.Require(mask <= all, "a change marks a field that does not exist");
            for (int i = 0; i < changeable.Length; i++)
            {
                if ((mask >> i & 1) != 0) changeable[i].Read(ref reader, row);
            }

            return mask == all;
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
