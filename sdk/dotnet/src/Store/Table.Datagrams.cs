using System;

namespace Kenning.Client
{
    // Motion records, which may be late, or be about an entity that is not held.
    public sealed partial class Table
    {
        // For each row of a fluid archetype: the tick of its motion and of each smooth field, as far as those know.
        private readonly Growable<long> stamps = new Growable<long>();

        /// <summary>Reads the rest of a motion record, and takes what is later than its stamp.</summary>
        internal void ReadMotionRecord(ref Reader reader, uint id, uint horizon, Update update)
        {
            int row = RowOf(id);
            long tick = update.Tick;
            Span<long> stamped = row >= 0 ? StampsOf(row) : default;
            Motion? sent = null;
            bool hasTeleport = false;
            bool canMove = IsMoving && store.Realm != null;
            if (!canMove) Protocol.Require(reader.Bits(2) == 0, "an entity moves that is no mover, or is in no realm");
            else if (row < 0 || stamped[0] >= tick) hasTeleport = Lattice.SkipUpdate(ref reader, horizon);
            else if (AwaitsParent(reader, tick, horizon, stamped[0])) hasTeleport = Lattice.SkipUpdate(ref reader, 1);
            else sent = Lattice.ReadUpdate(ref reader, tracks[row].Motion, tick, horizon, out hasTeleport);
            long teleported = hasTeleport ? ReadJumps(ref reader, tick, horizon).Teleported : 0;

            ulong marked = columns.ReadSmoothMarks(ref reader), taken = 0;
            for (int place = 0; place < smooth.Length; place++)
            {
                int field = smooth[place].Index;
                if ((marked >> field & 1) == 0) continue;
                if (row < 0 || stamped[1 + place] >= tick)
                {
                    columns.Skip(ref reader, field);
                    continue;
                }

                columns.Read(ref reader, field, row);
                (stamped[1 + place], taken) = (tick, taken | 1UL << field);
            }

            if (sent is Motion motion)
            {
                update = Turn(row, motion, teleported > tracks[row].Motion.StartTick, update);
                stamped[0] = tick;
            }

            if (sent != null || taken != 0) MarkUpdated(row, taken, update);
        }

        /// <summary>The ticks at which an entity teleported and changed its parent. Each is 0 if it did not.</summary>
        private static (long Teleported, long Attached) ReadJumps(ref Reader reader, long tick, uint horizon)
        {
            uint ago = reader.Gamma();
            if (ago < horizon) return (tick - ago, 0);
            return (reader.Flag() ? tick - reader.Gamma() : 0, tick - (ago - horizon));
        }

        /// <summary>Looks ahead, for whether a motion follows a parent record that is still to come.</summary>
        private bool AwaitsParent(Reader ahead, long tick, uint horizon, long stamp) =>
            Lattice.IsFull(ahead)
            && Lattice.SkipUpdate(ref ahead, horizon)
            && ReadJumps(ref ahead, tick, horizon).Attached > stamp;

        private Span<long> StampsOf(int row) => stamps.Span.Slice(row * (1 + smooth.Length), 1 + smooth.Length);

        private void AddStamps() => stamps.Extend(1 + smooth.Length).Fill(store.StreamTick);

        /// <summary>For a row that the last one has moved into.</summary>
        private void RemoveStamps(int row)
        {
            StampsOf(Count).CopyTo(StampsOf(row));
            stamps.Truncate(Count * (1 + smooth.Length));
        }
    }
}
