using System;

namespace Kenning.Client
{
    /// <summary>What a datagram's header comes to.</summary>
    internal struct DatagramHeader
    {
        public long Tick;

        /// <summary>The tick of the last frame that was sent before it.</summary>
        public long FrameTick;

        /// <summary>If some were lost just before its tick, the last tick that came before them, or the base.</summary>
        public long? BeforeGap;
        public int IdWidth;
        public bool IsBeat;
    }

    /// <summary>The datagrams of one link: which have come, which are lost, and the Receipt that says so.</summary>
    internal sealed class Receipts
    {
        private const int MaxPieces = 64;

        // The greatest tick of any datagram, and when it came.
        private long heardTick;
        private double heardAt;

        // The greatest tick of one that was taken, the number of its first piece, and a bit for each that has come.
        private long newest;
        private long first;
        private ulong pieces;
        private long? beforeGap;
        private long lost;
        private long missing;

        /// <summary>0 while everything comes on the stream.</summary>
        public long Base { get; set; }

        public bool IsOwed { get; set; }

        private long Next
        {
            get
            {
                long next = first;
                for (ulong rest = pieces; (rest & 1) != 0; rest >>= 1) next++;
                return next;
            }
        }

        /// <summary>Reads a datagram up to its blocks, and notes it. False if it is to be passed over.</summary>
        public bool TryTake(ref Reader datagram, double arrivedAt, out DatagramHeader header)
        {
            (long itsBase, long age) = (datagram.Var53(), datagram.Var53());
            header = new DatagramHeader { Tick = itsBase + age };
            Protocol.Require(header.Tick < Protocol.Var53Limit, "a datagram's tick is over 53 bits");
            IsOwed = true;
            if (header.Tick > heardTick) (heardTick, heardAt) = (header.Tick, arrivedAt);
            if (itsBase == 0) return false;

            long itsFirst = datagram.Var53();
            header.FrameTick = header.Tick - datagram.Var32();
            Protocol.Require(header.FrameTick >= 0, "a datagram follows a frame from before tick 0");
            header.IsBeat = !datagram.HasMore;
            ulong bit = 0;
            if (!header.IsBeat)
            {
                int piece = datagram.U8();
                Protocol.Require(piece < MaxPieces, "a tick has over 64 datagrams");
                (bit, header.IdWidth) = (1UL << piece, datagram.U8());
                Protocol.Require(header.IdWidth <= Protocol.IdBits, "ids are over 29 bits wide");
            }

            if (itsBase != Base || age == 0 || header.Tick < newest) return false;
            if (header.Tick > newest) StartTick(header.Tick, itsFirst);
            Protocol.Require(itsFirst == first, "the datagrams of a tick disagree on their numbers");
            if ((pieces & bit) != 0) return false;
            pieces |= bit;
            header.BeforeGap = beforeGap;
            return true;
        }

        public void Write(Writer body, Store store, double now)
        {
            body.Begin(ClientMessage.Receipt);
            body.Var((ulong)store.StreamTick);
            body.U8(store.HoldsMotion ? (byte)1 : (byte)0);
            body.Var((ulong)heardTick);
            body.Time(now - heardAt);
            body.Var((ulong)Next);
            body.Var((ulong)lost);
            body.Var((ulong)missing);
            IsOwed = false;
        }

        /// <summary>Settles every number below the first of a later tick.</summary>
        private void StartTick(long tick, long itsFirst)
        {
            Protocol.Require(itsFirst >= Next, "a datagram's number has been used");
            long absent = itsFirst - first;
            for (int piece = (int)Math.Min(absent, MaxPieces) - 1; piece >= 0; piece--)
            {
                absent -= (long)(pieces >> piece & 1);
            }

            beforeGap = absent > 0 ? Math.Max(newest, Base) : null;
            if (absent > 0) lost = itsFirst;
            (newest, first, pieces, missing) = (tick, itsFirst, 0, missing + absent);
        }
    }
}
