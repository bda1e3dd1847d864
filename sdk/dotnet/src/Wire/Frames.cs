using System;

namespace Kenning.Client
{
    internal enum Block : uint
    {
        Realm = 1, Updates, Leaves, Enters, View, Owner, Event, EventsLost, Refusal, Answer, Groups, Aggregate,
        OwnerStep, Motions, OwnerState, Team, Fog, Parents,
    }

    /// <summary>The first four are a Refusal's subjects, as on the wire.</summary>
    internal enum ReplyKind
    {
        CommandRefused, RequestRefused, FootprintRefused, InputRefused, Answer, CommandsApplied, InputsApplied,
    }

    /// <summary>
    /// What a frame says about something that the client sent. It counts only once the whole frame is applied.
    /// </summary>
    internal readonly struct Reply
    {
        public readonly ReplyKind Kind;
        public readonly long Sequence;

        /// <summary>A reason, an answer, or the byte of a pace.</summary>
        public readonly uint Code;

        public Reply(ReplyKind kind, long sequence, uint code) => (Kind, Sequence, Code) = (kind, sequence, code);
    }

    /// <summary>What a frame's header comes to, with all that it leaves to the frames before it.</summary>
    internal struct FrameHeader
    {
        public long Tick;
        public byte Epoch;
        public bool IsReset;
        public bool IsComplete;
        public bool OpensLink;

        /// <summary>How many ticks the leading update records cover.</summary>
        public uint Span;
        public int IdWidth;

        /// <summary>The length of the leading update records.</summary>
        public int RecordBytes;
    }

    /// <summary>The frames of one link: joins their Parts, and checks that each follows from the one before.</summary>
    internal sealed class FrameStream
    {
        private readonly Growable<byte> pieces = new Growable<byte>();
        private readonly uint serverLimit;
        private readonly int ownLimit;
        private bool isBetweenParts;
        private bool hasHadFrame;
        private FrameHeader last;

        public FrameStream(long welcomeTick, uint serverLimit, int ownLimit)
        {
            (this.serverLimit, this.ownLimit) = (serverLimit, ownLimit);
            last = new FrameHeader { Tick = welcomeTick, Span = 1, IdWidth = 7 };
        }

        [Flags]
        private enum Flags : byte { Reset = 1, Complete = 2, Step = 4, Format = 8, Blocks = 16 }

        public Receipts Receipts { get; } = new Receipts();

        /// <summary>The tick that is this many after the last frame's, or after Welcome's.</summary>
        public long TickAfter(long ticks)
        {
            Protocol.Require(last.Tick + ticks < Protocol.Var53Limit, "a tick is over 53 bits");
            return last.Tick + ticks;
        }

        /// <summary>Adds a piece, and gives all of the frame's pieces so far.</summary>
        public ReadOnlySpan<byte> Join(ReadOnlySpan<byte> piece, bool isLast)
        {
            if (!isBetweenParts) pieces.Clear();
            RequireFits((long)pieces.Count + piece.Length);
            pieces.Append(piece);
            isBetweenParts = !isLast;
            return pieces.Span;
        }

        public FrameHeader ReadHeader(ref Reader frame)
        {
            Protocol.Require(!isBetweenParts, "a frame comes between the parts of another");
            RequireFits(frame.Remaining);
            byte type = frame.U8();
            Protocol.Require(type >= (byte)ServerMessage.FirstFrame, "parts do not make a frame");
            bool Has(Flags flag) => ((Flags)type & flag) != 0;
            FrameHeader header = last;
            (header.IsReset, header.IsComplete) = (Has(Flags.Reset), Has(Flags.Complete));
            if (header.IsReset)
            {
                header.Epoch = frame.U8();
                Protocol.Require(!hasHadFrame || header.Epoch == (byte)(last.Epoch + 1), "a reset has the wrong epoch");
            }
            else Protocol.Require(hasHadFrame, "the first frame is not a reset");

            if (Has(Flags.Format)) (header.Span, header.IdWidth) = (frame.Var32(), frame.U8());
            Protocol.Require(header.IdWidth <= Protocol.IdBits, "ids are over 29 bits wide");
            uint step = Has(Flags.Step) ? frame.Var32() : header.Span;
            Protocol.Require(header.Span > 0 && step > 0, "a frame's span or step is 0");
            (header.Tick, header.OpensLink) = (TickAfter(step), !hasHadFrame);
            header.RecordBytes = Has(Flags.Blocks) ? frame.Count(int.MaxValue - 1) : frame.Remaining;
            (last, hasHadFrame) = (header, true);
            return header;
        }

        private void RequireFits(long bytes)
        {
            Protocol.Require(bytes <= serverLimit, "a frame is larger than Welcome allows");
            Protocol.RequireWithin(bytes, ownLimit, "bytes in a frame (MaxFrameBytes)");
        }
    }
}
