using System;
using System.Linq;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    /// <summary>
    /// The columns of a record's fields of one audience. Those for all holders include the ones sent only on enter.
    /// </summary>
    internal sealed partial class Columns
    {
        private readonly RecordDef record;
        private readonly Column?[] byField;
        private readonly Column[] present;
        private readonly int[] changeable;
        private readonly int[] smooth;
        private readonly int[] stepwise;
        private readonly ulong containers;

        public Columns(RecordDef record, Audience changes = Audience.All)
        {
            this.record = record;
            bool IsPresent(FieldDef field) =>
                field.Audience == changes || (changes == Audience.All && field.Audience == Audience.Enter);
            byField = record.Fields
                .Select(field => IsPresent(field) ? field.Type.NewColumn() : null)
                .ToArray();
            present = byField.OfType<Column>().ToArray();
            changeable = record.Fields.Where(field => field.Audience == changes).Select(field => field.Index).ToArray();
            smooth = changeable.Where(field => record.Fields[field].IsSmooth).ToArray();
            stepwise = changeable.Where(field => !record.Fields[field].IsSmooth).ToArray();
            ulong MaskOf(Func<FieldDef, bool> has) =>
                record.Fields.Where(has).Aggregate(0UL, (mask, field) => mask | 1UL << field.Index);
            (PresentFields, containers) = (MaskOf(IsPresent), MaskOf(field => field.Type.IsContainer));
        }

        public int Count { get; private set; }

        /// <summary>A bit for each field that has a column, by the field's index.</summary>
        public ulong PresentFields { get; }

        public int Checked(int field) => (uint)field < byField.Length
            ? field
            : throw new ArgumentOutOfRangeException(nameof(field), field, $"{record} has {byField.Length} fields.");

        public bool Holds<T>(int field) => byField[Checked(field)] is Column<T>;

        public ReadOnlySpan<T> Get<T>(int field) =>
            byField[Checked(field)] is Column<T> typed ? typed.Values.Span : Names<T>(field);

        public T Get<T>(int field, int row)
        {
            if (byField[Checked(field)] is Column<T> typed) return typed.Values.Span[row];
            CheckReadAs<T>(field);
            return Value(field, row).As<T>();
        }

        public FieldValue Value(int field, int row) =>
            new FieldValue(byField[Checked(field)] ?? throw NotOfType(field, typeof(FieldValue)), row);

        /// <summary>Throws unless one row's value can be read as that type.</summary>
        public void CheckReadAs<T>(int field)
        {
            Column? column = byField[Checked(field)];
            bool isName = typeof(T) == typeof(string) && column?.Type.Kind == FieldKind.Enum;
            if (column is Column<T> || isName || (column != null && typeof(T) == typeof(FieldValue))) return;
            throw NotOfType(field, typeof(T));
        }

        public ArgumentException NotOfType(int field, Type wanted)
        {
            FieldDef declared = record.Fields[field];
            string hint = declared.Audience == Audience.Team ? " Read it with Table.TryGet." : "";
            return new ArgumentException(
                byField[field] is Column other
                    ? wanted == typeof(FieldValue)
                        ? $"{record}.{declared} is read as {wanted} one row at a time. Use Table.Value."
                        : $"{record}.{declared} is read as {other.ValueType}, not {wanted}."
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
                default: return new Components(Get<Quat>(field)[row]);
            }
        }

        public int AddRow()
        {
            foreach (Column column in present) column.Extend();
            foreach (BoundField copy in copies) copy.Extend();
            return Count++;
        }

        public int ReadRow(ref Reader reader)
        {
            int row = AddRow();
            foreach (Column column in present) column.Read(ref reader, row);
            foreach (BoundField copy in copies) copy.Refresh(row, null);
            return row;
        }

        /// <summary>
        /// Reads an update record's marks and its padding, and gives a bit for each mark, by the field's index.
        /// </summary>
        public ulong ReadUpdateMarks(ref Reader reader)
        {
            ulong changed = ReadMarks(ref reader, smooth);
            if (stepwise.Length > 0 && reader.Flag())
            {
                changed |= stepwise.Length == 1 ? 1UL << stepwise[0] : ReadMarks(ref reader, stepwise);
            }

            reader.SkipPadding();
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
            ulong mask = reader.Mask(changeable.Length), marked = 0;
            for (int i = 0; mask != 0; i++, mask >>= 1) marked |= (mask & 1) << changeable[i];
            return marked;
        }

        public void ReadChanges(ref Reader reader, ulong marked, int row, bool isHeld, ItemLog log, long entity)
        {
            for (int field = 0; marked != 0; field++, marked >>= 1)
            {
                if ((marked & 1) == 0) continue;
                if ((containers >> field & 1) == 0) byField[field]!.Read(ref reader, row);
                else byField[field]!.Change(ref reader, row, isHeld, log.Begin(entity, field));
            }
        }

        public void SwapRemove(int row)
        {
            foreach (Column column in present) column.SwapRemove(row);
            foreach (BoundField copy in copies) copy.SwapRemove(row);
            Count--;
        }

        public void Clear()
        {
            if (Count == 0) return;
            foreach (Column column in present) column.Truncate(0);
            foreach (BoundField copy in copies) copy.Clear();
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
