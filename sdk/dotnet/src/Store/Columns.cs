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

        public abstract void Skip(ref Reader reader);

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

        public override void Skip(ref Reader reader)
        {
            T unwanted = default!;
            codec.Read(ref reader, ref unwanted);
        }

        public override void SwapRemove(int row) => Values.SwapRemove(row);

        public override void Clear() => Values.Clear();
    }

    /// <summary>
    /// The columns of a record's fields of one audience. Those for all holders include the ones sent only on enter.
    /// </summary>
    internal sealed class Columns
    {
        private readonly RecordDef record;
        private readonly Column?[] byField;
        private readonly Column[] present;
        private readonly int[] changeable;
        private readonly int[] smooth;
        private readonly int[] stepwise;

        public Columns(RecordDef record, Audience changes = Audience.All)
        {
            this.record = record;
            bool IsPresent(FieldDef field) =>
                field.Audience == changes || (changes == Audience.All && field.Audience == Audience.Enter);
            byField = record.Fields
                .Select(field => IsPresent(field) ? field.Type.Codec.NewColumn() : null)
                .ToArray();
            present = byField.OfType<Column>().ToArray();
            changeable = record.Fields.Where(field => field.Audience == changes).Select(field => field.Index).ToArray();
            smooth = changeable.Where(field => record.Fields[field].IsSmooth).ToArray();
            stepwise = changeable.Where(field => !record.Fields[field].IsSmooth).ToArray();
            PresentFields = record.Fields.Where(IsPresent).Aggregate(0UL, (mask, field) => mask | 1UL << field.Index);
        }

        public int Count { get; private set; }

        /// <summary>A bit for each field that has a column, by the field's index.</summary>
        public ulong PresentFields { get; }

        public int Checked(int field) => (uint)field < byField.Length
            ? field
            : throw new ArgumentOutOfRangeException(nameof(field), field, $"{record} has {byField.Length} fields.");

        public bool Holds<T>(int field) => byField[Checked(field)] is Column<T>;

        public ReadOnlySpan<T> Get<T>(int field) =>
            byField[Checked(field)] is Column<T> typed ? typed.Values.Span : throw NotOfType(field, typeof(T));

        public ArgumentException NotOfType(int field, Type wanted)
        {
            FieldDef declared = record.Fields[field];
            string hint = declared.Audience == Audience.Team ? " Read it with Table.TryGet." : "";
            return new ArgumentException(
                byField[field] is Column other
                    ? $"{record}.{declared} is read as {other.ValueType}, not {wanted}."
                    : $"{record}.{declared} is absent here: its audience is {declared.Audience}.{hint}",
                nameof(field));
        }

        /// <summary>The numbers of a float, a vector or a quaternion.</summary>
        public Components ComponentsOf(int field, int row)
        {
            switch (byField[field])
            {
                case Column<float> floats: return new Components(floats.Values[row]);
                case Column<double> doubles: return new Components(doubles.Values[row]);
                case Column<Vec2> vectors: return new Components(vectors.Values[row].X, vectors.Values[row].Y);
                case Column<Vec3> vectors: return new Components(vectors.Values[row]);
                default:
                    Quat quat = Get<Quat>(field)[row];
                    return new Components(quat.X, quat.Y, quat.Z, quat.W);
            }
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
        /// Reads an update record's marks, its padding and its values, and gives a bit for each, by the field's index.
        /// </summary>
        public ulong ReadUpdate(ref Reader reader, int row)
        {
            ulong changed = ReadMarks(ref reader, smooth);
            if (stepwise.Length > 0 && reader.Flag())
            {
                changed |= stepwise.Length == 1 ? 1UL << stepwise[0] : ReadMarks(ref reader, stepwise);
            }

            reader.SkipPadding();
            ReadValues(ref reader, changed, row);
            return changed;
        }

        /// <summary>Reads a motion record's marks and its padding, and gives a bit for each likewise.</summary>
        public ulong ReadSmoothMarks(ref Reader reader)
        {
            ulong marked = ReadMarks(ref reader, smooth);
            reader.SkipPadding();
            return marked;
        }

        public void Read(ref Reader reader, int field, int row) => byField[field]!.Read(ref reader, row);

        public void Skip(ref Reader reader, int field) => byField[field]!.Skip(ref reader);

        /// <summary>Reads the mask of an owned or a team record, and gives a bit for each mark likewise.</summary>
        public ulong ReadMask(ref Reader reader)
        {
            ulong mask = 0;
            for (int shift = 0; shift < changeable.Length; shift += 8) mask |= (ulong)reader.U8() << shift;
            Protocol.Require(changeable.Length == 64 || mask >> changeable.Length == 0, "a change marks no field");
            ulong marked = 0;
            for (int i = 0; mask != 0; i++, mask >>= 1) marked |= (mask & 1) << changeable[i];
            return marked;
        }

        public void ReadValues(ref Reader reader, ulong marked, int row)
        {
            for (int field = 0; marked != 0; field++, marked >>= 1)
            {
                if ((marked & 1) != 0) byField[field]!.Read(ref reader, row);
            }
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

        private static ulong ReadMarks(ref Reader reader, int[] fields)
        {
            ulong marked = 0;
            foreach (int field in fields) marked |= (ulong)reader.Bits(1) << field;
            return marked;
        }
    }
}
