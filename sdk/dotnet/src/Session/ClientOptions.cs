using System;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>
    /// What a client says in its greeting, and how much it will hold. They are copied when the client is made.
    /// </summary>
    public class ClientOptions
    {
        private const double MaxRenderDelay = 1000;

        /// <summary>What the client says it is, such as "player". At most 64 bytes of UTF-8.</summary>
        public string Kind { get; set; } = "";

        /// <summary>What the application admits the session by. At most 4,096 bytes.</summary>
        public ReadOnlyMemory<byte> Token { get; set; }

        /// <summary>
        /// The <see cref="Catalog.Hash"/> that the game was built for. Any other stops the client. Null takes any
        /// catalog.
        /// </summary>
        public string? ExpectedCatalogHash { get; set; }

        /// <summary>
        /// The declarations that the game was built for. A server's are matched to them by name, and only a difference
        /// that cannot be bridged stops the client. Generated code sets this in <c>Schema.Options()</c>.
        /// </summary>
        public Catalog? BuiltFor { get; set; }

        /// <summary>
        /// Fixes how many ticks the render tick trails the clock by, of which at most 1,000 are used. More hides more
        /// jitter, and shows an older world. With null it adapts, to cover the time between frames and recent jitter.
        /// </summary>
        public double? RenderDelay { get; set; }

        /// <summary>Whether to keep a <see cref="Client.Timeline"/>. Each frame is then applied twice.</summary>
        public bool Timeline { get; set; }

        /// <summary>How much of the frames may wait in the timeline, up to 512 MiB. Past it the client stops.</summary>
        public int MaxTimelineBytes { get; set; } = 128 << 20;

        /// <summary>The largest frame to take, up to 1 GiB. A frame is buffered whole.</summary>
        public int MaxFrameBytes { get; set; } = 64 << 20;

        /// <summary>
        /// Whether to take datagrams, on a link that has them. Without, all comes on the stream: that takes fewer
        /// bytes, and a lost packet holds up the rest.
        /// </summary>
        public bool Datagrams { get; set; } = true;

        /// <summary>
        /// How much of the datagrams may wait for a frame that they have overtaken, up to 512 MiB. Past it the client
        /// stops.
        /// </summary>
        public int MaxDatagramBytes { get; set; } = 128 << 20;

        /// <summary>The most entities to hold, and likewise the most aggregate counts and complete groups.</summary>
        public int MaxEntities { get; set; } = 4_194_304;

        /// <summary>Whether to try again, and resume, when a link fails or ends.</summary>
        public bool Reconnect { get; set; } = true;

        internal double? FixedDelay => RenderDelay is double ticks ? Math.Min(ticks, MaxRenderDelay) : null;

        internal static void Check(bool holds, string otherwise)
        {
            if (!holds) throw new ArgumentException(otherwise);
        }

        internal static byte[] CheckedToken(ReadOnlySpan<byte> token)
        {
            Check(token.Length <= Protocol.MaxTokenBytes, "Token must be at most 4,096 bytes.");
            return token.ToArray();
        }

        internal ClientOptions CheckedCopy()
        {
            Check(
                Kind != null && Reader.StrictUtf8.GetByteCount(Kind) <= Protocol.MaxSessionKindBytes,
                "Kind must be at most 64 bytes of UTF-8.");
            Check(
                ExpectedCatalogHash == null
                    || (ExpectedCatalogHash.Length == 16 && ExpectedCatalogHash.All(Uri.IsHexDigit)),
                "ExpectedCatalogHash must be 16 hex digits.");
            Check(
                RenderDelay is null or (>= 0 and < double.PositiveInfinity),
                "RenderDelay must be finite and not negative.");
            Check(MaxFrameBytes is > 0 and <= 1 << 30, "MaxFrameBytes must be from 1 to 1 GiB.");
            Check(MaxTimelineBytes is > 0 and <= 1 << 29, "MaxTimelineBytes must be from 1 to 512 MiB.");
            Check(MaxDatagramBytes is > 0 and <= 1 << 29, "MaxDatagramBytes must be from 1 to 512 MiB.");
            Check(MaxEntities >= 0, "MaxEntities must not be negative.");
            var copy = (ClientOptions)MemberwiseClone();
            copy.Token = CheckedToken(Token.Span);
            copy.ExpectedCatalogHash = ExpectedCatalogHash?.ToLowerInvariant();
            return copy;
        }
    }
}
