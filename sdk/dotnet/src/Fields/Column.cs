using System;

namespace Kenning.Client
{
    /// <summary>
    /// Values of one type, a row each. A removed row keeps its buffers, for the next that takes its place.
    /// </summary>
    internal abstract class Column
    {
        protected Column(FieldType type) => Type = type;

        public FieldType Type { get; }

        public abstract int Count { get; }

        public virtual Type ValueType => typeof(FieldValue);

        /// <summary>Adds a row that has no value yet.</summary>
        public abstract void Extend();

        public abstract void Read(ref Reader reader, int row);

        /// <summary>Applies a change, and notes in any <paramref name="log"/> which items it names.</summary>
        public abstract void Change(ref Reader reader, int row, bool isHeld, ItemChanges? log);

        public abstract void SwapRemove(int row);

        public abstract void Truncate(int count);

        /// <summary>How many elements, members or entries a row has. An optional has 0 or 1.</summary>
        public abstract int CountItems(int row);

        public abstract FieldValue Item(int row, int index);

        public void Append(ref Reader reader)
        {
            Extend();
            Read(ref reader, Count - 1);
        }

        public void Skip(ref Reader reader)
        {
            Append(ref reader);
            Truncate(Count - 1);
        }
    }

    /// <summary>For a type that has a .NET type of its own, and so can be read as a span.</summary>
    internal sealed class Column<T> : Column
    {
        private readonly Codec<T> codec;

        public Column(FieldType type, Codec<T> codec) : base(type) => this.codec = codec;

        public Growable<T> Values { get; } = new Growable<T>();

        public override int Count => Values.Count;

        public override Type ValueType => typeof(T);

        public override void Extend() => Values.Extend();

        public override void Read(ref Reader reader, int row) => codec.Read(ref reader, ref Values[row]);

        public override void Change(ref Reader reader, int row, bool isHeld, ItemChanges? log) =>
            codec.Change(ref reader, ref Values[row], isHeld, log);

        public override void SwapRemove(int row) => Values.SwapRemove(row);

        public override void Truncate(int count) => Values.Truncate(count);

        public override int CountItems(int row) => codec.CountItems(Values[row]);

        public override FieldValue Item(int row, int index) => new FieldValue(this, row, index);
    }
}
