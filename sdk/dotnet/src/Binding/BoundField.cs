using System;

namespace Kenning.Client.Binding
{
    /// <summary>One of the game's fields, a row each, in the game's type.</summary>
    internal abstract class BoundField
    {
        protected BoundField(FieldDef? source, Bridge? bridge) => (Source, Bridge) = (source, bridge);

        /// <summary>The server's field. Null if it lacks it, or sends it some other way.</summary>
        public FieldDef? Source { get; }

        public Bridge? Bridge { get; }

        /// <summary>False if it reads the store's own column. The methods that keep it up are for a copy.</summary>
        public abstract bool IsCopy { get; }

        public abstract bool Has(int row);

        public abstract void Extend();

        /// <summary>Converts a row again: all of it, or only what a change has just named.</summary>
        public abstract void Refresh(int row, ItemChanges? change);

        public abstract void SwapRemove(int row);

        public abstract void Clear();
    }

    internal sealed class BoundField<T> : BoundField
    {
        private readonly Shape<T> shape;
        private readonly Func<int, FieldValue?> read;

        // Whether each row has a value. Null unless this is a copy.
        private readonly Growable<bool>? present;

        public BoundField(Shape<T> shape, FieldDef? source, Bridge? bridge, Column? column, Func<int, FieldValue?> read)
            : base(source, bridge)
        {
            (this.shape, this.read) = (shape, read);
            if (column is Column<T> same && !bridge!.Renumbers) Values = same.Values;
            else (Values, present) = (new Growable<T>(), new Growable<bool>());
        }

        public Growable<T> Values { get; }

        public override bool IsCopy => present != null;

        public override bool Has(int row) => present == null || present.Span[row];

        public override void Extend()
        {
            Values.Extend();
            present!.Add(false);
        }

        public override void Refresh(int row, ItemChanges? change)
        {
            ref bool isPresent = ref present![row];
            isPresent = read(row) is FieldValue value
                && shape.Take(Bridge!, value, ref Values[row], isPresent ? change : null);
            if (!isPresent) Values[row] = shape.Absent;
        }

        public override void SwapRemove(int row)
        {
            Values.SwapRemove(row);
            present!.SwapRemove(row);
        }

        public override void Clear()
        {
            Values.Clear();
            present!.Clear();
        }
    }
}
