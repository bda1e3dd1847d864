using System;

namespace Kenning.Client
{
    internal enum Block : uint
    {
        Realm = 1, Updates, Leaves, Enters, View, Owner, Event, EventsLost, Refusal, Answer, Groups, Aggregate,
    }

    /// <summary>The first three are a Refusal's subjects, as on the wire.</summary>
    internal enum ReplyKind { CommandRefused, RequestRefused, FootprintRefused, Answer, CommandsApplied }

    /// <summary>
    /// What a frame says about something that the client sent. It counts only once the whole frame is applied.
    /// </summary>
    internal readonly struct Reply
    {
        public readonly ReplyKind Kind;
        public readonly long Sequence;
        public readonly uint Code;

        public Reply(ReplyKind kind, long sequence, uint code) => (Kind, Sequence, Code) = (kind, sequence, code);
    }

    internal readonly struct FrameHeader
    {
        public readonly long Tick;
        public readonly byte Epoch;
        public readonly bool IsReset;
        public readonly bool IsComplete;

        public FrameHeader(byte type, byte epoch, long tick) =>
            (IsReset, IsComplete, Epoch, Tick) = ((type & 1) != 0, (type & 2) != 0, epoch, tick);
    }

    /// <summary>The frames of one link: joins their Parts, and checks that each follows from the one before.</summary>
    internal sealed class FrameStream
    {
        private readonly Growable<byte> pieces = new Growable<byte>();
        private readonly uint serverLimit;
        private readonly int ownLimit;
        private bool isBetweenParts;
        private long tick;
        private byte? epoch;

        public FrameStream(long welcomeTick, uint serverLimit, int ownLimit) =>
            (tick, this.serverLimit, this.ownLimit) = (welcomeTick, serverLimit, ownLimit);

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
            var header = new FrameHeader(type, frame.U8(), tick + frame.Var32());
            Protocol.Require(
                header.Tick > tick && header.Tick < Protocol.Var53Limit, "a frame's step is 0, or its tick too large");
            if (epoch is byte last)
            {
                Protocol.Require(
                    header.Epoch == (byte)(header.IsReset ? last + 1 : last), "a frame has the wrong epoch");
            }
            else Protocol.Require(header.IsReset, "the first frame is not a reset");
            (tick, epoch) = (header.Tick, header.Epoch);
            return header;
        }

        private void RequireFits(long bytes)
        {
            Protocol.Require(bytes <= serverLimit, "a frame is larger than Welcome allows");
            Protocol.RequireWithin(bytes, ownLimit, "bytes in a frame (MaxFrameBytes)");
        }
    }
}
