using System;

namespace Kenning.Client
{
    /// <summary>The server's answer to Hello.</summary>
    internal sealed class Welcome
    {
        public readonly bool IsResumed;
        public readonly long Tick;
        public readonly Catalog Catalog;
        public readonly byte[] ResumeToken;
        public readonly double GraceSeconds;
        public readonly uint MaxClientBody;
        public readonly uint MaxFrame;
        public readonly long NextCommand;
        public readonly long NextRequest;

        /// <summary>Reads a Welcome. <paramref name="offered"/> is the catalog that Hello named.</summary>
        public Welcome(ref Reader reader, Catalog? offered)
        {
            // Nothing after the version can be trusted to have this layout until the version is known.
            uint version = reader.Var32();
            if (version != Protocol.Version)
            {
                throw new ProtocolException(
                    DisconnectCause.VersionMismatch,
                    $"The server speaks protocol version {version} and this client speaks {Protocol.Version}. Update the older one.");
            }

            reader.Var64(); // Capabilities: none were offered.
            IsResumed = (reader.U8() & 1) != 0;
            Tick = reader.Var53();
            ReadOnlySpan<byte> hash = reader.Take(Protocol.HashBytes);
            ReadOnlySpan<byte> sections = reader.Bytes();
            ResumeToken = reader.Bytes().ToArray();
            Protocol.Require(ResumeToken.Length is 0 or Protocol.ResumeTokenBytes, "a resume token is not of 16 bytes");
            GraceSeconds = reader.Var32() / 1000.0;
            (MaxClientBody, MaxFrame) = (reader.Var32(), reader.Var32());
            (NextCommand, NextRequest) = (reader.Var53(), reader.Var53());

            Catalog? known = offered != null && hash.SequenceEqual(offered.HashBytes) ? offered : null;
            Catalog? sent = sections.IsEmpty ? null : new Catalog(hash, sections);
            Catalog = known ?? sent ?? throw new ProtocolException("the catalog is left out, but the client does not have it");
        }
    }
}
