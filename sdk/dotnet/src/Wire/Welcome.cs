using System;

namespace Kenning.Client
{
    /// <summary>The server's answer to Hello.</summary>
    internal sealed class Welcome
    {
        public readonly bool IsResumed;

        /// <summary>Whether it was resumed on another server, whose ticks and catalog are its own.</summary>
        public readonly bool IsMoved;
        public readonly long Tick;
        public readonly Catalog Catalog;
        public readonly byte[] ResumeToken;
        public readonly double GraceSeconds;
        public readonly uint MaxClientBody;
        public readonly uint MaxFrame;
        public readonly long NextCommand;
        public readonly long NextRequest;

        /// <summary>
        /// Reads what follows the version. <paramref name="offered"/> is the catalog that Hello named.
        /// </summary>
        public Welcome(ref Reader reader, Catalog? offered)
        {
            reader.Var64(); // Capabilities: none were offered.
            byte flags = reader.U8();
            (IsResumed, IsMoved) = ((flags & 1) != 0, (flags & 2) != 0);
            Protocol.Require(IsResumed || !IsMoved, "a session is moved and not resumed");
            Tick = reader.Var53();
            ReadOnlySpan<byte> hash = reader.Take(Protocol.HashBytes);
            ReadOnlySpan<byte> sections = reader.Bytes();
            ResumeToken = reader.Bytes().ToArray();
            Protocol.Require(ResumeToken.Length is 0 or Protocol.ResumeTokenBytes, "a resume token is not of 16 bytes");
            GraceSeconds = reader.Var32() / 1000.0;
            (MaxClientBody, MaxFrame) = (reader.Var32(), reader.Var32());
            (NextCommand, NextRequest) = (reader.Var53(), reader.Var53());

            // Keeping the same object keeps the application's tables and declarations valid.
            if (offered?.Matches(hash, sections) == true) Catalog = offered;
            else if (!sections.IsEmpty) Catalog = new Catalog(hash, sections);
            else throw new ProtocolException("the catalog is left out, but the client does not have it");
        }

        /// <summary>Nothing after the version has a known layout unless the version is ours.</summary>
        public static void ReadVersion(ref Reader reader)
        {
            uint version = reader.Var32();
            if (version == Protocol.Version) return;
            throw new ProtocolException(
                DisconnectCause.VersionMismatch,
                $"The server speaks protocol version {version} and this client {Protocol.Version}. Update the older.");
        }
    }
}
