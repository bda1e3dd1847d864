using System;

namespace Kenning.Client
{
    // What can come in any order: motion records and owner state. Each value has a stamp, so none goes back.
    public sealed partial class Store
    {
        // About what a kept datagram takes beside its blocks, so that empty ones count against the limit too.
        private const int KeptEntryBytes = 64;

        // Each frame reads the kept ones again, so without this a server could make work out of nothing.
        private const int MostFramesBehind = 1024;

        // Those that have overtaken a frame, and may speak of entities that it brings. Each notes earlier replays.
        private readonly Ring<(DatagramHeader Header, int Length, long Replays)> kept =
            new Ring<(DatagramHeader, int, long)>();
        private readonly ByteQueue keptBlocks = new ByteQueue();

        // The tables that motion records can be about, and the width of a place among them.
        private Table[] fluid = Array.Empty<Table>();
        private int fluidWidth;
        private long ownerStamp;
        private long replays;

        internal long KeptBytes => (long)kept.Count * KeptEntryBytes + keptBlocks.Count;

        internal void ApplyDatagram(in DatagramHeader header, ReadOnlySpan<byte> blocks, Growable<Reply> replies)
        {
            Begin(header.Tick);
            ReadDatagram(header, blocks, takesMotions: true, replies);
            Items.Finish();
            if (header.FrameTick <= StreamTick) return;
            kept.Add((header, blocks.Length, replays));
            keptBlocks.Add(blocks);
        }

        internal void ForgetDatagrams()
        {
            kept.Clear();
            keptBlocks.Clear();
        }

        private void DeclareFluid()
        {
            fluid = Array.FindAll(tables, table => table.IsFluid);
            for (fluidWidth = 0; 1 << fluidWidth < fluid.Length;) fluidWidth++;
        }

        /// <summary>Ends a frame, by bringing what it brought up to the datagrams that came before it.</summary>
        private void ReplayDatagrams(Growable<Reply> replies)
        {
            if (kept.Count == 0) return;
            bool isNews = hasParentRecords;
            foreach (Table table in tables) isNews |= !table.Entered.IsEmpty;
            for (int index = 0, at = 0; index < kept.Count; at += kept[index++].Length)
            {
                (DatagramHeader header, int length, _) = kept[index];
                if (header.Tick < StreamTick) continue;
                // Only what has just entered or changed its parent can take a motion now, and not from its own tick.
                ReadDatagram(header, keptBlocks.Span.Slice(at, length), isNews && header.Tick > StreamTick, replies);
            }

            while (kept.Count > 0 && kept[0].Header.FrameTick <= StreamTick) keptBlocks.Take(kept.RemoveFirst().Length);
            replays++;
            long outlasted = kept.Count > 0 ? replays - kept[0].Replays : 0;
            Protocol.RequireWithin(outlasted, MostFramesBehind, "frames behind a datagram");
        }

        private void ReadDatagram(
            in DatagramHeader header, ReadOnlySpan<byte> content, bool takesMotions, Growable<Reply> replies)
        {
            for (var blocks = new Reader(content); blocks.HasMore;)
            {
                var type = (Block)blocks.Var32();
                var block = new Reader(blocks.Bytes());
                if (type == Block.OwnerState) ReadOwnerState(ref block, header.Tick, replies);
                else if (type == Block.Motions && takesMotions)
                {
                    ReadMotions(ref block, header.Tick, header.IdWidth, header.BeforeGap);
                }
            }
        }

        private void ReadOwnerState(ref Reader block, long tick, Growable<Reply> replies)
        {
            if (block.Var53() > StreamTick || tick <= ownerStamp) return;
            ReadApplied(ref block, tick, isStep: false, replies);
            foreach (OwnedEntity entity in owned.Span) entity.ReadState(ref block, Realm, isHeld: true);
        }

        private void ReadMotions(ref Reader block, long tick, int idWidth, long? beforeGap)
        {
            (uint ticks, uint horizon) = (block.Var32(), block.Var32());
            Protocol.Require(ticks > 0 && horizon >= ticks, "motions cover no ticks, or more than their horizon");
            long covered = Math.Max(0, tick - ticks);
            covered = Math.Clamp(beforeGap ?? covered, Math.Max(0, tick - horizon), covered);
            while (block.HasMore)
            {
                uint id = block.Id(idWidth);
                uint place = block.Bits(fluidWidth);
                Protocol.Require(place < fluid.Length, "no archetype is fluid in that place");
                fluid[place].ReadMotionRecord(ref block, id, horizon, new Update(tick, covered));
            }
        }
    }
}
