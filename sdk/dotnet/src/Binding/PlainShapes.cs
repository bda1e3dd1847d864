using System;
using System.Collections.Generic;

namespace Kenning.Client.Binding
{
    /// <summary>For a kind whose types are all read as one .NET type.</summary>
    internal sealed class PlainShape<T> : Shape<T>
    {
        private readonly Action<CommandBuilder, T> write;

        public PlainShape(Action<CommandBuilder, T> write) => this.write = write;

        internal override void Write(Bridge bridge, CommandBuilder to, T value) => write(to, value);

        private protected override bool Read(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change)
        {
            slot = value.As<T>();
            return true;
        }
    }

    internal sealed class RealShape<T> : Shape<T>
    {
        private readonly Func<double, T> narrow;
        private readonly Func<T, double> widen;

        public RealShape(Func<double, T> narrow, Func<T, double> widen) => (this.narrow, this.widen) = (narrow, widen);

        internal override void Write(Bridge bridge, CommandBuilder to, T value) => to.Float(widen(value));

        private protected override bool Read(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change) =>
            double.IsFinite(widen(slot = narrow(value.Real)));
    }

    internal sealed class IntegerShape<T> : KeyShape<T>, IEqualityComparer<T>
    {
        private readonly Func<long, T> narrow;
        private readonly Func<T, long> widen;
        private readonly bool isSigned;

        public IntegerShape(Func<long, T> narrow, Func<T, long> widen, bool isSigned) =>
            (this.narrow, this.widen, this.isSigned) = (narrow, widen, isSigned);

        internal override IEqualityComparer<T> Comparer => this;

        public bool Equals(T a, T b) => widen(a) == widen(b);

        public int GetHashCode(T key) => SeededComparer.Instance.GetHashCode(widen(key));

        internal override bool TryConvert(Bridge bridge, ItemKey key, out T converted)
        {
            converted = narrow(key.Number);
            // The top bit is a sign at one end and a large number at the other, unless both are signed or neither.
            return widen(converted) == key.Number && (key.Number >= 0 || isSigned == bridge.Theirs.IsSigned);
        }

        internal override void Write(Bridge bridge, CommandBuilder to, T value)
        {
            if (isSigned) to.Int(widen(value));
            else to.UInt((ulong)widen(value));
        }

        private protected override bool Read(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change) =>
            TryConvert(bridge, value.IntegerBits, out slot);
    }

    internal sealed class EnumShape<T> : KeyShape<T>, IEqualityComparer<T>
    {
        private const int Unknown = -1;

        private readonly Func<int, T> fromIndex;
        private readonly Func<T, int> toIndex;

        public EnumShape(Func<int, T> fromIndex, Func<T, int> toIndex) =>
            (this.fromIndex, this.toIndex) = (fromIndex, toIndex);

        internal override T Absent => fromIndex(Unknown);

        internal override IEqualityComparer<T> Comparer => this;

        public bool Equals(T a, T b) => toIndex(a) == toIndex(b);

        public int GetHashCode(T key) => toIndex(key);

        internal override bool TryConvert(Bridge bridge, ItemKey key, out T converted)
        {
            converted = fromIndex(bridge.ToMine[key.Number]);
            return bridge.ToMine[key.Number] != Unknown;
        }

        internal override void Write(Bridge bridge, CommandBuilder to, T value)
        {
            int index = toIndex(value);
            if ((uint)index >= bridge.Mine.Variants.Count) throw to.Refused("is unknown to this client's enum");
            to.Enum(bridge.Mine.Variants[index]);
        }

        private protected override bool Read(Bridge bridge, FieldValue value, ref T slot, ItemChanges? change)
        {
            slot = fromIndex(bridge.ToMine[value.As<int>()]);
            return true;
        }
    }

    internal sealed class StringShape : KeyShape<string>
    {
        internal override string Absent => "";

        internal override IEqualityComparer<string> Comparer => SeededComparer.Instance;

        internal override bool TryConvert(Bridge bridge, ItemKey key, out string converted)
        {
            converted = key.Name!;
            return true;
        }

        internal override void Write(Bridge bridge, CommandBuilder to, string value) => to.String(value);

        private protected override bool Read(Bridge bridge, FieldValue value, ref string slot, ItemChanges? change)
        {
            slot = value.As<string>();
            return true;
        }
    }
}
