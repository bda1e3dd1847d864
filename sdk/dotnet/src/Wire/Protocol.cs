using System;

namespace Kenning.Client
{
    /// <summary>The numbers that the wire protocol fixes.</summary>
    internal static class Protocol
    {
        public const uint Version = 2;
        public const int MaxServerBody = 262_144;
        public const int MaxSessionKindBytes = 64;
        public const int MaxTokenBytes = 4096;
        public const int MaxInputBytes = 112;
        public const int HashBytes = 8;
        public const int ResumeTokenBytes = 16;
        public const int MaxCap = 1_048_576;
        public const int IdBits = 29;
        public const uint IdLimit = 1u << IdBits;
        public const long Var53Limit = 1L << 53;
        public const double SilenceSeconds = 10;

        /// <summary>Times travel in tenths of a millisecond.</summary>
        public const long TimeUnitsASecond = 10_000;

        /// <summary>2 to the power of 0 to 62, exactly.</summary>
        public static double Pow2(int exponent) => 1L << exponent;

        public static void Require(bool holds, string otherwise)
        {
            if (!holds) throw new ProtocolException(otherwise);
        }

        /// <summary>For a limit that is this client's own, and not the protocol's.</summary>
        public static void RequireWithin(long amount, int limit, string what)
        {
            if (amount <= limit) return;
            throw new ProtocolException(DisconnectCause.Limit, $"The server passed the limit of {limit} {what}.");
        }
    }

    internal enum ClientMessage : byte { Hello = 1, Ack, Command, Request, Footprint, Goodbye, Receipt, Inputs }

    internal enum ServerMessage : byte
    {
        Welcome = 1, Ping, Close, Part, LastPart, Heartbeat, Datagrams, FirstFrame = 128,
    }

    /// <summary>Input that ends the link. It reaches the application as a <see cref="Disconnect"/>.</summary>
    internal sealed class ProtocolException : Exception
    {
        public ProtocolException(string what)
            : this(DisconnectCause.Malformed, $"The server sent malformed data: {what}.")
        {
        }

        public ProtocolException(DisconnectCause cause, string message) : base(message) => Cause = cause;

        public DisconnectCause Cause { get; }
    }
}
