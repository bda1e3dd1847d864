using System.Diagnostics.CodeAnalysis;

namespace Kenning.Client
{
    /// <summary>
    /// The team fields of one table. Only the rows that have them take a slot, so an enter costs no room for values.
    /// </summary>
    internal sealed class TeamFields
    {
        private const int Absent = -1;

        private readonly Columns slots;
        private readonly Growable<int> slotOfRow = new Growable<int>();
        private readonly Growable<int> rowOfSlot = new Growable<int>();

        public TeamFields(ArchetypeDef archetype) => slots = new Columns(archetype, Audience.Team);

        public bool IsPresent(int row) => slotOfRow[row] != Absent;

        public bool TryGet<T>(int row, int field, [MaybeNullWhen(false)] out T value)
        {
            // First, so that a wrong type throws for an enemy as it does for an ally.
            slots.CheckReadAs<T>(field);
            value = IsPresent(row) ? slots.Get<T>(field, slotOfRow[row]) : default;
            return IsPresent(row);
        }

        public FieldValue? Value(int row, int field) => IsPresent(row) ? slots.Value(field, slotOfRow[row]) : null;

        public void AddRow() => slotOfRow.Add(Absent);

        /// <summary>Reads a team record after its id, and gives a bit for each field brought or cleared.</summary>
        public ulong Read(ref Reader reader, int row, ItemLog log, uint id)
        {
            ulong marked = slots.ReadMask(ref reader);
            if (marked == 0) return Forget(row) ? slots.PresentFields : 0;
            bool isHeld = IsPresent(row);
            if (!isHeld)
            {
                Protocol.Require(marked == slots.PresentFields, "an entity's first team record lacks some fields");
                slotOfRow[row] = slots.AddRow();
                rowOfSlot.Add(row);
            }

            slots.ReadChanges(ref reader, marked, slotOfRow[row], isHeld, log, id);
            return marked;
        }

        public void SwapRemove(int row)
        {
            Forget(row);
            slotOfRow.SwapRemove(row);
            if (row < slotOfRow.Count && IsPresent(row)) rowOfSlot[slotOfRow[row]] = row;
        }

        public void Clear()
        {
            slots.Clear();
            slotOfRow.Clear();
            rowOfSlot.Clear();
        }

        /// <summary>Makes a row's fields absent. False if they already were.</summary>
        private bool Forget(int row)
        {
            int slot = slotOfRow[row];
            if (slot == Absent) return false;
            slotOfRow[row] = Absent;
            slots.SwapRemove(slot);
            rowOfSlot.SwapRemove(slot);
            if (slot < rowOfSlot.Count) slotOfRow[rowOfSlot[slot]] = slot;
            return true;
        }
    }
}
