using System;

namespace Kenning.Client
{
    /// <summary>Walks the change of a list or an array. The caller reads each item's value or change.</summary>
    internal struct ListChange
    {
        private readonly ItemChanges? log;
        private int left;
        private long next;

        // The items before this one have values.
        private int filled;

        public ListChange(ref Reader reader, FieldType type, int held, ItemChanges? log)
        {
            uint head = reader.Var32();
            Protocol.Require(head / 2 <= type.Cap, "a list is over its cap, or an array changes its length");
            (Length, IsWhole, this.log, next) = ((int)(head / 2), head % 2 == 0, log, 0);
            Protocol.Require(type.Kind == FieldKind.List || Length == type.Cap, "an array changes its length");
            filled = IsWhole ? 0 : Math.Min(held, Length);
            left = IsWhole ? Length : reader.Count(Length);
            // Each item takes a byte or more, so the input bounds what the new length can allocate.
            Protocol.Require(Length - filled <= Math.Min(left, reader.Remaining), "an item is left with no value");
            log?.BeginList(Length, IsWhole);
        }

        public int Length { get; }

        /// <summary>Whether the items come as values, and not as changes.</summary>
        public bool IsWhole { get; }

        /// <summary>That of a whole value, which an array does not send.</summary>
        public static int ReadLength(ref Reader reader, FieldType type)
        {
            if (type.Kind == FieldKind.List) return reader.Count(type.Cap);
            Protocol.Require(type.Cap <= reader.Remaining, "an array runs past the end");
            return type.Cap;
        }

        /// <summary>Gives each index in turn. Those of new items follow on from the held ones.</summary>
        public bool Next(ref Reader reader, out int index)
        {
            index = 0;
            if (left == 0)
            {
                Protocol.Require(filled == Length, "an item is left with no value");
                return false;
            }

            if (!IsWhole) next += reader.Var32();
            Protocol.Require(next < Length, "a change names an item past the end");
            Protocol.Require(next <= filled, "an item is left with no value");
            index = (int)next++;
            left--;
            if (index == filled) filled++;
            if (!IsWhole) log?.Add(index);
            return true;
        }
    }
}
