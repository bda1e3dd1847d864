using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>Structs, as a column for each member.</summary>
    internal sealed class StructColumn : Column
    {
        private readonly Column[] members;

        public StructColumn(FieldType type) : base(type) =>
            members = type.Members.Select(member => member.Type.NewColumn()).ToArray();

        public override int Count => members[0].Count;

        public override void Extend()
        {
            foreach (Column member in members) member.Extend();
        }

        public override void Read(ref Reader reader, int row)
        {
            foreach (Column member in members) member.Read(ref reader, row);
        }

        public override void Change(ref Reader reader, int row, bool isHeld, ItemChanges? log)
        {
            ulong marked = reader.Mask(members.Length);
            for (int index = 0; index < members.Length; index++)
            {
                if ((marked >> index & 1) == 0)
                {
                    Protocol.Require(isHeld, "a member is left with no value");
                    continue;
                }

                members[index].Change(ref reader, row, isHeld, null);
                log?.Add(new ItemKey(index, Type.Members[index].Name));
            }
        }

        public override void SwapRemove(int row)
        {
            foreach (Column member in members) member.SwapRemove(row);
        }

        public override void Truncate(int count)
        {
            if (count == Count) return;
            foreach (Column member in members) member.Truncate(count);
        }

        public override int CountItems(int row) => members.Length;

        public override FieldValue Item(int row, int index) => new FieldValue(members[index], row);
    }

    /// <summary>
    /// Containers of which each row has a column of its own. That is made with its first item, so that an empty one
    /// costs nothing, however large the type of its items.
    /// </summary>
    internal abstract class NestingColumn : Column
    {
        private readonly Growable<Column?> rows = new Growable<Column?>();

        protected NestingColumn(FieldType type) : base(type)
        {
        }

        public override int Count => rows.Count;

        public override void Extend() => rows.Extend();

        public override void SwapRemove(int row) => rows.SwapRemove(row);

        public override void Truncate(int count) => rows.Truncate(count);

        public override int CountItems(int row) => rows[row]?.Count ?? 0;

        public override FieldValue Item(int row, int index) => new FieldValue(rows[row]!, index);

        protected Column ItemsOf(int row) => rows[row] ??= Type.Element!.NewColumn();

        protected void Shorten(int row, int length) => rows[row]?.Truncate(Math.Min(length, CountItems(row)));

        /// <summary>Changes an item, or adds the one after the last.</summary>
        protected void ChangeItem(ref Reader reader, int row, int index)
        {
            Column items = ItemsOf(row);
            bool isHeld = index < items.Count;
            if (!isHeld) items.Extend();
            items.Change(ref reader, index, isHeld, null);
        }
    }

    /// <summary>Lists or arrays of containers.</summary>
    internal sealed class ListColumn : NestingColumn
    {
        public ListColumn(FieldType type) : base(type)
        {
        }

        public override void Read(ref Reader reader, int row)
        {
            Shorten(row, 0);
            for (int left = ListChange.ReadLength(ref reader, Type); left > 0; left--) ItemsOf(row).Append(ref reader);
        }

        public override void Change(ref Reader reader, int row, bool isHeld, ItemChanges? log)
        {
            var change = new ListChange(ref reader, Type, isHeld ? CountItems(row) : 0, log);
            Shorten(row, isHeld && !change.IsWhole ? change.Length : 0);
            while (change.Next(ref reader, out int index))
            {
                if (change.IsWhole) ItemsOf(row).Append(ref reader);
                else ChangeItem(ref reader, row, index);
            }
        }
    }

    internal sealed class OptionalColumn : NestingColumn
    {
        public OptionalColumn(FieldType type) : base(type)
        {
        }

        public override void Read(ref Reader reader, int row)
        {
            Shorten(row, 0);
            if (reader.Bool()) ItemsOf(row).Append(ref reader);
        }

        public override void Change(ref Reader reader, int row, bool isHeld, ItemChanges? log)
        {
            bool hasValue = reader.Bool();
            Shorten(row, hasValue && isHeld ? 1 : 0);
            if (!hasValue) return;
            Column value = ItemsOf(row);
            bool hadValue = value.Count > 0;
            if (!hadValue) value.Extend();
            value.Change(ref reader, 0, hadValue, log);
        }
    }

    internal sealed class MapColumn : NestingColumn
    {
        private readonly Growable<Keys?> keys = new Growable<Keys?>();

        // Each key is decoded through it.
        private readonly Column scratch;

        public MapColumn(FieldType type) : base(type)
        {
            scratch = type.Key!.NewColumn();
            scratch.Extend();
        }

        public override void Extend()
        {
            base.Extend();
            keys.Extend();
        }

        public override void SwapRemove(int row)
        {
            base.SwapRemove(row);
            keys.SwapRemove(row);
        }

        public override void Truncate(int count)
        {
            base.Truncate(count);
            keys.Truncate(count);
        }

        public ItemKey KeyAt(int row, int index) => keys[row]!.InOrder[index];

        /// <summary>The place of an entry, or -1.</summary>
        public int Find(int row, ItemKey key) =>
            keys[row] is Keys held && held.Places.TryGetValue(key, out int place) ? place : -1;

        public override void Read(ref Reader reader, int row)
        {
            Empty(row);
            for (int left = reader.Count(Type.Cap); left > 0; left--) ReadEntry(ref reader, row, null);
        }

        public override void Change(ref Reader reader, int row, bool isHeld, ItemChanges? log)
        {
            uint head = reader.Var32();
            Protocol.Require(head / 2 <= Type.Cap, "a map is over its cap");
            bool isWhole = head % 2 == 0;
            if (isWhole && isHeld && log != null)
            {
                for (int index = 0; index < CountItems(row); index++) log.Add(KeyAt(row, index));
            }

            if (isWhole || !isHeld) Empty(row);
            for (uint left = head / 2; left > 0; left--)
            {
                if (isWhole) ReadEntry(ref reader, row, log);
                else ChangeEntry(ref reader, row, log);
            }

            Protocol.Require(CountItems(row) <= Type.Cap, "a map is over its cap");
        }

        private void Empty(int row)
        {
            Shorten(row, 0);
            if (keys[row] is not Keys held) return;
            // Clearing the table would cost the most that it has ever held.
            foreach (ItemKey key in held.InOrder.Span) held.Places.Remove(key);
            held.InOrder.Clear();
        }

        private void ReadEntry(ref Reader reader, int row, ItemChanges? log)
        {
            int place = Place(row, ReadKey(ref reader, log));
            if (place < CountItems(row)) ItemsOf(row).Read(ref reader, place);
            else ItemsOf(row).Append(ref reader);
        }

        private void ChangeEntry(ref Reader reader, int row, ItemChanges? log)
        {
            ItemKey key = ReadKey(ref reader, log);
            if (reader.Bool()) ChangeItem(ref reader, row, Place(row, key));
            else if (keys[row] is Keys held && held.Places.Remove(key, out int place))
            {
                ItemsOf(row).SwapRemove(place);
                held.InOrder.SwapRemove(place);
                if (place < held.InOrder.Count) held.Places[held.InOrder[place]] = place;
            }
        }

        private ItemKey ReadKey(ref Reader reader, ItemChanges? log)
        {
            scratch.Read(ref reader, 0);
            var read = new FieldValue(scratch, 0);
            var key = new ItemKey(
                Type.Key!.Kind == FieldKind.String ? 0 : read.IntegerBits,
                Type.Key.IsInteger ? null : read.As<string>());
            log?.Add(key);
            return key;
        }

        /// <summary>The place of a key, which is after the last if it is new.</summary>
        private int Place(int row, ItemKey key)
        {
            Keys held = keys[row] ??= new Keys();
            if (held.Places.TryGetValue(key, out int place)) return place;
            held.Places.Add(key, held.InOrder.Count);
            held.InOrder.Add(key);
            return held.InOrder.Count - 1;
        }

        private sealed class Keys
        {
            public readonly Growable<ItemKey> InOrder = new Growable<ItemKey>();
            public readonly Dictionary<ItemKey, int> Places = new Dictionary<ItemKey, int>(SeededComparer.Instance);
        }
    }
}
